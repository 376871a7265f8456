"""A detector in its own environment, run as a command that speaks GeoSelect's request files."""

import json
import tempfile
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import supervision as sv
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from deixis.config import Detection
from deixis.detectors import candidates
from deixis.detectors.external.command_process import CommandProcess, split_command
from deixis.detectors.protocol import Detector, Effort
from deixis.detectors.tiling import detect_in_tiles
from deixis.errors import InputError, one_line
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.write import png
from deixis.models.cache import Cache
from deixis.vocabulary.nouns import key

PREFIX = "command:"
_LARGEST_SIDE = 4096  # The command slices what it is given; a larger scene is given in parts.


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


class Command(Detector):
    """Writes a request for each picture and its labels, and reads the command's boxes."""

    def __init__(self, name: str, settings: Detection, cache: Cache) -> None:
        self.name, self._settings, self._cache = name, settings, cache
        try:
            words = split_command(name.removeprefix(PREFIX))
        except ValueError as error:
            raise InputError(f"Cannot read --detector {name}: {one_line(error)}. Close its quotes.") from error
        if not words:
            raise InputError(f'Put a command after "{PREFIX}", as in "{PREFIX}python serve_detect.py".')
        self._process = CommandProcess(words, settings.command_timeout)

    def detect(self, picture: Picture, labels: Sequence[str], effort: Effort) -> sv.Detections:
        """Ask the command. Its failure is an error, never an empty answer."""
        if max(picture.size_wh) <= _LARGEST_SIDE:
            return self._ask(picture, labels, effort)

        def find(tile: Picture) -> sv.Detections:
            # What lies behind a command can change unseen, so its tiles are kept only to resume that day's search.
            identity = ("command", self.name, date.today(), self._settings, tile.digest, labels, effort)
            return candidates.unpack(
                self._cache.get(identity, lambda: candidates.pack(self._ask(tile, labels, effort)))
            )

        return detect_in_tiles(
            picture, find, _LARGEST_SIDE, self._settings.tile_overlap / 2, "Detecting", overview=True
        )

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
