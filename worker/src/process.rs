//! Runs a user's program under a time limit that also ends everything it started.

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// How much of the end of each output stream is kept.
const KEPT_BYTES: u64 = 64 << 10;
/// Set for the program and inherited by its children, so that those which leave its process group can be found.
const MARKER_VARIABLE: &str = "SOCSWEEP_EVALUATION";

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

pub struct Finished {
    /// `None` if the program was ended for taking too long, or by `stop`.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(mut command: Command, input: &str, limit: Duration, stop: &dyn Fn() -> bool) -> std::io::Result<Finished> {
    // Files rather than pipes: neither side can block the other, however much it writes.
    let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    writeln!(stdin, "{input}")?;
    stdin.rewind()?;
    let marker = socsweep_store::random_hex(12);
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
    for secret in SECRET_VARIABLES {
        command.env_remove(secret);
    }
    let mut child = command.env(MARKER_VARIABLE, &marker).spawn()?;
    let (group, start) = (Pid::from_child(&child), Instant::now());
    let (sender, exit) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait()));
    let status = loop {
        match exit.recv_timeout(limit.saturating_sub(start.elapsed()).min(Duration::from_millis(100))) {
            Ok(status) => break Some(status?),
            Err(_) if start.elapsed() >= limit || stop() => break None,
            Err(_) => {}
        }
    };
    kill_process_group(group, Signal::KILL).ok();
    if status.is_none() {
        kill_marked(&format!("{MARKER_VARIABLE}={marker}"));
    }
    Ok(Finished { status, stdout: tail(stdout)?, stderr: tail(stderr)? })
}

fn kill_marked(marker: &str) {
    for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(pid) = entry.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?)) else { continue };
        let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
        if environment.split(|&byte| byte == 0).any(|variable| variable == marker.as_bytes()) {
            kill_process(pid, Signal::KILL).ok();
        }
    }
}

fn tail(mut file: File) -> std::io::Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(KEPT_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(KEPT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
