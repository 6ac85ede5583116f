//! Does the two kinds of job: evaluating a batch, and planning a sweep's next round.

use crate::command::CommandModel;
use crate::measure::MeasureModel;
use crate::{WorkerOptions, blocking, plan_of};
use futures::stream::{FuturesUnordered, StreamExt};
use socsweep_model::memo::Memo;
use socsweep_model::sweep::{Batch, BatchResult, Plan, Step, Strategy};
use socsweep_model::{FieldError, Invalid};
use socsweep_store::{Error, Job, MAX_ATTEMPTS, QueueOptions, Result, Status, Store};
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;

/// From this many failed attempts on, a batch runs alone, so that if it crashes the process it takes no other with it.
const SUSPECT_ATTEMPTS: i64 = 2;
/// A finished batch is offered to a failing database this often, a second apart, before it is given up.
const COMMIT_TRIES: u32 = 5;

struct Runner {
    store: Store,
    stop: CancellationToken,
    plans: Memo<i64, Result<Arc<Plan>, Arc<Error>>>,
    /// Batches share it; a measurement or a suspect batch has it alone.
    machine: RwLock<()>,
}

/// Works on the store's sweeps until `stop`. Batches under way are then handed back.
pub async fn work(store: Store, options: WorkerOptions, stop: CancellationToken) -> Result<()> {
    let runner =
        Arc::new(Runner { store: store.clone(), stop: stop.clone(), plans: Memo::new(8), machine: RwLock::new(()) });
    let worker = format!("{}-{}", gethostname::gethostname().to_string_lossy(), std::process::id());
    let lease = options.lease;
    let serve = |(queue, concurrency)| {
        let (runner, store, stop) = (runner.clone(), &store, &stop);
        let options = QueueOptions { queue, concurrency, lease, worker: worker.clone() };
        async move { store.serve_queue(&options, stop, move |job| runner.clone().handle(job)).await }
    };
    let queues = blocking(move || options.queues()).await?;
    tracing::debug!(worker, ?queues, "working");
    // Each needs its own waker: the engine asks the database for a job whenever it is woken.
    queues.into_iter().map(serve).collect::<FuturesUnordered<_>>().count().await;
    Ok(())
}

fn first_fault(faults: Invalid) -> FieldError {
    faults.0.into_iter().next().unwrap_or(FieldError { field: String::new(), message: "unknown fault".into() })
}

impl Runner {
    async fn handle(self: Arc<Self>, job: Job) -> Result<()> {
        let result = match job.batch {
            Some(batch) => self.run_batch(job.sweep, batch).await,
            None => self.advance(job.sweep).await,
        };
        match result {
            Ok(()) | Err(Error::NotFound(_)) => Ok(()),
            Err(Error::Invalid(faults)) => {
                self.store.end_sweep(job.sweep, Status::Failed, Some(&first_fault(faults))).await
            }
            Err(error) => {
                tracing::warn!(sweep = job.sweep, batch = job.batch, %error, "job failed; it will be tried again");
                self.pause().await;
                Err(error)
            }
        }
    }

    async fn pause(&self) {
        tokio::time::timeout(Duration::from_secs(1), self.stop.cancelled()).await.ok();
    }

    async fn plan(self: &Arc<Self>, sweep: i64) -> Result<Arc<Plan>> {
        let runner = self.clone();
        let load = move || {
            let make = || Ok(Arc::new(plan_of(Handle::current().block_on(runner.store.recipe(sweep))?)?));
            runner.plans.try_get(sweep, || make().map_err(Arc::new))
        };
        blocking(load).await?.map_err(|error| match &*error {
            Error::Invalid(faults) => Error::Invalid(faults.clone()),
            other => Error::Unusable(other.to_string()),
        })
    }

