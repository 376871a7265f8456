"""Works out a question's answer in every zone of a scope, by measuring outlines. No model gives a number."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deixis.agent.values.evaluation import distances, divided, known_area, name_of, numbers, work_out, zones_of
from deixis.agent.values.scopes import Held, Scope
from deixis.agent.values.sizes import area_in, lengths_along, report_thin
from deixis.agent.values.things import Site, Things, ground_or_pixels, objects
from deixis.arrays import Floats, Ints, Mask
from deixis.errors import InputError
from deixis.imagery.shape import as_patches, geometry_of
from deixis.notices import warn
from deixis.program import cells, tree, units
from deixis.program.short_forms import in_full
from deixis.program.tree import Question
from deixis.tools import measure
from deixis.tools.overlay import coverage, pieces
from deixis.trace.wording import amount, counted, number

_FIGURES = 6
_NO_IDS = np.empty(0, int)


@dataclass(frozen=True)
class Answers:
    """One answer for each zone: numbers with NaN where there is nothing to measure, or words and cells with None.

    Attributes:
        chosen: The ids of what was measured.
        working: How the first zone's answer came about.
        each: The ids of some objects and their values, where the answer sums up a value.
    """

    values: Any
    unit: str | None
    chosen: Ints
    working: str = ""
    each: tuple[Ints, Floats] | None = None

    def cells(self) -> list[Any]:
        """The answers as they are stored."""
        if self.values.dtype == object:
            return list(self.values)
        plain = [None if value != value else float(f"{value:.8g}") for value in self.values.tolist()]
        return [
            int(value) if self.unit == "count" and value is not None and not value % 1 else value for value in plain
        ]

    @property
    def numbers(self) -> Floats:
        """The answers, with NaN for any that is no number."""
        if self.values.dtype != object:
            return np.asarray(self.values)
        return np.array([cells.as_number(value) for value in self.values], float)


def _words(holds: Mask, yes: Any = "yes", no: Any = "no") -> Any:
    return np.where(holds, yes, no).astype(object)


def _first(values: Any) -> Any:
    return values[0] if len(values) else 0


class Measuring:
    """Answers questions in one scope."""

    def __init__(self, site: Site, scope: Scope) -> None:
        self._site, self._scope = site, scope

    def answers(self, node: Question) -> Answers:
        """The answers to a question, or to a part of one."""
        match node := in_full(node):
            case tree.Compare() | tree.Ratio() | tree.More() | tree.Greater():
                return self._combined(node)
            case tree.Area() | tree.Rate():
                return self._area(node)
            case tree.Share():
                return self._share(node)
            case tree.Distance():
                return self._distance(node)
            case tree.Summarise() if node.summary != "each":
                return self._summary(node)
            case tree.CountOf() | tree.Exists() | tree.Fragmented() | tree.Density():
                return self._counted(node)
        raise InputError("A question about each of several objects has no one answer in a zone; ask for their total.")

    def counts(self, held: Held) -> Floats:
        """How many objects each zone holds."""
        return np.bincount(held.zones, minlength=self._scope.count) * 1.0

    def _held(self, node: Question, *, if_extensive: bool) -> Held:
        """Land cover and lines may lie wherever they reach, and so be cut at the edge of each zone."""
        cut = if_extensive and any(map(self._site.is_extensive, tree.targets(node)))
        return self._scope.held(node.of, cut=cut)  # type: ignore[arg-type]

    def _scale(self) -> str:
        return "at {:.4g} x {:.4g} m a pixel".format(*self._site.ground().steps(self._site.picture.frame))

    def _counted(self, node: tree.CountOf | tree.Exists | tree.Fragmented | tree.Density) -> Answers:
        held = self._held(node, if_extensive=isinstance(node, tree.Exists | tree.Fragmented))
        ids, found = held.things.ids, np.bincount(held.zones, minlength=self._scope.count)
        if isinstance(node, tree.CountOf):
            return Answers(self.counts(held), "count", ids)
        if isinstance(node, tree.Exists):
            return Answers(_words(found > 0), None, ids, f"{_first(found):,} found")
        if isinstance(node, tree.Fragmented):
            working = f"{counted(_first(found), 'patch')}, against a limit of {node.n}"
            return Answers(_words(found > node.n, "fragmented", "connected"), None, ids, working)
        whole = self._known(node.of, self._scope.regions(node.of)) / units.SQUARE_METRES[node.unit]
        working = f"{_first(found):,} in {amount(_first(whole), node.unit, _FIGURES)}"
        return Answers(divided(self.counts(held), whole), f"per {node.unit}", ids, working)

    def _known(self, node: tree.Node, regions: Any) -> Floats:
        site = self._site
        if self._scope.bounded:
            return known_area(node, regions, site)
        return coverage.known(regions, site.picture, ground_or_pixels(site)[0], site.coverage(node))

    def _area(self, node: tree.Area | tree.Rate) -> Answers:
        things, areas = self._scope.covered(node.of, self._site.ground())
        report_thin(things)
        if isinstance(node, tree.Rate):
            working = f"{amount(_first(areas), 'm2', _FIGURES)} x {node.number:g}, {self._scale()}"
            return Answers(areas * node.number, node.label, things.ids, working)
        working = f"{counted(len(things), 'outline')} {self._scale()}"
        return Answers(areas / units.SQUARE_METRES[node.unit], node.unit, things.ids, working)

    def _share(self, node: tree.Share) -> Answers:
        picture, (ground, unit) = self._site.picture, ground_or_pixels(self._site)
        of = tree.Part(of=node.of, place=node.place) if node.place else node.of
        if not self._scope.bounded and not node.place and not self._site.in_image(of):
            things = self._scope.held(of, cut=True).things  # The share is of the image, so nothing off it counts.
            areas = area_in(things, self._scope.regions(of), picture, ground)
        else:
            things, areas = self._scope.covered(of, ground)
        regions = self._scope.regions(of)
        report_thin(things)
        if node.place:
            part = measure.region_of(node.place, picture)
            if things.masked.any():  # Masks were cut by their pixels' centres, and so is the part.
                part = geometry_of(as_patches([part], picture.size_wh)[0])
            regions = pieces.cut(regions, np.array([part]), keep=True)
        whole = self._known(node.of, regions)
        working = f"{number(_first(areas), _FIGURES)} of {amount(_first(whole), unit, _FIGURES)}"
        return Answers(np.minimum(divided(100 * areas, whole), 100.0), "%", things.ids, working)

    def _distance(self, node: tree.Distance) -> Answers:
        held, found = self._held(node, if_extensive=True), np.full(self._scope.count, np.nan)
        anchors = self._site.things(node.anchor, self._scope.anchors(node.anchor) if len(held.things) else [])
        np.fmin.at(found, held.zones, distances(held.things, anchors, self._site))
        if np.isnan(found).all():
            return Answers(found, None, _NO_IDS, "there is nothing to measure")
        ids = np.concatenate([held.things.ids, anchors.ids])
        return Answers(found / units.METRES[node.unit], node.unit, ids, f"edge to edge, {self._scale()}")

    def _summary(self, node: tree.Summarise) -> Answers:
        dimension, total = getattr(node.value, "dimension", None), node.summary == "total"
        if total and dimension == "area":
            held = self._scope.held(node.of, cut=True)
        else:
            held = self._held(node, if_extensive=bool(dimension) and (total or dimension == "length"))
        things, unit = held.things, tree.unit_of(node)
        along = total and dimension == "length"
        found = lengths_along(things, self._site) if along else work_out(node.value, things, self._site)
        if node.summary == "distinct":
            kinds = {(zone, cells.folded(cell)) for zone, cell in zip(held.zones, found, strict=True) if is_known(cell)}
            return Answers(
                np.bincount([zone for zone, _ in kinds], minlength=self._scope.count) * 1.0, unit, things.ids
            )
        extreme, factor = node.summary in ("smallest", "largest"), units.factor(node.value.unit, unit) or 1.0
        each = numbers(node.value, found, dates=extreme) * factor
        if dimension == "height" or not (len(things) or total):
            reason = "height cannot be measured from above" if dimension == "height" else "there is nothing to measure"
            return Answers(np.full(self._scope.count, np.nan), None, _NO_IDS, reason)
        report_gaps(node.value, things, np.isnan(each))
        values, picked = _summed_up(node.summary, each, held.zones, self._scope.count)
        if found.dtype == object and factor == 1:  # The user's own numbers keep all their digits.
            values = objects([None if value != value else _tidy(value) for value in values.tolist()])
            values[held.zones[picked]] = found[picked]
        working = f"over {counted(len(things), 'outline')} {self._scale()}" if dimension else f"over {len(things):,}"
        chosen = picked if extreme else np.arange(len(things))
        return Answers(values, unit, things.ids[chosen], working, (things.ids, each))

    def _combined(self, node: tree.Compare | tree.Ratio | tree.More | tree.Greater) -> Answers:
        one = self.answers(node.of)
        if isinstance(node, tree.Compare):
            other = Answers(np.full(self._scope.count, node.number), None, _NO_IDS)
        else:
            other = self.answers(node.other)
        first, second = measure.steadied(one.numbers), measure.steadied(other.numbers)
        if (unknown := np.isnan(first + second)).all():
            return Answers(np.full(len(first), np.nan), None, _NO_IDS, "there is nothing to compare")
        working = f"{number(first[0], _FIGURES)} against {number(second[0], _FIGURES)}"
        if isinstance(node, tree.Ratio):
            return Answers(divided(100 * one.numbers, other.numbers), "%", one.chosen, working)
        if isinstance(node, tree.Greater):
            names = (" or ".join(tree.targets(side)) for side in (node.of, node.other))
            words, chosen = np.where(first == second, "equal", _words(first > second, *names)), one.chosen
            chosen = other.chosen if first[0] < second[0] else chosen
        else:
            words = _words(tree.BOUND_TESTS[node.bound if isinstance(node, tree.Compare) else "over"](first, second))
            chosen = np.concatenate([one.chosen, other.chosen])
        return Answers(np.where(unknown, np.array(None), words), None, chosen, working)


def is_known(cell: Any) -> bool:
    """Whether something that `work_out` gave is a value, and not a gap."""
    return cell is not None and cell == cell


def report_gaps(value: tree.ValueOperator, things: Things, gaps: Mask) -> None:
    """Warn of the objects that have no value, and so play no part."""
    if missing := len(np.unique(things.ids[gaps])):
        whose = f"{missing:,} of the {len(np.unique(things.ids)):,} {name_of(things.of)}"
        warn(f"{whose} {'has' if missing == 1 else 'have'} no {value.called(name_of)}, and so played no part.")


def _tidy(value: float) -> int | float:
    return int(value) if value.is_integer() else float(f"{value:.12g}")


def _summed_up(summary: str, each: Floats, zones: Ints, count: int) -> tuple[Floats, Ints]:
    """A summary for each zone; and for the smallest or largest, the index of the object that has it."""
    known = np.flatnonzero(~np.isnan(each))
    known = known[np.lexsort((each[known], zones[known]))]
    sizes, values = np.bincount(zones[known], minlength=count), np.full(count, np.nan)
    if summary in ("total", "mean"):
        sums = np.bincount(zones[known], each[known], count)
        unknown = (sizes == 0) & (np.bincount(zones, minlength=count) > 0)  # A sum of only gaps is not 0.
        return np.where(unknown, np.nan, sums) if summary == "total" else divided(sums, sizes * 1.0), _NO_IDS
    some = sizes > 0
    first, last = (np.cumsum(sizes) - sizes)[some], np.cumsum(sizes)[some] - 1
    if summary == "median":
        values[some] = (each[known[(first + last) // 2]] + each[known[(first + last + 1) // 2]]) / 2
        return values, _NO_IDS
    picked = known[first if summary == "smallest" else last]
    values[some] = each[picked]
    return values, picked


@work_out.register
def _among(value: tree.Among, things: Things, site: Site) -> Floats:
    anchors = site.things(value.anchor, site.members_anywhere(value.anchor))
    each = numbers(value.value, work_out(value.value, anchors, site))
    return np.full(len(things), _summed_up(value.summary, each, np.zeros(len(each), int), 1)[0][0])


@work_out.register
def _in_it(value: tree.InIt, things: Things, site: Site) -> Any:
    zones = zones_of(things, value.amount, site, value.metres)
    found = Measuring(site, zones).answers(value.amount).values
    return np.where(zones.void, None if found.dtype == object else np.nan, found)
