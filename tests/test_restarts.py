"""A worker's stop or death costs no build, and a build that no one wants is ended."""

import json
import signal
from pathlib import Path

import pytest
from conftest import ROOT, gated_sweep, squares, starts, until


def jobs(cli):
    """The processes that wait at this test's gate."""

    def command_line(process):
        try:
            return (process / "cmdline").read_text()
        except OSError:
            return ""

    return [it for it in Path("/proc").glob("[0-9]*") if f"{cli.folder}/gate-all" in command_line(it)]


def left_running(cli, *command):
    sweep, worker = cli("submit", gated_sweep(cli, 2)), cli.start(*command, "-j", 2)
    until(lambda: starts(cli) == [1, 2])
    worker.terminate()
    assert worker.wait() == 0
    return sweep


@pytest.mark.parametrize("command", [["worker"], ["serve", "--listen", "127.0.0.1:0"]])
def test_builds_outlive_a_stop(either, command):
    sweep = left_running(either, *command)
    assert len(jobs(either)) >= 2
    either.start("worker", "-j", 2)
    either.write("gate-all", "")
    assert (squares(either, sweep), starts(either)) == (2, [1, 2])
    assert "\nKillMode=process\n" in (ROOT / "deploy/socsweep-worker.service").read_text()


def test_a_worker_can_be_told_to_end_its_builds(cli):
    left_running(cli, "worker", "--end-builds")
    until(lambda: not jobs(cli))


@pytest.mark.parametrize("verb", ["cancel", "delete"])
def test_a_build_that_no_worker_watches_is_ended(either, verb):
    either(verb, left_running(either, "worker"))
    until(lambda: not jobs(either), 10)
    assert starts(either) == [1, 2]


def test_cancelling_keeps_the_result_of_a_build_that_has_ended(cli):
    sweep = left_running(cli, "worker")
    cli.write("gate-all", "")
    until(lambda: len(list(cli.folder.glob("**/status"))) == 2)
    cli("cancel", sweep)
    cli("resume", sweep)
    cli.start("worker")
    assert (squares(cli, sweep), starts(cli)) == (2, [1, 2])


def test_the_deaths_of_its_workers_do_not_fail_a_healthy_build(either):
    sweep = either("submit", gated_sweep(either, 1))
    for life in range(8):
        worker = either.start("worker", "--lease-s", 3)
        until(lambda: starts(either) == [1] and (life == 0 or "taking over" in worker.log.read_text()))  # noqa: B023
        assert either.json("status", sweep)["status"] == "running"
        worker.send_signal(signal.SIGKILL)
    either.start("worker", "--lease-s", 3)
    either.write("gate-all", "")
    assert (squares(either, sweep), starts(either)) == (1, [1])


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        *((f"command = ['true']\ntimeout_s = {seconds}", "timeout_s") for seconds in (0, -5, 1e30)),
        ("flow = 'ice4'", "did you mean `ice40`"),
        ("flow = 'ice40'\nsources = ['absent.v']", "absent.v"),
        (f"build = {json.dumps([['echo', '{lanez}']])}\nspace = {{ lanes = [1, 2] }}", "lanes"),
    ],
)
def test_what_the_operator_registers_is_checked(cli, keys, said):
    refusal = cli.refused("serve", "--listen", "127.0.0.1:0", "--commands", cli.write("c.toml", f"[own]\n{keys}"))
    assert "c.toml" in refusal and "own" in refusal and said in refusal
