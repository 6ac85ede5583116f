//! `import`, `measurements` and `calibrate`.

use super::catalogue::CHECK_HEADER;
use crate::client::{Payload, query};
use crate::context::Context;
use crate::failure::Result;
use crate::output::{print, print_json, say, table};
use axum::http::Method;
use serde_json::{Value, json};
use socsweep_bench::cli::to_csv;
use socsweep_ingest::import::{ImportOptions, MAX_FILES, Upload, is_report_name, understand};
use socsweep_ingest::table::{Decimal, TableOptions};
use socsweep_ingest::{read_file, unreadable};
use socsweep_model::text::{plain, readable};
use socsweep_model::{Record, workloads};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct TableArguments {
    /// `point` or `comma`: the decimal mark, for numbers such as 1,234 that could be read both ways
    #[arg(long)]
    decimal: Option<Decimal>,
    /// The worksheet of an .xlsx file
    #[arg(long)]
    sheet: Option<String>,
}

impl TableArguments {
    pub fn options(&self) -> TableOptions {
        TableOptions { decimal: self.decimal, sheet: self.sheet.clone() }
    }
}

#[derive(clap::Args)]
pub struct Import {
    /// Tables (CSV, TSV, XLSX), vendor reports, or folders to search for reports
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Match the columns to this workload's, so that `calibrate` can use them
    #[arg(long)]
    workload: Option<String>,
    #[arg(long, default_value = "default")]
    dataset: String,
    /// A table with a `path` column, naming each report or its folder, and that design's knobs
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Read knobs from each report's path, as in 'b{block_size}_w{work_items}'
    #[arg(long)]
    pattern: Option<String>,
    #[command(flatten)]
    table: TableArguments,
    /// Show what was understood, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the rows as an array of flat objects
    #[arg(long)]
    json: bool,
}

fn upload(path: &Path) -> Result<Upload> {
    Ok(Upload { name: path.display().to_string(), bytes: read_file(path)? })
}

/// A file itself, or the reports under a folder. Links to folders are not followed, since they can loop.
fn gather(path: &Path, found: &mut Vec<Upload>) -> Result<()> {
    if !path.is_dir() {
        found.push(upload(path)?);
        return Ok(());
    }
    let mut entries: Vec<_> = std::fs::read_dir(path).map_err(|error| unreadable(path, &error))?.flatten().collect();
    entries.sort_by_key(std::fs::DirEntry::path);
    for entry in entries {
        let is_wanted =
            entry.file_type().is_ok_and(|kind| kind.is_dir()) || is_report_name(&entry.file_name().to_string_lossy());
        if is_wanted && found.len() <= MAX_FILES {
            gather(&entry.path(), found)?;
        }
    }
    Ok(())
}

fn multipart(parts: &[(&str, &Upload)]) -> Payload {
    let boundary = socsweep_store::random_hex(16);
    let mut body = Vec::new();
    for (field, file) in parts {
        let name = file.name.replace(|c: char| c.is_control() || c == '"' || c == '\\', "_");
        body.extend(
            format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{field}\"; filename=\"{name}\"\r\n\r\n")
                .bytes(),
        );
        body.extend(file.bytes.iter().chain(b"\r\n"));
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    Payload(vec![("content-type", format!("multipart/form-data; boundary={boundary}"))], body)
}

