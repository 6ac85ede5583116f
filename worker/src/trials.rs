//! Runs the designs of a batch as trials, each stored the moment that it ends.

use crate::answer::Missing;
use crate::course::{Broken, Course};
use crate::custody::Custodian;
use crate::evaluation::Evaluation;
use crate::evaluators::{self, Evaluator};
use crate::kernel;
use crate::pipeline::Halt;
use socsweep_engine::blocking;
use socsweep_plan::finding::Finding;
use socsweep_plan::spec::Strategy;
use socsweep_plan::sweep::{Batch, BatchResult, Plan};
use socsweep_plan::trial::TrialState;
use socsweep_space::model::evaluate_design;
use socsweep_space::schema::{cells_of, record_of};
use socsweep_space::verdict::Verdict;
use socsweep_space::{Basis, Invalid, Record, number};
use socsweep_store::{Assignment, Ending, JobClaim, Result, Store, now_ms};
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// Once this many answers lack a metric that the sweep needs, and none has it, the sweep is wrong.
const MOST_ANSWERS_WITHOUT: usize = 3;

fn halt_of(ended: Result<Option<Halt>, Broken>) -> Result<Option<Halt>> {
    ended.or_else(|broken| match broken {
        Broken::Halt(halt) => Ok(Some(halt)),
        Broken::Store(error) => Err(error),
    })
}

/// A batch's designs by their numbers as trials, and its result once they have ended. This blocks.
pub(crate) fn designs_of(
    plan: &Plan,
    &Assignment { batch, first_trial, .. }: &Assignment,
) -> (Vec<(i64, Record)>, BatchResult) {
    let (designs, constraints_met) = plan.designs(batch);
    let points = if plan.strategy() == Strategy::Grid && !plan.is_stepwise() { batch.end - batch.start } else { 0 };
    let designs = (first_trial..).zip(designs.iter().map(|design| record_of(plan.schema.parameters(), design)));
    (designs.collect(), BatchResult { points, constraints_met, ..BatchResult::default() })
}

/// A trial that is ready to be stored.
pub(crate) struct Ended<'a> {
    pub trial: i64,
    pub design: &'a Record,
    pub evaluation: Evaluation,
    pub claim: Option<&'a JobClaim>,
    /// As for an [`Ending`].
    pub span: Option<[i64; 2]>,
}

pub struct Trials<'a> {
    pub store: &'a Store,
    pub plan: Arc<Plan>,
    pub sweep: i64,
    pub worker: &'a str,
    pub lease: Duration,
    pub batch: i64,
    pub is_retried: bool,
    /// Another worker will come if this one stops.
    pub has_heir: bool,
    pub stop: CancellationToken,
    pub rigs: &'a kernel::Rigs,
    /// Cancelled only when the whole worker stops.
    pub shutdown: &'a CancellationToken,
}

