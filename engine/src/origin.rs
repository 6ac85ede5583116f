//! Who wrote a spec, and so which paths and programs it may name.

use serde_json::Value;
use socsweep_ingest::read_document;
use socsweep_ingest::table::{Columnar, TableOptions};
use socsweep_model::build::{BuildSpec, EstimateSpec};
use socsweep_model::document::Fields;
use socsweep_model::error::unknown;
use socsweep_model::sweep::{EvaluatorSpec, SweepSpec};
use socsweep_model::{Device, Invalid, Result};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The time limit of a command whose sweep or operator sets none.
pub const DEFAULT_TIMEOUT_S: f64 = 86_400.0;

/// What the operator lets API callers use, by name.
#[derive(Debug, Clone, Default)]
pub struct Registry {
    pub(crate) commands: BTreeMap<String, EvaluatorSpec>,
    /// Where registered commands run.
    pub(crate) directory: PathBuf,
    /// A folder of address traces.
    pub traces: Option<PathBuf>,
}

impl Registry {
    /// Reads a TOML file with a table for each command or build, in the keys of `[evaluator]`.
    pub fn read_commands(&mut self, path: &Path) -> Result<()> {
        self.directory = path.parent().unwrap_or(Path::new("")).into();
        let mut file = Fields::new("", read_document(path)?);
        for (name, table) in file.rest() {
            let mut fields = Fields::new(&name, table);
            let command = Some(fields.take_texts("command")).filter(|words| !words.is_empty()).map(Value::from);
            let spec = EvaluatorSpec {
                command,
                sources: fields.take_texts("sources"),
                timeout_s: fields.take("timeout_s"),
                building: BuildSpec::take(&mut fields),
                ..Default::default()
            };
            if spec.command.is_some() == spec.building.has_steps() {
                fields.fault("command", "give either `command`, or `build` or `flow`");
            }
            self.commands.extend(file.faults.keep(fields.finish((name, spec))));
        }
        file.finish(()).map_err(|fault| fault.within(&path.display().to_string()))
    }

    /// The caller's text is only ever compared with the folder's entries, never joined to a path.
    pub(crate) fn trace(&self, name: &str) -> Result<PathBuf> {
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

fn read_table(path: &Path, options: &TableOptions, notes: &mut Vec<String>) -> Result<Columnar> {
    let mut read = Columnar::read_path(path, options);
    for fault in read.as_mut().err().into_iter().flat_map(|faults| &mut faults.0) {
        let flags = "`--decimal point` or `--decimal comma`";
        fault.message = fault.message.replace(flags, "`decimal = \"point\"` or `\"comma\"` under [evaluator]");
    }
    read.inspect(|table| notes.extend(table.notes.iter().map(|note| format!("{}: {note}", table.place))))
}

impl Origin {
    /// What is really to run, and the folder of its paths: the user's own, or what the operator registered.
    pub(crate) fn definition(&self, asked: &mut EvaluatorSpec) -> Result<(EvaluatorSpec, &Path)> {
        let registry = match self {
            Self::Local(folder) => return Ok((asked.clone(), folder)),
            Self::Remote(registry) => registry,
        };
        let keys = &asked.building;
        let fault = |message: String| {
            Invalid::new(
                if keys.flow.is_some() {
                    "evaluator.flow"
                } else if keys.has_steps() {
                    "evaluator.build"
                } else {
                    "evaluator.command"
                },
                message,
            )
        };
        let estimate = keys.estimate.as_ref().map(|it| EstimateSpec { count: it.count, ..EstimateSpec::default() });
        let allowed = BuildSpec { flow: keys.flow.clone(), estimate, ..BuildSpec::default() };
        let name = asked.command.as_ref().and_then(Value::as_str).or(keys.flow.as_deref());
        let name = name.filter(|_| asked.sources.is_empty() && *keys == allowed).ok_or_else(|| {
            fault("the server runs only commands that its operator registered; give a name, and no sources, steps or settings".into())
        })?;
        let unregistered = || fault(unknown("registered command", name, registry.commands.keys()));
        let mut registered = registry.commands.get(name).ok_or_else(unregistered)?.clone();
        if let Some(EstimateSpec { count, .. }) = allowed.estimate {
            let estimate = registered.building.estimate.get_or_insert_default();
            estimate.count = count.or(estimate.count);
        }
        // A caller may shorten the operator's time limit, but not lengthen it.
        let limit = registered.timeout_s.unwrap_or(DEFAULT_TIMEOUT_S);
        asked.timeout_s = Some(asked.timeout_s.map_or(limit, |asked| asked.min(limit)));
        Ok((registered, &registry.directory))
    }

    /// Replaces the paths of a device file and of tables with their content, so that the spec can travel.
    pub fn inline(&self, spec: &mut SweepSpec) -> Result<()> {
        self.inline_noting(spec).map(drop)
    }

    /// Like [`Self::inline`], and says what was skipped or assumed in the tables.
    pub fn inline_noting(&self, spec: &mut SweepSpec) -> Result<Vec<String>> {
        let device_path = spec.device.as_ref().and_then(Value::as_str).filter(|name| Device::named(name).is_err());
        if let (Some(name), Self::Local(folder)) = (device_path, self)
            && (name.contains(['.', '/']) || folder.join(name).is_file())
        {
            let document = read_document(&folder.join(name))?;
            Device::from_document(document.clone()).map_err(|fault| fault.within(name))?;
            spec.device = Some(document);
        }
        let decimal = spec.evaluator.as_ref().and_then(|evaluator| evaluator.decimal.as_ref()?.parse().ok());
        let mut notes = Vec::new();
        for prior in &mut spec.search.prior {
            // A name that is no file is left to stand for a sweep.
            if let Some(path) = self.file(prior) {
                *prior = read_table(&path, &TableOptions { decimal, sheet: None }, &mut notes)?.frame.to_value();
            }
        }
        let Some(evaluator) = &mut spec.evaluator else { return Ok(notes) };
        if let Some(path) = evaluator.fit.as_ref().and_then(|fit| self.file(fit)) {
            let options = TableOptions { decimal, sheet: evaluator.sheet.clone() };
            evaluator.fit = Some(read_table(&path, &options, &mut notes)?.frame.to_value());
        }
        for (field, rows) in
            [("evaluator.table", &mut evaluator.table), ("evaluator.candidates", &mut evaluator.candidates)]
        {
            let Some(path) = rows.as_ref().and_then(Value::as_str) else { continue };
            let Self::Local(folder) = self else {
                return Err(Invalid::new(field, "the server reads no paths; send the rows themselves"));
            };
            let table =
                read_table(&folder.join(path), &TableOptions { decimal, sheet: evaluator.sheet.clone() }, &mut notes)?;
            let inputs = evaluator
                .inputs
                .iter()
                .map(|name| table.find("evaluator.inputs", name).map(|found| found.name.clone()));
            evaluator.inputs = inputs.collect::<Result<_>>()?;
            *rows = Some(table.frame.to_value());
        }
        Ok(notes)
    }

    /// The file that a prior or `fit` names: one that exists, or a name that only a table would have.
    pub(crate) fn file(&self, prior: &Value) -> Option<PathBuf> {
        let (Self::Local(folder), Some(name)) = (self, prior.as_str()) else { return None };
        let is_table =
            [".csv", ".tsv", ".xlsx", ".parquet", ".gz"].iter().any(|end| name.to_lowercase().ends_with(end));
        Some(folder.join(name)).filter(|path| is_table || path.is_file())
    }
}
