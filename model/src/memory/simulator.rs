//! Runs an address stream through TLBs and data caches of many sizes at once.
//!
//! Hits depend on neither the load-store unit nor pipelining, so one pass serves every design. Words that follow
//! each other in a line, or in a page, cannot miss again and are counted without a look-up.

use super::cache::{Cache, Geometry};
use super::profile::{Misses, Profile};
use super::{Access, Mmu, Operation, WORD_BYTES};
use crate::memo::Memo;
use crate::{Result, Setting};
use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

const PAGE_BITS: u32 = 12;
/// A first-level entry maps 1 MB, which is 256 pages.
const PAGES_PER_SECTION_BITS: u32 = 8;
const ENTRY_BYTES: u64 = 4;

struct Unit {
    cache: Cache,
    misses: Misses,
    /// The last bursts that had a miss, so that each is counted once.
    counted: (u64, u64),
}

impl Unit {
    #[inline]
    fn miss(&mut self, words: u64, bursts: (u64, u64)) {
        self.misses.words += if self.cache.exists() { 1 } else { words };
        self.misses.lines += 1;
        self.misses.static_bursts += u64::from(self.counted.0 != bursts.0);
        self.misses.dynamic_bursts += u64::from(self.counted.1 != bursts.1);
        self.counted = bursts;
    }

    #[inline]
    fn look_up(&mut self, line: u64, words: u64, bursts: (u64, u64)) {
        if self.cache.misses(line) {
            self.miss(words, bursts);
        }
    }
}

pub struct Simulator {
    line_bits: u32,
    burst_words: u64,
    tlbs: Vec<(Geometry, [Unit; 2])>,
    caches: Vec<(Geometry, Unit)>,
    profile: Profile,
    pages: HashSet<u64>,
    last_page: u64,
    dynamic_bursts: u64,
    /// The word that would extend the open dynamic burst, its operation, and the room left in it.
    open_burst: (u64, Operation, u64),
}

impl Simulator {
    /// `line_bytes` is a power of two from 4 to 4096.
    pub fn new(line_bytes: u64, burst_bytes: u64, tlbs: &[Geometry], caches: &[Geometry]) -> Self {
        let unit =
            |geometry| Unit { cache: Cache::new(geometry, line_bytes), misses: Misses::default(), counted: (0, 0) };
        Self {
            line_bits: line_bytes.trailing_zeros(),
            burst_words: (burst_bytes / WORD_BYTES).max(1),
            tlbs: tlbs.iter().map(|&geometry| (geometry, [unit(geometry), unit(geometry)])).collect(),
            caches: caches.iter().map(|&geometry| (geometry, unit(geometry))).collect(),
            profile: Profile::default(),
            pages: HashSet::new(),
            last_page: u64::MAX,
            dynamic_bursts: 0,
            open_burst: (0, Operation::Read, 0),
        }
    }

    pub fn access(&mut self, access: Access) {
        const PAGE_WORDS: u64 = (1 << PAGE_BITS) / WORD_BYTES;
        let mut word = access.address / WORD_BYTES;
        let end = access.address.saturating_add(u64::from(access.bytes.max(1)) - 1) / WORD_BYTES + 1;
        self.profile.atomics += u64::from(access.operation == Operation::Atomic);
        while word < end {
            let words = (end - word).min(self.burst_words).min(PAGE_WORDS - word % PAGE_WORDS);
            let (next, operation, room) = self.open_burst;
            let extends =
                next == word && operation == access.operation && words <= room && !word.is_multiple_of(PAGE_WORDS);
            self.dynamic_bursts += u64::from(!extends);
            self.open_burst = (word + words, access.operation, if extends { room } else { self.burst_words } - words);
            self.profile.static_bursts += 1;
            self.profile.words += words;
            self.translate(word / PAGE_WORDS, words);
            if access.operation != Operation::Atomic {
                self.fetch(word, words, access.operation);
            }
            word += words;
        }
    }

