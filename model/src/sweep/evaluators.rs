//! The user's own evaluators: a table, formulas, or the columns of a command.

use super::axis::{Axis, as_list};
use super::{EvaluatorSpec, Space, SweepSpec};
use crate::error::unknown;
use crate::expr::Expression;
use crate::schema::{STATUS, key_of, position};
use crate::text::plain;
use crate::{Basis, Column, Invalid, Kind, Model, Outcome, Presentation, Record, Result, Role, Schema, limits};
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

pub struct Evaluator {
    pub schema: Schema,
    pub space: Space,
    /// A command is run by the worker, not here.
    pub model: Option<Box<dyn Model>>,
}

pub fn build(spec: &SweepSpec, evaluator: &EvaluatorSpec) -> Result<Evaluator> {
    let (mut parameters, space, metrics, model) = if let Some(rows) = &evaluator.table {
        table(rows, &evaluator.inputs, &spec.space)?
    } else {
        let mut parameters = parameters_of(&spec.space)?;
        let space = Space::parse(&spec.space, &mut parameters)?;
        let (metrics, model) = match &evaluator.formulas {
            Some(texts) => formulas(texts, &parameters).map(|(metrics, model)| (metrics, Some(model)))?,
            None => (command_metrics(spec, &parameters), None),
        };
        (parameters, space, metrics, model)
    };
    for name in &evaluator.problem {
        let fault =
            || Invalid::new("evaluator.problem", unknown("parameter", name, parameters.iter().map(|p| &p.name)));
        let at = position(&parameters, name).ok_or_else(fault)?;
        parameters[at].role = Role::Problem;
    }
    let objectives =
        spec.search.minimize.iter().chain(&spec.search.maximize).filter_map(|name| position(&metrics, name));
    let leading: Vec<usize> = objectives.chain(0..metrics.len()).collect::<IndexSet<_>>().into_iter().collect();
    let name = |rank: usize| leading.get(rank).map_or("", |&at| metrics[at].name.as_str());
    let mut schema = Schema::new(&parameters, &metrics, &[], Presentation::new(name(0), &[], name(1), ""));
    if model.is_none() {
        schema.columns.push(Column::new("log", "Log", Role::Status, Kind::Text));
    }
    for name in &spec.search.maximize {
        if let Some(at) = schema.position(name) {
            schema.columns[at].better = Some(crate::Better::Higher);
        }
    }
    let mut names = IndexSet::new();
    for name in schema.columns.iter().map(|column| &column.name) {
        if name.is_empty() || name.len() > limits::NAME_LENGTH || name.contains(|c: char| c.is_control() || c == ',') {
            return Err(Invalid::new("evaluator", format!("{name:?} cannot be the name of a column")));
        } else if !names.insert(name) {
            return Err(Invalid::new("evaluator", format!("the column name `{name}` is used twice, or is reserved")));
        }
    }
    Ok(Evaluator { schema, space, model })
}

fn within_limit(field: &str, columns: usize) -> Result<()> {
    let fault = || Invalid::new(field, format!("needs from 1 to {} columns", limits::COLUMNS));
    (1..=limits::COLUMNS).contains(&columns).then_some(()).ok_or_else(fault)
}

/// Infers the parameters from the values that `[space]` gives them.
fn parameters_of(space: &Record) -> Result<Vec<Column>> {
    within_limit("space", space.keys().map(|key| key.split(',').count()).sum())?;
    let mut parameters = Vec::new();
    for (key, entry) in space {
        for (slot, name) in key.split(',').map(str::trim).enumerate() {
            let values: Vec<&Value> = match entry {
                Value::Object(range) => range.values().filter(|value| value.is_number()).collect(),
                _ => as_list(entry).iter().filter_map(|item| as_list(item).get(slot)).collect(),
            };
            parameters.push(Column::infer(name, Role::Design, values));
        }
    }
    Ok(parameters)
}

/// Before a command has answered, its metrics are known only from what the sweep asks of them.
fn command_metrics(spec: &SweepSpec, parameters: &[Column]) -> Vec<Column> {
    let constrained = spec.constraints.iter().flat_map(|text| Expression::names(text));
    let named = spec.search.minimize.iter().chain(&spec.search.maximize).cloned().chain(constrained);
    let is_new = |name: &String| {
        position(parameters, name).is_none()
            && !STATUS.contains(&name.as_str())
            && parameters.iter().all(|parameter| parameter.choice_position(name).is_none())
    };
    named.filter(is_new).collect::<IndexSet<_>>().iter().map(|name| Column::metric(name, name, "")).collect()
}

