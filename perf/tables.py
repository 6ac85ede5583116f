"""The memory that the largest legal tables take, under a cap on address space, as a multiple of their size as CSV."""

import json
import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import requests
from common import BINARY, Usage, measured

CAP_BYTES = 4 << 30


def write(path: Path, rows: int, columns: int, highest: int) -> None:
    cells = np.random.default_rng(1).integers(0, highest, (rows, columns))
    table = pd.DataFrame(cells, columns=[f"c{at}" for at in range(columns)])
    table.assign(c0=range(rows)).to_csv(path, index=False)


def upload(folder: Path, table: str) -> Usage:
    command = [BINARY, "--log-json", "--database", f"served-{table}.db", "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr
            url, start = json.loads(server.stderr.readline())["fields"]["url"].rstrip("/"), time.perf_counter()
            requests.post(
                f"{url}/api/v1/measurements", files={"file": (table, (folder / table).read_bytes())}
            ).raise_for_status()
            peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]
            return Usage(time.perf_counter() - start, int(peak) / 1024)
        finally:
            server.kill()


def store(folder: Path, table: str) -> Usage:
    return measured("--database", f"stored-{table}.db", "import", table, cwd=folder)


def evaluate(folder: Path, table: str) -> Usage:
    (folder / "sweep.toml").write_text(f"[evaluator]\ntable = '{table}'\ninputs = ['c0', 'c1', 'c2']")
    return measured("--database", f"swept-{table}.db", "run", "sweep.toml", cwd=folder)


def main() -> None:
    jobs = [(upload, 70_000, 200, 10), (store, 200_000, 10, 100_000), (evaluate, 200_000, 5, 100_000)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write(folder / "tiny.csv", 2, 5, 10)
        for job, rows, columns, highest in jobs:
            write(folder / f"{job.__name__}.csv", rows, columns, highest)
        resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
        for job, rows, columns, _ in jobs:
            table = f"{job.__name__}.csv"
            idle, busy, size = job(folder, "tiny.csv"), job(folder, table), (folder / table).stat().st_size / 2**20
            print(
                f"{job.__name__} {rows:,} x {columns}, {size:.1f} MB: {busy.seconds:.1f} s and {busy.megabytes:.0f} MB, "
                f"{(busy.megabytes - idle.megabytes) / size:.1f} times the table over {idle.megabytes:.0f} MB idle"
            )


if __name__ == "__main__":
    main()
