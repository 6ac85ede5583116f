//! Reads all that one build left as one record.

use super::Import;
use super::merge::{self, Report};
use super::options::{ImportOptions, Upload};
use crate::files::decode;
use crate::vendor;
use socsweep_space::{Invalid, Record, Result};

/// What is known of the build beforehand.
#[derive(Debug, Clone, Copy, Default)]
pub struct Expected<'a> {
    pub top: Option<&'a str>,
    /// The clock whose frequency is wanted, where there are several.
    pub clock: Option<&'a str>,
}

/// A file of the user's own: a JSON object, or a table of one row. `None` if it is neither.
fn own_values(file: &Upload, text: &str) -> Result<Option<Record>> {
    if text.trim_start().starts_with('{') {
        return Ok(serde_json::from_str(text).ok());
    }
    let is_table = [".csv", ".tsv"].iter().any(|end| file.name.to_lowercase().ends_with(end));
    if !is_table {
        return Ok(None);
    }
    let table = Import::read(std::slice::from_ref(file), &ImportOptions::default())?;
    match table.rows() {
        1 => Ok(table.records().next().map(|row| row.into_iter().filter(|(name, _)| name != "source").collect())),
        rows => Err(Invalid::new(&file.name, format!("has {rows} rows, and a build is one"))),
    }
}

/// The user's own files go before the tools' reports. Files of neither kind are passed over, with a note.
pub fn read_build(files: &[Upload], expected: Expected, notes: &mut Vec<String>) -> Result<Record> {
    let (mut record, mut reports, mut faults) = (Record::new(), Vec::new(), Invalid::default());
    for file in files {
        let text = decode(&file.bytes);
        match vendor::read(&text) {
            Some(read) => {
                let reading = faults.keep(read.map_err(|fault| fault.within(&file.name)));
                reports.extend(reading.and_then(|reading| Report::noted(&file.name, reading, notes)));
            }
            None => match faults.keep(own_values(file, &text)).flatten() {
                Some(values) => record.extend(values),
                None => notes.push(format!("{}: skipped, as no known report", file.name)),
            },
        }
    }
    faults.into_result()?;
    merge::drop_parts(&mut reports, notes);
    let is_top = |report: &Report| report.reading.design.as_deref() == expected.top;
    if expected.top.is_some() && reports.iter().any(is_top) {
        reports.retain(|report| is_top(report) || report.reading.design.is_none());
    }
    merge::by_precedence(&mut reports);
    if let [first, second, ..] = &reports[..]
        && (first.reading.kind, first.reading.stage) == (second.reading.kind, second.reading.stage)
        && first.reading.design != second.reading.design
    {
        let message = format!("is of another design than {}; narrow `reports`, or give `top`", first.path);
        return Err(Invalid::new(&second.path, message));
    }
    merge::merge(&mut record, reports, expected.clock, notes);
    Ok(record)
}

/// Whether some of a record's area or timing is only a tool's estimate.
pub fn is_estimate(record: &Record) -> bool {
    ["resource_basis", "clock_basis"].iter().any(|name| record.get(*name).is_some_and(|basis| basis == "estimated"))
}
