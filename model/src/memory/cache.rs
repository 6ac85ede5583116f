//! A set-associative cache of line numbers, with least-recently-used replacement.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Geometry {
    /// Less than one line means no cache.
    pub bytes: u32,
    pub ways: u32,
}

impl Geometry {
    /// The sets and the ways. A cache with fewer lines than ways is fully associative.
    pub fn shape(self, line_bytes: u64) -> (usize, usize) {
        let lines = (u64::from(self.bytes) / line_bytes) as usize;
        let ways = (self.ways as usize).min(lines);
        (lines.checked_div(ways).unwrap_or(0), ways)
    }
}

#[derive(Debug, Clone)]
pub struct Cache {
    ways: usize,
    set_mask: u64,
    /// Set after set, the most recently used line first.
    lines: Vec<u64>,
}

impl Cache {
    pub fn new(geometry: Geometry, line_bytes: u64) -> Self {
        let (sets, ways) = geometry.shape(line_bytes);
        Self { ways, set_mask: sets.saturating_sub(1) as u64, lines: vec![u64::MAX; sets * ways] }
    }

    pub fn exists(&self) -> bool {
        self.ways > 0
    }

    /// Looks a line up, and brings it in if it misses.
    #[inline]
    pub fn misses(&mut self, line: u64) -> bool {
        let first = (line & self.set_mask) as usize * self.ways;
        let mut incoming = line;
        for slot in &mut self.lines[first..first + self.ways] {
            incoming = std::mem::replace(slot, incoming);
            if incoming == line {
                return false;
            }
        }
        true
    }
}
