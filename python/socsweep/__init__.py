"""A thin client of socsweep's REST API."""

from socsweep.client import Client
from socsweep.errors import Error, FieldError
from socsweep.sweep import Sweep

__all__ = ["Client", "Error", "FieldError", "Sweep"]
