//! What a simulation counted: the accesses of a stream, and its misses in each TLB and cache.

use super::Mmu;
use super::cache::Geometry;

/// What one TLB or cache sent to the bus.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Misses {
    /// Look-ups that missed, at one look-up a word.
    pub words: u64,
    /// Lines read.
    pub lines: u64,
    /// Accesses, cut at pages and at the longest burst, that had a miss.
    pub static_bursts: u64,
    /// Runs of consecutive addresses, cut likewise, that had a miss.
    pub dynamic_bursts: u64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Profile {
    /// All words, each of which is translated.
    pub words: u64,
    /// Words that looked in the data cache: all but the atomic ones.
    pub cached_words: u64,
    pub lines: u64,
    pub static_bursts: u64,
    pub atomics: u64,
    /// Writes go through to the host whether they hit or not.
    pub written_lines: u64,
    /// Distinct pages.
    pub pages: u64,
    pub tlbs: Vec<(Geometry, [Misses; 2])>,
    pub caches: Vec<(Geometry, Misses)>,
}

impl Profile {
    /// The misses of the two TLBs and the data cache. The MMU must be one that the profile was made for.
    pub fn misses(&self, mmu: &Mmu) -> [Misses; 3] {
        let tlbs = self.tlbs.iter().find(|(geometry, _)| *geometry == mmu.tlb).expect("the TLB was simulated").1;
        let cache = self.caches.iter().find(|(geometry, _)| *geometry == mmu.cache).expect("the cache was simulated").1;
        [tlbs[0], tlbs[1], cache]
    }
}
