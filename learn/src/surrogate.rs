//! The search's model of one result: a Gaussian process that is averaged over a few fixed settings.
//!
//! A search has too few results to tune a length for each knob, so the settings are only weighed by their evidence.
//! Some of them lean on a prior's hints and some ignore them, which is how a useless or misleading prior costs little.

use crate::tune;
use nalgebra::{DMatrix, DVector};

/// A design as the search sees it.
#[derive(Debug, Clone)]
pub struct Point {
    pub knobs: Vec<f64>,
    /// What the priors say of it, in standard deviations.
    pub hints: Vec<f64>,
}

/// Which hints a setting leans on.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Trust {
    None,
    All,
    /// One above the others, in either direction.
    One(usize),
    /// One that is this very result, with this slope, and the others a little.
    Same(usize, f64),
}

#[derive(Debug, Clone, Copy)]
struct Setting {
    /// How fast likeness falls with the distance between knobs.
    decay: f64,
    trend: f64,
    trust: Trust,
    noise: f64,
    hint_decay: f64,
    hint_weight: f64,
    rest_weight: f64,
}

/// What the covariances of all settings are made of.
struct Likeness {
    distance: f64,
    product: f64,
    hint_distance: f64,
    hint_product: f64,
}

impl Likeness {
    fn of(a: &Point, b: &Point) -> Self {
        let mean = |a: &[f64], b: &[f64]| {
            let (distance, product) =
                a.iter().zip(b).fold((0.0, 0.0), |sums, (a, b)| (sums.0 + (a - b).abs(), sums.1 + a * b));
            (distance / a.len().max(1) as f64, product / a.len().max(1) as f64)
        };
        let ((distance, product), (hint_distance, hint_product)) = (mean(&a.knobs, &b.knobs), mean(&a.hints, &b.hints));
        Self { distance, product, hint_distance, hint_product }
    }
}

impl Setting {
    fn mean(&self, point: &Point) -> f64 {
        if let Trust::Same(at, slope) = self.trust { slope * point.hints[at] } else { 0.0 }
    }

    fn covariance(&self, a: &Point, b: &Point) -> f64 {
        let like = Likeness::of(a, b);
        let (distance, hinted) = match self.trust {
            Trust::None => (0.0, 0.0),
            Trust::All => (like.hint_distance, self.hint_weight * like.hint_product),
            Trust::One(at) => (
                (a.hints[at] - b.hints[at]).abs(),
                4.0 * self.hint_weight * a.hints[at] * b.hints[at] + self.rest_weight * like.hint_product,
            ),
            Trust::Same(at, _) => {
                (like.hint_distance, 0.3 * a.hints[at] * b.hints[at] + self.rest_weight * like.hint_product)
            }
        };
        LEVEL + self.trend * like.product + hinted + libm::exp(-self.decay * like.distance - self.hint_decay * distance)
    }
}

/// The variance of the level that all results share, which is as good as unknown.
const LEVEL: f64 = 10.0;
/// The settings are weighed on at most this many rows, and beyond that only the best one is kept.
const WEIGHING_ROWS: usize = 80;

struct Member {
    setting: Setting,
    /// The inverse of the covariance's Cholesky factor.
    whitener: DMatrix<f64>,
    whitened: DVector<f64>,
    variance: f64,
    log_evidence: f64,
}

impl Member {
    /// `None` if the covariance cannot be factorised.
    fn new(setting: Setting, points: &[&Point], values: &[f64], usual_variance: f64) -> Option<Self> {
        let rows = points.len();
        let entry = |i: usize, j: usize| {
            if i < j { 0.0 } else { setting.covariance(points[i], points[j]) + setting.noise * f64::from(i == j) }
        };
        let factor = DMatrix::from_fn(rows, rows, entry).cholesky()?.unpack();
        let whitener = factor.solve_lower_triangular(&DMatrix::identity(rows, rows))?;
        let residuals = DVector::from_fn(rows, |row, _| values[row] - setting.mean(points[row]));
        let whitened = &whitener * residuals.add_scalar(-residuals.sum() / rows.max(1) as f64);
        // The amplitude is integrated out, under a prior that is worth a few rows.
        let worth = tune("WORTH", 2.0);
        let (misfit, degrees) = (whitened.norm_squared() + worth * usual_variance, rows.max(1) as f64 - 1.0 + worth);
        let log_evidence =
            -degrees / 2.0 * libm::log(misfit) - factor.diagonal().iter().map(|entry| libm::log(*entry)).sum::<f64>();
        log_evidence.is_finite().then_some(Self {
            setting,
            whitener,
            whitened,
            variance: misfit / degrees,
            log_evidence,
        })
    }
}

