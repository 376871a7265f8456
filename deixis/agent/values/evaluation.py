"""Works out each kind of value, for many objects at once. A new value needs one function here."""

from functools import singledispatch
from typing import Any

import numpy as np
import shapely

from deixis.agent.values.scopes import Zones, holders
from deixis.agent.values.sizes import lengths_along, report_thin, sizes
from deixis.agent.values.things import Site, Things, anchors_of, ground_or_pixels, objects, overhang
from deixis.arrays import Floats, Ints
from deixis.errors import InputError
from deixis.notices import some_of, warn
from deixis.program import cells, tree, units
from deixis.program.english import plural
from deixis.selection.fields.relations import relation_field
from deixis.tools import measure
from deixis.tools.overlay import contacts, coverage, pieces

_ANYWHERE = 1e6  # Pixels. An anchor is looked for this far off the picture if none lies on it.


def name_of(node: Any) -> str:
    """What the members of a set are called, as in "parcels"; or an amount, as in "count of trees"."""
    nouns = plural(" or ".join(tree.targets(node)) or tree.ANYTHING)
    if isinstance(node, tree.Summarise):
        return f"{node.summary} {node.value.called(name_of)} of {nouns}"
    kind = node.op.replace("_", " ")
    return f"{kind} of {nouns}" if isinstance(node, tree.QuestionOperator) else nouns


@singledispatch
def work_out(value: tree.ValueOperator, things: Things, site: Site) -> Any:
    """A value of each: numbers with NaN where there is none, or an array of the user's cells with None."""
    raise NotImplementedError(value.op)


def numbers(value: tree.ValueOperator, found: Any, *, dates: bool = False) -> Floats:
    """What `work_out` gave, as numbers. With `dates`, a date becomes one too, so that dates can be put in order."""
    if found.dtype != object:
        return np.asarray(found, float)
    read: dict[Any, Any] = {None: np.nan}
    for cell in set(found) - {None}:
        number, day = cells.as_number(cell), cells.as_date(cell) if dates else None
        if number is None and day is None:
            raise InputError(
                f'{value.called(name_of)} holds "{cells.as_text(cell)[:40]}", which is no number. Ask which objects '
                "have a certain value in it, or use another column."
            )
        read[cell] = day.toordinal() if day else number
    return np.array([read[cell] for cell in found], float)


@work_out.register
def _column(value: tree.Column, things: Things, site: Site) -> Any:
    names = list(dict.fromkeys(name for each in {tuple(row or ()) for row in things.rows} for name in each))
    if (name := cells.column_named(value.name, names)) is None and len(things):
        others = f"use one of {some_of(sorted(names))}" if names else "only the features of a GIS layer have columns"
        raise InputError(f'The {name_of(things.of)} have no column "{value.name}"; {others}.')
    spellings = [each for each in names if cells.folded(each) == cells.folded(name) and each != name]

    def cell(row: Any) -> Any:
        return row[name] if name in row else next((row[each] for each in spellings if each in row), None)

    return objects([cells.tidied(cell(row or {})) for row in things.rows])


@work_out.register
def _size(value: tree.SizeOf, things: Things, site: Site) -> Floats:
    if value.dimension == "height":
        warn("Height cannot be measured from above. Ask for a length, a width or an area instead.")
        return np.full(len(things), np.nan)
    if value.dimension != "length":
        report_thin(things)
    return sizes(things, value.dimension, site.ground())


def distances(things: Things, anchors: Things, site: Site, *, to_edge: bool = False) -> Floats:
    """The metres from each to the nearest anchor. One that lies off the picture counts, if it is the nearest."""
    ground = site.ground()

    def to(some: Things) -> Floats:
        if not len(some):
            return np.full(len(things), np.nan)
        shapes = np.where(some.thin, some.shapes, shapely.boundary(some.shapes)) if to_edge else some.shapes
        return pieces.nearest(ground.flat(things.shapes), ground.flat(shapes), (things.ids, some.ids))

    found, margin, wider = to(anchors), overhang(things.bounds, site.picture), max(site.picture.size_wh)
    while np.isnan(found).any() and wider < _ANYWHERE:  # With none on the picture, look further and further out.
        found, wider = np.fmin(found, to(site.off_picture(anchors.of, margin + wider))), wider * 8
    beyond = site.off_picture(anchors.of, margin + np.nan_to_num(found).max(initial=0.0) / ground.least_step)
    return np.asarray(np.fmin(found, to(beyond))) if len(beyond) else found


