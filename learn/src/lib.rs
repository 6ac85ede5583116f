//! Fitting, cross-validation, Gaussian processes and samplers. This crate does no I/O and knows no workload.

mod features;
pub mod fit;
mod forest;
mod gaussian_process;
mod guided;
mod kernel;
mod merit;
mod predict;
mod prior;
mod surrogate;

pub use gaussian_process::spread_evenly;
pub use guided::{Goal, History, Proposal, propose, sample};
pub use predict::{Prediction, Predictor};
pub use prior::Prior;
pub fn tune(name: &str, usual: f64) -> f64 {
    std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(usual)
}
