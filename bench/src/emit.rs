//! The sources of a design: its kernel, for Intel's OpenCL compiler, and its MMU.

use crate::mmu::{self, Design};
use crate::opencl::{BLOCKED_SOURCE, tanh_model_source};
use socsweep_model::memory::MemorySystem;
use socsweep_model::{Device, Invalid, Record, Result};

pub const TANH_VERILOG: &str = include_str!("../rtl/tanh_core.v");

/// Each file's name and text. `design` is an evaluated row of `workload`.
pub fn sources(workload: &str, design: &Record) -> Result<Vec<(&'static str, String)>> {
    sources_on(None, workload, design)
}

/// Like [`sources`], with the port of `device`.
pub fn sources_on(device: Option<&Device>, workload: &str, design: &Record) -> Result<Vec<(&'static str, String)>> {
    let mut files = match workload {
        "rprop" => kernel_sources(design)?,
        "kdtree" | "trace" => Vec::new(),
        _ => return Err(Invalid::new("workload", "only `rprop`, `kdtree` and `trace` have hardware to emit")),
    };
    if files.is_empty() || design.get("memory").is_some_and(|memory| memory == "svm") {
        let mmu = Design::new(design, device.map_or_else(mmu::usual_system, MemorySystem::new)?)?;
        files.extend(mmu.sources(&[]));
        files.push(("simulate.sh", SIMULATE.into()));
    }
    files.push(("modelled.json", format!("{:#}\n", serde_json::Value::from(design.clone()))));
    Ok(files)
}

const SIMULATE: &str = "#!/bin/sh\n\
    # Tests svm_bridge.v in Icarus Verilog. Arguments go to the test bench, whose first lines list them.\n\
    # The bridge is not wired to a kernel: each load or store of shared data needs one, on the coherent port.\n\
    set -eu\ncd \"$(dirname \"$0\")\"\niverilog -o simulation -s svm_bridge_tb svm_*.v\n\
    [ $# -gt 0 ] || set -- +random=500 +latency=8 +stalls=20 +faults=20 +host=10\n\
    vvp -n simulation \"$@\" | tee simulation.log\ngrep -q ^PASS simulation.log\n";

fn kernel_sources(design: &Record) -> Result<Vec<(&'static str, String)>> {
    let unsupported = [
        ("variant", design.get("variant").is_some_and(|variant| variant == "arm"), "`arm` has no kernel"),
        (
            "memory",
            design.get("memory").is_some_and(|memory| memory == "shared"),
            "shared memory is modelled, but the sources and their host program copy; use memory=copy",
        ),
        (
            "tanh_unit",
            design.get("tanh_unit").is_some_and(|unit| unit == "cordic"),
            "the CORDIC unit is modelled, but there is no RTL for it",
        ),
    ];
    if let Some((field, _, message)) = unsupported.into_iter().find(|(_, applies, _)| *applies) {
        return Err(Invalid::new(field, message));
    }
    let has_tanh = design["variant"] == "kernel_tanh";
    let [block, items, units] = ["block_size", "work_items", "compute_units"].map(|name| &design[name]);
    let include = if has_tanh { "#define WITH_TANH\n#include \"tanh_core.h\"\n" } else { "" };
    let kernel = format!(
        "#define BLOCK_SIZE {block}\n#define WORK_ITEMS {items}\n#define COMPUTE_UNITS {units}\n{include}\n{BLOCKED_SOURCE}"
    );
    let library = "aoc -c tanh_core.xml -o tanh_core.aoco\naocl library create -o tanh_core.aoclib tanh_core.aoco\n";
    let (library, link) = if has_tanh { (library, "-l tanh_core.aoclib -L . -I . ") } else { ("", "") };
    let script = format!(
        "#!/bin/sh\n\
         # Compiles the design with the Intel FPGA SDK for OpenCL. Arguments go to aoc, such as the board's name.\n\
         # Then, on the board: socsweep-bench rprop variant={} block_size={block} work_items={items} --aocx multiply.aocx\n\
         set -eu\ncd \"$(dirname \"$0\")\"\n{library}aoc {link}multiply.cl -o multiply.aocx \"$@\"\n",
        socsweep_model::text::plain(&design["variant"]),
    );
    let mut files = vec![("multiply.cl", kernel), ("build.sh", script)];
    if has_tanh {
        files.extend([
            ("tanh_core.v", TANH_VERILOG.into()),
            ("tanh_core.xml", include_str!("../rtl/tanh_core.xml").into()),
            ("tanh_core.h", "float tanh_core(float x);\n".into()),
            ("tanh_core_model.cl", tanh_model_source()),
        ]);
    }
    Ok(files)
}
