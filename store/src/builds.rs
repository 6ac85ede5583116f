//! What builds add to trials: the handle of a running job, the reports, and the estimates that come first.

use crate::{Result, Store, key_of};
use serde::{Deserialize, Serialize};
use socsweep_model::Record;
use socsweep_model::trial::{Finding, Trial};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct KeptReport {
    /// Its path in the build's folder.
    pub name: String,
    pub text: String,
}

fn reports_of(data: Option<Vec<u8>>) -> Result<Vec<KeptReport>> {
    Ok(data.map(|data| serde_json::from_slice(&data)).transpose()?.unwrap_or_default())
}

impl Store {
    /// The handle of a trial's job, which is empty if it has none. `None` unless the trial is pending.
    pub async fn job_of(&self, sweep: i64, trial: i64) -> Result<Option<String>> {
        let select = "SELECT job FROM trials WHERE sweep = $1 AND trial = $2 AND state = 'pending'";
        Ok(on_pool!(&self.reader, |pool| sqlx::query_scalar(select)
            .bind(sweep)
            .bind(trial)
            .fetch_optional(pool)
            .await?))
    }

    /// Replaces a pending trial's handle, unless another worker has since it was `seen`. Doing it twice is no fault.
    pub async fn replace_job(&self, sweep: i64, trial: i64, seen: &str, handle: &str, worker: &str) -> Result<bool> {
        let update = "UPDATE trials SET job = $4, worker = $5 WHERE sweep = $1 AND trial = $2 AND state = 'pending' AND job IN ($3, $4)";
        on_pool!(&self.writer, |pool| {
            let update = sqlx::query(update).bind(sweep).bind(trial).bind(seen).bind(handle).bind(worker);
            Ok(update.execute(pool).await?.rows_affected() > 0)
        })
    }

    pub async fn trial_reports(&self, sweep: i64, trial: i64) -> Result<Vec<KeptReport>> {
        let select = "SELECT data FROM trials JOIN logs ON fingerprint = reports WHERE sweep = $1 AND trial = $2";
        reports_of(on_pool!(&self.reader, |pool| sqlx::query_scalar(select)
            .bind(sweep)
            .bind(trial)
            .fetch_optional(pool)
            .await?))
    }

    /// The reports of a cached answer, if a trial still has them.
    pub async fn cached_reports(&self, key: &str) -> Result<Vec<KeptReport>> {
        let select = "SELECT data FROM command_answers AS answers JOIN logs ON logs.fingerprint = reports WHERE answers.fingerprint = $1";
        reports_of(on_pool!(&self.reader, |pool| sqlx::query_scalar(select).bind(key).fetch_optional(pool).await?))
    }

    pub async fn has_estimate(&self, sweep: i64, design: &Record) -> Result<bool> {
        let select = "SELECT sweep FROM estimates WHERE sweep = $1 AND design_key = $2";
        on_pool!(&self.reader, |pool| Ok(sqlx::query(select)
            .bind(sweep)
            .bind(key_of(design))
            .fetch_optional(pool)
            .await?
            .is_some()))
    }

    pub async fn add_estimate(&self, sweep: i64, design: &Record, results: &Record) -> Result<()> {
        let insert = "INSERT INTO estimates (sweep, design_key, design_json, results_json) \
                      SELECT id, $2, $3, $4 FROM sweeps WHERE id = $1 ON CONFLICT DO NOTHING";
        let [design_json, results_json] = [design, results].map(|record| serde_json::json!(record).to_string());
        on_pool!(&self.writer, |pool| {
            sqlx::query(insert)
                .bind(sweep)
                .bind(key_of(design))
                .bind(design_json)
                .bind(results_json)
                .execute(pool)
                .await?;
        });
        Ok(())
    }

    /// As trials with no number, in an order that does not depend on timing.
    pub async fn estimates(&self, sweep: i64) -> Result<Vec<Trial>> {
        let select = "SELECT design_json, results_json FROM estimates WHERE sweep = $1 ORDER BY design_key";
        let rows: Vec<(String, String)> =
            on_pool!(&self.reader, |pool| sqlx::query_as(select).bind(sweep).fetch_all(pool).await?);
        let estimate = |(design, results): (String, String)| {
            let Finding { state, results } = Finding::of_row(serde_json::from_str(&results)?);
            Ok(Trial { state, results, ..Trial::pending(0, serde_json::from_str(&design)?, "estimate", 0) })
        };
        rows.into_iter().map(estimate).collect()
    }
}
