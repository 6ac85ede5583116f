//! Records as CSV, in a form that no spreadsheet takes for formulas.

use crate::Record;
use crate::text::{plain, spreadsheet_safe};
use indexmap::IndexSet;
use serde_json::Value;
use std::io;

pub struct CsvWriter<W: io::Write> {
    writer: csv::Writer<W>,
    names: Vec<String>,
}

/// The kind of an error tells a closed pipe from a full disk.
fn cause(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

impl<W: io::Write> CsvWriter<W> {
    /// Writes the header.
    pub fn new(names: impl IntoIterator<Item = String>, out: W) -> io::Result<Self> {
        let (mut writer, names) = (csv::Writer::from_writer(out), Vec::from_iter(names));
        writer.write_record(names.iter().map(|name| spreadsheet_safe(name))).map_err(cause)?;
        Ok(Self { writer, names })
    }

    pub fn write(&mut self, row: &Record) -> io::Result<()> {
        let cell = |name: &String| match row.get(name) {
            Some(Value::String(text)) => spreadsheet_safe(text),
            other => other.map(plain).unwrap_or_default(),
        };
        self.writer.write_record(self.names.iter().map(cell)).map_err(cause)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// CSV with a column for every key of the rows.
pub fn to_csv(rows: &[Record]) -> String {
    let (names, mut bytes) = (rows.iter().flat_map(Record::keys).cloned().collect::<IndexSet<_>>(), Vec::new());
    let write =
        |mut writer: CsvWriter<_>| rows.iter().try_for_each(|row| writer.write(row)).and_then(|()| writer.finish());
    CsvWriter::new(names, &mut bytes).and_then(write).expect("lines of equal length can be written to memory");
    String::from_utf8_lossy(&bytes).into_owned()
}
