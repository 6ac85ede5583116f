//! Measurements that belong on a line chart.

use super::frame::{Frame, MOST_SERIES};
use super::{Point, Series};
use socsweep_model::feasibility::{self, Verdict};
use socsweep_model::schema::design_of;
use socsweep_model::{Basis, Record, number};

/// Adds each record that is of a swept design, at the held values, and within the filters.
pub fn add(frame: &Frame, records: &[Record], [x, y]: [usize; 2], series_columns: &[usize], series: &mut Vec<Series>) {
    let (schema, parameters) = (frame.schema, frame.schema.parameters());
    let formulas = schema.formulas().unwrap_or_default();
    for record in records.iter().filter(|record| feasibility::of_record(record) == Verdict::Built) {
        let Ok(mut cells) = design_of(parameters, record) else { continue };
        cells.extend(schema.columns[parameters.len()..].iter().map(|column| number(record, &column.name)));
        formulas.fill(&mut cells);
        let is_swept = |at: usize| {
            let within = |swept: &socsweep_model::Swept| match at == x || swept.values.is_empty() {
                true => (swept.min..=swept.max).contains(&cells[at]),
                false => swept.values.contains(&cells[at]),
            };
            cells[at].is_nan() || parameters[at].swept.as_ref().is_some_and(within)
        };
        let belongs = (0..parameters.len()).all(is_swept)
            && frame.selection.pins.iter().all(|&(at, value)| cells[at] == value || cells[at].is_nan())
            && frame.selection.conditions.iter().all(|condition| condition.holds(&cells));
        if belongs && cells[x].is_finite() && cells[y].is_finite() {
            let own =
                frame.empty_series(series_columns, &series_columns.iter().map(|&at| cells[at]).collect::<Vec<_>>());
            let name = own.name.clone();
            if series.len() < MOST_SERIES && series.iter().all(|series| series.name != name) {
                series.push(own);
            }
            if let Some(series) = series.iter_mut().find(|series| series.name == name) {
                series.measured.push(Point { basis: Some(Basis::Measured), ..Point::at(cells[x], cells[y]) });
            }
        }
    }
}
