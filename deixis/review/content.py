"""What a sheet is about, before it is worded or drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from deixis.arrays import Floats, Ints
from deixis.detectors.change.pair import showing, state_on
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.vocabulary.dates import State

Kind = Literal["objects", "outlines", "gaps", "points"]


@dataclass(frozen=True, eq=False)
class SheetContent:
    """What a sheet is about, in the picture's pixels.

    Attributes:
        window: The part of the picture that the question is about.
        patches: The outlines that it shows.
        ids: The candidate that each of them belongs to.
    """

    kind: Kind
    noun: str
    picture: Picture
    window: Ints
    patches: Sequence[Patch] = ()
    ids: Sequence[int] = ()
    points: Floats = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def state(self) -> State | None:
        """The state that it asks about, if its noun compares two dates."""
        return state_on(self.picture, self.noun)

    @property
    def dates(self) -> list[Picture]:
        """The pictures that it shows side by side, the earlier first. An outline is judged on its own date alone."""
        if self.state and self.picture.earlier and self.kind != "outlines":
            return [self.picture.earlier.picture, self.picture]
        return [showing(self.picture, self.noun)]

    @property
    def owners(self) -> list[int]:
        """For each outline, the number of its object on the sheet, from 0."""
        numbers = {id: number for number, id in enumerate(dict.fromkeys(self.ids))}
        return [numbers[id] for id in self.ids]
