//! Takes jobs from the queues, and decides what each outcome means for its batch and its sweep.

mod reserving;

use crate::kernel::Rigs;
use crate::machine::{Machine, Need};
use crate::orphans::keep_ending_orphans;
use crate::pipeline::Halt;
use crate::planner::advance;
use crate::queues::WorkerOptions;
use crate::refusals::{Refusals, Unmet, unmet_need};
use crate::trials::Trials;
use futures::stream::{FuturesUnordered, StreamExt};
use socsweep_engine::{Engine, blocking};
use socsweep_plan::spec::EvaluatorKind;
use socsweep_plan::sweep::{BatchResult, Plan};
use socsweep_space::{Failure, FieldError, Invalid};
use socsweep_store::{Assignment, Error, Job, MAX_ATTEMPTS, QueueOptions, Result, Status, Store};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// From this many failed attempts on, a batch runs alone, so that if it crashes the process it takes no other with it.
const SUSPECT_ATTEMPTS: i64 = 2;
const COMMIT_DEADLINE: Duration = Duration::from_secs(30);
/// A batch of computed points is offered to a failing database this often, a second apart, before it is given up.
const COMMIT_TRIES: u32 = 5;
/// A worker that stands aside holds each job this long, so that it cannot put off all of a sweep's jobs at once.
const DECLINE_PAUSE: Duration = Duration::from_millis(200);

struct Runner {
    engine: Engine,
    store: Store,
    stop: CancellationToken,
    refusals: Refusals,
    lease: Duration,
    has_heir: bool,
    machine: Machine,
    rigs: Rigs,
}

/// Works on the store's sweeps until `stop`. Batches under way are then handed back.
/// Sweeps that state their own `parallel` get up to `most_parallel` slots.
pub async fn work(store: Store, options: WorkerOptions, most_parallel: usize, stop: CancellationToken) -> Result<()> {
    let worker = format!("{}-{}", gethostname::gethostname().to_string_lossy(), std::process::id());
    let (engine, refusals) =
        (Engine::new(store.clone()), Refusals::new(store.clone(), worker.clone(), options.only.is_some()));
    if options.only.is_none()
        && let Err(error) = engine.take_over_old_sweeps().await
    {
        tracing::warn!(%error, "cannot take over the sweeps of earlier releases; `resume` does it for each");
    }
    let (lease, machine, rigs) = (options.lease, Machine::default(), Rigs::default());
    let runner = Arc::new(Runner {
        engine,
        store: store.clone(),
        stop: stop.clone(),
        refusals,
        lease,
        has_heir: !options.ends_builds,
        machine,
        rigs,
    });
    let serve = |(queue, concurrency)| {
        let (runner, store, stop) = (runner.clone(), &store, &stop);
        let options = QueueOptions { queue, concurrency, lease, worker: worker.clone() };
        async move { store.serve_queue(&options, stop, move |job| runner.clone().handle(job)).await }
    };
    let queues = blocking(move || options.queues(most_parallel)).await?;
    tracing::debug!(worker, ?queues, "working");
    // Each needs its own waker: the engine asks the database for a job whenever it is woken.
    tokio::select! {
        _ = queues.into_iter().map(serve).collect::<FuturesUnordered<_>>().count() => {}
        () = runner.rigs.tidy() => {}
        () = keep_ending_orphans(&store) => {}
    }
    runner.rigs.clear().await;
    Ok(())
}

fn need_of(plan: &Plan, assignment: &Assignment) -> Need {
    match plan.kind() {
        EvaluatorKind::Command | EvaluatorKind::Build
            if plan.recipe.launch.as_ref().is_some_and(|launch| launch.slurm.is_some()) =>
        {
            Need::Nothing
        }
        // A program is a process of its own, and so no suspect.
        EvaluatorKind::Command | EvaluatorKind::Build => Need::Hours,
        EvaluatorKind::Measured
            if socsweep_bench::Benchmark::named(plan.recipe.spec.evaluator_name())
                .is_ok_and(|it| it.is_simulated()) =>
        {
            Need::Hours
        }
        EvaluatorKind::Measured => Need::Alone,
        _ if assignment.attempts >= SUSPECT_ATTEMPTS => Need::Alone,
        _ => Need::Moment,
    }
}

fn first_fault(faults: Invalid) -> FieldError {
    faults.0.into_iter().next().unwrap_or(FieldError { field: String::new(), message: "unknown fault".into() })
}

