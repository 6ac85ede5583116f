//! From a sweep file to batches of results.

mod axis;
mod evaluators;
mod permutation;
mod plan;
mod rounds;
mod space;
mod spec;

pub use plan::{Batch, BatchResult, InputFile, Plan, Recipe};
pub use rounds::{Progress, Step};
pub use space::Space;
pub use spec::{EvaluatorSpec, Measure, Mode, Search, Strategy, SweepSpec};
