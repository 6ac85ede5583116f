"""The memory to sweep 100 million points, export them as Parquet and reduce them to fronts. Needs 8 GB of disk."""

import tempfile
from pathlib import Path

from common import measured, sweep_of

# 100 designs on each of a million problems.
SWEEP = sweep_of(10**8)
STEPS = {
    "sweep": ["run", "sweep.toml"],
    "Parquet": ["export", "1", "--output", "all.parquet"],
    "fronts": ["export", "1", "--front", "--minimize", "total_s,alms", "--output", "front.parquet"],
    "best": ["export", "1", "--best", "--output", "best.parquet"],
}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        Path(name, "sweep.toml").write_text(SWEEP)
        for step, arguments in STEPS.items():
            usage = measured(*arguments, cwd=Path(name))
            print(f"{step}: {usage.megabytes:.0f} MB, {usage.seconds:.0f} s", flush=True)
        print(f"{Path(name, 'socsweep.db').stat().st_size / 1e8:.1f} bytes a point in the database")


if __name__ == "__main__":
    main()
