//! The files of a job: its script, its locks, and what its steps have printed and returned.

use super::ending::{Ending, StepOutput};
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Read, Result, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) const SCRIPT: &str = "job.sh";
/// Locked from the folder's first use until its script has ended or gone to Slurm.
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
    return $socsweep_status
}
finish() {
    echo "$socsweep_step $socsweep_status" > status
    exit 0
}
"#;

pub struct Step {
    /// The first that exists is run. Each is a program with any arguments of its own.
    pub programs: Vec<Vec<String>>,
    pub arguments: Vec<String>,
    /// It runs only if the step before failed, and then stands in for it.
    pub is_fallback: bool,
}

pub struct Task {
    pub steps: Vec<Step>,
    pub directory: PathBuf,
    pub input: String,
    /// No file that a step writes, or its output, may grow beyond this.
    pub most_gigabytes: Option<u64>,
}

impl Task {
    pub(crate) fn of_one(mut words: Vec<String>, directory: &Path, input: serde_json::Value) -> Self {
        let step = Step { arguments: words.split_off(1), programs: vec![words], is_fallback: false };
        Self { steps: vec![step], directory: directory.into(), input: format!("{input}\n"), most_gigabytes: None }
    }
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Folder(pub PathBuf);

fn quoted(word: &str) -> Result<String> {
    shlex::try_quote(word).map(String::from).map_err(std::io::Error::other)
}

fn step_line(number: usize, step: &Step) -> Result<String> {
    let call = |program: &Vec<String>| {
        let words = program.iter().chain(&step.arguments).map(|word| quoted(word)).collect::<Result<Vec<_>>>()?;
        Ok(format!("step {number} {}", words.join(" ")))
    };
    if let [only] = &step.programs[..]
        && step.is_fallback
        && !only[0].contains('/')
    {
        // If it is not installed, the failure before it stands.
        return Ok(format!("{{ command -v {} > /dev/null && {}; }}", quoted(&only[0])?, call(only)?));
    }
    let mut line = String::new();
    for program in step.programs.iter().filter(|_| step.programs.len() > 1) {
        line += &format!("if command -v {} > /dev/null; then {}; el", quoted(&program[0])?, call(program)?);
    }
    let first: Result<String> = call(&step.programs[0]);
    if line.is_empty() { first } else { Ok(format!("{line}se {}; fi", first?)) }
}

impl Folder {
    /// A fresh, empty folder, which only its owner can enter if `parent` is `None`.
    pub fn create(parent: Option<&Path>, prefix: &str) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        let made = match parent {
            Some(parent) => std::fs::create_dir_all(parent).and_then(|()| builder.prefix(prefix).tempdir_in(parent)),
            None => builder
                .prefix("socsweep-job-")
                .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
                .tempdir(),
        };
        Ok(Self(std::path::absolute(made?.keep())?))
    }

    /// The lock that says that it is in use.
    pub fn occupy(&self) -> Result<File> {
        Ok(self.lock(RUNNING)?.ok_or(std::io::ErrorKind::WouldBlock)?)
    }

    /// Removes it if it is still empty. Its job then cannot start.
    pub fn withdraw(&self) -> bool {
        std::fs::remove_dir(&self.0).is_ok()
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

    /// Never true where the file system has no locks.
    pub(crate) fn is_watched(&self) -> bool {
        matches!(self.watch(), Ok(None))
    }

    pub(crate) fn is_running(&self) -> bool {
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
        self.tail(name, KEPT_BYTES)
    }

    fn tail(&self, name: &str, most: u64) -> String {
        let tail = || {
            let (mut file, mut bytes) = (File::open(self.file(name))?, Vec::new());
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
            file.take(most).read_to_end(&mut bytes).map(|_| bytes)
        };
        String::from_utf8_lossy(&tail().unwrap_or_default()).into()
    }

    /// The numbers of the steps that have begun.
    fn begun(&self) -> impl Iterator<Item = usize> {
        (1..=self.tail("steps", u64::MAX).lines().count()).filter(|number| self.file(&format!("{number}.out")).exists())
    }

    /// The last step's two streams, as far back as a file may be long.
    pub fn printed(&self) -> [String; 2] {
        let last = self.begun().last().unwrap_or_default();
        ["out", "err"].map(|stream| self.tail(&format!("{last}.{stream}"), socsweep_ingest::MAX_FILE_BYTES))
    }

    /// All that the steps printed, however much.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.lines_of(self.begun().flat_map(|number| ["err", "out"].map(|stream| format!("{number}.{stream}"))))
    }

