"""Runs queries from image and phrase to result, and keeps the models loaded between them."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
import shapely

from deixis import grammar, notices
from deixis.agent.dates.router import DatedRouter
from deixis.agent.loop import decide
from deixis.agent.questions.catalogue import catalogue_of
from deixis.agent.questions.columns import as_text
from deixis.agent.results.finishing import finish
from deixis.agent.results.saving import carried_in
from deixis.agent.session import Session
from deixis.config import Config
from deixis.errors import as_model_error, described, encodable
from deixis.imagery.areas import Areas
from deixis.imagery.labels.annotations import Annotations
from deixis.imagery.picture import Picture
from deixis.imagery.rasters import raster
from deixis.imagery.rasters.read import ImageSource, frame_of, path_of, read_picture
from deixis.imagery.vectors.polygons import Polygons
from deixis.models.encoders import Encoders
from deixis.objects.store import Store
from deixis.objects.verdicts import ImageVerdicts
from deixis.outputs import folder
from deixis.outputs.result import Result
from deixis.program.tree import Program
from deixis.review.judges import own_judge
from deixis.review.sheet import JudgeFunction
from deixis.review.teaching.teacher import Teacher
from deixis.trace import steps
from deixis.trace.recorder import Listener, Recorder
from deixis.trace.stored import Trace, versions

_PICTURE, _EARLIER, _PICTURE_SIDE = "trace-00-picture.jpg", "trace-00-earlier.jpg", 2048
_AOI_MARGIN = 512  # Pixels. Objects on the edge of `--aoi` are still seen whole, and so are anchors close to it.

Files: TypeAlias = Annotations | Sequence[Annotations] | None


def _listed(files: Files) -> Sequence[Annotations]:
    return [files] if isinstance(files, Annotations) else files or ()


class Engine:
    """One configuration's models and detectors. It answers one query at a time.

    Args:
        warnings: Those that were raised while the run's settings and files were read. Every result repeats them.
        images: The run's images, if it has several.
        inputs: The user's files, which no result may replace.
        verdicts: Those on a query's image are honoured, and those on others teach.
        router: Takes the place of the one that the files would give, as in a replay.
        columns: The questions of a table, by name. A query asks them if its text is `as_text` of them.
        before: An earlier image of each query's place, or a folder of them that are named as the later ones.
    """

    def __init__(
        self, encoders: Encoders, boxes: Files = None, examples: Files = None, warnings: Sequence[str] = (), *,
        layers: Files = None, aoi: Polygons | None = None, zones: Polygons | None = None, images: Sequence[Path] = (),
        inputs: Sequence[Path] = (), verdicts: Sequence[ImageVerdicts] = (), judge: JudgeFunction | None = None,
        router: DatedRouter | None = None, columns: Mapping[str, str] | None = None,
        before: ImageSource | None = None,
    ) -> None:  # fmt: skip
        self.encoders, self.config, self._warnings = encoders, encoders.models.config, warnings
        self._router = router or DatedRouter(encoders, _listed(boxes), _listed(examples), _listed(layers), images)
        self.catalogue = catalogue_of([*_listed(layers), *_listed(boxes)])
        self._aoi, self._zones, self._in_batch = aoi, zones, len(images) > 1
        self._columns, self._before = columns, before
        self._inputs = [*inputs, Path(self.config.land_cover or ""), path_of(before)]
        self._verdicts, self._judge, self._teacher = list(verdicts), judge and own_judge(judge), Teacher()

    def remember(self, judged: Sequence[ImageVerdicts]) -> None:
        """Let verdicts hold for later queries on their images, in place of those known, and teach on other images."""
        for new in judged:
            self._verdicts[:] = [*(each for each in self._verdicts if not each.image.is_same(new.image)), new]

    def example_images(self) -> list[Path]:
        """The image files that the examples are read from."""
        return self._router.example_images()

    def check_writable(self, out: Path, image: ImageSource | Picture) -> None:
        """Fail before the work if a folder cannot be written, or if the results would replace an input."""
        folder.check_replaceable(out, path_of(image), *self._inputs, tables=bool(self._zones))

    def under(self, config: Config) -> "Engine":
        """The same models and detectors, under settings that differ only for a query, such as its scale."""
        other = copy.copy(self)
        other.encoders, other.config = self.encoders.under(config), config
        return other

    @contextmanager
    def open(
        self,
        image: ImageSource | Picture | Store,
        text: str,
        listener: Listener | None = None,
        *,
        failed_in: Path | None = None,
        pictured: bool = True,
        gsd: float | None = None,
        before: Path | None = None,
    ) -> Iterator[Session]:
        """Start a query, and give its session before any action has been taken.

        Args:
            image: With the store of an earlier query, this one starts from all that is known of its picture.
            failed_in: Where to save the steps so far if the query fails.
            pictured: False if the trace will not be saved, so that it needs no pictures.
            gsd: The scale that a data set gives for this image.
            before: The earlier image that it gives, in place of the run's.
        """
        if not self._columns or text != as_text(self._columns):  # Each column's question is checked by itself.
            grammar.check_phrase(text)
        config, meter = self.config, self.encoders.models.meter
        meter.reset()
        trace = Trace(text=text, config=config.model_dump(mode="json"), versions=versions())
        recorder = Recorder(trace, meter, listener, pictured)
        recorder.warnings += self._warnings
        try:
            with notices.collecting(recorder.warnings):
                store = image if isinstance(image, Store) else self._store_of(image, trace, before)
                picture = store.picture
                trace.size, trace.origin = picture.size_wh, picture.origin
                if picture.path:
                    trace.image, trace.source = encodable(str(picture.path)), encodable(str(picture.path.resolve()))
                if earlier := picture.earlier:
                    trace.earlier_source = encodable(str(earlier.source.path.resolve())) if earlier.source.path else ""
                if pictured and earlier:
                    trace.earlier_picture = _EARLIER
                    recorder.images[_EARLIER] = earlier.picture.reduced(_PICTURE_SIDE).pixels
                if pictured:
                    recorder.images[_PICTURE], trace.picture = picture.reduced(_PICTURE_SIDE).pixels, _PICTURE
                yield Session(
                    store, self.encoders, self._router, recorder, gsd, self._areas(picture, trace), judge=self._judge,
                    teacher=self._teacher, catalogue=self.catalogue,
                )  # fmt: skip
        except BaseException as error:
            shown = as_model_error(error)
            recorder.add(steps.Note(kind="error", text=described(shown)))
            if failed_in:
                folder.save_failure(failed_in, recorder)
            if shown is error:
                raise
            raise shown from error

    def _store_of(self, image: ImageSource | Picture, trace: Trace, before: ImageSource | None) -> Store:
        picture = image if isinstance(image, Picture) else self._read(image, trace)
        self._router.check(picture)
        picture = self._router.shown(picture)
        if (before := self._before if before is None else before) is not None:
            picture = self._router.dated(picture, before)
        return Store(picture, self._verdicts)

    def _read(self, image: ImageSource, trace: Trace) -> Picture:
        """Of a scene that is read by windows, only the part around `--aoi` is looked at."""
        bbox, path = self.config.bbox, path_of(image)
        if self._aoi and not bbox and path and (found := frame_of(path)):
            frame = found[0]
            if frame.size_wh[0] * frame.size_wh[1] > raster.HELD_PIXELS:
                area = self._aoi.area_on(frame, may_miss=self._in_batch)
                edges = np.array(area.bounds if area else (0, 0, 0, 0)) + np.array([-1, -1, 1, 1]) * _AOI_MARGIN
                trace.config["bbox"] = bbox = ",".join(f"{edge:.0f}" for edge in edges) + ",px"
        return read_picture(image, self.config.bands, bbox)

    def _areas(self, picture: Picture, trace: Trace) -> Areas:
        aoi = self._aoi and self._aoi.area_on(picture, may_miss=self._in_batch)
        if aoi is not None:
            trace.aoi = shapely.to_wkt(shapely.transform(aoi, lambda points: points + picture.origin), 4)
        zones = self._zones.zones_on(picture, may_miss=self._in_batch) if self._zones else None
        return Areas(aoi, zones, self._router.offered(), self._columns, self._in_batch)

    def run(
        self, image: ImageSource | Picture, text: str, program: Program | None = None, listener: Listener | None = None,
        out: Path | None = None,
    ) -> Result:  # fmt: skip
        """Answer a query. Given a folder, check first that it can be written, and then save the result there."""
        if out:
            self.check_writable(out, image)
        with self.open(image, text, listener, failed_in=out) as session:
            session.store.carried = carried_in(out)
            result = finish(session, decide(session, program)).result
        if out:
            result.save(out)
        return result
