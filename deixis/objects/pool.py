"""The numbers by which one query knows the store's objects: ids in the trace, and marks on pictures."""

from collections.abc import Iterable, Sequence

import numpy as np

from deixis.arrays import Floats
from deixis.objects.candidate import Candidate


class Pool:
    """Candidates are only ever added, so an id, which is an index here, means one object throughout a query.

    Attributes:
        fixed_chances: The chance that each is real, where that no longer follows from the detector's scores.
    """

    def __init__(self) -> None:
        self._all: list[Candidate] = []
        self._as_found: dict[int, Candidate] = {}
        self._added_with: list[range] = []
        self._active: set[int] = set()
        self._rejected: set[int] = set()
        self._numbers: dict[int, int] = {}
        self._last_number = 0
        self.fixed_chances: dict[int, float] = {}

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, id: int) -> Candidate:
        return self._all[id]

    def as_found(self, id: int) -> Candidate:
        """A candidate as it was before any verdict."""
        return self._as_found.get(id, self._all[id])

    @property
    def active(self) -> frozenset[int]:
        """The ids that are in play: neither rejected, nor replaced by a later search."""
        return frozenset(self._active)

    @property
    def rejected(self) -> frozenset[int]:
        """The ids that a verdict has taken out of play."""
        return frozenset(self._rejected)

    def boxes(self, ids: Iterable[int]) -> Floats:
        """The boxes of some candidates, (N, 4)."""
        return np.array([self._all[id].xyxy for id in ids], float).reshape(-1, 4)

    def add(self, found: Sequence[Candidate], replaces: Sequence[int] = (), *, in_play: bool = True) -> list[int]:
        """Add candidates, perhaps in place of those of an earlier search, and return their ids."""
        ids = range(len(self), len(self) + len(found))
        self._added_with += [ids] * len(found)
        self._all += found
        self._active.difference_update(replaces)
        self._active.update(ids if in_play else ())
        self.fixed_chances |= {id: each.chance for id, each in zip(ids, found, strict=True) if each.chance is not None}
        return list(ids)

    def restate(self, id: int, candidate: Candidate) -> None:
        """Put a candidate in play as the verdicts now have it."""
        self._as_found.setdefault(id, self._all[id])
        self._all[id] = candidate
        self._active.add(id)
        self._rejected.discard(id)
        if candidate.chance is None:
            self.fixed_chances.pop(id, None)
        else:
            self.fixed_chances[id] = candidate.chance

    def reject(self, ids: Iterable[int]) -> None:
        """Take candidates out of play."""
        self._rejected.update(ids)
        self._active -= self._rejected

    def left_to_right(self, ids: Iterable[int]) -> list[int]:
        """Some candidates in the order in which they are marked, and in which a list of values names them."""
        return sorted(ids, key=lambda id: self._all[id].xyxy.tolist())

    def siblings(self, id: int) -> list[int]:
        """The candidates that were found together with this one and have its label, itself included."""
        return [other for other in self._added_with[id] if self._all[other].label == self._all[id].label]

    def succeed(self, old: int, new: int) -> None:
        """Let one candidate take over the mark of another, whose place it takes."""
        if old in self._numbers:
            self._numbers.setdefault(new, self._numbers[old])

    def number(self, id: int) -> int:
        """A candidate's mark. It keeps the number that it gets when it is first shown."""
        if id not in self._numbers:
            self._numbers[id] = self._last_number = self._last_number + 1
        return self._numbers[id]

    def marks(self) -> dict[int, int]:
        """The id behind each mark that is still in play."""
        return {number: id for id, number in self._numbers.items() if id in self._active}
