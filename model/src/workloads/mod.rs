//! The built-in workloads. A new one is a folder here and a line in [`ALL`].

pub mod autoencoder;
pub mod cordic;
pub mod hopencl;
pub mod kdtree;
pub mod rprop;
pub mod trace;

use crate::error::unknown;
use crate::workload::evaluate_record;
use crate::{Device, Invalid, Record, Result, Setting, Workload};

pub static ALL: &[&dyn Workload] =
    &[&rprop::Rprop, &kdtree::KdTree, &trace::Trace, &hopencl::HOpenCl, &cordic::Cordic, &autoencoder::Autoencoder];

pub fn named(name: &str) -> Result<&'static dyn Workload> {
    let names: Vec<String> = ALL.iter().map(|workload| workload.describe().name).collect();
    let found = names.iter().position(|known| known.eq_ignore_ascii_case(name.trim()));
    found.map(|at| ALL[at]).ok_or_else(|| Invalid::new("workload", unknown("workload", name, names)))
}

/// The workload's model on its own device, as a function from a design to its row.
pub fn evaluator(workload: &dyn Workload) -> Result<impl Fn(Record) -> Result<Record> + use<>> {
    let description = workload.describe();
    let model = workload.model(&Setting::on(Device::named(&description.device)?))?;
    let schema = description.schema();
    Ok(move |design: Record| evaluate_record(&schema, &*model, &design))
}

fn names(list: &[&str]) -> Vec<String> {
    list.iter().map(ToString::to_string).collect()
}
