//! The command evaluator: a design goes to the program's standard input as JSON, and metrics come back as JSON.

use crate::process;
use socsweep_engine::DEFAULT_TIMEOUT_S;
use socsweep_model::error::excerpt;
use socsweep_model::sweep::{Plan, Recipe};
use socsweep_model::trial::{Finding, TrialState};
use socsweep_model::{Failure, Record, Result, number};
use socsweep_store::{Answer, fingerprint};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// The exit statuses of a temporary failure, of a program that cannot be run, and of one that is not found.
const PASSING_STATUSES: [i32; 3] = [75, 126, 127];

/// The last JSON object that ends the output, so that a tool's chatter may come before it.
fn last_object(output: &str) -> Option<Record> {
    let starts = output
        .match_indices('{')
        .map(|(at, _)| at)
        .filter(|&at| at == 0 || output[..at].trim_end_matches(' ').ends_with('\n'));
    starts.rev().find_map(|at| serde_json::Deserializer::from_str(&output[at..]).into_iter().next()?.ok())
}

pub fn folder(recipe: &Recipe) -> &Path {
    Path::new(recipe.directory.as_deref().unwrap_or("."))
}

pub fn program(recipe: &Recipe) -> PathBuf {
    let program = recipe.command.first().map_or("", String::as_str);
    if program.contains('/') { folder(recipe).join(program) } else { program.into() }
}

/// The answer that the cache would hold for a design, with no values yet.
pub fn question(recipe: &Recipe, design: &Record) -> Answer {
    let sources: Vec<_> = recipe.files.iter().map(|(name, file)| (name, &file.sha256)).collect();
    let sorted: std::collections::BTreeMap<_, _> = design.iter().collect();
    let key = fingerprint(serde_json::json!([recipe.command, recipe.directory, sources, sorted]).to_string());
    Answer { key, command: recipe.command.join(" "), design: design.clone(), values: Record::new() }
}

/// Runs the program, and gives its answer and its log.
pub fn run(recipe: &Recipe, design: &Record, stop: &dyn Fn() -> bool) -> (Result<Record, Failure>, String) {
    let mut command = Command::new(program(recipe));
    command.args(recipe.command.iter().skip(1)).current_dir(folder(recipe));
    let limit_s = recipe.spec.evaluator.as_ref().and_then(|evaluator| evaluator.timeout_s).unwrap_or(DEFAULT_TIMEOUT_S);
    let limit = Duration::try_from_secs_f64(limit_s).unwrap_or_default();
    let finished = match process::run(command, &serde_json::json!(design).to_string(), limit, stop) {
        Ok(finished) => finished,
        Err(error) => {
            return (
                Err(Failure::Passing(format!("cannot run `{}`: {error}", program(recipe).display()))),
                String::new(),
            );
        }
    };
    let last_line = finished.stderr.lines().rfind(|line| !line.trim().is_empty());
    let last_words = last_line.map_or(String::new(), |line| format!(": {}", excerpt(line)));
    let answer = match finished.status {
        None => Err(Failure::Design(format!("timed out: the command passed its time limit of {limit_s} s"))),
        Some(status) if status.success() => {
            last_object(&finished.stdout).ok_or(Failure::Design("the command printed no JSON object".into()))
        }
        Some(status) => {
            let kind = if status.code().is_some_and(|code| PASSING_STATUSES.contains(&code)) {
                Failure::Passing
            } else {
                Failure::Design
            };
            Err(kind(format!("the command failed with {status}{last_words}")))
        }
    };
    (answer, finished.stdout + &finished.stderr)
}

/// What an answer says of its design, and whether it may be cached. An error may be the machine's, so it may not.
pub fn read(plan: &Plan, answer: &Record) -> (Finding, bool) {
    let mut finding = plan.finding(answer);
    // Only numbers make columns, and a command's other text is in its log.
    finding.results.retain(|name, value| !value.is_string() || plan.schema.position(name).is_some());
    let error = answer.iter().find(|(name, _)| name.eq_ignore_ascii_case("error")).map(|(_, value)| value);
    let has_numbers = finding.results.iter().any(|(name, value)| {
        value.is_number()
            || name != "fits" && plan.schema.position(name).is_some() && !number(&finding.results, name).is_nan()
    });
    let cause = match plan.missing_metrics(&finding.results).first() {
        _ if error.is_some_and(|error| error.is_object() || error.as_array().is_some_and(|all| !all.is_empty())) => {
            format!("the command reported an error: {}", excerpt(&error.cloned().unwrap_or_default().to_string()))
        }
        _ if finding.state == TrialState::Failed => {
            let is_error =
                error.is_some_and(|error| error.as_str().is_some_and(|text| !text.is_empty()) || error == true);
            return (finding, !is_error);
        }
        Some(name) => format!("the command reported no number for `{name}`"),
        None if !has_numbers => "the command reported no numbers".into(),
        None => return (finding, true),
    };
    let Finding { state, results } = Finding::failed(&cause);
    finding.results.extend(results);
    (Finding { state, ..finding }, has_numbers && error.is_none())
}
