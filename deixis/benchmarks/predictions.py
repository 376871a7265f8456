"""`eval --predictions`: someone else's masks or answers, scored under a data set's own protocol."""

import contextlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import supervision as sv
from PIL import Image
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, FiniteFloat, PositiveInt

from deixis import notices
from deixis.arrays import Mask
from deixis.batch.folder.records import SampleRecord
from deixis.batch.folder.resume import Group
from deixis.batch.job import Job, blank_record, rle
from deixis.batch.samples import Dataset, Sample, folder_name
from deixis.batch.truth import Protocol
from deixis.benchmarks.samples import mask_values
from deixis.errors import InputError, encodable, quoted
from deixis.files import parse_json, read_lines, read_text, validated
from deixis.imagery.rasters.levels import check_size
from deixis.notices import some_of
from deixis.tables import read_rows

_MOST_LEVELS = 2  # A mask with more values than black and one other may hold chances, or the noise of JPEG.
_DECIMAL_COMMA = re.compile(r",(?!\d{3}\b)")  # One before three digits may as well mark thousands.


class _RunLengths(BaseModel):
    size: tuple[PositiveInt, PositiveInt]
    counts: str | list[int]


class _Prediction(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)
    id: str
    mask: str | None = None
    segmentation: _RunLengths | list[_RunLengths] | list[list[FiniteFloat]] | None = None
    answer: str | bool | None = None
    score: Any = Field(None, validation_alias=AliasChoices("score", "confidence"))


def _in_file(path: Path) -> Iterator[_Prediction]:
    if path.suffix.lower() in (".csv", ".tsv"):
        rows = read_rows(path, _Prediction, "id,mask")
    elif (text := read_text(path)).lstrip().startswith("["):
        listed = enumerate(parse_json(text, str(path)), 1)
        rows = (validated(_Prediction, row, f"{path}, prediction {number}") for number, row in listed)
    else:
        rows = read_lines(path, _Prediction)
    for row in rows:
        yield row.model_copy(update={"mask": row.mask and str(path.parent / row.mask.replace("\\", "/"))})


def _in_folder(folder: Path) -> Iterator[_Prediction]:
    """Files that are named by id, or the query folders of a run."""
    endings = {*Image.registered_extensions(), ".npy"}
    for path in sorted(folder.iterdir()):
        if (path / "mask.png").is_file():
            result = path / "result.json"
            stored = parse_json(read_text(result), str(result)) if result.is_file() else None
            said = {name: stored.get(name) for name in ("answer", "confidence")} if isinstance(stored, dict) else {}
            yield validated(_Prediction, {"id": path.name, "mask": str(path / "mask.png"), **said}, str(result))
        elif path.suffix.lower() in endings and not path.name.startswith("."):
            yield _Prediction.model_construct(id=encodable(path.stem), mask=str(path))


class Predictions:
    """The predictions for a data set's samples.

    Attributes:
        dataset: The data set, whose samples now depend on their predictions' files too.
    """

    def __init__(self, source: Path, dataset: Dataset, limit: int | None) -> None:
        self._source, by_name = source, defaultdict[str, list[_Prediction]](list)
        for prediction in _in_folder(source) if source.is_dir() else _in_file(source):
            by_name[prediction.id.casefold()].append(prediction)
        names, warnings = _names(dataset, set(by_name)), list(dataset.warnings)
        if not names:
            raise InputError(
                "Nothing in ",
                source,
                f" has a sample's id, such as {dataset.samples[0].id}; name each prediction by one.",
            )
        if twice := [name for name in names.values() if len(by_name[name]) > 1]:
            raise InputError(source, f' has more than one prediction for "{twice[0]}"; keep one, or join their masks.')
        self._by_id = {id: by_name[name][0] for id, name in names.items()}
        if unused := sorted(set(by_name) - set(names.values())):
            warnings.append(f"These predictions are for no sample, and were left out: {some_of(unused)}.")
        if missing := [sample.id for sample in dataset.samples[:limit] if sample.id not in names]:
            warnings.append(f"These samples have no prediction, and score zero: {some_of(missing)}.")
        samples = [replace(sample, sources=sample.sources + self._files(sample)) for sample in dataset.samples]
        self.dataset = replace(dataset, samples=samples, warnings=tuple(warnings))

    def _files(self, sample: Sample) -> tuple[Path, ...]:
        mask = self._by_id[sample.id].mask if sample.id in self._by_id else None
        if not self._source.is_dir():
            return (self._source, Path(mask)) if mask else (self._source,)
        return (Path(mask), Path(mask).with_name("result.json")) if mask else ()

    def execute(self, job: Job, groups: list[Group]) -> Iterator[SampleRecord]:
        """Score each sample's prediction. One that is missing or cannot be read scores zero."""
        for index, sample in (each for group in groups for each in group):
            try:
                with notices.collecting([]) as warnings:
                    record = self._scored(index, sample, job.protocol)
                record.warnings = warnings
            except InputError as error:
                record = job.failed(index, sample, error)
            yield record

    def _scored(self, index: int, sample: Sample, protocol: Protocol | None) -> SampleRecord:
        if (prediction := self._by_id.get(sample.id)) is None:
            raise InputError(self._source, " has no prediction for it.")
        record = blank_record(index, sample)
        record.rung, record.confidence = "given", _confidence(prediction.score)
        if sample.expected:
            record.answer = _answer(prediction.answer, sample.expected.exact)
            record.correct = sample.expected.accepts(record.answer)
            record.status = "not_found" if record.answer is None else "found"
        elif sample.truth and protocol:
            truth = sample.truth()
            mask = _mask(prediction, truth.mask.shape)
            if mask.shape != truth.mask.shape and protocol.side is None:
                raise InputError(
                    f"The prediction is {mask.shape[::-1]} pixels but the true mask is {truth.mask.shape[::-1]}; "
                    "save it at the size of its image."
                )
            record.intersection, record.union, record.iou = protocol.overlap(mask, truth)
            record.absent = protocol.absent_apart and not truth.mask.any()
            record.segmentation = {"size": list(mask.shape), "counts": rle(mask)}
            record.status = "found" if mask.any() else "not_found"
        return record


