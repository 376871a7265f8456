"""SQuID (Massih and Cosatto): questions about satellite images, each with a range of acceptable answers.

Both published forms are read: the list in `qvlm_benchmark.json`, and the hub's rows saved as JSON Lines. The images
lie in `images_and_masks/<source>/`, most with a true mask beside them, and each source has colours of its own.
"""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from deixis.batch.truth import Expected
from deixis.benchmarks.metrics import RANGES
from deixis.benchmarks.samples import Dataset, Sample, TrueClasses, find
from deixis.errors import InputError
from deixis.files import parse_json, read_lines, read_text, validated

# A source's masks are told by the end of their names. A class that a source never labels is empty in its masks, so it
# is listed under a colour that does not occur.
_EARTHVQA = "#ff0000=building,#0000ff=water,#ff00ff=barren,#00ff00=forest,#00ffff=agriculture,#404080=rangeland"
_DEEPGLOBE = "#00ffff=urban,#ffff00=agriculture,#ff00ff=rangeland,#00ff00=forest,#0000ff=water,#ffffff=barren"
_LEGENDS = {
    "_label2.png": f"{_EARTHVQA},#408040=solar panel",
    "_label.png": f"{_DEEPGLOBE},#804040=building,#408040=solar panel",
    "_label.bmp": ",".join(f"{value}=solar panel" for value in range(1, 256)),
}


class _Question(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    id: str
    image: str
    mask: str | None = None
    question: str
    answer: str
    type: str
    tier: int
    gsd: float | None = Field(None, gt=0)
    acceptable_range: tuple[float, float] | None = None
    acceptable_range_lower: float | None = None
    acceptable_range_upper: float | None = None


def _questions(path: Path) -> list[_Question]:
    if path.suffix.lower() == ".jsonl":
        return list(read_lines(path, _Question))
    rows: Any = parse_json(read_text(path), str(path))
    if not isinstance(rows, list):
        raise InputError(path, " is not a list of questions; give SQuID's qvlm_benchmark.json.")
    return [validated(_Question, row, f"{path}, question {number}") for number, row in enumerate(rows, 1)]


def _placed(folder: Path, name: str) -> Path:
    places = [folder / place / name.replace("\\", "/") for place in ("images_and_masks", "", "images")]
    return next((place for place in places if place.exists()), places[not (folder / "images_and_masks").is_dir()])


def _true_classes(row: _Question, image: Path, folder: Path) -> TrueClasses:
    """The mask that a row names, or where the rows name none, the one that is named after its image."""
    beside = (image.parent / (image.stem.removesuffix("_sat") + ending) for ending in _LEGENDS)
    mask = _placed(folder, row.mask) if row.mask else next((path for path in beside if path.exists()), None)
    name = mask.name.lower() if mask and image.suffix.lower() != ".bmp" else "_label.bmp"
    legend = next((legend for ending, legend in _LEGENDS.items() if name.endswith(ending)), _LEGENDS["_label2.png"])
    if "urban" not in legend and re.search(r"\burban\b", row.question, re.IGNORECASE):
        legend = legend.replace("building", "urban")  # As officially, EarthVQA's buildings are its urban areas.
    return TrueClasses(mask, legend)


def read(root: Path, split: str | None) -> Dataset:
    """The `mask` of a question is its answer's source, and is opened only if `--land-cover` leads to it."""
    split = (split or "benchmark").lower().replace("test", "benchmark")
    if split not in ("benchmark", "train"):
        raise InputError(f'squid has no split "{split}"; use test or train.')
    name = "qvlm_benchmark_training.json" if split == "train" else "qvlm_benchmark.json"
    places = (name, f"{split}/{name}", f"data/{split}/{name}", f"{split}.jsonl")
    path = root if root.is_file() else find(root, "SQuID's questions", *places)
    samples = []
    for row in _questions(path):
        image = _placed(path.parent, row.image)
        low, high = row.acceptable_range or (row.acceptable_range_lower, row.acceptable_range_upper)
        exact = "binary" in row.type or row.type == "fragmentation"
        expected, classes = Expected(row.answer, row.tier, exact, low, high), _true_classes(row, image, path.parent)
        gsd = row.gsd and float(f"{row.gsd:.6g}")  # The hub's copy is float32: 0.3 comes as 0.30000001.
        sources = (classes.path,) if classes.path else ()
        samples.append(Sample(row.id, image, row.question, row.type, None, expected, gsd, sources, classes))
    return Dataset("squid", "train" if split == "train" else None, samples, RANGES, (path,))
