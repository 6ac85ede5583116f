//! Evaluates a design by really running its benchmark.

use crate::command;
use socsweep_bench::{Benchmark, Error, Options, TraceSource};
use socsweep_model::sweep::Plan;
use socsweep_model::template::fill_text;
use socsweep_model::text::plain;
use socsweep_model::trial::Finding;
use socsweep_model::{Failure, Record, Result};

pub fn measure(plan: &Plan, design: &Record, stop: &(dyn Fn() -> bool + Sync)) -> Result<Finding, Failure> {
    let (spec, schema) = (&plan.recipe.spec, &plan.schema);
    let knobs = design.iter().map(|(name, value)| (name.clone(), vec![plain(value)])).collect();
    let aocx = spec.aocx.as_ref().map(|path| command::folder(&plan.recipe).join(fill_text(path, &knobs)));
    let options = Options {
        measure: spec.measure,
        aocx,
        traces: Some(TraceSource(socsweep_engine::traces_of(&plan.recipe))),
        data: None,
    };
    match Benchmark::named(spec.evaluator_name())?.measure(design, &options, stop) {
        Ok(mut row) => {
            row.retain(|name, _| schema.position(name).is_some_and(|at| !schema.columns[at].is_parameter()));
            row.insert("fits".into(), true.into());
            Ok(Finding::of_row(row))
        }
        Err(Error::DoesNotFit(reason)) => {
            let mut finding = Finding::failed(&reason);
            finding.results.insert("host".into(), socsweep_bench::host().into());
            Ok(finding)
        }
        Err(Error::Invalid(faults)) => Err(Failure::Input(faults)),
        Err(Error::Failed(cause)) => Err(Failure::Passing(cause)),
    }
}
