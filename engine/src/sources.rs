//! Feeds a sweep's rows to the report crate: its chunks, from memory or from the store, or its trials as chunks.

use socsweep_plan::trial::{OUTDATED, Trial, TrialState};
use socsweep_report::Source;
use socsweep_space::chunk::ChunkWriter;
use socsweep_space::{Chunk, Schema};
use socsweep_store::{Result, Store, Sweep};
use std::collections::HashSet;
use std::sync::{Arc, OnceLock};
use tokio::runtime::Handle;

const CACHE_BYTES: usize = 512 << 20;
/// A sweep with more cells than this is streamed each time; at 8 bytes a cell at worst, typically 2.
pub(crate) const CACHED_CELLS: i64 = 150_000_000;

type Chunks = Arc<Vec<(i64, Chunk)>>;

/// A sweep's row count and revision.
type Version = (i64, i64);

/// The sweeps last looked at, each with the version that it had then; the oldest first.
#[derive(Default)]
pub struct ChunkCache(tokio::sync::Mutex<Vec<(i64, Version, Chunks)>>);

impl ChunkCache {
    pub async fn get(&self, store: &Store, sweep: &Sweep, revision: i64) -> Result<Chunks> {
        let mut entries = self.0.lock().await;
        let known = entries.iter().position(|entry| entry.0 == sweep.id).map(|at| entries.remove(at));
        let chunks = match known.filter(|entry| entry.1 == (sweep.rows, revision)) {
            Some((.., chunks)) => chunks,
            None => Arc::new(store.chunks(sweep.id, 0, i64::MAX).await?),
        };
        entries.push((sweep.id, (sweep.rows, revision), chunks.clone()));
        while entries.iter().flat_map(|entry| entry.2.iter()).map(|(_, chunk)| chunk.unpacked_size()).sum::<usize>()
            > CACHE_BYTES
        {
            entries.remove(0);
        }
        Ok(chunks)
    }
}

pub struct Stored {
    pub store: Store,
    pub sweep: i64,
    /// Chunks a read, so that a read is some 100,000 rows whatever the size of a batch.
    pub page: i64,
    pub runtime: Handle,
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

/// Each finished trial is a chunk of one row, so that its row's id follows from its number alone.
pub struct Trials {
    pub stored: Stored,
    pub schema: Schema,
    pub with_logs: bool,
    /// Of a live sweep: those that had ended before the schema was read. A later one may have metrics that it lacks.
    pub ended: Option<HashSet<i64>>,
    /// A report makes several passes, and for most sweeps this is all.
    pub first_page: OnceLock<Vec<(i64, Chunk)>>,
}

impl Source for Trials {
    fn chunks_from(&self, first: i64) -> socsweep_report::Result<Vec<(i64, Chunk)>> {
        match self.first_page.get() {
            _ if first > 0 => self.read(first),
            Some(page) => Ok(page.clone()),
            None => self.read(0).map(|page| self.first_page.get_or_init(|| page).clone()),
        }
    }
}

impl Trials {
    fn read(&self, first: i64) -> socsweep_report::Result<Vec<(i64, Chunk)>> {
        let (Stored { store, sweep, page, runtime }, columns) = (&self.stored, &self.schema.columns);
        let read = async {
            let mut number = first.saturating_add(1);
            loop {
                let mut trials = store.trials_from(*sweep, number, *page, self.with_logs).await?;
                let Some(last) = trials.last() else { return store.sweep(*sweep).await.map(|_| trials) };
                number = last.number + 1;
                let is_marked = self.schema.status(OUTDATED).is_some();
                trials.retain(|trial| trial.state.is_row() || is_marked && trial.state == TrialState::Outdated);
                trials.retain(|trial| self.ended.as_ref().is_none_or(|ended| ended.contains(&trial.number)));
                if !trials.is_empty() {
                    return Ok(trials);
                }
            }
        };
        let chunk = |trial: Trial| {
            let mut writer = ChunkWriter::new(columns.iter().map(|column| column.name.as_str()));
            let mut row = trial.row(&self.schema);
            row.extend(
                self.schema.status(OUTDATED).map(|_| (OUTDATED.into(), (trial.state == TrialState::Outdated).into())),
            );
            writer.push_record(columns, &row);
            Some((trial.number - 1, Chunk::decode(writer.finish())?))
        };
        Ok(runtime.block_on(read).map_err(std::io::Error::other)?.into_iter().filter_map(chunk).collect())
    }
}
