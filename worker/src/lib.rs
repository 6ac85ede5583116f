//! Does the queued work: evaluates batches, runs trials, and plans a sweep's next designs.

mod aside;
mod build;
mod command;
mod custody;
mod evaluation;
mod job;
mod machine;
mod measure;
mod planner;
mod program;
mod queues;
mod runner;
mod trials;

pub use queues::WorkerOptions;
pub use runner::{work, work_in_parallel};
// These are the engine's, and keep the paths that they were released under.
pub use socsweep_engine::catalogue::benchmarks;
pub use socsweep_engine::{
    Origin, Registry, Submission as Checked, blocking, evaluate_one, plan_of, private_queue, resolve, shared_queue,
};
