//! The expressions of constraints, filters and formulas.
//!
//! An empty cell is NaN and makes what is computed from it unknown, as NULL does in SQL.

mod node;
mod parse;
mod token;

use crate::{Column, Invalid, Result};
use node::Node;

#[derive(Debug, Clone)]
pub struct Expression {
    pub text: String,
    /// The positions of the columns that it reads.
    pub reads: Vec<usize>,
    /// It reads nothing but parameters, so it can be checked before evaluating a design.
    pub parameters_only: bool,
    root: Node,
}

impl Expression {
    /// An expression of any type. Faults are reported for `field`.
    pub fn formula(field: &str, text: &str, columns: &[Column]) -> Result<Self> {
        Self::parse(field, text, columns, false)
    }

    /// An expression that is true or false.
    pub fn condition(field: &str, text: &str, columns: &[Column]) -> Result<Self> {
        Self::parse(field, text, columns, true)
    }

    fn parse(field: &str, text: &str, columns: &[Column], is_condition: bool) -> Result<Self> {
        let (root, reads) = parse::parse(text, columns, is_condition)
            .map_err(|message| Invalid::new(field, format!("in `{}`: {message}", crate::error::excerpt(text))))?;
        let parameters_only = reads.iter().all(|&at| columns[at].is_parameter());
        Ok(Self { text: text.into(), reads, parameters_only, root })
    }

    /// The names in `text` that could be columns.
    pub fn names(text: &str) -> Vec<String> {
        parse::free_names(text)
    }

    /// The columns that it adds up, if that is all it does.
    pub fn summands(&self) -> Option<Vec<usize>> {
        self.root.summands()
    }

    /// Each column that it holds above or below a number, with that number.
    pub fn bounds(&self) -> Vec<(usize, f64)> {
        self.root.bounds()
    }

    pub fn value(&self, cells: &[f64]) -> f64 {
        self.root.value(cells)
    }

    /// The value on each of `rows` rows. `column` gives a column's cells by position.
    pub fn values(&self, rows: usize, column: &dyn Fn(usize) -> Vec<f64>) -> Vec<f64> {
        self.root.values(rows, column)
    }

    pub fn holds(&self, cells: &[f64]) -> bool {
        self.accepts(self.value(cells), || self.reads.iter().any(|&at| cells[at].is_nan()))
    }

    /// Clears `keep` for the rows where the condition fails. `column` gives a column's cells by position.
    pub fn filter(&self, keep: &mut [bool], column: &dyn Fn(usize) -> Vec<f64>) {
        let values = self.root.values(keep.len(), column);
        let inputs = std::cell::LazyCell::new(|| self.reads.iter().map(|&at| column(at)).collect::<Vec<_>>());
        for (row, (keep, value)) in keep.iter_mut().zip(values).enumerate() {
            *keep &= self.accepts(value, || inputs.iter().any(|cells| cells[row].is_nan()));
        }
    }

    /// A condition on a parameter that does not apply to a point leaves the point alone; a missing metric fails.
    #[inline]
    fn accepts(&self, value: f64, reads_empty_cell: impl FnOnce() -> bool) -> bool {
        if value.is_nan() { self.parameters_only && reads_empty_cell() } else { value != 0.0 }
    }
}

/// The items of a comma-separated list. A comma inside brackets, as in `max(a, b)`, does not separate.
pub fn split_list(text: &str) -> Vec<String> {
    let mut depth = 0usize;
    let separates = |c: char| {
        depth = if c == '(' || c == '[' { depth + 1 } else { depth.saturating_sub(usize::from(c == ')' || c == ']')) };
        c == ',' && depth == 0
    };
    text.split(separates).map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
}
