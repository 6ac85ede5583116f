//! Prometheus metrics.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use socsweep_store::{Status, Sweep, WorkerInfo};

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    pub requests: Family<Labels, Counter>,
    pub durations: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        Self { requests: Family::default(), durations: Histogram::new(exponential_buckets(0.001, 4.0, 8)) }
    }
}

impl Metrics {
    /// Work is counted from the database, so that every worker's share is in it.
    pub fn encode(&self, sweeps: &[Sweep], workers: &[WorkerInfo]) -> String {
        let mut registry = Registry::with_prefix("socsweep");
        registry.register("http_requests", "Requests by route and status", self.requests.clone());
        registry.register("http_request_duration_seconds", "Time until the response begins", self.durations.clone());
        let by_status: Family<Labels, Gauge> = Family::default();
        for status in Status::ALL {
            let count = sweeps.iter().filter(|sweep| sweep.status == status).count();
            by_status.get_or_create(&vec![("status", status.name().into())]).set(count as i64);
        }
        registry.register("sweeps", "Sweeps by status", by_status);
        let waiting =
            sweeps.iter().filter(|sweep| !sweep.status.is_over()).map(|sweep| sweep.points_total - sweep.points_done);
        for (name, help, value) in [
            (
                "points_done",
                "Points evaluated in all stored sweeps",
                sweeps.iter().map(|sweep| sweep.points_done).sum(),
            ),
            ("points_waiting", "Points left in unfinished sweeps", waiting.sum()),
            ("workers", "Live workers, once for each queue that they serve", workers.len() as i64),
            ("jobs_running", "Jobs in the hands of workers", workers.iter().map(|worker| worker.jobs).sum()),
        ] {
            registry.register(name, help, ConstGauge::<i64>::new(value));
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).ok();
        text
    }
}