struct Formulas(Vec<(String, Expression)>);

fn formulas(texts: &Record, parameters: &[Column]) -> Result<(Vec<Column>, Box<dyn Model>)> {
    within_limit("evaluator.formulas", texts.len())?;
    let metrics: Vec<Column> = texts.keys().map(|name| Column::metric(name, name, "")).collect();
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

struct Answers {
    by_design: IndexMap<Vec<u64>, Vec<Record>>,
    metrics: Vec<String>,
}

type Parts = (Vec<Column>, Space, Vec<Column>, Option<Box<dyn Model>>);

fn table(rows: &Value, inputs: &[String], restriction: &Record) -> Result<Parts> {
    let rows: Vec<Record> = serde_json::from_value(rows.clone()).unwrap_or_default();
    if rows.is_empty() || rows.len() > limits::LISTED_VALUES {
        return Err(Invalid::new("evaluator.table", format!("must be 1 to {} rows", limits::LISTED_VALUES)));
    }
    within_limit("evaluator.inputs", inputs.len())?;
    let all = crate::learn::infer_columns(&rows).map_err(|fault| fault.within("evaluator.table"))?;
    let mut parameters = crate::learn::select_columns(&all, "evaluator.inputs", inputs)?;
    let is_metric = |column: &&Column| {
        column.is_numeric() && position(&parameters, &column.name).is_none() && !STATUS.contains(&column.name.as_str())
    };
    let metric = |column: &Column| Column { kind: column.kind, ..Column::metric(&column.name, &column.name, "") };
    let metrics: Vec<Column> = all.iter().filter(is_metric).map(metric).collect();
    within_limit("evaluator.table", metrics.len())?;

    let axes =
        restriction.iter().map(|(key, value)| Axis::parse(key, value, &parameters)).collect::<Result<Vec<_>>>()?;
    let mut allowed = Vec::new();
    for axis in &axes {
        if axis.len > limits::LISTED_VALUES as u64 {
            return Err(Invalid::new("space", "an axis is too long to select rows of a table; use a constraint"));
        }
        let row = |at| key_of((0..axis.parameters.len()).map(|slot| axis.cell(at, slot)));
        allowed.push((0..axis.len).map(row).collect::<IndexSet<_>>());
    }
    let mut by_design: IndexMap<Vec<u64>, Vec<Record>> = IndexMap::new();
    let mut designs = Vec::new();
    for row in rows {
        let design = crate::learn::cells_of(&parameters, &row).map_err(|fault| fault.within("evaluator.table"))?;
        let on_axis = |axis: &Axis| key_of(axis.parameters.iter().map(|&at| design[at]));
        if axes.iter().zip(&allowed).all(|(axis, allowed)| allowed.contains(&on_axis(axis))) {
            by_design.entry(key_of(design.iter().copied())).or_default().push(row);
            designs.push(design);
        }
    }
    if designs.is_empty() {
        return Err(Invalid::new("space", "selects no row of the table"));
    }
    let space = Space::listed(designs, &mut parameters)?;
    let answers = Answers { by_design, metrics: metrics.iter().map(|metric| metric.name.clone()).collect() };
    Ok((parameters, space, metrics, Some(Box::new(answers))))
}

impl Model for Answers {
    fn evaluate(&self, design: &[f64], outcome: &mut Outcome) -> Result<()> {
        let rows = self.by_design.get(&key_of(design.iter().copied()));
        let rows = rows.ok_or_else(|| Invalid::new("design", "is not a row of the table"))?;
        // A design measured several times answers with its (lower) median.
        for (cell, name) in outcome.metrics.iter_mut().zip(&self.metrics) {
            let mut values: Vec<f64> =
                rows.iter().map(|row| crate::number(row, name)).filter(|x| !x.is_nan()).collect();
            values.sort_by(f64::total_cmp);
            *cell = values.get(values.len().saturating_sub(1) / 2).copied().unwrap_or(f64::NAN);
        }
        let text = |name: &str| rows[0].get(name).and_then(Value::as_str);
        if rows.iter().all(|row| crate::number(row, "fits") == 0.0) || outcome.metrics.iter().all(|x| x.is_nan()) {
            outcome.reject(text("reason").unwrap_or("the table has no result for this design"));
        }
        outcome.basis = text("basis").and_then(Basis::from_name).or(Some(Basis::Measured));
        Ok(())
    }
}
