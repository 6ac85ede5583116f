//! Chooses which designs to evaluate next, to find the Pareto front in few evaluations.

use super::features::{Encoder, Extras, Scale};
use super::gaussian_process::GaussianProcess;
use crate::expr::Expression;
use crate::schema::key_of;
use crate::validation::extent;
use crate::{Objective, Role, Schema};
use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};
use std::collections::HashMap;

pub struct Goal<'a> {
    pub schema: &'a Schema,
    pub objectives: &'a [Objective],
    pub constraints: &'a [Expression],
}

/// Designs spread over the space before any model is trusted.
const OPENING_DESIGNS: usize = 8;
/// Draws from each candidate's predicted results.
const DRAWS: usize = 32;
/// Predicted deviations are widened: a model fitted to the points that it chose itself is overconfident.
const OPTIMISM: f64 = 1.3;

struct Surrogate {
    column: usize,
    scale: Scale,
    /// What counts as a large gain on this scale.
    unit: f64,
    process: GaussianProcess,
}

/// Picks up to `count` of `candidates`, by position. `results` are whole rows of cells.
/// Candidates must come in a shuffled order, which settles ties.
pub fn propose(goal: &Goal, results: &[Vec<f64>], candidates: &[Vec<f64>], count: usize) -> Vec<usize> {
    let parameters = goal.schema.parameters();
    let encoder = Encoder::new(parameters, results.iter().chain(candidates).map(Vec::as_slice), &[], Extras::None);
    let points: Vec<Vec<f64>> = candidates.iter().map(|design| encoder.encode(design)).collect();
    let tried: Vec<Vec<f64>> = results.iter().map(|row| encoder.encode(row)).collect();
    let count = count.min(candidates.len());

    let on_metrics: Vec<&Expression> = goal.constraints.iter().filter(|c| !c.parameters_only).collect();
    let constrained = on_metrics.iter().flat_map(|constraint| constraint.reads.iter().copied());
    let constrained = constrained.filter(|&at| goal.schema.columns[at].role == Role::Metric);
    let modelled: indexmap::IndexSet<usize> = goal.objectives.iter().map(|o| o.column).chain(constrained).collect();
    let surrogates = (results.len() >= OPENING_DESIGNS)
        .then(|| modelled.iter().map(|&column| Surrogate::fit(column, results, &tried)).collect::<Option<Vec<_>>>());
    let Some(mut surrogates) = surrogates.flatten() else { return farthest(&points, tried, count) };

    let fits = goal.schema.position("fits").unwrap_or_default();
    let is_usable = |row: &[f64]| row[fits] != 0.0 && goal.objectives.iter().all(|o| row[o.column].is_finite());
    let breaks = |row: &[f64]| on_metrics.iter().any(|constraint| !constraint.holds(row));
    // A row that only breaks a constraint still has its metrics, and those already predict the next breach.
    let only_breaks = |row: &[f64]| breaks(row) && modelled.iter().all(|&column| row[column].is_finite());
    let labels: Vec<f64> =
        results.iter().map(|row| if is_usable(row) || only_breaks(row) { 1.0 } else { -1.0 }).collect();
    let success = success_chances(&tried, &labels, &points);

    let problems: Vec<usize> = goal.schema.varying(Role::Problem);
    let problem_of = |row: &[f64]| key_of(problems.iter().map(|&at| row[at]));
    let mut fronts: HashMap<Vec<u64>, Vec<Vec<f64>>> = HashMap::new();
    for row in results.iter().filter(|row| is_usable(row) && !breaks(row)) {
        let scaled: Vec<f64> = surrogates.iter().map(|s| s.scale.apply(row[s.column])).collect();
        join_front(fronts.entry(problem_of(row)).or_default(), losses(goal, &surrogates, &scaled).collect());
    }

    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(results.len() as u64);
    let mut draw = || modelled.iter().map(|_| StandardNormal.sample(&mut random)).collect::<Vec<f64>>();
    let mirrored = |normal: Vec<f64>| [normal.iter().map(|z| -z).collect(), normal];
    let draws: Vec<Vec<f64>> = (0..DRAWS / 2).flat_map(|_| mirrored(draw())).collect();

    let mut chosen = Vec::new();
    while chosen.len() < count {
        let predictions: Vec<Vec<(f64, f64)>> = surrogates.iter().map(|s| s.process.predict(&points)).collect();
        let worth = |at: usize| {
            let front = fronts.get(&problem_of(&candidates[at])).map_or(&[][..], Vec::as_slice);
            let mut row = candidates[at].clone();
            row.resize(goal.schema.columns.len(), f64::NAN);
            row[fits] = 1.0;
            let (mut total, mut best) = (0.0, -1e3f64);
            let (mut scaled, mut own) = (Vec::new(), Vec::new());
            for normal in &draws {
                scaled.clear();
                scaled.extend(predictions.iter().zip(normal).map(|(p, z)| p[at].0 + OPTIMISM * p[at].1 * z));
                if !on_metrics.is_empty() {
                    surrogates.iter().zip(&scaled).for_each(|(s, &value)| row[s.column] = s.scale.invert(value));
                }
                if !breaks(&row) {
                    own.clear();
                    own.extend(losses(goal, &surrogates, &scaled));
                    let gain = gain(front, &own);
                    total += gain.max(0.0);
                    best = best.max(gain);
                }
            }
            // Where no draw gains, the nearest miss goes first.
            if total > 0.0 { total * success[at] } else { (best - 1e-9) / success[at] }
        };
        let open = (0..points.len()).rev().filter(|at| !chosen.contains(at));
        let Some((_, pick)) = open.map(|at| (worth(at), at)).max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        chosen.push(pick);
        // Believing the prediction keeps the next pick of this round away from this one.
        let believed: Vec<f64> = predictions.iter().map(|prediction| prediction[pick].0).collect();
        join_front(
            fronts.entry(problem_of(&candidates[pick])).or_default(),
            losses(goal, &surrogates, &believed).collect(),
        );
        surrogates.iter_mut().zip(believed).for_each(|(s, value)| s.process.assume(points[pick].clone(), value));
    }
    chosen
}

