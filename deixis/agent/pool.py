"""The candidates of one query."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from deixis.arrays import Floats
from deixis.detectors import candidates
from deixis.detectors.protocol import Traits
from deixis.geometry import iou
from deixis.imagery.patch import Patch

if TYPE_CHECKING:
    import supervision as sv

_SAME_BOX = 0.8


@dataclass(frozen=True)
class Candidate:
    """One object that may be the answer.

    Attributes:
        outline: The mask that its detector drew, if that drew one. It has a `geometry` if the user gave a shape.
        traits: Those of its detector, except that an outline which the user gave is always final.
        soundness: The chance that its outline is that of one whole object, and not of a part or of several.
        drawn: The VLM drew its box, either to correct a detector's or, if `unprompted`, where none had looked.
        columns: The attributes that it has in the user's file.
    """

    label: str
    xyxy: Floats
    score: float
    outline: Patch | None = None
    traits: Traits = Traits()  # noqa: RUF009  It is frozen.
    soundness: float = 1.0
    drawn: bool = False
    unprompted: bool = False
    columns: Mapping[str, Any] | None = None

    @property
    def is_final(self) -> bool:
        """Whether it has an outline that SAM does not draw again."""
        return self.outline is not None and self.traits.final_outlines


def listed(found: "sv.Detections", traits: Traits) -> list[Candidate]:
    """A detector's output, one candidate at a time."""
    final = replace(traits, final_outlines=True)
    fields = (
        candidates.labels_of(found),
        found.xyxy,
        candidates.scores_of(found).tolist(),
        candidates.patches_of(found),
        [final if kept else traits for kept in found.data["kept"]],
        candidates.soundness_of(found).tolist(),
        list(found.data["columns"]),
    )
    return [
        Candidate(label, xyxy, score, outline, own, soundness, columns=columns)
        for label, xyxy, score, outline, own, soundness, columns in zip(*fields, strict=True)
    ]


class Pool:
    """Candidates are only ever added, so an id, which is an index here, means one object throughout a query."""

    def __init__(self) -> None:
        self._all: list[Candidate] = []
        self._added_with: list[range] = []
        self._active: set[int] = set()
        self._rejected: set[int] = set()
        self._successors: dict[int, int] = {}
        self._numbers: dict[int, int] = {}
        self._last_number = 0
        self.fixed_chances: dict[int, float] = {}  # Chances of being real that a person's correction has fixed.

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, id: int) -> Candidate:
        return self._all[id]

    @property
    def active(self) -> frozenset[int]:
        """The ids that are in play: neither rejected, nor replaced by a later search."""
        return frozenset(self._active)

    @property
    def rejected(self) -> frozenset[int]:
        """The ids that a verifier has turned down."""
        return frozenset(self._rejected)

    def boxes(self, ids: Iterable[int]) -> Floats:
        """The boxes of some candidates, (N, 4)."""
        return np.array([self._all[id].xyxy for id in ids], float).reshape(-1, 4)

    def add(self, found: Sequence[Candidate], replaces: Sequence[int] = (), *, in_play: bool = True) -> list[int]:
        """Add candidates and return their ids. One that was rejected before stays out of play when found again."""
        ids = list(range(len(self), len(self) + len(found)))
        self._added_with += [range(len(self), len(self) + len(found))] * len(found)
        self._all += found
        self._active -= set(replaces)
        if in_play:
            refused = self.boxes(self._rejected if replaces else ())
            again = iou(self.boxes(ids)[:, None], refused).max(axis=1, initial=0) > _SAME_BOX
            self._active.update(id for id, seen in zip(ids, again, strict=True) if not seen)
        return ids

    def left_to_right(self, ids: Iterable[int]) -> list[int]:
        """Some candidates in the order in which they are marked, and in which a list of values names them."""
        return sorted(ids, key=lambda id: self._all[id].xyxy.tolist())

    def siblings(self, id: int) -> list[int]:
        """The candidates that were found together with this one and have its label, itself included."""
        return [other for other in self._added_with[id] if self._all[other].label == self._all[id].label]

    def succeed(self, old: int, new: int) -> None:
        """Let one candidate take another's place, and its mark."""
        self._successors[old], self._numbers[new] = new, self.number(old)

    def successor(self, id: int) -> int:
        """The candidate that has taken this one's place, or itself."""
        return self.successor(self._successors[id]) if id in self._successors else id

    def reject(self, ids: Iterable[int]) -> None:
        """Take candidates out of play."""
        self._rejected.update(ids)
        self._active -= self._rejected

    def restore_rejected(self) -> None:
        """Put the rejected candidates back in play, for when there must be an answer."""
        self._active |= self._rejected

    def number(self, id: int) -> int:
        """A candidate's mark. It keeps the number that it gets when it is first shown."""
        if id not in self._numbers:
            self._numbers[id] = self._last_number = self._last_number + 1
        return self._numbers[id]

    def marks(self) -> dict[int, int]:
        """The id behind each mark that is still in play."""
        return {number: id for id, number in self._numbers.items() if id in self._active}
