//! How a job ended, and whose fault a failure is.

use regex::Regex;
use socsweep_model::build::Launch;
use socsweep_model::{Failure, Invalid};
use std::sync::LazyLock;

/// The exit statuses of a temporary failure, of a program that cannot be run, and of one that is not found.
const PASSING_STATUSES: [i32; 3] = [75, 126, 127];
const LONGEST_QUOTE: usize = 300;

static ERROR_LINE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)^\W*(error|fatal)\b|(error|fatal)\s*:|\berror [(\[]").ok());
/// Tools mention their licence when all is well too, so it takes a word of trouble on the same line.
static PASSING_LINE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let trouble = "check.?out|not (found|available|valid)|unavailable|expired|denied|failed|failure|error|is down|unreachable|in use|does not";
    let before = r"(no|cannot|can't|could not|unable to|failed to|waiting for)\b.{0,40}";
    let others =
        "flexlm|flexnet|licensed number of users|no space left on device|disk quota exceeded|stale file handle";
    Regex::new(&format!(r"(?i)\blicen[cs](es?|ing)\b.{{0,80}}({trouble})|\b{before}\blicen[cs]es?\b|{others}")).ok()
});

#[derive(Debug, Clone, PartialEq)]
pub enum Ending {
    /// The status of the last step that ran.
    Exited(i32),
    TimedOut,
    /// It was stopped or never started, for this reason.
    Failed(Failure),
    /// By its worker, which has ended it.
    Interrupted,
    /// By its worker; it goes on.
    Left,
}

#[derive(Debug, Clone, Default)]
pub struct StepOutput {
    /// The program and its arguments.
    pub title: String,
    pub stdout: String,
    pub stderr: String,
}

fn shortened(line: &str) -> String {
    let plain = line.split_whitespace().collect::<Vec<_>>().join(" ").replace(char::is_control, "");
    plain.chars().take(LONGEST_QUOTE).chain(plain.chars().nth(LONGEST_QUOTE).map(|_| '…')).collect()
}

impl StepOutput {
    fn lines(&self) -> impl Iterator<Item = &str> {
        self.stderr.lines().chain(self.stdout.lines())
    }

    /// The tool's first error, which the later ones follow from, or else its last words.
    fn error(&self) -> Option<&str> {
        let first = self.lines().find(|line| ERROR_LINE.as_ref().is_some_and(|error| error.is_match(line)));
        let last = |text| str::lines(text).rfind(|line| !line.trim().is_empty());
        first.or(last(&self.stderr)).or(last(&self.stdout))
    }

    fn matching(&self, patterns: &[String]) -> Option<&str> {
        let patterns: Vec<Regex> = patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect();
        self.lines().find(|line| patterns.iter().any(|pattern| pattern.is_match(line)))
    }
}

/// The failure of a step that returned `status`. `subject` names the step in the reason. Only in a flow or on a cluster
/// is an error about a licence or a disk known to pass; elsewhere the user's `retry_on` decides.
pub fn failure_of(subject: &str, status: i32, output: &StepOutput, launch: &Launch, is_flow: bool) -> Failure {
    let reason = |line: Option<&str>| {
        format!(
            "{subject} failed with exit status: {status}{}",
            line.map_or(String::new(), |it| format!(": {}", shortened(it)))
        )
    };
    let known_passing = output
        .error()
        .filter(|_| is_flow || launch.slurm.is_some())
        .filter(|line| PASSING_LINE.as_ref().is_some_and(|passing| passing.is_match(line)));
    if let Some(line) = output.matching(&launch.retry_on).or(known_passing) {
        Failure::Passing(reason(Some(line)))
    } else if let Some(line) = output.matching(&launch.stop_on) {
        Failure::Input(Invalid::new("evaluator", reason(Some(line))))
    } else if PASSING_STATUSES.contains(&status) {
        Failure::Passing(reason(output.error()))
    } else {
        Failure::Design(reason(output.error()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_licence_failure_passes_and_a_mention_of_a_licence_does_not() {
        let banner = "Attempting to get a license for feature 'Synthesis'\nWarning: LogicLock is not available without a license\n";
        for (said, is_passing) in [
            ("ERROR: [Common 17-345] A valid license was not found for feature 'Synthesis'", true),
            ("Error (292027): Specified license does not contain information required", true),
            ("License checkout failed", true),
            ("error: cannot connect to the licence server", true),
            ("ERROR: write failed: No space left on device", true),
            ("ERROR: [Place 30-640] This design requires more LUTs", false),
            ("license_checker.v:3: ERROR: syntax error", false),
        ] {
            let output = StepOutput { stdout: format!("{banner}{said}\n"), ..StepOutput::default() };
            let failure = failure_of("it", 1, &output, &Launch::default(), true);
            assert_eq!(matches!(failure, Failure::Passing(_)), is_passing, "{said}");
            assert!(format!("{failure:?}").contains(said.lines().next().unwrap()), "{failure:?}");
        }
    }
}