impl Runner {
    async fn handle(self: Arc<Self>, job: Job) -> Result<()> {
        let result = match job.batch {
            Some(batch) => self.run_batch(job, batch).await,
            None => advance(&self.engine, job.sweep, &self.stop).await,
        };
        match result {
            Ok(()) | Err(Error::NotFound(_)) => Ok(()),
            Err(Error::Invalid(faults)) => self.fail(job.sweep, first_fault(faults)).await,
            Err(error @ Error::Refused(_)) => {
                self.fail(job.sweep, FieldError { field: String::new(), message: error.to_string() }).await
            }
            // Planning depends only on what is stored, so it would crash again.
            Err(Error::Unusable(cause)) if job.batch.is_none() => {
                let message = format!("choosing the next designs failed: {cause}");
                self.fail(job.sweep, FieldError { field: String::new(), message }).await
            }
            Err(error) if self.stop.is_cancelled() => Err(error),
            Err(error) => {
                tracing::warn!(sweep = job.sweep, batch = job.batch, worker = self.refusals.worker, %error, "job failed; it will be tried again");
                self.pause().await;
                Err(error)
            }
        }
    }

    async fn retry<T, Done: Future<Output = Result<T>>>(&self, operation: impl Fn() -> Done) -> Result<T> {
        self.store.retry(&self.stop, operation).await
    }

    async fn fail(&self, sweep: i64, fault: FieldError) -> Result<()> {
        let end = async |fault| self.retry(|| self.store.end_sweep(sweep, Status::Failed, Some(&fault))).await;
        match end(fault.clone()).await {
            // The database may refuse the very words.
            Err(Error::Refused(_)) => {
                end(FieldError { field: String::new(), message: fault.message.escape_default().to_string() }).await
            }
            other => other,
        }
    }

    /// Queues a job again that cannot be done now.
    async fn put_off(&self, job: Job, queue: &str, pause: Duration) -> Result<()> {
        tokio::time::timeout(pause, self.stop.cancelled()).await.ok();
        self.retry(|| self.store.defer_job(queue, job)).await
    }

    async fn pause(&self) {
        tokio::time::timeout(Duration::from_secs(1), self.stop.cancelled()).await.ok();
    }

    /// Whether this worker has what the sweep needs. If not, it has said so.
    async fn is_able(&self, sweep: i64, plan: &Arc<Plan>) -> Result<bool> {
        if self.refusals.has_given_up(sweep).await? {
            return Ok(false);
        }
        let (plan, has_files) = (plan.clone(), plan.recipe.pinned_files().next().is_some());
        let is_alone = self.refusals.is_alone;
        match if has_files { blocking(move || unmet_need(&plan, is_alone)).await? } else { unmet_need(&plan, is_alone) }
        {
            Some(unmet) => self.refusals.refuse(sweep, unmet).await.map(|()| false),
            None => self.refusals.withdraw(sweep).await.map(|()| true),
        }
    }

    async fn run_batch(&self, job: Job, number: i64) -> Result<()> {
        let sweep = job.sweep;
        let assigned = || self.store.assignment(sweep, number);
        let Some(mut assignment) = self.retry(assigned).await? else { return Ok(()) };
        if assignment.attempts >= MAX_ATTEMPTS {
            let cause = assignment.error.unwrap_or("its worker died each time".into());
            let fault = FieldError {
                field: String::new(),
                message: format!("given up after {MAX_ATTEMPTS} attempts: {cause}"),
            };
            tracing::error!(sweep, batch = number, cause, "giving up on a batch");
            return self.retry(|| self.store.fail_batch(sweep, number, &fault)).await.map(drop);
        }
        let plan = self.retry(|| self.engine.plan(sweep, assignment.epoch)).await?;
        if !self.retry(|| self.is_able(sweep, &plan)).await? {
            return self.put_off(job, &assignment.queue, DECLINE_PAUSE).await;
        }
        if plan.recipe.spec.has_trials() && assignment.first_trial == 0 {
            self.retry(|| self.store.adopt_rows(sweep)).await?;
            let Some(numbered) = self.retry(assigned).await? else { return Ok(()) };
            assignment = numbered;
        }
        let Some(turn) = self.machine.turn(need_of(&plan, &assignment)).await else {
            return self.put_off(job, &assignment.queue, DECLINE_PAUSE).await;
        };
        self.retry(|| self.store.start_attempt(sweep, number)).await?;
        let (began, refund) = (Instant::now(), || self.store.abandon_attempt(sweep, number, None));
        tracing::debug!(sweep, batch = number, attempt = assignment.attempts + 1, "evaluating");
        let crash = match self.evaluate(sweep, plan.clone(), &assignment).await {
            Ok(Ok(result)) => {
                self.refusals.succeeded(sweep);
                let took = began.elapsed();
                let Err(error) = self.commit(sweep, number, &result).await else {
                    return self.run_more(sweep, &plan, assignment, took).await;
                };
                error
            }
            Ok(Err(Halt::Busy)) => {
                self.retry(refund).await?;
                return self.put_off(job, &assignment.queue, DECLINE_PAUSE).await;
            }
            Ok(Err(Halt::Stopped)) => {
                self.retry(refund).await?;
                // A job that is not finished must not be acknowledged.
                return if self.stop.is_cancelled() {
                    Err(Error::Conflict("the worker is stopping".into()))
                } else {
                    Ok(())
                };
            }
            Ok(Err(Halt::Failed(failure))) => {
                drop(turn);
                self.retry(refund).await?;
                let pause = self.retry(|| self.answer_failure(sweep, &plan, failure.clone(), began)).await?;
                return self.put_off(job, &assignment.queue, pause).await;
            }
            Err(error) => error,
        };
        if matches!(crash, Error::Refused(_)) {
            return Err(crash);
        }
        let crash = crash.to_string();
        self.retry(|| self.store.abandon_attempt(sweep, number, Some(&crash))).await?;
        Err(Error::Unusable(crash))
    }

