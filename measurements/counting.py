"""Counts and land cover from pixels and examples, each beside the best constant guess."""

import json
import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from PIL import Image
from scipy import ndimage

from deixis.agent.engine import Engine
from deixis.agent.options import Setup
from deixis.imagery.labels.labelled import read_annotations
from deixis.program.tree import All, Select

LOVEDA = {1: "background", 2: "building", 3: "road", 4: "water", 5: "barren", 6: "forest", 7: "agriculture"}
_SQUARES = 5


def _engine(examples: dict[Path, list[tuple[str, list[int]]]], **options: Any) -> Engine:
    rows = [
        {"file_name": str(path.resolve()), "label": a, "xyxy": b} for path, boxes in examples.items() for a, b in boxes
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "examples.json").write_text(json.dumps(rows))
        return Setup.of(examples=Path(folder, "examples.json"), **options).engine()


def _errors(name: str, counted: list[Any], truth: list[int]) -> None:
    """The guesses are made with hindsight: the commonest count for exactness, the median for the error."""
    errors, guessed = np.abs(np.subtract(counted, truth)), np.abs(np.median(truth) - np.array(truth))
    commonest = Counter(truth).most_common(1)[0][1] / len(truth)
    print(
        f"{name}, {len(truth)} images: {np.mean(errors == 0):.0%} exact (constant guess {commonest:.0%}), "
        f"mean error {errors.mean():.1f} (constant guess {guessed.mean():.1f})",
        flush=True,
    )


def vhr10(folder: Path, limit: int) -> None:
    """Each image's queried class. Vehicles are left out, as not all are labelled."""
    boxes = {Path(name).name: some for name, some in read_annotations(folder / "instances.json").by_image.items()}
    queries = map(json.loads, (folder / "queries.jsonl").read_text().splitlines())
    asked = list(
        {q["image"]: q["category"] for q in reversed(list(queries)[:200]) if q["category"] != "vehicle"}.items()
    )
    asked, engine = asked[::-1][:limit], Setup.of(examples=folder / "examples.json").engine()
    truth = [sum(box.label.replace("_", " ") == noun for box in boxes[Path(image).name]) for image, noun in asked]
    _errors(
        "VHR-10", [engine.run(folder / image, f"how many {noun}s are there?").answer for image, noun in asked], truth
    )


def _squares(classes: Any) -> list[tuple[str, list[int]]]:
    """For each class, a few squares that lie wholly in it, as someone would draw them."""
    squares = []
    for value, name in LOVEDA.items():
        room = ndimage.distance_transform_cdt(np.pad(classes == value, 1))[1:-1, 1:-1]
        for _ in range(_SQUARES):
            y, x = (int(index) for index in np.unravel_index(room.argmax(), room.shape))
            if (half := int(min(room[y, x] - 1, 32))) >= 5:
                squares.append((name, [x - half, y - half, x + half, y + half]))
                room[max(y - 150, 0) : y + 150, max(x - 150, 0) : x + 150] = 0
    return squares


def land_cover(folder: Path) -> None:
    """Examples are drawn on an image's left half, and its right half is scored."""
    shared, either, areas = Counter[int](), Counter[int](), Counter[int]()
    for path in sorted(folder.glob("img_dir/*.png")):
        classes = np.array(Image.open(folder / "ann_dir" / path.name))
        left, right = np.hsplit(classes, 2)
        engine = _engine({path: (squares := _squares(left))}, land_cover="examples")
        for value, name in LOVEDA.items():
            found = engine.run(path, name, All(of=Select(noun=name))).mask if name in dict(squares) else classes < 0
            found, truth = np.hsplit(found, 2)[1] & (right > 0), right == value
            for total, mask in ((shared, found & truth), (either, found | truth), (areas, truth)):
                total[value] += int(mask.sum())
    ious = {LOVEDA[value]: 100 * shared[value] / either[value] for value in +areas}
    constant = 100 * max(areas.values()) / areas.total() / len(ious)
    each = ", ".join(f"{name} {iou:.0f}" for name, iou in ious.items())
    print(f"land cover: mean IoU {np.mean(list(ious.values())):.1f} (constant guess {constant:.1f}); {each}")


def main(
    data: Annotated[Path, typer.Argument(help="The folder that holds vhr10/ and landcover/.")],
    only: str = "vhr10,cover",
    limit: int = 100,
) -> None:
    """Print a line for each."""
    if "vhr10" in only:
        vhr10(data / "vhr10", limit)
    if "cover" in only:
        land_cover(data / "landcover/loveda")


if __name__ == "__main__":
    typer.run(main)
