//! `profile`.

use crate::failure::Result;
use crate::output::{print, print_json, say, table, write_file};
use socsweep_model::text::{plain, readable};
use socsweep_model::{Invalid, Record, number};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The first line of the sweep file, by which one that may be replaced is known.
const HEADING: &str = "# Written by `socsweep profile`, which replaces it for as long as this line stays.\n";

#[derive(clap::Args)]
pub struct Profile {
    /// The trace, as CSV. A sweep of its memory systems goes beside it, as .toml
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Print the counts as one JSON object
    #[arg(long)]
    json: bool,
    /// The OpenCL program and its arguments
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

fn sweep_of(trace: &Path, summary: &Record) -> String {
    let file = serde_json::Value::from(trace.file_name().unwrap_or_default().to_string_lossy());
    let copied = number(summary, "bytes_to_device") + number(summary, "bytes_from_device");
    format!(
        "{HEADING}workload = \"trace\"\n\n[space]\nfile = {file}\ncopied_bytes = {copied}\nmemory = [\"copy\", \"shared\", \"svm\"]\n\
         mmu_pipelined = [false, true]\nlsu = [\"basic\", \"static_burst\", \"dynamic_burst\"]\n\
         tlb_bytes = [0, 128, 512, 4096]\ncache_bytes = [0, 256, 1024, 4096, 16384]\ncache_ways = [1, 2]\n"
    )
}

impl Profile {
    pub fn run(self) -> Result<()> {
        let sweep = self.output.with_extension("toml");
        if self.output.extension().is_some_and(|ending| ending == "toml" || ending == "gz") || self.output.is_dir() {
            return Err(Invalid::new("--output", "must name a CSV file, such as kernel.csv").into());
        }
        let summary = socsweep_bench::profile::profile(&self.program, &self.output)?;
        if std::fs::read(&sweep).is_ok_and(|old| !old.starts_with(HEADING.as_bytes())) {
            say(format!("wrote {}; {} is your own, and stays", self.output.display(), sweep.display()));
        } else {
            write_file(&sweep, sweep_of(&self.output, &summary).as_bytes())?;
            say(format!(
                "wrote {}; `socsweep run {} --best` chooses its memory system",
                self.output.display(),
                sweep.display()
            ));
        }
        if self.json {
            return print_json(&summary);
        }
        let row = |(name, value): (&String, &serde_json::Value)| {
            vec![name.clone(), if value.is_object() { plain(value) } else { readable(value) }]
        };
        print(table(&[], summary.iter().map(row)))
    }
}
