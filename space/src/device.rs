//! Devices: named figures, each with its source. Built-in and users' files take the same route.

use crate::document::{Fields, from_toml};
use crate::error::unknown;
use crate::{Invalid, Result, limits};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::sync::LazyLock;
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DeviceFigure {
    pub value: f64,
    pub source: String,
}

impl DeviceFigure {
    /// Whether no measurement or data sheet gives it: it is assumed, set to meet a paper's claim, or has no source.
    pub fn is_assumed(&self) -> bool {
        ["assum", "set by", "guess", "not given"].iter().any(|words| self.source.to_lowercase().contains(words))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Device {
    pub name: String,
    pub summary: String,
    /// By `section.key`.
    #[schema(value_type = std::collections::BTreeMap<String, DeviceFigure>)]
    pub figures: IndexMap<String, DeviceFigure>,
}

const BUILT_IN_FILES: [&str; 4] = [
    include_str!("../../model/devices/de1-soc.toml"),
    include_str!("../../model/devices/zynq-7045.toml"),
    include_str!("../../model/devices/xilinx-7.toml"),
    include_str!("../../model/devices/autoencoder-platforms.toml"),
];

/// Figures that the synthesis and the simulation of the MMU have replaced. A device may still name them.
const RETIRED: [&str; 12] = [
    "port.lock_cycles",
    "mmu.bridge_alms",
    "mmu.basic_alms",
    "mmu.static_burst_alms",
    "mmu.dynamic_burst_alms",
    "mmu.cache_way_alms",
    "mmu.lock_server_alms",
    "mmu.bridge_m10ks",
    "mmu.basic_m10ks",
    "mmu.static_burst_m10ks",
    "mmu.dynamic_burst_m10ks",
    "mmu.slowdown_per_1000_alms",
];
/// No measurement depends on the figures that start so.
const UNMEASURED: [&str; 5] = ["mmu.", "port.", "kdtree.", "host.tree_build_ns", "host.shared_access_ns"];

const LARGEST_FIGURE: f64 = 1e15;

static BUILT_IN: LazyLock<Vec<Device>> = LazyLock::new(|| {
    let mut devices = Vec::new();
    for text in BUILT_IN_FILES {
        let device = from_toml(text).and_then(|document| Device::build(document, &devices));
        devices.push(device.expect("the built-in device files are valid"));
    }
    devices
});

impl Device {
    pub fn built_in() -> &'static [Device] {
        &BUILT_IN
    }

    pub fn named(name: &str) -> Result<&'static Device> {
        find(Self::built_in(), "device", name)
    }

    /// Checks a user's device document.
    pub fn from_document(document: Value) -> Result<Self> {
        let device = Self::build(document, Self::built_in())?;
        let known = || Self::built_in().iter().flat_map(|device| device.figures.keys());
        let mut faults = Invalid::default();
        for key in
            device.figures.keys().filter(|key| !known().any(|known| known == *key) && !RETIRED.contains(&key.as_str()))
        {
            faults.push(key, unknown("figure", key, known()));
        }
        faults.into_result().map(|()| device)
    }

    fn build(document: Value, bases: &[Device]) -> Result<Self> {
        let mut fields = Fields::new("", document);
        let name: String = fields.take("name").unwrap_or_default();
        if name.trim().is_empty() || name.len() > limits::NAME_LENGTH || name.contains(char::is_control) {
            fields.fault("name", format!("a device needs a one-line name of at most {} bytes", limits::NAME_LENGTH));
        }
        let summary = fields.take("summary").unwrap_or_default();
        let base = fields.take::<String>("extends").and_then(|base| fields.faults.keep(find(bases, "extends", &base)));
        let mut figures = base.map(|base| base.figures.clone()).unwrap_or_default();
        for (section, entries) in fields.rest() {
            let mut section_fields = Fields::new(&section, entries);
            for (key, entry) in section_fields.rest() {
                let key = format!("{section}.{key}").to_lowercase();
                if let Some(figure) = fields.faults.keep(figure(&key, entry)) {
                    figures.insert(key, figure);
                }
            }
            fields.faults.keep(section_fields.finish(()));
        }
        fields.finish(Self { name, summary, figures })
    }

    /// A figure that may be zero, such as a capacity or a cost.
    pub fn get(&self, key: &str) -> Result<f64> {
        self.figures.get(key).map(|figure| figure.value).ok_or_else(|| {
            let donor = Self::built_in().iter().find(|device| device.figures.contains_key(key));
            let hint = donor.map_or(String::new(), |donor| format!("; add it, or `extends = \"{}\"`", donor.name));
            Invalid::new("device", format!("`{}` lacks `{key}`, which this workload needs{hint}", self.name))
        })
    }

    /// A figure that something is divided by, such as a clock.
    pub fn positive(&self, key: &str) -> Result<f64> {
        let value = self.get(key)?;
        if value >= 1e-6 { Ok(value) } else { Err(Invalid::new("device", format!("`{key}` must be above zero"))) }
    }

    /// Whether measurements on one hold for the other, whatever their names and sources.
    pub fn equals(&self, other: &Device) -> bool {
        let is_within = |a: &Device, b: &Device| {
            let mut measured =
                a.figures.iter().filter(|(key, _)| !UNMEASURED.iter().any(|start| key.starts_with(start)));
            measured.all(|(key, figure)| b.get(key) == Ok(figure.value))
        };
        is_within(self, other) && is_within(other, self)
    }

    /// Names the figures that it has in vain.
    pub fn note(&self) -> Option<String> {
        let retired: Vec<&str> = RETIRED.into_iter().filter(|key| self.figures.contains_key(*key)).collect();
        let note = || {
            format!(
                "device `{}`: {} no longer used; the MMU's figures come from its Verilog",
                self.name,
                retired.join(", ") + if retired.len() == 1 { " is" } else { " are" }
            )
        };
        (!retired.is_empty()).then(note)
    }
}

fn find<'a>(devices: &'a [Device], field: &str, name: &str) -> Result<&'a Device> {
    let found = devices.iter().find(|device| device.name.eq_ignore_ascii_case(name.trim()));
    found.ok_or_else(|| Invalid::new(field, unknown("device", name, devices.iter().map(|device| &device.name))))
}

fn figure(key: &str, entry: Value) -> Result<DeviceFigure> {
    let entry = if entry.is_object() { entry } else { serde_json::json!({ "value": entry }) };
    let mut fields = Fields::new(key, entry);
    let value = fields.take("value");
    if fields.faults.0.is_empty() && !value.is_some_and(|value| (0.0..=LARGEST_FIGURE).contains(&value)) {
        fields.fault("value", format!("must be a number from 0 to {LARGEST_FIGURE:e}"));
    }
    let source = fields.take("source").unwrap_or_else(|| "not given".to_string());
    fields.finish(DeviceFigure { value: value.unwrap_or_default(), source })
}
