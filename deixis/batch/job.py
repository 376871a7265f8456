"""What a run does with each sample, and with all their records at the end."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from deixis.agent.engine import Engine
from deixis.agent.loop import decide
from deixis.agent.options import Setup
from deixis.agent.results.finishing import QueryRecord, finish
from deixis.agent.results.saving import carried_in
from deixis.agent.session import Session
from deixis.arrays import Mask
from deixis.batch.folder.records import RunFolder, SampleRecord, Stage, Traces
from deixis.batch.merged.export import export
from deixis.batch.merged.noting import noted
from deixis.batch.run_page import write_run_page
from deixis.batch.samples import Sample, folder_name, legible
from deixis.batch.summary import Summary, write_summary
from deixis.batch.truth import Protocol
from deixis.errors import InputError, ModelError, as_model_error, described, encodable
from deixis.grammar import check_phrase
from deixis.outputs.folder import Unwritable
from deixis.outputs.result import finished
from deixis.program.tree import Program


@dataclass(frozen=True, kw_only=True)
class Job:
    """What holds for every sample of a batch. An eval's job extends it.

    Attributes:
        options: Other options that make the run what it is, by name.
        judged: The folders of the finished queries that have verdicts, which teach the later ones. It grows.
    """

    out: Path = Path()
    protocol: Protocol | None = None
    selectors: tuple[str, ...] = ()
    traces: Traces = "all"
    program: Program | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    judged: list[Path] = field(default_factory=list)

    @property
    def uses_models(self) -> bool:
        """Whether Deixis finds the answers, and does not only score someone else's."""
        return "predictions" not in self.options

    def folder_of(self, sample: Sample) -> Path:
        """Where a sample's files go."""
        return self.out / folder_name(sample.id)

    def for_engine(self, setup: Setup) -> Setup:
        """The part of a run's setup that all its samples share."""
        return setup

    def keeps_trace(self, *, failed: bool) -> bool:
        """Whether a query's trace and overlay are saved."""
        return self.traces == "all" or (self.traces == "failures" and failed)

    def run(self, engine: Engine, index: int, sample: Sample) -> SampleRecord:
        """A sample that fails is recorded as failed. Only a full or read-only disk is raised."""
        record = blank_record(index, sample)
        RunFolder(self.out).clear(sample.id)
        try:
            self.answer(engine, sample, record)
        except Unwritable:
            raise
        except Exception as error:
            return self.failed(index, sample, error, "compile" if record.stage == "compile" else "error")
        return record

    def answer(self, engine: Engine, sample: Sample, record: SampleRecord) -> None:
        """Fill in a sample's record, and save its folder."""
        session, done = self.ask(engine, sample, record)
        result, record.merging = done.result, noted(finished(done.result))
        traced = self.keeps_trace(failed=result.status != "found")
        finished(result).save(self.folder_of(sample), traced=traced, in_run=True)
        if session.store.verdicts:  # An eval does not do this, as its queries must not help each other.
            record.judged = True
            engine.remember(session.store.as_file().images)

    def ask(self, engine: Engine, sample: Sample, record: SampleRecord) -> tuple[Session, QueryRecord]:
        """Run a sample's query, and note its result in the record."""
        traced = self.traces != "none"
        failed_in = self.folder_of(sample) if traced else None
        with _compiling(record):
            check_phrase(sample.text)
        with engine.open(
            sample.image, sample.text, failed_in=failed_in, pictured=traced, gsd=sample.gsd, before=sample.before
        ) as session:
            session.store.carried = carried_in(RunFolder(self.out).aside_of(sample.id))
            with _compiling(record, session):
                outcome = decide(session, self.program)
            done = finish(session, outcome)
        result = done.result
        record.status, record.warnings = result.status, result.warnings
        record.program, record.rung, record.confidence = result.program, result.rung, result.confidence
        record.seconds, record.models = result.seconds, dict(result.models)
        record.answer, record.unit, record.estimate = result.answer, result.unit, finished(result).answer.estimate
        if finished(result).small:
            record.segmentation = {"size": list(result.mask.shape), "counts": rle(result.mask)}
        return session, done

    def failed(self, index: int, sample: Sample, error: BaseException, stage: Stage = "error") -> SampleRecord:
        """The record of a sample that could not be answered. Only an eval notes the stage."""
        record, error = blank_record(index, sample), as_model_error(error)
        record.error = described(error)
        record.fault = (
            "input" if isinstance(error, InputError) else "model" if isinstance(error, ModelError) else "other"
        )
        return record

    def conclude(self, ids: Sequence[str]) -> Summary:
        """Write what is made from the records of these samples together."""
        return conclude(RunFolder(self.out), ids)


@contextmanager
def _compiling(record: SampleRecord, session: Session | None = None) -> Iterator[None]:
    """Blame a refusal on the phrase, if that has given no program yet."""
    try:
        yield
    except InputError:
        if session is None or not (session.plan.first or session.plan.question):
            record.stage = "compile"
        raise


class Answerer:
    """An engine at work on a job. It takes in the verdicts of finished queries, wherever those were answered."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._known = engine, 0

    def run(self, job: Job, index: int, sample: Sample) -> SampleRecord:
        """Answer one sample."""
        for folder in job.judged[self._known :]:
            self._engine.remember(carried_in(folder)[-1:])  # Any before the last were only carried along.
        self._known = len(job.judged)
        return job.run(self._engine, index, sample)


def conclude(folder: RunFolder, ids: Sequence[str]) -> Summary:
    """Write a batch's merged tables and layers, its summary and its page."""
    export(folder, ids)
    write_run_page(folder, summary := write_summary(folder, ids))
    return summary


def blank_record(index: int, sample: Sample) -> SampleRecord:
    """The record of a sample before it is answered."""
    image, text = legible(sample.image), encodable(sample.text)
    record = SampleRecord(id=sample.id, index=index, image=image, text=text, kind=sample.kind, status="error")
    if sample.expected:
        record.expected, record.tier, record.correct = sample.expected.answer, sample.expected.tier, False
    return record


def rle(mask: Mask) -> str:
    """COCO's compressed run lengths."""
    from pycocotools import mask as coco

    return str(coco.encode(np.asfortranarray(mask, np.uint8))["counts"].decode())
