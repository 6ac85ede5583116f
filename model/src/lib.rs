//! The SoC: workloads, the memory system, their calibrations, and the plan that binds a sweep to them.
//! This crate does no I/O.

pub mod calibration;
mod catalogue;
mod evidence;
pub mod fitted;
pub mod memory;
pub mod sensitivity;
pub mod study;
pub mod sweep;
pub mod validation;
pub mod workload;
pub mod workloads;

pub use catalogue::known_measurements;
pub use evidence::Calibration;
pub use socsweep_learn::fit;
pub use socsweep_space::{
    Basis, Better, Chunk, Column, Condition, Description, Device, DeviceFigure, Failure, FieldError, Invalid, Kind,
    Model, Objective, Outcome, Presentation, Record, Result, Role, Schema, Swept, number,
};
pub use socsweep_space::{
    build, chunk, columns, document, error, expr, feasibility, frame, known_metrics, limits, memo, metrics, numbers,
    record, record_csv, schema, template, text, trial,
};
pub use sweep::recipe::MODEL_VERSION;
pub use workload::{Setting, Workload};

/// Learned models for any table of knobs and results, and the guided search built on them.
pub mod learn {
    pub use socsweep_learn::{Goal, Prediction, Predictor, propose};
    pub use socsweep_space::records::{cells_of, infer_columns, select_columns};
}
