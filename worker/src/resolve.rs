//! Resolves what a sweep file names: its device, calibration, table, traces and command.
//!
//! This is the one place where a spec can lead to a path or a program, so it is where the API's callers are kept out.

use serde_json::Value;
use socsweep_bench::Benchmark;
use socsweep_ingest::table::{Table, TableOptions};
use socsweep_ingest::{file_sha256, read_document, trace};
use socsweep_model::document::Fields;
use socsweep_model::error::unknown;
use socsweep_model::memory::Access;
use socsweep_model::sweep::{EvaluatorSpec, InputFile, Mode, Plan, Recipe, SweepSpec};
use socsweep_model::workload::{Traces, evaluate_design};
use socsweep_model::{Calibration, Device, Invalid, Kind, Record, Result, workloads};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What the operator lets API callers use, by name.
#[derive(Debug, Clone, Default)]
pub struct Registry {
    commands: BTreeMap<String, EvaluatorSpec>,
    /// Where registered commands run.
    directory: PathBuf,
    /// A folder of address traces.
    pub traces: Option<PathBuf>,
}

impl Registry {
    /// Reads a TOML file with a table for each command: `command`, and optionally `sources` and `timeout_s`.
    pub fn read_commands(&mut self, path: &Path) -> Result<()> {
        self.directory = path.parent().unwrap_or(Path::new("")).into();
        let mut file = Fields::new("", read_document(path)?);
        for (name, table) in file.rest() {
            let mut fields = Fields::new(&name, table);
            let command = Some(fields.take_texts("command").into());
            let spec = EvaluatorSpec {
                command,
                sources: fields.take_texts("sources"),
                timeout_s: fields.take("timeout_s"),
                ..Default::default()
            };
            self.commands.extend(file.faults.keep(fields.finish((name, spec))));
        }
        file.finish(()).map_err(|fault| fault.within(&path.display().to_string()))
    }

    /// The caller's text is only ever compared with the folder's entries, never joined to a path.
    fn trace(&self, name: &str) -> Result<PathBuf> {
        let fault = |message: String| Invalid::new("space.file", message);
        let folder = self
            .traces
            .as_ref()
            .ok_or_else(|| fault("the server reads only traces in the folder given to `serve --traces`".into()))?;
        let files: Vec<_> =
            std::fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.path().is_file()).collect();
        let found = files.iter().find(|entry| entry.file_name() == name).map(std::fs::DirEntry::path);
        found.ok_or_else(|| {
            fault(unknown("trace", name, files.iter().map(|entry| entry.file_name().to_string_lossy().into_owned())))
        })
    }
}

/// Who wrote a spec.
#[derive(Debug, Clone)]
pub enum Origin {
    /// The user of this process. Paths are relative to this folder.
    Local(PathBuf),
    /// A caller of the API.
    Remote(Arc<Registry>),
}

impl Origin {
    /// Replaces the paths of a device file and of a table with their content, so that the spec can travel.
    pub fn inline(&self, spec: &mut SweepSpec) -> Result<()> {
        let device_path = spec.device.as_ref().and_then(Value::as_str).filter(|name| Device::named(name).is_err());
        if let (Some(name), Self::Local(folder)) = (device_path, self)
            && (name.contains(['.', '/']) || folder.join(name).is_file())
        {
            let document = read_document(&folder.join(name))?;
            Device::from_document(document.clone()).map_err(|fault| fault.within(name))?;
            spec.device = Some(document);
        }
        let Some(evaluator) = &mut spec.evaluator else { return Ok(()) };
        match (evaluator.table.as_ref().and_then(Value::as_str), self) {
            (None, _) => {}
            (Some(_), Self::Remote(_)) => {
                return Err(Invalid::new("evaluator.table", "the server reads no paths; send the rows themselves"));
            }
            (Some(path), Self::Local(folder)) => {
                let table = Table::read_path(&folder.join(path), &TableOptions::default())?;
                let inputs = evaluator.inputs.iter().map(|name| table.find("evaluator.inputs", name).map(String::from));
                evaluator.inputs = inputs.collect::<Result<_>>()?;
                evaluator.table = Some(table.rows.into());
            }
        }
        Ok(())
    }
}

fn absolute(path: &Path) -> String {
    std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.into()).display().to_string()
}

fn pinned(path: &Path) -> Result<InputFile> {
    Ok(InputFile { sha256: file_sha256(path)?, path: absolute(path) })
}

/// Fails if a file is not what it was when the sweep was submitted.
pub(crate) fn verify(file: &InputFile) -> Result<()> {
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
    if recipe.spec.has_command() {
        add_command(&mut recipe, origin)?;
    } else if recipe.spec.mode == Mode::Measure {
        recipe.benchmark = Some(Benchmark::named(&workload)?.describe());
        (recipe.device, recipe.calibration) = (None, None);
    } else if let Ok(workload) = workloads::named(&workload) {
        let parameters = workload.describe().parameters;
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
    }
    Ok(recipe)
}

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
            let limit = registered.timeout_s.unwrap_or(crate::command::DEFAULT_TIMEOUT_S);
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
