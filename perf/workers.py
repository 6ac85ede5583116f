"""What a trial costs on each database: trivial commands beside `xargs`, and 32 workers as a share of their ideal."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import BINARY, socsweep

REPEATS, SLOTS, TRIVIAL_POINTS = 3, os.cpu_count() or 1, 500
WORKERS, SLEEP_S, SLEEPING_POINTS = 32, 0.1, 1000
TRIVIAL = ["sh", "-c", "echo '{\"y\": 1}'"]
SLEEPING = ["sh", "-c", f"{TRIVIAL[2]}; exec sleep {SLEEP_S}"]
# The least that lets a command outlive whoever started it: a shell that keeps its output and its status.
KEPT = ["sh", "-c", '(exec "$@") > "$0/$$.out" 2> "$0/$$.err"; echo $? > "$0/$$.status"']


def busy_seconds() -> float:
    """Of the whole machine, so that Postgres and the commands count."""
    user, nice, system, _, _, interrupts, soft = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + interrupts + soft) / os.sysconf("SC_CLK_TCK")


def cost(work: Callable[[], object]) -> tuple[float, float]:
    """The median wall and processor seconds."""
    runs = []
    for _ in range(REPEATS):
        start, busy = time.perf_counter(), busy_seconds()
        work()
        runs.append((time.perf_counter() - start, busy_seconds() - busy))
    wall, processor = map(statistics.median, zip(*runs, strict=True))
    return wall, processor


def xargs(command: list[str], points: int, slots: int) -> None:
    words = ["xargs", "-n", "1", "-P", str(slots), *command]
    subprocess.run(words, input=b"x\n" * points, stdout=subprocess.DEVNULL, check=True)


def sweep(command: list[str], points: int, *how: object) -> None:
    """A new folder keeps the cache out of it."""
    with tempfile.TemporaryDirectory() as name:
        text = f"[evaluator]\ncommand = {json.dumps(command)}\n[space]\nx = {{ from = 1, to = {points} }}\n"
        Path(name, "sweep.toml").write_text(text)
        number = socsweep(*how, "sweep.toml", cwd=Path(name)).strip()
    assert json.loads(socsweep("status", number, "--json"))["rows"] == points


def trivial() -> None:
    peer, _ = cost(lambda: xargs(TRIVIAL, TRIVIAL_POINTS, SLOTS))
    with tempfile.TemporaryDirectory() as folder:
        floor, _ = cost(lambda: xargs([*KEPT, folder, *TRIVIAL], TRIVIAL_POINTS, SLOTS))
    print(f"  floor: {floor / peer:.1f} times xargs")
    wall, processor = cost(lambda: sweep(TRIVIAL, TRIVIAL_POINTS, "run", "-j", SLOTS))
    each = 1e3 * processor / TRIVIAL_POINTS
    print(f"  trivial: {wall:.2f} s, {wall / peer:.1f} times xargs, {each:.1f} ms of processor time a trial")


def sleeping() -> None:
    ideal = SLEEPING_POINTS * SLEEP_S / WORKERS
    peer, _ = cost(lambda: xargs(SLEEPING, SLEEPING_POINTS, WORKERS))
    workers = [subprocess.Popen([BINARY, "worker", "-j", "1"], stderr=subprocess.DEVNULL) for _ in range(WORKERS)]
    try:
        time.sleep(6)
        wall, processor = cost(lambda: sweep(SLEEPING, SLEEPING_POINTS, "submit", "--wait"))
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.wait()
    each = 1e3 * processor / SLEEPING_POINTS
    print(f"  {WORKERS} workers: {ideal / wall:.0%} of the ideal (xargs {ideal / peer:.0%}), {each:.1f} ms a trial")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, url in [("SQLite", f"{folder}/workers.db"), ("Postgres", os.environ["SOCSWEEP_TEST_POSTGRES"])]:
            os.environ["SOCSWEEP_DATABASE"] = url
            socsweep("list")
            print(name)
            trivial()
            sleeping()


if __name__ == "__main__":
    main()
