"""Injects faults into a server and its workers. SOCSWEEP_FAULTS sets how many, on each database."""

import itertools
import json
import os
import random
import signal
import sqlite3
import subprocess
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from conftest import ANSWER, THESIS, command_sweep, new_postgres, psql, squares, starts, until

FAULTS = int(os.environ.get("SOCSWEEP_FAULTS", "12"))
# A command's parent is its job's script, whose parent is the worker.
WORKER = "$(cut -d ' ' -f 4 /proc/$PPID/stat)"
LEASE = ["--lease-s", 3]
SWEEPS = [
    "workload = 'rprop'\n[space]\nhidden1 = { from = 1, to = 500 }\nhidden2 = { from = 1, to = 400 }",
    command_sweep(f"echo $x >> starts; sleep 0.2; {ANSWER}", 40),
    command_sweep(f"echo $x >> starts; sleep 0.2; {ANSWER}", 99)
    + "[search]\nstrategy = 'guided'\nbudget = 16\nminimize = 'y'",
]


@pytest.fixture
def small_disk():
    """A real file system of 150 MB."""
    if os.geteuid() != 0 and "CI" not in os.environ:
        pytest.skip("only root can mount a small disk to fill")
    as_root, folder = [] if os.geteuid() == 0 else ["sudo"], tempfile.mkdtemp()
    subprocess.run([*as_root, "mount", "-t", "tmpfs", "-o", "size=150m,mode=777", "tmpfs", folder], check=True)
    yield Path(folder)
    subprocess.run([*as_root, "umount", "--lazy", folder], check=True)
    os.rmdir(folder)


def postgres_on(disk):
    server, space = os.environ["SOCSWEEP_TEST_POSTGRES"], disk / "space"
    space.mkdir(mode=0o700)
    owner = Path(os.environ["SOCSWEEP_TEST_PG_CTL"]).parent.stat()
    os.chown(space, owner.st_uid, owner.st_gid)
    psql(server, f"CREATE TABLESPACE small LOCATION '{space}'")
    return new_postgres("TABLESPACE small")


@pytest.fixture(params=["sqlite", "postgres"])
def cramped(request, cli, small_disk):
    url = cli.env["SOCSWEEP_DATABASE"] = (
        postgres_on(small_disk) if request.param == "postgres" else str(small_disk / "s.db")
    )
    yield cli
    cli.stop()
    if request.param == "postgres":
        for statement in (f"DROP DATABASE {url.rsplit('/', 1)[1]} WITH (FORCE)", "DROP TABLESPACE small"):
            psql(os.environ["SOCSWEEP_TEST_POSTGRES"], statement)


class Cluster:
    def __init__(self, cli, disk):
        self.cli, self.disk, self.draw, self.thaws = cli, disk, random.Random(1), []
        self.commands = [["serve", "--listen", "127.0.0.1:0", "-j", 1], ["worker", "-j", 2], ["worker", "-j", 2]]
        self.processes = [cli.start(*command, *LEASE) for command in self.commands]

    def revive(self):
        for at, process in enumerate(self.processes):
            if process.poll() is not None:
                self.processes[at] = self.cli.start(*self.commands[at], *LEASE)

    def kill_server(self):
        self.processes[0].kill()

    def kill_worker(self):
        self.draw.choice(self.processes[1:]).kill()

    def freeze_worker(self):
        worker = self.draw.choice(self.processes[1:])
        worker.send_signal(signal.SIGSTOP)
        self.thaws.append(threading.Timer(5, worker.send_signal, [signal.SIGCONT]))
        self.thaws[-1].start()

    def restart_postgres(self):
        restart = ["restart", "-m", self.draw.choice(["fast", "immediate"]), "-l", "/dev/null"]
        subprocess.run([os.environ["SOCSWEEP_TEST_PG_CTL"], *restart], check=True)

    def fill_disk(self):
        with pytest.raises(OSError, match="No space"), (self.disk / "filler").open("wb", buffering=0) as filler:
            for _ in range(1000):
                filler.write(bytes(1 << 20))
        time.sleep(self.draw.choice([0.5, 2]))
        (self.disk / "filler").unlink()


