"""Submits a sweep, waits for it and prints its best design. Usage: python3 api.py [URL]"""

import json
import os
import sys
import time
import urllib.parse
import urllib.request
from typing import Any

SERVER = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8080"


def call(path: str, body: object = None) -> Any:
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ.get('SOCSWEEP_TOKEN', '')}"}
    data = json.dumps(body).encode() if body else None
    with urllib.request.urlopen(urllib.request.Request(f"{SERVER}/api/v1{path}", data, headers)) as response:
        return json.load(response)


space = {"variant": ["kernel", "kernel_tanh"], "block_size": [4, 8, 16], "work_items": [2, 4]}
sweep = call("/sweeps", {"name": "from Python", "workload": "rprop", "space": space})
while sweep["status"] in ("queued", "running"):
    time.sleep(0.2)
    sweep = call(f"/sweeps/{sweep['id']}")

limits = urllib.parse.urlencode({"minimize": "total_s", "filter": "alms <= 80% and total_mw <= 3000"})
best = call(f"/sweeps/{sweep['id']}/best?{limits}")["rows"][0]
print(f"{best['variant']}, block size {best['block_size']}: {best['total_s']:.0f} s ({best['basis']})")
