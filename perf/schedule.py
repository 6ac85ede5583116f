"""How long four slots stand idle in a guided search whose builds take 1 to 8 s, in rounds and continuously."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import socsweep

SLOTS, BUDGET = 4, 60
BUILD = """import json, random, sys, time
start, design = time.time(), json.load(sys.stdin)
time.sleep(random.Random(str(design)).uniform(1, 8))
open("times", "a").write(f"{start} {time.time()}\\n")
print(json.dumps({"time": 100 / design["a"] + 50 / design["b"], "area": design["a"] * design["b"]}))
"""


def main() -> None:
    for schedule in ("rounds", "continuous"):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "build.py").write_text(BUILD)
            Path(folder, "sweep.toml").write_text(
                f"[evaluator]\ncommand = ['{sys.executable}', 'build.py']\n"
                "[space]\na = { from = 1, to = 32 }\nb = { from = 1, to = 32 }\n"
                f"[search]\nstrategy = 'guided'\nbudget = {BUDGET}\nminimize = ['time', 'area']\n"
                f"parallel = {SLOTS}\nschedule = '{schedule}'\n"
            )
            socsweep("run", "sweep.toml", cwd=Path(folder))
            starts, ends = np.loadtxt(Path(folder, "times")).T
        assert len(starts) == BUDGET
        whole = ends.max() - starts.min()
        print(f"{schedule}: {whole:.0f} s, slots idle {1 - (ends - starts).sum() / (SLOTS * whole):.1%} of the time")


if __name__ == "__main__":
    main()
