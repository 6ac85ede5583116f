//! The little that differs between the databases: mostly, how to reach the queue engine's tables.

use crate::{Error, Job, Result, now_ms, random_hex};
use apalis::prelude::{Task, TaskBuilder};
use sqlx::{PgConnection, SqliteConnection};

pub trait Dialect {
    /// Keeps sweep `$1` from being deleted until the transaction ends, without blocking other batches.
    /// As a first statement it also takes SQLite's write lock, which cannot safely be taken later.
    const PIN_SWEEP: &'static str;
    /// Ends a `SELECT` whose rows must not change until the transaction ends.
    const FOR_UPDATE: &'static str;
    const BEGIN_SNAPSHOT: &'static str;
    /// Run after copying rows that bring their own ids.
    const RESET_IDS: &'static str;
    const DELETE_JOBS: &'static str;
    /// Puts off, by some seconds, the first `$3` fresh jobs of batches on queue `$1` that match `$2`, and gives them.
    /// It takes at most one slot's share, rounded up, of the batches of sweep `$4` from the first of those on.
    const RESERVE_JOBS: &'static str;
    /// Deletes the waiting jobs on queue `$1` that match `$2` and have a priority from `$3` to `$4`.
    const DROP_JOBS: &'static str;
    const RELEASE_JOBS: &'static str;
    /// The ids and contents of the jobs that worker `$1` holds, and the release of job `$2` among them.
    const HELD_JOBS: [&'static str; 2];
    /// How many jobs are due on queue `$1`, up to one.
    const DUE_JOBS: &'static str;
    /// Starts afresh the leases on queue `$1`: if `$2` from now, and otherwise from the server's own start.
    const RENEW_LEASES: &'static str;
    const FORGET_WORKER: [&'static str; 2];
    const BEAT: &'static str;
    /// Name, queue, seconds since the last heartbeat, and jobs in hand, of the workers whose names start with `$1`.
    const WORKERS: &'static str;
    /// One of the statements that end a trial. It notes the names in the JSON list `$19` as metrics of sweep `$8`.
    const ADD_METRICS: &'static str;

    /// Makes deleting overwrite what it frees, and then not again.
    const SHRED: [&'static str; 2];

    async fn push(&mut self, queue: &str, tasks: Vec<Task<Vec<u8>>>) -> Result<()>;

    async fn enqueue(&mut self, queue: &str, jobs: &[Job]) -> Result<()> {
        if jobs.is_empty() { Ok(()) } else { self.push(queue, tasks(jobs, false)?).await }
    }

    /// Queues a job behind all others, and not for a second or two.
    async fn defer(&mut self, queue: &str, job: Job) -> Result<()> {
        self.push(queue, tasks(&[job], true)?).await
    }
}

/// The pattern for [`Dialect::DELETE_JOBS`] that matches a sweep's jobs.
pub(crate) fn jobs_of(sweep: i64) -> String {
    format!("sweep:{sweep}:%")
}

/// Early batches of any sweep go before late ones of any other, so a small sweep never waits for a huge one.
/// A priority between 1 and 1,000,000 names one batch of its sweep.
pub(crate) fn priority_of(batch: Option<i64>) -> i64 {
    1_000_000 - batch.map_or(0, |batch| batch.min(999_998) + 1)
}

fn tasks(jobs: &[Job], is_deferred: bool) -> Result<Vec<Task<Vec<u8>>>> {
    let round = random_hex(8);
    let task = |(at, job): (usize, &Job)| {
        Ok(TaskBuilder::new(serde_json::to_vec(job)?)
            .priority(if is_deferred { 0 } else { priority_of(job.batch) as usize })
            // The store bounds retries itself, since the engine does not count attempts that kill a worker.
            .max_attempts(1_000_000)
            // Due at once, whatever the clocks of the machines say.
            .run_at_timestamp(if is_deferred { now_ms() as u64 / 1000 + 2 } else { 1 })
            .idempotency_key(format!("sweep:{}:{round}:{at}", job.sweep))
            .build())
    };
    jobs.iter().enumerate().map(task).collect()
}

fn queue_error(error: impl std::fmt::Display) -> Error {
    Error::Database(sqlx::Error::Protocol(format!("cannot queue jobs: {error}")))
}

impl Dialect for SqliteConnection {
    const PIN_SWEEP: &'static str = "UPDATE batches SET attempts = attempts WHERE sweep = $1 AND batch = -1";
    const FOR_UPDATE: &'static str = "";
    const BEGIN_SNAPSHOT: &'static str = "BEGIN";
    const RESET_IDS: &'static str = "SELECT 1";
    const DELETE_JOBS: &'static str = "DELETE FROM Jobs WHERE idempotency_key LIKE $1";
    const RESERVE_JOBS: &'static str = "WITH fresh AS NOT MATERIALIZED (SELECT rowid AS id, priority FROM Jobs \
         WHERE job_type = $1 AND status = 'Pending' AND lock_by IS NULL AND +run_at = 1 AND idempotency_key LIKE $2 \
         AND priority BETWEEN 2 AND 999999) \
         UPDATE Jobs SET run_at = strftime('%s', 'now') + 4 WHERE rowid IN (SELECT id FROM fresh ORDER BY priority DESC \
         LIMIT MIN($3, 1 + COALESCE((SELECT batches_total FROM sweeps WHERE id = $4) - 1000000 \
         + (SELECT priority FROM fresh ORDER BY priority DESC LIMIT 1), 0) \
         / (SELECT 1 + COUNT(*) FROM Jobs WHERE job_type = $1 AND status IN ('Queued', 'Running')))) RETURNING job";
    const DROP_JOBS: &'static str = "DELETE FROM Jobs WHERE job_type = $1 AND status = 'Pending' AND lock_by IS NULL \
         AND idempotency_key LIKE $2 AND priority BETWEEN $3 AND $4";
    const RELEASE_JOBS: &'static str =
        "UPDATE Jobs SET status = 'Pending', lock_by = NULL WHERE lock_by = $1 AND status <> 'Done'";
    const HELD_JOBS: [&'static str; 2] = [
        "SELECT id, job FROM Jobs WHERE lock_by = $1 AND status IN ('Queued', 'Running')",
        "UPDATE Jobs SET status = 'Pending', lock_by = NULL WHERE lock_by = $1 AND id = $2",
    ];
    const DUE_JOBS: &'static str = "SELECT COUNT(*) FROM (SELECT 1 FROM Jobs WHERE job_type = $1 AND status = 'Pending' \
         AND run_at < strftime('%s', 'now') LIMIT 1)";
    const RENEW_LEASES: &'static str = "UPDATE Workers SET last_seen = strftime('%s', 'now') WHERE worker_type = $1 AND $2 \
         AND id IN (SELECT lock_by FROM Jobs WHERE status IN ('Queued', 'Running'))";
    const FORGET_WORKER: [&'static str; 2] =
        ["DELETE FROM Jobs WHERE lock_by = $1", "DELETE FROM Workers WHERE id = $1"];
    const BEAT: &'static str = "UPDATE Workers SET last_seen = strftime('%s', 'now') WHERE id = $1";
    const WORKERS: &'static str = "SELECT id, worker_type, CAST(strftime('%s', 'now') - last_seen AS BIGINT), \
         (SELECT COUNT(*) FROM Jobs WHERE lock_by = Workers.id AND status IN ('Queued', 'Running')) \
         FROM Workers WHERE strftime('%s', 'now') - last_seen < 60 AND substr(id, 1, length($1)) = $1 ORDER BY id";
    const ADD_METRICS: &'static str = "INSERT INTO sweep_metrics (sweep, name) SELECT $8, value FROM json_each($19) WHERE {changed} ON CONFLICT DO NOTHING";

    const SHRED: [&'static str; 2] = ["PRAGMA secure_delete = ON", "PRAGMA secure_delete = OFF"];

    async fn push(&mut self, queue: &str, tasks: Vec<Task<Vec<u8>>>) -> Result<()> {
        apalis_sqlite::queries::push_tasks(self, queue, &tasks).await.map_err(queue_error)
    }
}

impl Dialect for PgConnection {
    const PIN_SWEEP: &'static str = "SELECT 1 FROM sweeps WHERE id = $1 FOR KEY SHARE";
    const FOR_UPDATE: &'static str = "FOR UPDATE";
    const BEGIN_SNAPSHOT: &'static str =
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0";
    const RESET_IDS: &'static str = "SELECT setval(pg_get_serial_sequence('sweeps', 'id'), (SELECT MAX(id) FROM sweeps)), \
         setval(pg_get_serial_sequence('measurements', 'id'), (SELECT MAX(id) FROM measurements))";
    const DELETE_JOBS: &'static str = "DELETE FROM apalis.jobs WHERE idempotency_key LIKE $1";
    const RESERVE_JOBS: &'static str = "WITH next AS (SELECT id, priority FROM apalis.jobs WHERE job_type = $1 \
         AND status = 'Pending' AND run_at <= to_timestamp(1) AND idempotency_key LIKE $2 AND priority BETWEEN 2 AND 999999 \
         ORDER BY priority DESC LIMIT $3 FOR UPDATE SKIP LOCKED) \
         UPDATE apalis.jobs SET run_at = NOW() + INTERVAL '3 seconds' WHERE id = ANY(ARRAY(SELECT id FROM next \
         LIMIT 1 + ((SELECT batches_total FROM sweeps WHERE id = $4) - 1000000 + COALESCE((SELECT priority FROM next LIMIT 1), 1000000)) \
         / (SELECT 1 + COUNT(*) FROM apalis.jobs WHERE lock_by = ANY(ARRAY(SELECT id FROM apalis.workers WHERE worker_type = $1)) \
         AND status IN ('Queued', 'Running')))) RETURNING job";
    const DROP_JOBS: &'static str = "DELETE FROM apalis.jobs WHERE job_type = $1 AND status = 'Pending' \
         AND idempotency_key LIKE $2 AND priority BETWEEN $3 AND $4";
    const RELEASE_JOBS: &'static str =
        "UPDATE apalis.jobs SET status = 'Pending', lock_by = NULL WHERE lock_by = $1 AND status <> 'Done'";
    const HELD_JOBS: [&'static str; 2] = [
        "SELECT id, job FROM apalis.jobs WHERE lock_by = $1 AND status IN ('Queued', 'Running')",
        "UPDATE apalis.jobs SET status = 'Pending', lock_by = NULL WHERE lock_by = $1 AND id = $2",
    ];
    const DUE_JOBS: &'static str = "SELECT COUNT(*) FROM (SELECT 1 FROM apalis.jobs WHERE job_type = $1 AND status = 'Pending' \
         AND run_at < NOW() LIMIT 1) AS due";
    const RENEW_LEASES: &'static str = "UPDATE apalis.workers SET last_seen = CASE WHEN $2 THEN NOW() ELSE pg_postmaster_start_time() END \
         WHERE worker_type = $1 AND ($2 OR last_seen < pg_postmaster_start_time()) \
         AND id IN (SELECT lock_by FROM apalis.jobs WHERE status IN ('Queued', 'Running'))";
    const FORGET_WORKER: [&'static str; 2] =
        ["DELETE FROM apalis.jobs WHERE lock_by = $1", "DELETE FROM apalis.workers WHERE id = $1"];
    const BEAT: &'static str = "UPDATE apalis.workers SET last_seen = NOW() WHERE id = $1";
    const WORKERS: &'static str = "SELECT id, worker_type, CAST(EXTRACT(EPOCH FROM NOW() - last_seen) AS BIGINT), \
         (SELECT COUNT(*) FROM apalis.jobs WHERE lock_by = workers.id AND status IN ('Queued', 'Running')) \
         FROM apalis.workers WHERE last_seen > NOW() - INTERVAL '60 seconds' AND starts_with(id, $1) ORDER BY id";
    const ADD_METRICS: &'static str = "INSERT INTO sweep_metrics (sweep, name) \
         SELECT DISTINCT $8, json_array_elements_text($19::json) {from} WHERE {changed} ORDER BY 2 ON CONFLICT DO NOTHING";

    const SHRED: [&'static str; 2] = ["SELECT 1", "SELECT 1"];

    async fn push(&mut self, queue: &str, tasks: Vec<Task<Vec<u8>>>) -> Result<()> {
        sqlx::query("SELECT pg_notify($1, $2)").bind(crate::bell::CHANNEL).bind(queue).execute(&mut *self).await?;
        apalis_postgres::queries::push_tasks(self, queue, tasks).await.map_err(queue_error)
    }
}

/// Picks a [`Dialect`] statement for a store's database.
macro_rules! sql {
    ($store:expr, $($statement:tt)+) => {
        match $store.writer {
            $crate::pool::Pool::Sqlite(_) => <sqlx::SqliteConnection as $crate::dialect::Dialect>::$($statement)+,
            $crate::pool::Pool::Postgres(_) => <sqlx::PgConnection as $crate::dialect::Dialect>::$($statement)+,
        }
    };
}
pub(crate) use sql;
