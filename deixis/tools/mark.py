"""Set-of-Mark overlays: numbers beside the objects, never on them or on each other."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from deixis.arrays import Floats, Pixels
from deixis.geometry import centres, intersection, length, sides
from deixis.imagery.picture import Picture

# Okabe and Ito's colours, which people with colour blindness tell apart too.
PALETTE = ((255, 221, 0), (86, 200, 255), (255, 140, 0), (0, 220, 150), (240, 130, 200), (255, 255, 255))
_SIDE = 1024
_LEAST_SIDE = 512
_SMALL = 28  # An object shown smaller than this gets an inset.
_INSET = 168
_TAG = 22
_RULER = 54


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(_TAG - 4)


def fitted(pixels: Pixels, side: int) -> Image.Image:
    """The pixels scaled so that their longer side is this long."""
    scale = side / max(pixels.shape[:2])
    size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
    return Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)


def place_tags(boxes: Floats, widths: list[float], size_wh: tuple[int, int]) -> Floats:
    """For each box, the nearest rectangle in the frame that covers no other tag and no small object."""
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False) - 0.75 * np.pi
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    ring /= np.abs(ring).max(axis=1, keepdims=True)
    small = sides(boxes).prod(axis=1) < (6 * _TAG) ** 2
    tags = np.empty((0, 4))
    for box, width in zip(boxes, widths, strict=True):
        half = np.array([width, _TAG]) / 2
        spots = np.concatenate([centres(box) + ring * (sides(box) / 2 + half + 3 + step * _TAG) for step in range(10)])
        spots = spots.clip(half, np.maximum(np.array(size_wh) - half, half))
        options = np.concatenate([spots - half, spots + half], axis=1)
        covered = intersection(options[:, None], boxes) @ np.where(small, 100.0, 0.01)
        clash = intersection(options[:, None], tags + np.array([-2, -2, 2, 2])).sum(axis=1) * 1000
        tags = np.concatenate(
            [tags, options[[np.argmin(covered + clash + length(spots - spots.clip(box[:2], box[2:])))]]]
        )
    return tags


def _draw_box(draw: ImageDraw.ImageDraw, box: Floats, colour: tuple[int, int, int]) -> None:
    """A line just outside the box, edged in black so that it shows on any ground."""
    draw.rectangle((box + np.array([-4, -4, 3, 3])).tolist(), outline="black", width=4)
    draw.rectangle((box + np.array([-3, -3, 2, 2])).tolist(), outline=colour, width=2)


def _draw_tag(draw: ImageDraw.ImageDraw, tag: Floats, number: int) -> None:
    draw.rectangle(tag.tolist(), fill=_colour(number), outline="black")
    draw.text(tuple(centres(tag)), str(number), fill="black", font=_font(), anchor="mm")


def _colour(number: int) -> tuple[int, int, int]:
    return PALETTE[(number - 1) % len(PALETTE)]


def _tag_width(number: int) -> float:
    return float(max(_TAG, _font().getlength(str(number)) + 8))


def draw_numbers(image: Image.Image, numbers: Sequence[int], boxes: Floats) -> None:
    """Put a number beside each box, with a line that leads to it."""
    draw, tags = ImageDraw.Draw(image), place_tags(boxes, [_tag_width(number) for number in numbers], image.size)
    for number, box, middle in zip(numbers, boxes, centres(tags), strict=True):
        draw.line([tuple(middle), tuple(middle.clip(box[:2] - 3, box[2:] + 3))], fill=_colour(number), width=2)
    for number, tag in zip(numbers, tags, strict=True):
        _draw_tag(draw, tag, number)


def draw_marks(picture: Picture, marks: Mapping[int, Floats], *, insets: bool = True) -> Pixels:
    """The picture with numbered boxes, and under it a close view of each that is too small to judge."""
    image = fitted(picture.pixels, min(max(*picture.size_wh, _LEAST_SIDE), _SIDE))
    numbers = sorted(marks)
    boxes = np.array([marks[n] for n in numbers]).reshape(-1, 4) * np.tile(np.divide(image.size, picture.size_wh), 2)
    draw = ImageDraw.Draw(image)
    for number, box in zip(numbers, boxes, strict=True):
        _draw_box(draw, box, _colour(number))
    draw_numbers(image, numbers, boxes)
    small = [number for number, box in zip(numbers, boxes, strict=True) if insets and sides(box).prod() < _SMALL**2 * 2]
    across = max(1, image.width // _INSET)
    sheet = Image.new("RGB", (max(image.width, _INSET * bool(small)), image.height + -(-len(small) // across) * _INSET))
    sheet.paste(image)
    for index, number in enumerate(small):
        inset = Image.fromarray(close_view(picture, marks[number], _INSET - 4, _colour(number)))
        _draw_tag(ImageDraw.Draw(inset), np.array([0, 0, _tag_width(number), _TAG]), number)
        sheet.paste(inset, (index % across * _INSET + 2, image.height + index // across * _INSET + 2))
    return np.asarray(sheet)


def close_view(picture: Picture, xyxy: Floats, side: int, colour: tuple[int, int, int] = PALETTE[0]) -> Pixels:
    """One boxed object with its surroundings."""
    window = picture.window(xyxy, 2.2, 32)
    image = fitted(picture.crop(window), side)
    _draw_box(
        ImageDraw.Draw(image), (xyxy - np.tile(window[:2], 2)) * np.tile(image.size / sides(window * 1.0), 2), colour
    )
    return np.asarray(image)


def with_ticks(pixels: Pixels, low: Floats, high: Floats) -> Pixels:
    """A view with a scale along its top and its left side. `low` and `high` are the (x, y) of two of its corners."""
    height, width = pixels.shape[:2]
    sheet = Image.new("RGB", (width + _RULER, height + _TAG), (24, 24, 24))
    sheet.paste(Image.fromarray(pixels), (_RULER, _TAG))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for axis, pixels_along in enumerate((width, height)):
        span = high[axis] - low[axis]
        step = next(
            each for each in 10.0 ** np.floor(np.log10(span / 8)) * np.array([1, 2, 5, 10]) if span / each <= 10
        )
        for value in np.arange(np.ceil(low[axis] / step), high[axis] / step) * step:
            at = (value - low[axis]) / span * pixels_along + (_RULER, _TAG)[axis]
            label = f"{value:.6g}"  # It is moved in where the edge of the sheet would cut it.
            if axis == 0:
                draw.line([(at, _TAG - 5), (at, _TAG + 5)], fill=PALETTE[0])
                middle = min(at, sheet.width - font.getlength(label) / 2 - 1)
                draw.text((middle, _TAG - 6), label, fill="white", font=font, anchor="ms")
            else:
                draw.line([(_RULER - 5, at), (_RULER + 5, at)], fill=PALETTE[0])
                draw.text((_RULER - 7, min(at, sheet.height - _TAG / 2)), label, fill="white", font=font, anchor="rm")
    return np.asarray(sheet)
