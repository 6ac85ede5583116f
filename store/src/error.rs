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
    #[error("the database failed: {}", describe(.0))]
    Database(#[from] sqlx::Error),
}

/// sqlx keeps trying while the server is down or full, and then says only that time ran out.
fn describe(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::PoolTimedOut => {
            "no connection came in time: the server is down or silent, or has too few connections \
            (each socsweep process needs up to 8 of its `max_connections`)"
                .into()
        }
        sqlx::Error::Io(cause) => cause.to_string(),
        other => other.to_string(),
    }
}

impl Error {
    /// A failure of the database that may pass.
    pub fn unreachable(cause: impl ToString) -> Self {
        Self::Database(sqlx::Error::Io(std::io::Error::other(cause.to_string())))
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Unusable(format!("a stored record is damaged: {error}"))
    }
}
