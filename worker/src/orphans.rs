//! Ends the jobs of cancelled and deleted sweeps that no worker watches.

use crate::custody::Handle;
use crate::job::{end_unwatched, is_under_way};
use socsweep_engine::blocking;
use socsweep_store::{Result, Store};
use std::time::Duration;

const LOOK: Duration = Duration::from_secs(5);

/// Those that this machine can reach. A cancelled sweep keeps a job that has ended, whose result `resume` takes.
pub async fn end_orphans(store: &Store) -> Result<()> {
    for (claim, is_deleted) in store.unwanted_jobs().await? {
        let Some(Handle { folder, .. }) = Handle::read(&claim.handle) else { continue };
        if folder.withdraw() {
            store.release_job(&claim, None).await?;
        }
        if !folder.is_jobs() {
            continue;
        }
        let (own, Ok(Some(_watch))) = (folder.clone(), folder.watch()) else { continue };
        if blocking(move || if is_under_way(&own) { end_unwatched(&own) } else { is_deleted }).await? {
            tracing::info!(sweep = claim.sweep, folder = folder.name(), "ended a job that no one wants");
            store.release_job(&claim, None).await?;
            folder.remove();
        }
    }
    Ok(())
}

/// For the sweeps that were ended from another machine.
pub(crate) async fn keep_ending_orphans(store: &Store) {
    loop {
        store.in_time(4 * LOOK, end_orphans(store)).await.ok();
        tokio::time::sleep(LOOK).await;
    }
}
