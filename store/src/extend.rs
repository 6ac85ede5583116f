//! Changes the definition of a sweep that has results.

use crate::dialect::{Dialect, jobs_of, sql};
use crate::sweeps::Settings;
use crate::trials::{put_trial, recount};
use crate::{Job, MANUAL_QUEUE, Marks, Result, Store, fingerprint, key_of, now_ms};
use socsweep_model::Schema;
use socsweep_model::sweep::{Plan, Recipe};
use socsweep_model::trial::Trial;

pub struct Extension<'a> {
    pub plan: &'a Plan,
    /// The plan's columns, widened to hold the old trials.
    pub schema: &'a Schema,
    /// The trials that change, since they gain a knob or are judged afresh.
    pub trials: &'a [Trial],
    pub new_metrics: &'a [String],
    pub queue: &'a str,
}

impl Store {
    /// Reopens a sweep under a new plan. Its trials stay; chunks, which cost little, are computed again.
    /// False if the sweep has changed since it had the marks `seen`.
    pub async fn extend_sweep(&self, id: i64, seen: Marks, extension: &Extension<'_>) -> Result<bool> {
        let Extension { plan, queue, .. } = *extension;
        let (recipe, settings) = (serde_json::to_string(&plan.recipe)?, Settings::of(plan));
        let schema = serde_json::to_string(&extension.schema.clone().in_order())?;
        let redefine = "UPDATE sweeps SET recipe_json = $4, fingerprint = $5, schema_json = $6, queue = $7, \
             points_total = $8, counts_rows = $9, parallel = $10, continuous = $11, model_version = $12, device = $13, \
             epoch = epoch + 1, revision = revision + 1, first_batch = batches_total, points_done = 0, row_count = 0, \
             constraints_met = 0, status = 'queued', error = NULL, error_field = NULL, finished_at = NULL \
             WHERE id = $1 AND revision = $2 AND trials_total = $3 AND status <> 'deleting'";
        // Only a batch with a trial under way lives on, to finish it.
        let steps = [
            "DELETE FROM chunks WHERE sweep = $1",
            "DELETE FROM refusals WHERE sweep = $1",
            "DELETE FROM batches WHERE sweep = $1 AND (status = 'done' OR NOT EXISTS (SELECT 1 FROM trials WHERE \
             trials.sweep = $1 AND state = 'pending' AND origin = 'search' AND trial >= first_trial AND trial < first_trial + quota))",
            "UPDATE sweeps SET batches_open = (SELECT COUNT(*) FROM batches WHERE sweep = $1) WHERE id = $1",
        ];
        let old = self.sweep(id).await?;
        on_pool!(&self.writer, |pool| {
            let mut tx = pool.begin().await?;
            let redefine = sqlx::query(redefine).bind(id).bind(seen.revision).bind(seen.trials_total);
            let redefine =
                redefine.bind(&recipe).bind(fingerprint(&recipe)).bind(&schema).bind(queue).bind(settings.points);
            let redefine = redefine.bind(settings.counts_rows).bind(settings.parallel).bind(settings.continuous);
            let device = plan.recipe.device.as_ref().map_or("", |device| &device.name);
            let redefine = redefine.bind(i64::from(plan.recipe.model_version)).bind(device);
            if redefine.execute(&mut *tx).await?.rows_affected() == 0 {
                return Ok(false);
            }
            for step in steps {
                sqlx::query(step).bind(id).execute(&mut *tx).await?;
            }
            for trial in extension.trials {
                put_trial!(tx, id, trial, key_of(&trial.design))?;
            }
            add_metrics!(tx, id, extension.new_metrics);
            recount!(tx, id);
            if queue != MANUAL_QUEUE {
                // A build under way keeps its job, or it would be started a second time.
                let has_jobs = !old.status.is_over();
                let reopen = "UPDATE batches SET status = 'waiting', attempts = 0 WHERE sweep = $1 AND (status = 'failed' OR NOT $2)";
                sqlx::query(reopen).bind(id).bind(has_jobs).execute(&mut *tx).await?;
                if !has_jobs {
                    sqlx::query(sql!(self, DELETE_JOBS)).bind(jobs_of(id)).execute(&mut *tx).await?;
                }
                release_batches!(tx, id, queue, settings.parallel);
                tx.enqueue(queue, &[Job { sweep: id, batch: None }]).await?;
            }
            tx.commit().await?;
            Ok(true)
        })
    }

    /// Replaces a sweep's description of its metrics, which changes no stored result.
    /// False if the sweep has changed since it had the marks `seen`.
    pub async fn redescribe_sweep(&self, id: i64, seen: Marks, recipe: &Recipe, schema: &Schema) -> Result<bool> {
        let update = "UPDATE sweeps SET recipe_json = $3, schema_json = $4, revision = revision + 1 WHERE id = $1 AND revision = $2";
        let (recipe, schema) = (serde_json::to_string(recipe)?, serde_json::to_string(schema)?);
        on_pool!(&self.writer, |pool| {
            let update = sqlx::query(update).bind(id).bind(seen.revision).bind(recipe).bind(schema);
            Ok(update.execute(pool).await?.rows_affected() > 0)
        })
    }
}
