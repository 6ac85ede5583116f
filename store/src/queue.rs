//! Runs jobs through apalis, which provides the leases, heartbeats and retries.

use crate::connect::Pool;
use crate::dialect::sql;
use crate::{Job, Result, Store, random_hex};
use apalis::layers::WorkerBuilderExt;
use apalis::prelude::{BackendExt, BackoffConfig, BoxDynError, WorkerBuilder};
use serde::{Deserialize, Serialize};
use std::time::Duration;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use utoipa::ToSchema;

#[derive(Debug, Clone)]
pub struct QueueOptions {
    pub queue: String,
    /// Names the worker in listings; a unique suffix is added.
    pub worker: String,
    pub concurrency: usize,
    /// A worker silent for this long loses its jobs to the others.
    pub lease: Duration,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct WorkerInfo {
    pub name: String,
    pub queue: String,
    /// Seconds since its last heartbeat.
    pub silent_s: i64,
    pub jobs: i64,
}

const HEARTBEATS_PER_LEASE: u64 = 3;
const POLL: Duration = Duration::from_millis(200);
/// Postgres may serve many workers, most of whose queues are empty.
const IDLE_POSTGRES_POLL: Duration = Duration::from_secs(1);

impl Store {
    /// Hands the queue's jobs to `handle` until `stop`. A job whose handler fails is tried again.
    /// Handlers must return soon after `stop`; their jobs go back to the queue at once.
    pub async fn serve_queue<F, Done>(&self, options: &QueueOptions, stop: &CancellationToken, handle: F)
    where
        F: Fn(Job) -> Done + Clone + Send + Sync + 'static,
        Done: Future<Output = Result<()>> + Send + 'static,
    {
        let heartbeat = Duration::from_secs((options.lease.as_secs() / HEARTBEATS_PER_LEASE).max(1));
        // The engine's worker ends at the first database error, so it is restarted under a new name.
        while !stop.is_cancelled() {
            let name = format!("{}-{}", options.worker, random_hex(3));
            let in_flight = TaskTracker::new();
            let (tracker, handle) = (in_flight.clone(), handle.clone());
            let service = move |job: Job| {
                let running = tracker.spawn(handle(job));
                async move { Ok::<(), BoxDynError>(running.await??) }
            };
            macro_rules! run {
                ($engine:ident :: $storage:ident, $pool:expr, $idle_poll:expr) => {{
                    let config = $engine::Config::default()
                        .queue(&options.queue)
                        // No heartbeat goes out while fetched jobs wait in a buffer.
                        .batch_size(1)
                        .lock_tasks(false)
                        .heartbeat_interval(heartbeat)
                        .missed_heartbeats(HEARTBEATS_PER_LEASE as usize);
                    let storage = $engine::$storage::<Job>::new($pool).with_config(config);
                    WorkerBuilder::new(name.as_str())
                        .backend(storage.poll_with_backoff(POLL, BackoffConfig::new($idle_poll)))
                        .concurrency(options.concurrency)
                        .build(service)
                        .run()
                        .await
                }};
            }
            let engine = async {
                match &self.writer {
                    Pool::Sqlite(pool) => run!(apalis_sqlite::SqliteStorage, pool, POLL),
                    Pool::Postgres(pool) => run!(apalis_postgres::PostgresStorage, pool, IDLE_POSTGRES_POLL),
                }
            };
            tokio::select! {
                biased;
                () = stop.cancelled() => {}
                ended = engine => if let Err(error) = ended {
                    tracing::warn!(queue = options.queue, %error, "lost the queue; reconnecting");
                },
            }
            in_flight.close();
            // A synthesis that is under way keeps its lease through a database restart.
            while tokio::time::timeout(heartbeat, in_flight.wait()).await.is_err() {
                self.for_worker(&[sql!(self, BEAT)], &name).await.ok();
            }
            let [forget_jobs, forget_worker] = sql!(self, FORGET_WORKER);
            let steps = [sql!(self, RELEASE_JOBS), forget_jobs, forget_worker];
            // If this fails, the lease runs out instead.
            tokio::time::timeout(Duration::from_secs(5), self.for_worker(&steps, &name)).await.ok();
            tokio::time::timeout(Duration::from_secs(1), stop.cancelled()).await.ok();
        }
    }

    async fn for_worker(&self, statements: &[&'static str], name: &str) -> Result<()> {
        on_pool!(&self.writer, |pool| {
            let mut tx = pool.begin().await?;
            for statement in statements {
                sqlx::query(*statement).bind(name).execute(&mut *tx).await?;
            }
            Ok(tx.commit().await?)
        })
    }

    /// The workers heard from in the last minute, once for each queue that they serve.
    pub async fn workers(&self) -> Result<Vec<WorkerInfo>> {
        let rows = on_pool!(&self.reader, |pool| sqlx::query_as(sql!(self, WORKERS)).fetch_all(pool).await?);
        Ok(rows.into_iter().map(|(name, queue, silent_s, jobs)| WorkerInfo { name, queue, silent_s, jobs }).collect())
    }
}
