//! Chooses which designs to evaluate next, to find the Pareto front in few evaluations.

use crate::features::{Encoder, Extras, Scale};
use crate::gaussian_process::{mixture, spread_evenly};
use crate::merit::{Front, shortfall};
use crate::predict::Prediction;
use crate::prior::Prior;
use crate::surrogate::{Belief, Surrogate};
use crate::tune;
use indexmap::{IndexMap, IndexSet};
use rand::{Rng, SeedableRng};
use rand_distr::{Distribution, StandardNormal};
use socsweep_space::expr::Expression;
use socsweep_space::numbers::extent;
use socsweep_space::schema::key_of;
use socsweep_space::{Objective, Role, Schema};

pub struct Goal<'a> {
    pub schema: &'a Schema,
    pub objectives: &'a [Objective],
    pub constraints: &'a [Expression],
}

/// All that a sampler knows beside its goal.
pub struct History<'a> {
    /// Whole rows of cells, of the designs that built and of those that did not.
    pub results: &'a [Vec<f64>],
    /// The designs that are still building.
    pub pending: &'a [Vec<f64>],
    pub priors: &'a [Prior],
}

#[derive(Debug, Clone)]
pub struct Proposal {
    /// Its position among the candidates.
    pub candidate: usize,
    /// For each objective, with a 90% interval, once three designs have built.
    pub expected: Vec<Option<Prediction>>,
    /// That it builds, once anything is known.
    pub chance: Option<f64>,
}

/// A result is modelled on at most this many rows, those near the front first, since each step costs their square.
const MOST_ROWS: usize = 256;
const FEWEST_FOR_EXPECTATIONS: usize = 3;

/// Picks up to `count` of `candidates`, by position. `results` are whole rows of cells.
/// Candidates must come in a shuffled order, which settles ties.
pub fn propose(goal: &Goal, results: &[Vec<f64>], candidates: &[Vec<f64>], count: usize) -> Vec<usize> {
    let history = History { results, pending: &[], priors: &[] };
    sample(goal, &history, candidates, count).into_iter().map(|proposal| proposal.candidate).collect()
}

/// One modelled column.
struct Forecast {
    column: usize,
    scale: Scale,
    /// What counts as a large gain on this scale.
    unit: f64,
    rows: usize,
    /// The mean and the deviation for each candidate, then for each pending design.
    beliefs: Vec<(f64, f64)>,
}

struct Search<'a> {
    goal: &'a Goal<'a>,
    history: &'a History<'a>,
    /// The candidates, then the pending designs.
    open: Vec<&'a [f64]>,
    /// The features of the knobs, then the hints.
 open_points: Vec<Vec<f64>>,
 tried_points: Vec<Vec<f64>>,
 knobs: usize,
    /// The names of the hints, with their standard deviations.
    hints: Vec<(&'a str, f64)>,
    on_metrics: Vec<&'a Expression>,
    /// The objectives, then the other metrics that constraints read.
    modelled: IndexSet<usize>,
    problems: Vec<usize>,
    fits: usize,
}

/// Like [`propose`], with pending designs and priors, and with what is expected of each design.
pub fn sample(goal: &Goal, history: &History, candidates: &[Vec<f64>], count: usize) -> Vec<Proposal> {
    if candidates.is_empty() {
        return Vec::new();
    }
    let search = Search::new(goal, history, candidates);
    let chances = search.chances();
    let forecasts: Option<Vec<Forecast>> = search.modelled.iter().map(|&column| search.forecast(column)).collect();
    let mut taken: Vec<usize> = (candidates.len()..search.open.len()).collect();
    let mut proposals = Vec::new();
    for _ in 0..count.min(candidates.len()) {
        let built = forecasts.iter().flatten().map(|forecast| forecast.rows).min().unwrap_or(0);
        let is_hinted = search.goal.objectives.iter().all(|o| search.same_hint(o.column).is_some());
        let is_modelled = built
            >= if is_hinted {
                tune("OPENH", 1.0)
            } else if search.hints.is_empty() {
                tune("OPEN", 4.0)
            } else {
                tune("OPENP", 3.0)
            } as usize;
        let worths = match forecasts.as_ref().filter(|_| is_modelled) {
            Some(forecasts) => search.worths(forecasts, &chances, &taken),
            None => search.clearances(&chances, &taken),
        };
        let free = (0..candidates.len()).rev().filter(|at| !taken.contains(at));
        let Some(candidate) = free.max_by(|a, b| worths[*a].total_cmp(&worths[*b])) else { break };
        taken.push(candidate);
        let expected = |at: usize| forecasts.as_ref().and_then(|forecasts| forecasts[at].expectation(candidate));
        let is_informed = !history.results.is_empty() || history.priors.iter().any(|prior| prior.has_failures);
        let chance = is_informed.then_some(chances[candidate]);
        proposals.push(Proposal { candidate, expected: (0..goal.objectives.len()).map(expected).collect(), chance });
    }
    proposals
}

