"""Deixis: an image and a phrase in, a mask and its reasoning out.

The names here are the public interface. Everything in the submodules may change.
"""

from deixis.api import segment, select
from deixis.errors import DeixisError, InputError, ModelError
from deixis.outputs.result import Result

__all__ = ["DeixisError", "InputError", "ModelError", "Result", "segment", "select"]