    fn bursts(&self) -> (u64, u64) {
        (self.profile.static_bursts, self.dynamic_bursts)
    }

    /// The two-level walk. The second-level tables are taken to lie one after another.
    fn translate(&mut self, page: u64, words: u64) {
        let bursts = self.bursts();
        let is_new_page = std::mem::replace(&mut self.last_page, page) != page;
        if is_new_page {
            self.pages.insert(page);
        }
        let lines = [page >> PAGES_PER_SECTION_BITS, page].map(|entry| (entry * ENTRY_BYTES) >> self.line_bits);
        for (_, levels) in self.tlbs.iter_mut().filter(|(_, levels)| is_new_page || !levels[0].cache.exists()) {
            levels.iter_mut().zip(lines).for_each(|(unit, line)| unit.look_up(line, words, bursts));
        }
    }

    fn fetch(&mut self, first: u64, words: u64, operation: Operation) {
        let bursts = self.bursts();
        let shift = self.line_bits - WORD_BYTES.trailing_zeros();
        self.profile.cached_words += words;
        for line in first >> shift..=(first + words - 1) >> shift {
            let in_line = ((line + 1) << shift).min(first + words) - (line << shift).max(first);
            self.profile.lines += 1;
            self.profile.written_lines += u64::from(operation == Operation::Write);
            self.caches.iter_mut().for_each(|(_, unit)| unit.look_up(line, in_line, bursts));
        }
    }

    pub fn finish(self) -> Profile {
        Profile {
            pages: self.pages.len() as u64,
            tlbs: self.tlbs.iter().map(|(geometry, [a, b])| (*geometry, [a.misses, b.misses])).collect(),
            caches: self.caches.iter().map(|(geometry, unit)| (*geometry, unit.misses)).collect(),
            ..self.profile
        }
    }
}

/// The TLB and cache of a design outside its sweep, which needs a pass of its own.
type Outsider = Option<(Geometry, Geometry)>;

/// Simulates each stream once for all the TLBs and caches of a sweep, and remembers the result.
pub struct Profiler<K> {
    port: (u64, u64),
    tlbs: Vec<Geometry>,
    caches: Vec<Geometry>,
    profiles: Memo<(K, Outsider), Result<Arc<Profile>>>,
}

impl<K: Hash + Eq> Profiler<K> {
    pub fn new(setting: &Setting, system: &super::MemorySystem) -> Self {
        let geometries = |bytes: &str, ways: &str| {
            let of_size = |&bytes: &f64| {
                setting.swept(ways).iter().map(move |&ways| Geometry { bytes: bytes as u32, ways: ways as u32 })
            };
            setting.swept(bytes).iter().flat_map(of_size).collect()
        };
        Self {
            port: (system.line_bytes, system.burst_bytes),
            tlbs: geometries("tlb_bytes", "tlb_ways"),
            caches: geometries("cache_bytes", "cache_ways"),
            profiles: Memo::new(8192),
        }
    }

    /// The profile of the stream named `key`, which `feed` supplies if it is not known yet.
    pub fn profile(
        &self,
        key: K,
        mmu: Option<&Mmu>,
        feed: impl FnOnce(&mut Simulator) -> Result<()>,
    ) -> Result<Arc<Profile>> {
        let is_outsider = |mmu: &&Mmu| !self.tlbs.contains(&mmu.tlb) || !self.caches.contains(&mmu.cache);
        let outsider = mmu.filter(is_outsider).map(|mmu| (mmu.tlb, mmu.cache));
        self.profiles.try_get((key, outsider), || {
            let mut simulator = match outsider {
                Some((tlb, cache)) => Simulator::new(self.port.0, self.port.1, &[tlb], &[cache]),
                None => Simulator::new(self.port.0, self.port.1, &self.tlbs, &self.caches),
            };
            feed(&mut simulator)?;
            Ok(Arc::new(simulator.finish()))
        })
    }
}
