//! Tables as CSV, Parquet and LaTeX.

mod csv;
mod latex;
mod parquet;

pub use csv::text_cell as csv_text;
pub(crate) use latex::escape as latex_text;

use crate::results::Part;
use crate::rows::{MOST_SORTED_ROWS, RowQuery, select};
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
    Sorted(Vec<RowId>),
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
        let rows = if is_latex
            || query.front
            || query.best
            || query.sort.is_some()
            || query.limit.is_some()
            || query.offset > 0
        {
            let most = if is_latex { latex::MOST_ROWS } else { MOST_SORTED_ROWS };
            let is_unordered_front = query.front && query.sort.is_none() && !is_latex;
            let reach = if is_unordered_front {
                usize::MAX
            } else {
                (most + 1).saturating_sub(if query.sort.is_some() { query.offset } else { 0 })
            };
            let mut ids: Vec<RowId> = select(results, query, query.limit.unwrap_or(reach).min(reach))?
                .1
                .into_iter()
                .map(|row| row.0)
                .collect();
            if ids.len() >= reach {
                return Err(Invalid::new(
                    "limit",
                    format!("this export holds at most {most} rows; add a filter or a limit"),
                )
                .into());
            } else if ids.len() > most {
                ids.sort();
                Rows::Sorted(ids)
            } else {
                Rows::Listed(ids)
            }
        } else {
            Rows::Streamed(query.selection(results)?)
        };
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
            Rows::Sorted(ids) => {
                let of_part = |part: Part| {
                    let own = ids[ids.partition_point(|id| id.batch() < part.batch)..]
                        .iter()
                        .take_while(|id| id.batch() == part.batch);
                    let rows: Vec<usize> = own.map(|id| id.row()).collect();
                    (!rows.is_empty()).then(|| encode(Part { rows, ..part }))
                };
                results.scan(&Selection::default(), of_part, |piece| piece.map_or(Ok(()), &mut put))
            }
        }
    }
}
