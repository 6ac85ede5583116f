//! All that finds a built-in workload by the name in a sweep. Nothing below this file knows the list of them.

use crate::sweep::{EvaluatorKind, Plan, Recipe, SweepSpec};
use crate::validation::Validation;
use crate::workload::Traces;
use crate::{Device, MODEL_VERSION, Record, Result, Workload, workloads};
use std::sync::Arc;

fn modelled(spec: &SweepSpec) -> Result<Option<&'static dyn Workload>> {
    (spec.kind() == EvaluatorKind::Modelled).then(|| workloads::named(spec.evaluator_name())).transpose()
}

impl Recipe {
    /// The recipe of a spec that names no file: its device is built in or inline.
    pub fn new(spec: SweepSpec) -> Result<Self> {
        let workload = modelled(&spec)?;
        Self::of(spec, workload)
    }

    /// Why this program cannot add rows to a sweep of another model version, if it cannot.
    pub fn obstacle(&self) -> Option<String> {
        let workload = modelled(&self.spec).ok().flatten();
        let oldest = workload.map_or(1, |workload| workload.unchanged_since(self.calibration.is_some()));
        let has_mmu = workload.is_some() && self.spec.texts("memory").iter().any(|it| it.eq_ignore_ascii_case("svm"));
        let oldest = oldest.max(if has_mmu { crate::memory::UNCHANGED_SINCE } else { 1 });
        (!(oldest..=MODEL_VERSION).contains(&self.model_version)).then(|| {
            format!(
                "it cannot go on: it was begun with model version {}, and `{}` gives other results in version \
                 {MODEL_VERSION}. Its rows stay; submit the sweep again for a whole set",
                self.model_version,
                self.spec.evaluator_name()
            )
        })
    }
}

impl Plan {
    pub fn new(recipe: Recipe, traces: Option<Arc<dyn Traces>>) -> Result<Self> {
        let workload = modelled(&recipe.spec)?;
        Self::of(recipe, workload, traces)
    }

    /// Plans a sweep file that names no other file.
    pub fn from_toml(text: &str) -> Result<Self> {
        Self::new(Recipe::new(SweepSpec::from_toml(text)?)?, None)
    }
}

impl Validation {
    /// Validates every workload.
    pub fn all() -> Result<Vec<Self>> {
        workloads::ALL.iter().map(|workload| workload.validate()).collect()
    }
}

/// The measurements that a modelled sweep rests on, if they were made on its device.
pub fn known_measurements(recipe: &Recipe) -> Vec<Record> {
    if let Some(rows) = crate::fitted::measurements(&recipe.spec) {
        return rows;
    }
    let workload = modelled(&recipe.spec).ok().flatten();
    let Some((workload, device)) = workload.zip(recipe.device.as_ref()) else { return Vec::new() };
    if let Some(calibration) = &recipe.calibration {
        return if calibration.device.equals(device) { calibration.measurements.clone() } else { Vec::new() };
    }
    let is_own_device = Device::named(&workload.describe().device).is_ok_and(|own| own.equals(device));
    // Published power figures can be a tool's estimates, and must not be marked as measured.
    let measured_only = |mut record: Record| {
        record.retain(|name, _| !name.ends_with("_mw"));
        record
    };
    if is_own_device { workload.measurements().into_iter().map(measured_only).collect() } else { Vec::new() }
}
