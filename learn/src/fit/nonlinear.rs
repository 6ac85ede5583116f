//! Bounded least squares on relative errors, for any function of the constants.
//!
//! Levenberg-Marquardt finds the nearest minimum. Around it go an active set for the bounds and several starts, since
//! a user's starting values may be wrong by many powers of ten.

use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt, TerminationReason};
use nalgebra::{DMatrix, DVector, Dyn, Owned};
use rand::{Rng, SeedableRng};

/// Stands for the error of a row that has no value.
const HOPELESS: f64 = 1e3;
/// Below this ratio of prediction to measurement the logarithm is mirrored, so that it goes on through zero and beyond.
const LEAST_RATIO: f64 = 0.05;
const RESTARTS: usize = 10;

pub struct Problem<'a> {
    /// Each row's prediction over its measurement.
    pub ratios: &'a dyn Fn(&[f64]) -> Vec<f64>,
    pub weights: Vec<f64>,
    pub bounds: Vec<(f64, f64)>,
}

#[derive(Debug, Clone)]
pub struct Solution {
    pub constants: Vec<f64>,
    /// The weighted sum of the squared errors.
    pub cost: f64,
    pub has_converged: bool,
}

#[derive(Clone, Copy)]
enum Error {
    /// In which a model that is linear in its constants is solved in one step, from anywhere.
    Linear,
    Logarithmic,
}

