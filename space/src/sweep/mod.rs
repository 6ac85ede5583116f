//! A sweep file, its space of designs, and the user's own evaluators.

pub mod axis;
pub(crate) mod build_spec;
mod candidates;
pub mod evaluators;
pub mod formulas;
pub mod permutation;
mod rows;
mod space;
mod spec;
mod table;

pub use space::Space;
pub use spec::{EvaluatorKind, EvaluatorSpec, Measure, Mode, Schedule, Search, Strategy, SweepSpec, take_priors};
