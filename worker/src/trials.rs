//! Runs the designs of a batch as trials, each stored the moment that it ends.

use crate::command;
use crate::measure::measure;
use socsweep_engine::blocking;
use socsweep_model::schema::{cell_of, record_of};
use socsweep_model::sweep::{BatchResult, EvaluatorKind, Plan, Strategy};
use socsweep_model::trial::{Finding, TrialState};
use socsweep_model::workload::evaluate_design;
use socsweep_model::{Failure, Invalid, Record};
use socsweep_store::{Answer, Assignment, Ending, Error, Result, Store};
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// What became of a batch.
pub enum Verdict {
    Finished(BatchResult),
    /// The worker is stopping, or the batch is no longer wanted.
    Stopped,
    /// Never a design's own failure, which is a row like any other.
    Failed(Failure),
}

struct Evaluation {
    finding: Finding,
    log: String,
    answer: Option<Answer>,
}

impl From<Finding> for Evaluation {
    fn from(finding: Finding) -> Self {
        Self { finding, log: String::new(), answer: None }
    }
}

pub struct Trials<'a> {
    pub store: &'a Store,
    pub plan: Arc<Plan>,
    pub sweep: i64,
    pub worker: &'a str,
    pub stop: CancellationToken,
    /// Cancelled only when the whole worker stops.
    pub shutdown: &'a CancellationToken,
}

impl Trials<'_> {
    pub async fn run(&self, assignment: &Assignment) -> Result<Verdict> {
        let (batch, first, knobs) = (assignment.claim.batch, assignment.first_trial, self.plan.schema.parameters());
        let mut result = BatchResult::default();
        let designs: Vec<(i64, Record)> = if assignment.is_superseded {
            let begun = self.store.trials_from(self.sweep, first, batch.quota as i64, false).await?.into_iter();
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
            if !self.store.begin_trial(self.sweep, assignment.epoch, number, &design, self.worker).await? {
                continue;
            }
            let evaluation = match self.evaluate(&design).await? {
                // What failed while it was being stopped says nothing; what has numbers is paid for, and is kept.
                Err(_) if self.stop.is_cancelled() => return Ok(Verdict::Stopped),
                Ok(it) if self.stop.is_cancelled() && it.answer.is_none() && it.finding.state == TrialState::Failed => {
                    return Ok(Verdict::Stopped);
                }
                Err(failure) => return Ok(Verdict::Failed(failure)),
                Ok(evaluation) => evaluation,
            };
            self.record(number, &design, evaluation).await?;
            if self.stop.is_cancelled() {
                return Ok(Verdict::Stopped);
            }
        }
        Ok(Verdict::Finished(result))
    }

    async fn evaluate(&self, design: &Record) -> Result<Result<Evaluation, Failure>> {
        let (plan, design, stop) = (self.plan.clone(), design.clone(), self.stop.clone());
        let stop = move || stop.is_cancelled();
        match plan.kind() {
            EvaluatorKind::Command => {
                let question = command::question(&plan.recipe, &design);
                let cached = self.store.cached_answer(&question.key).await?;
                // Release 0.1.0 cached errors too, and those are asked again.
                if let Some(((finding, true), log)) = cached.map(|(values, log)| (command::read(&plan, &values), log)) {
                    return Ok(Ok(Evaluation { finding, log, answer: None }));
                }
                blocking(move || match command::run(&plan.recipe, &design, &stop) {
                    (Ok(values), log) => {
                        let (finding, is_lasting) = command::read(&plan, &values);
                        Ok(Evaluation { finding, log, answer: is_lasting.then_some(Answer { values, ..question }) })
                    }
                    (Err(Failure::Design(reason)), log) => Ok(Evaluation { log, ..Finding::failed(&reason).into() }),
                    (Err(failure), _) => Err(failure),
                })
                .await
            }
            EvaluatorKind::Measured => blocking(move || measure(&plan, &design, &stop).map(Evaluation::from)).await,
            _ => {
                blocking(move || {
                    let model =
                        plan.model.as_deref().ok_or_else(|| Invalid::new("evaluator", "this sweep takes no worker"))?;
                    let cells: Vec<f64> = plan.schema.parameters().iter().map(|knob| cell_of(knob, &design)).collect();
                    let mut row = evaluate_design(&plan.schema, model, &cells)?;
                    row.retain(|name, value| !value.is_null() && !design.contains_key(name));
                    Ok(Finding::of_row(row).into())
                })
                .await
            }
        }
    }

    /// A result may have taken hours, so it is offered to a failing database until that takes it or the worker stops.
    async fn record(
        &self,
        number: i64,
        design: &Record,
        Evaluation { finding, log, answer }: Evaluation,
    ) -> Result<()> {
        let finding = self.plan.judge(design, finding);
        let new_metrics = self.plan.new_metrics(&finding.results);
        let ending = Ending { finding: &finding, new_metrics: &new_metrics, log: &log, answer: answer.as_ref() };
        loop {
            match self.store.end_trial(self.sweep, number, &ending).await {
                Err(Error::Database(error)) if !self.shutdown.is_cancelled() => {
                    tracing::warn!(sweep = self.sweep, trial = number, %error, "cannot store a result yet");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                other => return other,
            }
        }
    }
}