def _names(dataset: Dataset, offered: set[str]) -> dict[str, str]:
    """By id, the name of each sample's prediction: the id, or if no id is used, that of an image with one sample."""
    forms = ((s.id, name.casefold()) for s in dataset.samples for name in (folder_name(s.id), s.id))
    if by_id := {id: name for id, name in forms if name in offered}:
        return by_id
    stems = {sample.id: sample.image.stem.casefold() for sample in dataset.samples}
    uses = Counter(stems.values())
    return {id: stem for id, stem in stems.items() if stem in offered and uses[stem] == 1}


def _confidence(score: Any) -> float:
    """Zero stands for no score, and for one that is no chance."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if 0 <= float(score) <= 1:
            return float(score)
    return 0.0


def _answer(given: str | bool | None, exact: bool) -> float | str | None:
    """An answer in the form that Deixis gives it: a number, or a word in lower case."""
    text = "" if given is None else str(given).lower()
    if exact:
        spellings = {"1": "yes", "1.0": "yes", "true": "yes", "0": "no", "0.0": "no", "false": "no"}
        return spellings.get(text, text) or None
    with contextlib.suppress(ValueError):
        if np.isfinite(number := float(_DECIMAL_COMMA.sub(".", text))):
            return number
    if text:
        notices.warn(f'The answer "{text}" is not a plain number, and counts as wrong.')
    return text or None


def _mask(prediction: _Prediction, shape: tuple[int, ...]) -> Mask:
    if prediction.mask:
        return _from_file(Path(prediction.mask))
    if "segmentation" not in prediction.model_fields_set and prediction.mask is None:
        raise InputError('The prediction has neither "mask" nor "segmentation"; add one.')
    parts = [prediction.segmentation] if isinstance(prediction.segmentation, _RunLengths) else prediction.segmentation
    try:
        masks = [_decoded(part, shape) for part in parts or ()]
        return np.asarray(np.any(masks, axis=0)) if masks else np.zeros(shape, bool)
    except ValueError as error:
        raise InputError('Its "segmentation" cannot be decoded (', quoted(error), "); export it again.") from error


def _decoded(part: _RunLengths | list[float], shape: tuple[int, ...]) -> Mask:
    from pycocotools import mask as coco

    if not isinstance(part, _RunLengths):
        if len(part) < 6 or len(part) % 2 or max(map(abs, part)) > 10 * max(shape):
            raise ValueError("a polygon needs three or more x, y pairs on the image")
        part = _RunLengths(size=shape, counts=coco.frPyObjects([part], *shape)[0]["counts"].decode())
    check_size(*part.size[::-1])
    # Unlike pycocotools, this refuses run lengths that do not fill the mask.
    return np.asarray(sv.rle_to_mask(part.counts, part.size[::-1]), bool)


def _from_file(path: Path) -> Mask:
    if path.suffix.lower() != ".npy":
        values = mask_values(path)
    else:
        try:
            values = np.squeeze(np.load(path, allow_pickle=False, mmap_mode="r"))[..., None]
        except (OSError, ValueError, EOFError) as error:
            raise InputError("Cannot read the mask ", path, ": ", quoted(error), ". Save it again.") from error
        if values.ndim != 3 or values.dtype.kind not in "buif":
            raise InputError(path, " is not an array of numbers, (height, width); save one mask in each file.")
    levels = values.max(axis=2)
    if len(np.unique(levels)) > _MOST_LEVELS:
        notices.warn(path, " has more than two values, and each one above zero was taken as the object.")
    return np.asarray(levels > 0)
