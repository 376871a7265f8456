"""Tells Deixis's files from the user's in a query's folder from before 0.2.0, which has no list of them.

A file counts as Deixis's only if its content agrees with the folder's `result.json` and `trace.json`, and it is not
newer than they are.
"""

import contextlib
import json
import sqlite3
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from PIL import Image

_ONE_SAVE_SECONDS = 60  # The files of one save, or of one copy of its folder, are at most this far apart.
_ZONES_NOTE = "The answer for each zone is in answers.csv."
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, sqlite3.Error)


def written_by_a_release(folder: Path) -> set[str]:
    """The names of the files in a folder that an earlier release wrote for a query."""
    result, trace = _document(folder / "result.json", "rung"), _document(folder / "trace.json", "steps")
    if not (result or trace):
        return set()
    saved = (folder / ("result.json" if result else "trace.json")).stat().st_mtime
    ours: set[str] = set()
    for name, agrees in _tests(folder, result, trace, ours).items():
        with contextlib.suppress(*_UNREADABLE, Image.DecompressionBombError):
            if (path := folder / name).stat().st_mtime <= saved + _ONE_SAVE_SECONDS and agrees(path):
                ours.add(name)
    return ours


def _document(path: Path, key: str) -> dict[str, Any]:
    with contextlib.suppress(*_UNREADABLE):
        data = json.loads(path.read_bytes())
        if data["format_version"] == 1 and {"text", key} <= data.keys():
            return dict(data)
    return {}


def _tests(
    folder: Path, result: dict[str, Any], trace: dict[str, Any], ours: set[str]
) -> dict[str, Callable[[Path], object]]:
    """A test for each name, in an order that lets one ask whether an earlier file is among `ours`."""

    def objects(rows: list[Any]) -> list[Any]:
        return [(row["label"], row["score"]) for row in rows]

    def shown(path: Path) -> bool:
        named = trace.get("picture"), *(step.get("image") for step in trace["steps"])
        return path.name in named and path.read_bytes().startswith(b"\xff\xd8")

    def zoned() -> bool:
        return not trace or any(step.get("text") == _ZONES_NOTE for step in trace["steps"])

    def settings(path: Path) -> bool:
        text = path.read_text("utf-8")
        return text == tomli_w.dumps(tomllib.loads(text)) and tomllib.loads(text) == _without_none(trace["config"])

    def georeferenced_mask(path: Path) -> bool:
        if not (folder / "mask.png").exists():  # A scene that is too large for a PNG.
            return path.stat().st_mtime <= (folder / "result.json").stat().st_mtime
        return "mask.png" in ours and np.array_equal(_pixels(path), _pixels(folder / "mask.png"))

    tests: dict[str, Callable[[Path], object]] = {
        "trace.json": lambda _: trace,
        "trace.html": lambda path: trace and b"Deixis</title>" in path.read_bytes(),
        **{path.name: shown for path in folder.glob("trace-*.jpg")},
    }
    return tests if not result else tests | {
        "result.json": lambda _: True,
        "settings.toml": settings,
        "mask.png": lambda path: _is_mask(_pixels(path), result["objects"]),
        "mask.tif": georeferenced_mask,
        "overlay.png": lambda path: _is_overlay(_pixels(path), *trace["size"]),
        "compare.jpg": lambda path: trace and (folder.parent / "run.json").is_file(),
        "objects.geojson": lambda path: objects(result["objects"])
        == objects([feature["properties"] for feature in json.loads(path.read_bytes())["features"]]),
        "objects.gpkg": lambda path: objects(result["objects"]) == objects(_rows(path, "objects", "label, score")),
        "objects.qml": lambda path: "objects.gpkg" in ours and _is_style(path),
        "answers.csv": lambda path: zoned() and path.read_bytes().partition(b"\r\n")[0].endswith(b",answer,unit"),
        "zones.gpkg": lambda path: zoned() and _rows(path, "zones", "answer, unit") is not None,
        "zones.qml": lambda path: "zones.gpkg" in ours and _is_style(path),
    }  # fmt: skip


def _without_none(settings: dict[str, Any]) -> dict[str, Any]:
    return {k: _without_none(v) if isinstance(v, dict) else v for k, v in settings.items() if v is not None}


def _pixels(path: Path) -> np.ndarray[Any, Any]:
    with Image.open(path) as image:
        return np.asarray(image)


def _is_mask(pixels: np.ndarray[Any, Any], objects: list[Any]) -> bool:
    return pixels.ndim == 2 and not ((pixels != 0) & (pixels != 255)).any() and pixels.any() == bool(objects)


def _is_overlay(pixels: np.ndarray[Any, Any], width: int, height: int) -> bool:
    is_reduced = min(max(pixels.shape), max(width, height)) >= 1024
    return pixels.shape == (height, width, 3) or (is_reduced and pixels.ndim == 3)


def _is_style(path: Path) -> bool:
    return path.read_bytes().startswith(b"<qgis ")  # QGIS starts the styles that it saves with a DOCTYPE.


def _rows(path: Path, layer: str, columns: str) -> list[Any]:
    """Some columns of a GeoPackage that has this one layer."""
    with contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
        if database.execute("select table_name from gpkg_contents").fetchall() != [(layer,)]:
            raise ValueError("it has other layers")
        database.row_factory = sqlite3.Row
        return database.execute(f"select {columns} from {layer} order by fid").fetchall()
