"""What each release stored opens, and its unfinished work goes on."""

import gzip
from itertools import product
from math import sqrt

import pytest
import requests
from conftest import ROOT, numbers, until

FIXTURES = ROOT / "tests/fixtures"


def open_fixture(cli, name):
    """On SQLite in place, and on Postgres by a restore."""
    is_sqlite = cli.env["SOCSWEEP_DATABASE"] == "socsweep.db"
    (cli.folder / ("socsweep.db" if is_sqlite else "old.db")).write_bytes(
        gzip.decompress((FIXTURES / name).read_bytes())
    )
    if not is_sqlite:
        cli("restore", "old.db")


def test_unfinished_sweeps_of_0_1_0_finish_and_its_calibrations_evaluate(either):
    open_fixture(either, "unfinished-0.1.0.db.gz")
    before = {name: either.rows("export", name) for name in ("command", "guided", "rprop")}
    assert all(before.values())
    either.env["CALLS"] = str(either.folder / either.write("calls", ""))
    either.start("worker")
    for name, rows in [("command", 6), ("guided", 14), ("table", 3), ("formulas", 12)]:
        if name in before:
            either("resume", name)
        until(lambda name=name: either.json("status", name)["status"] == "done")
        after = either.rows("export", name)
        assert len(after) == rows and all(row in after for row in before.get(name, []))
    assert numbers(either.rows("export", "command"), "y") == [1, 4, 9, 16, 25, 36]
    assert len((either.folder / "calls").read_text().split()) == 20 - len(before["command"]) - len(before["guided"])

    assert "model version" in either.json("status", "rprop")["error"]
    assert either.rows("export", "rprop") == before["rprop"]
    assert either.json("eval", "rprop", "--calibration", "mine")["total_s"] == pytest.approx(486, rel=0.1)
    assert either.json("eval", "autoencoder", "--calibration", "ae")["train_s"] > 0


def test_a_search_of_0_2_0_goes_on(either):
    open_fixture(either, "release-0.2.0.db.gz")
    assert [trial["state"] for trial in either.json("trials", "my-filter")] == [
        "done",
        "failed",
        "abandoned",
        "pending",
    ]
    either("tell", "my-filter", 4, "time_ms=5", "luts=4000")
    assert numbers(either.rows("export", "my-filter", "--filter", "fits"), "per_klut") == [10, 50]
    assert either.json("ask", "my-filter")[0]["trial"] == 5


def test_builds_and_fits_of_0_3_0_keep_their_reports_and_rows(either):
    open_fixture(either, "release-0.3.0.db.gz")
    assert numbers(either.rows("export", "built", "--filter", "fits"), "luts") == [100, 200]
    api = f"{either.serve()}/api/v1/sweeps"
    session = requests.Session()
    session.headers["Authorization"] = f"Bearer {either('token', 'create', 'new')}"
    files = session.get(f"{api}/{either.json('status', 'built')['id']}/trials/1/files").text
    assert "made 1" in files and "CLB LUTs" in files
    fit = session.get(f"{api}/{either.json('status', 'fitted')['id']}/validation").json()
    assert [constant["value"] for constant in fit["constants"]] == pytest.approx([3, 2])


def test_packed_chunks_of_0_4_0_give_back_every_bit(either):
    """Its columns were stored under each of the eight rules of prediction."""
    open_fixture(either, "release-0.4.0.db.gz")
    rows = [{name: float(row[name]) for name in list(row)[:13]} for row in either.rows("export", "packed")]
    for row, (a, b, c) in zip(rows, product(range(1, 6), range(1, 16), range(1, 21)), strict=True):
        noise, other = sqrt(a * 1.7 + b * b + c / 3), sqrt(a * a + b * 0.3 + c * 5)
        line = sqrt(a + b) + c * sqrt(a * b + 1)
        singles = [sqrt(b * 1.1 + c / 7), line, noise * sqrt(b + a / 9)]
        pairs = [0.3 * noise * other, 0.7 * noise / other, noise * noise / other, noise + other, other - line]
        assert list(row.values()) == [a, b, c, noise, other, *singles, *pairs]
