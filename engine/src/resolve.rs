//! Resolves what a sweep file names: its device, calibration, table, traces and command.
//!
//! Only here and in `origin` can a spec lead to a path or a program, so this is where the API's callers are kept out.

use crate::origin::{DEFAULT_TIMEOUT_S, Origin};
use serde_json::Value;
use socsweep_bench::Benchmark;
use socsweep_ingest::{file_sha256, trace};
use socsweep_model::error::unknown;
use socsweep_model::memory::Access;
use socsweep_model::sweep::{EvaluatorKind, InputFile, Plan, Recipe, SweepSpec};
use socsweep_model::workload::{Traces, evaluate_design};
use socsweep_model::{Calibration, Invalid, Kind, Record, Result, workloads};
use std::path::Path;
use std::sync::Arc;

fn absolute(path: &Path) -> String {
    std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.into()).display().to_string()
}

fn pinned(path: &Path) -> Result<InputFile> {
    Ok(InputFile { sha256: file_sha256(path)?, path: absolute(path) })
}

/// Fails if a file is not what it was when the sweep was submitted.
pub fn verify(file: &InputFile) -> Result<()> {
    let is_same = file_sha256(Path::new(&file.path))? == file.sha256;
    if is_same { Ok(()) } else { Err(Invalid::new(&file.path, "has changed since the sweep was submitted")) }
}

/// A trace up to this size is read at once, so that a bad line is refused before anything is stored.
const CHECKED_TRACE_BYTES: u64 = 8 << 20;

/// Reads files, so it blocks. `calibration` is the stored one that the spec names.
pub fn resolve(mut spec: SweepSpec, calibration: Option<Calibration>, origin: &Origin) -> Result<Recipe> {
    origin.inline(&mut spec)?;
    let mut recipe = Recipe::new(spec)?;
    let workload = recipe.spec.workload.clone().unwrap_or_default();
    if let Some(calibration) = calibration {
        if calibration.workload != workload {
            return Err(Invalid::new("calibration", format!("is for `{}`, not `{workload}`", calibration.workload)));
        }
        recipe.device = recipe.device.filter(|_| recipe.spec.device.is_some()).or(Some(calibration.device.clone()));
        recipe.calibration = Some(calibration);
    }
    match recipe.spec.kind() {
        EvaluatorKind::Command => add_command(&mut recipe, origin)?,
        EvaluatorKind::Measured => {
            recipe.benchmark = Some(Benchmark::named(&workload)?.describe());
            (recipe.device, recipe.calibration) = (None, None);
        }
        EvaluatorKind::Modelled => add_traces(&mut recipe, origin)?,
        EvaluatorKind::Table | EvaluatorKind::Formulas | EvaluatorKind::Manual => {}
    }
    Ok(recipe)
}

fn add_traces(recipe: &mut Recipe, origin: &Origin) -> Result<()> {
    let parameters = workloads::named(recipe.spec.evaluator_name())?.describe().parameters;
    for name in
        parameters.iter().filter(|parameter| parameter.kind == Kind::Text).flat_map(|p| recipe.spec.texts(&p.name))
    {
        let path = match origin {
            Origin::Local(folder) => folder.join(&name),
            Origin::Remote(registry) => registry.trace(&name)?,
        };
        match path.metadata() {
            Ok(file) if !file.is_file() => return Err(Invalid::new(&name, "is not a regular file")),
            Ok(file) if file.len() > CHECKED_TRACE_BYTES => {}
            _ => trace::read_path(&path, &mut |_| {})?,
        }
        recipe.files.insert(name, pinned(&path)?);
    }
    Ok(())
}

const SCRIPT_ENDINGS: [&str; 9] = [".py", ".sh", ".bash", ".tcl", ".pl", ".rb", ".js", ".jl", ".ys"];

fn add_command(recipe: &mut Recipe, origin: &Origin) -> Result<()> {
    let fault = |message: String| Invalid::new("evaluator.command", message);
    let Some(evaluator) = &mut recipe.spec.evaluator else { return Ok(()) };
    let (definition, folder) = match origin {
        Origin::Local(folder) => (evaluator.clone(), folder),
        Origin::Remote(registry) => {
            let name = evaluator.command.as_ref().and_then(Value::as_str).filter(|_| evaluator.sources.is_empty());
            let name = name.ok_or_else(|| {
                fault("the server runs only commands that its operator registered; give a name, and no sources".into())
            })?;
            let registered = registry
                .commands
                .get(name)
                .ok_or_else(|| fault(unknown("registered command", name, registry.commands.keys())))?;
            // A caller may shorten the operator's time limit, but not lengthen it.
            let limit = registered.timeout_s.unwrap_or(DEFAULT_TIMEOUT_S);
            evaluator.timeout_s = Some(evaluator.timeout_s.map_or(limit, |asked| asked.min(limit)));
            (registered.clone(), &registry.directory)
        }
    };
    recipe.command = definition.command.and_then(|command| serde_json::from_value(command).ok()).unwrap_or_default();
    if recipe.command.is_empty() {
        return Err(fault(
            "must be a list: the program, then its arguments. A registered name needs `--server`".into(),
        ));
    }
    recipe.directory = Some(absolute(folder));
    // Only a file with a script's name: another could be one that the command itself makes or removes.
    let is_script =
        |word: &&String| SCRIPT_ENDINGS.iter().any(|end| word.ends_with(end)) && folder.join(word).is_file();
    recipe.scripts = recipe.command[1..].iter().filter(is_script).cloned().collect();
    for name in definition.sources {
        recipe.files.insert(name.clone(), pinned(&folder.join(name))?);
    }
    Ok(())
}

struct PinnedTraces(Vec<(String, InputFile)>);

impl Traces for PinnedTraces {
    fn read(&self, name: &str, visit: &mut dyn FnMut(Access)) -> Result<()> {
        let (_, file) = self
            .0
            .iter()
            .find(|(known, _)| known == name)
            .ok_or_else(|| Invalid::new("file", "is not part of the sweep"))?;
        verify(file)?;
        trace::read_path(Path::new(&file.path), visit)
    }
}

/// Plans a recipe, with its traces read from disk.
pub fn plan_of(recipe: Recipe) -> Result<Plan> {
    let traces = PinnedTraces(recipe.files.clone().into_iter().collect());
    Plan::new(recipe, Some(Arc::new(traces)))
}

/// Evaluates a recipe whose space is one design.
pub fn evaluate_one(recipe: Recipe) -> Result<Record> {
    // The caller wrote parameters, not a `[space]`.
    let plain_fields = |mut faults: Invalid| {
        faults.0.iter_mut().for_each(|fault| fault.field = fault.field.trim_start_matches("space.").into());
        faults
    };
    if let Some((name, _)) = recipe.spec.space.iter().find(|(_, value)| value.is_array() || value.is_object()) {
        return Err(Invalid::new(name, "takes one value here; lists and ranges belong in a sweep"));
    }
    let plan = plan_of(recipe).map_err(plain_fields)?;
    let model = plan.model.as_ref().ok_or_else(|| Invalid::new("mode", "only a model can be evaluated here"))?;
    evaluate_design(&plan.schema, &**model, &plan.space.point(0))
}