impl Forecast {
    fn expectation(&self, at: usize) -> Option<Prediction> {
        // Student's tails, and more for the hope in any design that was chosen for its promise.
        let ((mean, deviation), width) =
            (self.beliefs[at], tune("WIDTH", 1.7) + tune("WIDTH2", 3.0) / self.rows as f64);
        let [value, low, high] = [0.0, -1.0, 1.0].map(|side| self.scale.invert(mean + side * width * deviation));
        (self.rows >= FEWEST_FOR_EXPECTATIONS).then_some(Prediction { value, low, high })
    }
}

impl<'a> Search<'a> {
    fn new(goal: &'a Goal, history: &'a History, candidates: &'a [Vec<f64>]) -> Self {
        let open: Vec<&[f64]> = candidates.iter().chain(history.pending).map(Vec::as_slice).collect();
        let tried = || history.results.iter().map(Vec::as_slice);
        let extras = [Extras::None, Extras::Threshold, Extras::Proportions][tune("EXTRAS", 0.0) as usize];
        let encoder = Encoder::new(goal.schema.parameters(), tried().chain(open.iter().copied()), &[], extras);
        let tune_size = tune("SIZE", 1.0);
 let point = |design: &[f64]| {
            let of_prior = |prior: &'a Prior| {
                let chance = prior.has_failures.then(|| 2.0 * prior.chance(design) - 1.0);
                (0..prior.names.len()).map(|column| prior.hint(column, design)).chain(chance).collect::<Vec<f64>>()
            };
            let mut point = encoder.encode(design);
 point.push(tune_size * encoder.size(&point));
 point.extend(history.priors.iter().flat_map(of_prior));
 point
        };
        let names = |prior: &'a Prior| {
            let columns = prior.names.iter().map(String::as_str).zip(prior.deviations.iter().copied());
            columns.chain(prior.has_failures.then_some(("fits", 1.0)))
        };
        let on_metrics: Vec<&Expression> =
            goal.constraints.iter().filter(|constraint| !constraint.parameters_only).collect();
        let constrained = on_metrics.iter().flat_map(|constraint| constraint.reads.iter().copied());
        let constrained = constrained.filter(|&at| goal.schema.columns[at].role == Role::Metric);
        Self {
            knobs: encoder.encode(open[0]).len() + 1,
 open_points: open.iter().map(|design| point(design)).collect(),
            tried_points: tried().map(point).collect(),
            hints: history.priors.iter().flat_map(names).collect(),
            modelled: goal.objectives.iter().map(|objective| objective.column).chain(constrained).collect(),
            problems: goal.schema.varying(Role::Problem),
            fits: goal.schema.position("fits").unwrap_or_default(),
            on_metrics,
            open,
            goal,
            history,
        }
    }

    fn same_hint(&self, column: usize) -> Option<(usize, f64)> {
        let name = &self.goal.schema.columns[column].name;
        self.hints.iter().position(|(hint, _)| hint.eq_ignore_ascii_case(name)).map(|at| (self.knobs + at, self.hints[at].1))
    }

    fn breaks(&self, row: &[f64]) -> bool {
        self.on_metrics.iter().any(|constraint| !constraint.holds(row))
    }

    /// A row that only breaks a constraint has built, and its metrics already predict the next breach.
    fn is_built(&self, row: &[f64]) -> bool {
        let has = |column: usize| row[column].is_finite();
        self.goal.objectives.iter().all(|objective| has(objective.column))
            && (row[self.fits] != 0.0 || self.breaks(row) && self.modelled.iter().all(|&column| has(column)))
    }

    fn problem_of(&self, row: &[f64]) -> Vec<u64> {
        key_of(self.problems.iter().map(|&at| row[at]))
    }

    /// At most [`MOST_ROWS`] of `rows`: the latest, which a search puts near its front, and a spread of the others.
    fn thinned(rows: Vec<usize>) -> Vec<usize> {
        let (early, late) = rows.split_at(rows.len().saturating_sub(MOST_ROWS / 2));
        spread_evenly(early.len(), MOST_ROWS / 2).map(|at| early[at]).chain(late.iter().copied()).collect()
    }

    /// The chance that each open design builds.
    fn chances(&self) -> Vec<f64> {
        let (results, same) = (self.history.results, self.same_hint(self.fits));
        let label = |&row: &usize| if self.is_built(&results[row]) { 1.0 } else { -1.0 };
        let rows = Self::thinned((0..results.len()).collect());
        let labels: Vec<f64> = rows.iter().map(label).collect();
        let usual = (labels.iter().filter(|label| **label > 0.0).count() as f64 + 1.0) / (labels.len() as f64 + 2.0);
        let belief = Belief {
            knobs: self.knobs, same: same.map(|(at, _)| (at, tune("FSLOPE", 0.6))).or(Some((self.knobs - 1, -tune("FSIZE", 0.2)))),
            variance: tune("FVAR", 0.7),
            noise: tune("FNOISE", 0.1),
            decay: tune("FDECAY", 3.0),
            trend: tune("FTREND", 1.5),
            spread: tune("FARD", 1.3),
        };
        let is_plain = same.is_none() && !labels.contains(&-1.0);
        let points = rows.iter().map(|&row| self.tried_points[row].as_slice()).collect();
        match (!is_plain && !rows.is_empty())
            .then(|| Surrogate::fit(points, &labels, &belief))
            .flatten()
        {
            Some(surrogate) => {
                let chance =
                    |(mean, deviation): (f64, f64)| 0.5 * libm::erfc(-mean / (deviation * std::f64::consts::SQRT_2));
                surrogate
                    .predict(&self.open_points)
                    .into_iter()
                    .map(|belief| chance(belief).clamp(0.01, 0.99))
                    .collect()
            }
            None => {
                self.open_points.iter().map(|point| same.map_or(usual, |(at, _)| 0.5 + 0.4 * point[at])).collect()
            }
        }
    }

    /// `None` if nothing is known of the column.
    fn forecast(&self, column: usize) -> Option<Forecast> {
        let results = self.history.results;
        let is_known = |row: &usize| {
            results[*row][column].is_finite() && (self.is_built(&results[*row]) || results[*row][column] != 0.0)
        };
        let all: Vec<usize> = (0..results.len()).filter(is_known).collect();
        let scale = Scale::of(&all.iter().map(|&row| results[row][column]).collect::<Vec<_>>());
        let rows = Self::thinned(all);
        let values: Vec<f64> = rows.iter().map(|&row| scale.apply(results[row][column])).collect();
        let ((low, high), same) = (extent(values.iter().copied()), self.same_hint(column));
        // On a log scale a gain is a ratio, which compares across objectives as it is.
        let unit = if matches!(scale, Scale::Log(_)) || high <= low { 1.0 } else { high - low };
        let seen = if values.len() < 2 { 0.0 } else { mixture(values.iter().map(|&value| (value, 0.0))).1 };
        let variance = tune("VSEEN", 0.3) * seen + tune("VFLOOR", 0.5) * unit * unit / (1 + values.len()) as f64;
        let belief = Belief {
            same,
            variance,
            noise: tune("NOISE", 0.005),
            knobs: self.knobs, decay: tune("DECAY", 1.0),
            trend: tune("TREND", 1.0),
            spread: tune("ARD", 1.3),
        };
        let points = rows.iter().map(|&row| self.tried_points[row].as_slice()).collect();
        let beliefs = match same {
            _ if !rows.is_empty() => {
                Surrogate::fit(points, &values, &belief)?.predict(&self.open_points)
            }
            Some((at, slope)) if self.on_metrics.is_empty() => {
                self.open_points.iter().map(|point| (slope * point[at], 0.3 * slope)).collect()
            }
            _ => return None,
        };
        Some(Forecast { column, scale, unit, rows: rows.len(), beliefs })
    }

    /// Before any model is trusted, a design is worth its distance from the others and its chance to build.
    fn clearances(&self, chances: &[f64], taken: &[usize]) -> Vec<f64> {
        let others: Vec<&Vec<f64>> =
            self.tried_points.iter().chain(taken.iter().map(|&at| &self.open_points[at])).collect();
        let distance = |a: &[f64], b: &[f64]| {
            a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f64>()
        };
        let (looked, power, low) = (tune("LOOK", 64.0) as usize + taken.len(), tune("OPOW", 2.0), tune("LOW", 0.0));
        let first = tune("FIRST", 1.0);
 let worth = |(at, point): (usize, &Vec<f64>)| {
            let clearance = others.iter().map(|other| distance(point, other)).fold(1e3, f64::min);
            let size = point[self.knobs - 1];
            if others.is_empty() && first > 0.0 { chances[at].ln() * 3.0 - size } else if at < looked { clearance * chances[at].powf(power) * (-low * size).exp() } else { f64::MIN }
        };
        self.open_points.iter().enumerate().map(worth).collect()
    }

    fn losses(&self, forecasts: &[Forecast], scaled: impl Fn(usize) -> f64, into: &mut Vec<f64>) {
        into.clear();
        into.extend(
            self.goal
                .objectives
                .iter()
                .enumerate()
                .map(|(at, objective)| objective.loss(scaled(at)) / forecasts[at].unit),
        );
    }

    /// The expected gain of each open design. Those `taken` are believed to come out as predicted.
    fn worths(&self, forecasts: &[Forecast], chances: &[f64], taken: &[usize]) -> Vec<f64> {
        let (mut fronts, mut own) = (IndexMap::<Vec<u64>, Front>::new(), Vec::new());
        for row in
            self.history.results.iter().filter(|row| row[self.fits] != 0.0 && self.is_built(row) && !self.breaks(row))
        {
            self.losses(forecasts, |at| forecasts[at].scale.apply(row[forecasts[at].column]), &mut own);
            fronts.entry(self.problem_of(row)).or_default().join(&own);
        }
        for &design in taken {
            self.losses(forecasts, |at| forecasts[at].beliefs[design].0, &mut own);
            fronts.entry(self.problem_of(self.open[design])).or_default().join(&own);
        }
        let problems: Vec<usize> = self
            .open
            .iter()
            .map(|design| {
                let entry = fronts.entry(self.problem_of(design));
                let at = entry.index();
                entry.or_default();
                at
            })
            .collect();
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64((self.history.results.len() + taken.len()) as u64);
        let draws = tune("DRAWS", 32.0) as usize;
        let mut draw = || forecasts.iter().map(|_| StandardNormal.sample(&mut random)).collect::<Vec<f64>>();
        let mirrored = |normal: Vec<f64>| [normal.iter().map(|z| -z).collect(), normal];
        let normals: Vec<Vec<f64>> = (0..draws / 2).flat_map(|_| mirrored(draw())).collect();
        let (optimism, power, mode, gpow) = (tune("OPT", 1.0), tune("POW", 2.0), tune("MODE", 1.0), tune("GPOW", 1.0));
        // Where the front may well lie.
        let mut aims: Vec<Vec<(Vec<f64>, f64)>> = vec![Vec::new(); fronts.len()];
        if mode > 0.0 {
            let aim_opt = tune("AOPT", 1.0);
            for _ in 0..tune("WORLDS", 8.0) as usize {
                let mut world: Vec<Front> = fronts.values().cloned().collect();
                for design in 0..self.open.len() {
                    let z: Vec<f64> = forecasts.iter().map(|_| StandardNormal.sample(&mut random)).collect();
                    if random.random::<f64>() < chances[design] {
                        self.losses(
                            forecasts,
                            |at| forecasts[at].beliefs[design].0 + aim_opt * forecasts[at].beliefs[design].1 * z[at],
                            &mut own,
                        );
                        world[problems[design]].join(&own);
                    }
                }
                for (at, front) in world.iter().enumerate() {
                    aims[at].extend(
                        front.members().iter().map(|aim| (aim.clone(), fronts[at].gain(aim))).filter(|aim| aim.1 > 0.0),
                    );
                }
            }
        }
        let mut row = vec![f64::NAN; self.goal.schema.columns.len()];
        let knobs = self.goal.schema.parameters().len();
 let beta = tune("BETA", 0.0) * 10.0 / (5 + self.history.results.len()) as f64;
        let worth = |design: usize| {
            let front = &fronts[problems[design]];
            row[..knobs].copy_from_slice(&self.open[design][..knobs]);
            row[self.fits] = 1.0;
            let (mut total, mut nearest) = (0.0, -1e3f64);
            for normal in &normals {
                let scaled = |at: usize| {
                    forecasts[at].beliefs[design].0 + optimism * forecasts[at].beliefs[design].1 * normal[at]
                };
                if !self.on_metrics.is_empty() {
                    forecasts
                        .iter()
                        .enumerate()
                        .for_each(|(at, forecast)| row[forecast.column] = forecast.scale.invert(scaled(at)));
                }
                if !self.breaks(&row) {
                    self.losses(forecasts, scaled, &mut own);
                    let gain = front.gain(&own);
                    if gain > 0.0 {
                        total += if mode == 0.0 {
                            gain.powf(gpow)
                        } else {
                            1e-6 * gain
                                + aims[problems[design]]
                                    .iter()
                                    .map(|(aim, gap)| (gap - shortfall(&own, aim).max(0.0)).max(0.0))
                                    .sum::<f64>()
                        };
                    }
                    nearest = nearest.max(gain);
                }
            }
            let success = chances[design].powf(power) * libm::exp(-beta * self.open_points[design][self.knobs - 1]);
            // Where no draw gains, the nearest miss goes first.
            if total > 0.0 { total * success } else { (nearest - 1e-9) / success }
        };
        (0..self.open.len()).map(worth).collect()
    }
}
