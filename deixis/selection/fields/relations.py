"""Fields about another object. Boxes broadcast, so one call covers candidates against anchors."""

import numpy as np

from deixis.arrays import Floats, Ints
from deixis.geometry import TINY, areas, bump, centres, gap, intersection, length, nearest, ramp, sides, sigmoid
from deixis.program.tree import DIRECTIONS
from deixis.selection.fields.degree import ANCHOR, Cue, Degree
from deixis.selection.fields.frame import heading
from deixis.selection.scene import Scene

PROXIMITIES = ("near", "beside", "along", "inside", "contains", "overlaps", "has", "belongs")
_OWNERS_MET = 12
_SIDES = {"top": "above", "bottom": "below"}
_SHARES = {
    "inside": f"share inside the {ANCHOR}", "belongs": f"share inside the {ANCHOR}",
    "contains": f"share held of the {ANCHOR}", "has": f"share held of the {ANCHOR}",
    "overlaps": f"overlap with the {ANCHOR}",
}  # fmt: skip


def side_of(direction: str) -> str:
    """A direction as it stands before an anchor, such as "left of" or "above"."""
    return _SIDES.get(direction) or f"{direction.replace('_', ' ')} of"


def gap_cue(gaps: Floats, factor: Floats | float = 1.0, *, by_shape: bool, more: bool = False) -> Cue:
    """The shortest way to the anchor. Each way of measuring a distance has a name of its own."""
    name = f"distance from the {ANCHOR} ({'edge to edge' if by_shape else 'box to box'})"
    return Cue(name, "px", gaps, factor, more, "edges")


def centre_cue(distances: Floats, factor: Floats | float = 1.0, *, more: bool = False) -> Cue:
    """The way from a candidate's centre to that of the anchor, or to the course of a long one."""
    return Cue(f"distance from the {ANCHOR} (centre to centre)", "px", distances, factor, more, "centres")


def share_cue(relation: str, share: Floats, floor: float) -> Cue:
    """How much of one lies in the other."""
    return Cue(_SHARES[relation], "%", 100 * share, share + floor, more=True)


