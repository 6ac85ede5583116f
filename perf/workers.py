"""32 worker processes on Postgres with a command that sleeps 100 ms, as a share of the ideal throughput."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import BINARY, socsweep

WORKERS, SLEEP_S, REPEATS = 32, 0.1, 5
POINTS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
COMMAND = ["sh", "-c", f"echo '{{\"y\": 1}}'; exec sleep {SLEEP_S}"]


def share(seconds: float) -> str:
    return f"{POINTS * SLEEP_S / WORKERS / seconds:.1%}"


def xargs_seconds() -> float:
    start, command = time.perf_counter(), ["xargs", "-n", "1", "-P", str(WORKERS), *COMMAND]
    subprocess.run(command, input=b"x\n" * POINTS, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def sweep_seconds() -> tuple[float, float]:
    """From submission to the end, and to the start of the first trial. A new folder keeps the cache out of it."""
    time.sleep(2)
    with tempfile.TemporaryDirectory() as name:
        text = f"[evaluator]\ncommand = {json.dumps(COMMAND)}\n[space]\nx = {{ from = 1, to = {POINTS} }}\n"
        Path(name, "sweep.toml").write_text(text)
        sweep = json.loads(socsweep("submit", "sweep.toml", "--wait", "--json", cwd=Path(name)))
    assert socsweep("export", sweep["id"], "--filter", "y == 1").count("\n") == POINTS + 1
    first = min(trial["started_at"] for trial in json.loads(socsweep("trials", sweep["id"], "--json")))
    return (sweep["finished_at"] - sweep["created_at"]) / 1e3, (first - sweep["created_at"]) / 1e3


def main() -> None:
    os.environ["SOCSWEEP_DATABASE"] = os.environ["SOCSWEEP_TEST_POSTGRES"]
    socsweep("list")
    print(f"xargs, which stores nothing: {share(xargs_seconds())} of ideal")
    workers = [subprocess.Popen([BINARY, "worker", "-j", "1"], stderr=subprocess.DEVNULL) for _ in range(WORKERS)]
    try:
        time.sleep(6)
        seconds, waits = zip(*(sweep_seconds() for _ in range(REPEATS)), strict=True)
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.wait()
    print(f"socsweep: {share(statistics.median(seconds))} of ideal; each run: {', '.join(map(share, seconds))}")
    print(f"the first trial starts after {statistics.median(waits):.3f} s")


if __name__ == "__main__":
    main()
