//! Whether a row of a user's results is a design that built, under the names that people give such columns.

use crate::Record;
use crate::frame::{Cell, Frame, Series};
use crate::text::plain;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Built,
    /// With the cell that says so.
    Failed(String),
    /// Still building.
    Pending,
}

const SUCCESS: [&str; 21] = [
    "true",
    "yes",
    "y",
    "t",
    "ok",
    "okay",
    "pass",
    "passed",
    "success",
    "successful",
    "succeeded",
    "done",
    "complete",
    "completed",
    "finished",
    "valid",
    "feasible",
    "built",
    "fits",
    "routed",
    "good",
];
const FAILURE_STARTS: [&str; 17] = [
    "fail",
    "err",
    "timeout",
    "timed",
    "invalid",
    "infeasible",
    "unfeasible",
    "crash",
    "abort",
    "kill",
    "unrout",
    "unsuccess",
    "cancel",
    "abandon",
    "prune",
    "oom",
    "not ",
];
const PENDING: [&str; 8] =
    ["pending", "running", "building", "still building", "queued", "started", "waiting", "in progress"];

/// Whether a cell says that its design is still building.
pub fn is_pending(word: &str) -> bool {
    PENDING.contains(&word.trim().to_lowercase().replace(['_', '-'], " ").as_str())
}

/// Whether a word in place of a number says only that there is none.
pub fn is_no_result(word: &str) -> bool {
    ["none", "failed", "timeout", "error"].iter().any(|known| known.eq_ignore_ascii_case(word))
}

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    /// True means that the design built.
    Built,
    Failed,
    /// Words say how the build ended. Numbers could be exit statuses or flags, so they say nothing.
    Status,
    /// Any text is the message of a failure.
    Message,
}

fn meaning(name: &str) -> Option<Meaning> {
    let name = name.to_lowercase();
    match name.trim_start_matches("is_").trim_start_matches("build_") {
        "fits" | "valid" | "feasible" | "success" | "successful" | "succeeded" | "ok" | "passed" => {
            Some(Meaning::Built)
        }
        "failed" | "invalid" | "infeasible" => Some(Meaning::Failed),
        "status" | "state" => Some(Meaning::Status),
        "error" => Some(Meaning::Message),
        _ => None,
    }
}

/// What one cell says: `Some(true)` for built, and `None` if it is not understood.
fn says(meaning: Meaning, cell: Cell) -> Option<bool> {
    let flag = match cell {
        Cell::Flag(flag) => flag,
        Cell::Number(number) if matches!(meaning, Meaning::Built | Meaning::Failed) && [0.0, 1.0].contains(&number) => {
            number == 1.0
        }
        Cell::Text(text) if meaning == Meaning::Message => {
            let is_blank =
                ["", "none", "no", "false", "ok", "-", "n/a", "na", "null"].contains(&&*text.trim().to_lowercase());
            return cell.number().is_nan().then_some(is_blank);
        }
        Cell::Text(text) => match text.trim().trim_end_matches(['.', '!']).to_lowercase().as_str() {
            "false" | "no" | "n" | "f" => false,
            word if FAILURE_STARTS.iter().any(|start| word.starts_with(start)) => return Some(false),
            word if SUCCESS.contains(&word) => true,
            _ => return None,
        },
        Cell::Number(_) | Cell::Empty => return None,
    };
    Some(flag != matches!(meaning, Meaning::Failed | Meaning::Message))
}

/// `is_strict` takes a word that is not understood for a failure.
fn verdict<'a>(cells: impl Iterator<Item = (&'a str, Meaning, bool, Cell<'a>)>) -> Verdict {
    for (name, meaning, is_strict, cell) in cells {
        match (cell, says(meaning, cell)) {
            (Cell::Text(word), _) if is_pending(word) => return Verdict::Pending,
            (Cell::Text(message), Some(false)) if meaning == Meaning::Message => {
                return Verdict::Failed(message.into());
            }
            (Cell::Text(_), None) if !is_strict => {}
            (Cell::Text(_), None) | (_, Some(false)) => {
                return Verdict::Failed(format!("`{name}` is {}", plain(&cell.value())));
            }
            _ => {}
        }
    }
    Verdict::Built
}

/// The verdict on a lone record, such as a command's answer.
pub fn of_record(record: &Record) -> Verdict {
    verdict(record.iter().filter_map(|(name, value)| Some((name.as_str(), meaning(name)?, false, Cell::of(value)?))))
}

/// The columns of a table that say which designs built.
pub struct Feasibility<'a> {
    columns: Vec<(&'a Series, Meaning, bool)>,
    /// Which columns were taken so, and which could not be.
    pub notes: Vec<String>,
}

impl<'a> Feasibility<'a> {
    /// `is_knob` picks out the columns that describe the design, whatever they are called.
    pub fn of(frame: &'a Frame, is_knob: impl Fn(&str) -> bool) -> Self {
        let (mut columns, mut notes) = (Vec::new(), Vec::new());
        for series in frame.series.iter().filter(|series| !is_knob(&series.name)) {
            let (Some(meaning), name) = (meaning(&series.name), &series.name) else { continue };
            let has_amounts =
                series.iter().any(|cell| matches!(cell, Cell::Number(_)) && says(meaning, cell).is_none());
            let is_understood = series.iter().any(|cell| says(meaning, cell).is_some())
                || series.words().any(|(_, word)| is_pending(word));
            if is_understood && !has_amounts {
                // Beside `ok`, a word such as `congested` is a failure. Beside `failed`, one such as `P&R` need not be.
                let column = (series, meaning, series.iter().any(|cell| says(meaning, cell) == Some(true)));
                let alone = Self { columns: vec![column], notes: Vec::new() };
                let failed = (0..series.len()).filter(|&row| matches!(alone.verdict(row), Verdict::Failed(_))).count();
                notes.push(format!("`{name}` says which designs built: {failed} of {} rows did not", series.len()));
                columns.push(column);
            } else if meaning != Meaning::Message && series.iter().any(|cell| cell != Cell::Empty) {
                notes.push(format!(
                    "`{name}` was not taken to say which designs built, since its values could mean either; \
                     add a constraint on it, or write true and false"
                ));
            }
        }
        Self { columns, notes }
    }

    /// Whether the column with this name is one of them.
    pub fn reads(&self, name: &str) -> bool {
        self.columns.iter().any(|(series, ..)| series.name == name)
    }

    pub fn verdict(&self, row: usize) -> Verdict {
        verdict(
            self.columns
                .iter()
                .map(|&(series, meaning, is_strict)| (&*series.name, meaning, is_strict, series.get(row))),
        )
    }
}
