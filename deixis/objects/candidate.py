"""One object that may be an answer, and how likely a detector's finds are to be real."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from deixis.arrays import Floats
from deixis.config import Selection
from deixis.detectors import candidates
from deixis.detectors.protocol import Traits
from deixis.imagery.patch import Patch
from deixis.selection.scene import Scene
from deixis.vocabulary.dates import State

if TYPE_CHECKING:
    import supervision as sv


@dataclass(frozen=True)
class Candidate:
    """An object, as its detector found it or as the verdicts have left it.

    Attributes:
        outline: The mask that its detector drew, if that drew one. It has a `geometry` if the user gave a shape.
        traits: Those of its detector, except that an outline which the user gave or a judge chose is always final.
        mask_quality: The chance that its outline is that of one whole object, and not of a part or of several.
        drawn: The VLM drew its box for the whole phrase, where no detector offered anything.
        columns: The attributes that it has in the user's file.
        chance: The chance that it is real, once verdicts on its class have fixed that.
        checked_by: The judge who has confirmed, added or redrawn it.
        redrawn: Its outline is one that SAM drew for a verdict.
        mask: The mask that it had in the query that is being replayed, which it keeps.
        change: What that query's earlier image said of it.
    """

    label: str
    xyxy: Floats
    score: float
    outline: Patch | None = None
    traits: Traits = Traits()  # noqa: RUF009  It is frozen.
    mask_quality: float = 1.0
    drawn: bool = False
    columns: Mapping[str, Any] | None = None
    chance: float | None = None
    checked_by: str | None = None
    redrawn: bool = False
    mask: Patch | None = None
    change: State | None = None

    @property
    def is_final(self) -> bool:
        """Whether it has an outline that SAM does not draw again."""
        return self.outline is not None and self.traits.final_outlines

    @property
    def is_given(self) -> bool:
        """Whether its shape is the user's own."""
        return self.is_final and self.traits.complete and not self.redrawn

    @property
    def shape(self) -> Patch:
        """Its outline, or else its box."""
        return self.outline or Patch.box(self.xyxy)


def boxes_of(found: Sequence[Candidate]) -> Floats:
    """The boxes of some candidates, (N, 4)."""
    return np.array([each.xyxy for each in found], float).reshape(-1, 4)


def listed(found: "sv.Detections", traits: Traits) -> list[Candidate]:
    """A detector's output, one candidate at a time."""
    final = replace(traits, final_outlines=True)
    fields = (
        candidates.labels_of(found),
        found.xyxy,
        candidates.scores_of(found).tolist(),
        candidates.patches_of(found),
        [final if kept else traits for kept in found.data["kept"]],
        candidates.mask_quality_of(found).tolist(),
        list(found.data["columns"]),
    )
    return [
        Candidate(label, xyxy, score, outline, own, quality, columns=columns)
        for label, xyxy, score, outline, own, quality, columns in zip(*fields, strict=True)
    ]


def chances_of(finds: Sequence[Candidate], size_wh: tuple[int, int], settings: Selection) -> Floats:
    """The chance that each find of one class is real, as a program would take it if there were no verdicts."""
    if not finds:
        return np.empty(0)
    scores = np.array([each.score for each in finds])
    scene = Scene.build(boxes_of(finds), scores, [""] * len(finds), size_wh, {}, settings)
    relative = np.where([each.traits.gives_chances for each in finds], scores / max(scores.max(), 1e-9), np.nan)
    final = np.where([each.is_final for each in finds], 1.0, np.nan)
    chances = np.empty(len(finds))
    chances[scene.source] = replace(scene, chances=relative[scene.source], filled=final[scene.source]).presence
    return chances
