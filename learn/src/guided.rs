//! Chooses which designs to evaluate next, to find the Pareto front in few evaluations.

use crate::forecast::Forecast;
use crate::knowledge::Knowledge;
use crate::question::{Goal, History, Proposal};
use crate::{merit, opening};

/// The opening lasts until this many designs have built, and one more for each of the first few failures.
const OPENING_BUILDS: usize = 3;
const MOST_FOR_FAILURES: usize = 4;

/// Picks up to `count` of `candidates`, by position. `results` are whole rows of cells.
/// Candidates must come in a shuffled order, which settles ties.
pub fn propose(goal: &Goal, results: &[Vec<f64>], candidates: &[Vec<f64>], count: usize) -> Vec<usize> {
    let history = History { results, pending: &[], priors: &[] };
    sample(goal, &history, candidates, count).into_iter().map(|proposal| proposal.candidate).collect()
}

/// Like [`propose`], with pending designs and priors, and with what is expected of each design.
pub fn sample(goal: &Goal, history: &History, candidates: &[Vec<f64>], count: usize) -> Vec<Proposal> {
    if candidates.is_empty() {
        return Vec::new();
    }
    let known = Knowledge::new(goal, history, candidates);
    let chances = crate::forecast::chances(&known);
    let forecasts: Option<Vec<Forecast>> = known.modelled.iter().map(|&column| Forecast::of(&known, column)).collect();
    let built = forecasts.iter().flatten().map(|forecast| forecast.rows).min().unwrap_or(0);
    let is_hinted = goal.objectives.iter().all(|objective| known.same_hint(objective.column).is_some());
    let is_modelled = is_hinted || built >= OPENING_BUILDS + known.failures().min(MOST_FOR_FAILURES);
    let is_informed = !history.results.is_empty() || history.priors.iter().any(|prior| prior.has_failures);

    let mut taken: Vec<usize> = (candidates.len()..known.open.len()).collect();
    let mut proposals = Vec::new();
    for _ in 0..count.min(candidates.len()) {
        let worths = match forecasts.as_ref().filter(|_| is_modelled) {
            Some(forecasts) => merit::worths(&known, forecasts, &chances, &taken),
            None => opening::worths(&known, &chances, &taken),
        };
        let free = (0..candidates.len()).rev().filter(|at| !taken.contains(at));
        let Some(candidate) = free.max_by(|a, b| worths[*a].total_cmp(&worths[*b])) else { break };
        taken.push(candidate);
        let expected = |at: usize| forecasts.as_ref().and_then(|forecasts| forecasts[at].expectation(candidate));
        let chance = is_informed.then_some(chances[candidate]);
        proposals.push(Proposal { candidate, expected: (0..goal.objectives.len()).map(expected).collect(), chance });
    }
    proposals
}
