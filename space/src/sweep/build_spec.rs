//! The keys of `[evaluator]` that say how a design is built and where. A flow file has the same keys.

use crate::Record;
use crate::document::Fields;
use crate::text::plain;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// The settings that have a key of their own.
pub const SETTINGS: [&str; 5] = ["top", "part", "clock", "target_mhz", "seed"];
const MOST_ESTIMATES: u64 = 5_000;
const MOST_STEPS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Launcher {
    Local,
    Slurm,
}

/// What a knob is to the sources.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum KnobUse {
    /// A parameter or a generic of the top module.
    Parameters,
    /// A macro of the C preprocessor.
    Macros,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct EstimateSpec {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub build: Vec<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reports: Option<Vec<String>>,
    /// How many designs are screened; the default is four times the budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
}

macro_rules! build_spec {
    ($($(#[$about:meta])* $name:ident: $kind:ty,)*) => {
        /// The server takes only `flow`, as the name of what its operator registered, and `estimate` without steps.
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
        #[serde(default)]
        pub struct BuildSpec {
            $($(#[$about])* #[serde(skip_serializing_if = "is_unset")] pub $name: $kind,)*
        }
    };
}

fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

build_spec! {
    /// A built-in flow or a flow file.
    flow: Option<String>,
    /// Each step is a program with its arguments.
    build: Vec<Vec<String>>,
    /// Patterns of the files that hold the results.
    reports: Vec<String>,
    /// Files that are filled in, by the name that they get.
    #[schema(value_type = Object)]
    templates: IndexMap<String, String>,
    /// The same, with their text in place of a path.
    #[schema(value_type = Object)]
    files: IndexMap<String, String>,
    estimate: Option<EstimateSpec>,
    /// Values that are filled in as knobs are, `top` and `part` among them.
    #[schema(value_type = Object)]
    settings: Record,
    /// What a setting must look like. A named group is a setting too.
    #[schema(value_type = Object)]
    patterns: IndexMap<String, String>,
    /// The same in words, for a message.
    #[schema(value_type = Object)]
    hints: IndexMap<String, String>,
    knobs: Option<KnobUse>,
    /// Constraint files, which are sources that a flow knows by their endings.
    constraints: Vec<String>,
    include_dirs: Vec<String>,
    /// Each is `NAME` or `NAME=VALUE`.
    defines: Vec<String>,
    /// Patterns in a failed step's output that make the failure a passing one.
    retry_on: Vec<String>,
    /// Those that make it the sweep's own fault.
    stop_on: Vec<String>,
    /// Passing failures are retried for at least this long.
    retry_s: Option<u64>,
    launcher: Option<Launcher>,
    /// Options for Slurm's `sbatch`.
    sbatch: Vec<String>,
    /// Where each design gets its folder.
    folder: Option<String>,
    /// Whether that folder stays; the default is true.
    keep: Option<bool>,
}

fn words(list: &[Value]) -> Option<Vec<String>> {
    let is_word = |word: &Value| !word.is_array() && !word.is_object() && !plain(word).contains('\0');
    (!list.is_empty() && list.iter().all(is_word)).then(|| list.iter().map(plain).collect())
}

/// A flat list is one step.
fn steps(value: &Value) -> Option<Vec<Vec<String>>> {
    let list = value.as_array().filter(|list| (1..=MOST_STEPS).contains(&list.len()))?;
    words(list).map(|step| vec![step]).or_else(|| list.iter().map(|step| words(step.as_array()?)).collect())
}

fn checked_steps(fields: &mut Fields, key: &str, value: Option<Value>) -> Vec<Vec<String>> {
    let read = value.as_ref().map(steps);
    if read == Some(None) {
        let example = r#"[["make", "LANES={lanes}"]]"#;
        fields
            .fault(key, format!("must be 1 to {MOST_STEPS} steps, each a program and its arguments, as in {example}"));
    }
    read.flatten().unwrap_or_default()
}

fn estimate(fields: &mut Fields) -> Option<EstimateSpec> {
    let table = match fields.take("estimate")? {
        Value::Bool(is_wanted) => return is_wanted.then(EstimateSpec::default),
        count @ Value::Number(_) => serde_json::json!({"count": count}),
        steps @ Value::Array(_) => serde_json::json!({"build": steps}),
        table => table,
    };
    let mut inner = Fields::new("", table);
    let (build, reports) = (inner.take("build"), inner.take_texts("reports"));
    let spec = EstimateSpec {
        build: checked_steps(&mut inner, "build", build),
        reports: Some(reports).filter(|reports| !reports.is_empty()),
        count: inner.take_within("count", 1..=MOST_ESTIMATES),
    };
    let faults = inner.finish(()).err().unwrap_or_default();
    faults.0.into_iter().for_each(|fault| fields.fault(&format!("estimate.{}", fault.field), fault.message));
    Some(spec)
}

/// A table, or a list of which `entry` makes one.
fn table_or_list(
    fields: &mut Fields,
    key: &'static str,
    entry: fn(String) -> (String, String),
) -> IndexMap<String, String> {
    match fields.take(key) {
        None => IndexMap::new(),
        Some(Value::Object(table)) => table.into_iter().map(|(name, value)| (name, plain(&value))).collect(),
        Some(Value::Array(list)) => list.iter().map(plain).map(entry).collect(),
        Some(one) => [entry(plain(&one))].into(),
    }
}

impl BuildSpec {
    pub fn take(fields: &mut Fields) -> Self {
        let given: Record = fields.take("settings").unwrap_or_default();
        let mut settings: Record = given.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect();
        for key in SETTINGS {
            settings.extend(fields.take::<Value>(key).map(|value| (key.to_string(), value)));
        }
        let defines = table_or_list(fields, "defines", |define| (define, String::new())).into_iter();
        let build = fields.take("build");
        let spec = Self {
            flow: fields.take("flow"),
            build: checked_steps(fields, "build", build),
            reports: fields.take_texts("reports"),
            templates: table_or_list(fields, "templates", |path| (path.trim_end_matches(".in").into(), path)),
            files: fields.take("files").unwrap_or_default(),
            estimate: estimate(fields),
            settings,
            patterns: fields.take("patterns").unwrap_or_default(),
            hints: fields.take("hints").unwrap_or_default(),
            knobs: fields.take_choice("knobs", &[("parameters", KnobUse::Parameters), ("macros", KnobUse::Macros)]),
            constraints: fields.take_texts("constraints"),
            include_dirs: fields.take_texts("include_dirs"),
            defines: defines
                .map(|(name, value)| if value.is_empty() { name } else { format!("{name}={value}") })
                .collect(),
            retry_on: fields.take_texts("retry_on"),
            stop_on: fields.take_texts("stop_on"),
            retry_s: fields.take_within("retry_s", 0..=30 * 86_400),
            launcher: fields.take_choice("launcher", &[("local", Launcher::Local), ("slurm", Launcher::Slurm)]),
            sbatch: fields.take_texts("sbatch"),
            folder: fields.take("folder"),
            keep: fields.take("keep"),
        };
        let patterns = [("retry_on", &spec.retry_on), ("stop_on", &spec.stop_on)];
        let patterns = patterns.into_iter().flat_map(|(key, all)| all.iter().map(move |pattern| (key, pattern)));
        for (key, pattern) in patterns.chain(spec.patterns.values().map(|pattern| ("patterns", pattern))) {
            if let Err(error) = regex::Regex::new(pattern) {
                let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
                fields.fault(key, format!("`{}` is no regular expression: {cause}", crate::error::excerpt(pattern)));
            }
        }
        if !spec.sbatch.is_empty() && spec.launcher.is_none() {
            fields.fault("sbatch", "needs `launcher = \"slurm\"`");
        }
        spec
    }

    pub fn has_steps(&self) -> bool {
        self.flow.is_some() || !self.build.is_empty()
    }

    /// The part of it that applies to a `command` too.
    pub fn launching(&self) -> Self {
        let Self { retry_on, stop_on, retry_s, launcher, sbatch, folder, .. } = self.clone();
        Self { retry_on, stop_on, retry_s, launcher, sbatch, folder, ..Self::default() }
    }

    /// The first key that it has and `allowed` lacks.
    pub fn key_beyond(&self, allowed: &Self) -> Option<String> {
        let (own, allowed) = (serde_json::json!(self), serde_json::json!(allowed));
        let key = own.as_object()?.iter().find(|(key, value)| allowed.get(key) != Some(value))?.0;
        self.settings.keys().next().filter(|_| key == "settings").or(Some(key)).cloned()
    }
}
