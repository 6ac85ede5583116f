"""Formulas fitted to real products of small sizes, against `predict`, at four times the size; and their sweep's speed."""

import io
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import measured, socsweep

BLOCKS = "block_size=4,8,16"
MODEL = """[evaluator]
{fit}
[evaluator.formulas]
launch_s = "{launch}"
work_s = "matrix_size ^ 3 * ({step} + {load} / block_size ^ {power})"
compute_s = "launch_s + work_s"
{constants}
[space]
block_size = [4, 8, 16]
matrix_size = {sizes}
"""
CONSTANTS = (
    "[evaluator.constants]\n"
    + "".join(f"{name} = {{ start = 1e-9, min = 0 }}\n" for name in "abc")
    + "e = { start = 1, min = 0, max = 3 }"
)


def table(*arguments: object, cwd: Path) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(socsweep(*arguments, cwd=cwd))).sort_values("block_size")


def main() -> None:
    """An argument names a table of timings to use in place of this machine's."""
    with tempfile.TemporaryDirectory() as name:
        folder, parts = Path(name), {"launch": "a", "step": "b", "load": "c", "power": "e"}
        if sys.argv[1:]:
            rows = pd.read_csv(sys.argv[1]).sort_values("block_size")
        else:
            rows = table("bench", "matmul", "matrix_size=64,96,128,192,256,1024", BLOCKS, "work_items=4", cwd=folder)
        rows, largest = rows[["matrix_size", "block_size", "compute_s"]], rows.matrix_size.max()
        rows[rows.matrix_size < largest].to_csv(folder / "small.csv", index=False)
        truth = rows[rows.matrix_size == largest]
        truth[["matrix_size", "block_size"]].to_csv(folder / "next.csv", index=False)
        fitted = {"fit": "fit = 'small.csv'", "constants": CONSTANTS, **parts}
        (folder / "m.toml").write_text(MODEL.format(sizes=largest, **fitted))
        learnt = table(
            "predict",
            "small.csv",
            "--inputs",
            "matrix_size,block_size",
            "--target",
            "compute_s",
            "--for",
            "next.csv",
            cwd=folder,
        )
        for label, rows, column in [
            ("formulas", table("run", "m.toml", "-o", "-", cwd=folder), "compute_s"),
            ("predict", learnt, "compute_s_predicted"),
        ]:
            value, low, high = (
                rows[it].to_numpy() / truth.compute_s.to_numpy() for it in (column, "compute_s_low", "compute_s_high")
            )
            held = ((low <= 1) & (high >= 1)).sum()
            print(
                f"{label}: off by {abs(value - 1).mean():.0%}; {held} of 3 intervals hold, {(high / low).mean():.2f} times wide"
            )

        plain = {"fit": "", "constants": "", **dict.fromkeys(parts, "1e-9")}
        for label, words in [("fitted", fitted), ("plain", plain)]:
            (folder / "m.toml").write_text(MODEL.format(sizes="{ from = 1, to = 1000000 }", **words))
            print(f"3 million {label} points: {measured('run', 'm.toml', cwd=folder).seconds:.2f} s")


if __name__ == "__main__":
    main()
