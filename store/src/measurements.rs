//! Users' measurements, the calibrations made from them, and the cached answers of commands.

use crate::{Error, Result, Store, fingerprint, now_ms};
use serde::Serialize;
use socsweep_model::error::unknown;
use socsweep_model::{Calibration, Invalid, Record};
use std::collections::{BTreeMap, HashMap};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Measurement {
    pub dataset: String,
    /// Empty if it belongs to no built-in workload.
    pub workload: String,
    #[schema(value_type = Object)]
    pub values: Record,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema, sqlx::FromRow)]
pub struct CalibrationInfo {
    pub name: String,
    pub version: i64,
    pub workload: String,
    pub created_at: i64,
}

impl Store {
    /// Adds all of `records` or none, and says how many were new. Where a row came from does not make it new.
    pub async fn add_measurements(&self, dataset: &str, workload: &str, records: &[Record]) -> Result<u64> {
        let mut repeats: HashMap<String, u32> = HashMap::new();
        let mut rows = Vec::new();
        for record in records {
            let values = record.iter().filter(|(key, value)| *key != "source" && !value.is_null());
            let content: BTreeMap<_, _> = values.map(|(key, value)| (key, value.as_f64().ok_or(value))).collect();
            let content = serde_json::to_string(&content)?;
            // Equal rows within one import are repeated measurements, and all count.
            let repeat = *repeats.entry(content.clone()).and_modify(|count| *count += 1).or_default();
            rows.push((fingerprint(format!("{repeat} {content}")), serde_json::to_string(record)?));
        }
        let insert = "INSERT INTO measurements (dataset, workload, fingerprint, record_json, created_at) \
                      VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
        on_pool!(&self.writer, |pool| {
            let (mut tx, mut added) = (pool.begin().await?, 0);
            for (fingerprint, json) in &rows {
                let row = sqlx::query(insert).bind(dataset).bind(workload).bind(fingerprint).bind(json).bind(now_ms());
                added += row.execute(&mut *tx).await?.rows_affected();
            }
            tx.commit().await?;
            Ok(added)
        })
    }

    /// In the order of import.
    pub async fn measurements(&self, dataset: Option<&str>, workload: Option<&str>) -> Result<Vec<Measurement>> {
        let select = "SELECT dataset, workload, record_json FROM measurements \
                      WHERE dataset = COALESCE($1, dataset) AND workload = COALESCE($2, workload) ORDER BY id";
        let rows: Vec<(String, String, String)> =
            on_pool!(&self.reader, |pool| sqlx::query_as(select).bind(dataset).bind(workload).fetch_all(pool).await?);
        let parse = |(dataset, workload, json): (_, _, String)| {
            Ok(Measurement { dataset, workload, values: serde_json::from_str(&json)? })
        };
        rows.into_iter().map(parse).collect()
    }

    pub async fn delete_dataset(&self, dataset: &str) -> Result<()> {
        let delete = "DELETE FROM measurements WHERE dataset = $1";
        match on_pool!(&self.writer, |pool| sqlx::query(delete).bind(dataset).execute(pool).await?.rows_affected()) {
            0 => Err(Error::NotFound(format!("there is no data set `{dataset}`"))),
            _ => Ok(()),
        }
    }

    /// Stores a calibration as the next version of its name, and gives that version.
    pub async fn add_calibration(&self, calibration: &Calibration) -> Result<u32> {
        let insert = "INSERT INTO calibrations (name, version, workload, calibration_json, created_at) \
                      SELECT $1, COALESCE(MAX(version), 0) + 1, $2, $3, $4 FROM calibrations WHERE name = $1 RETURNING version";
        let json = serde_json::to_string(calibration)?;
        let version: i64 = on_pool!(&self.writer, |pool| {
            let row = sqlx::query_scalar(insert).bind(&calibration.name).bind(&calibration.workload).bind(&json);
            row.bind(now_ms()).fetch_one(pool).await?
        });
        Ok(version as u32)
    }

    pub async fn calibrations(&self) -> Result<Vec<CalibrationInfo>> {
        let select = "SELECT name, version, workload, created_at FROM calibrations ORDER BY name, version";
        Ok(on_pool!(&self.reader, |pool| sqlx::query_as(select).fetch_all(pool).await?))
    }

    /// The calibration `name@version`, or the newest one called `name`.
    pub async fn calibration(&self, label: &str) -> Result<Calibration> {
        let all = self.calibrations().await?;
        let labelled = |info: &CalibrationInfo| format!("{}@{}", info.name, info.version);
        let found = all.iter().rfind(|info| info.name == label || labelled(info) == label);
        let info = found
            .ok_or_else(|| Invalid::new("calibration", unknown("calibration", label, all.iter().map(labelled))))?;
        let select = "SELECT calibration_json FROM calibrations WHERE name = $1 AND version = $2";
        let json: String = on_pool!(&self.reader, |pool| sqlx::query_scalar(select)
            .bind(&info.name)
            .bind(info.version)
            .fetch_one(pool)
            .await?);
        Ok(Calibration { version: info.version as u32, ..serde_json::from_str(&json)? })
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
