//! Users' tables in memory.

mod document;
mod series;
mod table;

pub use document::parse_json;
pub use series::{Cell, Series};
pub use table::Frame;