def relation_field(scene: Scene, relation: str, boxes: Floats, anchors: Floats, gaps: Floats | None = None) -> Degree:
    """How far each box stands in the relation to each anchor. `gaps` are measured on outlines, if there are any."""
    if relation in DIRECTIONS:
        return _direction(scene, relation, boxes, anchors)
    if relation.endswith(("larger", "smaller", "same_size")):
        return size_relation(scene, relation, np.log(areas(boxes) / areas(anchors)))
    if relation in ("same_row", "same_column"):
        return in_line(boxes, anchors, int(relation == "same_row"))
    if relation in ("front", "back") and not scene.from_the_ground:
        relation = "beside"  # From above there is no telling which side is the front.
    settings = scene.settings
    own, other = np.sqrt(areas(boxes)), np.sqrt(areas(anchors))
    shared, offset = intersection(boxes, anchors), length(centres(boxes) - centres(anchors))
    by_shape = gaps is not None
    if gaps is None:
        gaps = gap(boxes, anchors)
    else:  # A region's size and middle say nothing of what is near its edge.
        other, offset, shared = own, gaps, shared * 0
    apart = gaps / ((own + other) / 2)
    close = 1 / (1 + apart / settings.near_gap + offset / (own + other)) ** 2
    reach = np.maximum(settings.near_reach * (own + other) / 2, settings.near_frame * max(scene.size_wh))
    within_reach = sigmoid((1 - gaps / reach) / 0.1)

    def nearness() -> list[Cue]:
        edges = gap_cue(gaps, 1 / (1 + apart / settings.near_gap) ** 2, by_shape=by_shape, more=relation == "far")
        if by_shape or relation in ("far", "along"):
            return [edges]
        return [edges, centre_cue(offset, close / edges.factor)]

    if relation == "near":
        return Degree(within_reach, close, nearness)
    if relation == "far":
        return Degree(1 - within_reach, (gaps / np.hypot(*scene.size_wh)) ** 2 + TINY, nearness)
    if relation == "along":  # By the anchor's side, wherever on its length.
        return Degree(sigmoid((2 - gaps / own) / 0.2), bump(gaps / own), nearness)
    if relation == "beside":
        outside = 1 - 0.7 * shared / np.minimum(own, other) ** 2
        return Degree(sigmoid((1 - apart) / 0.1), close * outside, nearness)
    if relation in ("front", "back"):
        lower = (boxes[..., 3] - anchors[..., 3] + settings.photo.behind_size * (own - other)) / other
        lower = lower * (1 if relation == "front" else -1)
        side, name = sigmoid(lower / 0.1), f"depth {'before' if relation == 'front' else 'behind'} the {ANCHOR}"
        depth = Cue(f"{name}, by its foot and its size", "times", lower, 0.1 + 0.9 * side, more=True)
        return Degree(side, close * depth.factor, lambda: [depth, *nearness()])
    if relation in ("has", "belongs"):  # The thing that is owned lies on its owner, or close by.
        owner, owned = (own, other) if relation == "has" else (other, own)
        share = shared / np.minimum(owner, owned) ** 2
        truth = sigmoid((settings.owning_reach - gaps / owner) / 0.02)
    else:
        share = shared / {"inside": own, "contains": other, "overlaps": np.minimum(own, other)}[relation] ** 2
        truth = ramp(share, 0.0, 0.1) if relation == "overlaps" else ramp(share, 0.3, 0.7)

    def cues() -> list[Cue]:
        held = share_cue(relation, share, settings.contact_floor)
        return [*nearness(), held] if relation in ("has", "belongs") else [held, *nearness()]

    return Degree(truth, (share + settings.contact_floor * close) / (1 + settings.contact_floor), cues)


def _direction(scene: Scene, direction: str, boxes: Floats, anchors: Floats) -> Degree:
    settings, step = scene.settings, heading(direction, scene.north)
    offset = centres(boxes) - centres(anchors)
    distance = length(offset) + TINY
    cosine = offset @ step / distance / length(step)
    fading = np.exp(-distance / max(scene.size_wh) * settings.direction_fading)
    # A side is a half-plane and a diagonal a quadrant.
    limit = np.sqrt(0.5) if length(step) > 1.2 else 0.0
    aim, name = (
        np.exp(settings.direction_focus * (cosine - 1)),
        f"angle from straight {side_of(direction)} the {ANCHOR}",
    )

    def cues() -> list[Cue]:
        angles = np.degrees(np.arccos(cosine.clip(-1, 1))).round(1)  # Past 90 degrees, it is on the wrong side.
        return [Cue(name, "°", angles, aim, lines="centres"), centre_cue(distance, fading)]

    return Degree(sigmoid((cosine - limit - 0.02) / 0.005), aim * fading, cues)


def size_relation(scene: Scene, relation: str, log_ratio: Floats) -> Degree:
    """How far a comparison of size holds, from the logarithm of a candidate's area over its anchor's."""
    settings = scene.settings

    def cues() -> list[Cue]:
        if relation == "same_size":
            return [Cue(f"difference in area from the {ANCHOR}", "times", np.exp(np.abs(log_ratio)))]
        more = relation.endswith("larger")
        ways = (more, not more) if relation.startswith("slightly") else (more,)  # It can be too much so.
        return [Cue(f"area over the {ANCHOR}'s", "times", np.exp(log_ratio), more=way) for way in ways]

    if relation == "same_size":
        return Degree(sigmoid((0.4 - np.abs(log_ratio)) / 0.04), bump(log_ratio / settings.ratio_width), cues)
    excess = log_ratio if relation.endswith("larger") else -log_ratio
    truth = sigmoid((excess - 0.02) / 0.004)
    if relation.startswith("slightly"):
        slight = bump((excess - np.log(settings.slight_ratio)) / settings.ratio_width)
        return Degree(truth, (truth + 0.01) / 1.01 * slight, cues)
    if relation.startswith("much"):
        much = sigmoid((excess - np.log(settings.much_ratio)) / 0.1)
        return Degree(much, much, cues)
    return Degree(truth, sigmoid(excess / 0.15), cues)


