//! Batches and their results. A batch closes once, so a retried or late one cannot add a row twice.

use crate::dialect::{Dialect, sql};
use crate::{Error, Job, Result, Store};
use socsweep_model::sweep::{Batch, BatchResult};
use socsweep_model::{Chunk, FieldError};

/// A batch that is started this often without finishing fails.
pub const MAX_ATTEMPTS: i64 = 6;

/// An open batch of a live sweep.
#[derive(Debug, Clone, PartialEq)]
pub struct Claim {
    pub batch: Batch,
    /// How often it has been started.
    pub attempts: i64,
    /// Why the last attempt failed, if it lived to say so.
    pub error: Option<String>,
}

/// A [`Claim`] with what its worker must know of the sweep.
#[derive(Debug, Clone, PartialEq)]
pub struct Assignment {
    pub claim: Claim,
    /// How often the sweep was extended.
    pub epoch: i64,
    /// The number that its first design gets as a trial.
    pub first_trial: i64,
    /// It dates from before an extension, so it only finishes the trials that it had begun.
    pub is_superseded: bool,
    pub queue: String,
}

pub(crate) fn batch_of((start, end, quota): (i64, i64, i64)) -> Batch {
    Batch { start: start as u64, end: end as u64, quota: quota as u64 }
}

impl Store {
    /// `None` if there is nothing left to do for this batch.
    pub async fn open_batch(&self, sweep: i64, batch: i64) -> Result<Option<Claim>> {
        Ok(self.assignment(sweep, batch).await?.map(|assignment| assignment.claim))
    }

    /// Like [`Self::open_batch`].
    pub async fn assignment(&self, sweep: i64, batch: i64) -> Result<Option<Assignment>> {
        let select = "SELECT range_start, range_end, quota, attempts, batches.error, epoch, first_trial, first_batch, queue \
                      FROM batches JOIN sweeps ON id = sweep \
                      WHERE sweep = $1 AND batch = $2 AND batches.status = 'open' AND sweeps.status IN ('queued', 'running')";
        let row =
            on_pool!(&self.reader, |pool| sqlx::query_as(select).bind(sweep).bind(batch).fetch_optional(pool).await?);
        Ok(row.map(|(start, end, quota, attempts, error, epoch, first_trial, first_batch, queue)| Assignment {
            claim: Claim { batch: batch_of((start, end, quota)), attempts, error },
            is_superseded: i64::gt(&first_batch, &batch),
            epoch,
            first_trial,
            queue,
        }))
    }

    /// Counts an attempt before it is made, so that one which kills its worker counts too.
    pub async fn start_attempt(&self, sweep: i64, batch: i64) -> Result<()> {
        on_pool!(&self.writer, |pool| {
            let count = "UPDATE batches SET attempts = attempts + 1 WHERE sweep = $1 AND batch = $2 \
                         RETURNING (SELECT status FROM sweeps WHERE id = $1)";
            let status: Vec<String> = sqlx::query_scalar(count).bind(sweep).bind(batch).fetch_all(pool).await?;
            if status != ["running"] {
                let start = sqlx::query("UPDATE sweeps SET status = 'running' WHERE id = $1 AND status = 'queued'");
                start.bind(sweep).execute(pool).await?;
            }
        });
        Ok(())
    }

    /// Notes why an attempt failed; with no cause, it was only interrupted and does not count.
    pub async fn abandon_attempt(&self, sweep: i64, batch: i64, cause: Option<&str>) -> Result<()> {
        let update = "UPDATE batches SET error = COALESCE($3, error), attempts = attempts - $4 \
                      WHERE sweep = $1 AND batch = $2 AND status = 'open'";
        let refund = i64::from(cause.is_none());
        on_pool!(&self.writer, |pool| sqlx::query(update)
            .bind(sweep)
            .bind(batch)
            .bind(cause)
            .bind(refund)
            .execute(pool)
            .await
            .map(drop))?;
        Ok(())
    }

