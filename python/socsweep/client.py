"""A server and its sweeps."""

from socsweep.connection import Connection
from socsweep.sweep import Spec, Sweep, document


class Client:
    def __init__(self, url: str, token: str | None = None) -> None:
        self._connection = Connection(url, token)

    def submit(self, spec: Spec) -> Sweep:
        """Starts a sweep from a dict, the text of a sweep file, or its `Path`."""
        return Sweep(self._connection, self._connection.send("POST", "/sweeps", document(spec)).json()["id"])

    def sweep(self, id: int) -> Sweep:
        """A sweep that the server has already."""
        return Sweep(self._connection, self._connection.send("GET", f"/sweeps/{int(id)}").json()["id"])
