"""Draws the executor's fields for the language reference: `python examples/draw_fields.py`."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from deixis.arrays import Floats
from deixis.config import Selection
from deixis.selection.fields.degree import Degree
from deixis.selection.fields.frame import place_field
from deixis.selection.fields.relations import between_field, relation_field
from deixis.selection.reasons.field_grid import probes
from deixis.selection.scene import Scene

CELLS, FOLDER = 100, Path(__file__).parent.parent / "docs/images"
PLACES = ("left", "right", "top", "bottom", "center", "top_left", "bottom_right", "edge", "corner", "front", "back")
RELATIONS = ("left", "top_right", "near", "far", "beside", "along", "inside", "contains", "overlaps", "front", "back")
ANCHOR, ENDS = np.array([35.0, 42, 65, 58]), np.array([[10.0, 60, 22, 72], [76, 24, 88, 36]])


def sheet(name: str, fields: Mapping[str, Degree], anchors: Mapping[str, Floats]) -> None:
    """Each field's fit as colour, with a line where its truth is one half."""
    rows = math.ceil(len(fields) / 6)
    figure = Figure(figsize=(9, 1.7 * rows), layout="constrained")
    for axes in (panels := figure.subplots(rows, 6).ravel()):
        axes.set_axis_off()
    for axes, (title, (truth, fit, _)) in zip(panels, fields.items(), strict=False):
        axes.imshow(fit.reshape(CELLS, CELLS), vmin=0)
        axes.contour(truth.reshape(CELLS, CELLS), [0.5], colors="white", linewidths=1)
        axes.set_title(title, fontsize=10)
        for left, top, right, bottom in anchors.get(title, []):
            axes.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, color="#d55e00", lw=1.5))
    figure.savefig(FOLDER / name, dpi=90)


def main() -> None:
    """Write the sheets."""
    empty = Scene.build(np.empty((0, 4)), np.empty(0), [], (CELLS, CELLS), {}, Selection())
    empty = replace(empty, view="ground")
    small, large = (probes(empty, np.full(2, side), CELLS) for side in (8.0, 45.0))
    sheet("places.png", {place: place_field(small, place) for place in PLACES}, {})
    about = {
        name: relation_field(small, name, (large if name == "contains" else small).xyxy, ANCHOR) for name in RELATIONS
    }
    anchors = dict.fromkeys(RELATIONS, ANCHOR[None]) | {"between": ENDS}
    sheet("relations.png", about | {"between": between_field(small.xyxy, *ENDS)}, anchors)


if __name__ == "__main__":
    main()
