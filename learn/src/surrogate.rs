//! The search's model of one result: a Gaussian process whose settings are sampled, not fitted.
//!
//! A search has too few results to tune a length for each knob, so a short Markov chain draws settings in proportion to
//! their evidence, and their predictions are averaged. A prior's hints are inputs like the knobs, whose weights can
//! vanish: that is how a useless or misleading prior costs little.

use crate::gaussian_process::spread_evenly;
use crate::tune;
use nalgebra::{DMatrix, DVector};
use rand::{Rng, SeedableRng};
use rand_distr::{Distribution, StandardNormal};

/// The variance of the level that all results share, which is as good as unknown.
const LEVEL: f64 = 10.0;
/// Settings are weighed on at most this many rows.
const WEIGHING_ROWS: usize = 64;

/// What a surrogate is told of its result before any row.
pub struct Belief {
    /// How many of a point's inputs are knobs; the rest are hints, in standard deviations.
    pub knobs: usize,
    /// The input that is a hint of this very result, with its slope.
    pub same: Option<(usize, f64)>,
    /// Of the part that no trend explains. The others are relative to it.
    pub variance: f64,
    pub noise: f64,
    pub decay: f64,
    pub trend: f64,
    pub spread: f64,
}

/// Standard normal draws, from which a setting follows: five that act on all inputs, then two for each.
type Draws = Vec<f64>;
const SHARED_DRAWS: usize = 5;

#[derive(Debug, Clone)]
struct Setting {
    /// For each input, how fast likeness falls with its distance, and the variance of its slope.
    decays: Vec<f64>,
    trends: Vec<f64>,
    noise: f64,
    same: Option<(usize, f64)>,
}

struct Tuning([f64; 9]);

impl Setting {
    fn of(draws: &Draws, belief: &Belief, t: &Tuning) -> Self {
        let [global, noisy, hd, hw, hspread, hglobal, same, share, _] = t.0;
        let (shared, own) = draws.split_at(SHARED_DRAWS);
        let (knobs, hints) = (belief.knobs as f64, (own.len() / 2 - belief.knobs) as f64);
        let weight = |draw: f64, spread: f64| libm::exp(spread * draw - spread * spread / 4.0);
        let trust = libm::exp(hglobal * shared[3]) / hints;
        let input = |(at, own): (usize, &[f64])| {
            let slope = share * own[0] + (1.0 - share * share).sqrt() * own[1];
            if at < belief.knobs {
                (
                    belief.decay * libm::exp(global * shared[0]) * weight(own[0], belief.spread) / knobs,
                    belief.trend * libm::exp(global * shared[1]) * weight(slope, belief.spread) / knobs,
                )
            } else {
                (hd * trust * weight(own[0], hspread), hw * trust * weight(slope, hspread))
            }
        };
        let (decays, trends) = own.chunks(2).enumerate().map(input).unzip();
        let noise = 1e-5 + belief.noise * libm::exp(noisy * shared[2]);
        Self { decays, trends, noise, same: belief.same.filter(|_| shared[4] < same) }
    }

    fn mean(&self, point: &[f64]) -> f64 {
        self.same.map_or(0.0, |(at, slope)| slope * point[at])
    }

    /// The covariances of `point` with the first rows of `inputs`, one for each cell of `into`.
    fn covariances(&self, inputs: &DMatrix<f64>, point: &[f64], into: &mut [f64], distances: &mut Vec<f64>) {
        into.fill(LEVEL);
        distances.clear();
        distances.resize(into.len(), 0.0);
        for (at, column) in inputs.as_slice().chunks(inputs.nrows()).enumerate() {
            let (own, decay, trend) = (point[at], self.decays[at], self.trends[at] * point[at]);
            for ((sum, distance), other) in into.iter_mut().zip(distances.iter_mut()).zip(column) {
                *sum += trend * other;
                *distance += decay * (own - other).abs();
            }
        }
        into.iter_mut().zip(distances).for_each(|(sum, distance)| *sum += libm::exp(-*distance));
    }

    fn own_variance(&self, point: &[f64]) -> f64 {
        LEVEL + 1.0 + self.noise + point.iter().zip(&self.trends).map(|(own, trend)| trend * own * own).sum::<f64>()
    }
}

struct Rows<'a> {
    points: Vec<&'a [f64]>,
    /// The points again, with one column for each input.
    inputs: DMatrix<f64>,
    values: Vec<f64>,
}

impl<'a> Rows<'a> {
    fn new(points: Vec<&'a [f64]>, values: Vec<f64>) -> Self {
        let inputs = DMatrix::from_fn(points.len(), points[0].len(), |row, at| points[row][at]);
        Self { points, inputs, values }
    }
}

/// The process of one setting.
struct Member {
    setting: Setting,
    /// The covariance's Cholesky factor.
    factor: DMatrix<f64>,
    whitened: DVector<f64>,
    level: f64,
    variance: f64,
    log_evidence: f64,
}

