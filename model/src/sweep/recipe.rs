//! What is stored with a sweep.

use crate::build::{Build, Launch};
use crate::evidence::Calibration;
use crate::text::plain;
use crate::{Description, Device, Result, Workload};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use socsweep_space::sweep::SweepSpec;

/// Raise it whenever a model, a built-in device or a measurement file changes any result, and say so in that
/// workload's `unchanged_since`.
pub const MODEL_VERSION: u32 = 3;

/// A file that workers read, pinned by its content.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InputFile {
    pub path: String,
    pub sha256: String,
}

/// All that is needed to evaluate a sweep again. It is stored with the sweep.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    pub spec: SweepSpec,
    pub model_version: u32,
    pub device: Option<Device>,
    pub calibration: Option<Calibration>,
    /// What a sweep with `mode = "measure"` runs.
    pub benchmark: Option<Description>,
    /// Traces and sources, by the name that the spec gives them, or that they get in a build's folder.
    pub files: IndexMap<String, InputFile>,
    /// The program and arguments of a command evaluator.
    pub command: Vec<String>,
    /// Where the command runs.
    pub directory: Option<String>,
    /// The files among the command's words, without which a worker cannot run it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scripts: Vec<String>,
    /// In place of a command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<Build>,
    /// Absent for a local command with no options.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch: Option<Launch>,
}

impl Recipe {
    /// The recipe of a spec that names no file. `workload` is the one that it models, if any.
    pub(crate) fn of(spec: SweepSpec, workload: Option<&dyn Workload>) -> Result<Self> {
        let device = match &spec.device {
            Some(document) if document.is_object() => {
                Some(Device::from_document(document.clone()).map_err(|fault| fault.within("device"))?)
            }
            Some(name) => Some(Device::named(&plain(name))?.clone()),
            None => workload.map(|workload| Device::named(&workload.describe().device).cloned()).transpose()?,
        };
        Ok(Self { spec, device, model_version: MODEL_VERSION, ..Self::default() })
    }
}
