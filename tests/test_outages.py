"""A build is never lost or paid for twice. Each test counts the builds that were started as well as the rows."""

import contextlib
import os
import signal
import socket
import sqlite3
import threading
import time
from urllib.parse import urlsplit

import pytest
from conftest import gated_sweep, new_postgres, psql, squares, starts, until

LEASE = ["--lease-s", 3]
# Past the lease and past the pool's patience. SOCSWEEP_OUTAGE_S=70 is the slow way.
OUTAGE_S = int(os.environ.get("SOCSWEEP_OUTAGE_S", "13"))


class Link:
    """The network between one worker and Postgres."""

    def __init__(self, url):
        self.target, self.listener = urlsplit(url), socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self.target.port}/", f":{self.listener.getsockname()[1]}/")
        self.is_up, self.sockets, self.silenced = True, [], set()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while near := self.listener.accept()[0]:
                if not self.is_up:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self.target.port))
                self.sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if source not in self.silenced:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def cut(self):
        self.is_up = False
        for end in self.sockets:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def fall_silent(self):
        self.silenced.update(self.sockets)


@pytest.fixture
def link(cli):
    url, links = cli.env.setdefault("SOCSWEEP_DATABASE", new_postgres()), []
    yield lambda: links.append(Link(url)) or links[-1]
    for made in links:
        made.cut()
        made.listener.close()


def test_an_outage_loses_no_result_and_leaves_no_slot_idle(cli, link):
    sweep, network = cli("submit", gated_sweep(cli, 5)), link()
    cli.start("--database", network.url, "worker", "-j", 2, *LEASE)
    until(lambda: starts(cli) == [1, 2])
    network.cut()
    cli.write("gate-2", "")
    time.sleep(OUTAGE_S)
    network.is_up = True
    until(lambda: starts(cli) == [1, 2, 3])
    cli.write("gate-3", "")
    until(lambda: starts(cli) == [1, 2, 3, 4])
    time.sleep(2)
    assert starts(cli) == [1, 2, 3, 4]
    cli.write("gate-all", "")
    assert (squares(cli, sweep), starts(cli)) == (5, [1, 2, 3, 4, 5])


def test_the_first_worker_back_leaves_live_jobs_alone(cli, link):
    sweep, slow, quick = cli("submit", gated_sweep(cli, 1)), link(), link()
    cli.start("--database", slow.url, "worker", "--lease-s", 6)
    until(lambda: starts(cli) == [1])
    other = cli.start("--database", quick.url, "worker", "--lease-s", 6)
    until(lambda: "started" in other.log.read_text())
    time.sleep(1)
    for network in (slow, quick):
        network.cut()
    time.sleep(8)
    for network, pause in ((quick, 3), (slow, 4)):
        network.is_up = True
        time.sleep(pause)
    cli.write("gate-all", "")
    assert (squares(cli, sweep), starts(cli)) == (1, [1]) and "taking over" not in other.log.read_text()


def test_connections_that_die_in_silence_do_not_hang_the_queue(cli, link):
    sweep, network = cli("submit", gated_sweep(cli, 4)), link()
    cli.start("--database", network.url, "worker", "-j", 2, *LEASE)
    until(lambda: starts(cli) == [1, 2])
    network.fall_silent()
    cli.write("gate-all", "")
    assert (squares(cli, sweep), starts(cli)) == (4, [1, 2, 3, 4])


def test_a_rerun_after_kill_takes_over_running_and_finished_builds(either):
    first = either.start("run", gated_sweep(either, 3), "-j", 2)
    until(lambda: starts(either) == [1, 2])
    first.send_signal(signal.SIGKILL)
    first.wait()
    either.write("gate-1", "")
    until(lambda: list(either.folder.glob("socsweep-builds/*/status")))
    again = either.start("run", "s.toml", "-j", 2)
    until(lambda: starts(either) == [1, 2, 3])
    either.write("gate-all", "")
    assert (again.wait(), squares(either, 1), starts(either)) == (0, 3, [1, 2, 3])


@pytest.mark.parametrize("first", ["worker", "run"])
def test_resuming_a_running_sweep_starts_nothing_twice(either, first):
    name = gated_sweep(either, 3, "[search]\nparallel = 2")
    either.start("run", name) if first == "run" else either("submit", name)
    either.start("worker", "-j", 4)
    until(lambda: starts(either) == [1, 2])
    either("resume", 1)
    time.sleep(3)
    either.write("gate-all", "")
    assert (squares(either, 1), starts(either)) == (3, [1, 2, 3])


def test_a_waiting_measurement_stalls_nothing(cli):
    sweep = cli("submit", gated_sweep(cli, 3))
    cli.start("worker", "-j", 2)
    until(lambda: starts(cli) == [1, 2])
    measured = cli("submit", cli.write("m.toml", "workload = 'cordic'\nmode = 'measure'\n[measure]\nrepeats = 1"))
    time.sleep(1.5)
    cli.write("gate-2", "")
    until(lambda: starts(cli) == [1, 2, 3])
    cli("submit", cli.write("r.toml", "workload = 'rprop'"), "--wait")
    assert cli.json("status", measured)["rows"] == 0
    cli.write("gate-all", "")
    assert (squares(cli, sweep), cli.json("status", measured, "--wait")["rows"]) == (3, 1)


def test_a_planning_job_that_keeps_killing_its_worker_fails_its_sweep(cli):
    sweep = cli("submit", gated_sweep(cli, 1))
    cli("resume", sweep)
    # The queue adds one for each worker that dies with the job.
    sqlite3.connect(cli.folder / "socsweep.db").executescript("UPDATE Jobs SET attempts = 7 WHERE priority = 1000000")
    cli.start("worker")
    assert "choosing the next designs was given up" in cli.refused("status", sweep, "--wait", status=1)


def test_too_few_connections_are_named(cli, link):
    url, role = cli.env["SOCSWEEP_DATABASE"], f"few_{os.getpid()}"
    psql(url, f"CREATE ROLE {role} LOGIN; ALTER DATABASE {url.rsplit('/', 1)[1]} OWNER TO {role}")
    cli.env["SOCSWEEP_DATABASE"] = url.replace("postgres@", f"{role}@")
    sweep, worker = cli("submit", gated_sweep(cli, 1)), cli.start("worker")
    until(lambda: starts(cli) == [1])
    psql(url, f"ALTER ROLE {role} CONNECTION LIMIT 0")
    psql(url, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{role}'")
    cli.write("gate-all", "")
    until(lambda: "too many connections" in worker.log.read_text())
    psql(url, f"ALTER ROLE {role} CONNECTION LIMIT -1")
    assert (squares(cli, sweep), starts(cli)) == (1, [1])
