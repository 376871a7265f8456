"""Position and size against the frame."""

import numpy as np

from deixis.arrays import Floats
from deixis.geometry import Compass, areas, bump, centres, length, sides, sigmoid
from deixis.selection.fields.degree import Cue, Degree
from deixis.selection.scene import Scene

_PICTURE = {
    "left": (-1, 0), "right": (1, 0), "top": (0, -1), "bottom": (0, 1),
    "top_left": (-1, -1), "top_right": (1, -1), "bottom_left": (-1, 1), "bottom_right": (1, 1),
}  # fmt: skip
_COMPASS = dict(
    zip(("west", "east", "north", "south", "northwest", "northeast", "southwest", "southeast"), _PICTURE, strict=True)
)
_CRISP = 0.01  # The width of a truth's step, as a share of the frame.
_EXTENTS = {"longest": "length", "shortest": "length", "widest": "width", "narrowest": "width", "tallest": "height"}


def heading(direction: str, north: Compass) -> Floats:
    """The (x, y) step of a direction. "top" follows the picture and "north" the ground."""
    if direction in _PICTURE:
        return np.array(_PICTURE[direction], float)
    east, south = _PICTURE[_COMPASS[direction]]
    return np.asarray(np.array(north[2:] or (-north[1], north[0])) * east - np.array(north[:2]) * south)


def place_field(scene: Scene, place: str) -> Degree:
    """How far each candidate is in a named part of the frame."""
    settings, boxes = scene.settings, scene.unit
    offset, extent = centres(boxes) - 0.5, sides(boxes)
    if place in ("front", "back"):  # In a photograph, nearer things stand lower and look larger.
        nearness = (boxes[:, 3] - 0.6 + settings.depth_size * (np.sqrt(areas(boxes)) - 0.3)) * (
            1 if place == "front" else -1
        )
        slope = settings.photo.back_slope if place == "back" else settings.depth_slope
        cue = Cue(f"depth towards the {place}, by its foot and its size", "%", 100 * nearness, more=True)
        return Degree(sigmoid(nearness / 0.05), np.exp(slope * (nearness - 1)), lambda: [cue])
    if place == "edge":
        margin = np.maximum(np.minimum(boxes[:, :2], 1 - boxes[:, 2:]).min(axis=1), 0)
        return Degree(sigmoid((0.08 - margin) / _CRISP), bump(margin / 0.06), lambda: [_from_edge(scene, margin)])
    if place == "corner":
        inward = 0.5 - np.abs(offset)
        cornered = sigmoid((1 / 3 - inward) / _CRISP).prod(axis=1)
        return Degree(cornered, bump(length(inward) / 0.15), lambda: [_from_corner(scene, length(inward))])

    # The frame is a three-by-three grid. A large object has no one place, so its cell is softer.
    softness = settings.cell_softness + settings.cell_size_softness * extent
    central = sigmoid((settings.cell_half - np.abs(offset)) / softness)
    if place == "center":
        fit = bump(length(offset * [1, settings.center_height]) / settings.center_width)
        inside = sigmoid((settings.cell_half - np.abs(offset)) / _CRISP)
        parts = bump(offset * [1, settings.center_height] / settings.center_width) * central
        return Degree(
            inside.prod(axis=1),
            fit * central.prod(axis=1),
            lambda: [_from_middle(scene, side, parts[:, axis]) for axis, side in enumerate(("right", "bottom"))],
        )
    step = np.array(_PICTURE[_COMPASS.get(place, place)], float)
    if place in _COMPASS:  # Turn the frame so that north is up.
        axes = np.array([heading("east", scene.north), heading("south", scene.north)])
        offset = (offset * scene.size_wh) @ axes.T / (np.abs(axes) @ scene.size_wh)
        softness = softness @ np.square(axes).T
        central = sigmoid((settings.cell_half - np.abs(offset)) / softness)
    outward = offset * step
    in_cell = sigmoid((outward - settings.cell_half) / softness)
    outer = in_cell * np.exp(settings.side_slope * (outward - 0.5))
    across = settings.across_floor
    truth = np.where(step != 0, sigmoid(outward / _CRISP * 4), 1.0)
    fits = np.where(step != 0, outer, across + (1 - across) * central)

    def cues() -> list[Cue]:
        ends = (("west", "east"), ("north", "south")) if place in _COMPASS else (("left", "right"), ("top", "bottom"))
        return [
            (_from_side if step[axis] else _from_middle)(scene, ends[axis][int(step[axis] >= 0)], fits[:, axis])
            for axis in sorted((0, 1), key=lambda axis: not step[axis])
        ]

    return Degree(truth.prod(axis=1), fits.prod(axis=1), cues)


def _measured(name: str, starts: Floats, ends: Floats, factor: Floats | float = 1.0) -> Cue:
    ends = np.broadcast_to(ends, starts.shape)
    return Cue(name, "px", length(ends - starts), factor, lines=np.hstack([starts, ends]))


def _from_side(scene: Scene, side: str, factor: Floats | float = 1.0) -> Cue:
    points, step = centres(scene.xyxy), heading(side, scene.north)
    step = step / length(step)
    remaining = ((step > 0) * scene.size_wh - points) @ step
    name = f"distance from the {side} {'edge' if np.isclose(np.abs(step).max(), 1) else 'end'}"
    return Cue(name, "px", remaining, factor, lines=np.hstack([points, points + remaining[:, None] * step]))


