"""Which objects pass each operator that measures them, and what is left of them after each that cuts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from deixis.agent.values.amounts import is_known, report_gaps
from deixis.agent.values.evaluation import name_of, numbers, work_out
from deixis.agent.values.sizes import report_thin
from deixis.agent.values.things import Site, Things, anchors_of, form_of, objects
from deixis.arrays import Floats, Mask
from deixis.errors import InputError
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.shape import as_patches
from deixis.notices import some_of, warn
from deixis.program import cells, tree
from deixis.program.short_forms import as_where
from deixis.selection.fields.frame import heading
from deixis.selection.tally import ranked_by_value
from deixis.tools import measure
from deixis.tools.overlay import contacts, pieces, sides
from deixis.trace.wording import amount, counted, number

_ACROSS = {"north": "east", "south": "east", "east": "north", "west": "north", "left": "top", "right": "top"}


@dataclass(frozen=True)
class Verdicts:
    """What an operator made of some objects.

    Attributes:
        holds: Which pass. For a rank, those that have a value.
        values: The value of each, if the operator goes by one: numbers, or the user's cells where those are none.
        numbers: The same as numbers that can be put in order, or NaN.
    """

    holds: Mask
    working: str
    values: Any = None
    numbers: Floats | None = None


def judged(node: tree.Filter | tree.Ranking, things: Things, site: Site) -> Verdicts:
    """Measure some objects for an operator."""
    if not len(things):
        return Verdicts(np.zeros(0, bool), "there is nothing to measure", np.zeros(0), np.zeros(0))
    if isinstance(node, tree.Within | tree.Beyond):
        return _reached(node, things, site)
    if isinstance(node, tree.Lying):
        anchors = anchors_of(site, node.anchor, things)
        holds = contacts.lying(things.shapes, node.contact, anchors.shapes, (things.ids, anchors.ids))
        return Verdicts(holds, f"of {len(things):,}, against {counted(len(anchors), 'anchor')}")
    node = as_where(node) if isinstance(node, tree.Sized) else node
    found = work_out(node.value, things, site)
    known = np.fromiter(map(is_known, found), bool, len(found))
    if getattr(node, "test", "") not in ("empty", "not_empty"):
        report_gaps(node.value, things, ~known)
    if isinstance(node, tree.Where):
        holds = _passing(node, found, things)
        sizes = np.array([cells.as_number(cell) for cell in found], float) if found.dtype == object else found
    else:
        holds, sizes = known, numbers(node.value, found, dates=True)
        _report_tie(node, sizes)
    working = f"of {len(things):,}"
    if found.dtype != object and known.any():
        working += f", which measure {number(np.nanmin(sizes))} to {amount(np.nanmax(sizes), node.value.unit)}"
    plain = found.dtype != object or all(type(cell) in (int, float) for cell in found[known])
    return Verdicts(holds, working, sizes if plain else found, sizes)


def _report_tie(node: tree.Ranking, values: Floats) -> None:
    wanted = node.n if isinstance(node, tree.Top) else 1
    if (taken := int(ranked_by_value(node, values, np.ones((1, len(values)))).sum())) > wanted:
        warn(
            f"There is a tie in {node.value.called(name_of)}, so {taken:,} {name_of(node.of)} were taken, not {wanted}."
        )


def _passing(node: tree.Where, found: Any, things: Things) -> Mask:
    given = list(found) if found.dtype == object else [cells.tidied(each) for each in measure.steadied(found).tolist()]
    passes, name = cells.judge(node.test, node.literal), node.value.called(name_of)
    verdicts = {cell: passes(cell) for cell in dict.fromkeys(given)}
    if odd := [cell for cell, verdict in verdicts.items() if verdict is None]:
        shown = some_of(f'"{cells.as_text(cell)[:40]}"' for cell in odd)
        if len(odd) == len(verdicts.keys() - {None}):
            raise InputError(
                f"{name} holds {shown}, which cannot be compared with {node.literal}. Save it as plain numbers, or as "
                "dates such as 2020-06-30, or ask which objects have a certain value in it."
            )
        warn(f"Some {name_of(things.of)} played no part, as their {name} is no number: {shown}.")
    return np.array([bool(verdicts[cell]) for cell in given], bool)


def _reached(node: tree.Within | tree.Beyond, things: Things, site: Site) -> Verdicts:
    """Boxes rule most pairs out, so that only the rest need an outline."""
    ground, reached = site.ground(), np.zeros(len(things), bool)
    anchors = anchors_of(site, node.anchor, things, node.metres / ground.least_step)
    working = f"of {len(things):,}, against {counted(len(anchors), 'anchor')}"
    if len(anchors):
        near, near_anchors = measure.near_pairs(things.bounds, anchors.bounds, node.metres, ground)
        ours, theirs = things.some(near), anchors.some(near_anchors)
        if ours.masked.all() and theirs.masked.all():
            masks = (dict(zip(some.ids.tolist(), some.forms, strict=True)) for some in (ours, theirs))
            reached = np.isin(things.ids, list(measure.within_reach(next(masks), next(masks), node.metres, ground)))
        else:
            apart = pieces.nearest(ground.flat(ours.shapes), ground.flat(theirs.shapes), (ours.ids, theirs.ids))
            reached[near] = apart <= measure.generous(node.metres)
    return Verdicts(reached == isinstance(node, tree.Within), working)


def left_of(node: tree.Cutting, things: Things, site: Site) -> Any:
    """What is left of each object: its own form if it loses nothing, None if nothing is left, or else a new form."""
    picture = site.picture
    if not len(things):
        return objects([])
    if isinstance(node, tree.Part):
        left = np.full(len(things), None, object)
        left[things.masked] = objects(measure.in_place(list(things.forms[things.masked]), node.place, picture))
        left[~things.masked] = inside_of(things.some(~things.masked), [measure.region_of(node.place, picture)])
        return left
    if isinstance(node, tree.Cut) and node.side in tree.DIRECTIONS:
        anchors = anchors_of(site, node.anchor, things, max(picture.size_wh))
        step, across = (heading(way, picture.north) for way in (node.side, _ACROSS[node.side]))
        frame = np.append(things.bounds[:, :2].min(axis=0), things.bounds[:, 2:].max(axis=0))
        return inside_of(things, [sides.beyond(anchors.shapes, step, across, frame)] if len(anchors) else [])
    if isinstance(node, tree.Cut):
        anchors = anchors_of(site, node.anchor, things)
        report_thin(anchors)
        return inside_of(things, anchors.shapes, keep=node.side == "inside", ids=(things.ids, anchors.ids))
    ground, keep = site.ground(), node.reach == "within"
    anchors = anchors_of(site, node.anchor, things, node.metres / ground.least_step)
    if things.masked.all() and anchors.masked.all():
        masks = measure.buffered(list(things.forms), list(anchors.forms), node.metres, picture, ground, keep=keep)
        return objects([mask and form_of(mask) for mask in masks])
    return inside_of(things, measure.reach_of(anchors.shapes, node.metres, picture, ground), keep=keep)


def inside_of(things: Things, polygons: Any, *, keep: bool = True, ids: Any = None) -> Any:
    """`left_of` some objects in some polygons. A mask that an edge crosses becomes an exact shape."""
    polygons, left = np.asarray(polygons, object), np.full(len(things), None, object)
    shapes = things.forms.copy()
    shapes[things.masked] = shapely.box(*np.reshape([mask.xyxy for mask in shapes[things.masked]], (-1, 4)).T)
    cuts = pieces.cut(shapes, polygons, keep=keep, ids=ids)
    again = things.masked & ~shapely.is_empty(cuts) & (shapely.area(cuts) < shapely.area(shapes))
    if again.any():  # Only these masks need tracing.
        shapes[again] = things.some(again).shapes
        cuts[again] = pieces.cut(shapes[again], polygons, keep=keep, ids=ids and (ids[0][again], ids[1]))
    whole = np.fromiter((cut is shape for cut, shape in zip(cuts, shapes, strict=True)), bool, len(cuts))
    left[~shapely.is_empty(cuts)] = cuts[~shapely.is_empty(cuts)]
    left[whole] = things.forms[whole]
    return left


def as_pieces(things: Things, left: Any, picture: Picture, *, split: bool) -> tuple[list[tuple[int, Patch]], Things]:
    """What is `left_of` some objects: the pieces on the picture, each with its object's id, and those off it.

    Args:
        split: Give each separate part of a mask by itself. A user's feature always stays one.
    """
    drawn = shapely.is_geometry(left)
    found = [
        (id, part)
        for id, mask in zip(things.ids[~drawn].tolist(), left[~drawn], strict=True)
        if mask
        for part in (mask.parts() if split else [mask])
    ]
    loose = drawn & things.masked & split
    parts, whose = shapely.get_parts(left[loose], return_index=True)
    one, other = pieces.near(parts, parts, 0.0)  # Pixels that meet at a corner are of one patch.
    same = whose[one] == whose[other]
    count, groups = pieces.clusters(one[same], other[same], len(parts))
    order, owners = np.argsort(groups, kind="stable"), np.flatnonzero(loose)[whose]
    shapes = np.concatenate(
        [left[drawn & ~loose], shapely.multipolygons(parts[order], indices=groups[order]) if count else []]
    )
    owners = np.concatenate([np.flatnonzero(drawn & ~loose), owners[np.unique(groups, return_index=True)[1]]])
    seen = pieces.cut(shapes, np.array([shapely.box(*picture.frame)]), keep=True)
    on = ~shapely.is_empty(seen)
    patches = as_patches(seen[on], picture.size_wh)
    for patch, shape in zip(patches, shapes[on], strict=True):
        patch.whole = None if patch.geometry is shape else shape
    found += zip(things.ids[owners[on]].tolist(), patches, strict=True)
    return sorted(found, key=lambda piece: piece[0]), Things.off_picture(
        things.of, shapes[~on], things.rows[owners[~on]]
    )
