"""Writes model/data/mmu-synthesis.csv: the bridge synthesized for the Cyclone V, and a spread of it placed on an ECP5."""

import io
import itertools
import json
import math
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from common import ROOT, socsweep

SOURCES = sorted(str(path) for path in (ROOT / "bench/rtl/mmu").glob("svm_*.v") if not path.stem.endswith("_tb"))
KNOBS = ["pipelined", "lsu", "tlb_bytes", "cache_bytes", "atomics"]
UNITS = ["basic", "static_burst", "dynamic_burst"]
SIZES = [0, 128, 256, 2048, 4096]
STRUCTURES = [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2)]

Design = tuple[int, ...]
PAPERS = [(*rest, 0) for rest in itertools.product([0, 1], [0, 1, 2], SIZES, SIZES)]
# The lock, and sizes between and beyond the paper's.
OTHERS = [(*structure, *rest) for structure in STRUCTURES for rest in [(256, 256, 1), (32, 16384, 0), (1024, 512, 0)]]
PLACED = [(*structure, *sizes, 0) for structure in STRUCTURES for sizes in [(0, 0), (256, 0), (256, 256), (4096, 4096)]]


def as_built(design: Design) -> Design:
    """A shared unit that is asked for dynamic bursts is a basic one."""
    return (0, 0, *design[2:]) if design[:2] == (0, 2) else design


def synthesize(design: Design) -> dict[str, int]:
    settings = " ".join(f"-set {name.upper()} {value}" for name, value in zip(KNOBS, design, strict=True))
    script = (
        f"chparam {settings} svm_bridge; synth_intel_alm -family cyclonev -noiopad -noclkbuf -top svm_bridge; "
        "tee -o stat.json stat -json"
    )
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["yosys", "-q", "-f", "verilog -defer", "-p", script, *SOURCES], cwd=folder, check=True)
        cells: dict[str, int] = json.loads(Path(folder, "stat.json").read_text())["design"]["num_cells_by_type"]
    aluts = sum(count for name, count in cells.items() if "ALUT" in name)
    wide, registers, mlab, m10ks = (cells.get(f"MISTRAL_{name}", 0) for name in ("ALUT6", "FF", "MLAB", "M10K"))
    # Yosys does not pack. At best an ALM holds one six-input function, two smaller ones or two memory cells,
    # and four registers.
    alms = max(wide + math.ceil((aluts - wide + mlab) / 2), math.ceil(registers / 4))
    return {"aluts": aluts, "registers": registers, "mlab_cells": mlab, "m10ks": m10ks, "alms": alms}


def place() -> dict[Design, float]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s.toml").write_text(
            f"[evaluator]\nflow = 'ecp5'\ntop = 'svm_bridge'\npart = '45k-CABGA381-8'\ntarget_mhz = 100\n"
            f"sources = {SOURCES}\n[space]\n'{', '.join(KNOBS)}' = {[list(design) for design in PLACED]}"
        )
        rows = pd.read_csv(io.StringIO(socsweep("run", "s.toml", "--output", "-", cwd=Path(folder))))
    return {tuple(row[name] for name in KNOBS): round(row["fmax_mhz"], 1) for row in rows.to_dict("records")}


def main() -> None:
    os.environ["PATH"] += f":{ROOT}/.venv/bin"
    distinct = sorted({as_built(design) for design in PAPERS + OTHERS})
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        areas = dict(zip(distinct, pool.map(synthesize, distinct), strict=True))
    clocks = place()
    lines = ["mmu_pipelined,lsu,tlb_bytes,cache_bytes,atomics,aluts,registers,mlab_cells,m10ks,alms,ecp5_mhz"]
    for design in PAPERS + OTHERS:
        pipelined, unit, tlb, cache, atomics = design
        knobs = [str(bool(pipelined)).lower(), UNITS[unit], tlb, cache, str(bool(atomics)).lower()]
        lines.append(",".join(map(str, [*knobs, *areas[as_built(design)].values(), clocks.get(design, "")])))
    (ROOT / "model/data/mmu-synthesis.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
