//! Resilient backpropagation with weight backtracking: equations 14 to 17 of the thesis.

use super::{Gradients, Network};

// Riedmiller and Braun's constants; the thesis gives none.
pub(super) const GROWTH: f32 = 1.2;
pub(super) const SHRINKAGE: f32 = 0.5;
pub(super) const FIRST_STEP: f32 = 0.01;
pub(super) const STEP_RANGE: (f32, f32) = (1e-6, 50.0);

#[derive(Debug, Clone, Copy)]
struct State {
    step: f32,
    slope: f32,
    change: f32,
}

pub struct Optimiser(Vec<State>);

impl Optimiser {
    pub fn new(network: &Network) -> Self {
        let weights = network.weights.iter().map(|layer| layer.data.len()).sum();
        Self(vec![State { step: FIRST_STEP, slope: 0.0, change: 0.0 }; weights])
    }

    pub fn step(&mut self, network: &mut Network, gradients: &Gradients) {
        let weights = network.weights.iter_mut().flat_map(|layer| &mut layer.data);
        let slopes = gradients.weights.iter().flat_map(|layer| &layer.data);
        for ((weight, &slope), state) in weights.zip(slopes).zip(&mut self.0) {
            let agreement = slope * state.slope;
            if agreement < 0.0 {
                *weight -= state.change;
                *state = State { step: (state.step * SHRINKAGE).max(STEP_RANGE.0), slope: 0.0, change: 0.0 };
            } else {
                let step = if agreement > 0.0 { (state.step * GROWTH).min(STEP_RANGE.1) } else { state.step };
                *state = State { step, slope, change: if slope == 0.0 { 0.0 } else { -step.copysign(slope) } };
                *weight += state.change;
            }
        }
    }
}
