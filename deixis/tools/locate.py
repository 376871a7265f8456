"""Boxes drawn by the VLM itself: proposed on several views and merged, then adjusted (Seg-Agent)."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from deixis import prompts
from deixis.arrays import Floats, Pixels
from deixis.geometry import iou
from deixis.imagery.picture import Picture
from deixis.models.protocols import Message, Request
from deixis.notices import warn
from deixis.tools.exchange import Asker, json_values
from deixis.tools.mark import draw_marks

# Qwen2.5-VL answers in pixels of the image as it resized it. Multiples of its 28-pixel token under
# its smallest default limit of a million pixels are left as they are.
_TOKEN = 28
_VIEWS = ((896, False), (896, True), (644, False))
_SAME_BOX = 0.7
_EDGES = "left, top, right, bottom"
_MIRRORED = {"left": "right", "right": "left", "east": "west", "west": "east"}
_HANDED = re.compile(
    r"\b(north|south|top|bottom|upper|lower)?(left|right|east|west)(?=(?:ern)?(?:most|hand|wards?)?\b)", re.IGNORECASE
)


def convention_of(setting: str, model: str) -> str:
    """How a model writes coordinates. It cannot be told from the values, so `auto` goes by the name."""
    if setting != "auto":
        return setting
    if re.search(r"gemini|gemma", model, re.IGNORECASE):
        return "y_first"
    return "pixels" if re.search(r"qwen[-_]?2[._]5", model, re.IGNORECASE) else "thousandths"


def mirror_words(text: str) -> str:
    """The phrase for the picture flipped left to right."""
    return _HANDED.sub(lambda found: (found[1] or "") + _MIRRORED[found[2].lower()], text)


@dataclass(frozen=True)
class View:
    """A picture as it is sent to the VLM, and the way between its coordinates and ours."""

    picture: Picture
    convention: str
    side: int = _VIEWS[0][0]
    flipped: bool = False

    @property
    def size_wh(self) -> tuple[int, int]:
        """The size that is sent."""
        width, height = (
            max(2, round(length * self.side / max(self.picture.size_wh) / _TOKEN)) * _TOKEN
            for length in self.picture.size_wh
        )
        return width, height

    @property
    def terms(self) -> dict[str, Any]:
        """What the prompts say about coordinates."""
        key, order = ("box_2d", "top, left, bottom, right") if self.y_first else ("bbox_2d", _EDGES)
        width, height = self.size_wh
        return {"convention": self.convention, "key": key, "order": f"[{order}]", "width": width, "height": height}

    @property
    def y_first(self) -> bool:
        """Whether the model writes y before x."""
        return self.convention == "y_first"

    def _reordered(self, values: Floats) -> Floats:
        """From our order of a box's four numbers to the model's, or back."""
        return values[[1, 0, 3, 2]] if self.y_first else values

    @property
    def _units(self) -> Floats:
        """Written units across and down the whole picture, for each of a box's four numbers."""
        across_and_down = {"pixels": self.size_wh, "fractions": (1, 1)}.get(self.convention, (1000, 1000))
        return np.tile(np.array(across_and_down, float), 2)

    @property
    def scale(self) -> Floats:
        """The written units in one of the picture's pixels, across and down."""
        return np.asarray(self._units[:2] / self.picture.size_wh)

    def image(self, pixels: Pixels | None = None) -> Pixels:
        """The picture, or a drawing on it, as it is sent."""
        sent = np.asarray(
            Image.fromarray(self.picture.pixels if pixels is None else pixels).resize(
                self.size_wh, Image.Resampling.BICUBIC
            )
        )
        return np.ascontiguousarray(sent[:, ::-1]) if self.flipped else sent

    def written(self, xyxy: Floats) -> list[float]:
        """Our box as the model would write it."""
        values = self._reordered(xyxy / np.tile(self.picture.size_wh, 2) * self._units)
        return [round(float(value), 3) if self.convention == "fractions" else round(value) for value in values]

    def read(self, written: list[float]) -> Floats:
        """The model's box in our pixels. A `ValueError` says what is wrong with it."""
        shares = self._reordered(np.array(written, float)) / self._units
        if not (shares[2:] > shares[:2]).all():
            raise ValueError(f"the box is inverted or empty; write {self.terms['order']}")
        if not (np.abs(shares - 0.5) < 0.6).all():
            raise ValueError(
                f"the box leaves the image, which spans {self.written(np.array([0.0, 0, *self.picture.size_wh]))}"
            )
        if self.flipped:
            shares[[0, 2]] = 1 - shares[[2, 0]]
        xyxy = shares.clip(0, 1) * np.tile(self.picture.size_wh, 2)
        if (xyxy[2:] - xyxy[:2]).min() < 1:
            raise ValueError("the box covers less than a pixel of the image")
        return np.asarray(xyxy)


def _is_box(value: Any) -> bool:
    return (
        isinstance(value, list)
        and len(value) == 4
        and all(isinstance(n, int | float) and abs(n) < 1e9 and math.isfinite(n) for n in value)
    )


def ask_for_numbers(ask: Asker, purpose: str, view: View, image: Pixels, **values: Any) -> list[float] | None:
    """The four numbers that the VLM writes for a box, if it writes any."""
    reply = ask(purpose, Request([Message("user", prompts.render(purpose, **view.terms, **values), image)], 96))
    return next(json_values(reply.text, _is_box), None)


def _ask_box(ask: Asker, purpose: str, view: View, image: Pixels, **values: Any) -> Floats | None:
    if (written := ask_for_numbers(ask, purpose, view, image, **values)) is None:
        return None
    try:
        return view.read(written)
    except ValueError:
        warn(
            f'The VLM wrote a box that makes no sense as "{view.convention}", and it was left out. '
            "`deixis check` finds the right chat.boxes."
        )
        return None


def propose(ask: Asker, picture: Picture, text: str, convention: str, *, mirror: bool) -> list[tuple[Floats, float]]:
    """Distinct boxes, each with the share of the views that gave it, the most agreed first.

    Args:
        mirror: Whether every word for a side in the text is one that `mirror_words` knows.
    """
    groups: list[list[Floats]] = []
    for side, flipped in _VIEWS:
        view = View(picture, convention, side if mirror or not flipped else 756, flipped and mirror)
        box = _ask_box(ask, "locate", view, view.image(), text=mirror_words(text) if view.flipped else text)
        if box is not None:
            group = next((group for group in groups if iou(group[0], box) > _SAME_BOX), None)
            groups.append([box]) if group is None else group.append(box)
    return [(np.mean(group, axis=0), len(group) / len(_VIEWS)) for group in sorted(groups, key=len, reverse=True)]


def adjust(ask: Asker, picture: Picture, xyxy: Floats, text: str, convention: str) -> Floats | None:
    """The VLM's correction of a box; None if it leaves it, or writes no usable one."""
    view = View(picture, convention)
    marked = view.image(draw_marks(picture, {1: xyxy}, insets=False))
    box = _ask_box(ask, "refine", view, marked, text=text, box=view.written(xyxy))
    return None if box is None or iou(box, xyxy) > 0.95 else box
