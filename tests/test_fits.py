"""Formulas whose constants are fitted, checked against SciPy and against known truths."""

import numpy as np
import pytest
import requests
from conftest import ROOT, numbers
from scipy.optimize import least_squares

FORMULAS = {"setup_s": "a", "work_s": "b * n ^ e / lanes", "time_s": "setup_s + work_s"}


def truth(n, lanes):
    return 2 + 0.01 * n**1.5 / lanes


def runs(seed=1, noise=0.03):
    draw = np.random.default_rng(seed)
    designs = [(n, lanes) for n in (16, 64, 256, 1024) for lanes in (1, 2, 8)]
    return [(n, lanes, truth(n, lanes) * float(np.exp(draw.normal(0, noise)))) for n, lanes in designs]


def sweep(cli, fit='"runs.csv"', formulas=FORMULAS, constants="a = 1\nb = 1\ne = { start = 1, min = 0, max = 3 }"):
    cli.write("runs.csv", "n,lanes,time_s\n" + "".join(f"{n},{lanes},{time}\n" for n, lanes, time in runs()))
    lines = "".join(f'{name} = "{text}"\n' for name, text in formulas.items())
    space = "[space]\nn = [256, 512, 4096, 65536]\nlanes = [2, 4]"
    return cli.write(
        "m.toml",
        f"name = 'm'\n[evaluator]\nfit = {fit}\n[evaluator.formulas]\n{lines}[evaluator.constants]\n{constants}\n{space}",
    )


def scipy_fit(rows):
    n, lanes, time = np.array(rows).T
    return least_squares(lambda c: np.log((c[0] + c[1] * n ** c[2] / lanes) / time), [2, 0.01, 1.5], x_scale="jac").x


def test_constants_and_held_out_errors_equal_scipys(cli):
    [validation] = cli.json("validate", sweep(cli))
    assert [it["value"] for it in validation["constants"]] == pytest.approx(scipy_fit(runs()), rel=0.01)
    errors = []
    for left_out in runs():
        (a, b, e), (n, lanes, time) = scipy_fit([row for row in runs() if row != left_out]), left_out
        errors.append(100 * abs((a + b * n**e / lanes) / time - 1))
    assert validation["checks"][0]["method"] == "leave_one_out"
    assert validation["checks"][0]["mean_error_percent"] == pytest.approx(np.mean(errors), rel=0.05)


def test_rows_have_a_basis_a_bottleneck_and_intervals_that_widen(either):
    rows = either.rows("run", sweep(either), "-o", "-")[::2]
    assert [row["basis"] for row in rows] == ["interpolated"] * 2 + ["extrapolated"] * 2
    widths = np.array(numbers(rows, "time_s_high")) / numbers(rows, "time_s")
    assert 1 < widths[1] < widths[2] < widths[3]
    assert all(float(row["time_s_low"]) < truth(int(row["n"]), 2) < float(row["time_s_high"]) for row in rows)
    assert {row["bottleneck"] for row in rows} == {"work_s"}
    assert "measured" in either("plot", "m", "--x", "n", "--series", "lanes", "--format", "csv")
    assert "setup_s" in either("plot", "m", "--kind", "breakdown", "--format", "csv")


def test_a_data_set_and_a_sweep_serve_as_the_table_and_may_then_go(cli):
    wanted = numbers(cli.rows("run", sweep(cli), "-o", "-"), "time_s")
    cli("import", "runs.csv", "--dataset", "mine")
    cli("run", cli.write("t.toml", "name = 'tried'\n[evaluator]\ntable = 'runs.csv'\ninputs = ['n', 'lanes']"))
    for fit in ['"mine"', '{ sweep = "tried" }']:
        assert numbers(cli.rows("run", sweep(cli, fit), "-o", "-"), "time_s") == pytest.approx(wanted)
    cli("delete", "tried")
    assert numbers(cli.rows("export", "m"), "time_s") == pytest.approx(wanted)


