"""The Python interface. The package `deixis` exports the names that are public."""

from deixis.api.engines import loaded as _loaded  # noqa: F401
from deixis.api.queries import segment, select

__all__ = ["segment", "select"]
