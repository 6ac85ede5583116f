"""The memory to sweep 100 million points, export them as Parquet and reduce them to fronts. Needs 12 GB of disk."""

import tempfile
from pathlib import Path

from common import measured, sweep_of

# 1,000 designs on each of 100,000 problems. The fronts of a million problems would pass the limit on their rows.
SWEEP = sweep_of(10**7, 'variant = "kernel_tanh"\ntanh_unit = "cordic"\ntanh_iterations = { from = 5, to = 24 }')
STEPS = {
    "sweep": ["run", "sweep.toml"],
    "Parquet": ["export", "1", "--output", "all.parquet"],
    "fronts": ["export", "1", "--front", "--minimize", "total_s,alms", "--output", "front.parquet"],
}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        Path(name, "sweep.toml").write_text(SWEEP)
        for step, arguments in STEPS.items():
            print(f"{step}: {measured(*arguments, cwd=Path(name)).megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