    /// Gives how long to wait before the batch is tried again.
    async fn answer_failure(&self, sweep: i64, plan: &Plan, failure: Failure, began: Instant) -> Result<Duration> {
        match failure {
            Failure::Transient(cause) => {
                let patience = Duration::from_secs(plan.recipe.launch.as_ref().map_or(0, |launch| launch.retry_s));
                self.refusals.failed_transiently(sweep, &cause, began, patience).await
            }
            Failure::Input(faults) => {
                let fault = first_fault(faults);
                // Another worker's copy of a file may be the right one.
                if plan.recipe.pinned_files().any(|file| file.path == fault.field) {
                    self.refusals.refuse(sweep, Unmet { fault, is_final: true }).await.map(|()| Duration::ZERO)
                } else {
                    Err(Invalid(vec![fault]).into())
                }
            }
        }
    }

    fn trials(&self, sweep: i64, plan: Arc<Plan>, assignment: &Assignment, stop: CancellationToken) -> Trials<'_> {
        Trials {
            store: &self.store,
            plan,
            sweep,
            worker: &self.refusals.worker,
            lease: self.lease,
            batch: assignment.number,
            is_retried: assignment.attempts > 0,
            has_heir: self.has_heir,
            stop,
            rigs: &self.rigs,
            shutdown: &self.stop,
        }
    }

    /// Evaluates until done, until the worker stops, or until the batch is no longer wanted.
    async fn evaluate(
        &self,
        sweep: i64,
        plan: Arc<Plan>,
        assignment: &Assignment,
    ) -> Result<Result<BatchResult, Halt>> {
        let (abandon, &Assignment { number, batch, .. }) = (self.stop.child_token(), assignment);
        let stop = abandon.clone();
        let evaluation = async {
            if plan.recipe.spec.has_trials() {
                return self.trials(sweep, plan, assignment, stop).run(assignment).await;
            }
            blocking(move || {
                let model = plan.model.as_deref().ok_or_else(|| Invalid::new("evaluator", "this sweep has no model"));
                match model.and_then(|model| plan.evaluate(batch, model, &|| stop.is_cancelled())) {
                    Ok(Some(result)) => Ok(result),
                    Err(faults) if !stop.is_cancelled() => Err(Halt::Failed(faults.into())),
                    _ => Err(Halt::Stopped),
                }
            })
            .await
        };
        let watch = async {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                if let Ok(None) = self.retry(|| self.store.assignment(sweep, number)).await {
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
        if result.chunk.is_empty() {
            return self.retry(|| self.store.commit_batch(sweep, number, result)).await.map(drop);
        }
        let commit = || self.store.in_time(COMMIT_DEADLINE, self.store.commit_batch(sweep, number, result));
        for _ in 1..COMMIT_TRIES {
            match commit().await {
                Err(Error::Database(_)) if !self.stop.is_cancelled() => self.pause().await,
                other => return other.map(drop),
            }
        }
        commit().await.map(drop)
    }
}
