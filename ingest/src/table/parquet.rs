//! Parquet, through polars. Its cells are typed already, so nothing is guessed.

use super::names::column_name;
use crate::files::MAX_FILE_BYTES;
use polars::prelude::{AnyValue, ParallelStrategy, ParquetReader, SerReader};
use socsweep_space::frame::{Cell, Frame, Series};
use socsweep_space::{Invalid, Result, limits};
use std::io::Cursor;

pub fn is_parquet(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PAR1")
        && bytes.get(4).is_some_and(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
}

fn damaged(cause: impl std::fmt::Display) -> Invalid {
    Invalid::new("", format!("is not a readable Parquet file: {cause}"))
}

/// The titles and the columns.
pub fn read(bytes: &[u8]) -> Result<(Vec<String>, Frame)> {
    // On a thread of its own, since polars must not block an async one, and may panic on a damaged file.
    let read = std::thread::scope(|scope| scope.spawn(|| read_columns(bytes)).join());
    read.unwrap_or_else(|_| Err(damaged("its content is malformed")))
}

fn read_columns(bytes: &[u8]) -> Result<(Vec<String>, Frame)> {
    let reader = || ParquetReader::new(Cursor::new(bytes)).read_parallel(ParallelStrategy::None);
    let mut first = reader();
    let (rows, width) = (first.num_rows().map_err(damaged)?, first.schema().map_err(damaged)?.len());
    let metadata = first.get_metadata().map_err(damaged)?;
    let unpacked = metadata.row_groups.iter().fold(0, |sum: usize, group| sum.saturating_add(group.total_byte_size()));
    if rows > limits::LISTED_VALUES || width > 2 * limits::COLUMNS {
        let (most_rows, most_columns) = (limits::LISTED_VALUES, 2 * limits::COLUMNS);
        return Err(Invalid::new("", format!("has more than {most_rows} rows or {most_columns} columns")));
    }
    let (mut titles, mut frame, mut text_bytes) = (Vec::new(), Frame::default(), 0);
    let too_large = || Invalid::new("", format!("unpacks to more than {} MB", 4 * (MAX_FILE_BYTES >> 20)));
    if unpacked as u64 > 4 * MAX_FILE_BYTES {
        return Err(too_large());
    }
    // One column at a time, since polars holds eight bytes for a cell where we often hold one.
    for at in 0..width {
        let read = reader().with_projection(Some(vec![at])).finish().map_err(damaged)?;
        let Some(column) = read.columns().first().filter(|column| !column.name().starts_with("__index_level_")) else {
            continue;
        };
        let mut series = Series::new(&column_name(column.name()));
        for value in column.as_materialized_series().rechunk().iter() {
            series.push(match &value {
                AnyValue::Null => Cell::Empty,
                AnyValue::Boolean(flag) => Cell::Flag(*flag),
                // The shortest decimal that names a 32-bit float is what was meant: 0.3, not 0.30000001.
                AnyValue::Float32(number) => Cell::Number(number.to_string().parse().unwrap_or(f64::NAN)),
                other if other.dtype().is_primitive_numeric() => Cell::Number(other.extract().unwrap_or(f64::NAN)),
                other => Cell::Text(other.get_str().ok_or_else(|| {
                    Invalid::new(
                        format!("column `{}`", column.name()),
                        format!("holds {}, not numbers or text", column.dtype()),
                    )
                })?),
            });
            text_bytes += value.get_str().map_or(0, str::len) as u64;
            if text_bytes > 4 * MAX_FILE_BYTES {
                return Err(too_large());
            }
        }
        titles.push(column.name().to_string());
        frame.series.push(series);
    }
    Ok((titles, frame))
}
