//! Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), grown until they reproduce their rows.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use socsweep_space::numbers::extent;

const TREES: usize = 24;
/// Deeper than this, a tree only tells rows apart that no search could.
const MOST_DEPTH: usize = 48;

/// A split of more rows is judged on about so many of them.
const JUDGED_ROWS: usize = 100;

#[derive(Debug, Clone, Copy)]
enum Node {
    Leaf(f64),
    /// The rows above the threshold go to the node at `above`, and the others to the next one.
    Split {
        feature: u32,
        above: u32,
        threshold: f32,
    },
}

#[derive(Debug, Clone)]
pub struct Forest {
    nodes: Vec<Node>,
    roots: Vec<usize>,
}

impl Forest {
    /// Learns from the rows whose target is known, of which there must be one.
    pub fn fit(inputs: &[Vec<f64>], targets: &[f64]) -> Self {
        let mut rows: Vec<usize> = (0..targets.len()).filter(|&row| targets[row].is_finite()).collect();
        let (mut forest, mut random) = (Self { nodes: Vec::new(), roots: Vec::new() }, ChaCha8Rng::seed_from_u64(0));
        for _ in 0..TREES {
            forest.roots.push(forest.nodes.len());
            forest.grow(inputs, targets, &mut rows, 0, &mut random);
        }
        forest
    }

    fn grow(
        &mut self,
        inputs: &[Vec<f64>],
        targets: &[f64],
        rows: &mut [usize],
        depth: usize,
        random: &mut ChaCha8Rng,
    ) {
        let is_settled = depth == MOST_DEPTH || rows.iter().all(|&row| targets[row] == targets[rows[0]]);
        let mut best_split = |step: usize| {
            let judged = || rows.iter().copied().step_by(step);
            let (count, sum) = (judged().len() as f64, judged().map(|row| targets[row]).sum::<f64>());
            let draw = |feature: usize| {
                let (low, high) = extent(judged().map(|row| inputs[row][feature]));
                let threshold = (low + (high - low) * random.random::<f64>()) as f32;
                let (below, sum_below) = judged().fold((0.0, 0.0), |(count, sum), row| {
                    let is_below = f64::from(inputs[row][feature] <= threshold.into());
                    (count + is_below, sum + is_below * targets[row])
                });
                let purity = sum_below * sum_below / below + (sum - sum_below).powi(2) / (count - below);
                (0.0 < below && below < count).then_some((purity, feature, threshold))
            };
            (0..inputs[rows[0]].len()).filter_map(draw).max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let split = (!is_settled).then(|| best_split((rows.len() / JUDGED_ROWS).max(1)).or_else(|| best_split(1)));
        let Some((_, feature, threshold)) = split.flatten() else {
            return self.nodes.push(Node::Leaf(rows.iter().map(|&row| targets[row]).sum::<f64>() / rows.len() as f64));
        };
        let mut below = 0;
        for at in 0..rows.len() {
            rows.swap(at, below);
            below += usize::from(inputs[rows[below]][feature] <= threshold.into());
        }
        let (at, (lower, upper)) = (self.nodes.len(), rows.split_at_mut(below));
        self.nodes.push(Node::Leaf(0.0));
        self.grow(inputs, targets, lower, depth + 1, random);
        self.nodes[at] = Node::Split { feature: feature as u32, above: self.nodes.len() as u32, threshold };
        self.grow(inputs, targets, upper, depth + 1, random);
    }

    pub fn predict(&self, point: &[f64]) -> f64 {
        let leaf = |&(mut at): &usize| loop {
            match self.nodes[at] {
                Node::Leaf(value) => break value,
                Node::Split { feature, above, threshold } => {
                    at = if point[feature as usize] > threshold.into() { above as usize } else { at + 1 };
                }
            }
        };
        self.roots.iter().map(leaf).sum::<f64>() / self.roots.len() as f64
    }
}
