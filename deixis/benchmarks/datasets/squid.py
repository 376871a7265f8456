"""SQuID (Massih and Cosatto): questions about satellite images, each with a range of acceptable answers.

Both published forms are read: the list in `qvlm_benchmark.json`, and the hub's rows saved as JSON Lines.
"""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from deixis.benchmarks.metrics import RANGES, Expected
from deixis.benchmarks.samples import Dataset, Sample, find
from deixis.errors import InputError
from deixis.files import parse_json, read_lines, read_text, validated


class _Question(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    id: str
    image: str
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
        raise InputError(f"{path} is not a list of questions; give SQuID's qvlm_benchmark.json.")
    return [validated(_Question, row, f"{path}, question {number}") for number, row in enumerate(rows, 1)]


def read(root: Path, split: str | None) -> Dataset:
    """The `mask` of a question is its answer's source, and is never opened."""
    path = root if root.is_file() else find(root, "SQuID's questions", "qvlm_benchmark.json", "benchmark.jsonl")
    samples = []
    for row in _questions(path):
        name = row.image.replace("\\", "/")
        image = next((each for place in ("", "images") if (each := path.parent / place / name).exists()), None)
        low, high = row.acceptable_range or (row.acceptable_range_lower, row.acceptable_range_upper)
        exact = "binary" in row.type or row.type == "fragmentation"
        expected = Expected(row.answer, row.tier, exact, low, high)
        gsd = row.gsd and float(f"{row.gsd:.6g}")  # The hub's copy is float32: 0.3 comes as 0.30000001.
        samples.append(Sample(row.id, image or path.parent / name, row.question, row.type, None, expected, gsd))
    return Dataset("squid", None, samples, RANGES)
