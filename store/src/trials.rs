//! Trials: begun and finished by workers, or asked for and told by people.

use crate::builds::KeptReport;
use crate::cache::Answer;
use crate::{Error, MANUAL_QUEUE, Marks, Result, Store, fingerprint, key_of, now_ms};
use socsweep_model::Record;
use socsweep_model::trial::{Finding, Trial, TrialState};

/// How a worker's trial ended.
pub struct Ending<'a> {
    pub finding: &'a Finding,
    pub new_metrics: &'a [String],
    pub log: &'a str,
    /// To be cached.
    pub answer: Option<&'a Answer>,
}

type Row = (i64, String, String, String, String, String, i64, Option<i64>, Option<Vec<u8>>);

fn trial_of((number, state, design, results, origin, worker, started_at, finished_at, log): Row) -> Result<Trial> {
    let known = TrialState::ALL.into_iter().find(|known| known.name() == state);
    let state = known.ok_or_else(|| Error::Unusable(format!("unknown trial state {state}")))?;
    let (design, mut results): (Record, Record) = (serde_json::from_str(&design)?, serde_json::from_str(&results)?);
    results.extend(log.map(|log| ("log".to_string(), String::from_utf8_lossy(&log).into())));
    Ok(Trial { number, state, design, results, origin, worker, started_at, finished_at })
}

pub(crate) const KEEP_LOG: &str = "INSERT INTO logs (fingerprint, data) VALUES ($1, $2) ON CONFLICT DO NOTHING";

/// Writes a trial whole, inside a transaction. A log that it has stays.
macro_rules! put_trial {
    ($tx:ident, $sweep:expr, $trial:expr, $key:expr) => {
        sqlx::query(
            "INSERT INTO trials (sweep, trial, state, design_key, design_json, results_json, origin, worker, started_at, \
             finished_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (sweep, trial) DO UPDATE SET \
             state = $3, design_key = $4, design_json = $5, results_json = $6, finished_at = $10",
        )
        .bind($sweep)
        .bind($trial.number)
        .bind($trial.state.name())
        .bind($key)
        .bind(serde_json::to_string(&$trial.design)?)
        .bind(serde_json::to_string(&$trial.results)?)
        .bind(&$trial.origin)
        .bind(&$trial.worker)
        .bind($trial.started_at)
        .bind($trial.finished_at)
        .execute(&mut *$tx)
        .await
    };
}
pub(crate) use put_trial;

/// Counts a sweep's rows afresh, and lets a manual one be done exactly when nothing is left of its budget.
macro_rules! recount {
    ($tx:ident, $sweep:expr) => {{
        let count = "UPDATE sweeps SET row_count = (SELECT COUNT(*) FROM trials WHERE sweep = $1 AND state IN ('done', 'failed')) WHERE id = $1";
        sqlx::query(count).bind($sweep).execute(&mut *$tx).await?;
        let progress = "UPDATE sweeps SET points_done = row_count, \
                        points_total = CASE WHEN row_count > points_total THEN row_count ELSE points_total END \
                        WHERE id = $1 AND counts_rows = 1";
        sqlx::query(progress).bind($sweep).execute(&mut *$tx).await?;
        let status = "UPDATE sweeps SET status = CASE WHEN row_count < points_total \
                      OR EXISTS (SELECT 1 FROM trials WHERE sweep = $1 AND state = 'pending') THEN 'running' ELSE 'done' END \
                      WHERE id = $1 AND queue = $2 AND status IN ('queued', 'running', 'done')";
        sqlx::query(status).bind($sweep).bind(MANUAL_QUEUE).execute(&mut *$tx).await?;
        let time = "UPDATE sweeps SET finished_at = CASE WHEN status = 'done' THEN COALESCE(finished_at, $2) END \
                    WHERE id = $1 AND status IN ('running', 'done')";
        sqlx::query(time).bind($sweep).bind(now_ms()).execute(&mut *$tx).await?;
    }};
}
pub(crate) use recount;

impl Store {
    /// All of a sweep's trials, in order and without their logs.
    pub async fn trials(&self, sweep: i64) -> Result<Vec<Trial>> {
        self.trials_from(sweep, 1, i64::MAX, false).await
    }

    /// Up to `limit` trials from number `first` on. A log is the result `log`.
    pub async fn trials_from(&self, sweep: i64, first: i64, limit: i64, with_logs: bool) -> Result<Vec<Trial>> {
        let select = "SELECT trial, state, design_json, results_json, origin, worker, started_at, finished_at, \
                      (SELECT data FROM logs WHERE $4 AND fingerprint = log) \
                      FROM trials WHERE sweep = $1 AND trial >= $2 ORDER BY trial LIMIT $3";
        let rows: Vec<Row> = on_pool!(&self.reader, |pool| {
            sqlx::query_as(select).bind(sweep).bind(first).bind(limit).bind(with_logs).fetch_all(pool).await?
        });
        rows.into_iter().map(trial_of).collect()
    }

    /// Begins a trial, or takes it up again. False if its design is another trial's, it has ended, or the sweep has
    /// been extended since `epoch`.
    pub async fn begin_trial(
        &self,
        sweep: i64,
        epoch: i64,
        number: i64,
        design: &Record,
        worker: &str,
    ) -> Result<bool> {
        Ok(self.take_up_trial(sweep, epoch, number, design, worker).await?.is_some())
    }

