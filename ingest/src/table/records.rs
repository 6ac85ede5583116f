//! A table as a record for each row, which is handy for a small one.

use super::columnar::{Columnar, TableOptions, find};
use socsweep_space::{Record, Result};

#[derive(Debug, Clone)]
pub struct Table {
    /// The headers as identifiers: `Time (ms)` becomes `time_ms`.
    pub names: Vec<String>,
    /// The headers as written.
    pub titles: Vec<String>,
    /// An empty cell has no entry.
    pub rows: Vec<Record>,
    /// The line or sheet row that each row came from.
    pub lines: Vec<usize>,
    /// What was skipped or assumed.
    pub notes: Vec<String>,
}

impl From<Columnar> for Table {
    fn from(table: Columnar) -> Self {
        Self {
            names: table.names().map(String::from).collect(),
            rows: (0..table.frame.rows()).map(|row| table.record(row)).collect(),
            lines: table.lines.iter().map(|&line| line as usize).collect(),
            titles: table.titles,
            notes: table.notes,
        }
    }
}

impl Table {
    pub fn read_path(path: &std::path::Path, options: &TableOptions) -> Result<Self> {
        Columnar::read_path(path, options).map(Self::from)
    }

    /// `name` is the place in any error.
    pub fn read(name: &str, bytes: &[u8], options: &TableOptions) -> Result<Self> {
        Columnar::read(name, bytes, options).map(Self::from)
    }

    /// The name of the column that a user means by `wanted`.
    pub fn find(&self, field: &str, wanted: &str) -> Result<&str> {
        find(self.names.iter().map(String::as_str), field, wanted)
    }
}
