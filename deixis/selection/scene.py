"""The candidates a program runs over, in an order that does not depend on how they were listed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from deixis.arrays import Floats, Ints, Mask
from deixis.config import Selection
from deixis.geometry import UPRIGHT, Compass, areas, iou, nearest, ramp, sides, sigmoid
from deixis.vocabulary.nouns import seen_from_the_ground

if TYPE_CHECKING:
    from deixis.selection.shapes import Shapes

_DUPLICATE_NEIGHBOURS = 8

Looks = Callable[[str, int], float | None]
"""How true a colour or shape is of the candidate with this index, or None if it cannot be told."""


@dataclass(frozen=True)
class Scene:
    """One scored candidate set.

    Attributes:
        source: For each candidate, its index in the list that the scene was built from.
        named: For each noun, how well it names each candidate's label.
        north: The directions of north and east in the picture.
        measured: For each metric operator, 1 for the candidates that it holds of.
        valued: For each operator that goes by a value, that of each candidate: a number, or a cell of the user's.
        filled: 1 for each candidate whose outline is final; else NaN. Unless it has a score, it is surely real.
        outlined: Each candidate's area, length and width in pixels, where it has been outlined; else NaN.
        chances: The chance that each candidate is real, where its detector says so; else NaN.
        fixed_chances: The chance that each is real, where a person has fixed it; else NaN.
        view: "above" or "ground", if the user or a georeference says how the picture is seen.
        shapes: The candidates' shapes, if any of them has one that is known for sure.
    """

    xyxy: Floats
    scores: Floats
    labels: tuple[str, ...]
    source: Ints
    size_wh: tuple[float, float]
    named: Mapping[str, Floats]
    settings: Selection
    looks: Looks | None = None
    north: Compass = UPRIGHT
    measured: Mapping[object, Floats] = field(default_factory=dict)
    valued: Mapping[object, Any] = field(default_factory=dict)
    filled: Floats | None = None
    outlined: Floats | None = None
    chances: Floats | None = None
    fixed_chances: Floats | None = None
    view: str | None = None
    shapes: "Shapes | None" = None

    @classmethod
    def build(
        cls,
        xyxy: Floats,
        scores: Floats,
        labels: Sequence[str],
        size_wh: tuple[float, float],
        named: Mapping[str, Mapping[str, float]],
        settings: Selection,
    ) -> "Scene":
        """Sort the candidates, surest and largest first. `named` maps noun to label to weight."""
        xyxy, scores = np.asarray(xyxy, float).reshape(-1, 4), np.asarray(scores, float)
        order = np.lexsort((np.array(labels, str), *xyxy.T[::-1], -areas(xyxy), -scores))
        ordered = tuple(labels[index] for index in order)
        weights = {noun: np.array([fits.get(label, 0.0) for label in ordered]) for noun, fits in named.items()}
        return cls(xyxy[order], scores[order], ordered, order, size_wh, weights, settings)

    def __len__(self) -> int:
        return len(self.xyxy)

    @cached_property
    def unit(self) -> Floats:
        """The boxes as shares of the frame."""
        return np.asarray(self.xyxy / np.tile(self.size_wh, 2))

    @cached_property
    def kinds(self) -> Ints:
        """One number per label."""
        return np.unique(np.array(self.labels, str), return_inverse=True)[1]

    @cached_property
    def presence(self) -> Floats:
        """The chance that each candidate is a real object and not a second box on another.

        Detectors' scores are not probabilities, so doubt starts lower where a class's best is low.
        """
        settings = self.settings
        best = np.zeros(len(self))
        np.maximum.at(best, self.kinds, self.scores)
        doubt = np.maximum(np.minimum(settings.doubt_score, settings.doubt_share * best[self.kinds]), 1e-9)
        real = sigmoid((self.scores / doubt - 1) / settings.doubt_softness)
        real = np.where(self.scores >= best[self.kinds], np.maximum(real, 0.5), real)
        chance = np.where(self.scores >= 1, 1.0, real) * (1 - self._duplicate())
        if self.chances is not None:
            chance = np.where(np.isnan(self.chances), chance, self.chances)
        if self.filled is not None:
            modelled = False if self.chances is None else ~np.isnan(self.chances)  # The doubt is in the confidence.
            chance = np.where(~np.isnan(self.filled) & ((self.scores >= 1) | modelled), 1.0, chance)
        return (
            chance if self.fixed_chances is None else np.where(np.isnan(self.fixed_chances), chance, self.fixed_chances)
        )

    @cached_property
    def extents(self) -> Floats:
        """Each candidate's area, length and width in pixels: those of its outline if it has one, or else of its box."""
        extent = sides(self.xyxy)
        boxed = np.column_stack([areas(self.xyxy), extent.max(axis=1), extent.min(axis=1)])
        return boxed if self.outlined is None else np.where(np.isnan(self.outlined), boxed, self.outlined)

    @property
    def areas(self) -> Floats:
        """Each candidate's pixels."""
        return self.extents[:, 0]

    def by_shape(self, among: Ints, anchors: Ints) -> "Shapes | None":
        """The shapes, if relations between these candidates go by them."""
        return self.shapes if self.shapes and self.shapes.decide(among, anchors) else None

    def only(self, indices: Ints) -> "Scene":
        """The scene with only some of its candidates, each as likely to be real as before."""

        def some(values: Any) -> Any:
            return None if values is None else values[indices]

        return replace(
            self, xyxy=some(self.xyxy), scores=some(self.scores), source=some(self.source), filled=some(self.filled),
            labels=tuple(self.labels[index] for index in indices.tolist()), outlined=some(self.outlined),
            named={noun: some(fits) for noun, fits in self.named.items()}, chances=None,
            measured={node: some(holds) for node, holds in self.measured.items()}, fixed_chances=some(self.presence),
            valued={node: some(values) for node, values in self.valued.items()},
            shapes=self.shapes and self.shapes.only(indices),
        )  # fmt: skip

    @cached_property
    def from_the_ground(self) -> bool:
        """Whether it is a view from the ground. Unless that is stated, it is guessed from the labels."""
        return self.view == "ground" if self.view else any(map(seen_from_the_ground, set(self.labels)))

    def _duplicate(self) -> Floats:
        points = np.column_stack([self.unit, self.kinds * 10.0])
        others = nearest(points, points, _DUPLICATE_NEIGHBOURS)
        overlap = iou(self.xyxy[:, None], self.xyxy[others])
        earlier: Mask = (others < np.arange(len(self))[:, None]) & (self.kinds[others] == self.kinds[:, None])
        if self.shapes:  # Slanting neighbours have nearly the same box.
            rows, columns = np.nonzero(earlier & (overlap > self.settings.duplicate_iou))
            if self.filled is not None:  # Those that are surely real need no measuring.
                unsure = np.isnan(self.filled[rows]) | (self.scores[rows] < 1)
                rows, columns = rows[unsure], columns[unsure]
            overlap[rows, columns] = self.shapes.overlaps(rows, others[rows, columns], overlap[rows, columns])
        # Equally sure boxes that overlap are neighbours, as moored ships are, unless they coincide.
        start = np.where(self.scores[others] > self.scores[:, None], self.settings.duplicate_iou, 0.8)
        return np.asarray((ramp(overlap, start, start + 0.15) * earlier).max(axis=1, initial=0.0))
