"""What the server refuses, and why."""

from collections.abc import Sequence
from typing import NamedTuple


class FieldError(NamedTuple):
    field: str
    message: str


class Error(Exception):
    """`errors` has every bad field; `field` and `cause` are those of the first.

    `status` is the HTTP status, or None if the server did not answer or the sweep itself failed.
    """

    def __init__(self, detail: str, status: int | None = None, errors: Sequence[FieldError] = ()) -> None:
        super().__init__(detail)
        self.status = status
        self.errors = list(errors)
        self.field: str | None = errors[0].field if errors else None
        self.cause: str = errors[0].message if errors else detail
