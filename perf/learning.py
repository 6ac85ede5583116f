"""`predict` and guided search on the Spector spaces, beside random search and Optuna. Ten seeds a space."""

import io
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from common import SPECTOR, socsweep
from numpy.typing import NDArray

SEEDS = range(10)
BUDGET = 50
OBJECTIVES = ["time_ms", "logic_alms"]
Array = NDArray[np.float64]


def knobs(space: pd.DataFrame) -> list[str]:
    return list(space.columns[: list(space.columns).index("time_ms")])


def prediction(space: pd.DataFrame, target: str, seed: int) -> tuple[float, float]:
    """The median relative error on the unseen rows, and the share of them that the intervals hold."""
    training = space.sample(BUDGET, random_state=seed)
    unseen = space.drop(training.index)
    with tempfile.TemporaryDirectory() as folder:
        training.to_csv(f"{folder}/train.csv", index=False)
        unseen[knobs(space)].to_csv(f"{folder}/ask.csv", index=False)
        arguments = ["--inputs", ",".join(knobs(space)), "--target", target, "--for", "ask.csv"]
        answer = pd.read_csv(io.StringIO(socsweep("predict", "train.csv", *arguments, cwd=Path(folder))))
    truth = unseen[target].to_numpy()
    held = (answer[f"{target}_low"] <= truth) & (truth <= answer[f"{target}_high"])
    return float(np.median(abs(answer[f"{target}_predicted"] / truth - 1))), float(held.mean())


def adrs(found: Array, everything: Array) -> float:
    is_dominated = [((everything <= row).all(1) & (everything < row).any(1)).any() for row in everything]
    front = everything[~np.array(is_dominated)]
    return float((found[None] / front[:, None] - 1).max(2).clip(0).min(1).mean())


def guided(path: Path, space: pd.DataFrame, seed: int) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sweep.toml").write_text(
            f"[evaluator]\ntable = '{path}'\ninputs = {knobs(space)}\n"
            f"[search]\nstrategy = 'guided'\nbudget = {BUDGET}\nseed = {seed}\nminimize = {OBJECTIVES}\n"
        )
        rows = pd.read_csv(io.StringIO(socsweep("run", "sweep.toml", "--output", "-", cwd=Path(folder))))
    return np.array(rows[OBJECTIVES], dtype=float)


def with_optuna(space: pd.DataFrame, sampler: optuna.samplers.BaseSampler) -> Array:
    """Knobs are suggested as ranks among their values, and snapped to the nearest untried candidate."""
    ranks = space[knobs(space)].rank(method="dense").to_numpy() - 1
    highest, results = ranks.max(0), np.array(space[OBJECTIVES], dtype=float)
    study = optuna.create_study(directions=["minimize"] * 2, sampler=sampler)
    tried: list[int] = []
    for _ in range(BUDGET):
        trial = study.ask()
        wanted = [trial.suggest_int(f"knob{at}", 0, int(top)) for at, top in enumerate(highest)]
        distances = (((ranks - wanted) / highest.clip(1)) ** 2).sum(1)
        distances[tried] = np.inf
        tried.append(int(distances.argmin()))
        study.tell(trial, list(np.log(results[tried[-1]])))
    return results[tried]


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    paths = sorted(SPECTOR.glob("*.csv"))
    if not paths:
        sys.exit(f"this benchmark needs the Spector spaces in {SPECTOR}")
    table = {}
    with ThreadPoolExecutor(2) as pool:
        for path in paths:
            space, row = pd.read_csv(path), {}
            for target in OBJECTIVES:
                scores = np.mean(list(pool.map(partial(prediction, space, target), SEEDS)), axis=0)
                row[f"{target} error"], row[f"{target} held"] = scores
            everything = np.array(space[OBJECTIVES], dtype=float)
            searches = {
                "guided": list(pool.map(partial(guided, path, space), SEEDS)),
                "random": [np.random.default_rng(seed).permutation(everything)[:BUDGET] for seed in SEEDS],
            }
            if "--no-peers" not in sys.argv:
                samplers = optuna.samplers
                searches["TPE"] = [with_optuna(space, samplers.TPESampler(seed=seed)) for seed in SEEDS]
                searches["NSGA-II"] = [
                    with_optuna(space, samplers.NSGAIISampler(population_size=10, seed=seed)) for seed in SEEDS
                ]
            for name, runs in searches.items():
                row[f"ADRS {name}"] = np.mean([adrs(found, everything) for found in runs])
            table[path.stem] = row
    percent = 100 * pd.DataFrame(table)
    print(percent.assign(mean=percent.mean(axis=1), geometric=percent.prod(axis=1) ** (1 / len(paths))).round(2))


if __name__ == "__main__":
    main()
