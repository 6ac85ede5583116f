//! Runs the test bench in Icarus Verilog, which starts at once, or in Verilator, which runs far faster.

use super::design::TOP;
use crate::{Error, Result};
use socsweep_model::Record;
use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

/// `icarus` or `verilator`, in place of the choice by the length of the run.
pub const SIMULATOR_VARIABLE: &str = "SOCSWEEP_SIMULATOR";
/// Icarus runs about so many cycles in the time that Verilator takes to compile.
const ICARUS_CYCLES: f64 = 150_000.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Simulator {
    Icarus,
    Verilator,
}

fn is_installed(program: &str) -> bool {
    std::env::var_os("PATH")
        .is_some_and(|path| std::env::split_paths(&path).any(|folder| folder.join(program).is_file()))
}

/// What the program printed, if it succeeded.
fn call(folder: &Path, words: &[&str], stop: &dyn Fn() -> bool) -> Result<String> {
    let failed = |cause: std::io::Error| Error::Failed(format!("cannot run `{}`: {cause}", words[0]));
    let log = File::create(folder.join("log")).map_err(failed)?;
    let mut command = Command::new(words[0]);
    command
        .args(&words[1..])
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(log.try_clone().map_err(failed)?)
        .stderr(log);
    let mut child = command.spawn().map_err(failed)?;
    let status = loop {
        match child.try_wait().map_err(failed)? {
            Some(status) => break status,
            None if stop() => child.kill().map_err(failed)?,
            None => {}
        }
        std::thread::sleep(Duration::from_millis(5));
    };
    let output = std::fs::read_to_string(folder.join("log")).map_err(failed)?;
    let first_error = output.lines().find(|line| line.to_lowercase().contains("error")).unwrap_or_default();
    if status.success() {
        Ok(output)
    } else {
        Err(Error::Failed(format!("`{}` failed with {status}: {first_error}", words[0])))
    }
}

impl Simulator {
    pub fn for_run_of(cycles: f64) -> Result<Self> {
        let has_verilator = ["verilator", "make", "g++"].into_iter().all(is_installed);
        match (std::env::var(SIMULATOR_VARIABLE).unwrap_or_default().to_lowercase().as_str(), is_installed("iverilog"))
        {
            ("icarus", _) => Ok(Self::Icarus),
            ("verilator", _) => Ok(Self::Verilator),
            (_, true) if cycles < ICARUS_CYCLES || !has_verilator => Ok(Self::Icarus),
            _ if has_verilator => Ok(Self::Verilator),
            _ => Err(Error::Failed(
                "no Verilog simulator was found: `apt install iverilog`, and `verilator g++ make` for long traces"
                    .into(),
            )),
        }
    }

    /// Compiles `sources` in `folder`, and gives the command that runs them.
    pub fn compile(self, folder: &Path, sources: &[(&str, String)], stop: &dyn Fn() -> bool) -> Result<Compiled> {
        let main = ("main.cpp", include_str!("../../rtl/mmu/main.cpp").to_string());
        for (name, text) in sources.iter().chain([&main]) {
            std::fs::write(folder.join(name), text)
                .map_err(|error| Error::Failed(format!("cannot write {name}: {error}")))?;
        }
        let options: &[&str] = match self {
            Self::Icarus => &["iverilog", "-o", "simulation", "-s", TOP],
            Self::Verilator => &[
                "verilator",
                "--cc",
                "--exe",
                "--build",
                "-j",
                "2",
                "-Wno-fatal",
                "-Wno-lint",
                "--x-initial",
                "0",
                "-MAKEFLAGS",
                "OPT_FAST=-O1 OPT_GLOBAL=-O0",
                "-o",
                "simulation",
                "main.cpp",
                "--top-module",
                TOP,
            ],
        };
        call(folder, &options.iter().copied().chain(sources.iter().map(|(name, _)| *name)).collect::<Vec<_>>(), stop)?;
        let words = match self {
            Self::Icarus => vec!["vvp".into(), "-n".into(), "simulation".into()],
            Self::Verilator => vec![folder.join("obj_dir/simulation").display().to_string()],
        };
        Ok(Compiled { folder: folder.into(), words })
    }
}

pub struct Compiled {
    folder: std::path::PathBuf,
    words: Vec<String>,
}

impl Compiled {
    /// The test bench's counts, if all its checks passed.
    pub fn run(&self, arguments: &[String], stop: &dyn Fn() -> bool) -> Result<Record> {
        let output =
            call(&self.folder, &self.words.iter().chain(arguments).map(String::as_str).collect::<Vec<_>>(), stop)?;
        let Some(counts) = output.lines().find_map(|line| line.strip_prefix("PASS ")) else {
            return Err(Error::DoesNotFit(format!(
                "the test bench stopped: {}",
                output.lines().next().unwrap_or_default()
            )));
        };
        let count = |pair: &str| {
            pair.split_once('=').and_then(|(name, count)| Some((name.into(), count.parse::<u64>().ok()?.into())))
        };
        Ok(counts.split(' ').filter_map(count).collect())
    }
}
