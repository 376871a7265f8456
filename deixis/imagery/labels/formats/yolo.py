"""Text files with a line for each object: YOLO's boxes, turned boxes, polygons and keypoints, and DOTA's."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from deixis.errors import InputError
from deixis.files import read_text
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.labels.boxes import Box, is_number
from deixis.imagery.labels.formats.drawn import DrawnLabel
from deixis.imagery.rasters.confinement import may_read
from deixis.notices import Notice, warn

SETTINGS_ENDINGS = (".yaml", ".yml")
_NAME_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "classes.names", "_darknet.labels")
_FOLDERS_UP = 3  # YOLO keeps its names in data.yaml, and its labels in train/labels/ or labels/train/.
_NOT_OBJECTS = ("imagesource", "gsd", "acquisition", "#")
_SKEW = 0.1  # The diagonals of a turned box cross at their middles, to within this share of the shorter one.
_KEYPOINT_REACH = 0.75  # A keypoint is no further from its box's centre than this share of the box's side.


@dataclass(frozen=True)
class YoloSettings:
    """What a data set states about its label files.

    Attributes:
        keypoints: How many keypoints follow each box, and how many numbers each of them has.
    """

    names: dict[int, str] = field(default_factory=dict)
    keypoints: tuple[int, int] | None = None
    task: str = ""

    @classmethod
    def near(cls, given: Path) -> "YoloSettings":
        """Those of a label file, a folder or a YAML file. The nearest file that lists names gives them."""
        if given.suffix.lower() in SETTINGS_ENDINGS:
            return cls._from_yaml(given)
        found = [path for path in _name_files(given) if may_read(path, given)]
        if not found or found[0].suffix.lower() in SETTINGS_ENDINGS:
            return cls._from_yaml(found[0]) if found else cls()
        stated = cls()
        with suppress(InputError):  # A YAML file that lies further off may be about something else.
            stated = next((cls._from_yaml(path) for path in found if path.suffix.lower() in SETTINGS_ENDINGS), stated)
        names = filter(None, map(str.strip, read_text(found[0]).splitlines()))
        return cls(dict(enumerate(names)), stated.keypoints, stated.task)

    @classmethod
    def _from_yaml(cls, path: Path) -> "YoloSettings":
        import yaml

        try:
            loaded = yaml.load(read_text(path), yaml.BaseLoader)  # It builds nothing but text, lists and dicts.
            stated = {key.lower(): value for key, value in loaded.items()}
            if not isinstance(names := stated["names"], dict | list):
                raise TypeError(names)
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            count, numbers = map(int, stated.get("kpt_shape") or (0, 0))
            named = {int(number): name.strip() for number, name in pairs}
            return cls(named, (count, numbers) if count else None, str(stated.get("task", "")).lower())
        except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise InputError(
                "Cannot read ", path, ' as the settings of a YOLO data set; list its classes under "names", and '
                'give any "kpt_shape" as two numbers.',
            ) from error  # fmt: skip


def _name_files(given: Path) -> Iterator[Path]:
    start = given.absolute() if given.is_dir() else given.absolute().parent
    for folder in (start, *start.parents[: _FOLDERS_UP - 1]):
        spellings = (each for name in _NAME_FILES for each in (name, name.capitalize(), name.upper()))
        yield from (path for name in spellings if (path := folder / name).is_file())


def from_lines(path: Path, settings: YoloSettings) -> Annotations:
    """One file's objects, under the name "". YOLO's are in shares of the image, and DOTA's are in pixels."""
    result, yolo = Annotations(path, by_image={"": []}), list[tuple[Notice, list[float]]]()
    for number, line in enumerate(read_text(path).splitlines(), 1):
        words, where = _words(line), Notice(path, f", line {number}")
        if not words or words[0].lower().startswith(_NOT_OBJECTS):
            continue
        numbers = list(_leading_numbers(words))
        if len(numbers) == 8 < len(words):
            result.add("", _from_dota(numbers, words[8:], where))
        elif len(numbers) == len(words) >= 5 and numbers[0].is_integer():
            yolo.append((where, numbers))
        else:
            raise InputError(
                where, ' is neither YOLO, as in "0 0.5 0.5 0.2 0.1", nor DOTA, which is eight coordinates and a class.'
            )
    if yolo and result.labels:
        raise InputError(path, " mixes YOLO's lines with DOTA's; keep one kind.")
    if yolo:
        result.relative, result.labels = True, set(settings.names.values())
        for box in _from_yolo(path, yolo, settings):
            result.add("", box)
        result.nameless |= any(int(numbers[0]) not in settings.names for _, numbers in yolo)
    return result


def _words(line: str) -> list[str]:
    """Commas part the numbers, unless spaces already do and each comma stands between digits."""
    words = line.split()
    has_decimal_commas = len(words) >= 5 and all(re.fullmatch(r"[^,]*|-?\d+,\d+", word) for word in words)
    return line.replace(",", "." if has_decimal_commas else " ").split()


