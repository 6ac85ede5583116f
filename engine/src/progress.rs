//! How a search is doing: its counts, its front, and whether that front still moves.

use crate::engine::{Engine, blocking};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use socsweep_model::schema::design_key;
use socsweep_model::text::{grouped, plain};
use socsweep_model::trial::{Trial, TrialState};
use socsweep_model::{Objective, Role, Schema, number};
use socsweep_report::Results;
use socsweep_store::{Result, Status};
use utoipa::ToSchema;

/// A sweep with more rows is no search that someone steers, and is not traced.
const MOST_TRIALS: i64 = 5_000;
/// A smaller gain, relative to the objective's value, is no movement.
const LEAST_GAIN: f64 = 0.01;
/// The front counts as moving if it gained within this many builds, or the last quarter of them if that is more.
const PATIENCE: usize = 8;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub trial: i64,
    /// How far the front of that time fell short of today's at worst, as a share, up to 10. Absent before any design fits.
    pub gap: Option<f64>,
    /// The best value so far of each objective.
    pub best: Vec<Option<f64>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SearchProgress {
    pub pending: usize,
    pub done: usize,
    pub failed: usize,
    pub abandoned: usize,
    pub objectives: Vec<String>,
    /// The trials on the Pareto front.
    pub front: Vec<i64>,
    /// One for each build, in the order in which they ended.
    pub steps: Vec<Step>,
    /// Since the front was last more than 1% short of today's.
    pub builds_since_gain: usize,
    /// Absent if the sweep has no objective, or nothing fits yet.
    pub front_is_moving: Option<bool>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    /// For a sweep of trials.
    pub search: Option<SearchProgress>,
    /// Set if it has rows and none fits, with the commonest reason.
    pub warning: Option<String>,
    /// The search in a sentence or two.
    pub summary: Option<String>,
}

fn nothing_fits(reasons: IndexMap<String, u64>) -> Option<String> {
    let rows: u64 = reasons.values().sum();
    let (reason, count) = reasons.into_iter().rev().max_by_key(|(_, count)| *count)?;
    Some(format!(
        "nothing built: none of the {} designs fits. The commonest reason ({}): {reason}",
        grouped(rows),
        grouped(count)
    ))
}

/// Stops at the first row that fits.
fn reasons_if_none_fits(results: &Results) -> socsweep_report::Result<IndexMap<String, u64>> {
    let (mut reasons, column) = (IndexMap::new(), &results.schema.columns[results.schema.require("reason", "reason")?]);
    let mut chunks = results.source.chunks_from(0)?;
    while let Some(&(last, _)) = chunks.last() {
        for (_, chunk) in &chunks {
            if chunk.column("fits").contains(&1.0) {
                return Ok(IndexMap::new());
            }
            for reason in chunk.column("reason").into_iter().filter_map(|cell| chunk.labels(column).get(cell as usize))
            {
                let key =
                    if reasons.len() < 10_000 || reasons.contains_key(reason) { reason } else { "reasons that differ" };
                *reasons.entry(key.to_string()).or_default() += 1;
            }
        }
        chunks = results.source.chunks_from(last + 1)?;
    }
    Ok(reasons)
}

/// A build that fits: its problem and its losses.
type Point = (Vec<u64>, Vec<f64>);

