import subprocess
import sys

import numpy as np
import pytest
import socsweep
from conftest import ROOT, THESIS


def test_the_installed_client_runs_the_example(cli):
    install = ["-m", "pip", "install", "--quiet", "--no-deps", "--target", cli.folder / "site", ROOT / "python"]
    subprocess.run([sys.executable, *install], check=True)
    assert (cli.folder / "site/socsweep/py.typed").exists()
    command = [sys.executable, ROOT / "examples/search.py", cli.serve()]
    printed = subprocess.check_output(command, env={**cli.env, "PYTHONPATH": str(cli.folder / "site")}, text=True)
    assert len(printed.splitlines()) == len(cli.rows("export", 1, "--front")) + 1 > 3
    assert len(cli.json("trials", 1)) == 12


def test_a_model_sweep_comes_back_as_a_data_frame(cli):
    token = cli("token", "create", "me", "--role", "write")
    server = cli.serve()
    sweep = socsweep.Client(server, token).submit(THESIS).wait()
    assert list(sweep.results().total_s) == [float(row["total_s"]) for row in cli.rows("export", 1)]
    assert set(socsweep.Client(server, token).sweep(1).results(filter="variant == arm").variant) == {"arm"}
    with pytest.raises(socsweep.Error) as refusal:
        socsweep.Client(server).sweep(1)
    assert refusal.value.status == 401


def test_errors_carry_the_field_and_the_cause(cli):
    client = socsweep.Client(cli.serve())
    with pytest.raises(socsweep.Error) as refusal:
        client.submit({"workload": "rprop", "space": {"hiden1": 4}})
    assert refusal.value.field == "space.hiden1" and "did you mean `hidden1`" in refusal.value.cause

    sweep = client.submit({"evaluator": {"manual": True}, "space": {"x": range(3)}, "search": {"minimize": "time_ms"}})
    first, second = sweep.ask(2)
    for results, field in [({"time_sm": 1}, "time_sm"), ({"time_ms": np.nan}, "time_ms")]:
        with pytest.raises(socsweep.Error) as refusal:
            sweep.tell(first, **results)
        assert refusal.value.field == field
    sweep.tell(first, time_ms=np.int64(4))
    sweep.tell(second["trial"], failed="no fit")
    sweep.tell({"x": 7}, time_ms=2)
    assert list(sweep.trials().state) == ["done", "failed", "done"]
    cli("cancel", client.submit({"workload": "rprop", "tag": "nobody"}).id)
    with pytest.raises(socsweep.Error, match="cancelled"):
        client.sweep(2).wait()
