//! Runs the designs of a batch as trials, each stored the moment that it ends.

use crate::command;
use crate::custody::{Custodian, Custody, new_folder};
use crate::evaluation::Evaluation;
use crate::job::{self, Folder, Interruption, Watch};
use crate::measure::measure;
use crate::program::Program;
use socsweep_engine::blocking;
use socsweep_model::schema::{cell_of, record_of};
use socsweep_model::sweep::{BatchResult, EvaluatorKind, Plan, Strategy};
use socsweep_model::trial::{Finding, TrialState};
use socsweep_model::workload::evaluate_design;
use socsweep_model::{Failure, Invalid, Record};
use socsweep_store::{Assignment, Ending, Result, Store};
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// What became of a batch.
pub enum Verdict {
    Finished(BatchResult),
    /// The worker is stopping, or the batch is no longer wanted.
    Stopped,
    /// A live worker is already at it.
    Taken,
    /// Never a design's own failure, which is a row like any other.
    Failed(Failure),
}

pub struct Trials<'a> {
    pub store: &'a Store,
    pub plan: Arc<Plan>,
    pub sweep: i64,
    pub worker: &'a str,
    pub lease: Duration,
    /// No other worker will come, so this one leaves no job behind.
    pub is_alone: bool,
    pub stop: CancellationToken,
    /// Cancelled only when the whole worker stops.
    pub shutdown: &'a CancellationToken,
}

