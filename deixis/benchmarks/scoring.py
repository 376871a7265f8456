"""One sample, from query to record: answer it, then score it and lay the blame."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from deixis.agent.engine import Engine, decide
from deixis.agent.finishing import QueryRecord, finish
from deixis.agent.options import Setup
from deixis.agent.policies.direct import select_directly
from deixis.agent.session import Session
from deixis.arrays import Floats, Mask
from deixis.benchmarks.metrics import Overlap, Protocol, Truth, resized
from deixis.benchmarks.records import Record, RunFolder, Stage, Traces
from deixis.benchmarks.samples import Sample, folder_name
from deixis.benchmarks.selectors import among_targets, by_geometry
from deixis.benchmarks.true_classes import TRUE_MASKS, engine_for
from deixis.errors import InputError, ModelError, as_model_error, described, encodable
from deixis.geometry import iou
from deixis.imagery.patch import Patch, union
from deixis.outputs.folder import Unwritable
from deixis.outputs.result import finished
from deixis.program import tree
from deixis.program.tree import Program
from deixis.trace.drawn import Scored

_GOOD = 0.5
_FILLED = 0.2  # A box with this share of it on the truth holds one of a group's objects.


@dataclass(frozen=True)
class Job:
    """What holds for every sample of a run.

    Attributes:
        options: Other options that make the run what it is, by name.
        on_true_classes: The run's setup, if each sample's own true mask is to be its land cover.
    """

    out: Path
    protocol: Protocol | None
    selectors: tuple[str, ...] = ()
    traces: Traces = "all"
    program: Program | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    on_true_classes: Setup | None = None

    @property
    def uses_models(self) -> bool:
        """Whether Deixis finds the answers, and does not only score someone else's."""
        return "predictions" not in self.options


def run_sample(engine: Engine, job: Job, index: int, sample: Sample) -> Record:
    """A sample that fails is recorded and scores zero. Only a full or read-only disk is raised."""
    record = blank_record(index, sample)
    folder = job.out / folder_name(sample.id)
    RunFolder(job.out).clear(sample.id)
    try:
        if job.on_true_classes:
            engine = engine_for(sample, job.on_true_classes, engine)
        truth = sample.truth() if sample.truth and job.protocol else None
        traced = job.traces != "none"
        failed_in = folder if traced else None
        with engine.open(sample.image, sample.text, failed_in=failed_in, pictured=traced, gsd=sample.gsd) as session:
            done = finish(session, decide(session, job.program))
        result, record.warnings = done.result, done.result.warnings
        record.program, record.rung, record.confidence = result.program, result.rung, result.confidence
        record.seconds, record.models = result.seconds, dict(result.models)
        if job.on_true_classes and "land_cover" in record.models:
            record.models["land_cover"] = TRUE_MASKS
        record.answer, record.unit, query = result.answer, result.unit, finished(result)
        if query.small:
            record.segmentation = {"size": list(result.mask.shape), "counts": rle(result.mask)}
        if truth and job.protocol:
            _score(record, done, session, job.protocol, job.selectors, truth)
        if sample.expected:
            record.correct = sample.expected.accepts(result.answer)
        failed = record.stage is not None or record.correct is False if job.protocol else result.status != "found"
        if job.traces == "all" or (job.traces == "failures" and failed):
            outlined = Patch.tight(resized(truth.mask, query.picture.size_wh)) if truth else None
            scored = Scored(record.iou, record.absent, record.expected, record.correct) if job.protocol else None
            query.save(folder, in_run=True, truth=outlined, scored=scored)
        elif job.protocol is None:
            query.save(folder, traced=False)
        record.status = result.status
    except Unwritable:
        raise
    except Exception as error:
        return failed_record(job, index, sample, error)
    return record


def blank_record(index: int, sample: Sample) -> Record:
    """The record of a sample before it is answered."""
    image, text = (encodable(str(each)) for each in (sample.image, sample.text))
    record = Record(id=sample.id, index=index, image=image, text=text, kind=sample.kind, status="error")
    if sample.expected:
        record.expected, record.tier, record.correct = sample.expected.answer, sample.expected.tier, False
    return record


