"""Opens `--boxes`, `--examples` and `--layer`, whichever of the formats they are in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from deixis.errors import InputError, quoted
from deixis.files import parse_json, read_text
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.formats.csv_files import TABLE_ENDINGS, from_csv, no_header
from deixis.imagery.labels.formats.detections import from_boxes, from_detections
from deixis.imagery.labels.formats.json_files import from_json
from deixis.imagery.labels.formats.per_image import from_label_files, label_files, named_after_file
from deixis.imagery.labels.formats.xml_files import is_label_xml
from deixis.imagery.labels.formats.yolo import SETTINGS_ENDINGS
from deixis.imagery.labels.layer_objects import LayerObjects
from deixis.imagery.labels.sources import Source, is_detections
from deixis.imagery.rasters.confinement import check_reach, is_confined
from deixis.imagery.vectors import geojson, layer_files
from deixis.imagery.vectors.layers import Layer
from deixis.notices import Notice

_HEAD = 4096


def read_source(source: Source, option: str) -> list[Annotations]:
    """The objects of one source, with an entry for each of its layers."""
    exact, read = option == "layers", []
    for found in open_source(source, option):
        if isinstance(found, Layer):
            objects = LayerObjects(found, source.noun, exact=exact)
            read.append(Annotations(found.path, objects.labels, nameless=objects.nameless, exact=exact, layer=objects))
        else:
            read.append(replace(_renamed(found, source.noun) if source.noun else found, exact=exact))
    return read


def read_annotations(path: Path) -> Annotations:
    """The first, or only, layer of a file."""
    return read_source(Source(path), "boxes")[0]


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
            raise InputError("Cannot read ", given, ": ", quoted(error), ". Check the path.") from error
    if is_detections(given):
        return [from_detections(given, name)]
    if isinstance(given, Sequence):
        named = [{"label": source.noun, **box} if source.noun and isinstance(box, Mapping) else box for box in given]
        return [from_boxes(named, name)]
    return [geojson.from_object(given, name)]


def _open_folder(folder: Path, layer: str | None) -> Sequence[Annotations | Layer]:
    of_layers = folder.suffix.lower() == ".gdb" or any(path.suffix.lower() == ".shp" for path in folder.iterdir())
    if not of_layers and (files := label_files(folder)):
        return [from_label_files(folder, files)]
    try:
        if of_layers or not any(path.suffix.lower() in TABLE_ENDINGS for path in folder.iterdir()):
            return layer_files.open_layers(folder, layer)
    except layer_files.NotALayer:
        pass
    raise InputError("The folder ", folder, " holds no label files and no Shapefile; give one file.")


def _open_file(path: Path, layer: str | None) -> Sequence[Annotations | Layer]:
    """The content tells JSON from the rest. Tables and label files are known by their endings."""
    with path.open("rb") as file:
        head = file.read(_HEAD).removeprefix(b"\xef\xbb\xbf").lstrip()
    ending, is_text = path.suffix.lower(), b"\0" not in head
    if not head and ending != ".txt":  # YOLO saves an empty file for an image that has no objects.
        raise InputError(path, " is empty; export it again.")
    if is_text and head.startswith((b"{", b"[")) and (found := _from_json(path)):
        return [found]
    if ending in SETTINGS_ENDINGS:
        return [from_label_files(path, [each for each in label_files(path.parent) if each.suffix.lower() == ".txt"])]
    if ending in (*TABLE_ENDINGS, ".txt") and (found := from_csv(path)):
        return [found]
    if ending in TABLE_ENDINGS:
        raise no_header(path)
    if ending == ".txt" or (ending == ".xml" and is_label_xml(head)):
        return [from_label_files(path, [path])]
    try:
        return layer_files.open_layers(path, layer)
    except layer_files.NotALayer:
        if ending == ".xml":
            return [from_label_files(path, [path])]  # This says what kind of XML it is.
        if ending.endswith("json") or (is_text and head.startswith((b"{", b"["))):
            parse_json(read_text(path), Notice(path))  # Broken JSON is the likeliest cause.
        raise


def _from_json(path: Path) -> Annotations | Layer | None:
    """None for the kinds of JSON that are left to GDAL, such as TopoJSON and GeoJSON lines."""
    try:
        data = parse_json(read_text(path), Notice(path))
    except InputError:
        if path.suffix.lower() in (".json", ".geojson") or is_confined(path):
            raise
        return None
    if geojson.is_geojson(data):
        return geojson.from_geojson(path, data)
    if isinstance(data, dict) and not {"features", "arcs"}.isdisjoint(map(str.lower, data)):
        return None
    found = from_json(path, data)
    return named_after_file(found) if found.stated_images else found
