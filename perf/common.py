"""What the benchmarks share: the release binary, timing with peak memory, and a sweep of any size."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("SOCSWEEP_BINARY", str(ROOT / "target/release/socsweep"))
SHARED = ROOT.parent / "shared"


@dataclass
class Usage:
    seconds: float
    megabytes: float


def socsweep(*arguments: object, cwd: Path | None = None) -> str:
    done = subprocess.run([BINARY, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def measured(*arguments: object, cwd: Path) -> Usage:
    """The wall time and peak memory of one command. GNU time keeps this process's own memory out of the count."""
    start = time.perf_counter()
    command = ["/usr/bin/time", "-f", "%M", BINARY, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True)
    return Usage(time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024)


def adrs(whole: NDArray[np.float64], found: NDArray[np.float64]) -> float:
    """The mean distance from the true front to what was found, at most 10. Rows are costs; a failed one is NaN."""
    built, found = (rows[~np.isnan(rows).any(1)] for rows in (whole, found))
    front = built[[not ((built <= row).all(1) & (built < row).any(1)).any() for row in built]]
    return min(10, (found[None] / front[:, None] - 1).max(2).clip(0).min(1).mean()) if len(found) else 10


def sweep_of(points: int) -> str:
    """An rprop sweep of 50 geometries, many too large to fit, in two variants, on `points / 100` problems."""
    return f"""name = "points-{points}"
workload = "rprop"
[space]
variant = ["kernel", "kernel_tanh"]
block_size = [4, 8, 12, 16, 32]
"work_items, compute_units" = [[1, 1], [2, 1], [4, 1], [1, 2], [2, 2], [4, 2], [1, 3], [2, 3], [1, 4], [2, 4]]
hidden1 = {{ from = 4, to = 80, step = 4 }}
hidden2 = {{ from = 4, to = 80, step = 4 }}
patterns = {{ from = 2048, to = {2048 * points // 40_000}, step = 2048 }}
"""
