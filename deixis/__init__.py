"""Deixis: an image and a phrase in, a mask and its reasoning out.

The names here are the public interface. Everything in the submodules may change.
"""

from deixis.api.evaluation import evaluate, run_batch
from deixis.api.protocols import Chat, Detector, Segmenter
from deixis.api.queries import open, segment, select
from deixis.errors import DeixisError, InputError, ModelError
from deixis.models.protocols import Encoding, Reply, Request
from deixis.outputs.result import Result
from deixis.review.sheet import Sheet
from deixis.version import VERSION

__version__ = VERSION

__all__ = [
    "Chat", "DeixisError", "Detector", "Encoding", "InputError", "ModelError", "Reply", "Request", "Result",
    "Segmenter", "Sheet", "evaluate", "open", "run_batch", "segment", "select",
]  # fmt: skip
