//! Columns and cells for records that come with no description.

use crate::error::unknown;
use crate::{Column, Invalid, Record, Result, Role, limits, schema};

/// A column for each key of the rows.
pub fn infer_columns(rows: &[Record]) -> Result<Vec<Column>> {
    let names: indexmap::IndexSet<&String> = rows.iter().flat_map(Record::keys).collect();
    if names.len() > 2 * limits::COLUMNS {
        return Err(Invalid::new("", format!("a table may have at most {} columns", 2 * limits::COLUMNS)));
    }
    let infer = |name: &String| Column::infer(name, Role::Design, rows.iter().filter_map(|row| row.get(name)));
    Ok(names.into_iter().map(infer).collect())
}

/// The columns that the user named in `field`.
pub fn select_columns(all: &[Column], field: &str, names: &[String]) -> Result<Vec<Column>> {
    let mut selected: Vec<Column> = Vec::new();
    for name in names {
        let fault = || Invalid::new(field, unknown("column", name, all.iter().map(|column| &column.name)));
        let column = &all[schema::position(all, name).ok_or_else(fault)?];
        if selected.contains(column) {
            return Err(Invalid::new(field, format!("`{name}` is given twice")));
        }
        selected.push(column.clone());
    }
    Ok(selected)
}

/// A row's cells; a value that it lacks is an empty cell.
pub fn cells_of(columns: &[Column], row: &Record) -> Result<Vec<f64>> {
    let cell = |column: &Column| match row.get(&column.name).filter(|value| !value.is_null()) {
        Some(value) => column.cell(value).map_err(|message| Invalid::new(&column.name, message)),
        None => Ok(f64::NAN),
    };
    columns.iter().map(cell).collect()
}
