//! Progress bars on stderr, and waiting for a sweep under one.

use crate::client::Client;
use crate::failure::{Failure, Result};
use crate::output::say;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use socsweep_engine::{Blocker, Progress, SweepState};
use socsweep_store::{Status, Sweep};
use std::time::{Duration, Instant};

const ANSWER_DEADLINE: Duration = Duration::from_secs(20);

pub fn bar(total: u64, what: &str) -> ProgressBar {
    let template = format!("{{wide_bar}} {{human_pos}}/{{human_len}} {what}, {{elapsed}} so far, {{eta}} left");
    let style = ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Waits until the sweep is over. Anything but `done` is a failure.
pub async fn wait_for(client: &Client, id: i64) -> Result<Sweep> {
    wait_through_outages(client, id, Duration::from_secs(300)).await
}

/// Gives up only when there has been no answer for as long as `patience`.
pub async fn wait_through_outages(client: &Client, id: i64, patience: Duration) -> Result<Sweep> {
    let (bar, start, path) = (bar(0, "points"), Instant::now(), format!("/sweeps/{id}"));
    let (mut last_answer, mut last_said) = (start, None);
    loop {
        let answer = tokio::time::timeout(ANSWER_DEADLINE, client.get::<SweepState>(&path)).await;
        match answer.unwrap_or_else(|_| Err(Failure::Other("the database or the server does not answer".into()))) {
            Ok(SweepState { sweep, .. }) if sweep.status == Status::Done => return Ok(sweep),
            Ok(SweepState { sweep, blocked: Some(Blocker::ModelVersion), .. }) => {
                return Err(Failure::Other(format!("sweep {id}: {}", sweep.error.unwrap_or_default())));
            }
            Ok(SweepState { sweep, .. }) if sweep.status.is_over() => return Err(failure_of(sweep)),
            Ok(SweepState { sweep, .. }) => {
                if let Some(why) = sweep.error.as_ref().filter(|why| last_said.as_ref() != Some(*why)) {
                    bar.suspend(|| say(format!("waiting: {why}")));
                }
                last_said = sweep.error;
                last_answer = Instant::now();
                bar.set_length(sweep.points_total as u64);
                bar.set_position(sweep.points_done as u64);
            }
            // A database or a server that restarts must not end a wait of days.
            Err(Failure::Other(_)) if last_answer > start && last_answer.elapsed() < patience => {}
            Err(failure) => return Err(failure),
        }
        tokio::time::sleep((start.elapsed() / 50).clamp(Duration::from_millis(10), Duration::from_millis(250))).await;
    }
}

/// How the search is doing; a server of an earlier release has nothing to say. It warns if nothing built.
pub async fn progress_of(client: &Client, id: i64) -> Result<Progress> {
    let progress: Progress = match client.get(&format!("/sweeps/{id}/progress")).await {
        Err(Failure::BadInput(_)) => Progress::default(),
        other => other?,
    };
    progress.warning.iter().for_each(|warning| say(format!("warning: {warning}")));
    Ok(progress)
}

fn failure_of(sweep: Sweep) -> Failure {
    match (sweep.error_field, sweep.error) {
        (Some(field), Some(message)) => Failure::BadInput(format!("{field}: {message}")),
        (_, Some(message)) => Failure::Other(format!("sweep {} failed: {message}", sweep.id)),
        _ => Failure::Other(format!("sweep {} was cancelled", sweep.id)),
    }
}
