//! Builds a chunk row by row.

use super::format::{CODED, MAGIC, PLAIN, RUNS};
use crate::schema::cell_of;
use crate::text::plain;
use crate::{Column, Kind, Record};
use indexmap::IndexSet;

/// Most cells repeat the row before, so a column is gathered as runs and costs one comparison a row.
struct Growing {
    name: String,
    values: Vec<u64>,
    starts: Vec<u32>,
    texts: IndexSet<String>,
}

pub struct ChunkWriter {
    rows: u32,
    previous: Vec<u64>,
    columns: Vec<Growing>,
}

impl ChunkWriter {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut writer = Self { rows: 0, previous: Vec::new(), columns: Vec::new() };
        names.into_iter().for_each(|name| writer.add_column(name));
        writer
    }

    /// Adds a column after the others, empty in the rows so far.
    pub fn add_column(&mut self, name: &str) {
        let empty = f64::NAN.to_bits();
        self.previous.push(empty);
        self.columns.push(Growing { name: name.into(), values: vec![empty], starts: vec![0], texts: IndexSet::new() });
    }

    pub fn rows(&self) -> u64 {
        self.rows.into()
    }

    /// The cell that stands for `text` in a text column.
    pub fn text_cell(&mut self, column: usize, text: &str) -> f64 {
        if text.is_empty() {
            return f64::NAN;
        }
        let texts = &mut self.columns[column].texts;
        let previous = f64::from_bits(self.previous[column]);
        if !previous.is_nan() && texts[previous as usize] == text {
            return previous;
        }
        texts.get_index_of(text).unwrap_or_else(|| texts.insert_full(text.into()).0) as f64
    }

    pub fn push(&mut self, cells: &[f64]) {
        for ((column, previous), cell) in self.columns.iter_mut().zip(&mut self.previous).zip(cells) {
            let bits = cell.to_bits();
            if bits != *previous {
                *previous = bits;
                column.values.push(bits);
                column.starts.push(self.rows);
            }
        }
        self.rows += 1;
    }

    /// Adds a row of named values; one that its column cannot hold is an empty cell.
    pub fn push_record(&mut self, columns: &[Column], record: &Record) {
        let cell = |(at, column): (usize, &Column)| match record.get(&column.name) {
            Some(value) if column.kind == Kind::Text => self.text_cell(at, &plain(value)),
            _ => cell_of(column, record),
        };
        let cells: Vec<f64> = columns.iter().enumerate().map(cell).collect();
        self.push(&cells);
    }

    pub fn finish(self) -> Vec<u8> {
        let rows = self.rows as usize;
        let size: usize = self.columns.iter().map(|column| (column.values.len() * 12).min(rows * 8) + 64).sum();
        let mut bytes = Vec::with_capacity(size);
        bytes.extend(MAGIC);
        put_count(&mut bytes, rows);
        put_count(&mut bytes, self.columns.len());
        for column in self.columns {
            column.encode(rows, &mut bytes);
        }
        bytes
    }
}

fn put_count(bytes: &mut Vec<u8>, count: usize) {
    bytes.extend((count as u32).to_le_bytes());
}

fn put_text(bytes: &mut Vec<u8>, text: &str) {
    put_count(bytes, text.len());
    bytes.extend(text.as_bytes());
}

impl Growing {
    fn encode(mut self, rows: usize, bytes: &mut Vec<u8>) {
        self.starts.push(rows as u32);
        // The first run is the empty one that the column began with, and often has no rows.
        let first = usize::from(self.starts[1] == 0);
        let (values, ends) = (&self.values[first..], &self.starts[first + 1..]);
        let coded = if values.len() * 12 > rows && values.len() > 1 { code(values) } else { None };
        let (encoding, length) = match &coded {
            Some((table, _)) => (CODED, rows + table.len() * 8),
            None if values.len() * 12 < rows * 8 || values.len() == 1 => (RUNS, values.len() * 12),
            None => (PLAIN, rows * 8),
        };
        put_text(bytes, &self.name);
        bytes.push(encoding);
        put_count(bytes, self.texts.len());
        self.texts.iter().for_each(|text| put_text(bytes, text));
        put_count(bytes, length);
        let begin = bytes.len();
        if let Some((table, codes)) = coded {
            codes.iter().zip(ends).for_each(|(&code, &end)| bytes.resize(begin + end as usize, code));
            bytes.extend(table.iter().flat_map(|cell| cell.to_le_bytes()));
        } else if encoding == RUNS {
            for (value, end) in values.iter().zip(ends) {
                bytes.extend_from_slice(&value.to_le_bytes());
                bytes.extend_from_slice(&end.to_le_bytes());
            }
        } else if values.len() == rows {
            bytes.extend(values.iter().flat_map(|cell| cell.to_le_bytes()));
        } else {
            for (value, &end) in values.iter().zip(ends) {
                while bytes.len() < begin + end as usize * 8 {
                    bytes.extend_from_slice(&value.to_le_bytes());
                }
            }
        }
    }
}

/// A table of the distinct values and each value's position in it, if there are at most 256.
fn code(values: &[u64]) -> Option<(Vec<u64>, Vec<u8>)> {
    const SLOTS: usize = 1024;
    let mut slots = [None::<u8>; SLOTS];
    let mut table: Vec<u64> = Vec::new();
    let mut codes = Vec::with_capacity(values.len());
    for &value in values {
        let mut slot = ((value ^ value >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 54) as usize;
        codes.push(loop {
            match slots[slot] {
                Some(code) if table[code as usize] == value => break code,
                Some(_) => slot = (slot + 1) % SLOTS,
                None => {
                    slots[slot] = Some(u8::try_from(table.len()).ok()?);
                    table.push(value);
                }
            }
        });
    }
    Some((table, codes))
}
