"""Label files in pixels: YOLO, DOTA, Pascal VOC, DeepForest's tables, and supervision's detections."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deixis.arrays import Floats
from deixis.errors import InputError, one_line
from deixis.files import read_text, validated
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import LABEL_KEYS, SCORE_KEYS, Box, Feature, is_number, label_in
from deixis.imagery.patch import Patch
from deixis.imagery.rasters.confinement import check_reach, may_read
from deixis.notices import warn

_NAME_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "classes.names")
_NOT_LABELS = re.compile(r"classes|readme.*|licen[cs]e.*|train|val|valid|test|requirements", re.IGNORECASE)
_FOLDERS_UP = 3  # YOLO keeps its names in data.yaml, and its labels in train/labels/ or labels/train/.
_IMAGE_KEYS = ("image_path", "image", "file_name", "filename", "image_name", "image_id")
_BOX_COLUMNS = (("xmin", "ymin", "xmax", "ymax"), ("x_min", "y_min", "x_max", "y_max"), ("x1", "y1", "x2", "y2"))
_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
_POINT_COLUMNS = ("x", "y", "x", "y")


def from_corners(label: str, corners: Floats, score: float | None, where: str, *, kept: bool | None) -> Box:
    """An object from the corners of a polygon. If `kept` is None, any shape but a rectangle is kept."""
    import shapely

    from deixis.imagery.tracing import made_valid

    fields = {"label": label, "xyxy": (*corners.min(axis=0), *corners.max(axis=0)), "score": score}
    box = validated(Box, fields, where)
    (shape,) = made_valid(np.array([shapely.Polygon(corners)], object))
    if shape.is_empty:
        return box
    return validated(Feature, fields | {"geometry": shape, "kept": len(corners) != 4 if kept is None else kept}, where)


def label_files(folder: Path) -> list[Path]:
    """The YOLO, DOTA or Pascal VOC files in a folder and below it."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in (".txt", ".xml") and path.name[0] != ".")
    sidecars = (".aux.xml", ".shp.xml")
    return sorted(path for path in found if not (_NOT_LABELS.fullmatch(path.stem) or path.name.endswith(sidecars)))


def from_label_files(given: Path, files: Sequence[Path]) -> Annotations:
    """Files that each hold the labels of the image that they are named after."""
    result = Annotations(given, named_loosely=files == [given])
    names, kinds = _class_names(given), set[bool]()
    for path in files:
        check_reach(path, given)
        if path.suffix.lower() == ".xml":
            boxes, relative = _from_voc(path), False
        else:
            boxes, relative = _from_lines(path, names)
        kinds |= {relative} if boxes else set()
        folders = ["images" if part == "labels" else part for part in path.parent.parts[-2:]]
        result.by_image["/".join([*filter(lambda part: part.strip("/.\\"), folders), path.name])] = boxes
        result.labels.update(box.label for box in boxes)
    if len(kinds) > 1:
        raise InputError(f"{given} mixes YOLO labels with labels in pixels; give a folder that holds one kind.")
    result.relative = True in kinds
    result.labels.update(names.values() if False not in kinds else ())
    result.nameless = any(label.startswith("class ") and is_number(label[6:]) for label in result.labels)
    return result


def _class_names(given: Path) -> dict[int, str]:
    """YOLO's names by number, from the nearest file that lists them."""
    start = given.absolute() if given.is_dir() else given.absolute().parent
    places = (folder / name for folder in (start, *start.parents[: _FOLDERS_UP - 1]) for name in _NAME_FILES)
    first = [given] if given.suffix.lower() in (".yaml", ".yml") else []
    path = next((each for each in (*first, *places) if each.is_file() and may_read(each, given)), None)
    if path is None:
        return {}
    if path.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(filter(None, map(str.strip, read_text(path).splitlines()))))
    import yaml

    try:
        names = yaml.load(read_text(path), yaml.BaseLoader)["names"]  # It builds nothing but text, lists and dicts.
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): name.strip() for number, name in pairs}
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f'Cannot read the class names in {path}; list them under "names".') from error


def _from_lines(path: Path, names: Mapping[int, str]) -> tuple[list[Box], bool]:
    """One file's boxes, and whether they are YOLO's, which are in shares of the image."""
    boxes, relative = [], False
    for number, line in enumerate(read_text(path).splitlines(), 1):
        words, where = line.replace(",", " ").split(), f"{path}, line {number}"
        if not words or words[0].lower().startswith(("imagesource", "gsd", "acquisition", "#")):
            continue
        numbers = list(_leading_numbers(words))
        if len(numbers) == 8 < len(words):
            label = " ".join(words[8:-1] if len(words) > 9 and is_number(words[-1]) else words[8:])
            boxes.append(from_corners(label, np.reshape(numbers, (4, 2)), None, where, kept=False))
        elif len(numbers) == len(words) >= 5 and numbers[0].is_integer():
            boxes.append(_from_yolo(numbers, names, where))
            relative = True
        else:
            raise InputError(
                f'{where} is neither YOLO, as in "0 0.5 0.5 0.2 0.1", nor DOTA, which is eight coordinates and a class.'
            )
    return boxes, relative


