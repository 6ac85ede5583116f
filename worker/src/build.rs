//! The build evaluator: a fresh folder with the design's files, and the reports that its steps leave there.

use crate::command::last_object;
use crate::job::{StepOutput, Task};
use socsweep_ingest::import::{Expected, Upload, is_estimate, read_build};
use socsweep_ingest::{decode, file_sha256, read_file};
use socsweep_model::build::Filled;
use socsweep_model::sweep::Recipe;
use socsweep_model::{Failure, Invalid, Record, Result};
use socsweep_store::KeptReport;
use std::path::Path;

const MOST_REPORTS: usize = 1_000;
/// Of each report the start is kept, which holds the summary, until they make up this much together.
const KEPT_BYTES: usize = 256 << 10;
const KEPT_BYTES_IN_ALL: usize = 2 << 20;

/// `a|b` as a program is whichever of them is installed.
pub fn alternatives(program: &str) -> Vec<String> {
    if program.contains('/') { vec![program.into()] } else { program.split('|').map(String::from).collect() }
}

pub fn prepare(recipe: &Recipe, filled: &Filled, work: &Path) -> Result<Task, Failure> {
    let cannot = |error: std::io::Error| Failure::Passing(format!("cannot fill {}: {error}", work.display()));
    let place = |name: &str| {
        let path = work.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(work)).map(|()| path).map_err(cannot)
    };
    std::fs::create_dir_all(work).map_err(cannot)?;
    for (name, file) in &recipe.files {
        let copy = place(name)?;
        std::fs::copy(&file.path, &copy).map_err(cannot)?;
        if file_sha256(&copy)? != file.sha256 {
            return Err(Invalid::new(&file.path, "has changed since the sweep was submitted").into());
        }
    }
    for (name, text) in &filled.files {
        std::fs::write(place(name)?, text).map_err(cannot)?;
        if text.starts_with("#!") {
            std::fs::set_permissions(work.join(name), std::os::unix::fs::PermissionsExt::from_mode(0o755))
                .map_err(cannot)?;
        }
    }
    let steps = filled.stage.steps.iter().map(|step| (alternatives(&step[0]), step[1..].to_vec()));
    Ok(Task { steps: steps.collect(), directory: work.into(), input: String::new() })
}

/// The files that the patterns match. A source that is as it was copied is no result of this build.
pub fn reports(recipe: &Recipe, filled: &Filled, work: &Path) -> Result<Vec<Upload>> {
    let (mut found, root) = (Vec::<Upload>::new(), glob::Pattern::escape(&work.to_string_lossy()));
    for pattern in &filled.stage.reports {
        let pattern = if work.join(pattern).is_dir() { format!("{pattern}/**/*") } else { pattern.clone() };
        let matches = glob::glob(&format!("{root}/{pattern}"));
        let matches =
            matches.map_err(|error| Invalid::new("evaluator.reports", format!("`{pattern}`: {}", error.msg)))?;
        for path in matches.flatten().filter(|path| path.is_file()).take(MOST_REPORTS) {
            let name = path.strip_prefix(work).unwrap_or(&path).display().to_string();
            let is_source =
                recipe.files.get(&name).is_some_and(|file| file_sha256(&path).is_ok_and(|own| own == file.sha256));
            if !is_source && found.iter().all(|known| known.name != name) {
                found.extend(read_file(&path).ok().map(|bytes| Upload { name, bytes }));
            }
        }
    }
    Ok(found)
}

pub fn kept(reports: &[Upload]) -> Vec<KeptReport> {
    let mut room = KEPT_BYTES_IN_ALL;
    let keep = |report: &Upload| {
        let length = report.bytes.len().min(KEPT_BYTES).min(room);
        room -= length;
        let end = if length < report.bytes.len() { "\n[The rest was not kept.]\n" } else { "" };
        KeptReport { name: report.name.clone(), text: decode(&report.bytes[..length]) + end }
    };
    reports.iter().filter(|report| !report.bytes.contains(&0)).map(keep).collect()
}

/// What the reports say; with no `reports`, what the last step printed.
pub fn values(filled: &Filled, reports: &[Upload], last: &StepOutput, notes: &mut Vec<String>) -> Result<Record> {
    let expected = Expected { top: filled.top.as_deref(), clock: filled.clock.as_deref() };
    let mut values = if filled.stage.reports.is_empty() {
        let printed = Upload { name: "the output".into(), bytes: format!("{}{}", last.stdout, last.stderr).into() };
        let read = read_build(&[printed], expected, notes)?;
        if read.is_empty() { last_object(&last.stdout).unwrap_or_default() } else { read }
    } else {
        read_build(reports, expected, notes)?
    };
    if is_estimate(&values) {
        values.entry("basis").or_insert("estimated".into());
    }
    Ok(values)
}

pub fn log(folder: Option<&Path>, outputs: &[StepOutput], notes: &[String]) -> String {
    let steps = outputs.iter().map(|step| format!("$ {}\n{}{}", step.title, step.stdout, step.stderr));
    let folder = folder.map(|folder| format!("Built in {}\n", folder.display()));
    folder.into_iter().chain(steps).chain(notes.iter().map(|note| format!("note: {note}\n"))).collect()
}
