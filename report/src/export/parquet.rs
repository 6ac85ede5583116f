//! Parquet through polars, a row group for each chunk.

use super::Export;
use crate::results::Part;
use crate::{Result, Results, failed};
use polars::prelude::{BooleanChunked, DataFrame, Float64Chunked, Int64Chunked, IntoColumn, KeyValueMetadata};
use polars::prelude::{ChunkFull, NewChunkedArray, ParquetCompression, ParquetWriter, PolarsResult, StringChunked};
use socsweep_model::{Column, Kind};
use std::io::Write;

fn series(column: &Column, cells: Vec<f64>, labels: &[String]) -> polars::prelude::Column {
    let (name, cells) = (column.name.as_str().into(), cells.into_iter().map(|cell| cell.is_finite().then_some(cell)));
    match column.kind {
        Kind::Integer => Int64Chunked::from_iter_options(name, cells.map(|cell| Some(cell? as i64))).into_column(),
        Kind::Number => Float64Chunked::from_iter_options(name, cells).into_column(),
        Kind::Boolean => BooleanChunked::from_iter_options(name, cells.map(|cell| Some(cell? != 0.0))).into_column(),
        Kind::Choice | Kind::Text => {
            StringChunked::from_iter_options(name, cells.map(|cell| labels.get(cell? as usize))).into_column()
        }
    }
}

fn frame(export: &Export, part: Option<&Part>) -> PolarsResult<DataFrame> {
    let rows = part.map_or(0, |part| part.rows.len());
    let own = export.columns.iter().map(|column| match part {
        Some(part) => series(column, part.named(&column.name), part.chunk.labels(column)),
        None => series(column, Vec::new(), &[]),
    });
    let constants = export.constants.iter().map(|(name, value)| match value.parse() {
        Ok(version) if *name == "model_version" => Int64Chunked::full((*name).into(), version, rows).into_column(),
        _ => StringChunked::full((*name).into(), value, rows).into_column(),
    });
    DataFrame::new(rows, own.chain(constants).collect())
}

/// The footer describes every row group and is held until the end, so groups must not be tiny.
const GROUP_ROWS: usize = 200_000;

pub fn write(export: &Export, results: &Results, out: &mut (dyn Write + Send)) -> Result<()> {
    let empty = frame(export, None).map_err(failed)?;
    let metadata =
        KeyValueMetadata::from_static(vec![("socsweep".into(), serde_json::json!(results.provenance).to_string())]);
    let writer =
        ParquetWriter::new(out).with_compression(ParquetCompression::Snappy).with_key_value_metadata(Some(metadata));
    let mut writer = writer.batched(empty.schema()).map_err(failed)?;
    let mut flush = |mut group: DataFrame| writer.write_batch(group.rechunk_mut_par()).map_err(failed);
    let mut group = empty.clone();
    export.pieces(
        results,
        |part| frame(export, Some(&part)),
        |piece| {
            group.vstack_mut_owned(piece.map_err(failed)?).map_err(failed)?;
            if group.height() >= GROUP_ROWS { flush(std::mem::replace(&mut group, empty.clone())) } else { Ok(()) }
        },
    )?;
    if group.height() > 0 {
        flush(group)?;
    }
    writer.finish().map(drop).map_err(failed)
}