impl Trials<'_> {
    pub async fn run(&self, assignment: &Assignment) -> Result<Verdict> {
        let (batch, first, knobs) = (assignment.claim.batch, assignment.first_trial, self.plan.schema.parameters());
        if batch.is_estimate() {
            let design = record_of(knobs, &self.plan.space.point(batch.start));
            let cut_short = if assignment.is_superseded { None } else { self.estimate(design).await? };
            return Ok(cut_short.unwrap_or(Verdict::Finished(BatchResult::default())));
        }
        let mut result = BatchResult::default();
        let designs: Vec<(i64, Record)> = if assignment.is_superseded {
            let begun =
                self.insist(|| self.store.trials_from(self.sweep, first, batch.quota as i64, false)).await?.into_iter();
            let own = begun.filter(|trial| trial.number < first + batch.quota as i64 && trial.origin == "search");
            own.filter(|trial| trial.state == TrialState::Pending).map(|trial| (trial.number, trial.design)).collect()
        } else {
            let plan = self.plan.clone();
            let (designs, met) = blocking(move || plan.designs(batch)).await?;
            result.constraints_met = met;
            result.points = if self.plan.strategy() == Strategy::Grid { batch.end - batch.start } else { 0 };
            (first..).zip(designs.iter().map(|design| record_of(knobs, design))).collect()
        };
        for (number, design) in designs {
            let take_up = || self.store.take_up_trial(self.sweep, assignment.epoch, number, &design, self.worker);
            let Some(handle) = self.insist(take_up).await? else { continue };
            let cut_short = match self.plan.kind() {
                EvaluatorKind::Command => self.run_program(number, design, &handle).await?,
                _ => self.compute(number, design).await?,
            };
            if let Some(verdict) = cut_short.or(self.stop.is_cancelled().then_some(Verdict::Stopped)) {
                return Ok(verdict);
            }
        }
        Ok(Verdict::Finished(result))
    }

    /// A result may have taken hours, so no failure of the database is a reason to give up.
    async fn insist<T, Done: Future<Output = Result<T>>>(&self, operation: impl Fn() -> Done) -> Result<T> {
        self.store.insist(self.shutdown, operation).await
    }

    /// What failed while it was being stopped says nothing.
    fn verdict_of(&self, failure: Failure) -> Option<Verdict> {
        Some(if self.stop.is_cancelled() { Verdict::Stopped } else { Verdict::Failed(failure) })
    }

    /// Evaluates a design in this process. Like the next two, it gives a verdict only if the batch cannot go on.
    async fn compute(&self, number: i64, design: Record) -> Result<Option<Verdict>> {
        let (plan, own, stop) = (self.plan.clone(), design.clone(), self.stop.clone());
        let evaluate = move || {
            if plan.kind() == EvaluatorKind::Measured {
                return measure(&plan, &own, &|| stop.is_cancelled());
            }
            let model = plan.model.as_deref().ok_or_else(|| Invalid::new("evaluator", "this sweep takes no worker"))?;
            let cells: Vec<f64> = plan.schema.parameters().iter().map(|knob| cell_of(knob, &own)).collect();
            let mut row = evaluate_design(&plan.schema, model, &cells)?;
            row.retain(|name, value| !value.is_null() && !own.contains_key(name));
            Ok(Finding::of_row(row))
        };
        match blocking(evaluate).await? {
            Ok(finding) => self.record(number, &design, finding.into()).await.map(|()| None),
            Err(failure) => Ok(self.verdict_of(failure)),
        }
    }

    async fn run_program(&self, number: i64, design: Record, handle: &str) -> Result<Option<Verdict>> {
        let (program, store) = (Arc::new(Program::new(self.plan.clone(), design, false)), self.store);
        let custodian = Custodian {
            store,
            worker: self.worker,
            lease: self.lease,
            shutdown: self.shutdown,
            sweep: self.sweep,
            trial: number,
        };
        let key = program.key();
        let cached = self.insist(|| store.cached_answer(&key)).await?;
        // Release 0.1.0 cached errors too, and those are asked again.
        if let Some(((finding, true), log)) = cached.map(|(values, log)| (command::read(&self.plan, &values), log)) {
            let reports = self.insist(|| store.cached_reports(&key)).await?;
            return self
                .record(number, &program.design, Evaluation { log, reports, ..finding.into() })
                .await
                .map(|()| None);
        }
        let mut held = match custodian.take(handle, &program.launch, key).await? {
            Custody::Held(held) => held,
            Custody::Elsewhere => return Ok(Some(Verdict::Taken)),
            Custody::Homeless(cause) => return Ok(self.verdict_of(Failure::Passing(cause))),
        };
        match self.see_through(&program, held.folder.clone(), held.unstarted.take(), held.key.clone()).await? {
            Some(Ok(evaluation)) => {
                self.record(number, &program.design, evaluation).await?;
                if !program.launch.keep {
                    held.folder.remove();
                }
                Ok(None)
            }
            Some(Err(failure)) => custodian.discard(held).await.map(|()| self.verdict_of(failure)),
            None => Ok(Some(Verdict::Stopped)),
        }
    }

    /// An estimate is cheap, so no one takes over its job.
    async fn estimate(&self, design: Record) -> Result<Option<Verdict>> {
        if self.insist(|| self.store.has_estimate(self.sweep, &design)).await? {
            return Ok(None);
        }
        let program = Arc::new(Program::new(self.plan.clone(), design, true));
        let (folder, lock) = match new_folder(&program.launch, &format!("{}-estimate-", self.sweep)) {
            Ok(made) => made,
            Err(cause) => return Ok(self.verdict_of(Failure::Passing(cause))),
        };
        let outcome = self.see_through(&program, folder.clone(), Some(lock), String::new()).await?;
        folder.remove();
        match outcome {
            Some(Ok(Evaluation { finding, .. })) => {
                let mut results = finding.results;
                results.insert("basis".into(), "estimated".into());
                self.insist(|| self.store.add_estimate(self.sweep, &program.design, &results)).await.map(|()| None)
            }
            Some(Err(failure)) => Ok(self.verdict_of(failure)),
            None => Ok(Some(Verdict::Stopped)),
        }
    }

    /// Starts the job if it is `unstarted`, and waits for it. `None` if it is left running for another worker.
    async fn see_through(
        &self,
        program: &Arc<Program>,
        folder: Folder,
        unstarted: Option<File>,
        key: String,
    ) -> Result<Option<Result<Evaluation, Failure>>> {
        let (program, stop, shutdown) = (program.clone(), self.stop.clone(), self.shutdown.clone());
        let has_heir = !self.is_alone && !program.is_estimate;
        blocking(move || {
            let why =
                || if shutdown.is_cancelled() && has_heir { Interruption::Leaving } else { Interruption::Unwanted };
            let watch = Watch { limit: program.limit(), interruption: &|| stop.is_cancelled().then(why) };
            let ending = match unstarted.map(|lock| (program.prepare(&folder), lock)) {
                Some((Ok(()), lock)) => watch.start(&folder, lock, &program.launch),
                Some((Err(failure), _)) => job::Ending::Failed(failure),
                None => watch.take_over(&folder),
            };
            (ending != job::Ending::Left).then(|| program.conclude(&folder, ending, &key))
        })
        .await
    }

    async fn record(&self, number: i64, design: &Record, evaluation: Evaluation) -> Result<()> {
        let Evaluation { finding, log, reports, answer } = evaluation;
        let finding = self.plan.judge(design, finding);
        let new_metrics = self.plan.new_metrics(&finding.results);
        let ending = Ending { finding: &finding, new_metrics: &new_metrics, log: &log, answer: answer.as_ref() };
        self.insist(|| self.store.end_build(self.sweep, number, &ending, &reports)).await
    }
}
