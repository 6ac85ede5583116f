//! Runs a job on this machine, in a process group of its own, so that it outlives its worker.

use super::ending::Ending;
use super::folder::{Folder, SCRIPT};
use super::{Interruption, Watch, without_secrets};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use socsweep_space::Failure;
use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

/// Set for the script and inherited by its children, so that those which leave its process group can be found.
const MARKER_VARIABLE: &str = "SOCSWEEP_EVALUATION";
/// `sh` starts in a third of the time, but may drop variables with odd names, such as a cluster's exported functions.
static NEEDS_BASH: LazyLock<bool> = LazyLock::new(|| {
    let is_odd = |name: &[u8]| {
        name.first().is_none_or(u8::is_ascii_digit) || name.iter().any(|it| !it.is_ascii_alphanumeric() && *it != b'_')
    };
    std::env::vars_os().any(|(name, _)| is_odd(name.as_encoded_bytes())) && std::path::Path::new("/bin/bash").exists()
});
const POLL: Duration = Duration::from_millis(100);

pub fn run(folder: &Folder, lock: File, device: Option<File>, watch: &Watch) -> Ending {
    let has_bash = *NEEDS_BASH;
    let mut shell = without_secrets(if has_bash { "/bin/bash" } else { "/bin/sh" });
    // Its command line does not name socsweep, so `pkill -f socsweep` spares it. It holds the locks as its streams.
    shell.args(has_bash.then_some("--posix")).arg(SCRIPT).current_dir(&folder.0).env(MARKER_VARIABLE, folder.name());
    // Only the script has the other end, so this one tells of its exit with no thread to wait for it.
    let spawned = UnixStream::pair().and_then(|(exit, other_end)| {
        exit.set_read_timeout(Some(POLL))?;
        shell.stdin(OwnedFd::from(other_end)).stdout(device.map_or(Stdio::null(), Stdio::from)).stderr(lock);
        Ok((shell.process_group(0).spawn()?, exit))
    });
    drop(shell);
    let (mut child, exit) = match spawned {
        Ok(spawned) => spawned,
        Err(error) => return Ending::Failed(Failure::Transient(format!("cannot start a job: {error}"))),
    };
    let cut_short = wait_while(folder, watch, || (&exit).read(&mut [0]).is_err());
    let group = Pid::from_child(&child);
    if cut_short.as_ref().is_some_and(|it| *it != Ending::Left) {
        kill_process_group(group, Signal::KILL).ok();
    }
    let mut tidy = move || {
        child.wait().ok();
        kill_process_group(group, Signal::KILL).ok();
    };
    match cut_short {
        Some(_) => drop(std::thread::spawn(tidy)),
        None => tidy(),
    }
    cut_short.unwrap_or_else(|| ending(folder))
}

/// Waits for a script that is not this worker's child. `None` once it has ended by itself.
pub fn wait(folder: &Folder, watch: &Watch) -> Option<Ending> {
    wait_while(folder, watch, || {
        std::thread::sleep(POLL);
        folder.is_running()
    })
}

fn wait_while(folder: &Folder, watch: &Watch, is_running: impl Fn() -> bool) -> Option<Ending> {
    while is_running() {
        let interrupted = match (watch.interruption)() {
            Some(Interruption::Leaving) => return Some(Ending::Left),
            other => other.map(|_| Ending::Interrupted),
        };
        if let Some(ending) = interrupted.or(watch.is_overdue(folder).then_some(Ending::TimedOut)) {
            kill(folder);
            return Some(folder.recorded().filter(|it| *it == Ending::Exited(0)).unwrap_or(ending));
        }
    }
    None
}

/// Of a script that no longer runs.
pub fn ending(folder: &Folder) -> Ending {
    folder.recorded().unwrap_or_else(|| {
        // No one could learn how its step ends.
        kill(folder);
        Ending::Failed(Failure::Transient("the job was killed, or its machine restarted".into()))
    })
}

/// Ends all that the job started on this machine.
pub(super) fn kill(folder: &Folder) {
    let (marker, leader) = (format!("{MARKER_VARIABLE}={}", folder.name()), folder.text("started"));
    let is_marked = |pid: &String| {
        let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|&byte| byte == 0).any(|variable| variable == marker.as_bytes())
    };
    let all = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut marked: Vec<String> =
        all.filter_map(|entry| entry.file_name().into_string().ok()).filter(is_marked).collect();
    // The script goes first, or it would record its step's death as the design's failure.
    marked.sort_by_key(|pid| pid != leader.trim());
    for pid in marked.iter().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)) {
        kill_process_group(pid, Signal::KILL).or_else(|_| kill_process(pid, Signal::KILL)).ok();
    }
}
