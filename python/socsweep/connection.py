"""Sends requests, and turns refusals into errors."""

import json
from typing import Any

import requests

from socsweep.errors import Error, FieldError

# To connect. An answer may take long, as that of a large export does.
CONNECT_TIMEOUT_S = 30


def plain(value: Any) -> Any:
    """numpy's scalars and arrays, and ranges, as JSON takes them."""
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be sent")


class Connection:
    def __init__(self, url: str, token: str | None) -> None:
        self.url = url.rstrip("/")
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def send(self, method: str, path: str, body: object = None, **query: Any) -> requests.Response:
        """A text is sent as TOML, and any other body as JSON."""
        kind, text = ("toml", body) if isinstance(body, str) else ("json", json.dumps(body, default=plain))
        try:
            response = requests.request(
                method,
                f"{self.url}/api/v1{path}",
                params=query,
                data=None if body is None else text.encode(),
                headers={**self.headers, "Content-Type": f"application/{kind}"},
                timeout=(CONNECT_TIMEOUT_S, None),
            )
        except requests.RequestException as error:
            raise Error(f"{self.url} does not answer: {error}") from error
        if response.ok:
            return response
        if response.headers.get("Content-Type") != "application/problem+json":
            raise Error(f"{self.url} answered {response.status_code} {response.reason}", response.status_code)
        problem = response.json()
        faults = [FieldError(fault["field"], fault["message"]) for fault in problem["errors"]]
        raise Error(problem["detail"], response.status_code, faults)
