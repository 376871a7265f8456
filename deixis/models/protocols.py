"""What the tools need from a model. Real adapters and the tests' scripted models both fit these."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from deixis.arrays import Floats, Pixels


@dataclass(frozen=True)
class Encoding:
    """One view's features, and the size in pixels of the view they came from."""

    features: tuple[Floats, ...]
    size_wh: tuple[int, int]


class SegmenterModel(Protocol):
    """Outlines whatever a point or a box indicates."""

    name: str

    def encode(self, pixels: Pixels) -> Encoding:
        """The costly part, once for each view."""

    def decode(self, encoding: Encoding, prompts: Floats) -> tuple[Floats, Floats]:
        """Mask logits (N, 3, S, S) and their quality (N, 3), for points (N, 2) or boxes (N, 4)."""


class Features(Protocol):
    """Says how alike things look."""

    name: str
    patch: int

    def embed(self, images: Sequence[Pixels]) -> tuple[Floats, Floats]:
        """Class tokens (N, D) and patch tokens (N, rows, columns, D)."""


class ImageMatcher(Protocol):
    """Turns squares of `side` pixels into vectors that can be compared with those of words."""

    name: str
    side: int

    def embed(self, images: Sequence[Pixels]) -> tuple[Floats, Floats]:
        """Unit vectors for the whole images (N, D), and for their patches (N, rows, columns, D)."""


class TextEmbedder(Protocol):
    """Turns texts into vectors."""

    name: str

    def embed(self, texts: Sequence[str]) -> Floats:
        """One unit vector for each text."""


class RegionText(Protocol):
    """Says how well names suit crops."""

    name: str

    def score(self, crops: Sequence[Pixels], names: Sequence[str]) -> Floats:
        """Logits (crops, names), comparable along a row."""


@dataclass(frozen=True)
class Call:
    """A model's request to run a tool. `arguments` is its own JSON text, not yet checked."""

    name: str
    arguments: str
    id: str = ""


@dataclass(frozen=True)
class Message:
    """One turn of a conversation. A `tool` turn answers the call with the id `answers`."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    image: Pixels | None = None
    calls: tuple[Call, ...] = ()
    answers: str = ""


@dataclass(frozen=True)
class Request:
    """What to ask.

    Attributes:
        tools: Function schemas that the model may call.
        schema: A JSON schema that the reply must follow.
        odds: Also return the likeliest first tokens.
        opening: A regular expression. A reply that starts with it has answered, even if it is then cut off.
    """

    messages: Sequence[Message]
    max_tokens: int
    tools: Sequence[dict[str, Any]] = ()
    schema: dict[str, Any] | None = None
    odds: bool = False
    opening: str | None = None


@dataclass(frozen=True)
class Reply:
    """What came back. `odds` maps first tokens to probabilities, where the model gives them."""

    text: str
    calls: tuple[Call, ...] = ()
    odds: Mapping[str, float] = field(default_factory=dict)
    tokens_in: int = 0
    tokens_out: int = 0


class ChatModel(Protocol):
    """A language model, with or without eyes."""

    name: str

    def ask(self, request: Request) -> Reply:
        """One reply. A broken model raises `ModelError`; a poor answer is still an answer."""
