"""32 worker processes on Postgres with a command that sleeps 100 ms, as a share of the ideal throughput."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import BINARY, socsweep

WORKERS, SLEEP_S = 32, 0.1
POINTS = int(sys.argv[1]) if len(sys.argv) > 1 else 6400


def main() -> None:
    os.environ["SOCSWEEP_DATABASE"] = os.environ["SOCSWEEP_TEST_POSTGRES"]
    socsweep("list")
    workers = [subprocess.Popen([BINARY, "worker", "-j", "1"], stderr=subprocess.DEVNULL) for _ in range(WORKERS)]
    try:
        time.sleep(8)
        with tempfile.TemporaryDirectory() as name:
            Path(name, "sweep.toml").write_text(
                f"[evaluator]\ncommand = ['sh', '-c', 'echo {{\\\"y\\\": 1}}; exec sleep {SLEEP_S}']\n"
                f"[space]\nx = {{ from = 1, to = {POINTS} }}\n"
            )
            sweep = json.loads(socsweep("submit", "sweep.toml", "--wait", "--json", cwd=Path(name)))
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.wait()
    assert socsweep("export", sweep["id"], "--filter", "y == 1").count("\n") == POINTS + 1
    seconds = (sweep["finished_at"] - sweep["created_at"]) / 1e3
    print(f"{POINTS / seconds:.0f} points/s, {POINTS * SLEEP_S / WORKERS / seconds:.1%} of ideal")


if __name__ == "__main__":
    main()
