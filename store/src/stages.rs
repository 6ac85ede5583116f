//! Who runs a stage, and what it left. Both are kept by the stage's key, so all designs and sweeps share them.

use crate::dialect::sql;
use crate::together::{Shared, Statements};
use crate::{Result, Store};
use socsweep_plan::trial::StageTime;

/// Both texts are empty for a stage that no one has begun.
#[derive(Debug, Clone, Default, PartialEq, sqlx::FromRow)]
pub struct StageRow {
    pub job: String,
    pub output: String,
    /// The cache has an answer under its key.
    pub is_answered: bool,
}

/// A job that a worker answers for.
#[derive(Debug, Clone)]
pub struct JobClaim {
    pub key: String,
    pub handle: String,
    pub sweep: i64,
    /// Absent for an estimate.
    pub trial: Option<i64>,
}

impl Store {
    pub async fn stage(&self, key: &str) -> Result<StageRow> {
        let select = "SELECT COALESCE(job, '') AS job, COALESCE(output, '') AS output, \
                      EXISTS (SELECT 1 FROM command_answers WHERE fingerprint = $1) AS is_answered \
                      FROM (SELECT 1) AS one LEFT JOIN stages ON fingerprint = $1";
        Ok(fetch!(self.reader, query_as, fetch_one, select, key))
    }

    /// Gives a stage and its trial a job, unless either has changed since it was `seen`. Doing it twice is no fault.
    pub async fn claim_job(
        &self,
        claim: &JobClaim,
        seen: (&StageRow, &str),
        worker: &str,
        stages: &[StageTime],
    ) -> Result<bool> {
        let for_update = sql!(self, FOR_UPDATE);
        let of_stage = format!(
            "INSERT INTO stages (fingerprint, sweep, job, output) SELECT $1, $2, $3, '' WHERE ($6 IS NULL OR EXISTS \
             (SELECT 1 FROM trials WHERE sweep = $2 AND trial = $6 AND state = 'pending' AND job IN ($7, $3) {for_update})) \
             AND ($4 = '' OR EXISTS (SELECT 1 FROM stages WHERE fingerprint = $1 {for_update})) \
             AND ($10 = 1 OR NOT EXISTS (SELECT 1 FROM command_answers WHERE fingerprint = $1)) \
             ON CONFLICT (fingerprint) DO UPDATE SET sweep = $2, job = $3, output = '' \
             WHERE stages.job = $3 OR stages.job = $4 AND stages.output = $5"
        );
        let of_trial =
            "UPDATE trials SET job = $3, worker = $8, stages = $9 WHERE sweep = $2 AND trial = $6 AND {changed}";
        let (JobClaim { key, handle, sweep, trial }, stages) = (claim, serde_json::to_string(stages)?);
        let [key, handle, job, output, own_job, worker, stages] =
            [key, handle, &seen.0.job, &seen.0.output, seen.1, worker, &stages].map(Shared::from);
        let (trial, was_answered) = (Shared::Number(*trial), i64::from(seen.0.is_answered).into());
        let values = [key, (*sweep).into(), handle, job, output, trial, own_job, worker, stages, was_answered];
        let statements = Statements { first: &of_stage, known_by: ["job", "$3"], others: &[of_trial] };
        Ok(self.together(statements, &[values]).await? == [true])
    }

    /// Ends a claim. Without an `output`, the stage is as if no one had begun it.
    pub async fn release_job(&self, claim: &JobClaim, output: Option<&str>) -> Result<()> {
        let of_stage = match output {
            Some(_) => "UPDATE stages SET job = '', output = $3 WHERE fingerprint = $1 AND job = $2",
            None => "DELETE FROM stages WHERE fingerprint = $1 AND job = $2 AND output = $3",
        };
        let of_trial = "UPDATE trials SET job = '' WHERE sweep = $1 AND trial = $2 AND job = $3";
        on_pool!(&self.writer, |pool| {
            let mut tx = pool.begin().await?;
            step!(tx, of_trial, claim.sweep, claim.trial, &claim.handle);
            step!(tx, of_stage, &claim.key, &claim.handle, output.unwrap_or_default());
            Ok(tx.commit().await?)
        })
    }

    /// The jobs of cancelled and deleted sweeps, each with whether its sweep is deleted.
    pub async fn unwanted_jobs(&self) -> Result<Vec<(JobClaim, bool)>> {
        let select = "SELECT stages.fingerprint, job, sweep, COALESCE(status, 'deleting') FROM stages \
                      LEFT JOIN sweeps ON id = sweep WHERE job <> '' AND COALESCE(status, 'deleting') IN ('cancelled', 'deleting')";
        let rows: Vec<(String, String, i64, String)> = fetch!(self.reader, query_as, fetch_all, select);
        let claim = |(key, handle, sweep, status)| (JobClaim { key, handle, sweep, trial: None }, status == "deleting");
        Ok(rows.into_iter().map(claim).collect())
    }

    /// Says which stage a pending trial waits for, while another's job runs it.
    pub async fn note_stages(&self, sweep: i64, trial: i64, stages: &[StageTime]) -> Result<()> {
        let update = "UPDATE trials SET stages = $3 WHERE sweep = $1 AND trial = $2 AND state = 'pending' AND job = ''";
        let stages = serde_json::to_string(stages)?;
        execute!(self, update, sweep, trial, stages);
        Ok(())
    }

    /// Gives the outputs that a sweep made, which no one will be offered again.
    pub async fn forget_stages(&self, sweep: i64) -> Result<Vec<String>> {
        let delete = "DELETE FROM stages WHERE sweep = $1 AND job = '' RETURNING output";
        Ok(fetch!(self.writer, query_scalar, fetch_all, delete, sweep))
    }
}
