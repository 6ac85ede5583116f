//! Which workers take which sweeps. A queue's name says what its jobs need, so a worker takes only what it can run.

use socsweep_bench::Benchmark;
use socsweep_model::MODEL_VERSION;
use socsweep_model::sweep::Recipe;
use std::time::Duration;

#[derive(Debug, Clone)]
pub struct WorkerOptions {
    /// Batches evaluated at once on each queue. Measurements always run alone.
    pub concurrency: usize,
    pub lease: Duration,
    /// Also take the sweeps that have one of these tags.
    pub tags: Vec<String>,
    /// Serve this queue and no other.
    pub only: Option<String>,
}

const KINDS: [&str; 4] = ["model", "command", "measure", "measure-opencl"];

fn name(kind: &str, model_version: u32, tag: Option<&String>) -> String {
    format!("{kind}/v{model_version}{}", tag.map_or(String::new(), |tag| format!("/{tag}")))
}

fn kind(recipe: &Recipe) -> &'static str {
    let spec = &recipe.spec;
    match recipe.benchmark.as_ref().and_then(|benchmark| Benchmark::named(&benchmark.name).ok()) {
        Some(benchmark) if benchmark.needs_opencl(|name| spec.texts(name).into_iter().collect()) => KINDS[3],
        Some(_) => KINDS[2],
        None if spec.has_command() => KINDS[1],
        None => KINDS[0],
    }
}

/// The queue that all able workers serve.
pub fn shared_queue(recipe: &Recipe) -> String {
    name(kind(recipe), recipe.model_version, recipe.spec.tag.as_ref())
}

/// The queue of a `run`, whose workers must not be drawn into anyone else's sweeps.
pub fn private_queue(recipe: &Recipe) -> String {
    let fingerprint = socsweep_store::fingerprint(serde_json::json!(recipe).to_string());
    format!("{}/run-{}", name(kind(recipe), recipe.model_version, None), &fingerprint[..12])
}

impl WorkerOptions {
    /// The queues to serve, each with its concurrency. This looks for an OpenCL device, so it blocks.
    pub(crate) fn queues(&self) -> Vec<(String, usize)> {
        let names = self.only.clone().map(|queue| vec![queue]).unwrap_or_else(|| {
            let kinds = &KINDS[..if socsweep_bench::opencl::device_name().is_ok() { 4 } else { 3 }];
            let tags = std::iter::once(None).chain(self.tags.iter().map(Some));
            tags.flat_map(|tag| kinds.iter().map(move |kind| name(kind, MODEL_VERSION, tag))).collect()
        });
        names
            .into_iter()
            .map(|name| if name.starts_with("measure") { (name, 1) } else { (name, self.concurrency) })
            .collect()
    }
}
