import itertools
import json
import math
import random
import statistics
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from conftest import ANSWER, ROOT, command_sweep, shared, until

GRID = list(itertools.product([1, 2, 4, 8, 16, 32], [0, 1, 2, 4, 8], ["bram", "lutram", "ddr"]))


def result(lanes, unroll, memory):
    return 1e4 / lanes / (1 + unroll) ** 0.7 * {"bram": 1, "lutram": 1.3, "ddr": 9}[memory] + 3, 900 + 310 * lanes * (
        1 + unroll
    )


def table(designs):
    return "Lanes,unroll,memory,fixed,time_ms,alms\n" + "".join(
        f"{a},{b},{c},7,{','.join(map(str, result(a, b, c)))}\n" for a, b, c in designs
    )


def test_a_workbook_imports_once_and_a_bad_file_stops_everything(either):
    book = openpyxl.Workbook()
    for row in (
        ["Board runs"],
        [],
        ["Variant", "Patterns", "Total time (ms)"],
        ["ARM", 256, 1.125],
        ["arm", 512, 2000],
    ):
        book.active.append(row)
    book.save(either.folder / "runs.xlsx")
    arguments = ["import", "runs.xlsx", "--workload", "rprop"]
    assert [row["total_s"] for row in either.json(*arguments, "--dry-run")] == [0.001125, 2]
    assert "line 2" in either.refused(*arguments, either.write("bad.csv", "patterns,total_s\n0,1"))
    assert either.json("measurements") == []
    for _ in range(2):
        either(*arguments)
    assert len(either.json("measurements")) == 2


def test_calibrations_are_versioned_and_old_sweeps_keep_theirs(cli):
    sweep, totals = cli.write("s.toml", "workload = 'hopencl'\ncalibration = 'mine'\n[space]\ncompute_units = 2"), []
    for version, scale in enumerate([10, 20], 1):
        runs = "dma,compute_units,total_s\n" + "".join(
            f"{d},{n},{scale * (1.3 - 0.3 * d) / n}\n" for d in (0, 1) for n in (1, 2, 3, 4)
        )
        cli("import", cli.write("runs.csv", runs), "--workload", "hopencl", "--dataset", scale)
        report = cli.json("calibrate", "hopencl", "--name", "mine", "--dataset", scale)
        assert (
            report["version"] == version
            and report["metrics"][0]["after"]["mean_error_percent"]
            < 2
            < report["metrics"][0]["before"]["mean_error_percent"]
        )
        cli("run", sweep)
        totals = [cli.rows("export", at + 1)[0] for at in range(version)]
    assert [(row["calibration"], round(float(row["total_s"]))) for row in totals] == [("mine@1", 5), ("mine@2", 10)]


def test_predict_handles_categories_zeros_constants_and_wide_ranges(cli):
    designs = random.Random(1).sample(GRID, len(GRID))
    arguments = [
        "predict",
        cli.write("train.csv", table(designs[:40])),
        "--for",
        cli.write("ask.csv", table(designs[40:])),
    ]
    rows = cli.rows(*arguments, "--inputs", "lanes,unroll,memory,fixed", "--target", "time_ms")
    truth, guess, low, high = (
        [float(row[f"time_ms{end}"]) for row in rows] for end in ("", "_predicted", "_low", "_high")
    )
    assert statistics.median(abs(g / t - 1) for g, t in zip(guess, truth, strict=True)) < 0.05
    assert sum(a <= t <= b for a, t, b in zip(low, truth, high, strict=True)) >= 0.8 * len(rows)
    assert {row["fixed_predicted"] for row in cli.rows(*arguments, "--inputs", "unroll", "--target", "fixed")} == {
        "7.0"
    }
    assert "did you mean `unroll`" in cli.refused(*arguments, "--inputs", "unrol", "--target", "alms")


def test_suggest_leads_to_the_best_design_without_repeats(cli):
    built = []
    arguments = [
        "suggest",
        "--candidates",
        cli.write("all.csv", table(GRID)),
        "--inputs",
        "lanes,unroll,memory",
        "--minimize",
        "time_ms",
    ]
    for _ in range(5):
        history = ["--results", cli.write("built.csv", table(built))] if built else []
        built += [tuple(design.values()) for design in cli.json(*arguments, "--constraint", "alms < 30000", *history)]
    best = min((result(*design)[0], design) for design in GRID if result(*design)[1] < 30000)[1]
    assert len(set(built)) == 20 and best in built


