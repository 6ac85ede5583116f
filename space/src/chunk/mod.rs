//! The results of one batch, column by column. This is the stored format, described in `docs/architecture.md`.
//!
//! A chunk names its columns, and a column is decoded only when it is asked for.

mod format;
mod write;

pub use write::ChunkWriter;

use crate::{Column, Kind, Record};
use format::{CODED, MAGIC, PLAIN, RUNS};
use std::ops::Range;
use std::sync::Arc;

#[derive(Debug)]
struct Stored {
    name: String,
    encoding: u8,
    /// What the cells of a text column point into.
    texts: Vec<String>,
    payload: Range<usize>,
}

/// Cheap to clone.
#[derive(Debug, Clone)]
pub struct Chunk {
    rows: usize,
    bytes: Arc<Vec<u8>>,
    columns: Arc<Vec<Stored>>,
    /// Columns computed from the stored ones, which they hide. They are not part of the bytes.
    computed: Vec<(String, Arc<[f64]>)>,
}

struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    fn span(&mut self, length: usize) -> Option<Range<usize>> {
        let span = self.at..self.at.checked_add(length).filter(|&end| end <= self.bytes.len())?;
        self.at = span.end;
        Some(span)
    }

    fn count(&mut self) -> Option<usize> {
        Some(u32::from_le_bytes(self.bytes[self.span(4)?].try_into().ok()?) as usize)
    }

    fn sized(&mut self) -> Option<Range<usize>> {
        self.count().and_then(|length| self.span(length))
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.bytes[self.sized()?].to_vec()).ok()
    }
}

fn cells(bytes: &[u8]) -> impl Iterator<Item = f64> {
    bytes.as_chunks().0.iter().map(|cell| f64::from_le_bytes(*cell))
}

fn run(bytes: &[u8; 12]) -> (f64, usize) {
    let [cell @ .., a, b, c, d] = *bytes;
    (f64::from_le_bytes(cell), u32::from_le_bytes([a, b, c, d]) as usize)
}

impl Chunk {
    /// `None` if the bytes are not a whole chunk.
    pub fn decode(bytes: Vec<u8>) -> Option<Self> {
        let mut reader = Reader { bytes: &bytes, at: MAGIC.len() };
        bytes.starts_with(MAGIC).then_some(())?;
        let rows = reader.count()?;
        let mut columns = Vec::new();
        for _ in 0..reader.count()? {
            let name = reader.text()?;
            let encoding = bytes[reader.span(1)?][0];
            let texts = (0..reader.count()?).map(|_| reader.text()).collect::<Option<_>>()?;
            let payload = reader.sized()?;
            let is_whole = match encoding {
                PLAIN => payload.len() == rows * 8,
                RUNS => bytes[payload.clone()].as_chunks().0.last().map_or(0, |last| run(last).1) == rows,
                CODED => payload.len() >= rows,
                _ => false,
            };
            columns.push(is_whole.then_some(Stored { name, encoding, texts, payload })?);
        }
        Some(Self { rows, bytes: Arc::new(bytes), columns: Arc::new(columns), computed: Vec::new() })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Adds a column with a cell for each row.
    pub fn add_computed(&mut self, name: &str, cells: Vec<f64>) {
        self.computed.push((name.into(), cells.into()));
    }

    fn computed(&self, name: &str) -> Option<&[f64]> {
        self.computed.iter().find(|(known, _)| known == name).map(|(_, cells)| &cells[..])
    }

    fn stored(&self, name: &str) -> Option<(&Stored, &[u8])> {
        let stored = self.columns.iter().find(|stored| stored.name == name)?;
        Some((stored, &self.bytes[stored.payload.clone()]))
    }

    /// All cells of a column; empty cells if the chunk lacks it.
    pub fn column(&self, name: &str) -> Vec<f64> {
        if let Some(cells) = self.computed(name) {
            return cells.to_vec();
        }
        match self.stored(name) {
            None => vec![f64::NAN; self.rows],
            Some((Stored { encoding: PLAIN, .. }, payload)) => cells(payload).collect(),
            Some((Stored { encoding: CODED, .. }, payload)) => {
                let mut table = [f64::NAN; 256];
                table.iter_mut().zip(cells(&payload[self.rows..])).for_each(|(slot, cell)| *slot = cell);
                payload[..self.rows].iter().map(|&code| table[code as usize]).collect()
            }
            Some((_, payload)) => {
                let mut column = Vec::with_capacity(self.rows);
                for (cell, end) in payload.as_chunks().0.iter().map(run) {
                    column.resize(end.min(self.rows), cell);
                }
                column
            }
        }
    }

    /// The one cell that all rows share, if the column is constant in this chunk.
    pub fn constant(&self, name: &str) -> Option<f64> {
        match self.stored(name) {
            _ if self.computed(name).is_some() => None,
            None => Some(f64::NAN),
            Some((Stored { encoding: RUNS, .. }, payload)) => payload.try_into().ok().map(|only| run(only).0),
            Some(_) => None,
        }
    }

    pub fn cell(&self, name: &str, row: usize) -> f64 {
        if let Some(cells) = self.computed(name) {
            return cells.get(row).copied().unwrap_or(f64::NAN);
        }
        let nth = |bytes: &[u8], at: usize| bytes.as_chunks().0.get(at).map(|cell| f64::from_le_bytes(*cell));
        let cell = self.stored(name).filter(|_| row < self.rows).and_then(|(stored, payload)| match stored.encoding {
            PLAIN => nth(payload, row),
            CODED => nth(&payload[self.rows..], payload[row] as usize),
            _ => {
                let runs = payload.as_chunks().0;
                runs.get(runs.partition_point(|bytes| run(bytes).1 <= row)).map(|bytes| run(bytes).0)
            }
        });
        cell.unwrap_or(f64::NAN)
    }

    /// The texts that the cells of a choice or text column point into.
    pub fn labels<'a>(&'a self, column: &'a Column) -> &'a [String] {
        match self.stored(&column.name) {
            Some((stored, _)) if column.kind == Kind::Text => &stored.texts,
            _ => &column.choices,
        }
    }

    /// One row as a flat JSON object.
    pub fn record<'a>(&self, columns: impl IntoIterator<Item = &'a Column>, row: usize) -> Record {
        let entry = |column: &Column| {
            let cell = self.cell(&column.name, row);
            let value = if column.kind == Kind::Text {
                let text = self.labels(column).get(cell as usize).filter(|_| !cell.is_nan());
                text.map_or("", String::as_str).into()
            } else {
                column.value(cell)
            };
            (column.name.clone(), value)
        };
        columns.into_iter().map(entry).collect()
    }
}
