"""Labels in XML: Pascal VOC, with the turned boxes that some tools add to it, and CVAT's own format."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from deixis.errors import InputError, quoted
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import SCORE_KEYS, Box
from deixis.imagery.labels.formats.drawn import DrawnLabel, with_groups_joined
from deixis.imagery.rasters.levels import MAX_PIXELS
from deixis.notices import Notice

_STARTS = re.compile(rb"<(\w+:)?(annotations?|HRSC_Image)[\s>/]", re.IGNORECASE)
_BESIDE_OBJECTS = {"folder", "filename", "path", "source", "size", "segmented", "owner", "imagesize"}
_DIOR_CORNERS = ("left_top", "right_top", "right_bottom", "left_bottom")
_EXPORT = "export the labels as COCO, Pascal VOC or CVAT for images."


def is_label_xml(head: bytes) -> bool:
    """Whether a file starts as one of labels does, and not as GML or KML."""
    return bool(_STARTS.search(head.replace(b"\0", b"")))


def from_xml(path: Path) -> Annotations:
    """A file's objects. Those of a file that is for one image are under the name ""."""
    from defusedxml import ElementTree

    try:
        root = ElementTree.fromstring(path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip())
    except (ValueError, SyntaxError, LookupError) as error:
        raise InputError(path, " is not valid XML (", quoted(error), "); export it again.") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
        element.attrib = {name.lower(): value.strip() for name, value in element.attrib.items()}
    if root.tag == "annotation":
        return _from_voc(path, root)
    if root.tag == "annotations":
        return _from_cvat(path, root)
    raise InputError(path, f" is neither Pascal VOC nor CVAT's XML, as it starts with <{root.tag}>; {_EXPORT}")


def _text(element: Element, name: str) -> str:
    return (element.findtext(name) or "").strip()


def _numbers(where: Notice, **texts: str | None) -> list[float]:
    found = []
    for name, text in texts.items():
        try:
            found.append(float((text or "").replace(",", ".")))
        except ValueError:
            found.append(math.nan)
        if not math.isfinite(found[-1]):
            raise InputError(where, f' has "{text or ""}" for {name}; give a number.')
    return found


def _children(where: Notice, element: Element, *names: str) -> list[float]:
    return _numbers(where, **{name: _text(element, name) for name in names})


def _attributes(where: Notice, element: Element, *names: str) -> list[float]:
    return _numbers(where, **{name: element.get(name) for name in names})


def _from_voc(path: Path, root: Element) -> Annotations:
    result, objects = Annotations(path, by_image={"": []}), root.findall("object")
    others = [child.tag for child in root if child.tag not in (*_BESIDE_OBJECTS, "object")]
    if others and not objects:
        kind = "FAIR1M's XML" if root.find(".//possibleresult") is not None else f"XML with <{others[0]}>"
        raise InputError(path, f" is {kind}, and not Pascal VOC; {_EXPORT}")
    if image := _text(root, "filename"):
        result.stated_images[""] = image.replace("\\", "/")
    for width, height in (("size/width", "size/height"), ("imagesize/ncols", "imagesize/nrows")):
        if _text(root, width) and _text(root, height):
            result.state_size("", *_children(Notice(path), root, width, height))
    for number, element in enumerate(objects, 1):
        if _text(element, "deleted") != "1":
            result.add("", _voc_object(element, Notice(path, f", object {number}")))
    return result


def _voc_object(element: Element, where: Notice) -> Box:
    score = next(filter(None, (_text(element, key) for key in SCORE_KEYS)), None)
    drawing = DrawnLabel(where, _text(element, "name"), score and _numbers(where, score=score)[0])
    if (turned := element.find("robndbox")) is not None:
        if turned.find("cx") is None:  # DIOR-R lists the corners.
            names = (f"{axis}_{corner}" for corner in _DIOR_CORNERS for axis in "xy")
            return drawing.polygon(_children(where, turned, *names), kept=False)
        x, y, width, height, radians = _children(where, turned, "cx", "cy", "w", "h", "angle")  # roLabelImg.
        if abs(radians) > 2 * math.pi:
            raise InputError(where, f" has an angle of {radians:g}; give the angle of a <robndbox> in radians.")
        return drawing.turned([x - width / 2, y - height / 2, x + width / 2, y + height / 2], math.degrees(radians))
    rings = [_voc_ring(polygon, where) for polygon in element.findall("polygon")]
    if (upright := element.find("bndbox")) is None:
        if len(rings) != 1:
            raise InputError(where, f" has no <bndbox>, <robndbox> or single <polygon>; {_EXPORT}")
        return drawing.polygon(rings[0])
    if len(element.findall("bndbox")) > 1:
        raise InputError(where, " has more than one <bndbox>; give each an <object> of its own.")
    if upright.find("xmin") is None and upright.find("x1") is not None:
        return drawing.polygon(_voc_ring(upright, where), kept=False)
    left, top, right, bottom = drawing.box(_children(where, upright, "xmin", "ymin", "xmax", "ymax")).xyxy
    stated = {_text(each, "name"): _text(each, "value") for each in element.iterfind("attributes/attribute")}
    if angle := _numbers(where, rotation=stated.get("rotation") or "0")[0]:  # CVAT, which counts pixels from 0.
        return drawing.turned([left, top, right, bottom], angle)
    if any(_numbers(where, angle=each.text or "0")[0] for each in element.iter() if each.tag in ("angle", "rotation")):
        raise InputError(where, " has an angle whose unit is not known; save turned boxes as DOTA or as <robndbox>.")
    # The format counts pixels from 1, and its box includes the last of them.
    return drawing.box([left - 1, top - 1, right, bottom]).model_copy(update={"polygons": rings})


