"""Quick commands are begun and stored many at a time. Each test counts the commands that were started as well as the rows."""

import signal

import pytest
from conftest import ANSWER, command_sweep, squares, starts, until

ALL = list(range(1, 41))
# Once, when a command has ended but is not stored and another is claimed. A process's parent is its fourth field.
KILL_IN_MID_STREAK = """*) ls $TMPDIR/*/status && find $TMPDIR -type d -empty | grep . && mkdir killed &&
    kill -9 $(cut -d ' ' -f 4 /proc/$PPID/stat);;"""


def sweep_file(cli, cases="", extra=""):
    """Forty commands. `cases` are those of a shell's `case $x`, and may call `gate`."""
    cli.env["TMPDIR"] = str(cli.folder / "jobs")
    (cli.folder / "jobs").mkdir(exist_ok=True)
    gate = f"gate() {{ until [ -e gate-all ] || [ ! -d {cli.folder} ]; do sleep 0.05; done; }}"
    script = f"{gate}; echo $x >> {cli.folder}/starts; case $x in {cases} esac; {ANSWER}"
    return cli.write("s.toml", command_sweep(script, len(ALL), extra))


def folders(cli):
    return list(cli.folder.glob("jobs/socsweep-job-*"))


def pending(cli):
    return [it["x"] for it in cli.json("trials", 1) if it["state"] == "pending"]


def test_long_commands_that_follow_quick_ones_run_side_by_side_and_once(either):
    sweep = either("submit", sweep_file(either, "4|5|6) gate;;"))
    worker = either.start("worker", "-j", 4, "--lease-s", 3)
    until(lambda: starts(either) == ALL and either.json("status", sweep)["rows"] == 37)
    assert pending(either) == [4, 5, 6]
    worker.send_signal(signal.SIGKILL)
    either.start("worker", "--lease-s", 3)
    either.write("gate-all", "")
    assert (squares(either, sweep), starts(either)) == (40, ALL)
    assert either.json("status", sweep)["points_done"] == 40


@pytest.mark.parametrize("command", [["worker", "--lease-s", 3], ["run", "s.toml", "--lease-s", 150]])
def test_a_death_in_mid_streak_repeats_no_command(either, command):
    """The same `run` waits for no lease."""
    path = sweep_file(either, KILL_IN_MID_STREAK)
    if command[0] == "worker":
        either("submit", path)
    assert either.start(*command, "-j", 1).wait(60) == -signal.SIGKILL
    assert {starts(either)[-1] + step for step in (-1, 0, 1)} <= set(pending(either))
    either.start(*command, "-j", 1)
    until(lambda: either.json("status", 1)["status"] == "done")
    assert (squares(either, 1), starts(either)) == (40, ALL)
    until(lambda: not folders(either))


def test_a_stop_in_mid_streak_stores_what_has_ended_and_leaves_what_runs(either):
    sweep, worker = either("submit", sweep_file(either, "6) gate;;")), either.start("worker", "-j", 1)
    until(lambda: starts(either) == ALL[:6])
    worker.terminate()
    assert (worker.wait(), either.json("status", sweep)["rows"], pending(either), len(folders(either))) == (
        0,
        5,
        [6],
        1,
    )
    either.start("worker")
    either.write("gate-all", "")
    assert (squares(either, sweep), starts(either)) == (40, ALL)


def test_deleting_a_dead_workers_streak_leaves_no_folder(cli):
    sweep = cli("submit", sweep_file(cli, KILL_IN_MID_STREAK))
    assert cli.start("worker", "-j", 1).wait(60) == -signal.SIGKILL and len(folders(cli)) > 2
    cli("delete", sweep)
    assert not folders(cli)


def test_failures_in_a_streak_mean_what_they_do_alone(either):
    path = sweep_file(either, "5) exit 3;; 7) mkdir failed && exit 75;; 9) gate;;", "timeout_s = 1")
    rows = either.rows("run", path, "-j", 1, "-o", "-")
    assert {int(it["x"]): it["verdict"] for it in rows if it["fits"] != "true"} == {5: "no_build", 9: "timed_out"}
    assert (len(rows), starts(either), folders(either)) == (40, sorted([*ALL, 7]), [])


def test_sweeps_of_the_same_designs_share_their_commands(either):
    sweeps = [either("submit", sweep_file(either)) for _ in range(2)]
    either.start("worker", "-j", 4)
    assert [squares(either, sweep) for sweep in sweeps] == [40, 40]
    assert set(starts(either)) == set(ALL) and len(starts(either)) <= len(ALL) + 1


def test_a_small_sweep_does_not_wait_for_all_streaks_of_a_large_one(either):
    large = either("submit", either.write("l.toml", command_sweep(f"sleep 0.05; {ANSWER}", 1000)))
    either.start("worker", "-j", 1)
    until(lambda: either.json("status", large)["rows"] > 1)
    small = either("submit", either.write("s.toml", command_sweep(ANSWER, 1)))
    before = either.json("status", large)["rows"]
    # A turn of 3 s and a last streak hold at most 100 of them.
    assert squares(either, small) == 1
    ended = either.json("trials", small)[0]["finished_at"]
    assert sum((it["finished_at"] or ended) < ended for it in either.json("trials", large)) < before + 150
