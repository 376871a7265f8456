"""A run's folder: `run.json`, and one record for each sample, each written in one step."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from deixis.benchmarks.metrics import Overlap, Protocol
from deixis.benchmarks.samples import Sample, folder_name
from deixis.config import Config
from deixis.errors import InputError
from deixis.files import read_lines, write_whole
from deixis.outputs.folder import check_writable, unwritable
from deixis.trace.stored import FORMAT_VERSION, read_stored

Stage = Literal["error", "compile", "detect", "select", "outline"]
Traces = Literal["all", "failures", "none"]
# Settings that change how an answer is reached, but not the answer.
_INCIDENTAL: Any = {
    "cache": True, "cache_megabytes": True, "device": True, "detection": {"command_timeout"},
    "chat": {"base_url", "key_variable", "timeout", "retries", "retry_wait", "longest_wait"},
}  # fmt: skip


class Record(BaseModel):
    """How one sample went. `stage` is the first stage to blame for an IoU under 0.5."""

    format_version: int = FORMAT_VERSION
    id: str
    index: int
    image: str
    text: str
    kind: str | None = None
    fingerprint: str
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
    expected: str | None = None
    tier: int | None = None
    correct: bool | None = None
    absent: bool = False
    iou: float | None = None
    intersection: int = 0
    union: int = 0
    stage: Stage | None = None
    selectors: dict[str, Overlap] = {}
    segmentation: dict[str, Any] | None = None


class Run(BaseModel):
    """What a run is. Only a run with the same `identity` may add to its folder.

    Attributes:
        settings: The part of the config that decides answers.
        inputs: Digests of the boxes and examples, and the program, if they were given.
    """

    format_version: int = FORMAT_VERSION
    dataset: str
    split: str | None
    protocol: Protocol | None
    selectors: list[str]
    settings: dict[str, Any]
    inputs: dict[str, str]
    expected: int
    models: dict[str, str] = {}
    versions: dict[str, str]

    def difference(self, other: "Run") -> str | None:
        """The first thing that makes another run a different one. A setting that only one knows does not."""
        ours, theirs = (
            _flat(run.model_dump(include={"dataset", "split", "selectors", "settings", "models"}))
            for run in (self, other)
        )
        for name in sorted(self.inputs.keys() | other.inputs.keys()):
            if self.inputs.get(name) != other.inputs.get(name):
                return f"--{name}"
        return next(
            (
                f"{name} = {ours[name]}, not {theirs[name]}"
                for name in ours
                if theirs.get(name, ours[name]) != ours[name]
            ),
            None,
        )


def _flat(data: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in data.items():
        flat |= (
            _flat(value, f"{prefix}{name}.".removeprefix("settings."))
            if isinstance(value, dict)
            else {prefix + name: value}
        )
    return flat


def deciding(config: Config) -> dict[str, Any]:
    """The settings that can change an answer."""
    return config.model_dump(mode="json", exclude=_INCIDENTAL)


def fingerprint(sample: Sample) -> str:
    """Changes if the query behind an id does."""
    try:
        size = sample.image.stat().st_size
    except (OSError, ValueError):
        size = -1
    query = [
        sample.image.name,
        size,
        sample.text,
        sample.kind,
        sample.gsd,
        sample.expected and astuple(sample.expected),
    ]
    return hashlib.sha256(json.dumps(query).encode()).hexdigest()[:16]


class RunFolder:
    """Reads and writes one run's files."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def run(self) -> Run:
        """The run that is here."""
        if not (self.path / "run.json").is_file():
            raise InputError(f"{self.path} holds no run.json; give the --out folder of a batch or an eval.")
        return read_stored(self.path / "run.json", Run)

    def claim(self, run: Run) -> Run:
        """Start a run here or join the one that is; refuse if that is another."""
        check_writable(self.path)
        if (self.path / "run.json").exists():
            earlier = self.run()
            if difference := earlier.difference(run):
                raise InputError(f"{self.path} holds a run with other settings ({difference}); choose another --out.")
            run = run.model_copy(update={"models": earlier.models | run.models})
        self.write("run.json", run.model_dump_json(indent=2).encode())
        return run

    def write(self, name: str, content: bytes) -> None:
        """Replace one file."""
        try:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            write_whole(self.path / name, content)
        except OSError as error:
            raise unwritable(self.path, error) from error

    def save(self, record: Record) -> None:
        """Keep a sample's record."""
        self.write(f"records/{folder_name(record.id)}.json", record.model_dump_json().encode())

    def record(self, id: str) -> Record | None:
        """A sample's record, if there is a whole one."""
        return self._read(self.path / "records" / f"{folder_name(id)}.json")

    @staticmethod
    def _read(path: Path) -> Record | None:
        try:
            return Record.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            return None

    def records(self) -> Iterator[Record]:
        """Every sample's record, in no order: from `records`, or from `samples.jsonl` if only that was kept."""
        if not (self.path / "records").is_dir():
            if (self.path / "samples.jsonl").exists():
                yield from read_lines(self.path / "samples.jsonl", Record)
            return
        expected = self.run().expected
        for entry in os.scandir(self.path / "records"):
            if entry.name.endswith(".json") and (record := self._read(Path(entry))) and record.index < expected:
                yield record
