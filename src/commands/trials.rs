//! `ask`, `tell`, `trials` and `extend`.

use super::sweeps::{One, show};
use super::tables::ReportArguments;
use crate::client::Payload;
use crate::context::Context;
use crate::failure::Result;
use crate::output::{note, print, print_json, print_rows, record_table, say};
use axum::http::Method;
use serde_json::json;
use socsweep_engine::{Extended, Origin, Recorded, SweepState, TrialFiles};
use socsweep_model::text::{assignments, plain};
use socsweep_model::{Invalid, Record};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

/// On a terminal a table, without the columns that say nothing; elsewhere CSV that `tell --from` reads.
fn print_trials(rows: &[Record], as_json: bool) -> Result<()> {
    if as_json || rows.is_empty() || !std::io::stdout().is_terminal() {
        return print_rows(as_json, |put| rows.iter().cloned().try_for_each(put));
    }
    let filled = rows.iter().flatten().filter(|(name, value)| !plain(value).is_empty() && !name.ends_with("ed_at"));
    let names: indexmap::IndexSet<&str> = filled.map(|(name, _)| name.as_str()).collect();
    print(record_table(&Vec::from_iter(names), rows))
}

#[derive(clap::Args)]
pub struct Ask {
    #[command(flatten)]
    sweep: One,
    /// How many designs; fewer come if the budget or the space has no more
    #[arg(long, short = 'n', default_value_t = 1)]
    count: u64,
    /// Print an array of flat objects
    #[arg(long)]
    json: bool,
}

impl Ask {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (client, id) = self.sweep.find(context).await?;
        let (path, request) = (format!("/sweeps/{id}/ask"), Payload::json(&json!({"count": self.count})));
        let (designs, headers): (Vec<Record>, _) = client.call_with_headers(Method::POST, &path, request).await?;
        if let Some(why) = headers.get("socsweep-shortfall").and_then(|why| why.to_str().ok()) {
            say(format!("{} of {} designs: {why}", designs.len(), self.count));
        }
        print_trials(&designs, self.json)
    }
}

#[derive(clap::Args)]
pub struct Tell {
    #[command(flatten)]
    sweep: One,
    /// The trial's number, then its results. For a design that nobody asked for, its knobs in place of the number
    #[arg(value_name = "TRIAL|NAME=VALUE")]
    words: Vec<String>,
    /// The design does not build, for this reason
    #[arg(long, value_name = "REASON")]
    failed: Option<String>,
    /// Give the trial up, as when a licence or a node failed: it says nothing of the design, and costs no budget
    #[arg(long, conflicts_with_all = ["failed", "from"])]
    abandon: bool,
    /// Tables, vendor reports or folders of reports, matched by `trial` or by the knobs
    #[arg(long, value_name = "PATH", num_args = 1..)]
    from: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportArguments,
    /// Print the trials that were told
    #[arg(long)]
    json: bool,
}

impl Tell {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (trial, words) = match self.words.split_first() {
            Some((first, rest)) if !first.contains('=') => {
                let fault = |_| Invalid::new("TRIAL", format!("`{first}` is neither a trial's number nor name=value"));
                (Some(first.parse::<i64>().map_err(fault)?), rest)
            }
            _ => (None, &self.words[..]),
        };
        let mut tell = socsweep_engine::Tell {
            failed: self.failed,
            abandon: self.abandon,
            ..socsweep_engine::Tell::of_assignments(words)?
        };
        if !self.from.is_empty() {
            let (files, manifest) = self.reports.files(&self.from)?;
            let import = self.reports.request().read(files, manifest).await?;
            note(&import.notes);
            tell = tell.with_files(&import)?;
        }
        let (client, id) = self.sweep.find(context).await?;
        let path = format!("/sweeps/{id}/trials{}", trial.map_or(String::new(), |trial| format!("/{trial}")));
        let recorded: Recorded = client.call(Method::POST, &path, Payload::json(&tell)).await?;
        note(&recorded.notes);
        match &recorded.trials[..] {
            [one] => {
                let reason = one.get("reason").map_or(String::new(), |reason| format!(": {}", plain(reason)));
                let already = if recorded.changed == 0 { " already" } else { "" };
                say(format!("trial {}: {}{already}{reason}", one["trial"], plain(&one["state"])));
            }
            many => say(format!("told {} trials, of which {} changed", many.len(), recorded.changed)),
        }
        if self.json { print_json(&recorded.trials) } else { Ok(()) }
    }
}

#[derive(clap::Args)]
pub struct Trials {
    #[command(flatten)]
    sweep: One,
    /// Print one trial's log and the reports of its build
    #[arg(long, value_name = "TRIAL")]
    log: Option<i64>,
    /// List what the `estimate` stage gave, in place of the trials
    #[arg(long, conflicts_with = "log")]
    estimates: bool,
    /// Print an array of flat objects
    #[arg(long)]
    json: bool,
}

impl Trials {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (client, id) = self.sweep.find(context).await?;
        let Some(trial) = self.log else {
            let path = format!("/sweeps/{id}/{}", if self.estimates { "estimates" } else { "trials" });
            return print_trials(&client.get::<Vec<Record>>(&path).await?, self.json);
        };
        let files: TrialFiles = client.get(&format!("/sweeps/{id}/trials/{trial}/files")).await?;
        let reports =
            files.reports.iter().map(|report| format!("\n==> {} <==\n{}\n", report.name, report.text.trim_end()));
        if self.json { print_json(&files) } else { print(files.log.clone() + &reports.collect::<String>()) }
    }
}

#[derive(clap::Args)]
pub struct Extend {
    #[command(flatten)]
    sweep: One,
    /// The whole new sweep file, or one with nothing but [metrics]
    #[arg(value_name = "SWEEP.toml")]
    file: PathBuf,
    /// The value that a new knob had in the old trials; may be repeated
    #[arg(long, value_name = "KNOB=VALUE")]
    was: Vec<String>,
    /// Wait until the sweep is over
    #[arg(long)]
    wait: bool,
    #[arg(long)]
    json: bool,
}

impl Extend {
    pub async fn run(self, context: &Context) -> Result<()> {
        let read = Extended::from_document(socsweep_ingest::read_document(&self.file)?);
        let mut extended = read.map_err(|faults| faults.within(&self.file.display().to_string()))?;
        if let Extended::Sweep(_, was) = &mut extended {
            was.extend(assignments(&self.was)?);
        }
        let ((client, id), origin) =
            (self.sweep.find(context).await?, Origin::Local(self.file.parent().unwrap_or(Path::new("")).into()));
        let state: SweepState = if context.server.is_some() {
            let document = match extended {
                Extended::Metrics(metrics) => json!({"metrics": metrics}),
                Extended::Sweep(mut spec, was) => {
                    note(&origin.inline_noting(&mut spec)?);
                    let mut document = json!(spec);
                    document["was"] = was.into();
                    document
                }
            };
            client.call(Method::POST, &format!("/sweeps/{id}/extend"), Payload::json(&document)).await?
        } else {
            context.engine().await?.extend(id, extended, &origin).await?
        };
        note(&state.notes);
        show(&client, id, self.wait, self.json).await
    }
}
