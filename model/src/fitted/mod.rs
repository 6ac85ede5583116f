//! A user's own formulas, with their constants fitted to measurements. See `docs/own-models.md`.

mod group;
mod model;
mod report;
mod rows;

pub use model::FittedModel;
pub use rows::MOST_ROWS;

use crate::{Record, Result};
use socsweep_space::sweep::SweepSpec;
use socsweep_space::sweep::evaluators::{self, Knobs};

/// The model of a spec that has `fit`, with its table in place.
pub fn of_spec(spec: &SweepSpec) -> Result<Option<FittedModel>> {
    let Some(own) = spec.evaluator.as_ref().filter(|own| own.fit.is_some()) else { return Ok(None) };
    FittedModel::new(own, evaluators::build(spec, own, Knobs::Tidied)?.schema.parameters()).map(Some)
}

/// The rows that a sweep's formulas were fitted to.
pub(crate) fn measurements(spec: &SweepSpec) -> Option<Vec<Record>> {
    let own = spec.evaluator.as_ref()?;
    let (table, schema) = (own.fit.as_ref()?, evaluators::build(spec, own, Knobs::Tidied).ok()?.schema);
    Some(rows::Rows::new(table, schema.parameters()).ok()?.measurements(schema.parameters(), schema.metrics()))
}
