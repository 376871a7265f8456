"""Label files that are each for one image and named after it, alone or in a folder."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from deixis.errors import InputError
from deixis.files import parse_json, read_text
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.formats.json_files import from_json
from deixis.imagery.labels.formats.xml_files import from_xml
from deixis.imagery.labels.formats.yolo import YoloSettings, from_lines
from deixis.imagery.rasters.confinement import check_reach
from deixis.notices import Notice

_NOT_LABELS = re.compile(r"classes|notes|readme.*|licen[cs]e.*|train|val|valid|test|requirements", re.IGNORECASE)
_SIDECARS = (".aux.xml", ".shp.xml", ".tif.xml")


def label_files(folder: Path) -> list[Path]:
    """The YOLO, DOTA and XML files in a folder and below it, or else its JSON files."""
    found = sorted(path for path in folder.rglob("*") if path.name[0] != "." and not _NOT_LABELS.fullmatch(path.stem))
    plain = [path for path in found if path.suffix.lower() in (".txt", ".xml")]
    return [path for path in plain if not path.name.lower().endswith(_SIDECARS)] or [
        path for path in found if path.suffix.lower() == ".json"
    ]


def from_label_files(given: Path, files: Sequence[Path]) -> Annotations:
    """The objects of one file, or of all that a folder or a YOLO data set holds."""
    if not files:
        raise InputError("There is no label file in the folder of ", given, "; give the folder that holds the labels.")
    settings = YoloSettings.near(given) if any(path.suffix.lower() == ".txt" for path in files) else YoloSettings()
    result, kinds = Annotations(given), set[bool]()
    for path in files:
        check_reach(path, given)
        match path.suffix.lower():
            case ".xml":
                found = named_after_file(from_xml(path))
            case ".json":
                found = named_after_file(from_json(path, parse_json(read_text(path), Notice(path))))
            case _:
                found = named_after_file(from_lines(path, settings))
        if files == [given]:
            result = found
        else:
            _add(found, result)
        kinds |= {found.relative} if any(found.by_image.values()) else set()
    if len(kinds) > 1:
        raise InputError(given, " mixes YOLO labels with labels in pixels; give a folder that holds one kind.")
    result.relative = True in kinds
    result.labels.update(settings.names.values() if False not in kinds else ())
    return result


def named_after_file(found: Annotations) -> Annotations:
    """Objects that name no image are on the one that has their file's name. YOLO keeps that in `images`."""
    if set(found.by_image) - {""}:
        return found
    folders = ["images" if part == "labels" else part for part in found.path.parent.parts[-2:]]
    name = "/".join([*filter(lambda part: part.strip("/.\\"), folders), found.path.name])
    sizes = {name: found.sizes[""]} if found.sizes else {}
    stated = {name: found.stated_images[""]} if found.stated_images else {}
    by_image = {name: found.by_image.get("", [])}
    return replace(
        found, by_image=by_image, sizes=sizes, stated_images=stated, named_loosely=not stated, lists_images=bool(stated)
    )


def _add(found: Annotations, whole: Annotations) -> None:
    if twice := found.by_image.keys() & whole.by_image.keys():
        raise InputError(whole.path, f" holds labels for {min(twice)} in more than one file; give one file.")
    whole.by_image |= found.by_image
    whole.sizes |= found.sizes
    whole.stated_images |= found.stated_images
    whole.groups |= found.groups
    whole.labels |= found.labels
    whole.nameless |= found.nameless
