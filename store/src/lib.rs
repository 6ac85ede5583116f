//! Sweeps, batches, results and measurements in SQLite or Postgres.
//!
//! No other crate holds SQL or knows which database it has.

#[macro_use]
mod macros;

mod batches;
mod bell;
mod builds;
mod cache;
mod connect;
mod copy;
mod deadlines;
mod dialect;
mod digest;
mod ending;
mod error;
mod extend;
mod history;
mod job;
mod leases;
mod measurements;
mod network_file;
mod pool;
mod queue;
mod refusals;
mod rounds;
mod snapshot;
mod stages;
mod streaks;
mod sweeps;
mod together;
mod tokens;
mod trials;
mod turns;
mod upgrade;

pub use batches::{Assignment, MAX_ATTEMPTS};
pub use builds::KeptReport;
pub use cache::{Answer, CachedAnswer};
pub use connect::{Store, redact};
pub use digest::{fingerprint, now_ms, random_hex};
pub use ending::Ending;
pub use error::{Error, Result};
pub use extend::Extension;
pub use history::Earlier;
pub use job::{Job, MANUAL_QUEUE};
pub use leases::WorkerInfo;
pub use measurements::{CalibrationInfo, Dataset, Measurement};
pub use queue::QueueOptions;
pub use refusals::Refusal;
pub use rounds::Planning;
pub use stages::{JobClaim, StageRow};
pub use sweeps::{NewSweep, Status, Submitted, Sweep};
pub use tokens::{Access, TokenInfo};
pub use trials::{Marks, Telling};

/// What tells a design from all others of its sweep.
fn key_of(design: &socsweep_space::Record) -> String {
    fingerprint(socsweep_plan::trial::design_text(design))
}
