//! Does the queued work: evaluates batches, runs trials, and plans a sweep's next designs.

mod answer;
mod course;
mod custody;
mod evaluation;
mod evaluators;
mod inputs;
mod job;
mod kernel;
mod machine;
mod orphans;
mod pipeline;
mod planner;
mod program;
mod queues;
mod refusals;
mod runner;
mod stage;
mod streak;
mod tools;
mod trials;

pub use evaluators::measure::{SUBCOMMAND as MEASURE_SUBCOMMAND, measure_here};
pub use kernel::write_script;
pub use orphans::end_orphans;
pub use queues::WorkerOptions;
pub use runner::work;
