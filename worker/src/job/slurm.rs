//! Runs a job through Slurm. The job's folder must be on a file system that the nodes share.

use super::ending::Ending;
use super::folder::{Folder, SCRIPT};
use super::{Interruption, Watch, without_secrets};
use socsweep_model::{Failure, Invalid};
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::time::{Duration, Instant};

/// `sbatch` writes this itself, so no worker's death can come between a job and the record of its id.
const ID_FILE: &str = "slurm.id";
const ERROR_FILE: &str = "slurm.err";
const POLL: Duration = Duration::from_millis(200);
/// A cluster's controller is asked less often as a job gets older.
const QUESTIONS_APART: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];
/// How long a network file system may take to show what a node wrote.
const FILE_DELAY: Duration = Duration::from_secs(70);
/// What `sbatch` says of options that will be as wrong the next time.
const MISTAKES: [&str; 7] = [
    "invalid",
    "unrecognized",
    "requires an argument",
    "can not be satisfied",
    "configuration is not available",
    "unable to open file",
    "denied",
];
/// The script's statuses for a step that was ended by SIGKILL or SIGTERM, as Slurm does.
const SIGNALLED: [i32; 2] = [137, 143];

/// `None` once Slurm has the job.
pub fn submit(folder: &Folder, lock: File, options: &[String]) -> Option<Ending> {
    let run = || {
        let mut sbatch = without_secrets("sbatch");
        // An option and its value may be given as one text.
        let is_pair =
            |option: &&String| option.starts_with('-') && !option.split(' ').next().unwrap_or_default().contains('=');
        let words = options.iter().flat_map(|option| option.splitn(if is_pair(&option) { 2 } else { 1 }, ' '));
        sbatch.arg(format!("--job-name=socsweep-{}", folder.name())).args(words);
        // A requeued job would start again among its own leavings.
        sbatch
            .args(["--parsable", "--no-requeue", "--output=slurm.out", "--error=slurm.out", "--chdir"])
            .arg(&folder.0)
            .arg(SCRIPT);
        sbatch.stdin(lock).stdout(File::create(folder.file(ID_FILE))?).stderr(File::create(folder.file(ERROR_FILE))?);
        sbatch.current_dir(&folder.0).process_group(0).status()
    };
    let failure = match run() {
        Ok(_) if has_job(folder) => return None,
        Ok(status) => {
            let said = folder.text(ERROR_FILE).lines().collect::<Vec<_>>().join("; ");
            match MISTAKES.iter().any(|mistake| said.to_lowercase().contains(mistake)) {
                true => Failure::Input(Invalid::new("evaluator.sbatch", said)),
                false => Failure::Passing(format!("sbatch gave no job ({status}): {said}")),
            }
        }
        Err(error) => Failure::Passing(format!("cannot run `sbatch`: {error}")),
    };
    Some(Ending::Failed(failure))
}

/// The job's id, and the option that names its cluster if it went to another.
fn job(folder: &Folder) -> Option<(u64, Option<String>)> {
    let text = folder.text(ID_FILE);
    let mut parts = text.lines().last()?.trim().split(';');
    Some((parts.next()?.parse().ok()?, parts.next().map(|cluster| format!("--clusters={cluster}"))))
}

pub fn has_job(folder: &Folder) -> bool {
    job(folder).is_some()
}

/// Empty if Slurm has forgotten the job; `None` if Slurm does not answer.
fn state(folder: &Folder) -> Option<String> {
    let (id, cluster) = job(folder)?;
    let mut squeue = without_secrets("squeue");
    // A user's defaults for listings would hide the job.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("SQUEUE_")) {
        squeue.env_remove(name);
    }
    let answer = squeue
        .args(["--noheader", "--states=all", "--format=%T", &format!("--jobs={id}")])
        .args(cluster)
        .output()
        .ok()?;
    let is_known = answer.status.success() || String::from_utf8_lossy(&answer.stderr).contains("Invalid job id");
    is_known.then(|| String::from_utf8_lossy(&answer.stdout).lines().last().unwrap_or_default().trim().to_string())
}

fn cancel(folder: &Folder) {
    if let Some((id, cluster)) = job(folder) {
        without_secrets("scancel").args(cluster).arg(id.to_string()).output().ok();
    }
}

/// `None` while it is too early to say. `over_for` is how long Slurm has said that the job is over.
fn ending(folder: &Folder, state: &str, over_for: Duration) -> Option<Ending> {
    let (id, recorded) = (job(folder)?.0, folder.recorded());
    let failure = match (state, &recorded) {
        (_, Some(Ending::Exited(0))) => return recorded,
        ("TIMEOUT", _) => Failure::Design(format!("timed out: Slurm job {id} passed its time limit")),
        ("OUT_OF_MEMORY", _) => Failure::Design(format!("Slurm job {id} ran out of memory")),
        ("PREEMPTED" | "NODE_FAIL" | "BOOT_FAIL" | "CANCELLED" | "DEADLINE" | "REVOKED", _) => {
            Failure::Passing(format!("Slurm job {id} ended as {state}"))
        }
        ("COMPLETED" | "", None) if over_for < FILE_DELAY && (folder.running_for().is_none() || !state.is_empty()) => {
            return None;
        }
        ("COMPLETED" | "FAILED" | "", Some(Ending::Exited(status)))
            if state == "COMPLETED" || !SIGNALLED.contains(status) =>
        {
            return recorded;
        }
        ("COMPLETED" | "FAILED" | "", _) => Failure::Passing(format!(
            "Slurm job {id} ended without a result; is {} on a file system that its node shares? {}",
            folder.0.display(),
            folder.text("slurm.out").lines().last().unwrap_or_default()
        )),
        _ => return None,
    };
    Some(Ending::Failed(failure))
}

pub fn wait(folder: &Folder, watch: &Watch) -> Ending {
    let start = Instant::now();
    let (mut asked, mut last_live) = (start, start);
    loop {
        let recorded = folder.recorded();
        if recorded == Some(Ending::Exited(0)) {
            return Ending::Exited(0);
        }
        let [soon, late] = QUESTIONS_APART;
        if asked.elapsed() >= if recorded.is_some() { soon } else { (start.elapsed() / 20).clamp(soon, late) } {
            asked = Instant::now();
            let state = state(folder);
            if let Some(ending) = state.as_ref().and_then(|state| ending(folder, state, last_live.elapsed())) {
                return ending;
            } else if state.as_ref().is_none_or(|state| state != "COMPLETED" && !state.is_empty()) {
                last_live = asked;
            }
            if state.is_some_and(|state| state == "RUNNING") && recorded.is_none() && watch.is_overdue(folder) {
                cancel(folder);
                return Ending::TimedOut;
            }
        }
        match (watch.interruption)() {
            Some(Interruption::Leaving) => return Ending::Left,
            Some(Interruption::Unwanted) => {
                cancel(folder);
                return Ending::Interrupted;
            }
            None => std::thread::sleep(POLL),
        }
    }
}
