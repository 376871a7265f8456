"""Selection without pixels: its speed, its growth with the candidates, and its accuracy on VHR-10."""

import json
import time
from pathlib import Path

import numpy as np
import typer

import deixis
from deixis.benchmarks.samples import read_mask
from deixis.geometry import iou
from deixis.imagery.labels.labelled import read_annotations
from deixis.imagery.patch import Patch

PHRASES = (
    "the ship on the left", "the third ship from the top", "all large ships", "the ship nearest the largest bridge",
    "the ship left of a bridge", "the ship between two bridges", "ships that are not near a bridge",
)  # fmt: skip


def milliseconds(count: int, repeats: int) -> list[float]:
    """For each phrase, the median time of `deixis.select` on random scored boxes."""
    rng, side = np.random.default_rng(0), 100 * count**0.5
    corners = rng.uniform(0, side, (count, 2))
    xyxy = np.concatenate([corners, corners + rng.uniform(10, 40, (count, 2))], axis=1).tolist()
    labels = ["bridge" if index % 4 == 0 else "ship" for index in range(count)]
    boxes = [
        {"label": label, "xyxy": box, "score": rng.uniform(0.2, 1)} for label, box in zip(labels, xyxy, strict=True)
    ]

    def once(text: str) -> float:
        start = time.perf_counter()
        deixis.select(text, boxes, (side, side))
        return 1000 * (time.perf_counter() - start)

    return [float(np.median([once(text) for _ in range(repeats)])) for text in PHRASES]


def vhr10_accuracy(folder: Path) -> float:
    """The share of queries whose chosen true boxes are the ones that span the true mask, and no others."""
    by_image = {Path(name).name: boxes for name, boxes in read_annotations(folder / "instances.json").by_image.items()}
    right = []
    for query in map(json.loads, (folder / "queries.jsonl").read_text().splitlines()):
        boxes, truth = by_image[Path(query["image"]).name], read_mask(folder / query["mask"])
        picked = deixis.select(query["text"], [box.model_dump() for box in boxes], (truth.shape[1], truth.shape[0]))
        own = [index for index, box in enumerate(boxes) if box.label.replace("_", " ") == query["category"]]
        inside = {index: boxes[index].patch() for index in own}
        wanted = {i for i, patch in inside.items() if patch.shared(Patch(0, 0, truth)) > 0.5 * patch.area}
        if len(wanted) > 1 and (whole := Patch.tight(truth)) and query["kind"] != "all":
            alone = [i for i in wanted if iou(inside[i].xyxy, whole.xyxy) > 0.85]
            wanted = set(alone) if len(alone) == 1 else wanted
        right.append(set(picked) == wanted)
    return 100 * float(np.mean(right))


def main(vhr10: Path | None = None) -> None:
    """Print the times; and the accuracy, given the folder of VHR-10."""
    few, thousand, many = milliseconds(10, 51), milliseconds(1000, 7), milliseconds(10_000, 3)
    print(f"{'ms, by candidates':40}{10:>8}{1000:>8}{10_000:>8}   growth")
    for row in zip(PHRASES, few, thousand, many, strict=True):
        print("{:40}{:8.1f}{:8.1f}{:8.1f}".format(*row), f"{row[3] / row[2]:8.1f}")
    print(f"median with 10: {np.median(few):.1f} ms; 10,000 over 1,000: {sum(many) / sum(thousand):.1f}")
    if vhr10:
        print(f"VHR-10, right objects from true boxes: {vhr10_accuracy(vhr10):.1f}%")


if __name__ == "__main__":
    typer.run(main)
