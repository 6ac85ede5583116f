//! Readers for what users bring: text files, tables, address traces, tool reports and HDL.

mod files;
pub mod hdl;
pub mod import;
pub mod table;
pub mod trace;
mod units;
mod vendor;

pub use files::{MAX_FILE_BYTES, decode, file_sha256, read_document, read_file, unreadable};
