"""Each dashboard view of a million points, as a share of the time to export them as CSV."""

import json
import statistics
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from common import BINARY, socsweep, sweep_of

VIEWS = {
    "comparison": "chart.json?kind=line",
    "scatter with front": "chart.json?kind=scatter",
    "scatter of all problems": "chart.json?kind=scatter&all_problems=true",
    "heat map": "chart.json?kind=heatmap",
    "breakdown": "chart.json?kind=breakdown",
    "importance": "chart.json?kind=importance",
    "parallel coordinates": "sample?columns=variant,block_size,hidden1,hidden2,patterns,alms,total_s",
    "table, filtered and sorted": "results?sort=-speedup&filter=alms%3C%3D80%25&limit=50",
    "best design": "best?filter=alms%3C%3D80%25&limit=50",
    "one design": "designs/5",
}


def seconds(url: str) -> float:
    start = time.perf_counter()
    with urllib.request.urlopen(url) as response:
        while response.read(1 << 20):
            pass
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "sweep.toml").write_text(sweep_of(10**6))
        socsweep("run", "sweep.toml", cwd=folder)
        command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--log-json"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                base = json.loads(server.stderr.readline())["fields"]["url"] + "api/v1/sweeps/1/"
                first = seconds(base + VIEWS["comparison"])
                export = statistics.median(seconds(base + "results.csv") for _ in range(5))
                print(f"CSV export: {export * 1e3:.0f} ms")
                print(f"first view, which loads the sweep: {first * 1e3:.0f} ms, {first / export:.3f}")
                for view, path in VIEWS.items():
                    own = statistics.median(seconds(base + path) for _ in range(7))
                    print(f"{view}: {own * 1e3:.0f} ms, {own / export:.3f}")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
