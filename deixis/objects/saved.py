"""The objects as they stood at the end of a query. This is the format of `store.json`, which a replay reads."""

from dataclasses import asdict, replace
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from deixis.detectors.protocol import Traits
from deixis.objects.candidate import Candidate
from deixis.objects.stored_outline import StoredOutline
from deixis.objects.verdicts import Edges
from deixis.vocabulary.dates import State

FILE_NAME = "store.json"


def plain(columns: Any) -> Any:
    """A user's columns as JSON holds them."""
    return to_jsonable_python(columns, inf_nan_mode="null", bytes_mode="base64", fallback=str)


class SavedObject(BaseModel):
    """The fields of a `Candidate`, in the picture's pixels. `final` is its trait `final_outlines`."""

    xyxy: Edges
    score: float
    outline: StoredOutline | None = None
    final: bool = False
    mask_quality: float = 1.0
    columns: dict[str, Any] | None = None
    chance: float | None = None
    checked_by: str | None = None
    redrawn: bool = False
    mask: StoredOutline | None = None
    change: State | None = None

    @classmethod
    def of(cls, found: Candidate) -> "SavedObject":
        """A candidate. Its `mask` is left out where that is its final outline."""
        mask = None if found.is_final and found.mask is found.outline else found.mask
        return cls.model_construct(
            xyxy=tuple(found.xyxy.tolist()),
            score=found.score,
            outline=StoredOutline.of(found.outline) if found.outline else None,
            final=found.traits.final_outlines,
            mask_quality=found.mask_quality,
            columns=plain(found.columns),
            chance=found.chance,
            checked_by=found.checked_by,
            redrawn=found.redrawn,
            mask=StoredOutline.of(mask) if mask else None,
            change=found.change,
        )

    def candidate(self, label: str, traits: Traits) -> Candidate:
        """The candidate again."""
        return Candidate(
            label, np.array(self.xyxy), self.score, self.outline.patch() if self.outline else None,
            replace(traits, final_outlines=self.final), self.mask_quality, columns=self.columns, chance=self.chance,
            checked_by=self.checked_by, redrawn=self.redrawn, mask=self.mask.patch() if self.mask else None,
            change=self.change,
        )  # fmt: skip


class SavedClass(BaseModel):
    """The objects of one label that were in play.

    Attributes:
        searched: A judge had searched the whole picture for them.
    """

    detector: str
    traits: dict[str, bool] = {}
    objects: list[SavedObject] = []
    searched: bool = False
    warnings: list[str] = []

    def detector_traits(self) -> Traits:
        """Those of the traits that this release knows."""
        return Traits(**{name: self.traits[name] for name in asdict(Traits()).keys() & self.traits.keys()})


class SavedZone(BaseModel):
    """A shape of the user's, as WKT in the picture's pixels."""

    wkt: str
    columns: dict[str, Any]


class SavedNoun(BaseModel):
    """The labels that a noun named, its words that played no part, and the features off the picture that were read."""

    labels: dict[str, float]
    ignored: tuple[str, ...] = ()
    guess: str | None = None
    off_picture: list[SavedZone] = []


class SavedPlan(BaseModel):
    """How the phrase had come to be understood, beside the program that `result.json` gives."""

    by: str = "user"
    rung: Literal["program", "revised", "fields", "direct", "none"] = "program"
    weakened: int = 0
    unused: tuple[str, ...] = ()
    descriptive: tuple[str, ...] = ()


class SavedColumn(SavedPlan):
    """One question of a table."""

    text: str
    program: str


class SavedStore(BaseModel):
    """What `store.json` holds.

    Attributes:
        classes: By label. Land cover that can be read again from its raster or checkpoint is not among them.
        picked: The answer, if it was chosen by hand or drawn by a model, and so is not what the program gives.
        lacks: A sentence for each thing that an earlier release did not save.
    """

    format_version: int
    nouns: dict[str, SavedNoun] = {}
    classes: dict[str, SavedClass] = {}
    zones: list[SavedZone] | None = None
    plan: SavedPlan = SavedPlan()
    columns: dict[str, SavedColumn] = {}
    picked: list[tuple[str, SavedObject]] | None = None
    lacks: list[str] = []