    /// Like [`Self::begin_trial`], and gives what [`Self::job_of`] would.
    pub async fn take_up_trial(
        &self,
        sweep: i64,
        epoch: i64,
        number: i64,
        design: &Record,
        worker: &str,
    ) -> Result<Option<String>> {
        let begin = "INSERT INTO trials (sweep, trial, state, design_key, design_json, origin, worker, started_at) \
                     SELECT id, $2, 'pending', $3, $4, 'search', $5, $6 FROM sweeps WHERE id = $1 AND epoch = $7 \
                     ON CONFLICT DO NOTHING";
        let retake = "UPDATE trials SET worker = CASE WHEN job = '' THEN $3 ELSE worker END, \
             started_at = CASE WHEN job = '' THEN $4 ELSE started_at END \
             WHERE sweep = $1 AND trial = $2 AND state = 'pending' RETURNING job";
        let json = serde_json::to_string(design)?;
        on_pool!(&self.writer, |pool| {
            let begin = sqlx::query(begin).bind(sweep).bind(number).bind(key_of(design)).bind(&json).bind(worker);
            if begin.bind(now_ms()).bind(epoch).execute(pool).await?.rows_affected() > 0 {
                return Ok(Some(String::new()));
            }
            let retake = sqlx::query_scalar(retake).bind(sweep).bind(number).bind(worker).bind(now_ms());
            Ok(retake.fetch_all(pool).await?.pop())
        })
    }

    /// Records how a pending trial ended, with its log and its answer for the cache, in one transaction.
    pub async fn end_trial(&self, sweep: i64, number: i64, ending: &Ending<'_>) -> Result<()> {
        self.end_build(sweep, number, ending, &[]).await
    }

    /// Like [`Self::end_trial`], and keeps the reports too.
    pub async fn end_build(&self, sweep: i64, number: i64, ending: &Ending<'_>, reports: &[KeptReport]) -> Result<()> {
        let reports = (!reports.is_empty()).then(|| serde_json::to_string(reports)).transpose()?;
        let reports_key = reports.as_ref().map(fingerprint);
        let end = "UPDATE trials SET state = $3, results_json = $4, log = $5, finished_at = $6, reports = $7, job = '' \
                   WHERE sweep = $1 AND trial = $2 AND state = 'pending'";
        let count = "UPDATE sweeps SET row_count = row_count + 1, points_done = points_done + counts_rows, \
                     revision = revision + 1 WHERE id = $1";
        let cache = "INSERT INTO command_answers (fingerprint, answer_json, command, design_json, log, created_at, reports) \
                     VALUES ($1, $2, $3, $4, $5, $6, $7) \
                     ON CONFLICT (fingerprint) DO UPDATE SET answer_json = $2, log = $5, reports = $7";
        let (log, results) = (
            (!ending.log.is_empty()).then(|| fingerprint(ending.log)),
            serde_json::to_string(&ending.finding.results)?,
        );
        on_pool!(&self.writer, |pool| {
            let mut tx = pool.begin().await?;
            let end = sqlx::query(end).bind(sweep).bind(number).bind(ending.finding.state.name()).bind(&results);
            let is_new = end.bind(&log).bind(now_ms()).bind(&reports_key).execute(&mut *tx).await?.rows_affected() > 0;
            if let Some(answer) = ending.answer {
                let [values, design] = [serde_json::json!({"values": answer.values}), answer.design.clone().into()];
                let cache = sqlx::query(cache).bind(&answer.key).bind(values.to_string()).bind(&answer.command);
                cache.bind(design.to_string()).bind(&log).bind(now_ms()).bind(&reports_key).execute(&mut *tx).await?;
            }
            if is_new {
                for (key, text) in log.iter().zip([ending.log]).chain(reports_key.iter().zip(reports.as_deref())) {
                    sqlx::query(KEEP_LOG).bind(key).bind(text.as_bytes()).execute(&mut *tx).await?;
                }
                add_metrics!(tx, sweep, ending.new_metrics);
                sqlx::query(count).bind(sweep).execute(&mut *tx).await?;
            }
            Ok(tx.commit().await?)
        })
    }

    /// Adds or replaces trials, all or none. False if the sweep has changed since it had the marks `seen`.
    pub async fn put_trials(&self, sweep: i64, seen: Marks, trials: &[Trial], new_metrics: &[String]) -> Result<bool> {
        let claim = "UPDATE sweeps SET revision = revision + 1, trials_total = $4 \
                     WHERE id = $1 AND revision = $2 AND trials_total = $3 AND status <> 'deleting'";
        let last = trials.iter().map(|trial| trial.number).fold(seen.trials_total, i64::max);
        on_pool!(&self.writer, |pool| {
            let mut tx = pool.begin().await?;
            let claim = sqlx::query(claim).bind(sweep).bind(seen.revision).bind(seen.trials_total).bind(last);
            if claim.execute(&mut *tx).await?.rows_affected() == 0 {
                return Ok(false);
            }
            for trial in trials {
                match put_trial!(tx, sweep, trial, key_of(&trial.design)) {
                    // A worker has begun the same design meanwhile.
                    Err(sqlx::Error::Database(error)) if error.is_unique_violation() => return Ok(false),
                    other => other?,
                };
            }
            add_metrics!(tx, sweep, new_metrics);
            recount!(tx, sweep);
            tx.commit().await?;
            Ok(true)
        })
    }
}
