"""The pictures of the four kinds of sheet. Numbers stand beside what they name, and never on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from deixis.arrays import Floats, Ints, Pixels
from deixis.geometry import centres, length, sides
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.review.content import SheetContent
from deixis.tools.mark import PALETTE, fitted

SIDE = 1036  # A multiple of the 28 pixels that some models resize to, so that their boxes are in these pixels.
_ROWS_WIDTH = 1554  # Six outlines side by side are too small to compare on a narrower sheet.
_HEADING, _GUTTER, _LARGEST_PANEL = 26, 6, 400
_YELLOW, _BLUE = PALETTE[:2]
_TINT = 0.06
_SPRAWLING = 1.6  # An outline that is this many times as long as the object's first one.
_CONTEXT = 0.08  # A view of gaps shows this share of its window's side all round, for the objects on its edge.


@dataclass(frozen=True)
class Panel:
    """Where one numbered thing is on a sheet, in the sheet's pixels."""

    index: int
    xyxy: tuple[int, int, int, int]


def panels(subject: SheetContent) -> list[Panel]:
    """The layout of a sheet of objects, outlines or points. Where there are several objects, each has a row."""
    count, dates = len(subject.points) or len(subject.patches), len(subject.dates)
    if subject.kind == "outlines" and max(subject.owners):
        rows = subject.owners
        cells = [(index - rows.index(row), row) for index, row in enumerate(rows)]
    else:
        across = math.ceil(math.sqrt(count / dates))
        cells = [(index % across, index // across) for index in range(count)]
    width = _ROWS_WIDTH if any(subject.owners) and subject.kind == "outlines" else SIDE
    step = min(width // (max(column for column, _ in cells) + 1), _LARGEST_PANEL * dates)
    height = step // dates + _HEADING
    corners = [(column * step, row * height) for column, row in cells]
    return [Panel(index, (x, y, x + step, y + height)) for index, (x, y) in enumerate(corners)]


def view_of(subject: SheetContent) -> Ints:
    """What a sheet of gaps spans, in the picture's pixels. Any other date lies beside the one that is asked about."""
    view = _around(subject)
    if len(subject.dates) > 1:
        width = view[2] - view[0]
        view += [0, 0, width, 0] if subject.state == "removed" else [-width, 0, 0, 0]
    return view


def _around(subject: SheetContent) -> Ints:
    margin = math.ceil(_CONTEXT * sides(subject.window * 1.0).max())
    return np.asarray((subject.window + np.array([-1, -1, 1, 1]) * margin).clip(0, subject.picture.size_wh * 2))


def drawn(subject: SheetContent) -> Image.Image:
    """A sheet's picture."""
    if subject.kind == "gaps":
        return _side_by_side([_gaps(subject, each) for each in subject.dates], named=True)
    layout = panels(subject)
    width, height = (max(panel.xyxy[edge] for panel in layout) for edge in (2, 3))
    sheet = Image.new("RGB", (width, height), (24, 24, 24))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(_HEADING - 6)
    for panel in layout:
        left, top, right, _ = panel.xyxy
        side = (right - left - _GUTTER) // len(subject.dates)
        close_ups = [_close_up(subject, each, panel.index, side) for each in subject.dates]
        sheet.paste(_side_by_side(close_ups, named=False), (left + _GUTTER // 2, top + _HEADING))
        draw.text((left + 6, top + _HEADING - 3), str(panel.index), fill=_YELLOW, font=font, anchor="ls")
    return sheet


def _side_by_side(dates: Sequence[Pixels], *, named: bool) -> Image.Image:
    image = Image.fromarray(np.hstack(dates))
    if len(dates) > 1:
        draw, middle = ImageDraw.Draw(image), dates[0].shape[1]
        draw.line([middle, 0, middle, image.height], "white", 2)
        for left, name in ((0, "earlier"), (middle, "later")) if named else ():
            font = ImageFont.load_default(_HEADING - 10)
            draw.text((left + 6, 4), name, "white", font, stroke_width=2, stroke_fill="black")
    return image


def _close_up(subject: SheetContent, picture: Picture, index: int, side: int) -> Pixels:
    if subject.kind == "points":
        point = subject.points[index]
        window = picture.window(np.tile(point, 2), 1, np.clip(sides(subject.window * 1.0).max() / 5, 64, 512))
        pixels = _enlarged(picture, window, side)
        return _with_crosshair(pixels, (point - window[:2]) * pixels.shape[1] / (window[2] - window[0]))
    window = _window_of(subject, index)
    return with_outlines(_enlarged(picture, window, side), window, [subject.patches[index]])


def _window_of(subject: SheetContent, index: int) -> Ints:
    """An object's outlines share one view, so that they can be compared. One that sprawls would shrink the others."""
    own = np.array([each.xyxy for at, each in enumerate(subject.patches) if subject.ids[at] == subject.ids[index]])
    own = np.vstack([own[sides(own).max(axis=1) <= _SPRAWLING * sides(own[0]).max()], subject.patches[index].xyxy])
    hull, picture = np.concatenate([own[:, :2].min(axis=0), own[:, 2:].max(axis=0)]), subject.picture
    return picture.window(hull, 1.25, 32) if subject.kind == "outlines" else picture.window(hull, 2.5, 64)


def from_close_up(subject: SheetContent, points: Floats) -> Floats:
    """Points on one close-up of a sheet of outlines, in the pixels of the whole image."""
    boxes = np.array([panel.xyxy for panel in panels(subject)], float)
    index = int(length(centres(boxes) - points.mean(axis=0)).argmin())
    window, corner = _window_of(subject, index), boxes[index, :2] + [_GUTTER // 2, _HEADING]
    scale = sides(window * 1.0).max() / (sides(boxes[index])[0] - _GUTTER)
    return np.asarray((points - corner) * scale + window[:2] + subject.picture.origin)


def _enlarged(picture: Picture, window: Ints, side: int) -> Pixels:
    return np.array(fitted(picture.crop(window), side))


def _gaps(subject: SheetContent, picture: Picture) -> Pixels:
    """What lies around the window is dimmed, so that it is seen but not asked about."""
    view = _around(subject)
    tall = (view[3] - view[1]) / (view[2] - view[0])
    side = round(min(SIDE, SIDE / len(subject.dates) * max(tall, 1)))
    pixels = with_outlines(_enlarged(picture, view, side), view, subject.patches)
    if (view != subject.window).any():
        scale = pixels.shape[1] / (view[2] - view[0])
        left, top, right, bottom = ((subject.window - np.tile(view[:2], 2)) * scale).round().astype(int).tolist()
        dimmed = (pixels * 0.6).astype(np.uint8)
        dimmed[top:bottom, left:right] = pixels[top:bottom, left:right]
        pixels = np.asarray(cv2.rectangle(dimmed, (left - 1, top - 1), (right, bottom), _BLUE, 1))
    return pixels


def with_outlines(pixels: Pixels, window: Ints, patches: Sequence[Patch]) -> Pixels:
    """Draw, in place, a line around each mask on an enlarged window.

    The line lies just outside its mask, so that it hides no thin part, and is edged in black, to show on any ground. A
    faint tint tells the inside from the outside.
    """
    scale = pixels.shape[1] / (window[2] - window[0])
    edges, inside = list[Ints](), np.zeros(pixels.shape[:2], bool)
    for part in filter(None, (patch.cut(window) for patch in patches)):
        size = np.maximum(np.round(np.array([part.width, part.height]) * scale), 1).astype(int).tolist()
        mask = cv2.resize(part.mask.astype(np.float32), size, interpolation=cv2.INTER_LINEAR) >= 0.5
        corner = np.round((np.array([part.x, part.y]) - window[:2]) * scale).astype(int).tolist()
        place = inside[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]]
        place |= mask[: place.shape[0], : place.shape[1]]
        grown = cv2.dilate(np.pad(mask, 1).astype(np.uint8), np.ones((3, 3), np.uint8))
        edges += cv2.findContours(grown, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=[at - 1 for at in corner])[0]
    tinted = pixels[inside] * (1 - _TINT) + np.multiply(_YELLOW, _TINT)
    cv2.drawContours(pixels, edges, -1, (0, 0, 0), 2, cv2.LINE_AA)
    pixels[inside] = tinted
    cv2.drawContours(pixels, edges, -1, _YELLOW, 1, cv2.LINE_AA)
    cv2.drawContours(pixels, edges, -1, _YELLOW, 1, cv2.LINE_4)
    return pixels


def _with_crosshair(pixels: Pixels, point: Floats) -> Pixels:
    """Four ticks that point at a place, and leave it clear."""
    for colour, width in (((0, 0, 0), 4), (_YELLOW, 2)):
        for way in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            start, end = ((point + np.multiply(way, reach)).round().astype(int).tolist() for reach in (6, 20))
            cv2.line(pixels, start, end, colour, width)
    return pixels
