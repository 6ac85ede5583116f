//! A checked sweep, ready to be evaluated batch by batch.

use super::axis::as_list;
use super::permutation::Permutation;
use super::{Mode, Space, Strategy, SweepSpec, evaluators};
use crate::chunk::ChunkWriter;
use crate::expr::Expression;
use crate::text::{grouped, plain};
use crate::workload::Traces;
use crate::{
    Calibration, Column, Description, Device, Invalid, Kind, Model, Objective, Outcome, Result, Role, Schema, Setting,
    limits, workloads,
};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A file that workers read, pinned by its content.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InputFile {
    pub path: String,
    pub sha256: String,
}

/// All that is needed to evaluate a sweep again. It is stored with the sweep.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    pub spec: SweepSpec,
    pub model_version: u32,
    pub device: Option<Device>,
    pub calibration: Option<Calibration>,
    /// What a sweep with `mode = "measure"` runs.
    pub benchmark: Option<Description>,
    /// Traces and a command's sources, by the name that the spec gives them.
    pub files: IndexMap<String, InputFile>,
    /// The program and arguments of a command evaluator.
    pub command: Vec<String>,
    /// Where the command runs.
    pub directory: Option<String>,
}

impl Recipe {
    /// The recipe of a spec that names no file: its device is built in or inline.
    pub fn new(spec: SweepSpec) -> Result<Self> {
        let modelled = spec.workload.as_ref().filter(|_| spec.mode == Mode::Model);
        let default_device = modelled.map(|name| workloads::named(name)).transpose()?.map(|w| w.describe().device);
        let device = match &spec.device {
            Some(document) if document.is_object() => {
                Some(Device::from_document(document.clone()).map_err(|fault| fault.within("device"))?)
            }
            Some(name) => Some(Device::named(&plain(name))?.clone()),
            None => default_device.map(|name| Device::named(&name).cloned()).transpose()?,
        };
        Ok(Self { spec, device, model_version: crate::MODEL_VERSION, ..Self::default() })
    }
}

/// A range of positions in the order of the search.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    pub start: u64,
    pub end: u64,
    /// The batch stops once it has this many rows.
    pub quota: u64,
}

#[derive(Debug, Clone, Default)]
pub struct BatchResult {
    pub chunk: Vec<u8>,
    pub rows: u64,
    /// How far the batch advances the sweep's progress.
    pub points: u64,
    /// A bit for each constraint that some point met.
    pub constraints_met: u32,
    pub new_metrics: Vec<String>,
}

pub struct Plan {
    pub recipe: Recipe,
    pub schema: Schema,
    pub space: Space,
    pub constraints: Vec<Expression>,
    pub objectives: Vec<Objective>,
    /// Absent where a worker runs a benchmark or a command.
    pub model: Option<Box<dyn Model>>,
}

impl Plan {
    pub fn new(recipe: Recipe, traces: Option<Arc<dyn Traces>>) -> Result<Self> {
        let spec = &recipe.spec;
        let (mut schema, space, model) = match (&spec.evaluator, &recipe.benchmark) {
            (Some(evaluator), _) => evaluators::build(spec, evaluator).map(|e| (e.schema, e.space, e.model))?,
            (None, Some(benchmark)) => {
                let (mut schema, space) = described(benchmark.clone(), spec)?;
                let notes = [("host", "Host"), ("opencl_device", "OpenCL device")];
                schema.columns.extend(notes.map(|(name, label)| Column::new(name, label, Role::Status, Kind::Text)));
                (schema, space, None)
            }
            (None, None) => {
                let workload = workloads::named(spec.workload.as_deref().unwrap_or_default())?;
                let (schema, space) = described(workload.describe(), spec)?;
                let device = recipe.device.as_ref().ok_or_else(|| Invalid::new("device", "a device is needed"))?;
                let calibration = recipe.calibration.as_ref();
                let model =
                    workload.model(&Setting { device, calibration, parameters: schema.parameters(), traces })?;
                (schema, space, Some(model))
            }
        };
        for column in schema.columns.iter_mut().filter(|column| column.role == Role::Metric) {
            column.capacity = recipe.device.as_ref().and_then(|d| d.get(&format!("capacity.{}", column.name)).ok());
        }
        let mut faults = Invalid::default();
        let mut parse = |(at, text): (usize, &String)| {
            faults.keep(Expression::condition(&format!("constraints[{at}]"), text, &schema.columns))
        };
        let constraints = spec.constraints.iter().enumerate().filter_map(&mut parse).collect();
        let objectives = faults.keep(schema.objectives("search.", &spec.search.minimize, &spec.search.maximize));
        faults.into_result()?;
        let plan = Self { objectives: objectives.unwrap_or_default(), recipe, schema, space, constraints, model };
        plan.check_size()?;
        Ok(plan)
    }

    /// Plans a sweep file that names no other file.
    pub fn from_toml(text: &str) -> Result<Self> {
        Self::new(Recipe::new(SweepSpec::from_toml(text)?)?, None)
    }

    fn check_size(&self) -> Result<()> {
        let most = limits::POINTS.min(limits::BATCHES * self.batch_points());
        if self.points() <= most {
            return Ok(());
        }
        let (points, most) = (grouped(self.points()), grouped(most));
        Err(match self.strategy() {
            Strategy::Grid => Invalid::new(
                "space",
                format!(
                    "is too large: it has {points} points and the limit is {most}; narrow it or search it at random"
                ),
            ),
            _ => Invalid::new("search.budget", format!("is {points} and the limit for this sweep is {most}")),
        })
    }

