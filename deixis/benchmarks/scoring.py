"""One sample, from query to record: answer it, then score it and lay the blame."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import supervision as sv

from deixis.agent.direct import select_directly
from deixis.agent.engine import Engine
from deixis.agent.session import Session
from deixis.arrays import Mask
from deixis.benchmarks.metrics import Overlap, Protocol, Truth, resized
from deixis.benchmarks.records import Record, Stage, Traces, fingerprint
from deixis.benchmarks.samples import Sample, folder_name
from deixis.benchmarks.selectors import among_targets, by_geometry
from deixis.detectors.proposals import name_boxes
from deixis.errors import InputError, ModelError, described, encodable
from deixis.geometry import iou
from deixis.imagery.patch import Patch, union
from deixis.outputs.folder import Unwritable
from deixis.outputs.result import finished
from deixis.program import tree
from deixis.program.tree import Program

_GOOD = 0.5
_FILLED = 0.2  # A box with this share of it on the truth holds one of a group's objects.


@dataclass(frozen=True)
class Job:
    """What holds for every sample of a run."""

    out: Path
    protocol: Protocol | None
    selectors: tuple[str, ...] = ()
    traces: Traces = "all"
    program: Program | None = None


def run_sample(engine: Engine, job: Job, index: int, sample: Sample) -> Record:
    """A sample that fails is recorded and scores zero. Only a full or read-only disk is raised."""
    record = _blank(index, sample)
    folder = job.out / folder_name(sample.id)
    try:
        truth = sample.truth() if sample.truth and job.protocol else None
        traced = job.traces != "none"
        result = engine.run(
            sample.image,
            sample.text,
            job.program,
            failed_in=folder if traced else None,
            pictured=traced,
            gsd=sample.gsd,
        )
        record.program, record.rung, record.confidence = result.program, result.rung, result.confidence
        record.seconds, record.models = result.seconds, dict(result.models)
        record.answer, record.unit, query = result.answer, result.unit, finished(result)
        if query.small:
            record.segmentation = {"size": list(result.mask.shape), "counts": rle(result.mask)}
        if truth and job.protocol and engine.session:
            _score(record, engine.session, job.protocol, job.selectors, result.mask, truth)
        if sample.expected:
            record.correct = sample.expected.accepts(result.answer)
        failed = record.stage is not None or record.correct is False if job.protocol else result.status != "found"
        if job.traces == "all" or (job.traces == "failures" and failed):
            query.save(
                folder, in_run=True, truth=Patch.tight(resized(truth.mask, query.picture.size_wh)) if truth else None
            )
        elif job.protocol is None:
            query.save(folder, traced=False)
        record.status = result.status
    except Unwritable:
        raise
    except Exception as error:
        return failed_record(job, index, sample, error)
    return record


def _blank(index: int, sample: Sample) -> Record:
    image, text = (encodable(str(each)) for each in (sample.image, sample.text))
    record = Record(id=sample.id, index=index, image=image, text=text, fingerprint=fingerprint(sample), status="error")
    record.kind = sample.kind
    if sample.expected:
        record.expected, record.tier, record.correct = sample.expected.answer, sample.expected.tier, False
    return record


def failed_record(job: Job, index: int, sample: Sample, error: Exception) -> Record:
    """The record of a sample that could not be answered. Its whole truth counts against oIoU."""
    record = _blank(index, sample)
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
    record: Record, session: Session, protocol: Protocol, selectors: tuple[str, ...], mask: Mask, truth: Truth
) -> None:
    record.intersection, record.union, record.iou = protocol.overlap(mask, truth)
    record.absent = protocol.absent_apart and not truth.mask.any()
    if record.absent:
        record.stage = "detect" if mask.any() else None
        return
    size, chosen = session.picture.size_wh, session.outcome.chosen if session.outcome else ()
    best, detected = _oracle(session, truth.mask if truth.mask.shape == mask.shape else resized(truth.mask, size))

    def scored(ids: tuple[int, ...]) -> Overlap:
        if set(ids) == set(chosen):
            return Overlap(record.intersection, record.union, record.iou or 0.0)
        return protocol.overlap(union(session.outline(ids), size), truth)

    record.selectors["oracle"] = scored(best)
    # `direct` adds boxes to the pool, so it goes last.
    for name in sorted(set(selectors) - {"oracle"}, key=lambda name: (name == "direct", name)):
        record.selectors[name] = scored(_select(name, session))
    if record.iou < _GOOD:
        record.stage = _blame(session, chosen, best, detected)


def _oracle(session: Session, truth: Mask) -> tuple[tuple[int, ...], bool]:
    """The detected box that best fits the truth's, of any class; and whether that amounts to finding it."""
    ids, target = sorted(session.active | session.rejected), Patch.tight(truth)
    if not ids or target is None:
        return (), False
    boxes = session.pool.xyxy[ids]
    if not session.question and (session.compiled is None or not tree.is_group(session.compiled)):
        fit = iou(boxes, target.xyxy)
        return (ids[int(fit.argmax())],), bool(fit.max() >= _GOOD)
    right = [id for id, box in zip(ids, boxes, strict=True) if truth[Patch.box(box).slices].mean() >= _FILLED]
    covered = union([Patch.box(session.pool.xyxy[id]) for id in right], session.picture.size_wh) & truth
    return tuple(right), bool(covered.sum() >= 0.7 * truth.sum())


def _blame(session: Session, chosen: tuple[int, ...], best: tuple[int, ...], detected: bool) -> Stage:
    if not (session.compiled or session.question or chosen):
        return "compile"
    if not detected:
        return "detect"
    matched = (
        (sv.box_iou_batch(session.pool.xyxy[list(chosen)], session.pool.xyxy[list(best)]).max(axis=1) >= 0.7).sum()
        if chosen
        else 0
    )
    return "outline" if matched >= 0.8 * max(len(chosen), len(best)) else "select"


def _select(name: str, session: Session) -> tuple[int, ...]:
    if name == "direct":
        return select_directly(session).chosen
    if (program := session.compiled) is None:
        return ()
    session.active |= session.rejected
    scene = session.scene(program)
    if name != "region-text":
        return by_geometry(name, program, scene)
    ids = among_targets(program, scene)[: session.config.agent.most_marks]
    if len(ids) < 2:
        return tuple(ids)
    boxes = session.pool.xyxy[ids]
    chances = name_boxes(session.stack.scorer(), session.picture, boxes, [session.text], session.config.proposals)
    return (ids[int(chances.argmax())],)
