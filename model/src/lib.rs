//! Devices, workloads, design spaces, fitting and search. This crate does no I/O.

pub mod calibration;
pub mod chunk;
mod column;
mod device;
pub mod document;
pub mod error;
pub mod expr;
pub mod fit;
pub mod learn;
pub mod limits;
pub mod memo;
pub mod memory;
mod outcome;
pub mod schema;
pub mod study;
pub mod sweep;
pub mod text;
pub mod validation;
pub mod workload;
pub mod workloads;

pub use calibration::Calibration;
pub use chunk::Chunk;
pub use column::{Better, Column, Condition, Kind, Role, Swept};
pub use device::{Device, DeviceFigure};
pub use error::{FieldError, Invalid, Result};
pub use outcome::{Basis, Outcome};
pub use schema::{Objective, Presentation, Schema};
pub use workload::{Description, Model, Setting, Workload};

/// Raise it whenever a model, a built-in device or a measurement file changes any result.
/// Workers take only the sweeps of their own version.
pub const MODEL_VERSION: u32 = 1;

/// A flat row of named values: a design, a measurement or a result.
pub type Record = serde_json::Map<String, serde_json::Value>;

/// A record's value as a number; NaN if it has none.
pub fn number(record: &Record, name: &str) -> f64 {
    record.get(name).and_then(|value| value.as_f64().or(value.as_bool().map(f64::from))).unwrap_or(f64::NAN)
}

/// Builds a [`Record`] with the syntax of a JSON object.
#[macro_export]
macro_rules! record {
    ($($fields:tt)*) => {
        match serde_json::json!({ $($fields)* }) {
            serde_json::Value::Object(record) => record,
            _ => unreachable!("braces make an object"),
        }
    };
}
