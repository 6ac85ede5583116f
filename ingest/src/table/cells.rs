//! Gives each column a type, and settles decimal marks from the evidence in the column and the file.

use super::number::{self, Decimal, Readings};
use super::{Line, column_name};
use crate::units::split_name;
use serde_json::Value;
use socsweep_model::error::excerpt;
use socsweep_model::text::json_number;
use socsweep_model::{Invalid, Kind, Result, workloads};
use std::collections::HashMap;
use std::sync::LazyLock;

pub struct TypedColumn {
    pub title: String,
    pub name: String,
    pub values: Vec<Value>,
}

struct RawColumn<'a> {
    title: &'a str,
    cells: Vec<(usize, &'a str)>,
    /// Present if the column is numeric.
    numbers: Option<Vec<Option<Readings>>>,
}

/// Whether a column is known to count things, so that a mark before three digits groups thousands.
fn is_count(name: &str) -> bool {
    static COUNTS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let columns = workloads::ALL.iter().flat_map(|workload| workload.describe().schema().columns);
        let counts = columns.filter(|column| column.kind == Kind::Integer).map(|column| column.name);
        counts.chain(["aluts", "bits", "blocks", "cycles", "elements"].map(String::from)).collect()
    });
    let name = name.to_lowercase();
    COUNTS.iter().any(|count| name == *count || name.ends_with(&format!("_{count}")))
}

/// The one convention that all of `proofs` agree on.
fn agreed(mut proofs: impl Iterator<Item = Decimal>) -> Option<Decimal> {
    let first = proofs.next()?;
    proofs.all(|proof| proof == first).then_some(first)
}

pub fn read_columns(
    titles: &[String],
    body: &[Line],
    separator: Option<u8>,
    chosen: Option<Decimal>,
) -> Result<Vec<TypedColumn>> {
    let named = titles.iter().enumerate().filter(|(_, title)| !column_name(title).is_empty());
    let raw = named.map(|(at, title)| {
        RawColumn::new(title, body.iter().map(|line| (line.number, line.cells[at].as_str())).collect())
    });
    let raw: Vec<RawColumn> = raw.collect::<Result<_>>()?;
    let mut proofs = raw.iter().flat_map(RawColumn::proofs).peekable();
    let has_proofs = proofs.peek().is_some();
    let of_file = agreed(proofs);
    // Semicolons hint at a locale where 1.234 is over a thousand.
    let point_is_natural = of_file.is_none() && separator != Some(b';') && !(has_proofs && separator != Some(b','));
    raw.iter().map(|column| column.typed(chosen, of_file, point_is_natural)).collect()
}

impl<'a> RawColumn<'a> {
    fn new(title: &'a str, cells: Vec<(usize, &'a str)>) -> Result<Self> {
        let numbers: Vec<Option<Readings>> = cells.iter().map(|(_, cell)| number::read(cell)).collect();
        let texts: Vec<_> =
            cells.iter().zip(&numbers).filter(|((_, cell), n)| n.is_none() && !number::is_missing(cell)).collect();
        // Words among numbers make a category, such as 1, 2, `full`; a damaged number does not.
        let is_damaged = |cell: &str| {
            cell.contains(|c: char| c.is_ascii_digit() || c == '#') || cell.to_lowercase().ends_with("inf")
        };
        let damaged = texts.iter().map(|(cell, _)| **cell).find(|(_, cell)| is_damaged(cell));
        let column = Self { title, cells: cells.clone(), numbers: texts.is_empty().then(|| numbers.clone()) };
        match damaged.filter(|_| numbers.iter().flatten().count() >= texts.len()) {
            Some((line, cell)) => Err(column.fault(line, format!("`{}` is not a number", excerpt(cell)))),
            None => Ok(column),
        }
    }

    fn fault(&self, line: usize, message: String) -> Invalid {
        Invalid::new(format!("line {line}, column `{}`", excerpt(self.title)), message)
    }

    fn proofs(&self) -> impl Iterator<Item = Decimal> {
        self.numbers.iter().flatten().flatten().filter_map(Readings::proof)
    }

    fn typed(&self, chosen: Option<Decimal>, of_file: Option<Decimal>, point_is_natural: bool) -> Result<TypedColumn> {
        let mut name = column_name(self.title);
        let Some(numbers) = &self.numbers else {
            return Ok(TypedColumn { title: self.title.into(), name, values: self.texts() });
        };
        let header_unit = split_name(&name).1;
        let unit = header_unit.or_else(|| numbers.iter().flatten().find_map(|readings| readings.unit));
        let (of_column, is_count) = (agreed(self.proofs()), is_count(&name));
        let is_mixed = of_column.is_none() && self.proofs().next().is_some();
        let value = |(&(line, cell), readings): (&(usize, &str), &Option<Readings>)| {
            let Some(readings) = readings else { return Ok(Value::Null) };
            let number = match (readings.point, readings.comma) {
                (Some(point), Some(comma)) if point != comma => match chosen.or(of_column) {
                    _ if is_count && (point.fract() != 0.0 || comma.fract() != 0.0) => Some(if point.fract() == 0.0 { point } else { comma }),
                    Some(decimal) => readings.under(decimal),
                    None if is_mixed => None,
                    None => of_file.and_then(|decimal| readings.under(decimal)).or((point_is_natural && cell.contains('.')).then_some(point)),
                }
                .ok_or_else(|| self.fault(line, format!("`{cell}` could be {point} or {comma}; say which with `--decimal point` or `--decimal comma`")))?,
                (point, comma) => point.or(comma).unwrap_or_default(),
            };
            let converted = match readings.unit.zip(unit) {
                Some((own, unit)) => own
                    .convert(number, unit)
                    .ok_or_else(|| self.fault(line, format!("`{cell}` is not in {}", unit.suffix)))?,
                None => number,
            };
            Ok(json_number(converted))
        };
        let values = self.cells.iter().zip(numbers).map(value).collect::<Result<_>>()?;
        if let Some(unit) = unit.filter(|_| header_unit.is_none()) {
            name = column_name(&format!("{name} ({})", unit.suffix));
        }
        Ok(TypedColumn { title: self.title.into(), name, values })
    }

    /// Booleans if all cells are; otherwise texts, each spelt as it first appears.
    fn texts(&self) -> Vec<Value> {
        let boolean = |cell: &str| match cell.to_lowercase().as_str() {
            "true" | "yes" | "wahr" | "vrai" => Some(true),
            "false" | "no" | "falsch" | "faux" => Some(false),
            _ => None,
        };
        let is_boolean = self.cells.iter().all(|(_, cell)| number::is_missing(cell) || boolean(cell).is_some());
        let mut spellings = HashMap::new();
        let mut value = |cell: &'a str| match cell {
            _ if is_boolean => boolean(cell).into(),
            "" => Value::Null,
            _ => (*spellings.entry(cell.to_lowercase()).or_insert(cell)).into(),
        };
        self.cells.iter().map(|(_, cell)| value(cell)).collect()
    }
}