@work_out.register
def _distance(value: tree.DistanceTo, things: Things, site: Site) -> Floats:
    if value.to != "own_edge":
        anchors = site.things(value.anchor, site.members_anywhere(value.anchor))
        return distances(things, anchors, site, to_edge=value.to == "edge")
    (which, own), found, flat = (
        _containers(things, value.anchor, site),
        np.full(len(things), np.nan),
        site.ground().flat,
    )
    _, first, same = np.unique(own.ids, return_index=True, return_inverse=True)
    shapely.prepare(edges := flat(shapely.boundary(own.shapes[first])))
    found[which] = shapely.length(shapely.shortest_line(edges[same], flat(things.shapes[which])))
    return found


def _containers(things: Things, anchor: tree.Node, site: Site) -> tuple[Ints, Things]:
    """Those that have a container, and the container of each: the smallest anchor that holds its centroid."""
    anchors = anchors_of(site, anchor, things)
    which, holder = holders(things.centroids, np.where(anchors.thin, pieces.NOTHING, anchors.shapes))
    which, holder = np.stack([which, holder])[:, things.ids[which] != anchors.ids[holder]]
    order = np.argsort(shapely.area(anchors.shapes)[holder], kind="stable")
    which, first = np.unique(which[order], return_index=True)
    return which, anchors.some(holder[order][first])


@work_out.register
def _own(value: tree.Own, things: Things, site: Site) -> Any:
    which, own = _containers(things, value.anchor, site)
    _, first, same = np.unique(own.ids, return_index=True, return_inverse=True)
    theirs = work_out(value.value, own.some(first), site)
    found = np.full(len(things), None if theirs.dtype == object else np.nan, theirs.dtype)
    found[which] = theirs[same]
    return found


def zones_of(things: Things, inner: Any, site: Site, metres: float | None = None) -> Zones:
    """Some objects as zones in which to measure a set or an amount."""
    if metres is None and things.thin.any():
        warn("Lines and points hold nothing, so they make no zones. Buffer them in a GIS first.")
    if site.in_image(inner) and overhang(things.bounds, site.picture) > 1:
        warn(
            f"Some {name_of(things.of)} lie partly off the image, and {name_of(inner)} could be measured only in the "
            "part that is on it."
        )
    return Zones(site, things.shapes, things.ids, metres)


@work_out.register
def _number(value: tree.NumberOf, things: Things, site: Site) -> Floats:
    if value.link in tree.CONTACTS:
        anchors, outside = anchors_of(site, value.anchor, things), value.link == "wholly_outside"
        link, anchors = ("overlapping", anchors.some(anchors.ids >= 0)) if outside else (value.link, anchors)
        _, met = contacts.pairs(anchors.shapes, link, things.shapes, (anchors.ids, things.ids))
        counts = np.bincount(met, minlength=len(things)) * 1.0
        return np.asarray(len(anchors) - np.isin(things.ids, anchors.ids) - counts) if outside else counts
    given = site.are_outlined(things.ids).all() and not things.masked.any() and not things.thin.any()
    if value.link not in ("inside", "belongs") or not given:
        return _counts_by_fit(value, things, site)
    zones = zones_of(things, value.anchor, site)
    held = zones.dealt(zones.all_of(value.anchor, cut=False), cut=False)
    return np.bincount(held.zones, minlength=len(things)) * 1.0