    /// The same for one step, counted from 1, with its standard output first. `None` if it has not begun.
    pub fn lines_of_step(&self, number: usize) -> Option<impl Iterator<Item = String>> {
        let names = ["out", "err"].map(|stream| format!("{number}.{stream}"));
        self.file(&names[0]).exists().then(|| self.lines_of(names.into_iter()))
    }

    fn lines_of(&self, names: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
        let lines = names
            .filter_map(|name| File::open(self.file(&name)).ok())
            .flat_map(|file| BufReader::new(file).split(b'\n'));
        lines.map_while(Result::ok).map(|line| String::from_utf8_lossy(&line).into())
    }

    pub(crate) fn write_script(&self, task: &Task) -> Result<()> {
        // Bash, unlike dash, passes on exported functions such as a cluster's `module`.
        let mut script =
            format!("#!/bin/bash\nsocsweep_directory={}\n{PREAMBLE}", quoted(&task.directory.to_string_lossy())?);
        script.extend(task.most_gigabytes.map(|most| format!("ulimit -f {}\n", most << 20)));
        let mut titles = String::new();
        for (step, number) in task.steps.iter().zip(1..) {
            let joint = if number == 1 {
                ""
            } else if step.is_fallback {
                " || "
            } else {
                " || finish\n"
            };
            script += &format!("{joint}{}", step_line(number, step)?);
            titles += &[&step.programs[0][..], &step.arguments].concat().join(" ").replace('\n', " ");
            titles.push('\n');
        }
        std::fs::write(self.file("steps"), titles)?;
        std::fs::write(self.file("input"), &task.input)?;
        std::fs::write(self.file(SCRIPT), script + "\nfinish\n")
    }

    pub(crate) fn running_for(&self) -> Option<Duration> {
        self.file("started").metadata().ok()?.modified().ok()?.elapsed().ok()
    }

    /// From its start to its end, or until now if it was cut short.
    pub fn took(&self) -> Option<Duration> {
        let since_end =
            self.file("status").metadata().and_then(|file| file.modified()).ok().and_then(|it| it.elapsed().ok());
        Some(self.running_for()?.saturating_sub(since_end.unwrap_or_default()))
    }

    /// Whether its last step was ended by this signal.
    pub(crate) fn was_ended_by(&self, signal: rustix::process::Signal) -> bool {
        self.recorded() == Some(Ending::Exited(128 + signal.as_raw()))
    }

    /// What the script recorded as it ended.
    pub fn recorded(&self) -> Option<Ending> {
        Some(Ending::Exited(self.text("status").strip_suffix('\n')?.split_once(' ')?.1.parse().ok()?))
    }

    /// Those of the steps that have begun.
    pub fn outputs(&self) -> Vec<StepOutput> {
        let titles = self.text("steps");
        let output = |number: usize| StepOutput {
            title: titles.lines().nth(number - 1).unwrap_or_default().trim_end().into(),
            stdout: self.text(&format!("{number}.out")),
            stderr: self.text(&format!("{number}.err")),
        };
        self.begun().map(output).collect()
    }

    /// Whether it is really a job's folder, since its path comes from the database.
    pub(crate) fn is_jobs(&self) -> bool {
        self.file(RUNNING).exists()
    }

    /// Whoever has taken its job over may be reading it.
    pub fn remove_unless_watched(&self) {
        if let Ok(Some(_watch)) = self.watch() {
            self.remove();
        }
    }

    pub fn remove(&self) {
        if self.is_jobs() {
            std::fs::remove_dir_all(&self.0).ok();
        }
    }
}
