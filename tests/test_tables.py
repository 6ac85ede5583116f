"""A table gives the numbers that its author meant, or says why it cannot."""

import pandas as pd
import pytest
from conftest import numbers, table_sweep

MIXED = "unroll,time_ms\n" + "".join(f"{u},{1000 / u}\n" for u in (1, 2, 4, 8, 32, 64, 128)) + "Full,3\n"


@pytest.mark.parametrize("name", ["ms_per_batch", "time_per_epochs", "patterns", "x"])
def test_a_point_is_a_decimal_point_whatever_the_column_is_called(cli, name):
    table = cli.write("t.csv", f"unroll,{name}\n1,12.345\n")
    assert cli.json("import", table, "--dry-run")[0][name] == 12.345
    assert cli.json("import", table, "--dry-run", "--decimal", "comma")[0][name] == 12345


def test_the_flag_wins_even_in_a_column_of_counts(cli):
    table = cli.write("t.csv", "unroll;alms\n1;12.345\n")
    assert cli.json("import", table, "--dry-run")[0]["alms"] == 12345
    assert cli.json("import", table, "--dry-run", "--decimal", "point")[0]["alms"] == 12.345


def test_a_knob_with_a_word_keeps_the_order_of_its_numbers(cli):
    table_sweep(cli, MIXED, ["unroll"])
    assert numbers(cli.rows("export", 1, "--filter", "unroll >= 64"), "unroll") == [64, 128]
    assert numbers(cli.rows("export", 1, "--filter", "unroll == Full"), "time_ms") == [3]
    wanted = cli.write("ask.csv", "unroll\n16\n")
    rows = cli.rows("predict", "t.csv", "--inputs", "unroll", "--target", "time_ms", "--for", wanted)
    assert numbers(rows, "time_ms_predicted") == pytest.approx([62.5], rel=0.05)


def test_an_odd_result_is_read_or_named(cli):
    assert numbers(table_sweep(cli, "u,time_ms\n1,１２.５\n2,7\n", ["u"]), "time_ms") == [12.5, 7]
    cli.write("t.csv", "u,time_ms\n1,12\n2,7\n3,about 5\n4,4\n")
    done = cli.attempt("run", "t.toml")
    assert "about 5" in done.stderr and "time_ms" in done.stderr


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("Valid", "TRUE", "false"), ("feasible", 1, 0), ("success", "yes", "no"), ("Status", "ok", "timeout")],
)
def test_a_column_of_feasibility_is_kept_and_honoured(cli, name, good, bad):
    rows = table_sweep(cli, f"u,time_ms,{name},tool\n1,9,{good},a\n2,1,{bad},b\n", ["u"])
    assert [(row["fits"], row["tool"]) for row in rows] == [("true", "a"), ("false", "b")] and name in rows[0]
    assert cli.json("best", 1, "--minimize", "time_ms")[0]["u"] == 1
    assert name in cli.attempt("run", "t.toml").stderr


def test_a_result_with_rounding_noise_is_its_design(cli):
    space = cli.write("s.toml", "[space]\nclk = [0.1, 0.2, 0.3]\n[search]\nminimize = 'time_ms'")
    built = cli.write("built.csv", f"clk,time_ms\n{0.1 + 0.2},5\n0.1,7\n")
    assert cli.json("suggest", space, "--results", built, "-n", 3) == [{"clk": 0.2}]


def test_a_falling_range_sends_whole_numbers(cli):
    command = """['sh', '-c', 'cat >> sent; echo {\\"y\\": 1}']"""
    cli("run", cli.write("s.toml", f"[evaluator]\ncommand = {command}\n[space]\nx = {{from=16, to=1, factor=0.5}}"))
    sent = (cli.folder / "sent").read_text()
    assert "16" in sent and "." not in sent


def test_parquet_is_read_wherever_a_table_is(cli):
    frame = pd.DataFrame({"u": [1, 2, 4, 8], "kind": list("abab"), "time_ms": [8.5, 4.25, None, 1.125]})
    frame.to_parquet(cli.folder / "t.parquet")
    frame.to_csv(cli.folder / "t.csv", index=False)

    def uses(table):
        sweep = cli.write("s.toml", f"[evaluator]\ntable = '{table}'\ninputs = ['u', 'kind']")
        return [
            [row.get("time_ms") for row in cli.json("import", table, "--dry-run")],
            cli("run", sweep, "-o", "-"),
            cli("predict", table, "--inputs", "u", "--target", "time_ms", "--for", table),
        ]

    assert uses("t.parquet") == uses("t.csv") and uses("t.csv")[0] == [8.5, 4.25, None, 1.125]
