//! Tables as people save them: CSV with any separator, TSV or XLSX, with titles, units and local number formats.

mod cells;
mod layout;
pub(crate) mod number;
mod sheet;

pub use number::Decimal;

use crate::units::Unit;
use socsweep_model::{Invalid, Record, Result, limits};

#[derive(Debug, Clone, Default)]
pub struct TableOptions {
    /// Settles numbers such as `1,234`.
    pub decimal: Option<Decimal>,
    /// The worksheet; the default is the first with a table.
    pub sheet: Option<String>,
}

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

/// One line of a file, split into trimmed cells.
#[derive(Debug, Clone)]
struct Line {
    number: usize,
    cells: Vec<String>,
}

/// A header as an identifier, with its unit as the last word.
pub fn column_name(title: &str) -> String {
    let title = title.trim();
    if title.chars().all(|c| c.is_alphanumeric() || c == '_') {
        return title.into();
    }
    let bracketed = title.strip_suffix([')', ']']).and_then(|rest| rest.rsplit_once(['(', '[']));
    let (stem, unit) = match bracketed.and_then(|(stem, unit)| Some((stem, Unit::named(unit)?))) {
        Some((stem, unit)) => (stem, if unit.suffix == "min" { "minutes" } else { unit.suffix }),
        None => (title, ""),
    };
    let stem = stem.to_lowercase();
    let mut words: Vec<&str> = stem.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if !unit.is_empty() && words.last() != Some(&unit) {
        words.push(unit);
    }
    words.join("_")
}

impl Table {
    pub fn read_path(path: &std::path::Path, options: &TableOptions) -> Result<Self> {
        Self::read(&path.display().to_string(), &crate::read_file(path)?, options)
    }

    /// `name` is the place in any error.
    pub fn read(name: &str, bytes: &[u8], options: &TableOptions) -> Result<Self> {
        let table = if bytes.starts_with(&[0x1f, 0x8b]) {
            Self::from_text(&crate::read_limited(name, flate2::read::MultiGzDecoder::new(bytes))?, options)
        } else if bytes.starts_with(b"PK\x03\x04") {
            sheet::lines(bytes, options.sheet.as_deref()).and_then(|lines| Self::from_lines(lines, None, options))
        } else if bytes.starts_with(&[0xD0, 0xCF, 0x11, 0xE0]) {
            Err(Invalid::new("", "is an old or encrypted Excel file; save it as .xlsx or CSV"))
        } else {
            Self::from_text(bytes, options)
        };
        table.map_err(|fault| fault.within(name))
    }

    fn from_text(bytes: &[u8], options: &TableOptions) -> Result<Self> {
        let text = crate::decode(bytes);
        if text.contains('\0') {
            return Err(Invalid::new("", "is not a text file, a table or a known report"));
        }
        let (separator, lines) = layout::split(&text)?;
        Self::from_lines(lines, Some(separator), options)
    }

    fn from_lines(lines: Vec<Line>, separator: Option<u8>, options: &TableOptions) -> Result<Self> {
        let mut notes = Vec::new();
        let (titles, body) = layout::header_and_body(lines, &mut notes)?;
        if body.len() > limits::LISTED_VALUES {
            return Err(Invalid::new("", format!("has more than {} rows", limits::LISTED_VALUES)));
        }
        let columns = cells::read_columns(&titles, &body, separator, options.decimal)?;
        let row = |at: usize| -> Record {
            let filled = columns.iter().filter(|column| !column.values[at].is_null());
            filled.map(|column| (column.name.clone(), column.values[at].clone())).collect()
        };
        let table = Self {
            rows: (0..body.len()).map(row).collect(),
            lines: body.iter().map(|line| line.number).collect(),
            names: columns.iter().map(|column| column.name.clone()).collect(),
            titles: columns.iter().map(|column| column.title.clone()).collect(),
            notes,
        };
        match table
            .names
            .iter()
            .enumerate()
            .find(|(at, name)| table.names[..*at].iter().any(|n| n.eq_ignore_ascii_case(name)))
        {
            Some((_, name)) => Err(Invalid::new("header", format!("two columns are called `{name}`"))),
            None => Ok(table),
        }
    }

    /// The name of the column that a user means by `wanted`.
    pub fn find(&self, field: &str, wanted: &str) -> Result<&str> {
        let name = column_name(wanted);
        let found = self.names.iter().find(|known| known.eq_ignore_ascii_case(&name));
        found
            .map(String::as_str)
            .ok_or_else(|| Invalid::new(field, socsweep_model::error::unknown("column", wanted, &self.names)))
    }
}
