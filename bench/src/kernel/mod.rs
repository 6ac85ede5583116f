//! Runs a user's OpenCL kernel. It is done in a process of its own, a host, which takes requests a line at a time.

mod array;
mod buffers;
mod check;
mod design;
mod host;
mod signature;

pub use crate::runtime::{Choice, DeviceFacts, Purpose};
pub use check::Outputs;
pub use host::{SUBCOMMAND, serve};
pub use signature::Parameter;

use serde::{Deserialize, Serialize};
use socsweep_plan::kernel::Call;
use socsweep_space::verdict::Verdict;
use std::path::PathBuf;

/// A kernel that was built beforehand, and so cannot say what it takes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prebuilt {
    pub path: PathBuf,
    pub signature: Vec<Parameter>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Request {
    /// Comes first. A bare host makes no guard zones.
    Open { device: Choice, is_bare: bool },
    /// Compiles a design, which replaces those that are loaded unless it `joins` them.
    Load { call: Box<Call>, prebuilt: Option<Prebuilt>, joins: bool },
    /// Launches the last design once, and reads its buffers back.
    Run,
    /// Checks what that gave, and keeps it in the folder `keep`.
    Check { against: Option<Outputs>, keep: Option<PathBuf> },
    /// Launches the designs in turn until their times are steady. One that is slower than `hopeless_ms` runs once.
    Time { warmup: u64, least: usize, hopeless_ms: Option<f64> },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Reply {
    /// A launch begins, or has ended. Another reply follows.
    Launching,
    Landed,
    Done,
    /// With the device's name.
    Opened(String),
    Loaded(Vec<Parameter>),
    Kept(Outputs),
    /// In milliseconds, for each design.
    Times(Vec<Vec<f64>>),
    Failed(Fault),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    /// With the reason, and perhaps the compiler's log on further lines.
    Design(Verdict, String),
    /// The sweep's, with the field.
    Input(String, String),
    Machine(String),
}

type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    fn of_argument(name: &str, message: impl Into<String>) -> Self {
        Self::Input(format!("evaluator.arguments.{name}"), message.into())
    }
}

impl From<opencl3::error_codes::ClError> for Fault {
    fn from(error: opencl3::error_codes::ClError) -> Self {
        Self::Machine(format!("OpenCL failed: {error}"))
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Machine(format!("cannot keep a kernel's files: {error}"))
    }
}

impl From<crate::Error> for Fault {
    fn from(error: crate::Error) -> Self {
        Self::Machine(error.to_string())
    }
}
