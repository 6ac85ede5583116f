//! What a stage that has ended hands to the next.

use crate::inputs::are_current;
use crate::job::{Blame, Fault, Folder};
use serde::{Deserialize, Serialize};
use socsweep_plan::trial::{Inputs, StageTime};
use socsweep_space::Failure;
use socsweep_store::fingerprint;
use std::os::unix::fs::MetadataExt;

const TRAIL: &str = "earlier.json";

/// What the stages so far have read and taken.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Trail {
    pub inputs: Inputs,
    pub times: Vec<StageTime>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finished {
    pub folder: Folder,
    pub fault: Option<Fault>,
    /// This stage included.
    pub trail: Trail,
}

impl Finished {
    pub fn is_starved(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.blame == Blame::Memory)
    }
}

/// A sweep with its epoch, and a trial unless it is an estimate.
pub type Maker = ((i64, i64), Option<i64>);

/// A finished stage, as it is offered to others.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Output {
    pub finished: Finished,
    maker: Maker,
    /// Of the names, sizes and times of its files, by which a folder that was tidied or edited is told.
    listing: String,
}

fn listing(folder: &Folder) -> String {
    let files = walkdir::WalkDir::new(folder.work()).sort_by_file_name().into_iter().flatten();
    let line = |file: walkdir::DirEntry| {
        let about = file.metadata().ok().filter(|about| !about.is_dir())?;
        Some(format!("{} {} {} {}\n", file.path().display(), about.len(), about.mtime(), about.mtime_nsec()))
    };
    fingerprint(files.filter_map(line).chain([folder.work().exists().to_string()]).collect::<String>())
}

/// The trail and the log of the stages before the one in `folder`.
pub fn earlier(folder: &Folder) -> (Trail, String) {
    std::fs::read(folder.file(TRAIL)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// What all steps up to those in `folder` printed.
pub fn log(folder: &Folder, has_titles: bool) -> String {
    let title = |title: &str| if has_titles { format!("$ {title}\n") } else { String::new() };
    folder.outputs().iter().fold(earlier(folder).1, |log, step| log + &title(&step.title) + &step.stdout + &step.stderr)
}

impl Output {
    pub fn new(finished: Finished, maker: Maker) -> Self {
        Self { listing: listing(&finished.folder), finished, maker }
    }

    pub fn read(stored: &str) -> Option<Self> {
        serde_json::from_str(stored).ok()
    }

    /// `None` if `user` must run the stage again. What rests on a limit holds only in the sweep that met it.
    pub(crate) fn offered_to(mut self, user: Maker, is_fresh: bool) -> Option<Self> {
        let Finished { folder, fault, trail } = &mut self.finished;
        let is_general = !is_fresh && fault.as_ref().is_none_or(|fault| fault.blame == Blame::Design);
        trail.times.iter_mut().for_each(|time| time.is_shared |= self.maker != user);
        // Its maker has no better one to make, even if a file has changed since.
        let is_sound = self.maker == user || (is_general || self.maker.0 == user.0) && are_current(&trail.inputs);
        (is_sound && listing(folder) == self.listing).then_some(self)
    }

    pub(crate) fn copy_to(&self, next: &Folder) -> Result<(), Failure> {
        let Finished { folder, trail, .. } = &self.finished;
        let copy = || {
            // `make` and the vendors' tools need the files' times and links as they were.
            let copied = std::process::Command::new("cp").arg("-a").args([folder.work(), next.work()]).output()?;
            if !copied.status.success() || listing(folder) != self.listing {
                return Err(std::io::Error::other(format!(
                    "it changed or is unreadable. {}",
                    String::from_utf8_lossy(&copied.stderr)
                )));
            }
            std::fs::write(next.file(TRAIL), serde_json::to_vec(&(trail, log(folder, true)))?)
        };
        copy().map_err(|error| Failure::Transient(format!("cannot copy {}: {error}", folder.work().display())))
    }
}
