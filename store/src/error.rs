//! What can go wrong in the store.

use socsweep_model::Invalid;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(#[from] Invalid),
    #[error("{0}")]
    NotFound(String),
    /// The request is sound but the stored state rules it out.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Unusable(String),
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Unusable(format!("a stored record is damaged: {error}"))
    }
}
