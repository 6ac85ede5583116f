//! The sweep file, checked for shape. [`super::Plan`] checks it against its workload.

use crate::document::{Fields, from_toml};
use crate::{Record, Result, limits};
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

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Search {
    pub strategy: Strategy,
    pub budget: Option<u64>,
    pub seed: u64,
    pub minimize: Vec<String>,
    pub maximize: Vec<String>,
    /// How many evaluations a guided search keeps in flight.
    pub parallel: Option<u64>,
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
    /// The name of a command that the operator registered. On the command line, also a program with its arguments.
    pub command: Option<Value>,
    /// Files that the command's results depend on.
    pub sources: Vec<String>,
    pub timeout_s: Option<f64>,
    /// The parameters that belong to the problem rather than to the design.
    pub problem: Vec<String>,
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
    pub evaluator: Option<EvaluatorSpec>,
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
        let spec = Self {
            name: name.or(workload.clone()).unwrap_or("sweep".into()),
            workload: workload.map(|name| name.trim().to_lowercase()),
            device: fields.take("device"),
            calibration: fields.take("calibration"),
            mode: fields.take_choice("mode", &[("model", Mode::Model), ("measure", Mode::Measure)]).unwrap_or_default(),
            tag: fields.take("tag"),
            constraints: fields.take_texts("constraints"),
            space: fields.take("space").unwrap_or_default(),
            search: section(&mut fields, "search", search).unwrap_or_default(),
            measure: section(&mut fields, "measure", measure).unwrap_or_default(),
            evaluator: section(&mut fields, "evaluator", evaluator),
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
        self.evaluator.as_ref().is_some_and(|evaluator| evaluator.command.is_some())
    }
}

fn section<T>(fields: &mut Fields, key: &'static str, read: fn(&mut Fields) -> T) -> Option<T> {
    let mut inner = Fields::new(key, fields.take(key)?);
    let value = read(&mut inner);
    fields.faults.keep(inner.finish(value))
}

fn search(fields: &mut Fields) -> Search {
    let strategies = [("grid", Strategy::Grid), ("random", Strategy::Random), ("guided", Strategy::Guided)];
    let strategy = fields.take_choice("strategy", &strategies).unwrap_or_default();
    let most = if strategy == Strategy::Guided { limits::GUIDED_BUDGET } else { limits::POINTS };
    let search = Search {
        strategy,
        budget: fields.take_within("budget", 1..=most),
        seed: fields.take_within("seed", 0..=i64::MAX as u64).unwrap_or_default(),
        minimize: fields.take_texts("minimize"),
        maximize: fields.take_texts("maximize"),
        parallel: fields.take_within("parallel", 1..=64),
    };
    if fields.faults.0.is_empty() {
        match (strategy, search.budget) {
            (Strategy::Grid, Some(_)) => {
                fields.fault("budget", "a grid has no budget; set `strategy` to random or guided")
            }
            (Strategy::Random | Strategy::Guided, None) => fields.fault("budget", "this strategy needs a budget"),
            _ => {}
        }
    }
    if strategy == Strategy::Guided && search.minimize.is_empty() && search.maximize.is_empty() {
        fields.fault("minimize", "a guided search needs something to `minimize` or `maximize`");
    }
    search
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
        command: fields.take("command"),
        sources: fields.take_texts("sources"),
        timeout_s: fields.take("timeout_s"),
        problem: fields.take_texts("problem"),
    };
    let kinds = [spec.table.is_some(), spec.formulas.is_some(), spec.command.is_some()];
    if fields.faults.0.is_empty() && kinds.into_iter().filter(|given| *given).count() != 1 {
        fields.fault("table", "give exactly one of `table`, `formulas` and `command`");
    }
    if spec.table.is_some() && spec.inputs.is_empty() {
        fields.fault("inputs", "list the table's columns that are parameters");
    }
    if spec.timeout_s.is_some_and(|seconds| seconds <= 0.0 || seconds > LONGEST_TIMEOUT_S) {
        fields.fault("timeout_s", format!("must be above 0 and at most {LONGEST_TIMEOUT_S}"));
    }
    spec
}
