"""What Deixis asks of the models that a user passes as Python objects. Any of them may have a `name`, for the trace."""

from typing import TYPE_CHECKING, Protocol, runtime_checkable

from deixis.arrays import Floats, Mask, Pixels
from deixis.models.protocols import Encoding, Reply, Request

if TYPE_CHECKING:
    import supervision as sv


@runtime_checkable
class Detector(Protocol):
    """A function that finds objects by name."""

    def __call__(self, pixels: Pixels, noun: str, /) -> "sv.Detections":
        """The objects in an RGB array (height, width, 3), as boxes in its pixels, perhaps with scores and masks."""


@runtime_checkable
class Segmenter(Protocol):
    """Outlines whatever a box or a point indicates, as SAM does."""

    def encode(self, pixels: Pixels, /) -> Encoding:
        """Do the costly part, once for each view of the picture."""

    def decode(self, encoding: Encoding, prompts: Floats, /) -> tuple[Floats | Mask, Floats]:
        """Outline each of some boxes (N, 4) or points (N, 2), which are in the view's pixels.

        Returns:
            Masks that span the view at any resolution, as logits or booleans, and their quality from 0 to 1. There
            are three for each prompt, (N, 3, H, W) and (N, 3), or else one, (N, H, W) and (N,).
        """


@runtime_checkable
class Chat(Protocol):
    """A language model, with or without eyes."""

    def ask(self, request: Request, /) -> Reply | str:
        """Answer the last of the request's messages."""
