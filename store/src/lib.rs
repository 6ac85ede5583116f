//! Sweeps, batches, results and measurements in SQLite or Postgres.
//!
//! No other crate holds SQL or knows which database it has.

/// Runs `$body` with `$pool` bound to whichever pool there is. The SQL is the same for both.
macro_rules! on_pool {
    ($pools:expr, |$pool:ident| $body:expr) => {
        match $pools {
            $crate::connect::Pool::Sqlite($pool) => $body,
            $crate::connect::Pool::Postgres($pool) => $body,
        }
    };
}

mod batches;
mod connect;
mod copy;
mod dialect;
mod error;
mod measurements;
mod queue;
mod sweeps;
mod tokens;

pub use batches::{Claim, MAX_ATTEMPTS};
pub use connect::{Store, redact};
pub use error::{Error, Result};
pub use measurements::{CalibrationInfo, Measurement};
pub use queue::{Job, QueueOptions, WorkerInfo};
pub use sweeps::{NewSweep, Status, Submitted, Sweep};
pub use tokens::{Access, TokenInfo};

use sha2::{Digest, Sha256};

/// The SHA-256 of some bytes, in hexadecimal.
pub fn fingerprint(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// `bytes` random bytes from the operating system, in hexadecimal.
pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the operating system gives random bytes");
    random.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn now_ms() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as i64)
}
