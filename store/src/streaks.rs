//! Trials that a worker begins many at a time, each with the claim on its job.

use crate::together::{Shared, Statements};
use crate::{Error, JobClaim, Result, Store, key_of, now_ms};
use socsweep_space::Record;

const CLAIM: &str = "INSERT INTO stages (fingerprint, sweep, job, output) SELECT $1, $2, $3, '' {from} \
     WHERE (SELECT epoch FROM sweeps WHERE id = $2 AND status IN ('queued', 'running')) = $5 \
     AND (SELECT 1 FROM trials WHERE sweep = $2 AND trial = $4) IS NULL \
     AND (SELECT 1 FROM trials WHERE sweep = $2 AND design_key = $6 AND state NOT IN ('abandoned', 'outdated')) IS NULL \
     AND ($10 = 1 OR (SELECT 1 FROM command_answers WHERE fingerprint = $1) IS NULL) ORDER BY 1 ON CONFLICT DO NOTHING";
const BEGIN: &str = "INSERT INTO trials (sweep, trial, state, design_key, design_json, origin, worker, started_at, job) \
     SELECT $2, $4, 'pending', $6, $7, 'search', $8, $9, $3 {from} WHERE {changed}";
const FORGET: &str = "DELETE FROM trials {using} WHERE sweep = $2 AND trial = $4 AND state = 'pending' AND job = $3";
const RELEASE: &str = "DELETE FROM stages {using} WHERE fingerprint = $1 AND job = $3";

fn values_of(claim: &JobClaim) -> [Shared<'_>; 4] {
    [(&claim.key).into(), claim.sweep.into(), (&claim.handle).into(), Shared::Number(claim.trial)]
}

impl Store {
    /// Begins the trials that no one has begun, and whose stages have no job, output or answer. Says which those were.
    /// If the sweep `is_fresh`, an answer is no obstacle.
    pub async fn begin_trials(
        &self,
        trials: &[(&JobClaim, &Record)],
        epoch: i64,
        worker: &str,
        is_fresh: bool,
    ) -> Result<Vec<bool>> {
        let texts =
            Vec::from_iter(trials.iter().map(|(_, design)| (key_of(design), serde_json::json!(design).to_string())));
        let sets = Vec::from_iter(trials.iter().zip(&texts).map(|((claim, _), (design_key, design))| {
            let ([key, sweep, handle, trial], is_fresh) = (values_of(claim), i64::from(is_fresh).into());
            [
                key,
                sweep,
                handle,
                trial,
                epoch.into(),
                design_key.into(),
                design.into(),
                worker.into(),
                now_ms().into(),
                is_fresh,
            ]
        }));
        match self.together(Statements { first: CLAIM, known_by: ["job", "$3"], others: &[BEGIN] }, &sets).await {
            // Someone has begun one of them at the same moment.
            Err(Error::Database(sqlx::Error::Database(cause))) if cause.is_unique_violation() => {
                Ok(vec![false; sets.len()])
            }
            other => other,
        }
    }

    /// Leaves trials as if they had never been begun, unless they have other jobs by now.
    pub async fn withdraw_trials(&self, claims: &[&JobClaim]) -> Result<()> {
        let sets = Vec::from_iter(claims.iter().copied().map(values_of));
        self.together(Statements { first: FORGET, known_by: ["job", "$3"], others: &[RELEASE] }, &sets).await.map(drop)
    }
}
