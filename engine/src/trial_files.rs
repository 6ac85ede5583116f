//! What is kept of a trial beside its numbers, and the estimates that came before the trials.

use crate::engine::Engine;
use serde::{Deserialize, Serialize};
use socsweep_model::Record;
use socsweep_store::{Error, KeptReport, Result};
use utoipa::ToSchema;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TrialFiles {
    pub log: String,
    pub reports: Vec<KeptReport>,
}

impl Engine {
    pub async fn trial_files(&self, id: i64, number: i64) -> Result<TrialFiles> {
        self.store.sweep(id).await?;
        self.store.adopt_rows(id).await?;
        let trial = self.store.trials_from(id, number, 1, true).await?.pop().filter(|trial| trial.number == number);
        let trial = trial.ok_or_else(|| Error::NotFound(format!("sweep {id} has no trial {number}")))?;
        let log = trial.results.get("log").map(socsweep_model::text::plain).unwrap_or_default();
        Ok(TrialFiles { log, reports: self.store.trial_reports(id, number).await? })
    }

    /// Each is flat: the knobs, then the results.
    pub async fn estimates(&self, id: i64) -> Result<Vec<Record>> {
        self.store.sweep(id).await?;
        Ok(self.store.estimates(id).await?.iter().map(|estimate| estimate.row()).collect())
    }
}