impl Trials<'_> {
    pub async fn run(&self, assignment: &Assignment) -> Result<Result<BatchResult, Halt>> {
        let (batch, first) = (assignment.batch, assignment.first_trial);
        if !batch.gives_rows() {
            let done = if assignment.is_superseded { Ok(()) } else { self.run_rowless(batch, assignment.epoch).await };
            return Ok(halt_of(done.map(|()| None))?.map_or(Ok(BatchResult::default()), Err));
        }
        let (designs, result) = if assignment.is_superseded {
            let begun =
                self.retry(|| self.store.trials_from(self.sweep, first, batch.quota as i64, false)).await?.into_iter();
            let own = begun.filter(|trial| trial.number < first + batch.quota as i64 && trial.origin == "search");
            let pending = own.filter(|trial| trial.state == TrialState::Pending);
            (pending.map(|trial| (trial.number, trial.design)).collect(), BatchResult::default())
        } else {
            let (plan, own) = (self.plan.clone(), assignment.clone());
            blocking(move || designs_of(&plan, &own)).await?
        };
        for (number, design) in designs {
            if self.is_too_late(number).await? {
                break;
            }
            let take_up = || self.store.take_up_trial(self.sweep, assignment.epoch, number, &design, self.worker);
            let Some(handle) = self.retry(take_up).await? else { continue };
            let halt = match evaluators::of(&self.plan, &design, false) {
                Some(evaluator) => {
                    let course = self.course(design, assignment.epoch, Some((number, handle)));
                    halt_of(self.run_stages(evaluator, course, number).await)?
                }
                None if self.plan.recipe.kernel.is_some() => {
                    let course = self.course(design, assignment.epoch, None);
                    halt_of(
                        async {
                            Ok(self
                                .record(number, &course.design, kernel::tune(self.rigs, &course).await?, None)
                                .await?)
                        }
                        .await,
                    )?
                }
                None => self.compute(number, design).await?,
            };
            if let Some(halt) = halt.or(self.stop.is_cancelled().then_some(Halt::Stopped)) {
                return Ok(Err(halt));
            }
        }
        Ok(Ok(result))
    }

    /// A result may have taken hours, so no failure of the database is a reason to give up.
    pub(crate) async fn retry<T, Done: Future<Output = Result<T>>>(&self, operation: impl Fn() -> Done) -> Result<T> {
        self.store.retry(self.shutdown, operation).await
    }

    /// Evaluates a design in this process. It gives a halt only if the batch cannot go on.
    async fn compute(&self, number: i64, design: Record) -> Result<Option<Halt>> {
        let (plan, own) = (self.plan.clone(), design.clone());
        let evaluate = move || {
            let model = plan.model.as_deref().ok_or_else(|| Invalid::new("evaluator", "this sweep takes no worker"))?;
            let cells = cells_of(plan.schema.parameters(), &own);
            let mut row = evaluate_design(&plan.schema, model, &cells)?;
            let verdict = row.shift_remove(plan.schema.verdict_name()).and_then(|it| Verdict::named(it.as_str()?));
            row.retain(|name, value| !value.is_null() && !own.contains_key(name));
            Ok::<_, Invalid>(Finding::of_row(row, |_| verdict.unwrap_or(Verdict::NoBuild)))
        };
        match blocking(evaluate).await? {
            Ok(finding) => self.record(number, &design, finding.into(), None).await,
            Err(faults) => Ok(Some(Halt::Failed(faults.into()))),
        }
    }

    /// `trial` is its number and the handle of its job.
    fn course(&self, design: Record, epoch: i64, trial: Option<(i64, String)>) -> Course<'_> {
        let (&Self { store, worker, lease, shutdown, sweep, batch, has_heir, .. }, (trial, seen)) =
            (self, trial.unzip());
        let custodian =
            Custodian { store, worker, lease, shutdown, sweep, batch, trial, seen: seen.unwrap_or_default() };
        let (plan, so_far) = (self.plan.clone(), Default::default());
        Course { plan, design, custodian, epoch, stop: &self.stop, has_heir, so_far }
    }

    /// An estimate, or a further placement of a trial.
    async fn run_rowless(&self, batch: Batch, epoch: i64) -> Result<(), Broken> {
        let (store, sweep) = (self.store, self.sweep);
        if let Some(leader) = batch.repeated_trial().filter(|_| self.plan.recipe.tuned_kernel().is_some()) {
            return kernel::run_final(self.rigs, &self.course(Record::new(), epoch, None), leader).await;
        } else if self.plan.recipe.kernel.is_some() && !kernel::can_build(&self.plan) {
            return Err(Broken::Halt(Halt::Busy));
        } else if let Some(number) = batch.repeated_trial() {
            let Some(old) = self.retry(|| store.trials_from(sweep, number, 1, false)).await?.pop() else {
                return Ok(());
            };
            let Some(new) = self.course(old.design.clone(), epoch, None).repeat(old.clone()).await? else {
                return Ok(());
            };
            let metrics = Vec::from_iter(new.finding.iter().flat_map(|it| self.plan.new_metrics(&it.values)));
            return Ok(self.retry(|| store.amend_trial(sweep, &old, &new, &metrics)).await?);
        }
        let design = record_of(self.plan.schema.parameters(), &self.plan.space.point(batch.start));
        let mut course = self.course(design.clone(), epoch, None);
        if !self.retry(|| store.has_estimate(sweep, &design)).await?
            && let Some(evaluation) = course.estimate().await?
        {
            let finding = Finding { basis: Some(Basis::Estimated), ..evaluation.finding };
            self.retry(|| store.add_estimate(sweep, &design, &finding)).await?;
        }
        if let Some(held) = course.so_far.held {
            course.custodian.release(&held, None).await?;
        }
        Ok(())
    }

    async fn run_stages(
        &self,
        evaluator: Box<dyn Evaluator>,
        mut course: Course<'_>,
        number: i64,
    ) -> Result<Option<Halt>, Broken> {
        let waiting = self.plan.recipe.kernel.is_some().then(|| kernel::board::folder_of(&course));
        let evaluation = match waiting {
            Some(_) => kernel::board::evaluate(self.rigs, &mut course, evaluator).await?,
            None => course.evaluate(evaluator).await?,
        };
        let held = course.so_far.held;
        let halt = self.record(number, &course.design, evaluation, held.as_ref().map(|held| &held.claim)).await?;
        waiting.map(std::fs::remove_dir_all);
        let is_kept = self.plan.recipe.launch.as_ref().is_some_and(|launch| launch.keep);
        held.filter(|_| !is_kept).inspect(|held| held.handle.folder.remove());
        Ok(halt)
    }

    /// Whether the search has ended while a design that it has not begun was queued.
    async fn is_too_late(&self, number: i64) -> Result<bool> {
        if !self.plan.recipe.spec.search.ends_early() {
            return Ok(false);
        }
        let trials = self.retry(|| self.store.trials(self.sweep)).await?;
        Ok(trials.iter().all(|trial| trial.number != number) && self.plan.is_over(&trials, now_ms()))
    }

    async fn record(
        &self,
        number: i64,
        design: &Record,
        evaluation: Evaluation,
        claim: Option<&JobClaim>,
    ) -> Result<Option<Halt>> {
        self.record_all(vec![Ended { trial: number, design, evaluation, claim, span: None }]).await
    }

    pub(crate) async fn record_all(&self, mut all: Vec<Ended<'_>>) -> Result<Option<Halt>> {
        let missing = all.iter_mut().rev().find_map(|it| it.evaluation.missing.take());
        let judged = Vec::from_iter(all.iter().map(|it| {
            let finding = self.plan.judge(it.design, it.evaluation.finding.clone());
            (self.plan.new_metrics(&finding.values), finding)
        }));
        let endings = Vec::from_iter(all.iter().zip(&judged).map(|(ended, (new_metrics, finding))| {
            let &Ended { trial, claim, span, ref evaluation, .. } = ended;
            let Evaluation { log, reports, stages, answer, inputs, is_from_cache, .. } = evaluation;
            let (answer, is_from_cache) = (answer.as_ref(), *is_from_cache);
            Ending { trial, span, finding, new_metrics, log, reports, stages, claim, answer, inputs, is_from_cache }
        }));
        self.retry(|| self.store.end_trials(self.sweep, &endings)).await?;
        if self.is_retried {
            self.retry(|| self.store.note_progress(self.sweep, self.batch)).await?;
        }
        match missing {
            Some(missing) => Ok(self.mistake(missing).await?.map(|fault| Halt::Failed(fault.into()))),
            None => Ok(None),
        }
    }

    /// The sweep's fault, if no design will ever give the metric.
    async fn mistake(&self, Missing { name, advice, is_misspelt }: Missing) -> Result<Option<Invalid>> {
        if self.retry(|| self.store.done_and_cached(self.sweep)).await?.0 > 0 {
            return Ok(None);
        }
        let trials = self.retry(|| self.store.trials(self.sweep)).await?;
        let rows = || trials.iter().filter(|trial| trial.state.is_row()).flat_map(|trial| &trial.finding);
        let has_it = |Finding { values: results, .. }: &Finding| {
            results.keys().any(|own| own.eq_ignore_ascii_case(&name) && !number(results, own).is_nan())
        };
        let answers = rows().filter(|finding| finding.basis.is_some()).count();
        let is_certain = !rows().any(has_it) && (is_misspelt || answers >= MOST_ANSWERS_WITHOUT);
        Ok(is_certain.then(|| Invalid::new("search", format!("needs a number that no result has: {advice}"))))
    }
}
