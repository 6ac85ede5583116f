//! What the handlers share.

use crate::metrics::Metrics;
use crate::source::ChunkCache;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use socsweep_model::memo::Memo;
use socsweep_model::sweep::Plan;
use socsweep_store::Store;
use socsweep_worker::Registry;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

#[derive(Debug, Clone, Default)]
pub struct Config {
    /// The caller has the database itself, so nothing is checked or cached. This is the command line.
    pub in_process: bool,
    /// Tokens are needed even if none exists, so that revoking the last one does not open the server.
    pub always_needs_token: bool,
    /// Without tokens, requests for these host names are served beside those for an address or `localhost`.
    pub hosts: Vec<String>,
    /// For each client address, with bursts of five seconds' worth.
    pub requests_per_second: Option<NonZeroU32>,
    pub registry: Arc<Registry>,
}

pub struct App {
    pub(crate) store: Store,
    pub(crate) config: Config,
    pub(crate) stop: CancellationToken,
    pub(crate) chunks: ChunkCache,
    pub(crate) plans: Memo<i64, socsweep_model::Result<Arc<Plan>>>,
    pub(crate) limiter: Option<DefaultKeyedRateLimiter<IpAddr>>,
    pub(crate) metrics: Metrics,
}

impl App {
    pub fn new(store: Store, config: Config, stop: CancellationToken) -> Arc<Self> {
        let quota = |rate: NonZeroU32| {
            Quota::per_second(rate).allow_burst(rate.saturating_mul(NonZeroU32::MIN.saturating_add(4)))
        };
        Arc::new(Self {
            limiter: config.requests_per_second.map(|rate| RateLimiter::keyed(quota(rate))),
            chunks: ChunkCache::default(),
            plans: Memo::new(8),
            metrics: Metrics::default(),
            store,
            config,
            stop,
        })
    }
}
