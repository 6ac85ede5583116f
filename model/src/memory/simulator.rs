//! Runs an address stream through TLBs and data caches of many sizes at once.
//!
//! Hits depend on neither the load-store unit nor pipelining, so one pass serves every design. Words that follow
//! each other in a line, or in a page, cannot miss again and are counted without a look-up.

use super::cache::{Cache, Geometry};
use super::cycles::Timing;
use super::overlap::{Overlap, STRETCH};
use super::profile::{Misses, Profile};
use super::{Access, Lsu, Operation, WORD_BYTES};
use std::collections::HashSet;

const PAGE_BITS: u32 = 12;
/// A first-level entry maps 1 MB, which is 256 pages.
const PAGES_PER_SECTION_BITS: u32 = 8;
const ENTRY_BYTES: u64 = 4;

/// Serial numbers of the current static burst and the current dynamic one, or of their visits to a line.
type Serials = [u64; 2];

/// Counts what goes to the bus, each burst once.
#[derive(Default)]
struct Tally {
    misses: Misses,
    counted: Serials,
}

impl Tally {
    #[inline]
    fn miss(&mut self, words: u64, bursts: Serials) {
        self.misses.words += words;
        self.misses.lines += 1;
        self.misses.static_bursts += u64::from(self.counted[0] != bursts[0]);
        self.misses.dynamic_bursts += u64::from(self.counted[1] != bursts[1]);
        self.counted = bursts;
    }
}

struct Unit {
    cache: Cache,
    tally: Tally,
    /// The visits that last missed.
    filling: Serials,
}

impl Unit {
    #[inline]
    fn look_up(&mut self, line: u64, words: u64, bursts: Serials) -> bool {
        let misses = self.cache.misses(line);
        if misses {
            self.tally.miss(if self.cache.exists() { 1 } else { words }, bursts);
        }
        misses
    }

    fn misses(&self) -> Option<&Misses> {
        self.cache.exists().then_some(&self.tally.misses)
    }
}

pub struct Simulator {
    line_bits: u32,
    burst_words: u64,
    tlbs: Vec<(Geometry, [Unit; 2])>,
    caches: Vec<(Geometry, Unit)>,
    reads: Tally,
    profile: Profile,
    pages: HashSet<u64>,
    last_page: u64,
    dynamic_bursts: u64,
    /// The word that would extend the open dynamic burst, its operation, and the room left in it.
    open_burst: (u64, Operation, u64),
    /// The last line, the bursts that visited it, and the serials of those visits.
    visit: (u64, Serials, Serials),
    /// For each kind of unit, how many entries its queue will have seen when its stretch ends.
    stretch_ends: [u64; 3],
    overlap: Option<Overlap>,
    scratch: Vec<f64>,
}

impl Simulator {
    /// `line_bytes` is a power of two from 4 to 4096.
    pub fn new(line_bytes: u64, burst_bytes: u64, tlbs: &[Geometry], caches: &[Geometry]) -> Self {
        let unit =
            |geometry| Unit { cache: Cache::new(geometry, line_bytes), tally: Tally::default(), filling: [0; 2] };
        Self {
            line_bits: line_bytes.trailing_zeros(),
            burst_words: (burst_bytes / WORD_BYTES).max(1),
            tlbs: tlbs.iter().map(|&geometry| (geometry, [unit(geometry), unit(geometry)])).collect(),
            caches: caches.iter().map(|&geometry| (geometry, unit(geometry))).collect(),
            reads: Tally::default(),
            profile: Profile::default(),
            pages: HashSet::new(),
            last_page: u64::MAX,
            dynamic_bursts: 0,
            open_burst: (0, Operation::Read, 0),
            visit: (u64::MAX, [0; 2], [0; 2]),
            stretch_ends: [STRETCH; 3],
            overlap: None,
            scratch: Vec::new(),
        }
    }

    /// Also follows how the stages of each pipelined MMU overlap at this latency.
    pub(super) fn timed(self, latency: f64) -> Self {
        Self { overlap: Some(Overlap::new(latency, self.tlbs.len(), self.caches.len())), ..self }
    }

