//! Turns a sweep file into queued work, and does that work.

mod command;
mod measure;
mod process;
mod queues;
mod resolve;
mod runner;

pub use queues::{WorkerOptions, private_queue, shared_queue};
pub use resolve::{Origin, Registry, evaluate_one, plan_of, resolve};
pub use runner::work;
pub use socsweep_bench::descriptions as benchmarks;

use socsweep_model::sweep::{Batch, Plan, Recipe};
use socsweep_store::{Error, NewSweep, Result, Store, Submitted};

/// Runs slow, blocking work off the async threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Unusable(format!("internal error: {error}")))
}

/// A sweep that has passed every check, with its first round.
pub struct Checked {
    pub plan: Plan,
    batches: Vec<Batch>,
}

impl Checked {
    pub async fn new(recipe: Recipe) -> Result<Self> {
        let check = || plan_of(recipe).and_then(|plan| Ok(Self { batches: plan.first_round()?, plan }));
        Ok(blocking(check).await??)
    }

    pub async fn submit(&self, store: &Store, queue: &str, idempotency_key: Option<&str>) -> Result<Submitted> {
        store.create_sweep(NewSweep { plan: &self.plan, batches: &self.batches, queue, idempotency_key }).await
    }
}
