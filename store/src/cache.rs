//! The cached answers of commands. A log is not kept here, but for as long as a trial has it.

use crate::{Result, Store};
use serde::{Deserialize, Serialize};
use socsweep_model::Record;
use utoipa::ToSchema;

/// What a command said of a design.
#[derive(Debug, Clone)]
pub struct Answer {
    /// A hash of all that the answer depends on.
    pub key: String,
    /// The command line, for listings.
    pub command: String,
    pub design: Record,
    pub values: Record,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CachedAnswer {
    pub key: String,
    /// Empty, like the design, for an answer that release 0.1.0 cached.
    pub command: String,
    #[schema(value_type = Object)]
    pub design: Record,
    #[schema(value_type = Object)]
    pub values: Record,
    /// Milliseconds since 1970.
    pub created_at: i64,
}

#[derive(Deserialize)]
struct Stored {
    values: Record,
}

impl Store {
    /// An answer's values, and its log if a trial still has that.
    pub async fn cached_answer(&self, key: &str) -> Result<Option<(Record, String)>> {
        let select = "SELECT answer_json, data FROM command_answers AS answers LEFT JOIN logs ON logs.fingerprint = log \
                      WHERE answers.fingerprint = $1";
        let row: Option<(String, Option<Vec<u8>>)> =
            on_pool!(&self.reader, |pool| sqlx::query_as(select).bind(key).fetch_optional(pool).await?);
        Ok(row.and_then(|(json, log)| {
            Some((
                serde_json::from_str::<Stored>(&json).ok()?.values,
                String::from_utf8_lossy(&log.unwrap_or_default()).into(),
            ))
        }))
    }

    /// The newest first.
    pub async fn cached_answers(&self, offset: i64, limit: i64) -> Result<Vec<CachedAnswer>> {
        let select = "SELECT fingerprint, command, design_json, answer_json, created_at FROM command_answers \
                      ORDER BY created_at DESC, fingerprint LIMIT $1 OFFSET $2";
        let rows: Vec<(String, String, String, String, i64)> =
            on_pool!(&self.reader, |pool| sqlx::query_as(select).bind(limit).bind(offset).fetch_all(pool).await?);
        let parse = |(key, command, design, answer, created_at): (_, _, String, String, _)| {
            let values = serde_json::from_str::<Stored>(&answer)?.values;
            Ok(CachedAnswer { key, command, design: serde_json::from_str(&design)?, values, created_at })
        };
        rows.into_iter().map(parse).collect()
    }

    /// Forgets the answers whose key starts with `prefix`, which is hexadecimal, and says how many they were.
    pub async fn clear_cache(&self, prefix: &str) -> Result<u64> {
        let delete = "DELETE FROM command_answers WHERE fingerprint LIKE $1 || '%'";
        Ok(on_pool!(&self.writer, |pool| sqlx::query(delete).bind(prefix).execute(pool).await?.rows_affected()))
    }

    pub async fn command_answer(&self, fingerprint: &str) -> Result<Option<String>> {
        let select = "SELECT answer_json FROM command_answers WHERE fingerprint = $1";
        Ok(on_pool!(&self.reader, |pool| sqlx::query_scalar(select).bind(fingerprint).fetch_optional(pool).await?))
    }

    pub async fn keep_command_answer(&self, fingerprint: &str, json: &str) -> Result<()> {
        let insert = "INSERT INTO command_answers (fingerprint, answer_json) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        on_pool!(&self.writer, |pool| sqlx::query(insert).bind(fingerprint).bind(json).execute(pool).await.map(drop))?;
        Ok(())
    }
}
