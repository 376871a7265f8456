"""The Python interface. The package `deixis` exports the names that are public."""

from deixis.api.queries import segment, select

__all__ = ["segment", "select"]
