//! Queries, Pareto fronts, figures and table exports. All of it streams chunks, and all of it blocks.

pub mod export;
pub mod figure;
pub mod neighbours;
pub mod pareto;
mod results;
pub mod rows;
pub mod views;

pub use results::{Provenance, Results, RowId, Selection, Source};

use socsweep_model::Invalid;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(#[from] Invalid),
    #[error("{0}")]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Wraps a failure that is not the user's.
fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Io(std::io::Error::other(cause.to_string()))
}

/// The items of a comma-separated list.
fn listed(text: Option<&str>) -> Vec<String> {
    text.unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
}
