"""What the agent needs from a detector, and what a detector declares about itself."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

from deixis.arrays import Floats, Mask
from deixis.imagery.picture import Picture
from deixis.vocabulary.labels import Match

if TYPE_CHECKING:
    import supervision as sv

Effort = Literal["normal", "thorough", "desperate"]
"""How low a detector sets its bar. The last is only for a target that is known to be there."""


@dataclass(frozen=True)
class Traits:
    """What the agent may assume of a detector's candidates.

    Attributes:
        complete: It misses nothing, so looking again is pointless and its candidates are not doubted.
        final_outlines: Its outlines are the answer's, and SAM does not draw them again.
        tries_synonyms: It already looks for a noun under its other names.
        gives_chances: A score is the chance that a candidate is real. Other detectors' scores only rank.
        reads_nouns: It finds things by matching their name to pixels, so the features of the picture are at hand.
    """

    complete: bool = False
    final_outlines: bool = False
    tries_synonyms: bool = False
    gives_chances: bool = False
    reads_nouns: bool = False


class BaseDetector(Protocol):
    """Finds objects by name. A subclass needs only a `name` and `detect`.

    Attributes:
        labels: The classes that it knows, or None if it takes any noun.
    """

    name: str
    labels: Collection[str] | None = None
    traits: Traits = Traits()

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> "sv.Detections":
        """The candidates of these classes, as `candidates.make` builds them."""

    def relevance(self, picture: Picture, label: str) -> Floats | None:
        """A coarse map from 0 to 1, over the whole picture, of where it saw a class. Most detectors have none."""
        return None

    def margin(self, picture: Picture, label: str) -> Floats | None:
        """The relevance centred on its threshold: from -1 to 1, and positive where the class is taken to be."""
        return None

    def coverage(self, picture: Picture) -> Mask | None:
        """Where it knows the ground, if that is only a part of the picture."""
        return None

    def off_picture(self, picture: Picture, labels: Sequence[str], margin: float) -> list[tuple[Any, dict[str, Any]]]:
        """The shapes of these classes that lie wholly off the picture, up to so many pixels, with their columns."""
        return []

    def for_noun(self, noun: str) -> "BaseDetector":
        """Itself, or a helper that suits this noun better."""
        return self

    def to_search(self, match: Match) -> Match:
        """The labels to search for when a noun names these. A detector may join several into one."""
        return match


@dataclass(frozen=True)
class Route:
    """The detector for a noun, and those of its labels that the noun names."""

    detector: BaseDetector
    match: Match


class Router(Protocol):
    """Chooses the detector for each noun, and runs it."""

    def route(self, noun: str, picture: Picture) -> Route:
        """Who looks for a noun, and under which labels."""

    def detect(
        self, detector: BaseDetector, picture: Picture, labels: Sequence[str], effort: Effort
    ) -> "sv.Detections":
        """A detector's candidates for some of its labels."""
