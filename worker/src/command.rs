//! The command evaluator: a design goes to the program's standard input as JSON, and metrics come back as JSON.

use crate::job::Task;
use socsweep_model::error::excerpt;
use socsweep_model::sweep::{Plan, Recipe};
use socsweep_model::trial::{Finding, TrialState};
use socsweep_model::{Record, number};
use std::path::{Path, PathBuf};

/// The last JSON object that ends the output, so that a tool's chatter may come before it.
pub fn last_object(output: &str) -> Option<Record> {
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

pub fn task(recipe: &Recipe, design: &Record) -> Task {
    let step = (vec![program(recipe).display().to_string()], recipe.command.iter().skip(1).cloned().collect());
    Task { steps: vec![step], directory: folder(recipe).into(), input: format!("{}\n", serde_json::json!(design)) }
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
    let subject = if plan.recipe.build.is_some() { "the build" } else { "the command" };
    let cause = match plan.missing_metrics(&finding.results).first() {
        _ if error.is_some_and(|error| error.is_object() || error.as_array().is_some_and(|all| !all.is_empty())) => {
            format!("{subject} reported an error: {}", excerpt(&error.cloned().unwrap_or_default().to_string()))
        }
        _ if finding.state == TrialState::Failed => {
            let is_error =
                error.is_some_and(|error| error.as_str().is_some_and(|text| !text.is_empty()) || error == true);
            return (finding, !is_error);
        }
        Some(name) => format!("{subject} reported no number for `{name}`"),
        None if !has_numbers => format!("{subject} reported no numbers"),
        None => return (finding, true),
    };
    let Finding { state, results } = Finding::failed(&cause);
    finding.results.extend(results);
    (Finding { state, ..finding }, has_numbers && error.is_none())
}
