//! What a planner reads of a sweep, and what it decides: more batches, or the end.

use crate::batches::batch_of;
use crate::dialect::{Dialect, jobs_of, sql};
use crate::{Result, Store, now_ms};
use socsweep_model::FieldError;
use socsweep_model::sweep::{Batch, Progress};

/// A live sweep that may be due more batches.
#[derive(Debug, Clone)]
pub struct Planning {
    /// Since the last extension, and without chunks.
    pub progress: Progress,
    /// Those of its batches that are not closed. Only a continuous search is planned while it has any.
    pub queued: Vec<Batch>,
    /// The batches that are not closed, those from before an extension included.
    pub open: i64,
    /// Why batches failed. One with no field is not the input's fault.
    pub fault: Option<FieldError>,
    pub epoch: i64,
    known_batches: i64,
}

impl Store {
    pub async fn planning(&self, sweep: i64) -> Result<Option<Planning>> {
        type Row = (i64, i64, i64, i64, String, Option<String>, Option<String>);
        let totals = "SELECT row_count, constraints_met, batches_total, first_batch, epoch FROM sweeps \
                      WHERE id = $1 AND (batches_open = 0 OR continuous = 1) AND status IN ('queued', 'running')";
        let list = "SELECT batch, range_start, range_end, quota, status, error, error_field FROM batches \
                    WHERE sweep = $1 AND batch < $2 ORDER BY batch";
        on_pool!(&self.reader, |pool| {
            let totals: Option<(i64, i64, i64, i64, i64)> =
                sqlx::query_as(totals).bind(sweep).fetch_optional(pool).await?;
            let Some((rows, met, count, first, epoch)) = totals else { return Ok(None) };
            let batches: Vec<Row> = sqlx::query_as(list).bind(sweep).bind(count).fetch_all(pool).await?;
            let failed: Vec<&Row> = batches.iter().filter(|batch| batch.4 == "failed").collect();
            let fault = failed.first().copied().cloned().map(|(_, start, end, _, _, cause, field)| {
                let (field, mut message) = (field.unwrap_or_default(), cause.unwrap_or_default());
                if field.is_empty() {
                    message = format!(
                        "{} of {count} batches failed, the first at points {start}..{end}: {message}",
                        failed.len()
                    );
                }
                FieldError { field, message }
            });
            let is_open = |batch: &&Row| batch.4 == "open" || batch.4 == "waiting";
            let (current, range) =
                (|| batches.iter().filter(|batch| batch.0 >= first), |b: &Row| batch_of((b.1, b.2, b.3)));
            Ok(Some(Planning {
                progress: Progress {
                    batches: current().map(range).collect(),
                    rows: rows as u64,
                    constraints_met: met as u32,
                    chunks: Vec::new(),
                },
                queued: current().filter(is_open).map(range).collect(),
                open: batches.iter().filter(is_open).count() as i64,
                fault,
                epoch,
                known_batches: count,
            }))
        })
    }

    /// What a live sweep has done, without its chunks, if it is between rounds; or why batches failed.
    pub async fn round_result(&self, sweep: i64) -> Result<Option<Result<Progress, FieldError>>> {
        let planning = self.planning(sweep).await?.filter(|planning| planning.open == 0);
        Ok(planning.map(|planning| planning.fault.map_or(Ok(planning.progress), Err)))
    }

    /// Adds a round, unless another worker has already added it to the `known_batches` before.
    pub async fn add_round(&self, id: i64, known_batches: usize, batches: &[Batch]) -> Result<()> {
        self.append(id, known_batches as i64, None, batches).await.map(drop)
    }

    /// Adds the batches that were planned. False if the sweep has changed since, so that it must be planned again.
    pub async fn add_planned(&self, id: i64, seen: &Planning, batches: &[Batch]) -> Result<bool> {
        self.append(id, seen.known_batches, Some(seen.epoch), batches).await
    }

    async fn append(&self, id: i64, known_batches: i64, epoch: Option<i64>, batches: &[Batch]) -> Result<bool> {
        let claim = "UPDATE sweeps SET epoch = epoch WHERE id = $1 AND batches_total = $2 AND epoch = COALESCE($3, epoch) \
                     AND (batches_open = 0 OR continuous = 1) AND status IN ('queued', 'running')";
        on_pool!(&self.writer, |pool| {
            let mut tx = pool.begin().await?;
            if sqlx::query(claim).bind(id).bind(known_batches).bind(epoch).execute(&mut *tx).await?.rows_affected() == 0
            {
                return Ok(false);
            }
            add_batches!(tx, id, batches);
            tx.commit().await?;
            Ok(true)
        })
    }

    /// Marks a sweep done, unless it has gained batches or was extended since it was planned.
    pub async fn finish_sweep(&self, id: i64, seen: &Planning) -> Result<()> {
        let finish = "UPDATE sweeps SET status = 'done', finished_at = $4, points_total = points_done WHERE id = $1 \
                      AND batches_total = $2 AND epoch = $3 AND batches_open = 0 AND status IN ('queued', 'running')";
        on_pool!(&self.writer, |pool| {
            let mut tx = pool.begin().await?;
            let finish = sqlx::query(finish).bind(id).bind(seen.known_batches).bind(seen.epoch).bind(now_ms());
            if finish.execute(&mut *tx).await?.rows_affected() > 0 {
                sqlx::query(sql!(self, DELETE_JOBS)).bind(jobs_of(id)).execute(&mut *tx).await?;
            }
            Ok(tx.commit().await?)
        })
    }
}
