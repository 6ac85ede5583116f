//! One pass of the filtering algorithm, which gives exactly the clusters of one step of Lloyd's k-means.

use super::tree::{Node, Point, Tree};

/// The kernel takes this many nodes off its stack at a time, which sets the order of its addresses.
const NODES_IN_FLIGHT: usize = 128;

/// What a pass did.
#[derive(Debug, Clone, Default)]
pub struct Pass {
    /// The nodes read, in order.
    pub visited: Vec<u32>,
    /// Pairs of a node and a candidate centre, each of which takes the kernel a cycle.
    pub candidate_pairs: u64,
    /// The nodes whose points all went to one centre, with that centre.
    pub assigned: Vec<(u32, u16)>,
}

pub fn squared_distance(a: Point, b: Point) -> i64 {
    (0..3).map(|axis| i64::from(a[axis] - b[axis]).pow(2)).sum()
}

/// Whether `other` loses to `best` in the whole box. Ties go to the earlier centre, as in Lloyd's algorithm.
fn is_dominated(node: &Node, centres: &[Point], other: u16, best: u16) -> bool {
    let (a, b) = (centres[usize::from(other)], centres[usize::from(best)]);
    let corner =
        std::array::from_fn(|axis| i32::from(if a[axis] > b[axis] { node.high[axis] } else { node.low[axis] }));
    (squared_distance(a, corner), other) > (squared_distance(b, corner), best)
}

pub fn pass(tree: &Tree, centres: &[Point]) -> Pass {
    let mut pass = Pass::default();
    let all: std::rc::Rc<[u16]> = (0..centres.len() as u16).collect();
    let mut stack = vec![(tree.nodes.len() as u32 - 1, all)];
    let mut kept = Vec::new();
    while !stack.is_empty() {
        for (at, candidates) in stack.split_off(stack.len().saturating_sub(NODES_IN_FLIGHT)).into_iter().rev() {
            let node = &tree.nodes[at as usize];
            pass.visited.push(at);
            pass.candidate_pairs += candidates.len() as u64;
            let middle = std::array::from_fn(|axis| (i32::from(node.low[axis]) + i32::from(node.high[axis])) >> 1);
            let target = if node.count == 1 { tree.points[node.first as usize] } else { middle };
            let distance = |&centre: &u16| squared_distance(centres[usize::from(centre)], target);
            let best = candidates.iter().copied().min_by_key(distance).unwrap_or(0);
            kept.clear();
            kept.extend(candidates.iter().filter(|&&other| !is_dominated(node, centres, other, best)));
            if kept.len() == 1 || node.count == 1 {
                pass.assigned.push((at, best));
            } else {
                let kept = if kept.len() == candidates.len() { candidates } else { kept.as_slice().into() };
                stack.extend([(at - 1, kept.clone()), (node.left, kept)]);
            }
        }
    }
    pass
}

/// Moves each centre to the mean of its points, which come as a sum and a count. One with no points stays.
pub fn moved(centres: &[Point], shares: impl IntoIterator<Item = (usize, [i64; 3], i64)>) -> Vec<Point> {
    let mut totals = vec![([0i64; 3], 0i64); centres.len()];
    for (centre, sum, count) in shares {
        let total = &mut totals[centre];
        *total = (std::array::from_fn(|axis| total.0[axis] + sum[axis]), total.1 + count);
    }
    let mean = |(&old, (sum, count)): (&Point, ([i64; 3], i64))| {
        if count == 0 { old } else { sum.map(|sum| (2 * sum + count).div_euclid(2 * count) as i32) }
    };
    centres.iter().zip(totals).map(mean).collect()
}

/// K-means on a tree. Running sums of the points give any node's sum at once.
pub struct Clustering<'a> {
    tree: &'a Tree,
    running_sums: Vec<[i64; 3]>,
}

impl<'a> Clustering<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        let mut running_sums = vec![[0i64; 3]];
        for (at, point) in tree.points.iter().enumerate() {
            running_sums.push(std::array::from_fn(|axis| running_sums[at][axis] + i64::from(point[axis])));
        }
        Self { tree, running_sums }
    }

    /// One iteration: the new centres, and the pass that found them.
    pub fn step(&self, centres: &[Point]) -> (Vec<Point>, Pass) {
        let pass = pass(self.tree, centres);
        let share = |&(node, centre): &(u32, u16)| {
            let Node { first, count, .. } = self.tree.nodes[node as usize];
            let (before, after) = (self.running_sums[first as usize], self.running_sums[(first + count) as usize]);
            (usize::from(centre), std::array::from_fn(|axis| after[axis] - before[axis]), i64::from(count))
        };
        (moved(centres, pass.assigned.iter().map(share)), pass)
    }
}
