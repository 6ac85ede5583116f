//! Batches and their results. A batch closes once, so a retried or late one cannot add a row twice.

use crate::dialect::{Dialect, jobs_of, priority_of, sql};
use crate::{Error, Job, Result, Store};
use socsweep_plan::sweep::{Batch, BatchResult};
use socsweep_space::{Chunk, FieldError};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// A batch that is started this often in a row with no progress fails.
pub const MAX_ATTEMPTS: i64 = 6;

/// An open batch of a live sweep.
#[derive(Debug, Clone, PartialEq)]
pub struct Assignment {
    pub number: i64,
    pub batch: Batch,
    /// How often it has been started.
    pub attempts: i64,
    /// Why the last attempt failed, if it lived to say so.
    pub error: Option<String>,
    /// How often the sweep was extended.
    pub epoch: i64,
    /// The number that its first design gets as a trial.
    pub first_trial: i64,
    /// It dates from before an extension, so it only finishes the trials that it had begun.
    pub is_superseded: bool,
    pub queue: String,
}

#[derive(Clone, Copy)]
enum Closing<'a> {
    Done,
    Reserved,
    Failed(&'a FieldError),
}

pub(crate) fn batch_of((start, end, quota): (i64, i64, i64)) -> Batch {
    Batch { start: start as u64, end: end as u64, quota: quota as u64 }
}

impl Store {
    /// `None` if there is nothing left to do for this batch.
    pub async fn assignment(&self, sweep: i64, batch: i64) -> Result<Option<Assignment>> {
        Ok(self.assignments(sweep, batch..=batch).await?.pop())
    }

    async fn assignments(&self, sweep: i64, batches: RangeInclusive<i64>) -> Result<Vec<Assignment>> {
        let select = "SELECT batch, range_start, range_end, quota, attempts, batches.error, epoch, first_trial, first_batch, \
                      queue FROM batches JOIN sweeps ON id = sweep WHERE sweep = $1 AND batch BETWEEN $2 AND $3 \
                      AND batches.status = 'open' AND sweeps.status IN ('queued', 'running') ORDER BY batch";
        let rows = fetch!(self.reader, query_as, fetch_all, select, sweep, batches.start(), batches.end());
        let assignment =
            |(number, start, end, quota, attempts, error, epoch, first_trial, first_batch, queue)| Assignment {
                number,
                batch: batch_of((start, end, quota)),
                attempts,
                error,
                is_superseded: i64::gt(&first_batch, &number),
                epoch,
                first_trial,
                queue,
            };
        Ok(rows.into_iter().map(assignment).collect())
    }

    /// Up to `most` batches that no one has begun, for a worker to run without their jobs. Those stay in the queue and
    /// come due in about 3 s, so nothing is lost or held up if the worker dies or a batch takes long.
    pub async fn reserve_batches(&self, sweep: i64, queue: &str, most: i64) -> Result<Vec<Assignment>> {
        let reserve = sql!(self, RESERVE_JOBS);
        let jobs: Vec<Vec<u8>> =
            fetch!(self.writer, query_scalar, fetch_all, reserve, queue, jobs_of(sweep), most, sweep);
        let numbers = BTreeSet::from_iter(jobs.iter().filter_map(|job| serde_json::from_slice::<Job>(job).ok()?.batch));
        let Some((&first, &last)) = numbers.first().zip(numbers.last()) else { return Ok(Vec::new()) };
        let mut open = self.assignments(sweep, first..=last).await?;
        open.retain(|it| numbers.contains(&it.number) && it.attempts == 0 && it.first_trial > 0 && !it.is_superseded);
        Ok(open)
    }

    /// Closes reserved batches of trials, whose results are summed, and drops their jobs. False, with nothing done,
    /// if any is closed already; the jobs of the others will then close them.
    pub async fn commit_reserved(&self, sweep: i64, batches: RangeInclusive<i64>, sum: &BatchResult) -> Result<bool> {
        self.close_batches(sweep, batches, sum, Closing::Reserved).await
    }

    /// Counts an attempt before it is made, so that one which kills its worker counts too.
    pub async fn start_attempt(&self, sweep: i64, batch: i64) -> Result<()> {
        on_pool!(&self.writer, |pool| {
            let count = "UPDATE batches SET attempts = attempts + 1 WHERE sweep = $1 AND batch = $2 \
                         RETURNING (SELECT status FROM sweeps WHERE id = $1)";
            let status: Vec<String> = sqlx::query_scalar(count).bind(sweep).bind(batch).fetch_all(pool).await?;
            if status != ["running"] {
                sqlx::query("UPDATE sweeps SET status = 'running' WHERE id = $1 AND status = 'queued'")
                    .bind(sweep)
                    .execute(pool)
                    .await?;
            }
        });
        Ok(())
    }

