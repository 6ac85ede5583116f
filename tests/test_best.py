"""Best designs, fronts and figures take the right direction, and say how far to trust the order."""

import json

from conftest import numbers, table_sweep

CLOCKS = "lanes,pipeline,fmax_mhz,score,luts\n1,0,100,1,10\n1,1,200,2,10\n2,0,90,3,20\n2,1,180,4,20\n"


def test_a_figure_follows_a_metrics_direction_and_says_which(cli):
    table_sweep(cli, CLOCKS, ["lanes", "pipeline"])

    def drawn(*options):
        cli("plot", 1, *options, "--output", "view.json")
        view = json.loads((cli.folder / "view.json").read_text())
        return [point for series in view["series"] for point in series["points"]], view["note"]

    for options, values, words in [
        (["--y", "fmax_mhz"], [200, 180], "higher fmax_mhz"),
        (["--y", "fmax_mhz", "--minimize", "fmax_mhz"], [100, 90], "lower fmax_mhz"),
        (["--y", "score", "--maximize", "score"], [2, 4], "higher score"),
    ]:
        points, note = drawn("--x", "lanes", *options)
        assert [point["y"] for point in points] == values and words in note
    points, _ = drawn("--kind", "scatter", "--x", "luts", "--y", "fmax_mhz")
    assert [point["y"] for point in points if point["on_front"]] == [200]


def test_capacities_hold_for_formulas_tables_and_commands(cli):
    cli.write("t.csv", "n,alms\n1,16120\n2,32240\n")
    command = """['sh', '-c', 'echo {\\"alms\\": $(($(tr -dc 0-9) * 16120))}']"""
    for evaluator in ["formulas = {alms = '16120 * n'}", "table = 't.csv'\ninputs = ['n']", f"command = {command}"]:
        sweep = cli.write("s.toml", f"device = 'de1-soc'\n[space]\nn = [1, 2]\n[evaluator]\n{evaluator}")
        rows = cli.rows("run", sweep, "-o", "-")
        assert [row["fits"] for row in rows] == ["true", "false"] and "alms" in rows[1]["reason"].lower()


def test_a_ranking_of_assumed_rows_is_called_untested(cli):
    cli("run", cli.write("s.toml", "workload = 'rprop'\n[space]\nmemory = 'shared'\nblock_size = [4, 16]"))
    assert cli.json("best", 1)[0]["untested"] and "untested" in cli.attempt("best", 1).stderr


def test_extrapolated_designs_are_compared_in_pairs_and_ties_start_with_the_smallest(cli):
    space = "variant = ['kernel', 'kernel_tanh']\nblock_size = [4, 8, 16]\npatterns = 4000000\nhidden1 = 256"
    cli("run", cli.write("s.toml", f"workload = 'rprop'\n[space]\n{space}"))
    rows = cli.json("best", 1)
    assert {(row["variant"], row["basis"]) for row in rows} == {("kernel_tanh", "extrapolated")}
    assert len(rows) > 1 and numbers(rows, "alms") == sorted(numbers(rows, "alms"))


def test_best_says_how_it_ranks_and_takes_any_letter_case(cli):
    table_sweep(cli, CLOCKS, ["lanes", "pipeline"])
    assert cli.json("best", 1, "--maximize", "SCORE")[0]["score"] == 4
    assert "luts" in cli.attempt("best", 1, "--minimize", "luts,score").stderr


def test_an_expression_stands_wherever_a_metric_does(cli):
    table_sweep(cli, CLOCKS, ["lanes", "pipeline"])
    assert numbers(cli.rows("export", 1, "--columns", "lanes,per_lut=fmax_mhz/luts"), "per_lut") == [10, 20, 4.5, 9]
    best = cli.json("best", 1, "--maximize", "max(fmax_mhz, 0)/luts")[0]
    assert (best["lanes"], best["pipeline"]) == (1, 1)
    cli(
        "extend",
        1,
        cli.write(
            "m.toml",
            "[metrics]\nrate = {formula = 'lanes * fmax_mhz', label = 'Rate', unit = 'M/s', better = 'higher'}",
        ),
    )
    assert "Rate (M/s)" in cli("plot", 1, "--x", "lanes", "--y", "rate")
    assert numbers(cli.rows("export", 1, "--filter", "rate > 190"), "rate") == [200, 360]


def test_emit_refuses_what_it_cannot_write(cli):
    assert "memory" in cli.refused("emit", "rprop", "memory=shared", "--output", "design")
    assert not (cli.folder / "design").exists()
