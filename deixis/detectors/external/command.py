"""A detector in its own environment, run as a command that speaks GeoSelect's request files."""

import json
import os
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import supervision as sv
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from deixis.config import Detection
from deixis.detectors import candidates
from deixis.detectors.external.command_process import CommandProcess, split_command
from deixis.detectors.protocol import BaseDetector, Effort
from deixis.detectors.tiling import detect_in_tiles
from deixis.errors import InputError, one_line
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.write import png
from deixis.models.cache import Cache
from deixis.notices import Option
from deixis.vocabulary.nouns import key

PREFIX = "command:"
_LARGEST_SIDE = 4096  # The command slices what it is given; a larger scene is given in parts.
_KEPT_SECONDS = 24 * 3600


class _Detection(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    bbox_xyxy: tuple[float, float, float, float]
    score: float = Field(ge=0, le=1)
    label: str


class _Response(BaseModel):
    detections: list[_Detection] = []
    image_w: int
    image_h: int
    error: str | None = None


class _Responses(BaseModel):
    responses: list[_Response] = Field(min_length=1, max_length=1)


class Command(BaseDetector):
    """Writes a request for each picture and its labels, and reads the command's boxes."""

    def __init__(self, name: str, settings: Detection, cache: Cache) -> None:
        self.name, self._settings, self._cache = name, settings, cache
        try:
            words = split_command(name.removeprefix(PREFIX))
        except ValueError as error:
            raise InputError(
                "Cannot read ", Option("detector", name), f": {one_line(error)}. Close its quotes."
            ) from error
        if not words:
            raise InputError(f'Put a command after "{PREFIX}", as in "{PREFIX}python serve_detect.py".')
        self._words, self._process = words, CommandProcess(words, settings.command_timeout)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy on another machine starts a process of its own."""
        return Command, (self.name, self._settings, self._cache)

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """Ask the command. Its failure is an error, never an empty answer."""
        if max(picture.size_wh) <= _LARGEST_SIDE:
            return self._ask(picture, labels, effort)
        overlap = self._settings.tile_overlap / 2
        with self._searching(picture) as search:
            find = partial(self._in_tile, search, labels, effort)
            return detect_in_tiles(picture, find, _LARGEST_SIDE, overlap, "Detecting", overview=True)

    @contextmanager
    def _searching(self, scene: Picture) -> Iterator[str]:
        """The name under which a scene's tiles are cached.

        What lies behind a command can change unseen, so they are kept for a day. That day does not run while a search
        does, nor while one lies interrupted. So a search resumes whenever it is taken up again.
        """
        files = [
            (word, (status := os.stat(word)).st_size, status.st_mtime_ns)
            for word in self._words
            if os.path.isfile(word)
        ]
        identity = ("command's scene", self.name, files, scene.digest)

        def note(paused: float) -> None:
            self._cache.put(identity, {"name": np.array(name), "until": np.array(until), "paused": np.array(paused)})

        kept = self._cache.get(
            identity, lambda: {"name": np.array(""), "until": np.array(0.0), "paused": np.array(0.0)}
        )
        name, until, paused = str(kept["name"]), float(kept["until"]), float(kept["paused"])
        if not paused and until < time.time():
            name, until = uuid.uuid4().hex, time.time() + _KEPT_SECONDS
        note(paused := paused or time.time())
        yield name
        until += time.time() - paused
        note(0.0)

    def _in_tile(self, search: str, labels: Sequence[str], effort: Effort, tile: Picture) -> sv.Detections:
        identity = (
            "command",
            search,
            self._settings.model_dump(exclude={"command_timeout"}),
            tile.digest,
            labels,
            effort,
        )
        return candidates.unpack(self._cache.get(identity, lambda: candidates.pack(self._ask(tile, labels, effort))))

    def _ask(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        settings = self._settings
        bar = settings.bar(effort)
        with tempfile.TemporaryDirectory() as folder:
            image, requests, responses = (
                Path(folder, each) for each in ("image.png", "requests.json", "responses.json")
            )
            image.write_bytes(png(picture.pixels))  # As we see it: upright, and in eight bits.
            request = {
                "version": 1, "image_path": str(image), "prompts": sorted(labels), "box_threshold": bar,
                "text_threshold": bar, "use_slicing": True, "slice_wh": [settings.tile] * 2,
                "overlap_ratio": settings.tile_overlap,
            }  # fmt: skip
            requests.write_text(json.dumps({"version": 1, "requests": [request]}))
            self._process.exchange(requests, responses)
            try:
                response = _Responses.model_validate_json(responses.read_text(encoding="utf-8-sig")).responses[0]
            except (OSError, ValidationError, UnicodeError) as error:
                raise self._process.failure(f"wrote no usable response: {one_line(error)}") from error
        if response.error or (response.image_w, response.image_h) != picture.size_wh:
            said = (response.error or "").strip().splitlines() or ["an image of another size"]
            raise self._process.failure(f"reported: {said[-1]}")
        wanted = {key(label): label for label in labels}
        kept = [each for each in response.detections if key(each.label) in wanted]
        found = candidates.make(
            [d.bbox_xyxy for d in kept], [d.score for d in kept], [wanted[key(d.label)] for d in kept]
        )
        return candidates.suppressed(found, settings.overlap)
