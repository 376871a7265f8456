"""Opens `--boxes`, `--examples` and `--layer`, whichever of the formats they are in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from deixis.errors import InputError, one_line
from deixis.files import parse_json, read_text, validated
from deixis.imagery.labels import pixel_labels
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import Box
from deixis.imagery.labels.coco import from_coco
from deixis.imagery.labels.layer_objects import from_layer
from deixis.imagery.labels.sources import Source, is_detections
from deixis.imagery.rasters.confinement import check_reach, is_confined
from deixis.imagery.vectors import layer_files
from deixis.imagery.vectors.layers import Layer

_HEAD = 4096


def read_source(source: Source, option: str) -> list[Annotations]:
    """The objects of one source, with an entry for each of its layers."""
    exact, read = option == "layers", []
    for found in open_source(source, option):
        if isinstance(found, Layer):
            read.append(from_layer(found, source.noun, exact=exact))
        else:
            read.append(replace(_renamed(found, source.noun) if source.noun else found, exact=exact))
    return read


def read_annotations(path: Path) -> Annotations:
    """The first, or only, layer of a file."""
    return read_source(Source(path), "boxes")[0]


def from_boxes(boxes: Sequence[Any], option: str = "boxes") -> Annotations:
    """Boxes given in Python. Each is on the `image` that it names, or else on whichever image it is passed with."""
    result = Annotations(Path(option))
    for index, given in enumerate(boxes):
        box = validated(Box, given, f"{option}[{index}]")
        image = given.get("image") if isinstance(given, Mapping) else None
        result.by_image.setdefault(Path(str(image)).absolute().as_posix() if image else "", []).append(box)
        result.labels.add(box.label)
    return result


def _renamed(found: Annotations, noun: str) -> Annotations:
    by_image = {
        name: [box.model_copy(update={"label": noun}) for box in boxes] for name, boxes in found.by_image.items()
    }
    return replace(found, by_image=by_image, labels={noun}, groups={}, nameless=False)


def open_source(source: Source, option: str) -> Sequence[Annotations | Layer]:
    """What a source holds: objects in pixels, or GIS layers."""
    given, name = source.given, f"{option}[{source.noun}]" if source.noun else option
    if isinstance(given, Path):
        check_reach(given)
        try:
            return _open_folder(given, source.layer) if given.is_dir() else _open_file(given, source.layer)
        except OSError as error:
            raise InputError(f"Cannot read {given}: {one_line(error)}. Check the path.") from error
    if is_detections(given):
        return [pixel_labels.from_detections(given, name)]
    if isinstance(given, Sequence):
        named = [{"label": source.noun, **box} if source.noun and isinstance(box, Mapping) else box for box in given]
        return [from_boxes(named, name)]
    return [layer_files.from_object(given, name)]


def _open_folder(folder: Path, layer: str | None) -> Sequence[Annotations | Layer]:
    of_layers = folder.suffix.lower() == ".gdb" or any(path.suffix.lower() == ".shp" for path in folder.iterdir())
    if not of_layers and (files := pixel_labels.label_files(folder)):
        return [pixel_labels.from_label_files(folder, files)]
    try:
        return layer_files.open_layers(folder, layer)
    except layer_files.NotALayer:
        raise InputError(f"The folder {folder} holds no label files and no Shapefile; give one file.") from None


def _open_file(path: Path, layer: str | None) -> Sequence[Annotations | Layer]:
    """The content tells JSON from the rest. Tables and label files are known by their endings."""
    with path.open("rb") as file:
        head = file.read(_HEAD).removeprefix(b"\xef\xbb\xbf").lstrip()
    ending, is_text = path.suffix.lower(), b"\0" not in head
    if not head and ending != ".txt":  # YOLO saves an empty file for an image that has no objects.
        raise InputError(f"{path} is empty; export it again.")
    if is_text and head.startswith((b"{", b"[")) and (found := _from_json(path)):
        return [found]
    if ending in (".yaml", ".yml"):
        return [pixel_labels.from_label_files(path, pixel_labels.label_files(path.parent))]
    if ending == ".txt" or (is_text and b"<annotation" in head and ending == ".xml"):
        return [pixel_labels.from_label_files(path, [path])]
    if ending in (".csv", ".tsv"):
        rows = pixel_labels.read_table(path)
        if found := layer_files.from_degrees(path, rows) or pixel_labels.from_table(path, rows):
            return [found]
    try:
        return layer_files.open_layers(path, layer)
    except InputError as error:
        if isinstance(error, layer_files.NotALayer) and (is_text or ending.endswith("json")):
            parse_json(read_text(path), str(path))  # Broken JSON is the likeliest cause.
        raise


def _from_json(path: Path) -> Annotations | Layer | None:
    """None for the kinds of JSON that are left to GDAL, such as TopoJSON and GeoJSON lines."""
    try:
        data = parse_json(read_text(path), str(path))
    except InputError:
        if path.suffix.lower() in (".json", ".geojson") or is_confined(path):
            raise
        return None
    if layer_files.is_geojson(data):
        return layer_files.from_geojson(path, data)
    data = _lower_keys(data)
    if isinstance(data, list) or "annotations" in data:
        return from_coco(path, data)
    if "features" in data or "arcs" in data:
        return None
    raise InputError(
        f'{path} is neither COCO nor GeoJSON; it needs "annotations" or "features", or to be a list of boxes.'
    )


def _lower_keys(data: Any, depth: int = 4) -> Any:
    if isinstance(data, dict) and depth:
        return {key.strip().lower(): _lower_keys(value, depth - 1) for key, value in data.items()}
    if isinstance(data, list) and depth and data and isinstance(data[0], dict):
        return [_lower_keys(item, depth) for item in data]
    return data
