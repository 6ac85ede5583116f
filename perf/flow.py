"""The bundled iCE40 example against its whole space, which is really built once; the searches then use the cache."""

import io
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import ROOT, adrs, socsweep
from numpy.typing import NDArray

SEEDS = range(10)


def costs(folder: Path, text: str) -> NDArray[np.float64]:
    (folder / "sweep.toml").write_text(text)
    rows = pd.read_csv(io.StringIO(socsweep("run", "sweep.toml", "--output", "-", cwd=folder)))
    return np.where(np.array(rows[["fits"]]), np.column_stack([rows["luts"], 1 / rows["mmacs"]]), np.nan)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(shutil.copytree(ROOT / "examples/dot", f"{name}/dot"))
        text = (folder / "sweep.toml").read_text()
        whole = costs(folder, text.replace('strategy = "guided"\nbudget = 25\n', ""))
        print(f"{len(whole)} designs, of which {np.isnan(whole[:, 0]).sum()} do not fit")
        for budget in (15, 25):
            for strategy in ("guided", "random"):
                search = text.replace("guided", strategy).replace("budget = 25", f"budget = {budget}\nparallel = 2")
                scores = [adrs(whole, costs(folder, f"{search}seed = {seed}\n")) for seed in SEEDS]
                print(f"{strategy}, {budget} builds: ADRS {np.mean(scores):.2%} on average, {max(scores):.2%} at worst")


if __name__ == "__main__":
    main()
