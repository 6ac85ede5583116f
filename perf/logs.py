"""The memory to export two columns of 3,000 rows, with 64 KB of log in each and without."""

import json
import tempfile
from pathlib import Path

from common import measured, socsweep


def main() -> None:
    for label, log_bytes in [("without logs", 0), ("with logs", 48_000)]:
        script = f"head -c {log_bytes} /dev/urandom | base64 >&2; echo '{{\"t\": 1}}'"
        with tempfile.TemporaryDirectory() as name:
            sweep = f"[evaluator]\ncommand = {json.dumps(['sh', '-c', script])}\n[space]\nx = {{ from = 1, to = 3000 }}"
            Path(name, "sweep.toml").write_text(sweep)
            socsweep("run", "sweep.toml", cwd=Path(name))
            peaks = [measured("export", 1, "--columns", "x,t", cwd=Path(name)).megabytes for _ in range(5)]
            print(f"{label}: {min(peaks):.0f} to {max(peaks):.0f} MB")


if __name__ == "__main__":
    main()