def between_field(boxes: Floats, one: Floats, other: Floats) -> Degree:
    """How far each box lies on the way from one anchor to the other."""
    start, way = centres(one), centres(other) - centres(one)
    span = length(way) + TINY
    offset = centres(boxes) - start
    along = (offset * way).sum(axis=-1) / span**2
    aside = np.abs(offset[..., 0] * way[..., 1] - offset[..., 1] * way[..., 0]) / span
    width = 0.2 * span + (np.sqrt(areas(one)) + np.sqrt(areas(other))) / 4
    within = sigmoid((0.5 - np.abs(along - 0.5)) / 0.02)
    return Degree(
        within * sigmoid((1.5 - aside / width) / 0.1),
        (within + 1e-3) / 1.001 * bump(aside / width) * bump(along - 0.5),
        lambda: [
            Cue("distance from the line between them", "px", aside, bump(aside / width), lines="between"),
            Cue(
                "distance along that line from halfway",
                "px",
                abs(along - 0.5) * span,
                (within + 1e-3) * bump(along - 0.5),
            ),
        ],
    )


def in_line(boxes: Floats, anchors: Floats, axis: int) -> Degree:
    """How far each box is level with its anchor on an axis, which is 1 for a row and 0 for a column."""
    aside = np.abs(centres(boxes) - centres(anchors))[..., axis]
    reach = np.maximum(sides(boxes), sides(anchors))[..., axis] / 2
    cue = Cue(f"distance from the {ANCHOR}'s {'row' if axis else 'column'}", "px", aside, lines="y" if axis else "x")
    return Degree(sigmoid((1 - aside / reach) / 0.02), bump(aside / reach), lambda: [cue])


def across_field(boxes: Floats, anchors: Floats, axis: int, divider: Floats | None) -> Degree:
    """How far each box faces its anchor over a gap that runs along an axis, and beyond the divider if there is one."""
    offset, extent = np.abs(centres(boxes) - centres(anchors)), (sides(boxes) + sides(anchors)) / 2
    beyond = offset[..., 1 - axis] > extent[..., 1 - axis]
    if divider is not None:
        ours, theirs = ((centres(each) - centres(divider))[..., 1 - axis] for each in (boxes, anchors))
        beyond = ours * theirs < 0
    aside, away = offset[..., axis] / extent[..., axis], offset[..., 1 - axis] / extent[..., 1 - axis]

    def cues() -> list[Cue]:
        name, facing = f"distance from the line that faces the {ANCHOR}", np.where(beyond, offset[..., axis], np.nan)
        return [
            Cue(name, "px", facing, bump(2 * aside), lines="y" if axis else "x"),
            centre_cue(length(offset), 1 / (1 + away) ** 2),
        ]

    return Degree(beyond * sigmoid((1.5 - aside) / 0.05), beyond * bump(2 * aside) / (1 + away) ** 2, cues)


def owners_of(things: Floats, owners: Floats) -> Ints:
    """For each thing, the index of the one owner that it belongs to: the one that covers most of it, or the nearest."""
    near = nearest(centres(things), centres(owners), _OWNERS_MET)
    ours, theirs = things[:, None], owners[near]
    apart = (
        gap(ours, theirs) - intersection(ours, theirs) / areas(ours) + 1e-6 * length(centres(ours) - centres(theirs))
    )
    apart[(ours == theirs).all(axis=-1)] = np.inf
    return np.asarray(near[np.arange(len(things)), apart.argmin(axis=1)])
