"""`--sample` in a batch: one random sample of cells from all the images, and one estimate for them all.

The statistics are in `review.sampling`. Here each finished query becomes one of its sites.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from deixis import notices, progress
from deixis.agent.compiling import compile_text
from deixis.agent.engine import Engine
from deixis.agent.judging.estimating import amount_asked
from deixis.agent.loop import judge_of
from deixis.agent.session import Session
from deixis.batch.folder.identity import CheckedCell, CheckedSample
from deixis.batch.folder.records import RunFolder, name_of
from deixis.batch.merged.objects import Mosaic
from deixis.batch.merged.own_ground import own_ground
from deixis.batch.merged.query_layers import read_layers
from deixis.batch.samples import Sample, folder_name
from deixis.config.agent import LEAST_CELLS
from deixis.errors import InputError
from deixis.geometry import centres
from deixis.imagery.ground import NoScale
from deixis.imagery.patch import Packed, Patch
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.gdal import gdal, open_raster
from deixis.notices import Option, some_of, warn
from deixis.program.tree import Program
from deixis.program.units import SQUARE_METRES
from deixis.review.sampling import Survey, SurveySite
from deixis.review.sheet import Sheet
from deixis.trace.stored import Answer, Estimate, read_stored

_TASK = "Checking the sample"
_ROWS = 512  # A mask is read in strips of this height.


class Sampler:
    """It is made before any query is answered, and refuses then what cannot be sampled."""

    def __init__(self, engine: Engine, samples: Sequence[Sample], program: Program | None, size: int) -> None:
        if size < LEAST_CELLS:
            raise InputError(
                Option("sample"), f" needs at least {LEAST_CELLS} cells for an interval; 30 is a fair start."
            )
        if len({sample.text for sample in samples}) > 1 or len({sample.image for sample in samples}) < len(samples):
            raise InputError(Option("sample"), " gives one estimate for a batch; ask each image the same thing, once.")
        self._engine, self._size = engine, size
        with self._opened(samples[0]) as session, session.reading():
            if program:
                session.set_program(program, "user")
            else:
                compile_text(session)
            self._asked, judge = amount_asked(session.plan.question or session.plan.program), judge_of(session)
        if judge is None:
            raise InputError(
                Option("sample"), " needs a judge to check the cells; name a capable model with ", Option("vlm"),
                ", or give judge= in Python.",
            )  # fmt: skip
        self._judge, self._picture = judge, lru_cache(maxsize=1)(self._read)

    @contextmanager
    def _opened(self, sample: Sample) -> Iterator[Session]:
        """Whatever reading an image warns of, its query says too."""
        opening = self._engine.open(sample.image, sample.text, pictured=False, before=sample.before)
        with notices.unlogged(), opening as session:
            yield session

    def _read(self, sample: Sample) -> Picture:
        with self._opened(sample) as session:
            return session.picture

    def sample(self, folder: RunFolder, samples: Sequence[Sample]) -> None:
        """Have the sample checked and store it with the run, unless that has been done for these very answers."""
        stored = (folder.record(sample.id) for sample in samples)
        records = [each.model_copy(update={"segmentation": None}) for each in stored if each and not each.error]
        if len(records) < len(samples):
            answered = {record.id for record in records}
            lacking = some_of([sample.id for sample in samples if sample.id not in answered])
            warn(f"There is no estimate until every image has an answer, and these have none: {lacking}.")
            return
        run, of = folder.run(), name_of(records)
        if run.sample and (run.sample.of, run.sample.size, run.sample.judge) == (of, self._size, self._judge.name):
            return
        queries = read_layers(folder, records, [])
        mosaic = Mosaic(queries, [query.objects for query in queries], queries[0].own_crs if queries else None)
        if mosaic.overlaps.dates:
            warn("Some of the images show the same place, and the estimate counts what each of them shows.")
        own = {query.record.id: region for query, region in zip(queries, own_ground(mosaic), strict=True)}
        sites = self._sites(folder, samples, own)
        # An object that a seam cuts is seen by the judge on each side of it, as it was by the detector.
        parts = sum(len(site.boxes) for sample, site in zip(samples, sites, strict=True) if sample.id in own)
        surplus = 0 if self._asked.is_area or not mosaic.overlaps.neighbours else parts - len(mosaic.objects)
        folder.note(run.model_copy(update={"sample": self._checked(samples, sites, of, surplus)}))

    def _sites(self, folder: RunFolder, samples: Sequence[Sample], own: dict[str, Any]) -> list[SurveySite]:
        made = [
            self._site(sample, folder.path / folder_name(sample.id), own.get(sample.id))
            for sample in progress.track(samples, "Laying out the sample")
        ]
        whole = sum(site.pixel * pixels for site, pixels in made)
        unit = whole / 100 if self._asked.unit == "%" else SQUARE_METRES.get(self._asked.unit, 1)
        return [replace(site, pixel=site.pixel / unit) for site, _ in made]

    def _site(self, sample: Sample, folder: Path, own: Any) -> tuple[SurveySite, float]:
        """A query's site, whose pixel is in square metres if its scale is known, and how many of its pixels count."""
        with self._opened(sample) as session:
            picture, region = session.picture, session.scenes.areas.aoi
            try:
                pixel = float(session.ground().steps(picture.frame).prod())
            except NoScale:
                if self._asked.unit in SQUARE_METRES:
                    raise
                pixel = 1.0
        frame, (x, y) = shapely.box(*picture.frame), picture.origin
        if own is not None:
            own = shapely.transform(own, lambda points: points - (x, y))
            region = own if region is None else own & region
        found = read_stored(folder / "result.json", Answer).objects
        boxes = np.reshape([each.xyxy for each in found], (-1, 4)) - (x, y, x, y)
        if region is not None:
            boxes = boxes[shapely.intersects_xy(region, *centres(boxes).T)]
        patches = [_mask_in(folder).moved(-x, -y)] if self._asked.is_area and found else []
        with_data = 1.0 if picture.valid is None or own is not None else float(picture.valid.mean())
        pixels = (frame if region is None else frame & region).area * with_data
        return SurveySite(picture.size_wh, partial(self._picture, sample), boxes, patches, region, pixel), pixels

    def _checked(
        self, samples: Sequence[Sample], sites: Sequence[SurveySite], of: str, surplus: int
    ) -> CheckedSample | None:
        asked, config, cells = self._asked, self._engine.config, list[CheckedCell]()
        survey = Survey(sites, asked.noun, self._size, config.selection.seed, config.judging, area=asked.is_area)
        ids = {id(site): sample.id for sample, site in zip(samples, sites, strict=True)}

        def told(sheet: Sheet, seen: float | None) -> None:
            cell = survey.cells[(done := len(survey.cells) - survey.left) - 1]
            cells.append(CheckedCell(id=ids[id(cell.site)], window=sheet.window, found=cell.found, seen=seen))
            progress.report(_TASK, done, len(survey.cells))

        survey.run(self._judge.answer, told)
        if (estimate := survey.estimate()) is None:
            return None
        estimate = Estimate(**{name: max(round(each - surplus, 9), 0) for name, each in estimate})
        judge = self._judge.name
        return CheckedSample(of=of, size=self._size, judge=judge, unit=asked.unit, estimate=estimate, cells=cells)


def _mask_in(folder: Path) -> Patch:
    """A query's mask, as its runs, so that those of a whole batch can be held."""
    path = folder / "mask.tif" if (folder / "mask.tif").is_file() else folder / "mask.png"
    with gdal(), open_raster(path) as mask:
        windows = (((top, min(top + _ROWS, mask.height)), (0, mask.width)) for top in range(0, mask.height, _ROWS))
        return Packed.of(Patch(0, window[0][0], mask.read(1, window=window) > 0) for window in windows)