    async fn run_batch(self: &Arc<Self>, sweep: i64, number: i64) -> Result<()> {
        let Some(claim) = self.store.open_batch(sweep, number).await? else { return Ok(()) };
        if claim.attempts >= MAX_ATTEMPTS {
            let cause = claim.error.unwrap_or("its worker died each time".into());
            let fault = FieldError {
                field: String::new(),
                message: format!("given up after {MAX_ATTEMPTS} attempts: {cause}"),
            };
            tracing::error!(sweep, batch = number, cause, "giving up on a batch");
            return self.store.fail_batch(sweep, number, &fault).await.map(drop);
        }
        let plan = self.plan(sweep).await?;
        let runs_alone = plan.recipe.benchmark.is_some() || claim.attempts >= SUSPECT_ATTEMPTS;
        let _turn =
            if runs_alone { (None, Some(self.machine.write().await)) } else { (Some(self.machine.read().await), None) };
        self.store.start_attempt(sweep, number).await?;
        tracing::debug!(sweep, batch = number, attempt = claim.attempts + 1, "evaluating");
        let failure = match self.evaluate(sweep, number, plan, claim.batch).await {
            Ok(Ok(Some(result))) => match self.commit(sweep, number, &result).await {
                Ok(()) => return Ok(()),
                Err(error) => error.to_string(),
            },
            Ok(Ok(None)) => {
                self.store.abandon_attempt(sweep, number, None).await?;
                // A job that is not finished must not be acknowledged.
                return if self.stop.is_cancelled() {
                    Err(Error::Conflict("the worker is stopping".into()))
                } else {
                    Ok(())
                };
            }
            Ok(Err(faults)) => match first_fault(faults) {
                FieldError { field, message } if field.is_empty() => message,
                of_input => return self.store.end_sweep(sweep, Status::Failed, Some(&of_input)).await,
            },
            Err(panic) => panic.to_string(),
        };
        self.store.abandon_attempt(sweep, number, Some(&failure)).await?;
        Err(Error::Unusable(failure))
    }

    /// Evaluates until done, until the worker stops, or until the batch is no longer wanted.
    async fn evaluate(
        &self,
        sweep: i64,
        number: i64,
        plan: Arc<Plan>,
        batch: Batch,
    ) -> Result<Result<Option<BatchResult>, Invalid>> {
        let (abandon, store) = (self.stop.child_token(), self.store.clone());
        let abandoned = abandon.clone();
        let evaluation = blocking(move || {
            let (plan, stop) = (&*plan, &|| abandoned.is_cancelled());
            match &plan.model {
                Some(model) => plan.evaluate(batch, &**model, stop),
                None if plan.recipe.benchmark.is_some() => plan.evaluate(batch, &MeasureModel { plan, stop }, stop),
                None => plan.evaluate(batch, &CommandModel { plan, store: &store, stop }, stop),
            }
            .or_else(|faults| if stop() { Ok(None) } else { Err(faults) })
        });
        let watch = async {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                if let Ok(None) = self.store.open_batch(sweep, number).await {
                    abandon.cancel();
                }
            }
        };
        tokio::select! {
            result = evaluation => result,
            never = watch => never,
        }
    }

    async fn commit(&self, sweep: i64, number: i64, result: &BatchResult) -> Result<()> {
        for _ in 1..COMMIT_TRIES {
            match self.store.commit_batch(sweep, number, result).await {
                Err(Error::Database(_)) if !self.stop.is_cancelled() => self.pause().await,
                other => return other.map(drop),
            }
        }
        self.store.commit_batch(sweep, number, result).await.map(drop)
    }

    async fn advance(self: &Arc<Self>, sweep: i64) -> Result<()> {
        let mut progress = match self.store.round_result(sweep).await? {
            None => return Ok(()),
            Some(Err(fault)) => return self.store.end_sweep(sweep, Status::Failed, Some(&fault)).await,
            Some(Ok(progress)) => progress,
        };
        let (plan, known) = (self.plan(sweep).await?, progress.batches.len());
        if plan.strategy() == Strategy::Guided {
            progress.chunks =
                self.store.chunks(sweep, 0, known as i64).await?.into_iter().map(|(_, chunk)| chunk).collect();
        }
        match blocking(move || plan.next_round(&progress)).await?? {
            Step::Run(batches) => self.store.add_round(sweep, known, &batches).await,
            Step::Done => {
                tracing::info!(sweep, "sweep done");
                self.store.end_sweep(sweep, Status::Done, None).await
            }
        }
    }
}