def test_a_guided_search_is_the_same_with_any_number_of_workers(either):
    either.write("all.csv", table(GRID))
    search = "strategy = 'guided'\nbudget = 18\nparallel = 3\nminimize = ['time_ms', 'alms']"
    sweep = either.write(
        "s.toml", f"[evaluator]\ntable = 'all.csv'\ninputs = ['lanes', 'unroll', 'memory']\n[search]\n{search}"
    )
    one, many = (either.rows("run", sweep, "-j", jobs, "-o", "-") for jobs in (1, 4))
    assert one == many and len({json.dumps(row) for row in one}) == 18


def test_a_command_is_limited_logged_and_cached(cli):
    script = f"echo $x >> calls; echo chatter; case $x in 2) echo no licence >&2; exit 3;; 3) setsid sleep 999 & echo $! > child; wait;; esac; {ANSWER}"
    sweep = cli.write("s.toml", command_sweep(script, 3, "timeout_s = 2\nsources = ['kernel.cl']"))
    for source, calls_for_one in [("a", 1), ("a", 1), ("b", 2)]:
        cli.write("kernel.cl", source)
        rows = cli.rows("run", sweep, "-o", "-")
        assert (cli.folder / "calls").read_text().split().count("1") == calls_for_one
    assert [row["fits"] for row in rows] == ["true", "false", "false"] and rows[0]["y"] == "1.0"
    assert "no licence" in rows[1]["reason"] and "time limit" in rows[2]["reason"]
    assert "chatter" in cli.rows("export", 1, "--columns", "log")[1]["log"]
    state = Path("/proc", (cli.folder / "child").read_text().strip(), "stat")
    until(lambda: not state.exists() or " Z " in state.read_text())


def test_the_yosys_example_synthesizes_the_core(cli):
    example = ROOT / "examples/yosys"
    text = (
        (example / "sweep.toml")
        .read_text()
        .replace("budget = 12", "budget = 2")
        .replace('"synthesize', f'"{example}/synthesize')
    )
    rows = cli.rows("run", cli.write("s.toml", text.replace('"../..', f'"{ROOT}')), "-o", "-")
    assert [(row["fits"], row["basis"]) for row in rows] == [("true", "estimated")] * 2
    default = json.loads(
        subprocess.check_output([sys.executable, example / "synthesize.py"], input=b'{"fraction_bits": 14}')
    )
    assert 50 < default["alms"] < 400 and math.isclose(
        default["max_error"], cli.json("eval", "rprop")["tanh_error"], rel_tol=0.02
    )


@pytest.mark.parametrize("space", ["dct", "sobel"])
def test_guided_search_beats_random_on_real_designs(cli, space):
    path = shared(f"spector/{space}.csv")
    knobs = path.read_text().split(",time_ms")[0].split(",")

    def fastest(strategy, seed):
        sweep = f"[evaluator]\ntable = '{path}'\ninputs = {knobs}\n[search]\nstrategy = '{strategy}'\nbudget = 25\nseed = {seed}\nminimize = 'time_ms'"
        return min(float(row["time_ms"]) for row in cli.rows("run", cli.write("s.toml", sweep), "-o", "-"))

    # One seed can favour either, so compare over several.
    guided, random = (sum(fastest(strategy, seed) for seed in range(5)) for strategy in ("guided", "random"))
    assert guided < random


def test_calibrating_on_the_published_runs_changes_no_cost(cli):
    cli("import", ROOT / "model/data/hopencl-runs.csv", "--workload", "hopencl")
    assert "No cost changed" in cli("calibrate", "hopencl", "--name", "paper")


def test_rows_that_share_a_batch_keep_their_own_metrics(cli):
    script = cli.write("odd.sh", 'read -r d; x=${d#*:}; x=${x%\\}}; echo "{\\"m$((x % 3))\\": $x}"')
    sweep = f"[evaluator]\ncommand = ['sh', '{script}']\n[space]\nx = {{ from = 1, to = 1100 }}"
    rows = cli.rows("run", cli.write("s.toml", sweep), "-o", "-")
    assert [[row[f"m{at}"] for at in range(3)] for row in rows] == [
        [f"{x}.0" if x % 3 == at else "" for at in range(3)] for x in range(1, 1101)
    ]
