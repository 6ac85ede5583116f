//! The sweep file, checked for shape. A plan checks it against its evaluator.

use super::axis::as_list;
use super::build_spec::BuildSpec;
use crate::document::{Fields, from_toml};
use crate::metrics::{self, Metrics};
use crate::text::plain;
use crate::{Record, Result, limits};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Model,
    Measure,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    #[default]
    Grid,
    Random,
    Guided,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// A round ends before the next is chosen, so a seed repeats.
    Rounds,
    /// A free slot gets its next design at once.
    Continuous,
}

/// Who answers for a design.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EvaluatorKind {
    /// The model of a built-in workload.
    Modelled,
    /// A built-in workload, really run.
    Measured,
    Table,
    Formulas,
    /// The user's own programs: a command, or the steps of a build.
    Command,
    /// A person or a program, through `ask` and `tell`.
    Manual,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Search {
    pub strategy: Strategy,
    pub budget: Option<u64>,
    pub seed: u64,
    pub minimize: Vec<String>,
    pub maximize: Vec<String>,
    /// How many evaluations are in flight at once, over all workers.
    pub parallel: Option<u64>,
    /// The default is `continuous` for a flow or `build`, and otherwise `rounds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
    /// Hints for the search: each is a sweep's name or id, or a table's rows. On the command line, also a file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prior: Vec<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Measure {
    pub warmup: u64,
    pub repeats: u64,
}

