"""Drives a search from Python, after `pip install ./python`. Usage: python3 search.py [URL]"""

import os
import sys

import socsweep


def build(lanes: int, unroll: int) -> dict[str, float] | None:
    """Put your own build here. These formulas are made up, and stand in for one."""
    luts = 900 + 130 * lanes * unroll + 400 * lanes
    return {"time_ms": 2 + 800 / (lanes * unroll**0.8), "luts": luts} if luts < 20_000 else None


client = socsweep.Client(sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8080", os.getenv("SOCSWEEP_TOKEN"))
sweep = client.submit(
    {
        "name": "my filter",
        "evaluator": {"manual": True},
        "space": {"lanes": [1, 2, 4, 8, 16], "unroll": [1, 2, 4, 8, 16, 32]},
        "search": {"budget": 12, "minimize": ["time_ms", "luts"]},
    }
)
while designs := sweep.ask(2):
    for design in designs:
        results = build(design["lanes"], design["unroll"])
        if results:
            sweep.tell(design["trial"], **results)
        else:
            sweep.tell(design["trial"], failed="does not fit")
print(sweep.results(front=True)[["lanes", "unroll", "time_ms", "luts"]])