def _counts_by_fit(value: tree.NumberOf, things: Things, site: Site) -> Floats:
    """Each anchor that stands in the relation to any of them is counted once, with the one that it fits best."""
    related = tree.Relate.model_validate({"of": value.anchor, "relation": value.link, "anchor": things.of})
    if not len(things) or not (members := site.members_anywhere(related)):
        return np.zeros(len(things))
    with site.everywhere():
        scene = site.scene(related)
    place = dict(zip(scene.source.tolist(), range(len(scene)), strict=True))
    theirs = [place.get(id, -1) for id in things.ids.tolist()]
    if -1 in theirs or (scene.filled is not None and not np.isnan(scene.filled[theirs]).any()):
        best = shapely.STRtree(things.shapes).query_nearest(site.things(related, members).shapes, all_matches=False)[1]
    else:
        fits = (relation_field(scene, value.link, scene.xyxy[place[id]], scene.xyxy[theirs]).fit for id in members)
        best = [fit.argmax() for fit in fits]
    return np.bincount(best, minlength=len(things)) * 1.0


@work_out.register
def _overlap(value: tree.Covered, things: Things, site: Site) -> Floats:
    ground = ground_or_pixels(site)[0] if value.measure == "share" else site.ground()
    inside, whole, thin = np.zeros(len(things)), np.zeros(len(things)), things.thin
    if thin.any():
        some = things.some(thin)
        shapes, anchors = some.shapes, anchors_of(site, value.anchor, some)
        if site.in_image(value.anchor):
            shapes = pieces.cut(shapes, np.array([shapely.box(*site.picture.frame)]), keep=True)
        within = pieces.cut(shapes, anchors.shapes, keep=True, ids=(some.ids, anchors.ids))
        extent = {"share": pieces.extents, "length": shapely.length, "area": shapely.area}[value.measure]
        inside[thin], whole[thin] = extent(ground.flat(within)), extent(ground.flat(shapes))
        report_thin(some if value.measure == "area" else anchors)
    if not thin.all():
        zones = zones_of(some := things.some(~thin), value.anchor, site)
        anchors, regions = zones.all_of(value.anchor, cut=True), zones.regions(value.anchor)
        if value.measure == "length":
            held = zones.dealt(anchors, cut=True)
            inside[~thin] = np.bincount(held.zones, lengths_along(held.things, site), len(some))
            lines = anchors.thin.all() and len(anchors)
            whole[~thin] = sizes(anchors, "length", ground).sum() if lines else sizes(some, "length", ground)
        else:
            report_thin(anchors)
            inside[~thin], whole[~thin] = zones.area_of(anchors, ground), known_area(value.anchor, regions, site)
    found = np.maximum(whole - inside, 0) if value.side == "outside" else inside
    found = np.where(found > 1e-9 * whole, found, 0.0)
    return np.asarray(np.minimum(divided(100 * found, whole), 100)) if value.measure == "share" else found


def known_area(node: tree.Node, regions: Any, site: Site) -> Floats:
    """The area of each region in which a set is known: all of it for a layer, and otherwise where there is data."""
    ground = ground_or_pixels(site)[0]
    if not site.in_image(node):
        return np.asarray(shapely.area(ground.flat(regions)))
    return coverage.known(regions, site.picture, ground, site.coverage(node))


def divided(one: Floats, other: Floats) -> Floats:
    """A quotient, which is NaN where the divisor is 0."""
    return np.asarray(one / np.where(other == 0, np.nan, other))


@work_out.register
def _combined(value: tree.Combine, things: Things, site: Site) -> Floats:
    one, other = (numbers(each, work_out(each, things, site)) for each in (value.value, value.by))
    if value.sign in ("per", "percent_of"):
        return divided(one if value.sign == "per" else 100 * one, other)
    if value.sign == "minus":
        return np.asarray(measure.steadied(one) - measure.steadied(other))
    return np.asarray(one + other if value.sign == "plus" else one * other)


@work_out.register
def _converted(value: tree.Converted, things: Things, site: Site) -> Floats:
    factor = units.factor(value.value.unit, value.to) or np.nan
    return numbers(value.value, work_out(value.value, things, site)) * factor
