//! Each operation that a user can ask for, once. The routes and the command line only carry arguments and answers.
//!
//! Operations on stored sweeps are methods of [`Engine`]. Those that need no database are plain functions.

mod ask;
mod build;
mod calibrate;
pub mod catalogue;
mod engine;
mod extend;
mod fits;
pub mod flows;
mod import;
mod origin;
mod pinned;
pub mod predict;
mod priors;
mod progress;
mod queues;
mod resolve;
mod results;
mod sensitivity;
mod sources;
mod status;
mod submit;
pub mod suggest;
mod tell;
mod told;
mod trial_files;

pub use ask::{Asked, trial_record};
pub use calibrate::{Calibrated, CalibrationRequest};
pub use engine::{Engine, blocking};
pub use extend::Extended;
pub use import::{ImportRequest, checked_name};
pub use origin::{DEFAULT_TIMEOUT_S, Origin, Registry};
pub use pinned::{LocalTraces, plan_of, traces_of, verify};
pub use progress::{Progress, SearchProgress, Step};
pub use queues::{QueueKind, is_private, private_queue, shared_queue};
pub use resolve::{evaluate_one, resolve};
pub use results::Download;
pub use sensitivity::SensitivityQuery;
pub use socsweep_store::{Error, Result};
pub use status::{Blocker, Definition, SweepState};
pub use submit::Submission;
pub use tell::{Recorded, Tell};
pub use trial_files::TrialFiles;
