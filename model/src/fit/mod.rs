//! Fits costs to measurements: each term of a model is a count times a non-negative cost.

mod coverage;
mod nnls;

pub use coverage::{Coverage, Spread};

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The name of a count and the unit of its cost.
pub type Term = (&'static str, &'static str);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cost {
    /// The part of the model that it belongs to.
    pub group: String,
    pub term: String,
    pub value: f64,
    pub unit: String,
    /// Set when the measurements cannot determine it.
    pub warning: Option<String>,
}

/// One measurement, as the counts that should explain it.
#[derive(Debug, Clone)]
pub struct Sample<const N: usize> {
    pub counts: [f64; N],
    /// The measured value, less any part that is not fitted.
    pub value: f64,
    /// Errors are relative to this.
    pub scale: f64,
}

impl<const N: usize> Sample<N> {
    pub fn new(counts: [f64; N], value: f64) -> Self {
        Self { counts, value, scale: value }
    }
}

#[inline]
pub fn dot<const N: usize>(counts: &[f64; N], costs: &[f64; N]) -> f64 {
    counts.iter().zip(costs).map(|(count, cost)| count * cost).sum()
}

/// The counts over each sample's scale, with columns of unit length, and the lengths they had.
fn design_matrix<const N: usize>(samples: &[&Sample<N>]) -> (DMatrix<f64>, [f64; N]) {
    let mut matrix = DMatrix::from_fn(samples.len(), N, |row, term| samples[row].counts[term] / samples[row].scale);
    let lengths: [f64; N] = std::array::from_fn(|term| matrix.column(term).norm());
    for (term, &length) in lengths.iter().enumerate().filter(|(_, length)| **length > 0.0) {
        matrix.column_mut(term).unscale_mut(length);
    }
    (matrix, lengths)
}

fn usable<const N: usize>(samples: &[Sample<N>]) -> Vec<&Sample<N>> {
    let is_finite = |s: &Sample<N>| s.counts.iter().chain([&s.value]).all(|x| (x / s.scale).is_finite());
    samples.iter().filter(|sample| sample.scale > 0.0 && is_finite(sample)).collect()
}

/// The non-negative costs with the least squared relative error.
pub fn fit<const N: usize>(samples: &[Sample<N>]) -> [f64; N] {
    let samples = usable(samples);
    let (matrix, lengths) = design_matrix(&samples);
    let target = DVector::from_iterator(samples.len(), samples.iter().map(|sample| sample.value / sample.scale));
    let solution = nnls::solve(&matrix, &target);
    std::array::from_fn(|term| if lengths[term] > 0.0 { solution[term] / lengths[term] } else { 0.0 })
}

/// Names the fitted costs, and warns of each one that the samples cannot determine.
pub fn report<const N: usize>(group: &str, terms: &[Term; N], costs: &[f64; N], samples: &[Sample<N>]) -> Vec<Cost> {
    let (matrix, lengths) = design_matrix(&usable(samples));
    let gram = matrix.tr_mul(&matrix);
    let warning = |term: usize| {
        if lengths[term] == 0.0 {
            return Some("no measurement involves it, so its cost is taken as zero".to_string());
        }
        // The share of this count that the other counts cannot reproduce.
        let others = gram.clone().remove_row(term).remove_column(term);
        let overlap = gram.column(term).clone_owned().remove_row(term);
        let weights = nnls::solve_symmetric(others, &overlap);
        (1.0 - weights.dot(&overlap) < 1e-5).then(|| {
            let twin = weights.iamax() + usize::from(weights.iamax() >= term);
            format!("the measurements cannot tell it from `{}`; vary the parameters more", terms[twin].0)
        })
    };
    let cost = |(term, (name, unit)): (usize, &Term)| Cost {
        group: group.into(),
        term: name.to_string(),
        value: costs[term],
        unit: unit.to_string(),
        warning: if N > 1 { warning(term) } else { None },
    };
    terms.iter().enumerate().map(cost).collect()
}

/// Predicts every item from a fit to the items outside its fold.
pub fn cross_validate<T: Clone, F: PartialEq, M>(
    items: &[T],
    fold: impl Fn(usize, &T) -> F,
    fit: impl Fn(&[T]) -> M,
    predict: impl Fn(&M, &T) -> f64,
) -> Vec<f64> {
    let folds: Vec<F> = items.iter().enumerate().map(|(at, item)| fold(at, item)).collect();
    let mut predictions = vec![f64::NAN; items.len()];
    for (first, held_out) in folds.iter().enumerate().filter(|(at, fold)| !folds[..*at].contains(fold)) {
        let kept = items.iter().zip(&folds).filter(|(_, fold)| *fold != held_out);
        let model = fit(&kept.map(|(item, _)| item.clone()).collect::<Vec<T>>());
        for at in (first..items.len()).filter(|&at| folds[at] == *held_out) {
            predictions[at] = predict(&model, &items[at]);
        }
    }
    predictions
}

/// Folds that leave one item out, or every fortieth where there are more than 40.
pub fn one_out<T>(at: usize, _: &T) -> usize {
    at % 40
}
