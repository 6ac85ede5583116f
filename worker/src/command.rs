//! The command evaluator: a design goes to the program's standard input as JSON, and metrics come back as JSON.

use crate::{process, resolve};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use socsweep_model::error::excerpt;
use socsweep_model::schema::record_of;
use socsweep_model::sweep::Plan;
use socsweep_model::{Basis, Invalid, Model, Outcome, Record, Result, limits, number};
use socsweep_store::{Store, fingerprint};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use tokio::runtime::Handle;

pub const DEFAULT_TIMEOUT_S: f64 = 86_400.0;

pub struct CommandModel<'a> {
    pub plan: &'a Plan,
    pub store: &'a Store,
    pub stop: &'a (dyn Fn() -> bool + Sync),
}

#[derive(Serialize, Deserialize)]
struct Answer {
    values: Record,
    log: String,
}

/// The last JSON object that ends the output, so that a tool's chatter may come before it.
fn last_object(output: &str) -> Option<Record> {
    let starts = output
        .match_indices('{')
        .map(|(at, _)| at)
        .filter(|&at| at == 0 || output[..at].trim_end_matches(' ').ends_with('\n'));
    starts.rev().find_map(|at| serde_json::Deserializer::from_str(&output[at..]).into_iter().next()?.ok())
}

impl CommandModel<'_> {
    /// The answer, and whether the program gave it. A failure may be the machine's fault, so it is not cached.
    fn ask(&self, design: &Value) -> Result<(Answer, bool)> {
        let recipe = &self.plan.recipe;
        let (program, folder) = (&recipe.command[0], Path::new(recipe.directory.as_deref().unwrap_or(".")));
        let mut command = Command::new(if program.contains('/') { folder.join(program) } else { program.into() });
        command.args(&recipe.command[1..]).current_dir(folder);
        let limit_s =
            recipe.spec.evaluator.as_ref().and_then(|evaluator| evaluator.timeout_s).unwrap_or(DEFAULT_TIMEOUT_S);
        let limit = Duration::try_from_secs_f64(limit_s).unwrap_or_default();
        let finished = process::run(command, &design.to_string(), limit, self.stop)
            .map_err(|error| Invalid::new("evaluator.command", format!("cannot run `{program}`: {error}")))?;
        let last_words = finished
            .stderr
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .map_or(String::new(), |line| format!(": {}", excerpt(line)));
        let values = match finished.status {
            None => Err(format!("timed out: the command passed its time limit of {limit_s} s")),
            Some(status) if !status.success() => Err(format!("the command failed with {status}{last_words}")),
            Some(_) => last_object(&finished.stdout).ok_or("the command printed no JSON object".into()),
        };
        let answered = values.is_ok();
        let values = values.unwrap_or_else(|reason| socsweep_model::record! {"fits": false, "reason": reason});
        Ok((Answer { values, log: finished.stdout + &finished.stderr }, answered))
    }

    fn answer(&self, design: Record) -> Result<Answer> {
        let recipe = &self.plan.recipe;
        recipe.files.values().try_for_each(resolve::verify)?;
        let sources: Vec<_> = recipe.files.iter().map(|(name, file)| (name, &file.sha256)).collect();
        let sorted: std::collections::BTreeMap<_, _> = design.iter().collect();
        let key = fingerprint(serde_json::json!([recipe.command, recipe.directory, sources, sorted]).to_string());
        let runtime = Handle::current();
        let cached = runtime.block_on(self.store.command_answer(&key)).ok().flatten();
        if let Some(answer) = cached.and_then(|json| serde_json::from_str(&json).ok()) {
            return Ok(answer);
        }
        let (answer, answered) = self.ask(&design.into())?;
        if answered
            && let Err(error) =
                runtime.block_on(self.store.keep_command_answer(&key, &serde_json::json!(answer).to_string()))
        {
            tracing::warn!(%error, "could not cache a command's answer");
        }
        Ok(answer)
    }
}

impl Model for CommandModel<'_> {
    fn evaluate(&self, design: &[f64], outcome: &mut Outcome) -> Result<()> {
        let schema = &self.plan.schema;
        let Answer { values, log } = self.answer(record_of(schema.parameters(), design))?;
        let text = |name: &str| values.get(name).and_then(Value::as_str);
        if number(&values, "fits") == 0.0 {
            outcome.reject(text("reason").unwrap_or("the command says that the design does not fit"));
        }
        for (at, metric) in schema.metrics().iter().enumerate() {
            let reported = values.keys().find(|name| name.eq_ignore_ascii_case(&metric.name));
            outcome.metrics[at] = reported.map_or(f64::NAN, |name| number(&values, name));
            if outcome.fits && outcome.metrics[at].is_nan() {
                outcome.reject(&format!("the command reported no number for `{}`", metric.name));
            }
        }
        let is_usable = |name: &&String| {
            (1..=limits::NAME_LENGTH).contains(&name.len()) && !name.contains(|c: char| c.is_control() || c == ',')
        };
        let extra = values
            .keys()
            .filter(is_usable)
            .filter(|name| schema.position(name).is_none())
            .map(|name| (name.clone(), number(&values, name)));
        outcome.extra_metrics.extend(extra.filter(|(_, value)| value.is_finite()).take(limits::COLUMNS));
        outcome.basis = text("basis").and_then(Basis::from_name).or(Some(Basis::Measured));
        outcome.notes.push(log);
        Ok(())
    }

    fn batch_points(&self) -> u64 {
        1
    }
}
