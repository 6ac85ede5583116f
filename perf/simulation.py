"""The SVM paper's 150 designs at full size, beside pycachesim replaying the same trace for each design."""

import io
import subprocess
import tempfile
import time
from pathlib import Path

import cachesim
import numpy as np
import pandas as pd
from common import ROOT, measured, socsweep

LINE_BYTES = 16


def misses(size: int, addresses: list[int]) -> int:
    if size == 0:
        return len(addresses)
    memory, cache = cachesim.MainMemory(), cachesim.Cache("only", size // LINE_BYTES, 1, LINE_BYTES, "LRU")
    memory.load_to(cache)
    memory.store_from(cache)
    cachesim.CacheSimulator(cache, memory).load(addresses, length=4)
    return int(cache.stats()["MISS_count"])


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        ours = measured("run", ROOT / "examples/svm-mmu.toml", cwd=Path(name))
        designs = pd.read_csv(io.StringIO(socsweep("export", 1, cwd=Path(name))))
    nodes = np.array(subprocess.check_output([ROOT / "target/release/examples/kdtree_trace"]).split(), dtype=np.int64)
    words = (nodes[:, None] + 4 * np.arange(14)).ravel()
    first, second, data = ((words >> 20) * 4).tolist(), ((words >> 12) * 4).tolist(), words.tolist()
    start = time.perf_counter()
    for design in designs.to_dict("records"):
        tlb_misses = misses(design["tlb_bytes"], first) + misses(design["tlb_bytes"], second)
        assert tlb_misses == round((1 - design["tlb_hit_rate"]) * 2 * len(data))
        assert misses(design["cache_bytes"], data) == round((1 - design["cache_hit_rate"]) * len(data))
    peer = time.perf_counter() - start
    print(f"socsweep, with building the tree: {ours.seconds:.2f} s, {ours.megabytes:.0f} MB")
    print(f"pycachesim: {peer:.1f} s, {peer / ours.seconds:.0f} x as long; all {len(designs)} designs' misses agree")


if __name__ == "__main__":
    main()
