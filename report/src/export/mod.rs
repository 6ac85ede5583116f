//! Tables as CSV, Parquet and LaTeX.

mod csv;
mod latex;
mod parquet;

pub use csv::text_cell as csv_text;
pub(crate) use latex::escape as latex_text;

use crate::results::Part;
use crate::row_set::RowSet;
use crate::rows::{MOST_SORTED_ROWS, RowQuery, each_ranked, select};
use crate::{Result, Results, RowId, Selection};
use socsweep_model::{Column, Invalid};
use std::io::Write;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TableFormat {
    Csv,
    Parquet,
    Latex,
}

enum Rows {
    Streamed(Selection),
    /// Few enough to hold, in their order.
    Listed(Vec<RowId>),
    /// A large front, in the order of storage.
    Marked(RowSet),
}

impl Rows {
    fn of(results: &Results, query: &RowQuery, is_latex: bool) -> Result<Self> {
        let is_ordered = is_latex || query.sort.is_some();
        if !is_ordered && (query.front || query.best) {
            return Self::ranked(results, query);
        } else if !is_ordered && query.limit.is_none() && query.offset == 0 {
            return Ok(Self::Streamed(query.selection(results)?));
        }
        let most = if is_latex { latex::MOST_ROWS } else { MOST_SORTED_ROWS };
        let reach = (most + 1).saturating_sub(if query.sort.is_some() { query.offset } else { 0 });
        let (_, rows) = select(results, query, query.limit.unwrap_or(reach).min(reach))?;
        if rows.len() >= reach {
            let message = format!("this export holds at most {most} rows; add a filter or a limit");
            return Err(Invalid::new("limit", message).into());
        }
        Ok(Self::Listed(rows.into_iter().map(|row| row.0).collect()))
    }

    fn ranked(results: &Results, query: &RowQuery) -> Result<Self> {
        let (mut listed, mut marked, mut count) = (Vec::new(), RowSet::default(), 0);
        each_ranked(results, query, |id, _| {
            if query.window(query.limit.unwrap_or(usize::MAX)).contains(&count) {
                marked.insert(id);
                listed.extend((listed.len() <= MOST_SORTED_ROWS).then_some(id));
            }
            count += 1;
        })?;
        Ok(if listed.len() > MOST_SORTED_ROWS { Self::Marked(marked) } else { Self::Listed(listed) })
    }
}

/// An export whose query has been checked, so that writing it can only fail for reasons of I/O.
pub struct Export {
    format: TableFormat,
    columns: Vec<Column>,
    /// The provenance, as columns with one value each.
    constants: Vec<(&'static str, String)>,
    rows: Rows,
}

impl Export {
    pub fn new(results: &Results, query: &RowQuery, format: TableFormat) -> Result<Self> {
        let is_latex = format == TableFormat::Latex;
        let columns = match query.columns {
            None if is_latex => latex::usual_columns(results.schema),
            _ => query.chosen_columns(results.schema)?,
        };
        let rows = Rows::of(results, query, is_latex)?;
        let source = results.provenance;
        let mut constants = vec![
            ("sweep", source.sweep.clone()),
            ("device", source.device.clone()),
            ("calibration", source.calibration.clone()),
            ("model_version", source.model_version.to_string()),
        ];
        constants.retain(|(name, value)| !value.is_empty() && columns.iter().all(|column| column.name != *name));
        Ok(Self { format, columns: columns.into_iter().cloned().collect(), constants, rows })
    }

    pub fn write(&self, results: &Results, out: &mut (dyn Write + Send)) -> Result<()> {
        match self.format {
            TableFormat::Csv => csv::write(self, results, out),
            TableFormat::Parquet => parquet::write(self, results, out),
            TableFormat::Latex => latex::write(self, results, out),
        }?;
        Ok(out.flush()?)
    }

    /// Encodes the rows piece by piece, in parallel, and hands the pieces to `put` in order.
    fn pieces<T: Send>(
        &self,
        results: &Results,
        encode: impl Fn(Part) -> T + Sync,
        mut put: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        match &self.rows {
            Rows::Streamed(selection) => results.scan(selection, encode, put),
            Rows::Listed(ids) => ids.chunks(32_768).try_for_each(|ids| {
                put(encode(Part {
                    batch: 0,
                    chunk: &results.gather(ids)?,
                    rows: (0..ids.len()).collect(),
                    schema: results.schema,
                }))
            }),
            Rows::Marked(marked) => {
                let of_part = |part: Part| {
                    let rows = marked.rows_of(part.batch);
                    (!rows.is_empty()).then(|| encode(Part { rows, ..part }))
                };
                results.scan(&Selection::default(), of_part, |piece| piece.map_or(Ok(()), &mut put))
            }
        }
    }
}
