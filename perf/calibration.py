"""Measures `bench rprop` at 20 sizes on this machine, calibrates, and predicts 10 others."""

import itertools
import json
import random
import statistics
import tempfile
from pathlib import Path

import pandas as pd
from common import socsweep


def main() -> None:
    sizes = list(itertools.product([256, 512, 1024, 2048, 4096], [8, 16, 32, 48, 64], [8, 16, 32, 48, 64]))
    random.Random(1).shuffle(sizes)
    designs = [["variant=arm", f"patterns={p}", f"hidden1={a}", f"hidden2={b}", "epochs=10"] for p, a, b in sizes[:30]]
    runs = [json.loads(socsweep("bench", "rprop", *design, "--repeats", 5, "--json")) for design in designs]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pd.DataFrame(runs[:20]).to_csv(folder / "runs.csv", index=False)
        socsweep("import", "runs.csv", "--workload", "rprop", cwd=folder)
        print(socsweep("calibrate", "rprop", "--name", "here", cwd=folder))
        rows = [
            json.loads(socsweep("eval", "rprop", *design, "--calibration", "here", "--json", cwd=folder))
            for design in designs[20:]
        ]
    pairs = [(row, run["total_s"]) for row, run in zip(rows, runs[20:], strict=True)]
    errors = [abs(row["total_s"] / seconds - 1) for row, seconds in pairs]
    held = sum(row["total_s_low"] <= seconds <= row["total_s_high"] for row, seconds in pairs)
    print(f"10 unseen sizes: mean error {statistics.mean(errors):.1%}, worst {max(errors):.1%}; intervals hold {held}")


if __name__ == "__main__":
    main()
