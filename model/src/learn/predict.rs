//! Predicts one result from knobs, with 90% intervals.

use super::features::{Encoder, Extras, Scale};
use super::gaussian_process::{GaussianProcess, mixture, spread_evenly};
use crate::{Column, Invalid, Result};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prediction {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// The 95th percentile of the normal distribution.
const NORMAL_WIDTH: f64 = 1.645;

/// With more rows than this, extra features gain little and cost much.
const FEW_ROWS: usize = 400;

pub struct Predictor {
    models: Vec<(Encoder, GaussianProcess)>,
    scale: Scale,
    /// The half-width of the interval, in predicted standard deviations.
    width: f64,
}

impl Predictor {
    /// A longer table is thinned to this many rows.
    pub const MOST_ROWS: usize = 1_500;
    pub const FEWEST_ROWS: usize = 3;

    /// Learns from the designs whose target is known. `asked` are the designs that will be predicted.
    pub fn train(knobs: &[Column], designs: &[Vec<f64>], targets: &[f64], asked: &[Vec<f64>]) -> Result<Self> {
        let known: Vec<usize> = (0..designs.len()).filter(|&row| targets[row].is_finite()).collect();
        if known.len() < Self::FEWEST_ROWS {
            let message = format!("has {} value(s); at least {} are needed", known.len(), Self::FEWEST_ROWS);
            return Err(Invalid::new("target", message));
        }
        let rows: Vec<usize> = spread_evenly(known.len(), Self::MOST_ROWS).map(|at| known[at]).collect();
        let values: Vec<f64> = rows.iter().map(|&row| targets[row]).collect();
        let scale = Scale::of(&values);
        let scaled: Vec<f64> = values.iter().map(|&value| scale.apply(value)).collect();
        let model = |&extras: &Extras| {
            let encoder = Encoder::new(knobs, rows.iter().map(|&row| &designs[row][..]), asked, extras);
            let process =
                GaussianProcess::fit(rows.iter().map(|&row| encoder.encode(&designs[row])).collect(), &scaled);
            (encoder, process)
        };
        let all = [Extras::None, Extras::Threshold, Extras::Proportions];
        let models: Vec<_> = all[..if rows.len() <= FEW_ROWS { 3 } else { 1 }].iter().map(model).collect();

        // Left-out errors set the width. They are a little hopeful, because the hyperparameters saw every row,
        // and noisy when few, so they are widened and drawn towards the normal width.
        let left_out = |row: usize| mixture(models.iter().map(|(_, process)| process.left_out_error(row)));
        let mut scores: Vec<f64> =
            (0..rows.len()).map(left_out).map(|(error, variance)| error.abs() / variance.sqrt()).collect();
        scores.sort_by(f64::total_cmp);
        let count = scores.len() as f64;
        let ninetieth = scores[((0.9 * (count + 1.0)).ceil() as usize).min(scores.len()) - 1];
        let width = (count * ninetieth + 30.0 * NORMAL_WIDTH) / (count + 30.0) * (1.0 + 7.0 / count);
        Ok(Self { models, scale, width })
    }

    pub fn predict(&self, designs: &[Vec<f64>]) -> Vec<Prediction> {
        let of_model = |(encoder, process): &(Encoder, GaussianProcess)| {
            process.predict(&designs.iter().map(|design| encoder.encode(design)).collect::<Vec<_>>())
        };
        let answers: Vec<Vec<(f64, f64)>> = self.models.iter().map(of_model).collect();
        let prediction = |at: usize| {
            let (mean, variance) = mixture(answers.iter().map(|answer| (answer[at].0, answer[at].1.powi(2))));
            let [value, low, high] =
                [0.0, -1.0, 1.0].map(|side| self.scale.invert(mean + side * self.width * variance.sqrt()));
            Prediction { value, low, high }
        };
        (0..designs.len()).map(prediction).collect()
    }
}