impl Problem<'_> {
    fn errors(&self, constants: &[f64], kind: Error) -> DVector<f64> {
        let error = |ratio: f64| match kind {
            _ if !ratio.is_finite() => HOPELESS,
            Error::Linear => (ratio - 1.0).clamp(-1e100, 1e100),
            Error::Logarithmic if ratio >= LEAST_RATIO => libm::log(ratio),
            Error::Logarithmic => libm::log(LEAST_RATIO) - libm::log1p(1.0 - ratio / LEAST_RATIO),
        };
        let ratios = (self.ratios)(constants).into_iter();
        DVector::from_iterator(
            self.weights.len(),
            ratios.zip(&self.weights).map(|(ratio, weight)| weight * error(ratio)),
        )
    }

    /// The weighted logarithms of the ratios.
    pub fn residuals(&self, constants: &[f64]) -> DVector<f64> {
        self.errors(constants, Error::Logarithmic)
    }

    fn cost(&self, constants: &[f64]) -> f64 {
        self.residuals(constants).norm_squared()
    }

    /// The errors' slope along one constant, and the step that measured it. A constant's own size says little of that
    /// step, so it is sought: large enough to show above rounding, and small enough to stay on the tangent.
    fn slope(&self, constants: &[f64], here: &DVector<f64>, at: usize, kind: Error) -> (DVector<f64>, f64) {
        let (mut moved, size) = (constants.to_vec(), here.amax().max(1.0));
        let first = 1e-7 * if constants[at] == 0.0 { 1e-3 } else { constants[at].abs() };
        let mut step = first;
        for _ in 0..8 {
            moved[at] = constants[at] + step;
            let (change, taken) = (self.errors(&moved, kind) - here, moved[at] - constants[at]);
            match change.amax() / size {
                // A term that has no say here, as under a `max`, must not be pushed until it has.
                0.0 if step > 1e3 * first && constants[at] != 0.0 => break,
                small if small < 1e-10 => step *= 1e3,
                large if large > 1e-4 && taken > 1e-12 * constants[at].abs() => step /= 50.0,
                _ => return (change / taken, taken),
            }
        }
        (DVector::zeros(here.len()), first)
    }

    /// The residuals' slopes along each constant, with the steps that measured them.
    pub fn slopes(&self, constants: &[f64]) -> Vec<(DVector<f64>, f64)> {
        let here = self.residuals(constants);
        (0..constants.len()).map(|at| self.slope(constants, &here, at, Error::Logarithmic)).collect()
    }

    /// The nearest minimum within the bounds.
    fn descend(&self, start: &[f64], kind: Error) -> Solution {
        let (mut constants, mut has_converged) = (start.to_vec(), false);
        let mut free: Vec<usize> = (0..start.len()).filter(|&at| self.bounds[at].0 < self.bounds[at].1).collect();
        let mut released = Vec::new();
        for _ in 0..4 * start.len() + 1 {
            let solver = LevenbergMarquardt::new().with_ftol(1e-12).with_xtol(1e-10).with_patience(60);
            let (found, report) =
                solver.minimize(Subproblem { problem: self, constants: constants.clone(), free: &free, kind });
            has_converged =
                !matches!(report.termination, TerminationReason::LostPatience | TerminationReason::Numerical(_));
            let wanted = if found.constants.iter().all(|it| it.is_finite()) { found.constants } else { break };
            let within = |at: usize| wanted[at].clamp(self.bounds[at].0, self.bounds[at].1);
            let share = |at: usize| (within(at) - constants[at]) / (wanted[at] - constants[at]);
            let blocked = free
                .iter()
                .copied()
                .filter(|&at| within(at) != wanted[at])
                .min_by(|&a, &b| share(a).total_cmp(&share(b)));
            if let Some(blocked) = blocked {
                let (share, bound) = (share(blocked), within(blocked));
                for (at, constant) in constants.iter_mut().enumerate() {
                    *constant =
                        (*constant + share * (wanted[at] - *constant)).clamp(self.bounds[at].0, self.bounds[at].1);
                }
                constants[blocked] = bound;
                free.retain(|&at| at != blocked);
                continue;
            }
            constants = wanted;
            let here = self.errors(&constants, kind);
            let pulls_inward = |&at: &usize| {
                let (slope, (min, max)) = (self.slope(&constants, &here, at, kind).0, self.bounds[at]);
                let downhill = -slope.dot(&here) / (slope.norm() * here.norm());
                min < max && downhill.abs() > 1e-6 && (downhill > 0.0) == (constants[at] == min)
            };
            let held =
                (0..start.len()).filter(|at| !free.contains(at) && released.iter().filter(|it| *it == at).count() < 2);
            let Some(at) = held.into_iter().find(pulls_inward) else { break };
            free.push(at);
            released.push(at);
        }
        Solution { cost: self.cost(&constants), constants, has_converged }
    }

    /// For a fit that differs little from one that is known.
    pub fn refine(&self, start: &[f64]) -> Solution {
        self.descend(start, Error::Logarithmic)
    }

    /// Tries each constant at other powers of ten, which wakes a term that has no say where it is.
    fn rescaled(&self, start: &[f64]) -> Vec<f64> {
        let mut best = (self.cost(start), start.to_vec());
        for at in (0..start.len()).cycle().take(2 * start.len()) {
            let (mut trial, own) = (best.1.clone(), if best.1[at] == 0.0 { 1.0 } else { best.1[at] });
            for half_decades in -30..=30 {
                trial[at] =
                    (own * libm::pow(10.0, f64::from(half_decades) / 2.0)).clamp(self.bounds[at].0, self.bounds[at].1);
                let cost = self.cost(&trial);
                if cost < best.0 * (1.0 - 1e-9) {
                    best = (cost, trial.clone());
                }
            }
        }
        best.1
    }

    /// The same on every machine.
    pub fn solve(&self, start: &[f64]) -> Solution {
        // Of equal minima the first stays, which is the one nearest to the user's values.
        let better = |a: Solution, b: Solution| {
            if b.cost < a.cost * (1.0 - 1e-6) - 1e-18
                || b.has_converged && !a.has_converged && b.cost < a.cost * 1.001 + 1e-18
            {
                b
            } else {
                a
            }
        };
        let by_way_of_linear = |start: &[f64]| self.refine(&self.descend(start, Error::Linear).constants);
        let mut best = better(by_way_of_linear(start), self.refine(start));
        best = better(best, self.refine(&self.rescaled(start)));
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        for round in 0..RESTARTS {
            let jump = |(&constant, &(min, max)): (&f64, &(f64, f64))| {
                (constant * libm::pow(10.0, random.random_range(-0.5..0.5))).clamp(min, max)
            };
            let from: Vec<f64> =
                if round % 2 == 0 { &best.constants } else { start }.iter().zip(&self.bounds).map(jump).collect();
            best = better(best, self.refine(&self.rescaled(&from)));
        }
        best
    }
}

/// The problem in the constants that no bound holds.
struct Subproblem<'a> {
    problem: &'a Problem<'a>,
    constants: Vec<f64>,
    free: &'a [usize],
    kind: Error,
}

impl LeastSquaresProblem<f64, Dyn, Dyn> for Subproblem<'_> {
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, Dyn>;
    type ParameterStorage = Owned<f64, Dyn>;

    fn set_params(&mut self, values: &DVector<f64>) {
        self.free.iter().zip(values).for_each(|(&at, value)| self.constants[at] = *value);
    }

    fn params(&self) -> DVector<f64> {
        DVector::from_iterator(self.free.len(), self.free.iter().map(|&at| self.constants[at]))
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        Some(self.problem.errors(&self.constants, self.kind))
    }

    fn jacobian(&self) -> Option<DMatrix<f64>> {
        let here = self.problem.errors(&self.constants, self.kind);
        let slope = |&at: &usize| self.problem.slope(&self.constants, &here, at, self.kind).0;
        Some(DMatrix::from_columns(&self.free.iter().map(slope).collect::<Vec<_>>()))
    }
}
