//! A job is a user's program at work. It lives in a folder, not in the worker, so any worker can see it to its end.

mod ending;
mod folder;
mod local;
mod slurm;

pub use ending::{Ending, StepOutput, failure_of};
pub use folder::{Folder, Task};

use socsweep_model::build::Launch;
use std::fs::File;
use std::process::Command;
use std::time::Duration;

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

fn without_secrets(program: &str) -> Command {
    let mut command = Command::new(program);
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
    /// The worker is leaving, and takes along only what runs on its own machine.
    Leaving,
}

pub struct Watch<'a> {
    /// From the job's own start, so neither a queue nor a change of workers counts.
    pub limit: Duration,
    pub interruption: &'a dyn Fn() -> Option<Interruption>,
}

impl Watch<'_> {
    /// Starts the folder's script and waits for it. `lock` is the one that came with the folder.
    pub fn start(&self, folder: &Folder, lock: File, launch: &Launch) -> Ending {
        match &launch.slurm {
            Some(options) => slurm::submit(folder, lock, options).unwrap_or_else(|| slurm::wait(folder, self)),
            None => local::run(folder, lock, self),
        }
    }

    /// Waits for a job that another worker started, which may have ended long ago.
    pub fn take_over(&self, folder: &Folder) -> Ending {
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
