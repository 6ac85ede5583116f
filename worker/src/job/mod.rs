//! A job is a user's program at work. It lives in a folder, not in the worker, so any worker can see it to its end.

mod ending;
mod folder;
mod local;
mod slurm;

pub use ending::{Blame, Ending, Fault, blame, is, shortened, transient};
pub use folder::{Folder, Step, Task};

use std::fs::File;
use std::process::Command;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// What gives access to our database or server. A program could print it into a log that every reader sees.
const SECRET_VARIABLES: [&str; 11] = [
    "SOCSWEEP_DATABASE",
    "SOCSWEEP_SERVER",
    "SOCSWEEP_TOKEN",
    "DATABASE_URL",
    "POSTGRES_PASSWORD",
    "PGPASSWORD",
    "PGPASSFILE",
    "PGSERVICEFILE",
    "PGSSLKEY",
    "PGSSLPASSWORD",
    "PGOPTIONS",
];

pub(crate) fn without_secrets(program: &str) -> Command {
    let mut command = Command::new(program);
    command.envs(socsweep_bench::opencl::driver_list());
    for secret in SECRET_VARIABLES {
        command.env_remove(secret);
    }
    command
}

/// Why a worker stops watching a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interruption {
    /// No one wants the result any more.
    Unwanted,
    /// The worker is leaving, and another will take the job over.
    Leaving,
}

impl Interruption {
    /// `stop` is the batch's and `shutdown` the worker's, which `has_heir` if another will come.
    pub fn of(stop: &CancellationToken, shutdown: &CancellationToken, has_heir: bool) -> Option<Self> {
        stop.is_cancelled().then(|| if shutdown.is_cancelled() && has_heir { Self::Leaving } else { Self::Unwanted })
    }
}

pub struct Watch<'a> {
    /// From the job's own start, so neither a queue nor a change of workers counts.
    pub limit: Duration,
    pub interruption: &'a dyn Fn() -> Option<Interruption>,
    /// Is told why the job has not started, whenever that changes; an empty text once it has.
    pub waiting: &'a dyn Fn(&str),
}

impl Watch<'_> {
    /// Starts the folder's script and waits for it. `lock` is the one that came with the folder.
    /// A local job holds the lock of its `device` for as long as it runs.
    pub fn start(&self, folder: &Folder, lock: File, device: Option<File>, sbatch: Option<&[String]>) -> Ending {
        match sbatch {
            Some(options) => slurm::submit(folder, lock, options, self).unwrap_or_else(|| slurm::wait(folder, self)),
            None => local::run(folder, lock, device, self),
        }
    }

    /// Waits for a job that another worker started, which may have ended long ago.
    pub(crate) fn take_over(&self, folder: &Folder) -> Ending {
        // Until `sbatch` has answered, a job on its way to Slurm looks like a local one.
        match local::wait(folder, self) {
            Some(ending) => ending,
            None if slurm::has_job(folder) => slurm::wait(folder, self),
            None => local::ending(folder),
        }
    }

    fn is_overdue(&self, folder: &Folder) -> bool {
        folder.running_for().is_some_and(|time| time >= self.limit)
    }
}

/// Ends a job that no worker watches. False if it runs on another machine.
pub(crate) fn end_unwatched(folder: &Folder) -> bool {
    slurm::cancel(folder);
    local::kill(folder);
    (0..20).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        !folder.is_running()
    })
}

/// Whether a job that another worker started is still at work, or waits in a cluster's queue.
pub(crate) fn is_under_way(folder: &Folder) -> bool {
    folder.recorded().is_none() && (folder.is_running() || slurm::has_job(folder))
}
