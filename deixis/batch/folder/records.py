"""A run's folder: `run.json`, and one record for each sample, each written in one step."""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal

from pydantic import BaseModel, ValidationError

from deixis.batch.folder.identity import Run
from deixis.batch.samples import folder_name
from deixis.batch.truth import GOOD_IOU, Overlap
from deixis.errors import InputError
from deixis.files import read_lines, write_whole
from deixis.migrations.runs import written_by_a_run
from deixis.notices import Option
from deixis.outputs.folder import unwritable, written_in
from deixis.outputs.written import WrittenFiles, recover
from deixis.trace.stored import FORMAT_VERSION, Estimate, read_stored

Stage = Literal["error", "compile", "detect", "select", "outline"]
Traces = Literal["all", "failures", "none"]
RUN_FILES = frozenset(
    """run.json run.html summary.json samples.jsonl settings.toml answers.csv objects.gpkg objects.qml predictions.json
    report.csv report.md report.svg map.html zones.gpkg zones.qml""".split()
)
"""What a run and its report write at the top of the folder."""
_ASIDE = "records/superseded"


class ZoneColumn(BaseModel):
    """One column of answers in a query's table of zones.

    Attributes:
        question: The program that was asked in each zone, if the answer is no value of the zone itself.
        in_image: It was measured only as far as the image goes. Otherwise any one image's answer is final.
        objects: The label and shape of each object that it was measured on, unless those are the query's own.
    """

    name: str
    question: str | None
    in_image: bool = True
    objects: list[tuple[str, str]] | None = None


class ForMerging(BaseModel):
    """What a query's files do not say, but a batch needs to put them together. Shapes are WKT, in the file's pixels.

    Attributes:
        layer_labels: The labels that came from `--layer`.
        ground: The part of the file that was looked at and holds data, unless that is all of it.
        rows: The table of zones, if it has columns by name but no place on a map.
        aoi: The edge of the area of interest, as far as it lies on the image.
        detectors: The one that supplied each noun.
    """

    layer_labels: list[str]
    ground: str | None = None
    columns: list[ZoneColumn] = []
    rows: list[dict[str, Any]] | None = None
    aoi: str | None = None
    reading: str | None = None
    detectors: dict[str, str] = {}


class SampleRecord(BaseModel):
    """How one sample went.

    Attributes:
        fingerprint: A digest of the query, and of the content of every file that its answer and score depend on.
        image_digest: A digest of the image alone, which tells the queries that share one.
        defaults: The id of the defaults that it was made under.
        stage: The first stage to blame for an IoU under 0.5.
        judged: In a batch, there are verdicts on its image, which later queries learn from.
        merging: Only a batch has it, and `samples.jsonl` leaves it out.
    """

    format_version: int = FORMAT_VERSION
    id: str
    index: int
    image: str
    text: str
    kind: str | None = None
    fingerprint: str = ""
    image_digest: str | None = None
    defaults: str | None = None
    status: Literal["found", "not_found", "error"]
    error: str | None = None
    fault: Literal["input", "model", "other"] | None = None
    program: str | None = None
    rung: str | None = None
    confidence: float = 0.0
    warnings: list[str] = []
    seconds: dict[str, float] = {}
    models: dict[str, str] = {}
    answer: int | float | str | None = None
    unit: str | None = None
    estimate: Estimate | None = None
    expected: str | None = None
    tier: int | None = None
    correct: bool | None = None
    judged: bool = False
    absent: bool = False
    iou: float | None = None
    intersection: int = 0
    union: int = 0
    stage: Stage | None = None
    selectors: dict[str, Overlap] = {}
    segmentation: dict[str, Any] | None = None
    merging: ForMerging | None = None

    @property
    def failing_stage(self) -> str | None:
        """The stage to blame. Of someone else's prediction, no more is known than that it is poor."""
        if self.absent or self.iou is None or self.iou >= GOOD_IOU:
            return None
        return self.stage or "prediction"

    @property
    def image_key(self) -> str:
        """The same for all records about one image."""
        return self.image_digest or self.image.replace("\\", "/").rpartition("/")[2]


