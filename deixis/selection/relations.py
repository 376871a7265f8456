"""Fields about another object. Boxes broadcast, so one call covers candidates against anchors."""

import numpy as np

from deixis.arrays import Floats, Ints
from deixis.geometry import TINY, areas, bump, centres, gap, intersection, length, nearest, ramp, sides, sigmoid
from deixis.program.tree import DIRECTIONS
from deixis.selection.fields import Degree, heading
from deixis.selection.scene import Scene

PROXIMITIES = ("near", "beside", "along", "inside", "contains", "overlaps", "has", "belongs")
_OWNERS_MET = 12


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
    if gaps is None:
        gaps = gap(boxes, anchors)
    else:  # A region's size and middle say nothing of what is near its edge.
        other, offset, shared = own, gaps, shared * 0
    apart = gaps / ((own + other) / 2)
    close = 1 / (1 + apart / settings.near_gap + offset / (own + other)) ** 2
    reach = np.maximum(settings.near_reach * (own + other) / 2, settings.near_frame * max(scene.size_wh))
    within_reach = sigmoid((1 - gaps / reach) / 0.1)
    if relation == "near":
        return Degree(within_reach, close)
    if relation == "far":
        return Degree(1 - within_reach, (gaps / np.hypot(*scene.size_wh)) ** 2 + TINY)
    if relation == "along":  # By the anchor's side, wherever on its length.
        return Degree(sigmoid((2 - gaps / own) / 0.2), bump(gaps / own))
    if relation == "beside":
        outside = 1 - 0.7 * shared / np.minimum(own, other) ** 2
        return Degree(sigmoid((1 - apart) / 0.1), close * outside)
    if relation in ("front", "back"):
        lower = (boxes[..., 3] - anchors[..., 3] + settings.photo.behind_size * (own - other)) / other
        lower = lower * (1 if relation == "front" else -1)
        return Degree(sigmoid(lower / 0.1), close * (0.1 + 0.9 * sigmoid(lower / 0.1)))
    if relation in ("has", "belongs"):  # The thing that is owned lies on its owner, or close by.
        owner, owned = (own, other) if relation == "has" else (other, own)
        share = shared / np.minimum(owner, owned) ** 2
        truth = sigmoid((settings.owning_reach - gaps / owner) / 0.02)
        return Degree(truth, (share + settings.contact_floor * close) / (1 + settings.contact_floor))
    share = shared / {"inside": own, "contains": other, "overlaps": np.minimum(own, other)}[relation] ** 2
    truth = ramp(share, 0.0, 0.1) if relation == "overlaps" else ramp(share, 0.3, 0.7)
    return Degree(truth, (share + settings.contact_floor * close) / (1 + settings.contact_floor))


def _direction(scene: Scene, direction: str, boxes: Floats, anchors: Floats) -> Degree:
    settings, step = scene.settings, heading(direction, scene.north)
    offset = centres(boxes) - centres(anchors)
    distance = length(offset) + TINY
    cosine = offset @ step / distance / length(step)
    fading = np.exp(-distance / max(scene.size_wh) * settings.direction_fading)
    # A side is a half-plane and a diagonal a quadrant.
    limit = np.sqrt(0.5) if length(step) > 1.2 else 0.0
    return Degree(sigmoid((cosine - limit - 0.02) / 0.005), np.exp(settings.direction_focus * (cosine - 1)) * fading)


def size_relation(scene: Scene, relation: str, log_ratio: Floats) -> Degree:
    """How far a comparison of size holds, from the logarithm of a candidate's area over its anchor's."""
    settings = scene.settings
    if relation == "same_size":
        return Degree(sigmoid((0.4 - np.abs(log_ratio)) / 0.04), bump(log_ratio / settings.ratio_width))
    excess = log_ratio if relation.endswith("larger") else -log_ratio
    truth = sigmoid((excess - 0.02) / 0.004)
    if relation.startswith("slightly"):
        return Degree(
            truth, (truth + 0.01) / 1.01 * bump((excess - np.log(settings.slight_ratio)) / settings.ratio_width)
        )
    if relation.startswith("much"):
        much = sigmoid((excess - np.log(settings.much_ratio)) / 0.1)
        return Degree(much, much)
    return Degree(truth, sigmoid(excess / 0.15))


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
        within * sigmoid((1.5 - aside / width) / 0.1), (within + 1e-3) / 1.001 * bump(aside / width) * bump(along - 0.5)
    )


def in_line(boxes: Floats, anchors: Floats, axis: int) -> Degree:
    """How far each box is level with its anchor on an axis, which is 1 for a row and 0 for a column."""
    aside = np.abs(centres(boxes) - centres(anchors))[..., axis]
    reach = np.maximum(sides(boxes), sides(anchors))[..., axis] / 2
    return Degree(sigmoid((1 - aside / reach) / 0.02), bump(aside / reach))


def across_field(boxes: Floats, anchors: Floats, axis: int, divider: Floats | None) -> Degree:
    """How far each box faces its anchor over a gap that runs along an axis, and beyond the divider if there is one."""
    offset, extent = np.abs(centres(boxes) - centres(anchors)), (sides(boxes) + sides(anchors)) / 2
    beyond = offset[..., 1 - axis] > extent[..., 1 - axis]
    if divider is not None:
        ours, theirs = ((centres(each) - centres(divider))[..., 1 - axis] for each in (boxes, anchors))
        beyond = ours * theirs < 0
    aside, away = offset[..., axis] / extent[..., axis], offset[..., 1 - axis] / extent[..., 1 - axis]
    return Degree(beyond * sigmoid((1.5 - aside) / 0.05), beyond * bump(2 * aside) / (1 + away) ** 2)


def owners_of(things: Floats, owners: Floats) -> Ints:
    """For each thing, the index of the one owner that it belongs to: the one that covers most of it, or the nearest."""
    near = nearest(centres(things), centres(owners), _OWNERS_MET)
    ours, theirs = things[:, None], owners[near]
    apart = (
        gap(ours, theirs) - intersection(ours, theirs) / areas(ours) + 1e-6 * length(centres(ours) - centres(theirs))
    )
    apart[(ours == theirs).all(axis=-1)] = np.inf
    return np.asarray(near[np.arange(len(things)), apart.argmin(axis=1)])