def _leading_numbers(words: Sequence[str]) -> Iterator[float]:
    try:
        yield from map(float, words)
    except ValueError:
        return


def _from_yolo(numbers: list[float], names: Mapping[int, str], where: str) -> Box:
    kind, *values = numbers
    score = values.pop() if len(values) % 2 else None
    if not all(-0.5 <= value <= 1.5 for value in values):
        raise InputError(f"{where} is not in YOLO's shares of the image, from 0 to 1; divide by its width and height.")
    label = names.get(int(kind), f"class {int(kind)}")
    score = score if score is None or score <= 1 else None  # A tracker's id stands in the same place.
    if len(values) > 4:
        return from_corners(label, np.reshape(values, (-1, 2)), score, where, kept=None)
    middle, half = np.array(values[:2]), np.array(values[2:]) / 2
    return validated(Box, {"label": label, "xyxy": (*(middle - half), *(middle + half)), "score": score}, where)


def _from_voc(path: Path) -> list[Box]:
    from defusedxml import ElementTree
    from supervision.dataset.formats.pascal_voc import detections_from_xml_obj

    try:
        found, names = detections_from_xml_obj(ElementTree.parse(path).getroot(), [], (1, 1))
    except (ValueError, SyntaxError, OSError) as error:
        raise InputError(f"Cannot read {path} as Pascal VOC ({one_line(error)}); export it again.") from error
    kinds = [] if found.class_id is None else found.class_id.tolist()
    rows = ({"label": names[kind], "xyxy": xyxy} for kind, xyxy in zip(kinds, found.xyxy.tolist(), strict=True))
    return [validated(Box, row, str(path)) for row in rows]


def read_table(path: Path) -> list[dict[str, str]]:
    """The rows of a CSV file that are not empty, by the names in its header."""
    text = read_text(path).lstrip()
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    try:
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        header, *body = [[cell.strip() for cell in row] for row in rows if any(map(str.strip, row))] or [[]]
    except csv.Error as error:
        raise InputError(f"Cannot read {path} as CSV ({one_line(error)}); export it again.") from error
    return [dict(zip(header, row + [""] * len(header), strict=False)) for row in body or [[]]]


def from_table(path: Path, rows: list[dict[str, str]]) -> Annotations | None:
    """A table of boxes or points in pixels, as DeepForest writes. None if it has no such columns."""
    header = {name.lower() for name in rows[0]}
    if (edges := next((each for each in (*_BOX_COLUMNS, _POINT_COLUMNS) if header.issuperset(each)), None)) is None:
        return None
    result = Annotations(path, named_loosely=header.isdisjoint(_IMAGE_KEYS))
    for number, row in enumerate((row for row in rows if any(row.values())), 1):
        cells = {name.lower(): value for name, value in row.items()}
        image = next((cells[key] for key in _IMAGE_KEYS if cells.get(key)), path.name).replace("\\", "/")
        listed = result.by_image.setdefault(image, [])
        if edges != _POINT_COLUMNS and not any(cells[key].strip("0.") for key in edges):
            continue  # This is how DeepForest lists an image that has no object.
        score = next((cells[key] for key in SCORE_KEYS if cells.get(key)), None)
        if bad := next((key for key in edges if not re.fullmatch(_NUMBER, cells[key])), None):
            raise InputError(f'{path}, row {number}: {bad} is "{cells[bad]}"; write a number such as 20.5.')
        if not label_in(cells) and not header.isdisjoint(LABEL_KEYS):
            warn(f'Some rows of {path} have no class, so they were called "{path.stem}".')
        fields = {
            "label": label_in(cells) or path.stem,
            "xyxy": [cells[key] for key in edges],
            "score": score,
            "columns": {
                name: value for name, value in row.items() if name and name.lower() not in (*edges, "geometry")
            },
        }
        listed.append(box := validated(Feature, fields, f"{path}, row {number}"))
        result.labels.add(box.label)
        result.nameless |= is_number(box.label)
    return result


def from_detections(found: Any, option: str) -> Annotations:
    """A `supervision.Detections`. Its masks are kept as they are."""
    result, names = Annotations(Path(option), by_image={"": []}), found.data.get("class_name")
    result.nameless = names is None and len(found) > 0
    for index, xyxy in enumerate(found.xyxy.tolist()):
        label = f"class {found.class_id[index] if found.class_id is not None else 0}" if names is None else names[index]
        score = None if found.confidence is None else float(found.confidence[index])
        fields, where = {"label": str(label), "xyxy": xyxy, "score": score}, f"{option}[{index}]"
        if found.mask is not None:
            mask = np.asarray(found.mask[index], bool)
            result.sizes[""] = mask.shape[1], mask.shape[0]
            if patch := Patch.tight(mask):
                fields |= {"xyxy": patch.xyxy.tolist(), "mask": patch, "kept": True}
            else:
                warn(f"Some masks in {option} are empty, so their boxes were used instead.")
        box: Box = validated(Feature, fields, where)
        if found.mask is None and (corners := found.data.get("xyxyxyxy")) is not None:
            box = from_corners(str(label), np.asarray(corners[index], float), score, where, kept=False)
        result.by_image[""].append(box)
        result.labels.add(box.label)
    return result