class RunFolder:
    """Reads and writes one run's files."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def run(self) -> Run:
        """The run that is here."""
        if not (self.path / "run.json").is_file():
            raise InputError(
                self.path, " holds no run.json; give the ", Option("out"), " folder of a batch or an eval."
            )
        return read_stored(self.path / "run.json", Run)

    def note(self, run: Run) -> None:
        """Store what the run is."""
        self._replace(self.path / "run.json", run.model_dump_json(indent=2).encode())

    @property
    def written(self) -> WrittenFiles:
        """The tables, layers and pages at the top of the folder that are as the run wrote them."""
        return WrittenFiles(self.path, "run", written_by_a_run)

    @contextlib.contextmanager
    def drafting(self, name: str) -> Iterator[BinaryIO]:
        """Write one of those files in one step. A file of the user's with its name is refused."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with self.written.drafting(name) as file:
                yield file
        except OSError as error:
            raise unwritable(self.path, error) from error

    def write(self, name: str, content: bytes) -> None:
        """As `drafting`, for content that is at hand."""
        with self.drafting(name) as file:
            file.write(content)

    def remove(self, name: str) -> None:
        """Delete one of those files, unless it is the user's."""
        with self._changing():
            if self.written.is_ours(name):
                (self.path / name).unlink()

    def _replace(self, path: Path, content: bytes) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, content)
        except OSError as error:
            raise unwritable(self.path, error) from error

    def file_of(self, id: str) -> Path:
        """Where a sample's record is kept."""
        return self.path / "records" / f"{folder_name(id)}.json"

    def save(self, record: SampleRecord) -> None:
        """Keep a sample's record."""
        self._replace(self.file_of(record.id), record.model_dump_json().encode())

    def record(self, id: str) -> SampleRecord | None:
        """A sample's record, if there is a whole one."""
        return self._read(self.file_of(id))

    @staticmethod
    def _read(path: Path) -> SampleRecord | None:
        try:
            return SampleRecord.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            return None

    def records(self) -> Iterator[SampleRecord]:
        """Every sample's record, in no order: from `records`, or from `samples.jsonl` if only that was kept."""
        if not (self.path / "records").is_dir():
            if (self.path / "samples.jsonl").exists():
                yield from read_lines(self.path / "samples.jsonl", SampleRecord)
            return
        expected = self.run().expected
        yield from (record for record in self.all_records() if record.index < expected)

    def all_records(self) -> Iterator[SampleRecord]:
        """What `records` holds, with those that lie beyond the latest `--limit`."""
        if (self.path / "records").is_dir():
            with os.scandir(self.path / "records") as entries:
                yield from filter(None, (self._read(Path(entry)) for entry in entries if entry.name.endswith(".json")))

    def recorded_ids(self) -> list[str]:
        """The samples that have a record, in their order."""
        if not (self.path / "records").is_dir():
            for record in list(self.records()):
                self.save(record)
        claims = [(record.index, self.file_of(record.id).stat().st_mtime_ns, record.id) for record in self.records()]
        if not claims:
            raise InputError(self.path, " holds no records yet; run its command first.")
        # Of two records in one place, as the first release left them for a deleted row, the later one counts.
        return list({index: id for index, _, id in sorted(claims)}.values())

    def clear(self, id: str) -> None:
        """Remove what an earlier try left in a query's folder, and nothing else."""
        folder = self.path / folder_name(id)
        with self._changing():
            for place in (folder / "failed", folder):
                if files := query_files(place):
                    for path in files:
                        path.unlink(missing_ok=True)
                    with contextlib.suppress(OSError):
                        place.rmdir()

    def set_aside(self, record: SampleRecord) -> None:
        """Take a record that no longer holds out of the run. A sample's latest answer is kept, with its files."""
        with self._changing():
            if record.status == "error":
                self.file_of(record.id).unlink()
            else:
                aside = self.aside_of(record.id)
                shutil.rmtree(aside, ignore_errors=True)
                aside.mkdir(parents=True, exist_ok=True)
                os.replace(self.file_of(record.id), aside / "record.json")
                for path in query_files(self.path / aside.name):
                    shutil.move(path, aside / path.name)
                with contextlib.suppress(OSError):
                    (self.path / aside.name).rmdir()
        self.clear(record.id)

    def aside_of(self, id: str) -> Path:
        """The folder of the answer that was last set aside for a sample."""
        return self.path / _ASIDE / folder_name(id)

    def superseded(self, id: str) -> SampleRecord | None:
        """The record that was last set aside for a sample."""
        return self._read(self.aside_of(id) / "record.json")

    def restore(self, id: str) -> None:
        """Bring that record back. The sample's present one, if there is any, takes its place."""
        aside, folder = self.aside_of(id), self.path / folder_name(id)
        with self._changing():
            written_in(folder).check(written_in(aside).names())
            shutil.rmtree(returning := aside.with_name(f".{aside.name}"), ignore_errors=True)
            os.replace(aside, returning)
            if present := self.record(id):
                self.set_aside(present)
            for path in query_files(returning):
                folder.mkdir(exist_ok=True)
                shutil.move(path, folder / path.name)
            os.replace(returning / "record.json", self.file_of(id))
            shutil.rmtree(returning)

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            pass  # Another shard that shares this folder has just done the same.
        except OSError as error:
            raise unwritable(self.path, error) from error


def name_of(records: Iterable[SampleRecord]) -> str:
    """Changes if any of some records is made anew, or if there are others."""
    content = [(record.id, record.fingerprint, record.answer, record.seconds) for record in records]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def query_files(folder: Path) -> list[Path]:
    """The files in a folder that are as a query wrote them, and last their list."""
    if not folder.is_dir():
        return []
    recover(folder, "result.json")
    written = written_in(folder)
    return [path for path in (*(folder / name for name in written.names()), written.listing) if path.is_file()]
