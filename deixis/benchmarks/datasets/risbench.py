"""RISBench (Dong et al. 2024): `img_rgb/`, `mask/`, and a file name and a phrase on each line of a list."""

from collections import Counter
from functools import partial
from pathlib import Path

from deixis.benchmarks.metrics import SQUARE_480, Truth
from deixis.benchmarks.samples import Dataset, Sample, find, read_mask
from deixis.files import read_text


def _truth(folder: Path, name: str) -> Truth:
    return Truth(read_mask(folder / name))


def read(root: Path, split: str | None) -> Dataset:
    """A line with no phrase stays in, and scores zero: the published count includes every line."""
    split = (split or "test").lower()
    phrases = find(
        root, f"RISBench's {split} phrases", f"output_phrase_{split}.txt", f"RISBench_dataset/output_phrase_{split}.txt"
    )
    images, masks = find(phrases.parent, "the images", "img_rgb"), find(phrases.parent, "the masks", "mask")
    samples, seen = [], Counter[str]()
    for line in read_text(phrases).split("\n"):
        if line.strip():
            name, *text = line.split(maxsplit=1)
            seen[name] += 1
            id = Path(name).stem + (f"-{seen[name]}" if seen[name] > 1 else "")
            phrase, truth = "".join(text).strip(), partial(_truth, masks, name)
            samples.append(Sample(id, images / name, phrase, truth=truth, sources=(masks / name,)))
    return Dataset("risbench", split, samples, SQUARE_480, (phrases,))