impl Member {
    /// `None` if the covariance cannot be factorised.
    fn new(setting: Setting, rows: &Rows, usual_variance: f64, worth: f64) -> Option<Self> {
        let count = rows.points.len();
        let (mut upper, mut distances) = (DMatrix::zeros(count, count), Vec::new());
        for (at, column) in upper.as_mut_slice().chunks_mut(count).enumerate() {
            setting.covariances(&rows.inputs, rows.points[at], &mut column[..=at], &mut distances);
            column[at] += setting.noise;
        }
        let factor = upper.transpose().cholesky()?.unpack();
        let residuals = DVector::from_fn(count, |row, _| rows.values[row] - setting.mean(rows.points[row]));
        let level = residuals.mean();
        let whitened = factor.solve_lower_triangular(&residuals.add_scalar(-level))?;
        // The amplitude is integrated out, under a prior that is worth a few rows.
        let (misfit, degrees) = (whitened.norm_squared() + worth * usual_variance, count as f64 - 1.0 + worth);
        let log_evidence =
            -degrees / 2.0 * libm::log(misfit) - factor.diagonal().iter().map(|entry| libm::log(*entry)).sum::<f64>();
        let member = Self { setting, factor, whitened, level, variance: misfit / degrees, log_evidence };
        log_evidence.is_finite().then_some(member)
    }
}

pub struct Surrogate<'a> {
    rows: Rows<'a>,
    members: Vec<Member>,
}

impl<'a> Surrogate<'a> {
    /// `None` without rows, or if their covariance cannot be factorised.
    pub fn fit(points: Vec<&'a [f64]>, values: &[f64], belief: &Belief) -> Option<Self> {
        let inputs = points.first()?.len();
        let t = Tuning([tune("GLOBAL", 0.8), tune("NOISY", 1.5), tune("HD", 0.3), tune("HW", 1.0), tune("HSPREAD", 2.0), tune("HGLOBAL", 1.5), tune("SAME", 1.0), tune("SHARE", 0.8), 0.0]);
        let (worth, members, steps) = (tune("WORTH", 2.0), tune("KEEP", 5.0) as usize, tune("STEPS", 50.0) as usize);
        let (some_points, some_values) = spread_evenly(points.len(), WEIGHING_ROWS).map(|row| (points[row], values[row])).unzip();
        let (some, rows) = (Rows::new(some_points, some_values), Rows::new(points, values.to_vec()));
        let member = |draws: &Draws, rows: &Rows| Member::new(Setting::of(draws, belief, &t), rows, belief.variance, worth);
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(values.len() as u64);
        let mut draws = vec![0.0; SHARED_DRAWS + 2 * inputs];
        let mut log_evidence = member(&draws, &some)?.log_evidence;
        let mut kept = Vec::new();
        for step in 1..=(members + 1) * steps {
            // Redrawing a part from its prior leaves only the evidence to decide. Inputs take turns.
            let part = match step % 4 {
                0 => step / 4 % SHARED_DRAWS..step / 4 % SHARED_DRAWS + 1,
                _ => {
                    let start = SHARED_DRAWS + 2 * (inputs.checked_sub(1)? - (step - step / 4) % inputs);
                    start..start + 2
                }
            };
            let mut proposed = draws.clone();
            proposed[part].iter_mut().for_each(|draw| *draw = StandardNormal.sample(&mut random));
            let bar = log_evidence + libm::log(random.random::<f64>());
            if let Some(better) = member(&proposed, &some).filter(|it| it.log_evidence > bar) {
                (draws, log_evidence) = (proposed, better.log_evidence);
            }
            if step > steps && step % steps == 0 {
                kept.extend(member(&draws, &rows));
            }
        }
        (!kept.is_empty()).then_some(Self { rows, members: kept })
    }

    /// The mean and the standard deviation at each point.
    pub fn predict(&self, points: &[Vec<f64>]) -> Vec<(f64, f64)> {
        let (count, share) = (self.rows.points.len(), 1.0 / self.members.len() as f64);
        let (mut moments, mut distances) = (vec![(0.0, 0.0); points.len()], Vec::new());
        for Member { setting, factor, whitened, level, variance, .. } in &self.members {
            let mut whitener = DMatrix::identity(count, count);
            factor.solve_lower_triangular_unchecked_mut(&mut whitener);
            for (points, moments) in points.chunks(256).zip(moments.chunks_mut(256)) {
                let mut cross = DMatrix::zeros(count, points.len());
                for (point, column) in points.iter().zip(cross.as_mut_slice().chunks_mut(count)) {
                    setting.covariances(&self.rows.inputs, point, column, &mut distances);
                }
                let explained = &whitener * cross;
                for ((point, moment), column) in points.iter().zip(moments).zip(explained.column_iter()) {
                    let mean = level + setting.mean(point) + column.dot(whitened);
                    let left = (setting.own_variance(point) - column.norm_squared()).max(setting.noise);
                    *moment = (moment.0 + share * mean, moment.1 + share * (variance * left + mean * mean));
                }
            }
        }
        moments.into_iter().map(|(mean, square)| (mean, (square - mean * mean).max(0.0).sqrt())).collect()
    }
}