impl Surrogate {
    fn fit(column: usize, results: &[Vec<f64>], tried: &[Vec<f64>]) -> Option<Self> {
        let known = results.iter().zip(tried).filter(|(row, _)| row[column].is_finite());
        let (values, inputs): (Vec<f64>, Vec<Vec<f64>>) =
            known.map(|(row, point)| (row[column], point.clone())).unzip();
        (values.len() >= 3).then(|| {
            let scale = Scale::of(&values);
            let scaled: Vec<f64> = values.iter().map(|&value| scale.apply(value)).collect();
            let (low, high) = extent(scaled.iter().copied());
            // On a log scale a gain is a ratio, which compares across objectives as it is.
            let unit = if matches!(scale, Scale::Log(_)) || high == low { 1.0 } else { high - low };
            Self { column, scale, unit, process: GaussianProcess::fit(inputs, &scaled) }
        })
    }
}

/// The objectives are the first surrogates.
fn losses(goal: &Goal, surrogates: &[Surrogate], scaled: &[f64]) -> impl Iterator<Item = f64> {
    goal.objectives.iter().zip(surrogates).zip(scaled).map(|((objective, s), &value)| objective.loss(value) / s.unit)
}

fn join_front(front: &mut Vec<Vec<f64>>, losses: Vec<f64>) {
    let covers = |a: &[f64], b: &[f64]| a.iter().zip(b).all(|(a, b)| a <= b);
    if !front.iter().any(|member| covers(member, &losses)) {
        front.retain(|member| !covers(&losses, member));
        front.push(losses);
    }
}

/// By how much the nearest member of the front falls short of `losses` in its worst objective.
fn gain(front: &[Vec<f64>], losses: &[f64]) -> f64 {
    let shortfall = |member: &Vec<f64>| member.iter().zip(losses).map(|(m, l)| m - l).fold(f64::MIN, f64::max);
    front.iter().map(shortfall).fold(10.0, f64::min)
}

/// The chance that each point can be evaluated at all, learned from labels of 1 and -1.
fn success_chances(tried: &[Vec<f64>], labels: &[f64], points: &[Vec<f64>]) -> Vec<f64> {
    if labels.iter().all(|&label| label > 0.0) {
        return vec![1.0; points.len()];
    }
    let chance = |(mean, deviation): (f64, f64)| 0.5 * libm::erfc(-mean / (deviation * std::f64::consts::SQRT_2));
    // Cubed, because a failing region keeps promising large gains: no result ever corrects the model there.
    let predictions = GaussianProcess::fit(tried.to_vec(), labels).predict(points);
    predictions.into_iter().map(|prediction| chance(prediction).powi(3).max(1e-9)).collect()
}

/// The points farthest from those tried and from each other, among the first few of the shuffled candidates.
fn farthest(points: &[Vec<f64>], mut tried: Vec<Vec<f64>>, count: usize) -> Vec<usize> {
    let mut chosen = Vec::new();
    for _ in 0..count {
        let distance = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f64>();
        let clearance = |at: usize| tried.iter().map(|other| distance(&points[at], other)).fold(f64::MAX, f64::min);
        let open = (0..points.len()).filter(|at| !chosen.contains(at)).take(64);
        let Some(pick) = open.max_by(|a, b| clearance(*a).total_cmp(&clearance(*b))) else { break };
        chosen.push(pick);
        tried.push(points[pick].clone());
    }
    chosen
}
