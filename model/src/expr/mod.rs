//! The expressions of constraints, filters and formulas.
//!
//! An empty cell is NaN and makes what is computed from it unknown, as NULL does in SQL.

mod parse;
mod token;

use crate::{Column, Invalid, Result};

#[derive(Debug, Clone)]
enum Node {
    Constant(f64),
    Cell(usize),
    Unary(fn(f64) -> f64, Box<Node>),
    Binary(Operator, Box<Node>, Box<Node>),
    Choose(Box<[Node; 3]>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Min,
    Max,
}

impl Operator {
    #[inline(always)]
    fn apply(self, a: f64, b: f64) -> f64 {
        let holds = |x: f64| x != 0.0 && !x.is_nan();
        match self {
            Self::Or if holds(a) || holds(b) => 1.0,
            Self::And if a == 0.0 || b == 0.0 => 0.0,
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Or => 0.0,
            Self::And => 1.0,
            Self::Equal => f64::from(close(a, b)),
            Self::Unequal => f64::from(!close(a, b)),
            Self::Less => f64::from(a < b && !close(a, b)),
            Self::AtMost => f64::from(a < b || close(a, b)),
            Self::Greater => f64::from(a > b && !close(a, b)),
            Self::AtLeast => f64::from(a > b || close(a, b)),
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Remainder => a % b,
            Self::Power => libm::pow(a, b),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
        }
    }
}

/// Equality up to rounding, so that `0.1 + 0.2 <= 0.3` holds.
#[inline(always)]
fn close(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() <= 2.0 * f64::EPSILON * a.abs().min(b.abs())
}

fn choose(condition: f64, yes: f64, no: f64) -> f64 {
    match condition {
        0.0 => no,
        unknown if unknown.is_nan() => unknown,
        _ => yes,
    }
}

impl Node {
    fn value(&self, cells: &[f64]) -> f64 {
        match self {
            Self::Constant(number) => *number,
            Self::Cell(at) => cells[*at],
            Self::Unary(function, inner) => function(inner.value(cells)),
            Self::Binary(operator, a, b) => operator.apply(a.value(cells), b.value(cells)),
            Self::Choose(parts) => choose(parts[0].value(cells), parts[1].value(cells), parts[2].value(cells)),
        }
    }

    fn values(&self, rows: usize, column: &dyn Fn(usize) -> Vec<f64>) -> Vec<f64> {
        let values = |node: &Node| node.values(rows, column);
        match self {
            Self::Constant(number) => vec![*number; rows],
            Self::Cell(at) => column(*at),
            Self::Unary(function, inner) => values(inner).into_iter().map(function).collect(),
            Self::Binary(operator, a, b) => match **b {
                Self::Constant(b) => values(a).into_iter().map(|a| operator.apply(a, b)).collect(),
                _ => values(a).into_iter().zip(values(b)).map(|(a, b)| operator.apply(a, b)).collect(),
            },
            Self::Choose(parts) => {
                let (yes, no) = (values(&parts[1]), values(&parts[2]));
                values(&parts[0]).into_iter().enumerate().map(|(row, c)| choose(c, yes[row], no[row])).collect()
            }
        }
    }
}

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

    pub fn value(&self, cells: &[f64]) -> f64 {
        self.root.value(cells)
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
