//! The marks of the stored format.

pub const MAGIC: &[u8; 4] = b"SSC1";
/// Every cell, as 8 bytes.
pub const PLAIN: u8 = 0;
/// Runs of equal cells: 8 bytes of value, then 4 bytes for the row after the run.
pub const RUNS: u8 = 1;
/// One byte a row, followed by the table of cells that the bytes point into.
pub const CODED: u8 = 2;