impl Default for Measure {
    fn default() -> Self {
        Self { warmup: 1, repeats: 5 }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct EvaluatorSpec {
    /// The rows of a table. On the command line, also the path of a file.
    pub table: Option<Value>,
    /// The table's columns that are parameters.
    pub inputs: Vec<String>,
    /// Each metric's name with its expression.
    #[schema(value_type = Option<Object>)]
    pub formulas: Option<Record>,
    /// Numbers that the formulas name: each is a value, or a table of `start`, `min` and `max`.
    #[serde(skip_serializing_if = "Record::is_empty")]
    #[schema(value_type = Object)]
    pub constants: Record,
    /// What the constants are fitted to: rows, or the name of a data set or a sweep. On the command line, also a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fit: Option<Value>,
    /// The name of a command that the operator registered. On the command line, also a program with its arguments.
    pub command: Option<Value>,
    /// Files that the command's results depend on.
    pub sources: Vec<String>,
    pub timeout_s: Option<f64>,
    /// The parameters that belong to the problem rather than to the design.
    pub problem: Vec<String>,
    /// Designs are asked for and results are told.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub manual: bool,
    /// For `manual` or `command`, a table of the designs to choose from, in the forms of `table`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidates: Option<Value>,
    /// `point` or `comma`, for numbers such as 1,234 in the files that the sweep names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal: Option<String>,
    /// The worksheet of `table`, `candidates` or `fit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    #[serde(flatten)]
    pub building: BuildSpec,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(example = json!({"name": "sizes", "workload": "rprop", "space": {"hidden1": [16, 32, 64]}}))]
pub struct SweepSpec {
    pub name: String,
    pub workload: Option<String>,
    /// A built-in name or a whole device document. On the command line, also the path of a file.
    pub device: Option<Value>,
    /// `name` or `name@version`.
    pub calibration: Option<String>,
    pub mode: Mode,
    /// Only workers started with this tag take the sweep.
    pub tag: Option<String>,
    pub constraints: Vec<String>,
    /// Each parameter's value, list or range.
    #[schema(value_type = Object)]
    pub space: Record,
    pub search: Search,
    pub measure: Measure,
    /// On the command line, the prebuilt kernel of a measured sweep. Its path may name knobs in braces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aocx: Option<String>,
    pub evaluator: Option<EvaluatorSpec>,
    /// Labels, units, directions and formulas, by metric.
    #[serde(skip_serializing_if = "Metrics::is_empty")]
    #[schema(value_type = std::collections::BTreeMap<String, crate::metrics::MetricSpec>)]
    pub metrics: Metrics,
}

const LONGEST_TIMEOUT_S: f64 = 30.0 * 86_400.0;

impl SweepSpec {
    pub fn from_toml(text: &str) -> Result<Self> {
        Self::from_document(from_toml(text)?)
    }

    pub fn from_document(document: Value) -> Result<Self> {
        let mut fields = Fields::new("", document);
        let name: Option<String> = fields.take("name");
        let workload: Option<String> = fields.take("workload");
        let evaluator = section(&mut fields, "evaluator", evaluator);
        let is_manual = evaluator.as_ref().is_some_and(|evaluator| evaluator.manual);
        let measuring = section(&mut fields, "measure", |fields| (measure(fields), fields.take("aocx")));
        let (measure, aocx) = measuring.unwrap_or_default();
        let spec = Self {
            name: name.or(workload.clone()).unwrap_or("sweep".into()),
            workload: workload.map(|name| name.trim().to_lowercase()),
            device: fields.take("device"),
            calibration: fields.take("calibration"),
            mode: fields.take_choice("mode", &[("model", Mode::Model), ("measure", Mode::Measure)]).unwrap_or_default(),
            tag: fields.take("tag"),
            constraints: fields.take_texts("constraints"),
            space: fields.take("space").unwrap_or_default(),
            search: section(&mut fields, "search", |fields| search(fields, is_manual)).unwrap_or_default(),
            measure,
            aocx: fields.take("aocx").or(aocx),
            evaluator,
            metrics: fields
                .take("metrics")
                .and_then(|table| fields.faults.keep(metrics::parse(table)))
                .unwrap_or_default(),
        };
        let name = &spec.name;
        if name.trim().is_empty() || name.chars().count() > limits::NAME_LENGTH || name.contains(char::is_control) {
            fields.fault("name", format!("must be one line of 1 to {} characters", limits::NAME_LENGTH));
        }
        let is_word =
            |tag: &String| tag.len() <= 64 && tag.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if spec.tag.as_ref().is_some_and(|tag| tag.is_empty() || !is_word(tag)) {
            fields.fault("tag", "must be 1 to 64 letters, digits, `-` and `_`");
        }
        if spec.constraints.len() > limits::CONSTRAINTS {
            fields.fault("constraints", format!("at most {} constraints", limits::CONSTRAINTS));
        }
        if fields.faults.0.is_empty() && spec.workload.is_some() == spec.evaluator.is_some() {
            fields.fault("workload", "give either `workload` or an `[evaluator]` table");
        }
        if spec.evaluator.is_some() && (spec.mode == Mode::Measure || spec.calibration.is_some()) {
            fields.fault("evaluator", "`mode` and `calibration` apply to workloads only");
        }
        if spec.aocx.is_some() && spec.mode != Mode::Measure {
            fields.fault("aocx", "needs `mode = \"measure\"`");
        }
        fields.finish(spec)
    }

    /// The spec as a sweep file, without the keys that have their default values.
    pub fn to_toml(&self) -> String {
        fn prune(value: &mut Value, default: &Value) {
            if let Value::Object(fields) = value {
                fields.retain(|key, field| default.get(key) != Some(field));
                fields.iter_mut().for_each(|(key, field)| prune(field, &default[key]));
            }
        }
        let default = Self { evaluator: Some(EvaluatorSpec::default()), ..Self::default() };
        let mut document = serde_json::json!(self);
        prune(&mut document, &serde_json::json!(default));
        crate::document::to_toml(&document)
    }

    pub fn has_command(&self) -> bool {
        self.kind() == EvaluatorKind::Command
    }

    /// The one place where the keys that were given decide who answers.
    pub fn kind(&self) -> EvaluatorKind {
        match &self.evaluator {
            None if self.mode == Mode::Measure => EvaluatorKind::Measured,
            None => EvaluatorKind::Modelled,
            Some(evaluator) if evaluator.table.is_some() => EvaluatorKind::Table,
            Some(evaluator) if evaluator.formulas.is_some() => EvaluatorKind::Formulas,
            Some(evaluator) if evaluator.manual => EvaluatorKind::Manual,
            Some(_) => EvaluatorKind::Command,
        }
    }

    /// The workload's name, or else the kind of evaluator.
    pub fn evaluator_name(&self) -> &str {
        match self.kind() {
            EvaluatorKind::Modelled | EvaluatorKind::Measured => self.workload.as_deref().unwrap_or_default(),
            EvaluatorKind::Table => "table",
            EvaluatorKind::Formulas => "formulas",
            EvaluatorKind::Command if self.evaluator.as_ref().is_some_and(|it| it.building.has_steps()) => "build",
            EvaluatorKind::Command => "command",
            EvaluatorKind::Manual => "manual",
        }
    }

    /// Whether each evaluation is dear enough to be a trial, with a record of its own.
    pub fn has_trials(&self) -> bool {
        matches!(self.kind(), EvaluatorKind::Measured | EvaluatorKind::Command | EvaluatorKind::Manual)
            || self.search.strategy == Strategy::Guided
    }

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

fn section<T>(fields: &mut Fields, key: &'static str, read: impl Fn(&mut Fields) -> T) -> Option<T> {
    let mut inner = Fields::new(key, fields.take(key)?);
    let value = read(&mut inner);
    fields.faults.keep(inner.finish(value))
}

fn search(fields: &mut Fields, is_manual: bool) -> Search {
    let strategies = [("grid", Strategy::Grid), ("random", Strategy::Random), ("guided", Strategy::Guided)];
    let (minimize, maximize) = (fields.take_texts("minimize"), fields.take_texts("maximize"));
    let is_aimed = !minimize.is_empty() || !maximize.is_empty();
    let usual = if is_manual && is_aimed { Strategy::Guided } else { Strategy::Grid };
    let strategy = fields.take_choice("strategy", &strategies).unwrap_or(usual);
    let schedules = [("rounds", Schedule::Rounds), ("continuous", Schedule::Continuous)];
    let most = if strategy == Strategy::Guided { limits::GUIDED_BUDGET } else { limits::POINTS };
    let search = Search {
        strategy,
        budget: fields.take_within("budget", 1..=most),
        seed: fields.take_within("seed", 0..=i64::MAX as u64).unwrap_or_default(),
        minimize,
        maximize,
        parallel: fields.take_within("parallel", 1..=limits::PARALLEL),
        schedule: fields.take_choice("schedule", &schedules),
        prior: take_priors(fields),
    };
    if !search.prior.is_empty() && strategy != Strategy::Guided {
        fields.fault("prior", "only a guided search takes hints");
    }
    if fields.faults.0.is_empty() && !is_manual {
        match (strategy, search.budget) {
            (Strategy::Grid, Some(_)) => {
                fields.fault("budget", "a grid has no budget; set `strategy` to random or guided")
            }
            (Strategy::Random | Strategy::Guided, None) => fields.fault("budget", "this strategy needs a budget"),
            _ => {}
        }
    }
    if strategy == Strategy::Guided && !is_aimed {
        fields.fault("minimize", "a guided search needs something to `minimize` or `maximize`");
    }
    search
}

/// Reads the key `prior`: one, or a list of them. A list of rows is one table.
pub fn take_priors(fields: &mut Fields) -> Vec<Value> {
    let is_row = |first: &Value| first.is_object() && first.get("packed").is_none();
    let priors = match fields.take("prior") {
        Some(Value::Array(priors)) if !priors.first().is_some_and(is_row) => priors,
        one => Vec::from_iter(one),
    };
    if priors.len() > limits::PRIORS {
        fields.fault("prior", format!("at most {} priors", limits::PRIORS));
    }
    priors
}

fn measure(fields: &mut Fields) -> Measure {
    Measure {
        warmup: fields.take_within("warmup", 0..=100).unwrap_or(Measure::default().warmup),
        repeats: fields.take_within("repeats", 1..=1000).unwrap_or(Measure::default().repeats),
    }
}

fn evaluator(fields: &mut Fields) -> EvaluatorSpec {
    let spec = EvaluatorSpec {
        table: fields.take("table"),
        inputs: fields.take_texts("inputs"),
        formulas: fields.take("formulas"),
        constants: fields.take("constants").unwrap_or_default(),
        fit: fields.take("fit"),
        command: fields.take("command"),
        sources: fields.take_texts("sources"),
        timeout_s: fields.take("timeout_s"),
        problem: fields.take_texts("problem"),
        manual: fields.take("manual").unwrap_or_default(),
        candidates: fields.take("candidates"),
        decimal: fields.take_choice("decimal", &[("point", "point"), ("comma", "comma")]).map(String::from),
        sheet: fields.take("sheet"),
        building: BuildSpec::take(fields),
    };
    let building = &spec.building;
    let kinds =
        [spec.table.is_some(), spec.formulas.is_some(), spec.command.is_some(), spec.manual, building.has_steps()];
    if fields.faults.0.is_empty() && kinds.into_iter().filter(|given| *given).count() != 1 {
        fields.fault("table", "give exactly one of `table`, `formulas`, `command`, `build` or `flow`, and `manual`");
    } else if !building.has_steps() {
        let allowed = if spec.command.is_some() { building.launching() } else { BuildSpec::default() };
        building.key_beyond(&allowed).into_iter().for_each(|key| fields.fault(&key, "needs `build` or `flow`"));
    }
    if spec.formulas.is_none() && (spec.fit.is_some() || !spec.constants.is_empty()) {
        fields.fault("formulas", "are needed for `fit` and `constants`");
    } else if spec.fit.is_some() && spec.constants.is_empty() {
        fields.fault("constants", "name those to fit, each with a value to start from");
    }
    if spec.candidates.is_some() && spec.table.is_some() {
        fields.fault("candidates", "a `table` is its own list of candidates");
    } else if (spec.table.is_some() || spec.candidates.is_some()) && spec.inputs.is_empty() {
        fields.fault("inputs", "list the table's columns that are parameters");
    }
    if spec.timeout_s.is_some_and(|seconds| seconds <= 0.0 || seconds > LONGEST_TIMEOUT_S) {
        fields.fault("timeout_s", format!("must be above 0 and at most {LONGEST_TIMEOUT_S}"));
    }
    spec
}
