//! What an import is given.

use crate::table::TableOptions;
use socsweep_space::Description;

#[derive(Debug, Clone)]
pub struct Upload {
    /// A path with `/` between its parts. It ties reports to designs and is never opened here.
    pub name: String,
    pub bytes: Vec<u8>,
}

#[derive(Debug, Clone, Default)]
pub struct ImportOptions {
    /// Columns are matched to this workload's, converted to its units, and checked.
    pub workload: Option<Description>,
    /// A table with a `path` column, naming a report or its folder, and that design's knobs.
    pub manifest: Option<Upload>,
    /// Reads knobs from a report's path, as in `b{block_size}_w{work_items}`.
    pub pattern: Option<String>,
    pub table: TableOptions,
}
