//! How far the stages of a pipelined MMU overlap, which depends on when each is busy and not only on how long.
//!
//! The stream is cut into stretches of half a queue. The walk may be two of them ahead of the data, and no more.

use super::Lsu;

/// Half the entries of a queue between two stages.
pub const STRETCH: u64 = 128;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Progress {
    walked: f64,
    /// When the data's unit finished the last stretch, and the one before.
    served: [f64; 2],
}

/// For one kind of unit: each TLB's and each cache's cycles so far, and the progress of each pair of them.
#[derive(Debug, Clone, PartialEq)]
struct Lane {
    walks: Vec<[f64; 2]>,
    data: Vec<f64>,
    pairs: Vec<Progress>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Overlap {
    pub latency: f64,
    lanes: [Lane; 3],
}

impl Overlap {
    pub(super) fn new(latency: f64, tlbs: usize, caches: usize) -> Self {
        let lane = Lane {
            walks: vec![[0.0; 2]; tlbs],
            data: vec![0.0; caches],
            pairs: vec![Progress::default(); tlbs * caches],
        };
        Self { latency, lanes: [lane.clone(), lane.clone(), lane] }
    }

    /// Ends a stretch, given the cycles of each TLB's two levels and of each cache since the stream began.
    pub(super) fn advance(&mut self, lsu: Lsu, walks: impl Iterator<Item = [f64; 2]>, data: &[f64]) {
        let lane = &mut self.lanes[lsu as usize];
        for ((now, before), pairs) in walks.zip(&mut lane.walks).zip(lane.pairs.chunks_mut(data.len().max(1))) {
            let walk = (now[0] - before[0]).max(now[1] - before[1]);
            *before = now;
            for ((pair, now), before) in pairs.iter_mut().zip(data).zip(&lane.data) {
                pair.walked = pair.walked.max(pair.served[1]) + walk;
                pair.served = [pair.walked.max(pair.served[0] + now - before), pair.served[0]];
            }
        }
        lane.data.copy_from_slice(data);
    }

    pub(super) fn cycles(&self, lsu: Lsu, (tlb, cache): (usize, usize)) -> f64 {
        let lane = &self.lanes[lsu as usize];
        lane.pairs[tlb * lane.data.len() + cache].served[0]
    }
}
