"""Compares a folder's records with the samples as they are now, and finds what is left to do."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from deixis.batch.folder.identity import Run
from deixis.batch.folder.inputs import Inputs
from deixis.batch.folder.records import RunFolder, SampleRecord
from deixis.batch.samples import Sample, folder_name, legible
from deixis.notices import some_of, warn
from deixis.progress import track

Group = list[tuple[int, Sample]]
"""The samples about one image, each with its place in the data set."""


@dataclass
class Progress:
    """How many samples are done, and their mean IoU."""

    done: int = 0
    _scored: int = 0
    _iou: float = 0.0

    def add(self, record: SampleRecord) -> None:
        """Count a finished sample."""
        self.done += 1
        if record.iou is not None and not record.absent:
            self._scored, self._iou = self._scored + 1, self._iou + record.iou

    def __str__(self) -> str:
        return f"mIoU {100 * self._iou / self._scored:.1f}" if self._scored else ""


@dataclass
class Work:
    """What is left for one shard. The samples are grouped by image, so that each image is encoded once.

    Attributes:
        fingerprints: By a sample's place, that of its inputs before any of them was used.
        judged: The finished samples that have verdicts, of any shard.
    """

    groups: list[Group] = field(default_factory=list)
    fingerprints: dict[int, str] = field(default_factory=dict)
    judged: list[Sample] = field(default_factory=list)
    tally: Progress = field(default_factory=Progress)


def left_to_do(folder: RunFolder, run: Run, samples: Sequence[Sample], inputs: Inputs, shard: tuple[int, int]) -> Work:
    """Set aside the records that no longer hold, so that none is ever counted, and list the samples that need one."""
    _follow_rows(folder, samples)
    wanted = list(enumerate(samples[: run.expected]))
    images = list(dict.fromkeys(sample.image for _, sample in wanted))
    own = set(images[(shard[0] - 1) % shard[1] :: shard[1]])
    work, by_image = Work(), defaultdict[Path, Group](list)
    changed: list[str] = []
    for index, sample in track(wanted, "Reading the inputs"):
        if sample.image not in own and not folder.file_of(sample.id).exists():
            continue
        fingerprint = inputs.fingerprint(sample)
        record, outdated = _valid_record(folder, sample, fingerprint)
        changed += [sample.id] * outdated
        if record and (record.index, record.image) != (now := (index, legible(sample.image))):
            record.index, record.image = now
            folder.save(record)
        kept = run.protocol is not None or (folder.path / folder_name(sample.id) / "result.json").exists()
        if record and kept and record.status != "error":
            work.judged += [sample] * record.judged
            if sample.image in own:
                work.tally.add(record)
        elif sample.image in own:
            by_image[sample.image].append((index, sample))
            work.fingerprints[index] = fingerprint
    work.groups = list(by_image.values())
    if changed:
        warn(f"The query or an input has changed for {some_of(changed)}, so the earlier answers no longer count.")
    return work


def _follow_rows(folder: RunFolder, samples: Sequence[Sample]) -> None:
    """Give each record its sample's present place, and set aside those whose sample is gone."""
    places = {sample.id: index for index, sample in enumerate(samples)}
    out_of_place = [record.id for record in folder.all_records() if places.get(record.id) != record.index]
    for record in filter(None, map(folder.record, out_of_place)):
        if record.id in places:
            folder.save(record.model_copy(update={"index": places[record.id]}))
        else:
            folder.set_aside(record)
    if gone := sorted(id for id in out_of_place if id not in places):
        warn(f"These queries are no longer listed, so their answers no longer count: {some_of(gone)}.")


def _valid_record(folder: RunFolder, sample: Sample, fingerprint: str) -> tuple[SampleRecord | None, bool]:
    """The record that holds for a sample now, if there is one, and whether an answer has just been outdated."""
    present = folder.record(sample.id)
    if present and present.fingerprint == fingerprint:
        return present, False
    # An input that was away for a while, or was changed back, has its answer again.
    earlier = folder.superseded(sample.id)
    if earlier and earlier.id == sample.id and earlier.fingerprint == fingerprint:
        folder.restore(sample.id)
        return earlier, False
    if present:
        folder.set_aside(present)
    return None, present is not None and present.status != "error"
