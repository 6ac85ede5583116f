//! Finds the predictor that suits a column, by trying many on a few rows. It knows nothing of any model.

use super::predict::{Predictor, Rule, extra_bytes};
use super::runs::Runs;

const MOST_LAGS: usize = 6;
/// Of the columns before one, only this many that change most often are tried, which bounds the work.
const MOST_INPUTS: usize = 16;
/// The rows that each round tries, and the predictors that survive it.
const ROUNDS: [(u64, usize); 3] = [(4, 48), (24, 6), (256, 1)];

pub struct Chooser<'a> {
    columns: &'a [Runs],
    rows: usize,
    /// The strides of a grid's axes, as the runs of its columns show them, each with such a column.
    lags: Vec<(usize, usize)>,
}

impl<'a> Chooser<'a> {
    pub fn new(columns: &'a [Runs], rows: usize) -> Self {
        let mut lags = vec![(1, 0)];
        for (at, stride) in columns.iter().enumerate().filter_map(|(at, column)| Some((at, column.stride()?))) {
            if lags.len() < MOST_LAGS && stride <= rows / 4 && lags.iter().all(|(lag, _)| *lag != stride) {
                lags.push((stride, at));
            }
        }
        Self { columns, rows, lags }
    }

    fn candidates(&self, column: usize) -> Vec<Predictor> {
        let is_busy = |at: &usize| self.columns[*at].len() * 8 > self.rows;
        let mut busy: Vec<usize> = (0..column).rev().filter(is_busy).collect();
        busy.sort_by_key(|&at| std::cmp::Reverse(self.columns[at].len()));
        busy.truncate(MOST_INPUTS);
        let mut all = Vec::new();
        for &(lag, axis) in &self.lags {
            all.push(Predictor { rule: Rule::Repeat, lag, inputs: [0; 2] });
            for y in busy.iter().copied().chain((lag > 1 && axis < column).then_some(axis)) {
                all.extend([Rule::Scaled, Rule::Line].map(|rule| Predictor { rule, lag, inputs: [y, 0] }));
            }
        }
        for (&y, &z) in busy.iter().flat_map(|y| busy.iter().map(move |z| (y, z))) {
            let is_new = |rule: &Rule| rule.inputs() == 2 && (y <= z || !matches!(rule, Rule::Product | Rule::Sum));
            all.extend(Rule::ALL.into_iter().filter(is_new).map(|rule| Predictor { rule, lag: 1, inputs: [y, z] }));
        }
        all
    }

    fn inputs(&self, predictor: &Predictor) -> [&[f64]; 2] {
        [0, 1].map(|at| if at < predictor.rule.inputs() { self.columns[predictor.inputs[at]].cells() } else { &[] })
    }

    /// The payload of a column under the best predictor found.
    pub fn predicted(&self, column: usize) -> Vec<u8> {
        let (x, mut best) = (self.columns[column].cells(), self.candidates(column));
        for (count, survivors) in ROUNDS {
            // Steps of the golden ratio fall in with no stride.
            let spread =
                |at: u64| ((u128::from(at.wrapping_mul(0x9E37_79B9_7F4A_7C15)) * self.rows as u128) >> 64) as usize;
            let rows: Vec<usize> = (count..2 * count).map(spread).collect();
            best.sort_by_cached_key(|predictor| {
                let inputs = self.inputs(predictor);
                rows.iter().map(|&row| extra_bytes(predictor.miss(x, inputs, row))).sum::<usize>()
            });
            best.truncate(survivors);
        }
        best[0].encode(x, self.inputs(&best[0]))
    }
}