def _from_middle(scene: Scene, side: str, factor: Floats) -> Cue:
    """The distance from the middle of the frame, along the axis that runs towards a side."""
    points, step = centres(scene.xyxy), heading(side, scene.north)
    ends = points + ((np.divide(scene.size_wh, 2) - points) @ step)[:, None] * step
    axis = {"right": "left or right", "bottom": "up or down", "east": "east or west", "south": "north or south"}[side]
    return _measured(f"distance {axis} from the middle", points, ends, factor)


def _from_edge(scene: Scene, margin: Floats) -> Cue:
    rows, side = np.arange(len(scene)), np.hstack([scene.unit[:, :2], 1 - scene.unit[:, 2:]]).argmin(axis=1)
    lines = np.tile(centres(scene.xyxy), 2)
    lines[rows, side % 2] = scene.xyxy[rows, side]
    lines[rows, side % 2 + 2] = side // 2 * np.take(scene.size_wh, side % 2)
    return Cue("distance from the nearest edge (as a share of the frame)", "%", 100 * margin, lines=lines)


def _from_corner(scene: Scene, share: Floats) -> Cue:
    points = centres(scene.xyxy)
    lines = np.hstack([points, (centres(scene.unit) > 0.5) * np.array(scene.size_wh)])
    return Cue("distance from the nearest corner (as a share of the frame)", "%", 100 * share, lines=lines)


def area_cue(scene: Scene, *, more: bool) -> Cue:
    """The very area that sizes go by, which is that of the box unless the candidates were outlined."""
    return Cue("box's area" if scene.outlined is None else "area", "px2", scene.areas, more=more)


def band_field(scene: Scene, side: str, start: float, stop: float) -> Degree:
    """Whether each candidate's centre lies between two shares of the frame, counted from a side."""
    position = centres(scene.unit)[:, int(side in ("top", "bottom"))]
    position = 1 - position if side in ("right", "bottom") else position
    inside = ((position >= start) & (position <= stop)) * 1.0
    name = f"place from the {side}"
    return Degree(inside, inside, lambda: [Cue(name, "%", 100 * position, lines=_from_side(scene, side).lines)])


def amid_field(scene: Scene, peers: Floats, central: Degree) -> Degree:
    """The frame's centre, with the other sense of "the middle one": it has its kind on both sides."""
    points, weight, settings = centres(scene.xyxy), peers.mean(axis=0) + 1e-300, scene.settings
    variance = weight @ (points - np.average(points, axis=0, weights=weight)) ** 2
    order = np.argsort(points[:, int(variance[1] > variance[0])], kind="stable")  # Along their row, or their column.
    before = (np.cumsum(peers[:, order], axis=1) - peers[:, order])[:, np.argsort(order)]
    after = peers.sum(axis=1, keepdims=True) - peers - before
    flanked = np.minimum(np.minimum(before, after), 1)
    amid = np.exp(settings.flanked * (flanked - 1) - settings.balanced * np.minimum(abs(before - after), 8))
    name = "imbalance (those of its kind on one side, less those on the other)"
    return Degree(
        central.truth,
        central.fit * amid,
        lambda: [*central.cues(), Cue(name, "count", abs(before - after)[0].round(1), amid[0])],
    )


def size_field(scene: Scene, size: str, peers: Floats) -> Degree:
    """How well a size word suits each candidate among its peers. The smaller one always fits "small" better.

    Args:
        peers: (contexts, candidates) membership of the set that the word describes.
    """
    log_area = np.log(scene.areas) * (1 if size in ("large", "huge") else -1)
    typical = (peers * log_area).sum(axis=1, keepdims=True) / np.maximum(peers.sum(axis=1, keepdims=True), 1e-9)
    beyond = log_area - typical
    fit = sigmoid(beyond * scene.settings.size_power)
    return Degree(sigmoid(beyond / 0.05 + 0.5), fit, lambda: [area_cue(scene, more=size in ("large", "huge"))])


def order_key(scene: Scene, order: str) -> Floats:
    """A value for each candidate that is lowest for the first in the order."""
    extent, (area, long, wide) = sides(scene.xyxy), scene.extents.T
    if scene.outlined is None:  # A slanting object's box is squarer than it is, but has its diagonal.
        long = length(extent)
    measures = {
        "smallest": area, "shortest": long, "narrowest": wide,
        "largest": -area, "longest": -long, "widest": -extent[:, 0], "tallest": -extent[:, 1],
    }  # fmt: skip
    if order in measures:
        return np.asarray(measures[order])
    if order == "center":
        return length(centres(scene.xyxy) - np.array(scene.size_wh) / 2)
    if order in ("front", "back", "edge", "corner"):
        return -place_field(scene, order).fit
    step = heading(order, scene.north)
    if order in _PICTURE and step.all():
        return length(centres(scene.xyxy) - (step + 1) / 2 * scene.size_wh)
    return -(centres(scene.xyxy) @ step)


def order_cue(scene: Scene, order: str) -> Cue:
    """What `order_key` goes by, as a person would measure it."""
    if order in ("largest", "smallest"):
        return area_cue(scene, more=order == "largest")
    if order in _EXTENTS:
        name = "box's diagonal" if scene.outlined is None and _EXTENTS[order] == "length" else _EXTENTS[order]
        return Cue(name, "px", np.abs(order_key(scene, order)), more=order in ("longest", "widest", "tallest"))
    if order in ("front", "back", "edge", "corner"):
        return place_field(scene, order).cues()[0]
    points, size = centres(scene.xyxy), np.array(scene.size_wh, float)
    if order == "center":
        return _measured("distance from the centre", points, size / 2)
    if order in _PICTURE and (step := heading(order, scene.north)).all():
        return _measured(f"distance from the {order.replace('_', ' ')} corner", points, (step + 1) / 2 * size)
    return _from_side(scene, order)