    /// Stores a batch's chunk and closes it in one transaction. False if it was closed already, or its sweep is over.
    pub async fn commit_batch(&self, sweep: i64, batch: i64, result: &BatchResult) -> Result<bool> {
        let is_new = self.close_batch(sweep, batch, result, None).await?;
        if result.chunk.len() > 1 << 19 {
            self.fold_log();
        }
        Ok(is_new)
    }

    /// Gives up on a batch. The others go on, and the sweep fails when they are done.
    pub async fn fail_batch(&self, sweep: i64, batch: i64, fault: &FieldError) -> Result<bool> {
        self.close_batch(sweep, batch, &BatchResult::default(), Some(fault)).await
    }

    async fn close_batch(
        &self,
        sweep: i64,
        batch: i64,
        result: &BatchResult,
        fault: Option<&FieldError>,
    ) -> Result<bool> {
        on_pool!(&self.writer, |pool| {
            let mut tx = pool.begin().await?;
            sqlx::query(sql!(self, PIN_SWEEP)).bind(sweep).execute(&mut *tx).await?;
            let close = sqlx::query(
                "UPDATE batches SET status = $3, error = $4, error_field = $5 WHERE sweep = $1 AND batch = $2 AND status = 'open'",
            )
            .bind(sweep)
            .bind(batch)
            .bind(if fault.is_some() { "failed" } else { "done" })
            .bind(fault.map(|fault| &fault.message))
            .bind(fault.map(|fault| &fault.field));
            if close.execute(&mut *tx).await?.rows_affected() == 0 {
                return Ok(false);
            }
            if result.rows > 0 {
                let insert = sqlx::query("INSERT INTO chunks (sweep, batch, data) VALUES ($1, $2, $3)");
                insert.bind(sweep).bind(batch).bind(&result.chunk).execute(&mut *tx).await?;
            }
            // All batches share this row, so it is locked as late as possible.
            let count = sqlx::query_as(
                "UPDATE sweeps SET status = 'running', points_done = points_done + CASE WHEN first_batch > $5 THEN 0 ELSE $2 END, \
                 row_count = row_count + $3, \
                 constraints_met = constraints_met | $4, batches_open = batches_open - 1 \
                 WHERE id = $1 AND status IN ('queued', 'running') RETURNING batches_open, queue, parallel, continuous",
            );
            let count = count
                .bind(sweep)
                .bind(result.points as i64)
                .bind(result.rows as i64)
                .bind(i64::from(result.constraints_met))
                .bind(batch);
            let Some::<(i64, String, i64, i64)>((open, queue, parallel, continuous)) =
                count.fetch_optional(&mut *tx).await?
            else {
                return Ok(false);
            };
            add_metrics!(tx, sweep, &result.new_metrics);
            if parallel > 0 {
                release_batches!(tx, sweep, &queue, parallel);
            }
            if open == 0 || continuous == 1 {
                tx.enqueue(&queue, &[Job { sweep, batch: None }]).await?;
            }
            tx.commit().await?;
            Ok(true)
        })
    }

    /// Up to `limit` chunks from batch `first` on, in order, each with its batch number.
    pub async fn chunks(&self, sweep: i64, first: i64, limit: i64) -> Result<Vec<(i64, Chunk)>> {
        let select = "SELECT batch, data FROM chunks WHERE sweep = $1 AND batch >= $2 ORDER BY batch LIMIT $3";
        let rows: Vec<(i64, Vec<u8>)> = on_pool!(&self.reader, |pool| sqlx::query_as(select)
            .bind(sweep)
            .bind(first)
            .bind(limit)
            .fetch_all(pool)
            .await?);
        let decode = |(batch, bytes)| {
            let damaged = || Error::Unusable(format!("batch {batch} of sweep {sweep} is damaged"));
            Chunk::decode(bytes).map(|chunk| (batch, chunk)).ok_or_else(damaged)
        };
        rows.into_iter().map(decode).collect()
    }
}
