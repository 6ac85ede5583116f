//! The built-in flows, and the reading of a flow file.

use serde::Serialize;
use socsweep_ingest::read_document;
use socsweep_model::build::BuildSpec;
use socsweep_model::document::{Fields, from_toml};
use socsweep_model::error::unknown;
use socsweep_model::{Invalid, Result};
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Copy, Serialize)]
pub struct BuiltIn {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! built_in {
    ($($name:literal),*) => { [$(BuiltIn { name: $name, text: include_str!(concat!("../flows/", $name, ".toml")) }),*] };
}

pub const ALL: [BuiltIn; 5] = built_in!("ice40", "ecp5", "vivado", "quartus", "vitis-hls");

impl BuiltIn {
    pub fn named(name: &str) -> Result<Self> {
        let found = ALL.into_iter().find(|flow| flow.name.eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| Invalid::new("flow", unknown("flow", name, ALL.map(|flow| flow.name))))
    }

    /// The first line of its file.
    pub fn summary(self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches("# ")
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Flow {
    pub keys: BuildSpec,
    pub sources: Vec<String>,
    /// What its paths are relative to.
    pub folder: PathBuf,
}

impl Flow {
    pub fn read(name: &str, folder: &Path) -> Result<Self> {
        let path = folder.join(name);
        let mut document = match BuiltIn::named(name) {
            Ok(flow) => from_toml(flow.text)?,
            Err(_) if name.contains(['.', '/']) || path.is_file() => read_document(&path)?,
            Err(fault) => return Err(Invalid::new("evaluator.flow", &fault.0[0].message)),
        };
        // A table cut from a sweep file may still have its heading.
        let mut fields =
            Fields::new("", document.get_mut("evaluator").map(serde_json::Value::take).unwrap_or(document));
        let (keys, sources) = (BuildSpec::take(&mut fields), fields.take_texts("sources"));
        if keys.flow.is_some() || keys.build.is_empty() && fields.faults.0.is_empty() {
            fields.fault("build", "a flow has steps of its own, and names no other flow");
        }
        let flow = Self { keys, sources, folder: path.parent().unwrap_or(folder).into() };
        fields.finish(flow).map_err(|faults| faults.within(name))
    }
}
