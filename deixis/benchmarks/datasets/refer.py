"""RRSIS-D (Liu et al. 2024), RefCOCO and RefCOCO+ (Yu et al. 2016), RefCOCOg (Mao et al. 2016).

All keep their expressions in `<name>/refs(<split by>).p` and their masks in `<name>/instances.json`.
Boxes and areas in those files are not used: RRSIS-D's follow no COCO convention.
"""

import pickle
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from deixis.benchmarks.metrics import SQUARE_480, Truth
from deixis.benchmarks.samples import Dataset, Sample, find
from deixis.errors import InputError, quoted
from deixis.files import parse_json, read_text, validated

_COCO_IMAGES = ("images/mscoco/images/train2014", "images/train2014", "train2014")
LAYOUTS = {
    "rrsisd": ("unc", ("images/rrsisd/JPEGImages", "JPEGImages"), "test"),
    "refcoco": ("unc", _COCO_IMAGES, "val"),
    "refcoco+": ("unc", _COCO_IMAGES, "val"),
    "refcocog": ("umd", _COCO_IMAGES, "val"),
}
"""Who made the split, where the images are, and the default split."""


class _Sentence(BaseModel):
    raw: str


class _Ref(BaseModel):
    ref_id: int
    ann_id: int
    image_id: int
    split: str
    sentences: list[_Sentence]


class _Image(BaseModel):
    id: int
    file_name: str
    width: int
    height: int


class _Annotation(BaseModel):
    id: int
    segmentation: Any


class _Instances(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]


class _PlainData(pickle.Unpickler):
    """Builds lists, dicts, strings and numbers. Anything else would mean running the file's code."""

    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only plain data is loaded")


def _refs(path: Path) -> list[_Ref]:
    try:
        with path.open("rb") as file:
            data = list(_PlainData(file, encoding="utf-8", errors="replace").load())
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError("Cannot load ", path, ": ", quoted(error), ". Download it again.") from error
    return [validated(_Ref, ref, f"{path}, ref {number}") for number, ref in enumerate(data, 1)]


def _in_split(ref: _Ref, split: str) -> bool:
    """As the official loader: `test` takes every test split, and `testA` takes `testAB` too."""
    name = ref.split.lower()
    if split in ("testa", "testb", "testc"):
        return name.startswith("test") and split[-1] in name[4:]
    return "test" in name if split == "test" else name == split


def _truth(segmentation: Any, height: int, width: int) -> Truth:
    """The parts are summed and only ones are kept, so where two overlap they cancel, as officially."""
    from pycocotools import mask as coco

    try:
        parts = [segmentation] if isinstance(segmentation, dict) else segmentation
        if isinstance(parts[0], list) or isinstance(parts[0]["counts"], list):
            parts = coco.frPyObjects(parts, height, width)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # pycocotools under NumPy 2.
            return Truth(np.asarray(coco.decode(parts).sum(axis=2) == 1))
    except Exception as error:  # pycocotools raises bare exceptions.
        raise InputError(
            "A mask in instances.json cannot be decoded (", quoted(error), "); download it again."
        ) from error


def read(name: str, root: Path, split: str | None) -> Dataset:
    """Every sentence of a split is a sample, in its `raw` form."""
    split_by, image_places, default = LAYOUTS[name]
    split = split or default
    refs_path = find(root, f"the expressions of {name}", f"{name}/refs({split_by}).p", f"refs({split_by}).p")
    instances_path = find(refs_path.parent, "the masks", "instances.json")
    folder = find(root, "the images", *image_places, *(f"../{place}" for place in image_places[:1]))
    refs = _refs(refs_path)
    if not (chosen := [ref for ref in refs if _in_split(ref, split.lower())]):
        raise InputError(f'{name} has no split "{split}"; use one of {", ".join(sorted({ref.split for ref in refs}))}.')
    instances = validated(_Instances, parse_json(read_text(instances_path), str(instances_path)), str(instances_path))
    images, masks = (
        {image.id: image for image in instances.images},
        {a.id: a.segmentation for a in instances.annotations},
    )
    samples, sources = [], (refs_path, instances_path)
    for ref in chosen:
        if ref.image_id not in images or ref.ann_id not in masks:
            raise InputError(
                f"{instances_path} lacks the image or mask of ref {ref.ref_id}; it belongs to another data set."
            )
        image = images[ref.image_id]  # The ref's own file_name is not the image's.
        truth = partial(_truth, masks[ref.ann_id], image.height, image.width)
        samples += [
            Sample(f"{ref.ref_id}-{n}", folder / image.file_name, s.raw, truth=truth, sources=sources)
            for n, s in enumerate(ref.sentences)
        ]
    return Dataset(name, split, samples, SQUARE_480)
