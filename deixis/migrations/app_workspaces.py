"""The app's workspaces from before 0.2.0.

A correction then belonged to one line of edits, and was made again for each of them. What it came to is in the trace of
the edit that made it, and from there it becomes a verdict on the image. A line's finds were in `findings.json`.
"""

import base64
import zlib
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any, TypeAlias

import numpy as np
import shapely

from deixis.migrations.stores import store_from_trace

Data: TypeAlias = dict[str, Any]
_OWN_FILES = ("layers", "boxes")  # These are read again for each query.


def _steps(trace: Data, kind: str) -> list[Data]:
    return [step for step in trace.get("steps", []) if step["kind"] == kind]


def request_of(trace: Data) -> Data:
    """What a query of the first release asked."""
    written = (step["program"] for step in _steps(trace, "compile") if step["by"] == "user")
    image = PureWindowsPath(trace.get("image") or "").parent.name
    return {"image": image, "text": trace["text"], "program": next(written, None), "gsd": trace["config"].get("gsd")}


def nouns_of(findings: Data, trace: Data) -> list[str]:
    """The nouns that a line has searched for."""
    return list(findings.get("searches") or (s["noun"] for s in _steps(trace, "detect") if s["detector"] != "cutting"))


def compiled_of(findings: Data, trace: Data) -> tuple[str, str] | None:
    """The name of the language model that read a line's phrase, if one did, and its program."""
    if findings.get("program") and findings["by"] not in ("user", "grammar"):
        return findings["by"], findings["program"]
    steps = [step for step in _steps(trace, "compile")[-1:] if step["by"] not in ("user", "grammar")]
    return (steps[0]["by"], steps[0]["program"]) if steps else None


def finds_of(findings: Data, trace: Data) -> Data:
    """What `finds.json` holds. The first release has only the boxes in its trace."""
    if findings:
        searches = [
            {"detector": search["detector"], "traits": search["traits"], "warnings": search["warnings"], "label": label}
            | {"objects": [_find(each, search["traits"]) for each in findings["finds"].get(label, [])]}
            for search in findings["searches"].values()
            for label in (search["labels"] if search["traits"] else ())
        ]
    else:
        classes = store_from_trace(trace)["classes"].items()
        replayed = ((trace.get("result") or {}).get("models") or {}).get("boxes") == "trace.json"
        names = {"proposals": "text"} | ({"boxes": "the earlier search"} if replayed else {})
        searches = [
            each | {"label": label, "traits": {}, "detector": names.get(each["detector"], each["detector"])}
            for label, each in classes
        ]
    return {"origin": trace.get("origin", (0, 0)), "searches": [s for s in searches if s["detector"] not in _OWN_FILES]}


def _find(old: Data, traits: Data) -> Data:
    found = {"xyxy": old["xyxy"], "score": old["score"], "mask_quality": old["soundness"]}
    if mask := old["outline"]:
        x, y, width, height = mask["box"]
        packed = np.frombuffer(zlib.decompress(base64.b64decode(mask["bits"])), np.uint8)
        found["outline"] = _outline(np.unpackbits(packed, count=width * height).reshape(height, width), x, y)
    return found | {"final": traits.get("final_outlines", False)}


def _outline(mask: np.ndarray[Any, Any], x: int, y: int) -> Data | None:
    rows, columns = np.nonzero(np.diff(np.pad(mask.astype(np.int8), ((0, 0), (1, 1)))))
    runs = np.column_stack([rows[::2] + y, columns[::2] + x, columns[1::2] + x])
    return {"runs": runs.ravel().tolist()} if len(runs) else None


def verdicts_of(
    queries: Sequence[Data], traces: Mapping[str, Data]
) -> tuple[list[Data], dict[str, list[int]], dict[str, set[int]]]:
    """The corrections that still stand on one image, as verdicts.

    Args:
        queries: The records of the image's queries, oldest first.

    Returns:
        The verdicts; and by query, the turns that it gave, and all those that its answer rests on.
    """
    verdicts: list[Data] = []
    given: dict[str, list[int]] = {}
    seen: dict[str, set[int]] = {}
    turn_of: dict[str, int] = {}
    by_id = {query["id"]: query for query in queries}
    for query in queries:
        id, parent, corrections = query["id"], by_id.get(query["parent"]), query["request"]["corrections"]
        seen[id], given[id] = set(seen.get(query["parent"], ())), []
        if id not in traces or query["undone"] or corrections == (parent["request"]["corrections"] if parent else []):
            continue
        made = _on_objects(traces[id])
        if parent:  # It added one correction, which may have changed nothing.
            made, corrections = made[len(_on_objects(traces.get(parent["id"], {}))) :][-1:], corrections[-1:]
        turns = [[each] for each in made]
        turns += [_on_scores(each["score"], traces[id]) for each in corrections if each["action"] == "threshold"]
        for said in filter(None, turns):
            if parent or repr(said) not in turn_of:  # A query that was asked again repeats its corrections.
                turn_of[repr(said)] = turn = verdicts[-1]["turn"] + 1 if verdicts else 1
                verdicts += [each | {"by": "hand", "turn": turn} for each in said]
                given[id].append(turn)
            seen[id].add(turn_of[repr(said)])
    return verdicts, given, seen


def _on_scores(score: float, trace: Data) -> list[Data]:
    labels = dict.fromkeys(label for step in _steps(trace, "detect") for label in step["labels"])
    return [{"action": "threshold", "noun": label, "score": score} for label in labels]


def _on_objects(trace: Data) -> list[Data]:
    """A verdict for each step that dropped, added or redrew an object."""
    known = {each["id"]: each for step in trace.get("steps", []) for each in step.get("candidates", [])}
    origin, verdicts = trace.get("origin", (0, 0)), []

    def edges(found: Data) -> list[float]:
        return [edge + origin[at % 2] for at, edge in enumerate(found["xyxy"])]

    for step in _steps(trace, "correct"):
        old = [known[id] for id in step["replaces"] if id in known]
        if step["action"] == "drop" and old:
            verdicts.append({"action": "drop", "noun": old[0]["label"], "xyxy": edges(old[0])})
        elif step["action"] in ("add", "outline"):
            (new,) = step["candidates"]
            verdict = {"action": "outline" if old else "add", "noun": new["label"], "xyxy": edges(new)}
            verdicts.append(verdict | {"was": edges(old[0]) if old else None, "outline": _drawn(new["shape"], origin)})
    return verdicts


def _drawn(wkt: str | None, origin: Sequence[int]) -> Data | None:
    """The mask whose edges a trace has as a polygon."""
    if (shape := shapely.from_wkt(wkt, on_invalid="ignore")) is None or shape.is_empty:
        return None
    left, top, right, bottom = (round(edge) for edge in shape.bounds)
    inside = shapely.contains_xy(shape, *np.meshgrid(np.arange(left, right) + 0.5, np.arange(top, bottom) + 0.5))
    return _outline(inside, left + origin[0], top + origin[1])
