//! What the queue carries.

use serde::{Deserialize, Serialize};

/// The queue of a sweep that people answer. It never has a job.
pub const MANUAL_QUEUE: &str = "manual";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub sweep: i64,
    /// With no batch, the job plans the sweep's next round or ends it.
    pub batch: Option<i64>,
}