    pub fn access(&mut self, access: Access) {
        const PAGE_WORDS: u64 = (1 << PAGE_BITS) / WORD_BYTES;
        let (operation, is_atomic) = (access.operation, access.operation == Operation::Atomic);
        let (mut word, end) = (access.words().start, access.words().end);
        let mut static_end = word;
        while word < end {
            if word == static_end {
                static_end +=
                    if is_atomic { 1 } else { (end - word).min(self.burst_words).min(PAGE_WORDS - word % PAGE_WORDS) };
                self.profile.static_bursts += 1;
            }
            let (next, open, room) = self.open_burst;
            let extends =
                next == word && open == operation && room > 0 && !is_atomic && !word.is_multiple_of(PAGE_WORDS);
            let room = if extends { room } else { self.burst_words };
            let words = (static_end - word).min(room);
            self.dynamic_bursts += u64::from(!extends);
            self.open_burst = (word + words, operation, room - words);
            self.profile.words += words;
            self.translate(word / PAGE_WORDS, words);
            if is_atomic {
                self.profile.atomics += 1
            } else {
                self.fetch(word, words, operation)
            }
            word += words;
            let queued = [self.profile.words, self.profile.static_bursts, self.dynamic_bursts];
            for lsu in Lsu::ALL {
                if queued[lsu as usize] >= self.stretch_ends[lsu as usize] {
                    self.stretch_ends[lsu as usize] = queued[lsu as usize] + STRETCH;
                    self.end_stretch(lsu);
                }
            }
        }
    }

    fn bursts(&self) -> Serials {
        [self.profile.static_bursts, self.dynamic_bursts]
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
            for (unit, line) in levels.iter_mut().zip(lines) {
                unit.look_up(line, words, bursts);
            }
        }
    }

    fn fetch(&mut self, first: u64, words: u64, operation: Operation) {
        let bursts = self.bursts();
        let shift = self.line_bits - WORD_BYTES.trailing_zeros();
        self.profile.cached_words += words;
        if operation == Operation::Read {
            self.reads.miss(words, bursts);
        }
        for line in first >> shift..=(first + words - 1) >> shift {
            let in_line = ((line + 1) << shift).min(first + words) - (line << shift).max(first);
            self.profile.lines += 1;
            self.profile.written_lines += u64::from(operation == Operation::Write);
            let (last_line, last_bursts, last_visits) = self.visit;
            let visits =
                [0, 1].map(|at| last_visits[at] + u64::from(line != last_line || bursts[at] != last_bursts[at]));
            self.visit = (line, bursts, visits);
            for (_, unit) in &mut self.caches {
                if unit.look_up(line, in_line, bursts) {
                    unit.filling = visits;
                }
                for (at, words) in unit.tally.misses.words_in_fills.iter_mut().enumerate() {
                    *words += in_line * u64::from(unit.filling[at] == visits[at]);
                }
            }
        }
    }

    fn end_stretch(&mut self, lsu: Lsu) {
        self.profile.reads = self.reads.misses;
        let (Some(overlap), profile) = (&mut self.overlap, &self.profile) else { return };
        let timing = Timing { latency: overlap.latency, line_words: ((1 << self.line_bits) / WORD_BYTES) as f64 };
        self.scratch.clear();
        self.scratch.extend(self.caches.iter().map(|(_, unit)| timing.data(profile, unit.misses(), lsu)));
        let walks =
            self.tlbs.iter().map(|(_, levels)| levels.each_ref().map(|unit| timing.walk(profile, unit.misses(), lsu)));
        overlap.advance(lsu, walks, &self.scratch);
    }

    pub fn finish(mut self) -> Profile {
        Lsu::ALL.into_iter().for_each(|lsu| self.end_stretch(lsu));
        Profile {
            pages: self.pages.len() as u64,
            tlbs: self.tlbs.iter().map(|(geometry, [a, b])| (*geometry, [a.tally.misses, b.tally.misses])).collect(),
            caches: self.caches.iter().map(|(geometry, unit)| (*geometry, unit.tally.misses)).collect(),
            overlap: self.overlap,
            ..self.profile
        }
    }
}