def test_no_fault_loses_or_repeats_a_row(cramped, small_disk):
    cli, serial, tally = cramped, itertools.count(), Counter()
    expected = [cli("--database", "calm.db", "run", cli.write("s.toml", text), "-j", 8, "-o", "-") for text in SWEEPS]
    cluster, is_postgres = Cluster(cli, small_disk), cli.env["SOCSWEEP_DATABASE"].startswith("postgres")

    def answer(*arguments):
        return until(lambda: (done := cli.attempt(*arguments)).returncode == 0 and [done.stdout.strip()])[0]

    def submit(kind):
        # A new folder each time, so that no answer comes from the command cache.
        name = cli.write(f"{next(serial)}/s.toml", SWEEPS[kind])
        return answer("submit", name, "--idempotency-key", name)

    def check(live, then):
        cluster.revive()
        for sweep in json.loads(answer("list", "--json")):
            key = str(sweep["id"])
            if sweep["status"] == "failed":
                assert "attempts" in sweep["error"]
                tally["resumed"] += 1
                cli.attempt("resume", key)
            elif sweep["status"] == "done" and key in live:
                kind = live.pop(key)
                assert answer("export", key) == expected[kind]
                tally["sweeps compared"] += 1
                cli.attempt("delete", key)
                if is_postgres:
                    # Crashes reset autovacuum's counts, so deleted rows would fill the small disk for good.
                    psql(cli.env["SOCSWEEP_DATABASE"], "VACUUM chunks")
                live.update(then(kind))
        return not live

    live = {submit(kind): kind for kind in range(len(SWEEPS))}
    faults = [cluster.kill_worker, cluster.fill_disk, cluster.freeze_worker, cluster.kill_server]
    faults += [cluster.restart_postgres] if is_postgres else []
    for fault in itertools.islice(itertools.cycle(faults), FAULTS):
        time.sleep(cluster.draw.uniform(0, 0.6))
        fault()
        tally[fault.__name__] += 1
        if fault == cluster.kill_server:
            check(live, lambda kind: {submit(kind): kind})
        cluster.revive()
    until(lambda: check(live, lambda _: {}), 300)
    print(dict(tally))
    started = [path.read_text().split() for path in cli.folder.glob("*/starts")]
    assert len(started) >= 2 and all(len(designs) == len(set(designs)) for designs in started)
    assert not any("panicked" in process.log.read_text() for process in cli.processes)


def test_a_dead_workers_job_is_taken_over_with_default_settings(cli):
    sweep = cli("submit", cli.write("s.toml", command_sweep(f"echo $x >> starts; kill -9 {WORKER}; {ANSWER}", 1)))
    assert cli.start("worker").wait() == -signal.SIGKILL
    cli.start("worker")
    assert (squares(cli, sweep), starts(cli)) == (1, [1])


def test_a_batch_that_always_crashes_fails_alone(either):
    sweep = either(
        "submit",
        either.write("s.toml", command_sweep(f"[ $x = 2 ] && [ ! -e fixed ] && kill -9 {WORKER} 0; {ANSWER}", 5)),
    )
    workers = [either.start("worker", "-j", 3, *LEASE)]

    def has_ended(status):
        if workers[-1].poll() is not None:
            workers.append(either.start("worker", "-j", 3, *LEASE))
        return either.json("status", sweep)["status"] == status

    until(lambda: has_ended("failed"))
    assert "1 of 5 batches failed" in either.json("status", sweep)["error"]
    assert [row["x"] for row in either.rows("export", sweep)] == ["1", "3", "4", "5"]
    either.write("fixed", "")
    assert either.json("resume", sweep, "--wait")["rows"] == 5


def test_deleting_a_running_sweep_leaves_nothing(cli):
    sweep = cli(
        "submit", cli.write("s.toml", command_sweep(f"[ $x -gt 2 ] && echo $$ > pid && sleep 999; {ANSWER}", 9))
    )
    cli.start("worker", "-j", 1)
    pid = until(lambda: (cli.folder / "pid").exists() and (cli.folder / "pid").read_text().strip())
    cli("delete", sweep)
    until(lambda: not Path("/proc", pid).exists())
    database = sqlite3.connect(cli.folder / "socsweep.db")
    assert [
        database.execute(f"SELECT COUNT(*) FROM {t}").fetchone()[0] for t in ("sweeps", "batches", "chunks", "Jobs")
    ] == [0] * 4


def test_a_worker_leaves_another_model_versions_sweep_alone(cli):
    sweep = cli("submit", THESIS)
    sqlite3.connect(cli.folder / "socsweep.db").executescript(
        """UPDATE sweeps SET recipe_json = json_set(recipe_json, '$.model_version', 0)"""
    )
    cli("resume", sweep)
    cli.start("worker")
    cli("submit", THESIS, "--wait")
    assert (cli.json("status", sweep)["queue"], cli.json("status", sweep)["rows"]) == ("model/v0", 0)