def _voc_ring(polygon: Element, where: Notice) -> list[float]:
    """LabelMe's web tool writes <pt>, and others <x1>, <y1> and so on."""
    if points := polygon.findall("pt"):
        return [number for point in points for number in _children(where, point, "x", "y")]
    numbers = sorted(int(child.tag[1:]) for child in polygon if re.fullmatch("x[0-9]+", child.tag))
    return _children(where, polygon, *(f"{axis}{number}" for number in numbers for axis in "xy"))


def _from_cvat(path: Path, root: Element) -> Annotations:
    if root.find("track") is not None:
        raise InputError(path, ' is "CVAT for video", whose tracks name no image; export it as "CVAT for images".')
    if not (images := root.findall("image")):
        raise InputError(path, f" is not CVAT's XML, or it lists no <image>; {_EXPORT}")
    result = Annotations(path, lists_images=True)
    for image in images:
        if not (name := image.get("name", "").replace("\\", "/")):
            raise InputError(path, f" has an <image> with no name, so it is not CVAT's XML; {_EXPORT}")
        result.by_image.setdefault(name, [])
        if image.get("width") and image.get("height"):
            result.state_size(name, *_attributes(Notice(path, f", image {name}"), image, "width", "height"))
        shapes = (
            (box, None if element.get("group_id", "0") == "0" else element.get("group_id"))
            for number, element in enumerate(image, 1)
            if element.tag != "tag" and element.get("outside") != "1"
            for box in _cvat_objects(element, Notice(path, f", shape {number} of {name}"))
        )
        for box in with_groups_joined(shapes):
            result.add(name, box)
    tags = {element.get("label") for element in root.iter("tag")}
    if tags and not result.labels:
        raise InputError(path, " holds only CVAT's tags of whole images; draw the objects, and export it again.")
    declared = (label for label in root.iterfind("meta/*/labels/label") if _text(label, "type") != "tag")
    result.labels |= {_text(label, "name") for label in declared if not _text(label, "parent")} - tags - {""}
    return result


def _cvat_objects(element: Element, where: Notice) -> Iterator[Box]:
    if element.tag not in ("box", "ellipse", "polygon", "polyline", "points", "skeleton", "mask"):
        raise InputError(where, f" is a <{element.tag}>, which is not read; draw it in CVAT as a box or a polygon.")
    stated = {each.get("name", "").lower(): (each.text or "").strip() for each in element.iterfind("attribute")}
    score = next(filter(None, (element.get(key) or stated.get(key, "") for key in SCORE_KEYS)), "")
    drawing = DrawnLabel(where, element.get("label"), score if re.fullmatch(r"0\.[0-9]+", score) else None)
    angle = _numbers(where, rotation=element.get("rotation") or "0")[0]
    match element.tag:
        case "box":
            yield drawing.turned(_attributes(where, element, "xtl", "ytl", "xbr", "ybr"), angle)
        case "ellipse":
            x, y, across, down = _attributes(where, element, "cx", "cy", "rx", "ry")
            yield drawing.ellipse((x, y), (across, down), angle)
        case "polygon":
            yield drawing.polygon(_cvat_points(element))
        case "polyline":
            yield drawing.line(_cvat_points(element))
        case "points":
            yield from drawing.points(_cvat_points(element))
        case "skeleton":
            yield drawing.box([_cvat_points(point) for point in element.iter("points") if point.get("outside") != "1"])
        case "mask":
            left, top, width, height = map(int, _attributes(where, element, "left", "top", "width", "height"))
            yield drawing.mask(_cvat_mask(element.get("rle", ""), width, height, where), left, top)


def _cvat_points(element: Element) -> list[str]:
    return re.split("[,;]", element.get("points", "").strip(";"))


def _cvat_mask(runs: str, width: int, height: int, where: Notice) -> Any:
    """The runs go row by row through the mask's box, and the first of them is of the background."""
    lengths = [int(length) for length in re.findall("[0-9]{1,9}", runs)]
    if min(width, height) < 1 or sum(lengths) != width * height or width * height > MAX_PIXELS:
        raise InputError(where, " has a mask that does not fill its width and height; export it again.")
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(height, width)
