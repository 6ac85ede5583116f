//! The files of a job: its script, its locks, and what its steps have printed and returned.

use super::ending::{Ending, StepOutput};
use std::fs::{File, TryLockError};
use std::io::{Read, Result, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const SCRIPT: &str = "job.sh";
/// Locked from the folder's making until its script has ended or gone to Slurm.
const RUNNING: &str = "running.lock";
/// Locked by the worker that waits for the job.
const WATCHED: &str = "watched.lock";
/// How much of the end of each output stream is kept.
const KEPT_BYTES: u64 = 64 << 10;

/// Every word is quoted and every step is `exec`uted, so the shell reads nothing into either.
const PREAMBLE: &str = r#"socsweep_job=$PWD
echo $$ > started
step() {
    socsweep_step=$1
    shift
    (cd "$socsweep_directory" || exit 126; exec "$@") < "$socsweep_job/input" > "$socsweep_step.out" 2> "$socsweep_step.err"
    socsweep_status=$?
    [ $socsweep_status = 0 ] || finish
}
finish() {
    echo "$socsweep_step $socsweep_status" > status
    exit 0
}
"#;

pub struct Task {
    /// For each step, the programs of which the first that exists is run, and the arguments.
    pub steps: Vec<(Vec<String>, Vec<String>)>,
    pub directory: PathBuf,
    pub input: String,
}

#[derive(Debug, Clone)]
pub struct Folder(pub PathBuf);

fn quoted(word: &str) -> Result<String> {
    shlex::try_quote(word).map(String::from).map_err(std::io::Error::other)
}

fn step_line(number: usize, programs: &[String], arguments: &[String]) -> Result<String> {
    let mut words = programs.iter().map(|program| quoted(program)).collect::<Result<Vec<_>>>()?;
    if let [first, _, ..] = &words[..] {
        let found: String = words.iter().map(|program| format!("command -v {program} || ")).collect();
        words = vec![format!("\"$({found}echo {first})\"")];
    }
    words.extend(arguments.iter().map(|argument| quoted(argument)).collect::<Result<Vec<_>>>()?);
    Ok(format!("step {number} {}\n", words.join(" ")))
}

impl Folder {
    /// A fresh folder that only its owner can enter if `parent` is `None`, with the lock that says it is in use.
    pub fn create(parent: Option<&Path>, prefix: &str) -> Result<(Self, File)> {
        let mut builder = tempfile::Builder::new();
        let made = match parent {
            Some(parent) => std::fs::create_dir_all(parent).and_then(|()| builder.prefix(prefix).tempdir_in(parent)),
            None => builder
                .prefix("socsweep-job-")
                .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
                .tempdir(),
        };
        let folder = Self(std::path::absolute(made?.keep())?);
        let lock = folder.lock(RUNNING)?.ok_or(std::io::ErrorKind::WouldBlock)?;
        Ok((folder, lock))
    }

    /// `None` if another holds it. Where the file system has no locks, no one ever does.
    fn lock(&self, name: &str) -> Result<Option<File>> {
        let file = File::options().read(true).append(true).create(true).open(self.file(name))?;
        Ok((!matches!(file.try_lock(), Err(TryLockError::WouldBlock))).then_some(file))
    }

    /// Held for as long as this worker answers for the job.
    pub fn watch(&self) -> Result<Option<File>> {
        self.lock(WATCHED)
    }

    pub fn is_running(&self) -> bool {
        matches!(self.lock(RUNNING), Ok(None))
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Where a build's sources go and its steps run.
    pub fn work(&self) -> PathBuf {
        self.file("work")
    }

    /// Unique among jobs.
    pub fn name(&self) -> String {
        self.0.file_name().unwrap_or_default().to_string_lossy().into()
    }

    pub fn text(&self, name: &str) -> String {
        let tail = || {
            let (mut file, mut bytes) = (File::open(self.file(name))?, Vec::new());
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(KEPT_BYTES)))?;
            file.take(KEPT_BYTES).read_to_end(&mut bytes).map(|_| bytes)
        };
        String::from_utf8_lossy(&tail().unwrap_or_default()).into()
    }

    pub fn write_script(&self, task: &Task) -> Result<()> {
        // Bash, unlike dash, passes on exported functions such as a cluster's `module`.
        let mut script =
            format!("#!/bin/bash\nsocsweep_directory={}\n{PREAMBLE}", quoted(&task.directory.to_string_lossy())?);
        let mut titles = String::new();
        for ((programs, arguments), number) in task.steps.iter().zip(1..) {
            script += &step_line(number, programs, arguments)?;
            titles += &format!("{} {}", programs[0], arguments.join(" ")).replace('\n', " ");
            titles.push('\n');
        }
        std::fs::write(self.file("steps"), titles)?;
        std::fs::write(self.file("input"), &task.input)?;
        std::fs::write(self.file(SCRIPT), script + "finish\n")
    }

    pub fn running_for(&self) -> Option<Duration> {
        self.file("started").metadata().ok()?.modified().ok()?.elapsed().ok()
    }

    /// What the script recorded as it ended.
    pub fn recorded(&self) -> Option<Ending> {
        Some(Ending::Exited(self.text("status").strip_suffix('\n')?.split_once(' ')?.1.parse().ok()?))
    }

    /// Those of the steps that have begun.
    pub fn outputs(&self) -> Vec<StepOutput> {
        let (titles, has_begun) = (self.text("steps"), |number: &usize| self.file(&format!("{number}.out")).exists());
        let output = |number: usize| StepOutput {
            title: titles.lines().nth(number - 1).unwrap_or_default().trim_end().into(),
            stdout: self.text(&format!("{number}.out")),
            stderr: self.text(&format!("{number}.err")),
        };
        (1..).take_while(has_begun).map(output).collect()
    }

    /// The path comes from the database, so only what is really a job's folder goes.
    pub fn remove(&self) {
        if self.file(RUNNING).exists() {
            std::fs::remove_dir_all(&self.0).ok();
        }
    }
}
