"""Stored evaluations a second, beside Optuna and the two floors."""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import optuna
from common import ROOT, Usage, measured, sweep_of


def optuna_rate(storage: str | None, trials: int) -> float:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler(seed=0))
    start = time.perf_counter()
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=trials)
    return trials / (time.perf_counter() - start)


def run(points: int, folder: Path) -> Usage:
    for old in folder.glob("socsweep.db*"):
        old.unlink()
    (folder / "sweep.toml").write_text(sweep_of(points))
    return measured("run", "sweep.toml", cwd=folder)


def median_run(points: int, folder: Path, repeats: int) -> Usage:
    runs = [run(points, folder) for _ in range(repeats)]
    return Usage(statistics.median(r.seconds for r in runs), max(r.megabytes for r in runs))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        in_memory, on_sqlite = optuna_rate(None, 5000), optuna_rate(f"sqlite:///{folder}/optuna.db", 300)
        print(f"Optuna {optuna.__version__}: {in_memory:,.0f} trials/s in memory, {on_sqlite:,.0f} on SQLite")
        million = median_run(10**6, folder, 5)
        command = [str(ROOT / "target/release/examples/floors"), "sweep.toml"]
        repeats = [json.loads(subprocess.check_output(command, cwd=folder)) for _ in range(5)]
        loop, write = (10**6 / statistics.median(r[key] for r in repeats) for key in ("evaluate_s", "write_s"))
        print(f"floors: evaluate loop {loop:,.0f}/s, SQLite write of {repeats[0]['bytes'] / 1e6:.0f} MB {write:,.0f}/s")
        rate = 10**6 / million.seconds
        print(f"1 million: {million.seconds:.2f} s, {million.megabytes:.0f} MB, {rate:,.0f}/s")
        print(f"  {rate / in_memory:.0f} x Optuna in memory, {rate / on_sqlite:,.0f} x on SQLite")
        print(f"  {rate / loop:.2f} of the loop, {rate / write:.2f} of the write")
        ten = median_run(10**7, folder, 3)
        print(f"10 million: {ten.seconds:.2f} s ({ten.seconds / million.seconds:.1f} x), {ten.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
