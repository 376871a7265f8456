"""Label Studio's JSON and JSON-MIN. A region's coordinates are percentages of the image's width and height."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from pydantic import Field

from deixis.errors import InputError
from deixis.files import validated
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import Box, Entry
from deixis.imagery.labels.formats.drawn import DrawnLabel
from deixis.imagery.labels.image_names import is_image_name
from deixis.notices import Notice

_CLASS_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "keypointlabels", "brushlabels", "labels")


class _StudioRegion(Entry):
    id: str | None = None
    parentid: str | None = None
    original_width: int | None = None
    original_height: int | None = None
    score: float | None = None
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    radiusx: float | None = None
    radiusy: float | None = None
    rotation: float | None = None
    points: list[tuple[float, float]] | None = None
    closed: bool = True
    classes: list[str] = Field(default_factory=list)


class _StudioAnswer(Entry):
    result: list[dict[str, Any]]
    was_cancelled: bool = False
    ground_truth: bool = False


class _StudioTask(Entry):
    data: dict[str, Any]
    annotations: list[_StudioAnswer] = Field(default_factory=list)
    predictions: list[_StudioAnswer | int] = Field(default_factory=list)  # An export may give only their ids.


def is_task(record: Any) -> bool:
    """Whether a parsed record is a task, in either form."""
    if not isinstance(record, Mapping):
        return False
    if isinstance(record.get("data"), Mapping):
        return "annotations" in record or "predictions" in record
    return {"annotation_id", "annotator"} <= set(record) or any(_short_regions(record))


def _short_regions(task: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    lists = (value for value in task.values() if isinstance(value, list))
    return (region for each in lists for region in each if isinstance(region, dict) and "original_width" in region)


def from_label_studio(path: Path, tasks: list[Any]) -> Annotations:
    """Parsed tasks. A task's annotation is read, or else its prediction, and one that has neither is not listed."""
    result, has_other_answers = Annotations(path, lists_images=True), False
    for number, task in enumerate(tasks, 1):
        where = Notice(path, f", task {number}")
        if isinstance(task, Mapping) and "data" not in task:
            about, regions = task, list(_short_regions(task))
            has_other_answers |= not regions
        else:
            whole = validated(_StudioTask, task, where)
            if (answer := _answer(whole, where)) is None:
                continue
            about, regions = whole.data, _regions(answer)
            has_other_answers |= len(answer.result) > len(regions)
        if (name := _image(about, where)) in result.by_image:
            raise InputError(path, f" labels {name} more than once; keep one annotation of it in Label Studio.")
        result.by_image[name] = []
        for index, fields in enumerate(regions, 1):
            classes: Any = next((fields[key] for key in _CLASS_KEYS if fields.get(key)), [])
            region = validated(
                _StudioRegion, fields | {"classes": classes}, place := Notice(where, f", region {index}")
            )
            result.state_size(name, region.original_width, region.original_height)
            if not (region.parentid and "keypointlabels" in fields):
                result.add(name, _object(region, place))
    if not result.by_image or (has_other_answers and not result.labels):
        raise InputError(path, " is from Label Studio, but holds no drawn region; label the objects, and export again.")
    return result


def _answer(task: _StudioTask, where: Notice) -> _StudioAnswer | None:
    given = [each for each in task.annotations if not each.was_cancelled]
    predicted = [each for each in task.predictions if isinstance(each, _StudioAnswer)]
    answers = [each for each in given if each.ground_truth] or given or predicted
    if len(answers) > 1:
        raise InputError(
            where, f" has {len(answers)} sets of labels; in Label Studio, delete all but one, or mark one as the "
            "ground truth.",
        )  # fmt: skip
    return answers[0] if answers else None


def _regions(answer: _StudioAnswer) -> list[dict[str, Any]]:
    """A region's shape and its class may be separate results with one id. Choices and relations are no regions."""
    regions: dict[str, dict[str, Any]] = {}
    for index, each in enumerate(answer.result):
        value = each.get("value")
        if isinstance(value, dict) and not {"x", "points", "rle", "vertices", "sequence"}.isdisjoint(value):
            regions.setdefault(f"id {each['id']}" if each.get("id") else str(index), {}).update(each | value)
    return list(regions.values())


def _image(about: Mapping[str, Any], where: Notice) -> str:
    """The image's name, from its address. Local storage puts that in the query, as in `/data/local-files/?d=a.png`."""
    addresses = (unquote(value).replace("\\", "/") for value in about.values() if isinstance(value, str))
    names = [address.rpartition("?d=")[2].partition("?")[0] for address in addresses]
    if len(found := set(filter(is_image_name, names))) != 1:
        raise InputError(where, " does not name one image file; export it from Label Studio with its image.")
    return found.pop().rpartition("://")[2].lstrip("/")


def _object(region: _StudioRegion, where: Notice) -> Box:
    if len(region.classes) > 1:
        raise InputError(where, f" has the classes {' and '.join(region.classes)}; give it one in Label Studio.")
    drawing = DrawnLabel(where, next(iter(region.classes), None), region.score)
    if not (region.original_width and region.original_height):
        raise InputError(where, ' lacks "original_width" or "original_height"; export it from Label Studio again.')
    scale, angle = np.array([region.original_width, region.original_height]) / 100, region.rotation or 0

    def pixels(*percentages: float) -> list[float]:
        return [*(np.reshape(percentages, (-1, 2)) * scale).round(6).ravel().tolist()]

    if region.points:
        points = pixels(*np.ravel(region.points))
        return drawing.polygon(points) if region.closed else drawing.line(points)
    if region.x is None or region.y is None:
        raise InputError(where, " is a brush mask or a track, which is not read; export it from Label Studio as COCO.")
    start = pixels(region.x, region.y)
    if region.radiusx is not None and region.radiusy is not None:
        return drawing.ellipse(start, pixels(region.radiusx, region.radiusy), angle)
    if region.width is None or region.height is None:
        return drawing.box(start)
    return drawing.turned([*start, *pixels(region.x + region.width, region.y + region.height)], angle, about=start)