pub struct Surrogate<'a> {
    points: Vec<&'a Point>,
    /// Each with its share and its level.
    members: Vec<(f64, f64, Member)>,
}

/// What a surrogate is told of its result before any row.
pub struct Belief {
    /// The hint that is this very result, with its standard deviation.
    pub same: Option<(usize, f64)>,
    /// Of the part that no trend explains.
    pub variance: f64,
    pub noise: f64,
    pub sharpness: f64,
    pub trend: f64,
    pub hint_decay: f64,
}

impl<'a> Surrogate<'a> {
    /// `hints` is the number of them that each point has. `None` if no setting can be factorised.
    pub fn fit(points: Vec<&'a Point>, values: &[f64], hints: usize, belief: &Belief) -> Option<Self> {
        let mut trusts = vec![(Trust::None, 1.0)];
        trusts.extend((hints > 0).then_some((Trust::All, tune("PALL", 1.0))));
        trusts.extend((0..hints).map(|at| (Trust::One(at), tune("PONE", 2.0) / hints as f64)));
        trusts.extend(belief.same.map(|(at, slope)| (Trust::Same(at, slope), tune("PSAME", 10.0))));
        let (ratio, spread) = (tune("DRATIO", 3.0), tune("TRATIO", 5.0));
        let shapes = [(1.0, 1.0), (1.0, spread), (ratio, 1.0), (ratio, spread)];
        let settings = trusts.iter().flat_map(|&(trust, odds)| {
            shapes.map(|(decay, trend)| {
                let (hint_decay, hint_weight, rest_weight) = (belief.hint_decay, tune("HW", 3.0), tune("RW", 0.3));
                (
                    Setting {
                        decay: decay * belief.sharpness,
                        trend: trend * belief.trend,
                        trust,
                        noise: belief.noise,
                        hint_decay,
                        hint_weight,
                        rest_weight,
                    },
                    odds,
                )
            })
        });
        let some: Vec<usize> = crate::gaussian_process::spread_evenly(points.len(), WEIGHING_ROWS).collect();
        let (some_points, some_values): (Vec<&Point>, Vec<f64>) =
            some.iter().map(|&row| (points[row], values[row])).unzip();
        let weigh = |(setting, odds): (Setting, f64)| {
            Member::new(setting, &some_points, &some_values, belief.variance)
                .map(|member| (member.log_evidence + libm::log(odds), member))
        };
        let mut weighed: Vec<(f64, Member)> = settings.filter_map(weigh).collect();
        weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
        weighed.truncate(if points.len() > WEIGHING_ROWS { 1 } else { tune("KEEP", 4.0) as usize });
        let best = weighed.first()?.0;
        let total: f64 = weighed.iter().map(|(weight, _)| libm::exp(weight - best)).sum();
        let whole = |(weight, member): (f64, Member)| {
            let setting = member.setting;
            let level = points.iter().zip(values).map(|(point, value)| value - setting.mean(point)).sum::<f64>()
                / points.len().max(1) as f64;
            let member = if points.len() > WEIGHING_ROWS {
                Member::new(setting, &points, values, belief.variance)?
            } else {
                member
            };
            Some((libm::exp(weight - best) / total, level, member))
        };
        Some(Self { members: weighed.into_iter().map(whole).collect::<Option<_>>()?, points })
    }

    /// The mean and the standard deviation at each point.
    pub fn predict(&self, points: &[Point]) -> Vec<(f64, f64)> {
        let mut moments = vec![(0.0, 0.0); points.len()];
        for (points, moments) in points.chunks(512).zip(moments.chunks_mut(512)) {
            for (share, level, Member { setting, whitener, whitened, variance, .. }) in &self.members {
                let cross = DMatrix::from_fn(self.points.len(), points.len(), |row, at| {
                    setting.covariance(self.points[row], &points[at])
                });
                let explained = whitener * cross;
                for ((point, moment), column) in points.iter().zip(moments.iter_mut()).zip(explained.column_iter()) {
                    let mean = level + setting.mean(point) + column.dot(whitened);
                    let left = (setting.covariance(point, point) - column.norm_squared()).max(0.0) + setting.noise;
                    *moment = (moment.0 + share * mean, moment.1 + share * (variance * left + mean * mean));
                }
            }
        }
        moments.into_iter().map(|(mean, square)| (mean, (square - mean * mean).max(0.0).sqrt())).collect()
    }
}
