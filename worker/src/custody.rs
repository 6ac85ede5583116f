//! Sees to it that a trial has one job and one worker that answers for it, whatever became of the last worker.
//!
//! The handle is stored before the job starts, and the folder stays until its result is stored.

use crate::job::Folder;
use serde::{Deserialize, Serialize};
use socsweep_model::build::Launch;
use socsweep_store::{Result, Store};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Handle {
    worker: String,
    folder: PathBuf,
    /// Of the answer that the job will give.
    key: String,
}

/// A job that this worker answers for.
pub struct Held {
    pub folder: Folder,
    pub key: String,
    /// Present if the job has yet to be started.
    pub unstarted: Option<File>,
    handle: String,
    _watch: Option<File>,
}

pub enum Custody {
    Held(Held),
    /// A live worker has it, or has just ended it.
    Elsewhere,
    /// No folder can be made for it, for this reason.
    Homeless(String),
}

pub struct Custodian<'a> {
    pub store: &'a Store,
    pub worker: &'a str,
    pub lease: Duration,
    pub shutdown: &'a CancellationToken,
    pub sweep: i64,
    pub trial: i64,
}

pub fn new_folder(launch: &Launch, prefix: &str) -> Result<(Folder, File), String> {
    let place = launch.folder.as_deref().unwrap_or("the temporary folder");
    let cannot =
        |error| format!("cannot make a folder in {place}: {error}; name another with `folder` under [evaluator]");
    Folder::create(launch.folder.as_deref().map(Path::new), prefix).map_err(cannot)
}

impl Custodian<'_> {
    async fn is_alive(&self, worker: &str) -> Result<bool> {
        let workers = self.store.insist(self.shutdown, || self.store.workers()).await?;
        let is_its = |name: &str| name.rsplit_once('-').is_some_and(|(own, _)| own == worker);
        Ok(workers.iter().any(|it| is_its(&it.name) && it.silent_s <= self.lease.as_secs() as i64))
    }

    async fn replace(&self, seen: &str, handle: &str) -> Result<bool> {
        self.store
            .insist(self.shutdown, || self.store.replace_job(self.sweep, self.trial, seen, handle, self.worker))
            .await
    }

    async fn hold(
        &self,
        seen: &str,
        folder: Folder,
        key: String,
        unstarted: Option<File>,
        watch: Option<File>,
    ) -> Result<Custody> {
        let handle = Handle { worker: self.worker.into(), folder: folder.0.clone(), key: key.clone() };
        let handle = serde_json::to_string(&handle)?;
        if self.replace(seen, &handle).await? {
            return Ok(Custody::Held(Held { folder, key, unstarted, handle, _watch: watch }));
        } else if unstarted.is_some() {
            folder.remove();
        }
        Ok(Custody::Elsewhere)
    }

    /// Takes over the job whose handle was `seen`, or else makes room for a new one that will answer under `key`.
    pub async fn take(&self, seen: &str, launch: &Launch, key: String) -> Result<Custody> {
        if let Ok(old) = serde_json::from_str::<Handle>(seen) {
            let folder = Folder(old.folder);
            let watch = folder.watch();
            // A free lock proves that no one watches. Otherwise, only a heartbeat can tell.
            let may_be_watched = matches!(watch, Ok(None)) || watch.is_err() && old.worker != self.worker;
            if may_be_watched && self.is_alive(&old.worker).await? {
                return Ok(Custody::Elsewhere);
            } else if let Ok(watch) = watch {
                tracing::info!(sweep = self.sweep, trial = self.trial, from = old.worker, "taking over a job");
                return self.hold(seen, folder, old.key, None, watch).await;
            }
        }
        match new_folder(launch, &format!("{}-{}-", self.sweep, self.trial)) {
            Ok((folder, lock)) => {
                let watch = folder.watch().ok().flatten();
                self.hold(seen, folder, key, Some(lock), watch).await
            }
            Err(cause) => Ok(Custody::Homeless(cause)),
        }
    }

    /// Forgets a job that gave no result, so that the trial gets a new one.
    pub async fn discard(&self, held: Held) -> Result<()> {
        held.folder.remove();
        self.replace(&held.handle, "").await.map(drop)
    }
}
