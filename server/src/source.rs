//! Feeds a sweep's chunks to the report crate: from memory while someone explores it, otherwise from the store.

use crate::App;
use crate::error::Result;
use socsweep_model::Chunk;
use socsweep_report::{Provenance, Results, Source};
use socsweep_store::{Store, Sweep};
use std::sync::Arc;
use tokio::runtime::Handle;

const CACHE_BYTES: usize = 512 << 20;
/// A sweep with more cells than this is streamed each time; at 8 bytes a cell at worst, typically 2.
const CACHED_CELLS: i64 = 150_000_000;

type Chunks = Arc<Vec<(i64, Chunk)>>;

/// The sweeps last looked at, each with the row count that it had then; the oldest first.
#[derive(Default)]
pub struct ChunkCache(tokio::sync::Mutex<Vec<(i64, i64, Chunks)>>);

impl ChunkCache {
    async fn get(&self, store: &Store, sweep: &Sweep) -> Result<Chunks> {
        let mut entries = self.0.lock().await;
        let known = entries.iter().position(|entry| entry.0 == sweep.id).map(|at| entries.remove(at));
        let chunks = match known.filter(|entry| entry.1 == sweep.rows) {
            Some((.., chunks)) => chunks,
            None => Arc::new(store.chunks(sweep.id, 0, i64::MAX).await?),
        };
        entries.push((sweep.id, sweep.rows, chunks.clone()));
        while entries.iter().flat_map(|entry| entry.2.iter()).map(|(_, chunk)| chunk.bytes().len()).sum::<usize>()
            > CACHE_BYTES
        {
            entries.remove(0);
        }
        Ok(chunks)
    }
}

struct Stored {
    store: Store,
    sweep: i64,
    /// Chunks a read, so that a read is some 100,000 rows whatever the size of a batch.
    page: i64,
    runtime: Handle,
}

impl Source for Stored {
    fn chunks_from(&self, first: i64) -> socsweep_report::Result<Vec<(i64, Chunk)>> {
        let read = async {
            let chunks = self.store.chunks(self.sweep, first, self.page).await?;
            // A sweep deleted on the way must end in an error, not in a shorter table.
            if chunks.is_empty() { self.store.sweep(self.sweep).await.map(|_| chunks) } else { Ok(chunks) }
        };
        Ok(self.runtime.block_on(read).map_err(std::io::Error::other)?)
    }
}

impl App {
    /// Runs a report on a sweep's results, off the async threads.
    pub(crate) async fn report<T: Send + 'static>(
        &self,
        id: i64,
        report: impl FnOnce(&Results) -> socsweep_report::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sweep, schema) = (self.store.sweep(id).await?, self.store.schema(id).await?);
        let source: Arc<dyn Source + Send> =
            if !self.config.in_process && sweep.rows * schema.columns.len() as i64 <= CACHED_CELLS {
                self.chunks.get(&self.store, &sweep).await?
            } else {
                let page = if sweep.rows > 100_000 { 4 } else { 256 };
                Arc::new(Stored { store: self.store.clone(), sweep: id, page, runtime: Handle::current() })
            };
        let Sweep { name, device, calibration, model_version, .. } = sweep;
        let provenance = Provenance { sweep: name, sweep_id: Some(id), device, calibration, model_version };
        Ok(socsweep_worker::blocking(move || {
            report(&Results { schema: &schema, source: &*source, provenance: &provenance })
        })
        .await??)
    }
}
