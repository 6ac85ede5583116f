//! The cached answers of commands. A log is not kept here, but for as long as a trial has it.

use crate::together::{Shared, Statements};
use crate::{Result, Store};
use serde::{Deserialize, Serialize};
use serde_json::json;
use socsweep_plan::trial::Inputs;
use socsweep_space::Record;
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
    #[serde(default)]
    inputs: Inputs,
}

/// `$6` and `$7` are the fingerprints of its log and its reports. An empty key stands for no answer.
pub(crate) const CACHE_ANSWER: &str = "INSERT INTO command_answers \
     (fingerprint, answer_json, command, design_json, created_at, log, reports) SELECT $1, $2, $3, $4, $5, $6, $7 {from} \
     WHERE $1 <> '' ON CONFLICT (fingerprint) \
     DO UPDATE SET answer_json = excluded.answer_json, log = excluded.log, reports = excluded.reports";

impl Answer {
    /// The first four values of [`CACHE_ANSWER`].
    pub(crate) fn texts(&self, inputs: &Inputs) -> [String; 4] {
        let [values, design] = [json!({"values": self.values, "inputs": inputs}), json!(self.design)];
        [self.key.clone(), values.to_string(), self.command.clone(), design.to_string()]
    }
}

impl Store {
    /// Caches an answer whose log no trial keeps.
    pub async fn cache_answer(&self, answer: &Answer, inputs: &Inputs) -> Result<()> {
        let (texts, none) = (answer.texts(inputs), Shared::Text(None));
        let [key, values, command, design] = texts.each_ref().map(Shared::from);
        let statements = Statements { first: CACHE_ANSWER, known_by: ["fingerprint", "$1"], others: &[] };
        self.together(statements, &[[key, values, command, design, crate::now_ms().into(), none, none]]).await.map(drop)
    }

    /// An answer's values, the files that it rests on beside its key, and its log if a trial still has that.
    pub async fn cached_answer(&self, key: &str) -> Result<Option<(Record, Inputs, String)>> {
        let select = "SELECT answer_json, data FROM command_answers AS answers LEFT JOIN logs ON logs.fingerprint = log \
                      WHERE answers.fingerprint = $1";
        let row: Option<(String, Option<Vec<u8>>)> = fetch!(self.reader, query_as, fetch_optional, select, key);
        Ok(row.and_then(|(json, log)| {
            let Stored { values, inputs } = serde_json::from_str(&json).ok()?;
            Some((values, inputs, String::from_utf8_lossy(&log.unwrap_or_default()).into()))
        }))
    }

    /// The newest first.
    pub async fn cached_answers(&self, offset: i64, limit: i64) -> Result<Vec<CachedAnswer>> {
        let select = "SELECT fingerprint, command, design_json, answer_json, created_at FROM command_answers \
                      ORDER BY created_at DESC, fingerprint LIMIT $1 OFFSET $2";
        let rows: Vec<(String, String, String, String, i64)> =
            fetch!(self.reader, query_as, fetch_all, select, limit, offset);
        let parse = |(key, command, design, answer, created_at): (_, _, String, String, _)| {
            let values = serde_json::from_str::<Stored>(&answer)?.values;
            Ok(CachedAnswer { key, command, design: serde_json::from_str(&design)?, values, created_at })
        };
        rows.into_iter().map(parse).collect()
    }

    /// Forgets the answers whose key starts with `prefix`, which is hexadecimal, and says how many they were.
    /// All stages' outputs go too, or a build would start from them again.
    pub async fn clear_cache(&self, prefix: &str) -> Result<u64> {
        let delete = "DELETE FROM command_answers WHERE fingerprint LIKE $1 || '%'";
        on_pool!(&self.writer, |pool| {
            sqlx::query("DELETE FROM stages WHERE job = ''").execute(pool).await?;
            Ok(sqlx::query(delete).bind(prefix).execute(pool).await?.rows_affected())
        })
    }
}