def failed_record(job: Job, index: int, sample: Sample, error: BaseException) -> Record:
    """The record of a sample that could not be answered. Its whole truth counts against oIoU."""
    record, error = blank_record(index, sample), as_model_error(error)
    record.error = described(error)
    record.fault = "input" if isinstance(error, InputError) else "model" if isinstance(error, ModelError) else "other"
    if job.protocol and sample.truth:
        record.iou, record.stage = 0.0, "error"
        with contextlib.suppress(InputError):
            truth = sample.truth()
            record.union = job.protocol.overlap(truth.mask, truth).union
            record.absent = job.protocol.absent_apart and not record.union
    return record


def rle(mask: Mask) -> str:
    """COCO's compressed run lengths."""
    from pycocotools import mask as coco

    return str(coco.encode(np.asfortranarray(mask, np.uint8))["counts"].decode())


def _score(
    record: Record, done: QueryRecord, session: Session, protocol: Protocol, selectors: tuple[str, ...], truth: Truth
) -> None:
    """Score the answer. The session is used only to outline what the oracle and the other selectors would choose."""
    mask, size, chosen = done.result.mask, session.picture.size_wh, done.outcome.chosen
    record.intersection, record.union, record.iou = protocol.overlap(mask, truth)
    record.absent = protocol.absent_apart and not truth.mask.any()
    if record.absent:
        record.stage = "detect" if mask.any() else None
        return
    best, detected = _oracle(done, truth.mask if truth.mask.shape == mask.shape else resized(truth.mask, size))

    def scored(ids: tuple[int, ...]) -> Overlap:
        if set(ids) == set(chosen):
            return Overlap(record.intersection, record.union, record.iou or 0.0)
        return protocol.overlap(union(session.segment(ids), size), truth)

    oracle = [scored(best), scored(chosen)]
    # `direct` adds boxes to the pool, so it goes last.
    for name in sorted(set(selectors) - {"oracle"}, key=lambda name: (name == "direct", name)):
        record.selectors[name] = scored(_select(name, session, done))
    # The oracle goes by boxes, so another choice from the same candidates may have the better mask. It is a ceiling.
    oracle += (overlap for name, overlap in record.selectors.items() if name != "direct")
    record.selectors["oracle"] = max(oracle, key=lambda overlap: overlap.iou)
    if record.iou < _GOOD:
        record.stage = _blame(done, best, detected)


def _boxes(done: QueryRecord, ids: Iterable[int]) -> Floats:
    return np.array([done.candidates[id].xyxy for id in ids])


def _oracle(done: QueryRecord, truth: Mask) -> tuple[tuple[int, ...], bool]:
    """The detected box of any class that best fits the truth's, and whether that amounts to having found it."""
    ids, target = list(done.candidates), Patch.tight(truth)
    if not ids or target is None:
        return (), False
    boxes = _boxes(done, ids)
    if not done.plan.question and (done.plan.first is None or not tree.is_group(done.plan.first)):
        fit = iou(boxes, target.xyxy)
        return (ids[int(fit.argmax())],), bool(fit.max() >= _GOOD)
    right = [id for id, box in zip(ids, boxes, strict=True) if truth[Patch.box(box).slices].mean() >= _FILLED]
    covered = union([Patch.box(box) for box in _boxes(done, right)], (truth.shape[1], truth.shape[0])) & truth
    return tuple(right), bool(covered.sum() >= 0.7 * truth.sum())


def _blame(done: QueryRecord, best: tuple[int, ...], detected: bool) -> Stage:
    chosen = done.outcome.chosen
    if not (done.plan.first or done.plan.question or chosen):
        return "compile"
    if not detected:
        return "detect"
    matched = (iou(_boxes(done, chosen)[:, None], _boxes(done, best)).max(axis=1) >= 0.7).sum() if chosen else 0
    return "outline" if matched >= 0.8 * max(len(chosen), len(best)) else "select"


def _select(name: str, session: Session, done: QueryRecord) -> tuple[int, ...]:
    if name == "direct":
        return select_directly(session).chosen
    session.pool.restore_rejected()
    if name != "region-text" or (program := done.plan.program) is None:
        return by_geometry(name, session, done.outcome)
    ids = among_targets(program, session.scene(program))[: session.config.agent.most_marks]
    if len(ids) < 2:
        return tuple(ids)
    return (max(ids, key=lambda id: session.verifier.crop_chance(id, session.text)),)
