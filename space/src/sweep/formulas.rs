//! The formula evaluator.

use crate::expr::Expression;
use crate::text::plain;
use crate::{Basis, Column, Invalid, Model, Outcome, Record, Result, known_metrics};

struct Formulas(Vec<(String, Expression)>);

pub fn formulas(texts: &Record, parameters: &[Column]) -> Result<(Vec<Column>, Box<dyn Model>)> {
    let metrics: Vec<Column> = texts.keys().map(|name| known_metrics::column(name)).collect();
    let columns = [parameters, &metrics].concat();
    let mut faults = Invalid::default();
    let mut parsed = Vec::new();
    for (at, (name, text)) in texts.iter().enumerate() {
        // A formula sees the parameters and the formulas above it.
        let visible = &columns[..parameters.len() + at];
        let formula = Expression::formula(&format!("evaluator.formulas.{name}"), &plain(text), visible);
        parsed.extend(faults.keep(formula).map(|formula| (name.clone(), formula)));
    }
    faults.into_result()?;
    Ok((metrics, Box::new(Formulas(parsed))))
}

impl Model for Formulas {
    fn evaluate(&self, design: &[f64], outcome: &mut Outcome) -> Result<()> {
        let mut cells = design.to_vec();
        for (at, (name, formula)) in self.0.iter().enumerate() {
            let value = formula.value(&cells);
            cells.push(value);
            if value.is_finite() {
                outcome.metrics[at] = value;
            } else if outcome.fits {
                outcome.reject(&format!("the formula for `{name}` has no finite value here"));
            }
        }
        outcome.basis = Some(Basis::Assumed);
        Ok(())
    }
}
