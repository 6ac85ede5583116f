//! Evaluates a design by really running its benchmark.

use socsweep_bench::{Benchmark, Error, Options};
use socsweep_model::schema::record_of;
use socsweep_model::sweep::Plan;
use socsweep_model::text::plain;
use socsweep_model::{Basis, Invalid, Model, Outcome, Result, number};

pub struct MeasureModel<'a> {
    pub plan: &'a Plan,
    pub stop: &'a (dyn Fn() -> bool + Sync),
}

impl Model for MeasureModel<'_> {
    fn evaluate(&self, design: &[f64], outcome: &mut Outcome) -> Result<()> {
        let (spec, schema) = (&self.plan.recipe.spec, &self.plan.schema);
        let benchmark = Benchmark::named(spec.workload.as_deref().unwrap_or_default())?;
        let options = Options { measure: spec.measure, ..Options::default() };
        match benchmark.measure(&record_of(schema.parameters(), design), &options, self.stop) {
            Ok(row) => {
                outcome
                    .metrics
                    .iter_mut()
                    .zip(schema.metrics())
                    .for_each(|(cell, metric)| *cell = number(&row, &metric.name));
                outcome
                    .notes
                    .extend(["host", "opencl_device"].map(|name| row.get(name).map(plain).unwrap_or_default()));
                outcome.basis = Some(Basis::Measured);
            }
            Err(Error::DoesNotFit(reason)) => {
                outcome.reject(&reason);
                outcome.notes.push(socsweep_bench::host());
            }
            Err(Error::Invalid(fault)) => return Err(fault),
            // With no field, it is the machine's fault and not the sweep's, so the batch is tried again.
            Err(Error::Failed(cause)) => return Err(Invalid::new("", cause)),
        }
        Ok(())
    }

    fn batch_points(&self) -> u64 {
        1
    }
}
