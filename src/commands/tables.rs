//! The options and the files of the commands that read tables and reports.

use crate::failure::Result;
use socsweep_engine::ImportRequest;
use socsweep_ingest::import::{MAX_FILES, Upload, is_report_name};
use socsweep_ingest::table::{Columnar, Decimal, TableOptions};
use socsweep_ingest::{read_file, unreadable};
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

    pub fn read(&self, path: &Path) -> Result<Columnar> {
        Ok(Columnar::read_path(path, &self.options())?)
    }

    pub fn decimal(&self) -> Option<String> {
        self.decimal.map(|mark| if mark == Decimal::Point { "point" } else { "comma" }.into())
    }
}

#[derive(clap::Args)]
pub struct ReportArguments {
    /// A table with a `path` column, naming each report or its folder, and that design's knobs
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Read knobs from each report's path, as in 'b{block_size}_w{work_items}'
    #[arg(long)]
    pattern: Option<String>,
    #[command(flatten)]
    table: TableArguments,
}

impl ReportArguments {
    pub fn request(&self) -> ImportRequest {
        ImportRequest {
            pattern: self.pattern.clone(),
            decimal: self.table.decimal(),
            sheet: self.table.sheet.clone(),
            ..ImportRequest::default()
        }
    }

    /// The files, with the reports under each folder, and the manifest.
    pub fn files(&self, paths: &[PathBuf]) -> Result<(Vec<Upload>, Option<Upload>)> {
        let mut files = Vec::new();
        paths.iter().try_for_each(|path| gather(path, &mut files))?;
        Ok((files, self.manifest.as_deref().map(upload).transpose()?))
    }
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
