//! One design put to the user's own program, a command or a build: what to run, and what its ending means.

use crate::evaluation::Evaluation;
use crate::job::{Ending, Folder, StepOutput, failure_of};
use crate::{build, command};
use socsweep_engine::DEFAULT_TIMEOUT_S;
use socsweep_model::build::{Filled, Launch};
use socsweep_model::sweep::Plan;
use socsweep_model::trial::Finding;
use socsweep_model::{Failure, Record, Result};
use socsweep_store::{Answer, fingerprint};
use std::sync::Arc;
use std::time::Duration;

/// Statuses above this are those of a step that a signal ended, which may have been for want of memory.
const SIGNALS_FROM: i32 = 128;
const TIMING: [&str; 2] = ["fmax_mhz", "slack_ns"];

pub struct Program {
    pub plan: Arc<Plan>,
    pub design: Record,
    pub launch: Launch,
    pub is_estimate: bool,
    /// `None` for a command.
    filled: Option<Filled>,
}

impl Program {
    pub fn new(plan: Arc<Plan>, design: Record, is_estimate: bool) -> Self {
        let filled = plan.recipe.build.as_ref().map(|build| {
            let cheap = build.estimate.as_ref().filter(|_| is_estimate).map(|(stage, _)| stage);
            build.fill(cheap.unwrap_or(&build.full), &design)
        });
        let mut launch = plan.recipe.launch.clone().unwrap_or_default();
        launch.keep &= !is_estimate;
        Self { plan, design, launch, is_estimate, filled }
    }

    /// A hash of all that the answer depends on.
    pub fn key(&self) -> String {
        let recipe = &self.plan.recipe;
        let sources: Vec<_> = recipe.files.iter().map(|(name, file)| (name, &file.sha256)).collect();
        let sorted: std::collections::BTreeMap<_, _> = self.design.iter().collect();
        let program =
            self.filled.as_ref().map_or(serde_json::json!(recipe.command), |filled| serde_json::json!(filled));
        fingerprint(serde_json::json!([program, recipe.directory, sources, sorted]).to_string())
    }

    fn limit_s(&self) -> f64 {
        self.plan.recipe.spec.evaluator.as_ref().and_then(|evaluator| evaluator.timeout_s).unwrap_or(DEFAULT_TIMEOUT_S)
    }

    pub fn limit(&self) -> Duration {
        Duration::try_from_secs_f64(self.limit_s()).unwrap_or_default()
    }

    pub fn prepare(&self, folder: &Folder) -> Result<(), Failure> {
        let task = match &self.filled {
            Some(filled) => build::prepare(&self.plan.recipe, filled, &folder.work())?,
            None => command::task(&self.plan.recipe, &self.design),
        };
        folder
            .write_script(&task)
            .map_err(|error| Failure::Passing(format!("cannot fill {}: {error}", folder.0.display())))
    }

    /// Never `Failure::Design`, which is a finding. `key` is that of the job, whose sweep may have been extended since.
    pub fn conclude(&self, folder: &Folder, ending: Ending, key: &str) -> Result<Evaluation, Failure> {
        let outputs = folder.outputs();
        let last = outputs.last().cloned().unwrap_or_default();
        let subject = match self.filled {
            Some(_) => format!("`{}`", last.title.split(' ').next().unwrap_or_default()),
            None => "the command".into(),
        };
        let is_flow = self.plan.recipe.spec.evaluator.as_ref().is_some_and(|own| own.building.flow.is_some());
        let is_lasting = matches!(ending, Ending::Exited(status) if status < SIGNALS_FROM);
        let reason = match ending {
            Ending::Exited(0) => None,
            Ending::Exited(status) => Some(failure_of(&subject, status, &last, &self.launch, is_flow)),
            Ending::TimedOut => {
                Some(Failure::Design(format!("timed out: {subject} passed its time limit of {} s", self.limit_s())))
            }
            Ending::Failed(failure) => Some(failure),
            Ending::Interrupted | Ending::Left => Some(Failure::Passing("the job was interrupted".into())),
        };
        let reason = reason
            .map(|failure| if let Failure::Design(reason) = failure { Ok(reason) } else { Err(failure) })
            .transpose()?;
        let (values, mut evaluation) = match &self.filled {
            Some(filled) => self.built(filled, folder, &outputs, reason)?,
            None => {
                let printed =
                    || command::last_object(&last.stdout).ok_or("the command printed no JSON object".to_string());
                let evaluation =
                    Evaluation { log: format!("{}{}", last.stdout, last.stderr), ..Finding::failed("").into() };
                (reason.map_or_else(printed, Err), evaluation)
            }
        };
        match values {
            Err(reason) => evaluation.finding = Finding::failed(&reason),
            // An estimate need not give all that the search asks of a build.
            Ok(values) if self.is_estimate => evaluation.finding = self.plan.finding(&values),
            Ok(values) => {
                let (finding, may_cache) = command::read(&self.plan, &values);
                let steps = outputs.iter().map(|step| step.title.as_str()).collect::<Vec<_>>().join("; ");
                let command = if self.filled.is_some() { steps } else { self.plan.recipe.command.join(" ") };
                let answer = Answer { key: key.into(), command, design: self.design.clone(), values };
                (evaluation.finding, evaluation.answer) = (finding, (may_cache && is_lasting).then_some(answer));
            }
        }
        Ok(evaluation)
    }

    /// A build's values, or why it has none, with its log and its reports.
    fn built(
        &self,
        filled: &Filled,
        folder: &Folder,
        outputs: &[StepOutput],
        reason: Option<String>,
    ) -> Result<(Result<Record, String>, Evaluation), Failure> {
        let (work, mut notes) = (folder.work(), Vec::new());
        let reports = build::reports(&self.plan.recipe, filled, &work)?;
        let read = build::values(filled, &reports, &outputs.last().cloned().unwrap_or_default(), &mut notes);
        let values = match (reason, read) {
            // What it got as far as is worth keeping: a design that is too large says by how much.
            (Some(reason), read) => {
                let mut values = read.unwrap_or_default();
                let excess = values.get("reason").and_then(|it| it.as_str()).filter(|it| it.starts_with("needs "));
                let reason = excess.map_or(reason.clone(), |excess| format!("{excess}; {reason}"));
                values.retain(|name, _| !TIMING.contains(&name.as_str()));
                values.extend(Finding::failed(&reason).results);
                Ok(values)
            }
            (None, Err(faults)) => Err(format!("a report cannot be read: {}", faults.to_string().replace('\n', "; "))),
            (None, Ok(values)) if values.is_empty() => Err(match &filled.stage.reports[..] {
                [] => "the last step printed no report and no JSON object; name the files under `reports`".into(),
                patterns if reports.is_empty() => {
                    format!("the build left no file that matches `{}`", patterns.join("`, `"))
                }
                _ => format!("the build left no report with numbers: {}", notes.join("; ")),
            }),
            (None, Ok(values)) => Ok(values),
        };
        let log = build::log(self.launch.keep.then_some(&*work), outputs, &notes);
        Ok((values, Evaluation { log, reports: build::kept(&reports), ..Finding::failed("").into() }))
    }
}