def _leading_numbers(words: Sequence[str]) -> Iterator[float]:
    try:
        yield from map(float, words)
    except ValueError:
        return


def _from_dota(corners: list[float], rest: list[str], where: Notice) -> Box:
    """After the class comes a whole number for how difficult the object is, or a detector's score."""
    last = rest.pop() if len(rest) > 1 and is_number(rest[-1]) else "0"
    return DrawnLabel(where, " ".join(rest), last if 0 < float(last) < 1 else None).polygon(corners, kept=False)


def _from_yolo(path: Path, lines: list[tuple[Notice, list[float]]], settings: YoloSettings) -> Iterator[Box]:
    rows = [numbers[1:] for _, numbers in lines]
    keypoints = _keypoint_numbers(path, rows, settings)
    tracked = not keypoints and _ends_with_ids(rows)
    if tracked and len(rows[0]) == 5:
        warn("The last number on each line of ", path, " was taken for a tracker's id, and not for an angle.")
    for where, (kind, *values) in lines:
        if keypoints and not 0 <= len(values) - 4 - keypoints <= 2:
            raise InputError(where, ' does not have the keypoints that "kpt_shape" states; check the YAML file.')
        values = values[:4] + values[4 + keypoints :][:1] if keypoints else values[: len(values) - tracked]
        score = values.pop() if len(values) % 2 else None
        if not all(-0.5 <= value <= 1.5 for value in values):
            raise InputError(
                where, " is not in YOLO's shares of the image, from 0 to 1; divide by its width and height."
            )
        if keypoints and score is not None and score > 1 and score.is_integer():
            score = None
        if score is not None and (not 0 <= score <= 1 or (settings.task == "obb" and len(values) == 4)):
            raise InputError(
                where, f" ends with {score:g}, which is no confidence. If it is an angle, save the turned boxes as "
                "their four corners, as Ultralytics does.",
            )  # fmt: skip
        drawing = DrawnLabel(where, settings.names.get(int(kind), f"class {int(kind)}"), score)
        if len(values) > 4:
            yield drawing.polygon(values, kept=settings.task != "obb" and not _is_turned_box(values))
        elif min(values[2:]) < 0:
            raise InputError(where, " has a negative size; a YOLO box is its centre, its width and its height.")
        else:
            middle, half = np.array(values[:2]), np.array(values[2:]) / 2
            yield drawing.box([middle - half, middle + half])


def _ends_with_ids(rows: list[list[float]]) -> bool:
    """A tracker ends each line with another whole number. A lone 1 may be a confidence or a coordinate instead."""
    ids = {row[-1] for row in rows if len(row) > 4 and row[-1] >= 1 and row[-1].is_integer()}
    return len(ids) == len(rows) and (ids != {1} or len(rows[0]) == 6)


def _is_turned_box(values: list[float]) -> bool:
    """In shares of the image, a turned rectangle keeps its parallel sides but not its right angles."""
    if len(values) != 8:
        return False
    a, b, c, d = np.reshape(values, (4, 2))
    return bool(np.hypot(*(a + c - b - d)) / 2 <= _SKEW * min(np.hypot(*(a - c)), np.hypot(*(b - d))))


def _keypoint_numbers(path: Path, rows: list[list[float]], settings: YoloSettings) -> int:
    """How many numbers after each box are keypoints. Where no settings say, they must not be taken for a polygon."""
    if settings.keypoints:
        return settings.keypoints[0] * settings.keypoints[1]
    if settings.task in ("segment", "obb") or len({len(row) for row in rows}) > 1 or len(rows[0]) < 6:
        return 0
    table = np.array(rows)
    after = table.shape[1] - 4
    if not after % 3 and np.isin(flags := table[:, 6::3], (0, 1, 2)).all() and (flags[:, :-1] == 2).any():
        return int(after)  # A polygon has no 2 among its numbers.
    if after == 3 and (table[:, 6] == 2).all():
        return 3
    if not _ends_with_ids(rows) and any(_like_keypoints(table, step) for step in (2, 3)):
        raise InputError(
            path, " may hold boxes with keypoints, or polygons. Put a data.yaml beside it that states either "
            '"kpt_shape", as in [17, 3], or "task: segment".',
        )  # fmt: skip
    return 0


def _like_keypoints(table: np.ndarray, step: int) -> bool:
    """Whether all points lie in the box that starts their line. Read as a point, its size would then be a spike."""
    count, left_over = divmod(table.shape[1] - 4, step)
    if not count or left_over > 1:
        return False
    points = table[:, 4 : 4 + count * step].reshape(len(table), count, step)[..., :2]
    centres, sizes = table[:, None, :2], table[:, None, 2:4]
    near = (np.abs(points - centres) <= _KEYPOINT_REACH * sizes).all(axis=2) | ~points.any(axis=2)
    spikes = (np.abs(sizes - centres) > _KEYPOINT_REACH * sizes).any(axis=2)
    return bool(near.all() and spikes.mean() >= 0.5 and not all(map(_is_turned_box, table[:, :8].tolist())))
