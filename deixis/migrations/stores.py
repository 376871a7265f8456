"""Releases before 0.2.0 saved no `store.json`. As much of one as can be is made from the trace."""

from typing import Any

import shapely

_ZONES_NOTE = "The answer for each zone is in answers.csv."


def store_from_trace(trace: dict[str, Any]) -> dict[str, Any]:
    """The boxes and the user's shapes that were in play at the end. Land cover and cut pieces were not kept."""
    steps = trace.get("steps", [])
    searches = [step for step in steps if step["kind"] == "detect" and step["detector"] != "cutting"]
    changes = [step for step in steps if step["kind"] == "correct" or (step in searches and not step.get("exact"))]
    replaced = {id for step in changes for id in step.get("replaces", [])}
    boxed = [step for step in searches if not step.get("exact")]
    classes = {label: _class_of(step["detector"]) for step in boxed for label in step["labels"]}
    for found in (each for step in changes for each in step.get("candidates", []) if each["id"] not in replaced):
        classes.setdefault(found["label"], _class_of("the earlier search"))["objects"].append(_object_of(found))
    cover = {each["id"] for step in searches if step.get("exact") for each in step["candidates"]}
    lacks = ["Land cover is read again, so the corrections to it were left out."] * bool(cover & replaced)
    if any(step["kind"] == "note" and step["text"] == _ZONES_NOTE for step in steps):
        lacks.append(
            "That query's folder does not keep its zones, so a replay answers only for those that the phrase names."
        )
    nouns = {step["noun"]: {"labels": step["labels"]} for step in boxed}
    return {"format_version": 1, "nouns": nouns, "classes": classes, "lacks": lacks}


def _class_of(detector: str) -> dict[str, Any]:
    return {"detector": detector, "traits": {"complete": True}, "objects": []}


def _object_of(found: dict[str, Any]) -> dict[str, Any]:
    saved = {"xyxy": found["xyxy"], "score": found["score"], "final": found.get("kept", False)}
    if (shape := shapely.from_wkt(found.get("shape"), on_invalid="ignore")) is not None:
        left, top, right, bottom = (round(edge) for edge in shape.bounds)
        saved["outline"] = {"wkt": found["shape"], "box": [left, top, max(right, left + 1), max(bottom, top + 1)]}
    return saved