def test_a_fitted_sweep_is_a_prior(cli):
    cli("run", sweep(cli))
    search = "[search]\nstrategy = 'guided'\nbudget = 4\nminimize = 'time_s'\nprior = 'm'\n[evaluator]\nmanual = true"
    cli("run", cli.write("s.toml", f"name = 's'\n{search}\n[space]\nn = [256, 512, 4096, 65536]\nlanes = [2, 4]"))
    [first] = cli.json("ask", "s")
    assert first.get("design", first)["n"] == 256


def test_constants_that_the_data_cannot_tell_apart_are_named(cli):
    formulas = {"time_s": "a + c + b * n ^ 1.5 / lanes"}
    [validation] = cli.json("validate", sweep(cli, formulas=formulas, constants="a = 1\nb = 1\nc = 1"))
    assert {it["name"]: it["confused_with"] for it in validation["constants"]} == {"a": ["c"], "b": [], "c": ["a"]}


def test_a_roofline_finds_its_knee(cli):
    name = sweep(cli, formulas={"time_s": "max(a * n / lanes, b * n)"}, constants="a = 1\nb = 1")
    rows = [(n, lanes, max(3 * n / lanes, 0.5 * n)) for n in (10, 100) for lanes in (1, 2, 4, 8, 16)]
    cli.write("runs.csv", "n,lanes,time_s\n" + "".join("{},{},{}\n".format(*row) for row in rows))
    assert [it["value"] for it in cli.json("validate", name)[0]["constants"]] == pytest.approx([3, 0.5], rel=1e-3)


def test_what_cannot_be_fitted_is_refused(cli):
    name = sweep(cli)
    cli.write("runs.csv", "n,lanes,time_s\n" + "16,1,3\n64,1,7\n" * 5)
    assert "too few rows: 2 distinct designs" in cli.refused("run", name)
    negative = sweep(cli, formulas={"time_s": "0 - a * n"}, constants="a = { start = 1, min = 0.5 }")
    assert "does not converge" in cli.refused("run", negative)
    assert "no column named as a formula" in cli.refused("run", sweep(cli, formulas={"t": "a * n"}, constants="a = 1"))
    assert "`absent` is no data set" in cli.refused("run", sweep(cli, '"absent"'))
    assert cli.json("list") == []


def test_the_thesis_as_formulas_is_as_good_as_the_built_in_model(cli):
    def error(name):
        checks = cli.json("validate", name)[0]["checks"]
        wanted = [
            it for it in checks if (it["metric"], it["method"], len(it["points"])) == ("total_s", "leave_one_out", 25)
        ]
        return wanted[0]["mean_error_percent"]

    assert abs(error(ROOT / "examples/rprop-fitted.toml") - error("rprop")) < 1


def test_intervals_hold_over_many_cases_through_the_api(cli):
    api, held = f"{cli.serve()}/api/v1", []
    evaluator = {"formulas": FORMULAS, "constants": {"a": 1, "b": 0.1, "e": 1}}
    for seed in range(60):
        noise = [0.02, 0.05, 0.15][seed % 3]
        fit = [{"n": n, "lanes": lanes, "time_s": time} for n, lanes, time in runs(seed, noise)]
        spec = {"evaluator": evaluator | {"fit": fit}, "space": {"n": [32, 128, 512, 2048, 4096], "lanes": [1, 4]}}
        url = f"{api}/sweeps/{requests.post(f'{api}/sweeps', json=spec).json()['id']}"
        requests.get(f"{url}/events")
        draw = np.random.default_rng(1000 + seed)
        for row in requests.get(f"{url}/results").json()["rows"]:
            measured = truth(row["n"], row["lanes"]) * np.exp(draw.normal(0, noise))
            held.append(row["time_s_low"] <= measured <= row["time_s_high"])
    assert len(held) == 600 and 0.85 <= np.mean(held) <= 0.95, np.mean(held)
    assert (
        requests.get(f"{url}/validation").json()["constants"]
        == requests.post(f"{api}/validate", json=spec).json()["constants"]
    )
    private = spec | {
        "evaluator": evaluator | {"fit": str(cli.folder / cli.write("runs.csv", "n,lanes,time_s\n1,1,1"))}
    }
    assert "nor a file that this program may read" in requests.post(f"{api}/sweeps", json=private).text
