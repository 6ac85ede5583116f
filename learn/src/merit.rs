//! What a candidate is worth: how far it is expected to move the front of its problem.

/// The losses of the designs on one front. Lower is better, and a difference is about a log ratio.
#[derive(Debug, Clone, Default)]
pub struct Front(Vec<Vec<f64>>);

/// The gain of the first design of a problem, and the most that any is granted.
const MOST_GAIN: f64 = 10.0;

impl Front {
    pub fn join(&mut self, losses: &[f64]) {
        let covers = |a: &[f64], b: &[f64]| a.iter().zip(b).all(|(a, b)| a <= b);
        if !self.0.iter().any(|member| covers(member, losses)) {
            self.0.retain(|member| !covers(losses, member));
            self.0.push(losses.to_vec());
        }
    }

    /// By how much the nearest member falls short of `losses` in its worst objective. Negative if they are dominated.
    pub fn gain(&self, losses: &[f64]) -> f64 {
        self.0.iter().map(|member| shortfall(member, losses)).fold(MOST_GAIN, f64::min)
    }

    pub fn members(&self) -> &[Vec<f64>] {
        &self.0
    }
}

pub fn shortfall(own: &[f64], other: &[f64]) -> f64 {
    own.iter().zip(other).map(|(own, other)| own - other).fold(f64::MIN, f64::max)
}
