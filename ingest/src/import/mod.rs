//! Turns tables and reports into measurements. One fault anywhere refuses the whole import.

mod builds;
mod columns;

use crate::reports;
use crate::table::{Table, TableOptions};
use socsweep_model::{Description, Invalid, Record, Result};

pub const MAX_FILES: usize = 10_000;

#[derive(Debug, Clone)]
pub struct Upload {
    /// A path with `/` between its parts. It ties reports to designs and is never opened here.
    pub name: String,
    pub bytes: Vec<u8>,
}

#[derive(Debug, Clone, Default)]
pub struct ImportOptions {
    /// Columns are matched to this workload's, converted to its units, and checked.
    pub workload: Option<Description>,
    /// A table with a `path` column, naming a report or its folder, and that design's knobs.
    pub manifest: Option<Upload>,
    /// Reads knobs from a report's path, as in `b{block_size}_w{work_items}`.
    pub pattern: Option<String>,
    pub table: TableOptions,
}

#[derive(Debug, Clone, Default)]
pub struct Understood {
    /// Each has a `source` that says where it came from.
    pub records: Vec<Record>,
    pub notes: Vec<String>,
}

/// Whether a file in a build folder looks, by its name, like a report that can be read.
pub fn is_report_name(name: &str) -> bool {
    let name = name.to_lowercase();
    // HLS also writes `FUNCTION_csynth.xml` for each function, which is a part of the design.
    ["fit.summary", "acl_quartus_report.txt"].iter().any(|end| name.ends_with(end))
        || name == "csynth.xml"
        || (name.contains("utilization") && name.ends_with(".rpt") && !name.contains("clock"))
}

pub fn understand(files: &[Upload], options: &ImportOptions) -> Result<Understood> {
    if files.is_empty() || files.len() > MAX_FILES {
        return Err(Invalid::new("files", format!("an import takes from 1 to {MAX_FILES} files")));
    }
    let (mut understood, mut faults, mut found) = (Understood::default(), Invalid::default(), Vec::new());
    for file in files {
        let is_packed = file.bytes.starts_with(b"PK") || file.bytes.starts_with(&[0x1f, 0x8b]);
        match (!is_packed).then(|| reports::read(&crate::decode(&file.bytes))).flatten() {
            Some(report) => {
                let report = faults.keep(report.map_err(|fault| fault.within(&file.name)));
                found.extend(report.map(|(kind, values)| builds::Report {
                    path: file.name.replace('\\', "/"),
                    kind,
                    values,
                }));
            }
            None => drop(faults.keep(add_table(file, options, &mut understood))),
        }
    }
    for (source, mut record) in faults.keep(builds::merge(found, options, &mut understood.notes)).unwrap_or_default() {
        if let Some(workload) = &options.workload {
            faults.keep(columns::conform(&mut record, workload).map_err(|fault| fault.within(&source)));
        }
        record.insert("source".into(), source.into());
        understood.records.push(record);
    }
    faults.0.truncate(20);
    faults.into_result().map(|()| understood)
}

fn add_table(file: &Upload, options: &ImportOptions, understood: &mut Understood) -> Result<()> {
    let table = Table::read(&file.name, &file.bytes, &options.table)?;
    if !table.rows.iter().flat_map(Record::values).any(|value| value.is_number()) || table.names.len() < 2 {
        return Err(Invalid::new(&file.name, "is no known report, nor a table with a header and rows of numbers"));
    }
    let mut notes = table.notes.clone();
    let renames = columns::match_columns(&table, options.workload.as_ref(), &mut notes)
        .map_err(|fault| fault.within(&file.name))?;
    for (row, line) in table.rows.iter().zip(&table.lines) {
        let mut record: Record = row.iter().map(|(name, value)| renames[name].apply(value)).collect();
        let source = format!("{}: line {line}", file.name);
        if let Some(workload) = &options.workload {
            columns::conform(&mut record, workload).map_err(|fault| fault.within(&source))?;
        }
        record.insert("source".into(), source.into());
        understood.records.push(record);
    }
    understood.notes.extend(notes.iter().map(|note| format!("{}: {note}", file.name)));
    Ok(())
}
