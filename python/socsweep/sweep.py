"""One sweep: its state, its results and its trials."""

import io
import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import requests

from socsweep.connection import Connection
from socsweep.errors import Error, FieldError

Record = dict[str, Any]
Spec = Mapping[str, Any] | str | Path
# A trial's number, what `ask` gave, or the knobs of a design that nobody asked for.
Trial = int | Mapping[str, Any]


def document(spec: Spec) -> Record | str:
    if isinstance(spec, Path):
        return spec.read_text(encoding="utf-8-sig")
    return spec if isinstance(spec, str) else dict(spec)


class Sweep:
    def __init__(self, connection: Connection, id: int) -> None:
        self._connection = connection
        self.id = id

    def __repr__(self) -> str:
        return f"<sweep {self.id} on {self._connection.url}>"

    def _send(self, method: str, path: str, body: object = None, **query: Any) -> requests.Response:
        return self._connection.send(method, f"/sweeps/{self.id}{path}", body, **query)

    def status(self) -> Record:
        return dict(self._send("GET", "").json())

    def progress(self) -> Record:
        """The counts of trials, the front, and whether it still moves."""
        return dict(self._send("GET", "/progress").json())

    def wait(self, timeout: float = math.inf) -> "Sweep":
        """Returns once the sweep is done. Raises `Error` if it cannot finish, and `TimeoutError` after `timeout` s."""
        deadline, pause = time.monotonic() + timeout, 0.05
        while (state := self.status())["status"] != "done":
            if state["status"] in ("failed", "cancelled") or state.get("blocked"):
                cause, field = state["error"] or state["status"], state["error_field"]
                raise Error(f"sweep {self.id}: {cause}", None, [FieldError(field, cause)] if field else [])
            if time.monotonic() >= deadline:
                raise TimeoutError(f"sweep {self.id} is still {state['status']}")
            time.sleep(max(0, min(pause, deadline - time.monotonic())))
            pause = min(1.5 * pause, 2)
        return self

    def results(self, **query: Any) -> pd.DataFrame:
        """Every row. Takes the API's options, such as `filter="luts < 5000"` and `front=True`."""
        options = {name: str(value).lower() if isinstance(value, bool) else value for name, value in query.items()}
        return pd.read_parquet(io.BytesIO(self._send("GET", "/results.parquet", **options).content))

    def trials(self) -> pd.DataFrame:
        """Every trial, pending and abandoned ones too."""
        return pd.DataFrame(self._send("GET", "/trials").json())

    def ask(self, n: int = 1) -> list[Record]:
        """Up to `n` designs, each with `trial`, its knobs and what is expected. None once the budget is spent."""
        return list(self._send("POST", "/ask", {"count": n}).json())

    def tell(self, trial: Trial, /, **results: Any) -> Record:
        """Records or corrects a trial's results. `failed="why"` and `abandon=True` stand in their place."""
        body: Record = {key: results.pop(key) for key in ("failed", "abandon") if key in results}
        if isinstance(body.get("failed"), bool):
            body["failed"] = "the build failed" if body["failed"] else None
        for name, value in results.items():
            if isinstance(value, float) and not math.isfinite(value):
                cause = f'is {value}; for a build that gave no number, use failed="why"'
                raise Error(f"{name}: {cause}", None, [FieldError(name, cause)])
        if isinstance(trial, Mapping) and "trial" not in trial:
            path, body["design"] = "/trials", dict(trial)
        else:
            path = f"/trials/{int(trial['trial'] if isinstance(trial, Mapping) else trial)}"
        return dict(self._send("POST", path, {"results": results, **body}).json()["trials"][0])

    def extend(self, spec: Spec) -> "Sweep":
        """Widens the space or raises the budget. A new knob's old value goes under `was`."""
        self._send("POST", "/extend", document(spec))
        return self
