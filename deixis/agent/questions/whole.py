"""The whole picture, or its `--aoi`, as the scope of a question; and the same parted into groups by a value."""

from typing import Any

import numpy as np
import shapely

from deixis.agent.session import Session
from deixis.agent.values.amounts import is_known
from deixis.agent.values.evaluation import work_out
from deixis.agent.values.scopes import Held, picks
from deixis.agent.values.sizes import total_area
from deixis.agent.values.things import Things
from deixis.arrays import Floats
from deixis.imagery.ground import Ground
from deixis.program import cells, tree
from deixis.program.tree import Node
from deixis.selection.search import Choice


class WholePicture:
    """One zone. Its sets are run through the session, and so are in the trace.

    Attributes:
        runs: Each set that was run, with what it chose.
    """

    count = 1

    def __init__(self, session: Session) -> None:
        self._session, self._site = session, session.scenes
        self.bounded = session.scenes.areas.aoi is not None
        self.runs: list[tuple[Node, Choice]] = []

    def held(self, node: Node, *, cut: bool) -> Held:
        """What a set holds. Parts that are cut at the edge of `--aoi` join the pool."""
        site = self._site
        if not self.bounded:
            things = site.things(node, self._run(node)) + site.off_picture(node, 0.0)
        elif cut:
            parts = site.cut_to_aoi(site.things(node, self._run(node) if picks(node) else self.anchors(node)))
            things = site.things(node, [part for part in parts.values() if part is not None])
        else:
            things = site.things(node, self._run(node))
        return Held(things, np.zeros(len(things), int))

    def covered(self, node: Node, ground: Ground) -> tuple[Things, Floats]:
        """A set's members, and the area that they cover."""
        things = self.held(node, cut=True).things
        return things, np.array([total_area(things, self._site.picture, ground)])

    def regions(self, node: Node) -> Any:
        """The polygon of `--aoi`, or the frame."""
        return np.array([self._site.areas.aoi if self.bounded else shapely.box(*self._site.picture.frame)])

    def anchors(self, node: Node) -> list[int]:
        """What a set holds on the whole picture."""
        with self._site.everywhere():
            return self._run(node)

    def _run(self, node: Node) -> list[int]:
        self.runs.append((node, choice := self._session.execute(tree.as_measured(node))))
        return list(choice.chosen)


class Groups:
    """A zone for each different value that a set's members have. Those with no value are the last group.

    Attributes:
        keys: The value of each group.
        members: The set's members, each with its group.
    """

    bounded = True

    def __init__(self, session: Session, whole: WholePicture, node: tree.Grouped) -> None:
        self._site, self._whole, self._value = session.scenes, whole, node.value
        things = whole.held(node.of.of, cut=False).things
        found = self._values(things)
        spellings = {cells.folded(cell): cell for cell in sorted(set(found) - {None}, key=str, reverse=True)}
        numeric = all(cells.as_number(cell) is not None for cell in spellings.values())
        self.keys = sorted(spellings.values(), key=cells.as_number if numeric else cells.folded)  # type: ignore[arg-type]
        self._places = {cells.folded(key): place for place, key in enumerate(self.keys)}
        self.keys += [None] * (None in found)
        self.count, self.members = len(self.keys), self._parted(things)

    def _values(self, things: Things) -> list[Any]:
        return [cell if is_known(cell) else None for cell in work_out(self._value, things, self._site).tolist()]

    def _parted(self, things: Things) -> Held:
        last = len(self._places) if None in self.keys else -1
        groups = [last if cell is None else self._places.get(cells.folded(cell), -1) for cell in self._values(things)]
        zones = np.array(groups, int)
        return Held(things.some(zones >= 0), zones[zones >= 0])

    def held(self, node: Node, *, cut: bool) -> Held:
        """What a set holds, by group."""
        return self._parted(self._whole.held(node, cut=cut).things)

    def covered(self, node: Node, ground: Ground) -> tuple[Things, Floats]:
        """A set's members, and the area that each group covers."""
        held = self.held(node, cut=True)
        return held.things, held.area(self.count, ground)

    def regions(self, node: Node) -> Any:
        """Each group lies anywhere in the picture."""
        return self._whole.regions(node).repeat(self.count)

    def anchors(self, node: Node) -> list[int]:
        """What a set holds on the whole picture."""
        return self._whole.anchors(node)
