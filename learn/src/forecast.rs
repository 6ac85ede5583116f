//! What a search expects of each open design: its results, and whether it builds.

use crate::features::Scale;
use crate::gaussian_process::{mixture, spread_evenly};
use crate::knowledge::Knowledge;
use crate::predict::Prediction;
use crate::surrogate::{Belief, Surrogate};
use socsweep_space::numbers::extent;

/// A result is modelled on at most this many rows, since each step costs their square.
const MOST_ROWS: usize = 256;
const FEWEST_FOR_EXPECTATIONS: usize = 3;

/// At most [`MOST_ROWS`] of `rows`: the latest, which a search puts near its front, and a spread of the others.
fn thinned(rows: Vec<usize>) -> Vec<usize> {
    let (early, late) = rows.split_at(rows.len().saturating_sub(MOST_ROWS / 2));
    spread_evenly(early.len(), MOST_ROWS / 2).map(|at| early[at]).chain(late.iter().copied()).collect()
}

/// The mean and the deviation at each open design, from the `values` of some rows.
fn beliefs(known: &Knowledge, rows: &[usize], values: &[f64], belief: &Belief) -> Option<Vec<(f64, f64)>> {
    let points = rows.iter().map(|&row| known.tried_points[row].as_slice()).collect();
    Some(Surrogate::fit(points, values, belief)?.predict(&known.open_points))
}

/// The chance that each open design builds.
pub fn chances(known: &Knowledge) -> Vec<f64> {
    let (rows, hint) = (thinned((0..known.results.len()).collect()), known.same_hint(known.fits).map(|hint| hint.0));
    let labels: Vec<f64> =
        rows.iter().map(|&row| if known.is_built(&known.results[row]) { 1.0 } else { -1.0 }).collect();
    // What built before may well build again; without that hint, larger factors fail a little more often.
    let mean = Some(hint.map_or((known.size, -0.4), |at| (at, 0.7)));
    let belief = Belief { knobs: known.size + 1, mean, variance: 0.7, noise: 0.1, decay: 2.0, trend: 0.5 };
    let is_learnable = hint.is_some() || labels.contains(&-1.0);
    let Some(beliefs) = is_learnable.then(|| beliefs(known, &rows, &labels, &belief)).flatten() else {
        let usual = (labels.iter().filter(|label| **label > 0.0).count() as f64 + 1.0) / (labels.len() as f64 + 2.0);
        return known.open_points.iter().map(|point| hint.map_or(usual, |at| 0.5 + 0.4 * point[at])).collect();
    };
    let chance = |(mean, deviation): (f64, f64)| 0.5 * libm::erfc(-mean / (deviation * std::f64::consts::SQRT_2));
    beliefs.into_iter().map(|belief| chance(belief).clamp(0.01, 0.97)).collect()
}

/// One modelled column.
pub struct Forecast {
    pub column: usize,
    pub scale: Scale,
    /// What counts as a large gain on this scale.
    pub unit: f64,
    pub rows: usize,
    /// The mean and the deviation for each open design.
    pub beliefs: Vec<(f64, f64)>,
}

impl Forecast {
    /// `None` if nothing is known of the column.
    pub fn of(known: &Knowledge, column: usize) -> Option<Self> {
        let cell = |row: usize| known.results[row][column];
        // A failed build's zeros are no results.
        let is_known =
            |&row: &usize| cell(row).is_finite() && (known.is_built(&known.results[row]) || cell(row) != 0.0);
        let all: Vec<usize> = (0..known.results.len()).filter(is_known).collect();
        let scale = Scale::of(&all.iter().map(|&row| cell(row)).collect::<Vec<_>>());
        let rows = thinned(all);
        let values: Vec<f64> = rows.iter().map(|&row| scale.apply(cell(row))).collect();
        let ((low, high), mean) = (extent(values.iter().copied()), known.same_hint(column));
        // On a log scale a gain is a ratio, which compares across objectives as it is.
        let unit = if matches!(scale, Scale::Log(_)) || high <= low { 1.0 } else { high - low };
        let seen = if values.len() < 2 { 0.0 } else { mixture(values.iter().map(|&value| (value, 0.0))).1 };
        let variance = 0.25 * seen + 0.4 * unit * unit / (1 + values.len()) as f64;
        let belief = Belief { knobs: known.size + 1, mean, variance, noise: 0.003, decay: 1.0, trend: 1.0 };
        let beliefs = match mean {
            _ if !rows.is_empty() => beliefs(known, &rows, &values, &belief)?,
            // A hint ranks designs before any build, but its units may differ, so it cannot be held to a limit.
            Some((at, slope)) if known.on_metrics.is_empty() => {
                known.open_points.iter().map(|point| (slope * point[at], 0.3 * slope)).collect()
            }
            _ => return None,
        };
        Some(Self { column, scale, unit, rows: rows.len(), beliefs })
    }

    /// With a 90% interval.
    pub fn expectation(&self, at: usize) -> Option<Prediction> {
        // Student's tails, and more for the hope in any design that was chosen for its promise.
        let ((mean, deviation), width) = (self.beliefs[at], 1.7 + 3.0 / self.rows as f64);
        let [value, low, high] = [0.0, -1.0, 1.0].map(|side| self.scale.invert(mean + side * width * deviation));
        (self.rows >= FEWEST_FOR_EXPECTATIONS).then_some(Prediction { value, low, high })
    }
}