    /// The attempts before this one have left a job at work or a result, so they do not count.
    pub async fn note_progress(&self, sweep: i64, batch: i64) -> Result<()> {
        execute!(self, "UPDATE batches SET attempts = 1, error = NULL WHERE sweep = $1 AND batch = $2", sweep, batch);
        Ok(())
    }

    /// Notes why an attempt failed; with no cause, it was only interrupted and does not count.
    pub async fn abandon_attempt(&self, sweep: i64, batch: i64, cause: Option<&str>) -> Result<()> {
        let update = "UPDATE batches SET error = COALESCE($3, error), attempts = attempts - $4 \
                      WHERE sweep = $1 AND batch = $2 AND status = 'open'";
        let refund = i64::from(cause.is_none());
        execute!(self, update, sweep, batch, cause, refund);
        Ok(())
    }

    /// Stores a batch's chunk and closes it in one transaction. False if it was closed already, or its sweep is over.
    pub async fn commit_batch(&self, sweep: i64, batch: i64, result: &BatchResult) -> Result<bool> {
        let is_new = self.close_batches(sweep, batch..=batch, result, Closing::Done).await?;
        if result.chunk.len() > 1 << 19 {
            self.fold_log();
        }
        Ok(is_new)
    }

    /// Gives up on a batch. The others go on, and the sweep fails when they are done.
    pub async fn fail_batch(&self, sweep: i64, batch: i64, fault: &FieldError) -> Result<bool> {
        self.close_batches(sweep, batch..=batch, &BatchResult::default(), Closing::Failed(fault)).await
    }

    async fn close_batches(
        &self,
        sweep: i64,
        batches: RangeInclusive<i64>,
        result: &BatchResult,
        closing: Closing<'_>,
    ) -> Result<bool> {
        let (batch, last) = batches.into_inner();
        let (closed, fault) = (last - batch + 1, if let Closing::Failed(fault) = closing { Some(fault) } else { None });
        on_pool!(&self.writer, |pool| {
            let mut tx = pool.begin().await?;
            step!(tx, sql!(self, PIN_SWEEP), sweep);
            if step!(
                tx,
                "UPDATE batches SET status = $3, error = $4, error_field = $5 \
                 WHERE sweep = $1 AND batch BETWEEN $2 AND $6 AND status = 'open'",
                sweep,
                batch,
                if fault.is_some() { "failed" } else { "done" },
                fault.map(|fault| &fault.message),
                fault.map(|fault| &fault.field),
                last
            ) != closed as u64
            {
                return Ok(false);
            }
            if result.rows > 0 {
                step!(tx, "INSERT INTO chunks (sweep, batch, data) VALUES ($1, $2, $3)", sweep, batch, &result.chunk);
            }
            // All batches share this row, so it is locked as late as possible.
            let count = bound!(
                query_as,
                "UPDATE sweeps SET status = 'running', points_done = points_done + CASE WHEN first_batch > $5 THEN 0 ELSE $2 END, \
                 row_count = row_count + $3, \
                 constraints_met = constraints_met | $4, batches_open = batches_open - $6 \
                 WHERE id = $1 AND status IN ('queued', 'running') RETURNING batches_open, queue, parallel, continuous",
                sweep,
                result.points as i64,
                result.rows as i64,
                i64::from(result.constraints_met),
                batch,
                closed
            );
            let Some::<(i64, String, i64, i64)>((open, queue, parallel, continuous)) =
                count.fetch_optional(&mut *tx).await?
            else {
                return Ok(false);
            };
            if matches!(closing, Closing::Reserved) {
                step!(
                    tx,
                    sql!(self, DROP_JOBS),
                    &queue,
                    jobs_of(sweep),
                    priority_of(Some(last)),
                    priority_of(Some(batch))
                );
            }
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
        let rows: Vec<(i64, Vec<u8>)> = fetch!(self.reader, query_as, fetch_all, select, sweep, first, limit);
        let decode = |(batch, bytes)| {
            let damaged = || Error::Unusable(format!("batch {batch} of sweep {sweep} is damaged"));
            Chunk::decode(bytes).map(|chunk| (batch, chunk)).ok_or_else(damaged)
        };
        rows.into_iter().map(decode).collect()
    }
}