    pub fn strategy(&self) -> Strategy {
        self.recipe.spec.search.strategy
    }

    /// The size of a grid, or the budget of a search.
    pub fn points(&self) -> u64 {
        self.recipe.spec.search.budget.unwrap_or(u64::MAX).min(self.space.len())
    }

    pub fn batch_points(&self) -> u64 {
        match &self.model {
            Some(model) => model.batch_points(),
            // Thousands of commands must be quick ones, whose bookkeeping is worth sharing. Each answer is still kept at once.
            None if self.recipe.spec.has_command() => (self.points() / 512).clamp(1, 16),
            None => 1,
        }
    }

    /// A dear evaluation is never thrown away: one that breaks a constraint is kept as a row that does not fit.
    pub(super) fn keeps_broken(&self) -> bool {
        self.model.is_none() || self.strategy() == Strategy::Guided
    }

    pub(super) fn shuffle(&self) -> Permutation {
        Permutation::new(self.space.len(), self.recipe.spec.search.seed)
    }

    /// The index of the point at a position in the order of the search.
    pub(super) fn order(&self) -> impl Fn(u64) -> u64 + use<> {
        let shuffle = (self.strategy() == Strategy::Random).then(|| self.shuffle());
        move |position| shuffle.as_ref().map_or(position, |shuffle| shuffle.at(position))
    }

    /// The first constraint of one kind that `cells` break. Those that they meet are noted in `met`.
    #[inline]
    pub(super) fn broken(&self, parameters_only: bool, cells: &[f64], met: &mut u32) -> Option<&Expression> {
        let mut first = None;
        for (at, constraint) in
            self.constraints.iter().enumerate().filter(|(_, c)| c.parameters_only == parameters_only)
        {
            if constraint.holds(cells) {
                *met |= 1 << at;
            } else {
                first = first.or(Some(constraint));
            }
        }
        first
    }

    /// Evaluates a batch. Gives `None` if `stop` turns true on the way.
    pub fn evaluate(&self, batch: Batch, model: &dyn Model, stop: &dyn Fn() -> bool) -> Result<Option<BatchResult>> {
        let parameters = self.schema.parameters().len();
        let status = parameters + self.schema.metrics().len();
        let mut writer = ChunkWriter::new(self.schema.columns.iter().map(|column| column.name.as_str()));
        let mut cells = vec![f64::NAN; self.schema.columns.len()];
        let mut outcome = Outcome::new(status - parameters);
        let mut result = BatchResult::default();
        let order = self.order();
        let check_every = if model.batch_points() >= crate::workload::FAST_BATCH_POINTS { 1024 } else { 1 };
        for position in batch.start..batch.end.min(self.space.len()) {
            if writer.rows() == batch.quota {
                break;
            } else if position & (check_every - 1) == 0 && stop() {
                return Ok(None);
            }
            self.space.write(order(position), &mut cells);
            if self.broken(true, &cells, &mut result.constraints_met).is_some() {
                continue;
            }
            outcome.reset();
            model.evaluate(&cells[..parameters], &mut outcome)?;
            cells[parameters..status].copy_from_slice(&outcome.metrics);
            cells[status..status + 6].copy_from_slice(&outcome.status_cells());
            if let Some(constraint) = self.broken(false, &cells, &mut result.constraints_met) {
                if !self.keeps_broken() {
                    continue;
                } else if outcome.fits {
                    outcome.reject(&format!("breaks the constraint `{}`", constraint.text));
                    cells[status] = 0.0;
                }
            }
            cells[status + 1] = writer.text_cell(status + 1, &outcome.reason);
            for (at, note) in (status + 6..).zip(&outcome.notes) {
                cells[at] = writer.text_cell(at, note);
            }
            let extras = self.schema.columns.len();
            cells[extras..].fill(f64::NAN);
            for (name, value) in &outcome.extra_metrics {
                match result.new_metrics.iter().position(|known| known == name) {
                    Some(at) => cells[extras + at] = *value,
                    None => {
                        writer.add_column(name);
                        cells.push(*value);
                        result.new_metrics.push(name.clone());
                    }
                }
            }
            writer.push(&cells);
        }
        result.rows = writer.rows();
        result.points = if self.strategy() == Strategy::Grid { batch.end - batch.start } else { result.rows };
        result.chunk = writer.finish();
        Ok((!stop()).then_some(result))
    }
}

fn described(mut description: Description, spec: &SweepSpec) -> Result<(Schema, Space)> {
    // A text parameter becomes a choice among the texts that the sweep gives it.
    for parameter in description.parameters.iter_mut().filter(|parameter| parameter.kind == Kind::Text) {
        parameter.choices = spec.texts(&parameter.name).into_iter().collect();
        parameter.kind = Kind::Choice;
    }
    let space = Space::parse(&spec.space, &mut description.parameters)?;
    Ok((description.schema(), space))
}

impl SweepSpec {
    /// The distinct values that `[space]` lists for a parameter, as text.
    pub fn texts(&self, parameter: &str) -> IndexSet<String> {
        let mut texts = IndexSet::new();
        for (key, entry) in &self.space {
            if let Some(slot) = key.split(',').position(|name| name.trim().eq_ignore_ascii_case(parameter)) {
                texts.extend(as_list(entry).iter().filter_map(|item| as_list(item).get(slot)).map(plain));
            }
        }
        texts
    }
}
