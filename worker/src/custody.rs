//! Sees to it that a stage has one job and one worker that answers for it, whatever became of the last worker, and
//! however many designs and sweeps need it.
//!
//! The handle is stored before the job starts, and the folder stays until its result is stored.

use crate::job::Folder;
use serde::{Deserialize, Serialize};
use socsweep_plan::trial::StageTime;
use socsweep_store::{JobClaim, Result, StageRow, Store};
use std::fs::File;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Handle {
    worker: String,
    pub folder: Folder,
    pub key: String,
    /// How many stages follow this one.
    #[serde(default)]
    pub stages_left: usize,
    /// Which of its trial's programs it is of, if there are several.
    #[serde(default)]
    pub part: String,
}

impl Handle {
    /// Of a program's only stage.
    pub fn new(worker: &str, folder: Folder, key: &str) -> Self {
        Self { worker: worker.into(), folder, key: key.into(), stages_left: 0, part: String::new() }
    }

    pub fn claim(&self, sweep: i64, trial: Option<i64>) -> Result<JobClaim> {
        Ok(JobClaim { key: self.key.clone(), handle: serde_json::to_string(self)?, sweep, trial })
    }

    pub fn read(stored: &str) -> Option<Self> {
        serde_json::from_str(stored).ok()
    }

    /// The same job, as another trial counts it.
    pub fn of_part(self, part: &str) -> Self {
        Self { part: part.into(), ..self }
    }
}

/// A job that this worker answers for.
pub struct Held {
    pub handle: Handle,
    pub claim: JobClaim,
    /// Present if the job has yet to be started.
    pub unstarted: Option<File>,
    _watch: Option<File>,
}

pub enum Custody {
    Held(Box<Held>),
    /// A live worker has it, or has just ended it.
    Elsewhere,
    /// There is no job to be had.
    Gone,
}

pub struct Custodian<'a> {
    pub store: &'a Store,
    pub worker: &'a str,
    pub lease: Duration,
    pub shutdown: &'a CancellationToken,
    pub sweep: i64,
    pub batch: i64,
    /// Absent for an estimate, and for a further placement of a trial that is done.
    pub trial: Option<i64>,
    /// The handle that the trial has now.
    pub seen: String,
}

impl Custodian<'_> {
    async fn is_alive(&self, worker: &str) -> Result<bool> {
        let workers = self.store.retry(self.shutdown, || self.store.workers()).await?;
        let is_its = |name: &str| name.rsplit_once('-').is_some_and(|(own, _)| own == worker);
        Ok(workers.iter().any(|it| is_its(&it.name) && it.silent_s <= self.lease.as_secs() as i64))
    }

    async fn hold(
        &self,
        handle: Handle,
        row: &StageRow,
        times: &[StageTime],
        [unstarted, watch]: [Option<File>; 2],
    ) -> Result<Custody> {
        let (handle, Self { store, sweep, trial, .. }) = (Handle { worker: self.worker.into(), ..handle }, self);
        let claim = handle.claim(*sweep, *trial)?;
        if store.retry(self.shutdown, || store.claim_job(&claim, (row, &self.seen), self.worker, times)).await? {
            return Ok(Custody::Held(Box::new(Held { handle, claim, unstarted, _watch: watch })));
        } else if unstarted.is_some() {
            handle.folder.remove();
        }
        Ok(Custody::Elsewhere)
    }

    /// Takes over a job that no one watches, if `is_wanted`. It `is_own` if it was started for this trial.
    pub(crate) async fn take_over(
        &self,
        old: Handle,
        row: &StageRow,
        times: &[StageTime],
        is_own: bool,
        is_wanted: bool,
    ) -> Result<Custody> {
        if old.folder.withdraw() {
            return Ok(Custody::Gone);
        }
        let watch = old.folder.watch();
        // A free lock proves that no one watches. Otherwise, only a heartbeat can tell.
        let may_be_watched = match &watch {
            Ok(lock) => lock.is_none() || !is_own && !old.folder.is_watched(),
            Err(_) => old.worker != self.worker,
        };
        match watch {
            _ if may_be_watched && self.is_alive(&old.worker).await? => Ok(Custody::Elsewhere),
            Ok(watch) if is_wanted => {
                if old.worker != self.worker {
                    tracing::info!(sweep = self.sweep, trial = self.trial, from = old.worker, "taking over a job");
                }
                self.hold(old, row, times, [None, watch]).await
            }
            _ => Ok(Custody::Gone),
        }
    }

    /// Claims a stage for a job in a new folder, which came with `lock`.
    pub async fn begin(
        &self,
        (folder, lock): (Folder, File),
        (key, stages_left, part): (&str, usize, &str),
        row: &StageRow,
        times: &[StageTime],
    ) -> Result<Custody> {
        let watch = folder.watch().ok().flatten();
        self.hold(
            Handle { stages_left, part: part.into(), ..Handle::new(self.worker, folder, key) },
            row,
            times,
            [Some(lock), watch],
        )
        .await
    }

    pub(crate) async fn note_progress(&self) -> Result<()> {
        self.store.retry(self.shutdown, || self.store.note_progress(self.sweep, self.batch)).await
    }

    /// Without an `output` for others, the job's folder goes too.
    pub async fn release(&mut self, held: &Held, output: Option<&str>) -> Result<()> {
        self.store.retry(self.shutdown, || self.store.release_job(&held.claim, output)).await?;
        self.seen.clear();
        output.is_none().then(|| held.handle.folder.remove());
        Ok(())
    }
}