impl Import {
    pub async fn run(self, context: &Context) -> Result<()> {
        let mut files = Vec::new();
        self.files.iter().try_for_each(|path| gather(path, &mut files))?;
        let options = ImportOptions {
            workload: self.workload.as_deref().map(workloads::named).transpose()?.map(|workload| workload.describe()),
            manifest: self.manifest.as_deref().map(upload).transpose()?,
            pattern: self.pattern.clone(),
            table: self.table.options(),
        };
        // Understood here first, so that a dry run or a bad file never touches the database.
        let understood = understand(&files, &options)?;
        understood.notes.iter().for_each(|note| say(format!("note: {note}")));
        if self.dry_run {
            say(format!("understood {} rows; nothing was stored", understood.records.len()));
        } else {
            let decimal =
                self.table.decimal.map(|mark| if mark == Decimal::Point { "point" } else { "comma" }.to_string());
            let dataset = Some(self.dataset.clone());
            let query = query([
                ("workload", self.workload),
                ("dataset", dataset),
                ("pattern", self.pattern),
                ("decimal", decimal),
                ("sheet", self.table.sheet),
            ]);
            let parts: Vec<_> = files
                .iter()
                .map(|file| ("file", file))
                .chain(options.manifest.iter().map(|file| ("manifest", file)))
                .collect();
            let answer: Value = context
                .client()
                .await?
                .call(Method::POST, &format!("/measurements?{query}"), multipart(&parts))
                .await?;
            say(format!(
                "added {} of {} rows to the data set `{}`",
                answer["added"],
                understood.records.len(),
                self.dataset
            ));
        }
        match (self.json, self.dry_run) {
            (true, _) => print_json(&understood.records),
            (false, true) => print(to_csv(&understood.records)),
            (false, false) => Ok(()),
        }
    }
}

#[derive(clap::Args)]
pub struct List {
    #[arg(long)]
    dataset: Option<String>,
    #[arg(long)]
    workload: Option<String>,
    /// Print JSON in place of CSV
    #[arg(long)]
    json: bool,
}

impl List {
    pub async fn run(self, context: &Context) -> Result<()> {
        let path = format!("/measurements?{}", query([("dataset", self.dataset), ("workload", self.workload)]));
        let stored: Vec<Value> = context.client().await?.get(&path).await?;
        let rows: Vec<Record> =
            stored.iter().filter_map(|measurement| measurement["values"].as_object().cloned()).collect();
        match self.json {
            true => print_json(&rows),
            false if rows.is_empty() => Ok(()),
            false => print(to_csv(&rows)),
        }
    }
}

#[derive(clap::Args)]
pub struct Calibrate {
    workload: String,
    /// Each use of a name stores its next version
    #[arg(long)]
    name: String,
    /// Use only this data set; the default is all imported measurements of the workload
    #[arg(long)]
    dataset: Option<String>,
    /// Use the rows of this measured sweep
    #[arg(long, value_name = "ID", conflicts_with = "dataset")]
    sweep: Option<i64>,
    /// Where the measurements were made: a built-in device or a device file
    #[arg(long)]
    device: Option<String>,
    #[arg(long)]
    json: bool,
}

impl Calibrate {
    pub async fn run(self, context: &Context) -> Result<()> {
        let device = super::design::device_value(self.device.as_deref())?;
        let request = json!({"workload": self.workload, "name": self.name, "dataset": self.dataset, "sweep": self.sweep, "device": device});
        let answer: Value =
            context.client().await?.call(Method::POST, "/calibrations", Payload::json(&request)).await?;
        let list = |key: &str| answer[key].as_array().cloned().unwrap_or_default();
        list("warnings").iter().for_each(|warning| say(format!("warning: {}", plain(warning))));
        if self.json {
            return print_json(&answer);
        }
        let error_row = |metric: &Value, when: &str| {
            let check = metric.get(when).filter(|check| !check.is_null())?;
            let [mean, worst] = ["mean_error_percent", "worst_error_percent"]
                .map(|key| format!("{:.1}%", check[key].as_f64().unwrap_or(f64::NAN)));
            let (method, points) =
                (plain(&check["method"]).replace('_', " "), check["points"].as_array().map_or(0, Vec::len));
            Some(vec![when.into(), plain(&check["metric"]), method, points.to_string(), mean, worst])
        };
        let errors = list("metrics")
            .into_iter()
            .flat_map(|metric| ["before", "after"].map(|when| error_row(&metric, when)))
            .flatten();
        let costs = list("costs")
            .into_iter()
            .map(|cost| ["group", "term", "value", "unit"].map(|key| readable(&cost[key])).to_vec());
        let errors = table(&[&[""], &CHECK_HEADER[1..]].concat(), errors);
        let costs = match costs.len() {
            0 => "No cost changed.".into(),
            _ => table(&["part", "term", "cost", ""], costs).to_string(),
        };
        print(format_args!(
            "{}@{}, from {} measurements\n\n{errors}\n{costs}",
            self.name, answer["version"], answer["measurements"]
        ))
    }
}
