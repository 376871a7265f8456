"""Scores the answer to one sample, and lays the blame for a poor one."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from deixis.agent.engine import Engine
from deixis.agent.options import Setup
from deixis.agent.policies.direct import select_directly
from deixis.agent.results.finishing import QueryRecord
from deixis.agent.session import Session
from deixis.arrays import Floats, Mask
from deixis.batch.folder.records import RunFolder, SampleRecord, Stage
from deixis.batch.job import Job
from deixis.batch.samples import Sample
from deixis.batch.summary import Summary
from deixis.batch.truth import GOOD_IOU, Overlap, Protocol, Truth, resized
from deixis.benchmarks import report
from deixis.benchmarks.boxes.region_text import crop_chance
from deixis.benchmarks.boxes.selectors import among_targets, by_geometry
from deixis.benchmarks.true_classes import TRUE_MASKS, engine_for, with_cover
from deixis.errors import InputError
from deixis.geometry import iou
from deixis.imagery.patch import Patch, union
from deixis.outputs.result import finished
from deixis.program import tree
from deixis.trace.drawn import Scored

_FILLED = 0.2  # A box with this share of it on the truth holds one of a group's objects.


@dataclass(frozen=True, kw_only=True)
class ScoredJob(Job):
    """The job of an eval, which scores each answer and keeps a query's folder only with its trace.

    Attributes:
        on_true_classes: The run's setup, if each sample's own true mask is to be its land cover.
    """

    protocol: Protocol
    on_true_classes: Setup | None = None

    def for_engine(self, setup: Setup) -> Setup:
        return with_cover(setup, None, None) if self.on_true_classes else setup

    def answer(self, engine: Engine, sample: Sample, record: SampleRecord) -> None:
        if self.on_true_classes:
            engine = engine_for(sample, self.on_true_classes, engine)
        truth = sample.truth() if sample.truth else None
        session, done = self.ask(engine, sample, record)
        if self.on_true_classes and "land_cover" in record.models:
            record.models["land_cover"] = TRUE_MASKS
        if truth:
            _score(record, done, session, self.protocol, self.selectors, truth)
        if sample.expected:
            record.correct = sample.expected.accepts(done.result.answer)
        if self.keeps_trace(failed=record.stage is not None or record.correct is False):
            query = finished(done.result)
            outlined = Patch.tight(resized(truth.mask, query.picture.size_wh)) if truth else None
            scored = Scored(record.iou, record.absent, record.expected, record.correct)
            query.save(self.folder_of(sample), in_run=True, truth=outlined, scored=scored)

    def failed(self, index: int, sample: Sample, error: BaseException, stage: Stage = "error") -> SampleRecord:
        """It scores zero, and its whole truth counts against oIoU."""
        record = super().failed(index, sample, error)
        if sample.truth:
            record.iou, record.stage = 0.0, stage
            with contextlib.suppress(InputError):
                truth = sample.truth()
                record.union = self.protocol.overlap(truth.mask, truth).union
                record.absent = self.protocol.absent_apart and not record.union
        return record

    def conclude(self, ids: Sequence[str]) -> Summary:
        return report.conclude(RunFolder(self.out), ids)


def _score(
    record: SampleRecord,
    done: QueryRecord,
    session: Session,
    protocol: Protocol,
    selectors: tuple[str, ...],
    truth: Truth,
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
    if record.iou < GOOD_IOU:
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
        return (ids[int(fit.argmax())],), bool(fit.max() >= GOOD_IOU)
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
    if name != "region-text" or (program := done.plan.program) is None:
        return by_geometry(name, session, done.outcome)
    ids = among_targets(program, session.scene(program))[: session.config.agent.most_marks]
    if len(ids) < 2:
        return tuple(ids)
    encoders, picture = session.encoders, session.picture
    return (max(ids, key=lambda id: crop_chance(encoders, picture, session.pool[id].xyxy, session.text)),)
