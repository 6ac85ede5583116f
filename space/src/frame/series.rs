//! One column of a user's table. Each cell keeps its own type, so one word does not retype the numbers around it.

use crate::packed::Packed;
use crate::text::{json_number, plain};
use crate::{Column, Kind, Role};
use indexmap::IndexSet;
use serde_json::Value;
use std::collections::HashMap;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    Empty,
    Number(f64),
    Flag(bool),
    Text(&'a str),
}

impl<'a> Cell<'a> {
    /// `None` for a list or an object.
    pub fn of(value: &'a Value) -> Option<Self> {
        match value {
            Value::Null => Some(Self::Empty),
            Value::Bool(flag) => Some(Self::Flag(*flag)),
            Value::Number(number) => number.as_f64().map(Self::Number),
            Value::String(text) => Some(Self::Text(text)),
            Value::Array(_) | Value::Object(_) => None,
        }
    }

    pub fn value(self) -> Value {
        match self {
            Self::Empty => Value::Null,
            Self::Number(number) => json_number(number),
            Self::Flag(flag) => flag.into(),
            Self::Text(text) => text.into(),
        }
    }

    /// NaN for an empty cell or a word. Text that spells a number is that number.
    pub fn number(self) -> f64 {
        match self {
            Self::Empty => f64::NAN,
            Self::Number(number) => number,
            Self::Flag(flag) => flag.into(),
            Self::Text(text) => text.trim().parse().ok().filter(|x: &f64| x.is_finite()).unwrap_or(f64::NAN),
        }
    }
}

/// A cell that is not a number is stored as this NaN plus a small code.
const EMPTY: u64 = 0x7FF8_0000_0000_0000;
const FALSE: u64 = EMPTY + 1;
const TRUE: u64 = EMPTY + 2;
const FIRST_TEXT: u64 = EMPTY + 3;
const LAST_TEXT: u64 = EMPTY + u32::MAX as u64;
/// Only this many texts are looked up for repeats, since the look-up table is far larger than the texts.
const SHARED_TEXTS: usize = 256;

#[derive(Debug, Clone, Default)]
pub struct Series {
    pub name: String,
    cells: Packed,
    /// All texts, end to end.
    texts: String,
    ends: Vec<u32>,
    shared: HashMap<String, u64>,
}

impl Series {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn push(&mut self, cell: Cell) {
        let bits = match cell {
            Cell::Number(number) if number.is_finite() => (number + 0.0).to_bits(),
            Cell::Empty | Cell::Number(_) | Cell::Text("") => EMPTY,
            Cell::Flag(flag) => FALSE + u64::from(flag),
            Cell::Text(text) => self.shared.get(text).copied().unwrap_or_else(|| self.add_text(text)),
        };
        self.cells.push_bits(bits);
    }

    fn add_text(&mut self, text: &str) -> u64 {
        let bits = FIRST_TEXT + self.ends.len() as u64;
        self.texts.push_str(text);
        self.ends.push(self.texts.len() as u32);
        if self.shared.len() < SHARED_TEXTS {
            self.shared.insert(text.into(), bits);
        }
        bits
    }

    pub fn get(&self, row: usize) -> Cell<'_> {
        match self.cells.bits(row) {
            EMPTY => Cell::Empty,
            bits @ (FALSE | TRUE) => Cell::Flag(bits == TRUE),
            bits @ FIRST_TEXT..=LAST_TEXT => {
                let at = (bits - FIRST_TEXT) as usize;
                let start = at.checked_sub(1).map_or(0, |before| self.ends[before]);
                Cell::Text(&self.texts[start as usize..self.ends[at] as usize])
            }
            bits => Cell::Number(f64::from_bits(bits)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        (0..self.len()).map(|row| self.get(row))
    }

    /// Whether it is a column of numbers, perhaps with a few words: no more distinct ones than it has numbers.
    pub fn is_numeric(&self) -> bool {
        let numbers = self.iter().filter(|cell| !matches!(cell, Cell::Flag(_)) && !cell.number().is_nan()).count();
        let mut distinct = std::collections::HashSet::new();
        numbers > 0 && !self.words().any(|(_, word)| distinct.insert(word) && distinct.len() > numbers)
    }

    /// The cells that are words, each with its row.
    pub fn words(&self) -> impl Iterator<Item = (usize, &str)> {
        self.iter().enumerate().filter_map(|(row, cell)| match cell {
            Cell::Text(text) if cell.number().is_nan() => Some((row, text)),
            _ => None,
        })
    }

    /// The narrowest column that holds every cell, with choices in their order of appearance.
    pub fn column(&self, role: Role) -> Column {
        let all = |test: fn(Cell) -> bool| self.iter().all(|cell| cell == Cell::Empty || test(cell));
        let kind = match () {
            () if all(|cell| matches!(cell, Cell::Number(x) if x.fract() == 0.0 && x.abs() < 9e15)) => Kind::Integer,
            () if all(|cell| matches!(cell, Cell::Number(_))) => Kind::Number,
            () if all(|cell| matches!(cell, Cell::Flag(_))) => Kind::Boolean,
            () => Kind::Choice,
        };
        let filled = self.iter().filter(|cell| kind == Kind::Choice && *cell != Cell::Empty);
        let choices: IndexSet<String> = filled.map(|cell| plain(&cell.value())).collect();
        Column { choices: choices.into_iter().collect(), ..Column::new(&self.name, &self.name, role, kind) }
    }

    /// The cells under a column that was made by [`Self::column`], whatever the order of its choices now.
    pub fn cells<'a>(&'a self, column: &'a Column) -> impl Iterator<Item = f64> {
        let positions: HashMap<&str, usize> = column.choices.iter().map(String::as_str).zip(0..).collect();
        self.iter().map(move |cell| match column.kind {
            Kind::Choice => positions.get(plain(&cell.value()).as_str()).map_or(f64::NAN, |&at| at as f64),
            _ => cell.number(),
        })
    }
}
