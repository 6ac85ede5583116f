//! Turns what a command or a person reports into a trial's finding, and judges it by the sweep's limits.

use super::plan::Plan;
use crate::feasibility::{self, Verdict};
use crate::metrics::is_column_name;
use crate::schema::{STATUS, cell_of};
use crate::text::plain;
use crate::trial::{Finding, TrialState};
use crate::{Basis, Outcome, Record, Role, known_metrics, limits, number};
use serde_json::Value;
use socsweep_space::sweep::EvaluatorKind;

impl Plan {
    /// The reported metrics that the objectives and the constraints need, and that `results` lacks.
    pub fn missing_metrics(&self, results: &Record) -> Vec<&str> {
        let constrained = self.constraints.iter().flat_map(|constraint| constraint.reads.iter().copied());
        let needed = self.formulas.sources(self.objectives.iter().map(|objective| objective.column).chain(constrained));
        let columns =
            needed.into_iter().map(|at| &self.schema.columns[at]).filter(|column| column.role == Role::Metric);
        columns.filter(|column| cell_of(column, results).is_nan()).map(|column| column.name.as_str()).collect()
    }

    /// What an answer says of its design, under the sweep's own names. It is not judged yet.
    pub fn finding(&self, answer: &Record) -> Finding {
        let mut results = Record::new();
        for (name, value) in answer.iter().filter(|(name, value)| is_column_name(name) && !value.is_null()) {
            let column = self.schema.position(name).map(|at| &self.schema.columns[at]);
            let is_kept = match column {
                Some(column)
                    if column.is_parameter() || self.schema.presentation.formulas.contains_key(&column.name) =>
                {
                    false
                }
                Some(column) if column.role == Role::Status => STATUS.contains(&column.name.as_str()),
                _ => !value.is_array() && !value.is_object() && results.len() < 2 * limits::COLUMNS,
            };
            if is_kept {
                results.insert(column.map_or(name, |column| &column.name).clone(), value.clone());
            }
        }
        let cause = match feasibility::of_record(&results) {
            Verdict::Failed(cause) => Some(cause),
            Verdict::Built | Verdict::Pending => None,
        };
        let basis = results.get("basis").and_then(Value::as_str).and_then(Basis::from_name);
        let has_numbers = results.iter().any(|(name, value)| value.is_number() && name != "fits")
            || self.schema.metrics().iter().any(|metric| !number(&results, &metric.name).is_nan());
        results.insert("basis".into(), basis.or(has_numbers.then_some(Basis::Measured)).map(Basis::name).into());
        results.insert("fits".into(), cause.is_none().into());
        if let Some(cause) = cause {
            results.entry("reason").or_insert(cause.into());
        }
        Finding::of_row(results)
    }

    /// Says whether a design that built fits the device and meets the constraints. It may be judged again.
    pub fn judge(&self, design: &Record, mut finding: Finding) -> Finding {
        if finding.state != TrialState::Done {
            return finding;
        }
        let results = &mut finding.results;
        let remark = results
            .insert("fits".into(), true.into())
            .filter(|fitted| fitted != false)
            .and(results.get("reason").map(plain));
        let row: Record = design.clone().into_iter().chain(results.clone()).collect();
        let mut cells: Vec<f64> = self.schema.columns.iter().map(|column| cell_of(column, &row)).collect();
        self.formulas.fill(&mut cells);
        let mut outcome = Outcome::new(0);
        self.check_capacities(&cells, &mut outcome);
        // A command may report resources that the sweep never named.
        let device = self.recipe.device.as_ref().filter(|_| self.kind() != EvaluatorKind::Modelled);
        for name in results.keys().filter(|name| self.schema.position(name).is_none()) {
            if let Some(capacity) = device.and_then(|device| known_metrics::capacity(device, name)) {
                outcome.require(name, number(results, name), capacity);
            }
        }
        if let Some(constraint) = self.broken(false, &cells, &mut 0).filter(|_| outcome.fits) {
            outcome.reject(&format!("breaks the constraint `{}`", constraint.text));
        }
        results.insert("fits".into(), outcome.fits.into());
        results.insert(
            "reason".into(),
            remark.filter(|remark| outcome.fits && !remark.is_empty()).unwrap_or(outcome.reason).into(),
        );
        finding
    }

    /// The numbers among a trial's results that the sweep has no column for yet.
    pub fn new_metrics(&self, results: &Record) -> Vec<String> {
        let is_new = |name: &&String| self.schema.position(name).is_none() && number(results, name).is_finite();
        results.keys().filter(is_new).take(limits::COLUMNS).cloned().collect()
    }
}
