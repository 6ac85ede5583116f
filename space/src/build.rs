//! How a sweep's designs are built and launched, with all that its file names resolved.

use crate::Record;
pub use crate::sweep::build_spec::{BuildSpec, EstimateSpec, KnobUse, Launcher, SETTINGS};
use crate::template::{Variables, fill_arguments, fill_text};
use crate::text::plain;
use indexmap::IndexMap;
use regex::RegexBuilder;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Where a command or a build runs, and which of its failures are not the design's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    /// The options of `sbatch`, if Slurm runs it.
    pub slurm: Option<Vec<String>>,
    /// Where its jobs get their folders. Without it, they get temporary ones.
    pub folder: Option<String>,
    pub keep: bool,
    pub retry_on: Vec<String>,
    pub stop_on: Vec<String>,
    pub retry_s: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stage {
    pub steps: Vec<Vec<String>>,
    pub reports: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Build {
    pub full: Stage,
    /// With the number of designs to screen.
    pub estimate: Option<(Stage, u64)>,
    /// Texts by the name of their file. A flow's see unset settings as empty lists; a user's leave those names alone.
    pub flow_files: IndexMap<String, String>,
    pub templates: IndexMap<String, String>,
    pub variables: Variables,
    pub patterns: IndexMap<String, String>,
    pub hints: IndexMap<String, String>,
    /// For each knob that is a parameter or a macro, its name in the sources.
    pub parameters: IndexMap<String, String>,
}

/// What to write and run for one design.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Filled {
    pub stage: Stage,
    pub files: IndexMap<String, String>,
    pub top: Option<String>,
    pub clock: Option<String>,
}

/// A knob's value as Verilog and C write it.
pub fn literal(value: &Value) -> String {
    match value {
        Value::Bool(flag) => u8::from(*flag).to_string(),
        other => other.to_string(),
    }
}

impl Build {
    /// The named groups of a setting's pattern, or `None` if `value` does not match it.
    pub fn groups(&self, setting: &str, value: &str) -> Option<Variables> {
        let Some(pattern) = self.patterns.get(setting) else { return Some(Variables::new()) };
        let pattern = RegexBuilder::new(&format!("^(?:{pattern})$")).case_insensitive(true).build().ok()?;
        let found = pattern.captures(value)?;
        let group = |name: &str| (name.to_lowercase(), Vec::from_iter(found.name(name).map(|it| it.as_str().into())));
        Some(pattern.capture_names().flatten().map(group).collect())
    }

    /// Every name that a step may use, with the design's values.
    pub fn variables_of(&self, design: &Record) -> Variables {
        let mut variables = self.variables.clone();
        for (name, value) in design {
            // A parameter of the top module that is called `seed` does not seed the placer.
            if !self.parameters.contains_key(name) || !variables.contains_key(&name.to_lowercase()) {
                variables.insert(name.to_lowercase(), vec![plain(value)]);
            }
        }
        for setting in self.patterns.keys() {
            let value = variables.get(setting).and_then(|items| items.first());
            let groups = value.and_then(|value| self.groups(setting, value)).unwrap_or_default();
            groups.into_iter().for_each(|(name, items)| drop(variables.insert(name, items)));
        }
        if variables.contains_key("parameter") {
            let defines = variables.get("defines").into_iter().flatten();
            let defines = defines.flat_map(|define| fill_arguments(std::slice::from_ref(define), &variables)).collect();
            let set = || self.parameters.iter().filter_map(|(knob, name)| Some((name.clone(), design.get(knob)?)));
            variables.insert("defines".into(), defines);
            variables.insert("parameter".into(), set().map(|(name, _)| name).collect());
            variables.insert("value".into(), set().map(|(_, value)| literal(value)).collect());
            variables.insert("bare_value".into(), set().map(|(_, value)| literal(value).replace('"', "")).collect());
        }
        variables
    }

    pub fn fill(&self, stage: &Stage, design: &Record) -> Filled {
        let variables = self.variables_of(design);
        let mut given = variables.clone();
        given.retain(|_, items| !items.is_empty());
        let flows = self.flow_files.iter().map(|(name, text)| (name.clone(), fill_text(text, &variables)));
        let own = self.templates.iter().map(|(name, text)| (name.clone(), fill_text(text, &given)));
        let steps = stage.steps.iter().map(|step| fill_arguments(step, &variables)).filter(|step| !step.is_empty());
        let setting = |name: &str| variables.get(name)?.first().cloned();
        Filled {
            stage: Stage { steps: steps.collect(), reports: fill_arguments(&stage.reports, &variables) },
            files: flows.chain(own).collect(),
            top: setting("top"),
            clock: setting("clock"),
        }
    }
}
