"""What a user hands to a run, beside its settings: files, objects and functions. None of it is saved as a setting."""

# ruff: noqa: RUF009  # `_given` returns a `dataclasses.field`.

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from deixis.config.forms import AnyImage, Boxes, NamedQuestions, Paths, Shapes
from deixis.config.section import Offer


def _given(description: str, offer: Offer, **kind: Any) -> Any:
    """Declare a field. `kind` may give the `repeated`, `holds_objects` and `in_json` of its row in the table."""
    return field(default=None, metadata={"description": description, "offer": offer, **kind})


@dataclass(frozen=True, kw_only=True)
class UserData:
    """Each field is an option, and is None unless it was given."""

    before: AnyImage | None = _given(
        "An earlier image of the same place, so that a phrase may say new, removed or unchanged.",
        Offer("FILE", "Image", "change.md", per_image=True, control='"Earlier image"'),
        in_json=str,
    )
    boxes: Boxes | None = _given(
        "Your own detections, as COCO, YOLO, DOTA, CSV or a GIS layer.",
        Offer("FILE", "Your data", "inputs.md#detections-and-examples", per_image=True),
        repeated=True, holds_objects=True, in_json=str,
    )  # fmt: skip
    examples: Boxes | None = _given(
        "A few labelled objects or points of each class, in the same formats as boxes.",
        Offer("FILE", "Your data", "inputs.md#detections-and-examples", per_image=True, control='"Examples"'),
        repeated=True, holds_objects=True, in_json=str,
    )  # fmt: skip
    layers: Shapes | None = _given(
        "Vector files by noun. Their polygons, lines or points are taken exactly as they are.",
        Offer("NOUN=FILE", "Your data", "inputs.md#your-own-layers", per_image=True, control='"Add a layer"'),
        repeated=True, holds_objects=True, in_json=dict[str, str],
    )  # fmt: skip
    aoi: Shapes | None = _given(
        "A vector file. Only what lies in its polygons counts.",
        Offer("FILE", "Your data", "gis.md#areas-and-zones", per_image=True, control="the area of interest"),
        holds_objects=True, in_json=str,
    )  # fmt: skip
    zones: Shapes | None = _given(
        "A vector file. Each of its polygons gets its own answer.",
        Offer("FILE", "Your data", "gis.md#areas-and-zones", per_image=True, control='"Add zones"'),
        holds_objects=True, in_json=str,
    )  # fmt: skip
    columns: NamedQuestions | None = _given(
        "Questions by name, in place of the text. Each becomes a column in the table of zones.",
        Offer("NAME=QUESTION", "Query", "gis.md#areas-and-zones", per_image=True, control='"Columns"'),
        repeated=True,
    )
    verdicts: Paths | None = _given(
        "A query's or a run's folder, or its verdicts.json. Verdicts on this image are honoured, and others teach.",
        Offer("PATH", "Review", per_image=True),
        repeated=True, in_json=list[str],
    )  # fmt: skip
    judge: Callable[[Any], Any] | None = _given(
        "A function that answers a sheet. Without it, a capable VLM is the judge.",
        Offer("FUNCTION", "Review", python_only=True),
    )
