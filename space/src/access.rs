//! The memory accesses that a trace is made of.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Read,
    Write,
    /// Goes to the host under the lock server's lock, past the data cache.
    Atomic,
}

/// One load or store of consecutive bytes at a virtual address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Access {
    pub address: u64,
    pub bytes: u32,
    pub operation: Operation,
}

impl Access {
    /// The 32-bit words that it touches.
    pub fn words(self) -> std::ops::Range<u64> {
        self.address / 4..self.address.saturating_add(u64::from(self.bytes.max(1)) - 1) / 4 + 1
    }
}