fn trace(schema: &Schema, mut trials: Vec<Trial>) -> Result<SearchProgress> {
    let [pending, done, failed, abandoned] =
        TrialState::ALL.map(|state| trials.iter().filter(|trial| trial.state == state).count());
    trials.retain(|trial| trial.state.is_row());
    trials.sort_by_key(|trial| (trial.finished_at, trial.number));
    let (formulas, problems, names) =
        (schema.formulas()?, schema.varying(Role::Problem), &schema.presentation.objectives);
    let objectives: Vec<Objective> =
        names.iter().filter_map(|name| schema.position(name)).map(|at| schema.objective(at)).collect();
    let point = |trial: &Trial| -> Option<Point> {
        let cells = trial.cells(schema, &formulas);
        let losses: Vec<f64> = objectives.iter().map(|objective| objective.loss(cells[objective.column])).collect();
        let fits =
            number(&trial.row(), "fits") == 1.0 && !losses.is_empty() && losses.iter().all(|loss| loss.is_finite());
        fits.then(|| (design_key(&problems.iter().map(|&at| cells[at]).collect::<Vec<_>>()), losses))
    };
    let points: Vec<Option<Point>> = trials.iter().map(point).collect();
    let dominates = |a: &Point, b: &Point| a.0 == b.0 && a.1 != b.1 && a.1.iter().zip(&b.1).all(|(a, b)| a <= b);
    let front: Vec<(i64, &Point)> = (trials.iter().zip(&points))
        .filter_map(|(trial, point)| Some((trial.number, point.as_ref()?)))
        .filter(|(_, point)| !points.iter().flatten().any(|other| dominates(other, point)))
        .collect();
    let (mut gaps, mut best, mut steps) = (vec![10.0f64; front.len()], vec![None::<f64>; objectives.len()], Vec::new());
    for (trial, point) in trials.iter().zip(&points) {
        if let Some((problem, losses)) = point {
            for (gap, (_, member)) in gaps.iter_mut().zip(&front).filter(|(_, (_, member))| member.0 == *problem) {
                let behind = losses
                    .iter()
                    .zip(&member.1)
                    .map(|(own, ideal)| if own > ideal { (own - ideal) / ideal.abs() } else { 0.0 });
                *gap = gap.min(behind.fold(0.0, f64::max));
            }
            best.iter_mut()
                .zip(losses)
                .for_each(|(best, loss)| *best = Some(best.map_or(*loss, |best| best.min(*loss))));
        }
        let gap = best.first().copied().flatten().and(gaps.iter().copied().reduce(f64::max));
        let best =
            best.iter().zip(&objectives).map(|(loss, objective)| loss.map(|loss| objective.loss(loss))).collect();
        steps.push(Step { trial: trial.number, gap, best });
    }
    let builds_since_gain =
        steps.iter().filter(|step| step.gap.is_some_and(|gap| gap <= LEAST_GAIN)).count().saturating_sub(1);
    let front_is_moving = (!front.is_empty()).then(|| builds_since_gain < PATIENCE.max(steps.len() / 4));
    let front = front.iter().map(|(trial, _)| *trial).collect();
    Ok(SearchProgress {
        pending,
        done,
        failed,
        abandoned,
        objectives: names.clone(),
        front,
        steps,
        builds_since_gain,
        front_is_moving,
    })
}

impl SearchProgress {
    fn summary(&self) -> String {
        let Self { done, failed, pending, abandoned, builds_since_gain: since, .. } = self;
        let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let counts = format!("{done} done, {failed} failed, {pending} pending, {abandoned} abandoned.");
        let front = format!("The front of {}", counted(self.front.len(), "design"));
        match self.front_is_moving {
            None => counts,
            Some(true) if *since == 0 => format!("{counts} {front} is still moving: the last build improved it."),
            Some(true) => {
                format!(
                    "{counts} {front} is still moving: its last gain of over 1% was {} ago.",
                    counted(*since, "build")
                )
            }
            Some(false) => format!("{counts} {front} has settled: the last {since} builds moved it by under 1%."),
        }
    }
}

impl Engine {
    pub async fn progress(&self, id: i64) -> Result<Progress> {
        let (sweep, marks) = (self.store.sweep(id).await?, self.store.marks(id).await?);
        let mut progress = Progress::default();
        if marks.has_trials == 1 && sweep.rows <= MOST_TRIALS {
            let (schema, trials) = (self.schema(&sweep).await?, self.store.trials(id).await?);
            let rows = || trials.iter().filter(|trial| trial.state.is_row());
            if rows().all(|trial| number(&trial.results, "fits") == 0.0) {
                let mut reasons = IndexMap::new();
                rows().for_each(|trial| {
                    *reasons.entry(trial.results.get("reason").map(plain).unwrap_or_default()).or_default() += 1
                });
                progress.warning = nothing_fits(reasons);
            }
            let search = blocking(move || trace(&schema, trials)).await??;
            (progress.summary, progress.search) = (Some(search.summary()), Some(search));
        } else if sweep.status == Status::Done && socsweep_model::workloads::named(&sweep.workload).is_err() {
            progress.warning = nothing_fits(self.report(id, reasons_if_none_fits).await?);
        }
        Ok(progress)
    }
}
