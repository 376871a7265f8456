"""The objects whose values are worked out, and what that needs from a query."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import shapely

from deixis.arrays import Floats, Ints, Mask
from deixis.imagery.ground import Ground, NoScale
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.shape import centroids, geometry_of
from deixis.program.tree import Node
from deixis.selection.scene import Scene

Row = Mapping[str, Any] | None


def objects(items: Sequence[Any]) -> Any:
    """A flat array of any objects."""
    return np.fromiter(items, object, len(items))


def form_of(patch: Patch) -> Any:
    """An object's exact shape, whole even where the picture's edge cuts it; or else its mask."""
    return patch if patch.geometry is None else patch.geometry if patch.whole is None else patch.whole


def forms_of(patches: Sequence[Patch]) -> Any:
    """`form_of` each, as an array."""
    return objects([form_of(patch) for patch in patches])


class Things:
    """Some members of a set. They are outlined only if something asks for their shapes.

    Attributes:
        of: The set.
        ids: Their ids in the pool. Those that lie off the picture have none, and get a negative number.
        rows: Their columns in the user's file.
        bounds: Their boxes, which a mask that is yet to be drawn may pass a little.

    Args:
        forms: Gives `form_of` those at some indices.
    """

    def __init__(self, of: Node, ids: Ints, rows: Any, bounds: Floats, forms: Callable[[Ints], Any]) -> None:
        self.of, self.ids, self.rows, self.bounds, self._forms = of, ids, rows, bounds, forms

    @classmethod
    def off_picture(cls, of: Node, shapes: Sequence[Any] = (), rows: Sequence[Row] = ()) -> "Things":
        """Shapes that are no candidates."""
        forms = objects(shapes)
        ids = np.array([-1 - hash(shape) % 2**62 for shape in shapely.to_wkb(forms)], int)
        return cls(of, ids, objects(rows), shapely.bounds(forms).reshape(-1, 4), forms.__getitem__)

    def __len__(self) -> int:
        return len(self.ids)

    def __add__(self, other: "Things") -> "Things":
        def forms(which: Ints) -> Any:
            found, ours = np.empty(len(which), object), which < len(self)
            found[ours], found[~ours] = self.some(which[ours]).forms, other.some(which[~ours] - len(self)).forms
            return found

        parts = zip((self.ids, self.rows, self.bounds), (other.ids, other.rows, other.bounds), strict=True)
        ids, rows, bounds = map(np.concatenate, parts)
        return Things(self.of, ids, rows, bounds, forms) if len(other) else self

    def some(self, which: Ints | Mask, shapes: Any = None) -> "Things":
        """Some of them, perhaps cut to these shapes."""
        places = np.arange(len(self))[which]

        def forms(among: Ints) -> Any:
            if shapes is not None:
                return shapes[among]
            return self.forms[places[among]] if "forms" in vars(self) else self._forms(places[among])

        return Things(self.of, self.ids[places], self.rows[places], self.bounds[places], forms)

    @cached_property
    def forms(self) -> Any:
        """`form_of` each."""
        return self._forms(np.arange(len(self)))

    @cached_property
    def masked(self) -> Mask:
        """Which are masks, and have no exact shape."""
        return np.asarray(~shapely.is_geometry(self.forms), bool)

    @cached_property
    def shapes(self) -> Any:
        """Their shapes in the picture's pixels. That of a mask runs along its pixels' edges."""
        shapes = self.forms.copy()
        shapes[self.masked] = objects([geometry_of(patch) for patch in shapes[self.masked]])
        return shapes

    @cached_property
    def centroids(self) -> Floats:
        """The centroid of each, (N, 2)."""
        found = np.zeros((len(self), 2))
        found[self.masked] = centroids(list(self.forms[self.masked]))
        found[~self.masked] = shapely.get_coordinates(shapely.centroid(self.forms[~self.masked]))
        return found

    @property
    def thin(self) -> Mask:
        """Which are lines or points."""
        return np.asarray(shapely.area(np.where(self.masked, None, self.forms)) == 0)


class Site(Protocol):
    """One query's picture and candidates.

    Attributes:
        ground: Gives the picture's scale, or raises `NoScale`.
    """

    picture: Picture
    ground: Callable[[], Ground]

    def things(self, node: Node, ids: Sequence[int]) -> Things:
        """Some candidates, as members of a set."""

    def members_anywhere(self, node: Node) -> list[int]:
        """What a set holds on the whole picture."""

    def members(self, node: Node) -> list[int]:
        """The same in `--aoi`."""

    def everywhere(self) -> AbstractContextManager[None]:
        """While the block runs, objects may lie outside `--aoi`."""

    def are_outlined(self, ids: Ints) -> Mask:
        """Which candidates came with an outline, so that measuring them runs no model."""

    def off_picture(self, node: Node, margin: float) -> Things:
        """What a set holds off the picture: features within so many pixels of it, and pieces of those on its edge."""

    def scene(self, program: Node) -> Scene:
        """The candidates as the executor sees them."""

    def is_extensive(self, noun: str) -> bool:
        """Whether a noun names land cover or lines, which lie wherever they reach and not only at their centroids."""

    def in_image(self, node: Any) -> bool:
        """Whether any noun of a program is known only as far as the image goes, as one from a layer is not."""

    def coverage(self, node: Node) -> Mask | None:
        """Where a set's class raster has classes, if that is only a part of the picture."""


def overhang(bounds: Floats, picture: Picture) -> float:
    """How many pixels some boxes reach past the picture's edge."""
    past = (bounds.reshape(-1, 4) - picture.frame) * np.array([-1, -1, 1, 1])
    return float(np.nan_to_num(past).max(initial=0.0))


def anchors_of(site: Site, node: Node, things: Things, pixels: float = 0.0) -> Things:
    """All that a set holds, as far off the picture as may meet some objects or come within so many pixels of them."""
    margin = overhang(things.bounds, site.picture) + pixels
    return site.things(node, site.members_anywhere(node)) + site.off_picture(node, margin)


def ground_or_pixels(site: Site) -> tuple[Ground, str]:
    """A scale for shares, which need no metres, and its unit of area."""
    try:
        return site.ground(), "m2"
    except NoScale:
        return Ground(np.eye(2)), "pixels"
