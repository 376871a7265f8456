"""How often the real models are right on the development data. Each row is one data set and one kind of input."""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import shapely
import typer
from PIL import Image

from deixis.agent.options import Setup
from deixis.arrays import Floats
from deixis.geometry import centres
from deixis.outputs.result import Result

_TREE_REACH = 10  # Six metres, in NAIP's pixels.
_EXAMPLES = 3
_MASK_SETS = "vhr10", "showcase", "buildings", "solar", "roads", "dubai", "coco"


@dataclass(frozen=True)
class Trial:
    """Where the data is, and the settings and the number of queries that every row uses."""

    data: Path
    config: Path | dict[str, Any] | None
    limit: int | None

    def ask(self, **options: Any) -> Callable[[Path, str], Result]:
        """A function that answers one query."""
        return Setup.of(config=self.config, **options).engine().run

    def lines(self, name: str, most: int | None = None) -> list[dict[str, Any]]:
        """The first rows of a JSON Lines file."""
        return [json.loads(line) for line in (self.data / name).read_text().splitlines()][: self.limit or most]


def is_left_out(image: str) -> bool:
    """Whether an image is in the third of each set on which no weight was fitted."""
    return zlib.crc32(Path(image).stem.encode()) % 3 == 0


def masks(trial: Trial, folder: str, most: int | None = None, **files: str) -> Iterator[dict[str, Any]]:
    """Each query's IoU, which is None where the target is absent."""
    root = trial.data / folder
    ask = trial.ask(**{option: root / name for option, name in files.items()})
    for query in trial.lines(f"{folder}/queries.jsonl", most):
        result, truth = ask(root / query["image"], query["text"]), np.array(Image.open(root / query["mask"])) > 0
        iou = float((result.mask & truth).sum() / (result.mask | truth).sum()) if truth.any() else None
        yield {
            "id": query["id"], "left_out": is_left_out(query["image"]), "iou": iou, "found": result.status == "found",
            "confidence": result.confidence,
        }  # fmt: skip


def matched(result: Result, fits: Callable[[Floats], Floats], true: int) -> dict[str, Any]:
    """Each find, surest first, takes the nearest true object that it fits and that is not yet taken.

    Args:
        fits: Gives the distance from a find's centre to each true object, or infinity where it does not count.
    """
    free = np.ones(true, bool)
    for found in sorted(result.objects, key=lambda found: -found["score"]):
        distances = np.where(free, fits(centres(np.array(found["xyxy"]))), np.inf)
        if np.isfinite(distances).any():
            free[distances.argmin()] = False
    return {"right": int(true - free.sum()), "finds": len(result.objects), "true": true}


def inside(shapes: Any, point: Floats) -> Floats:
    spot = shapely.Point(point)
    return np.where(shapely.intersects(shapes, spot), shapely.distance(shapely.centroid(shapes), spot), np.inf)


def near(points: Floats, point: Floats) -> Floats:
    distances = np.hypot(*(points - point).T)
    return np.where(distances <= _TREE_REACH, distances, np.inf)


def in_boxes(trial: Trial, folder: str) -> Iterator[dict[str, Any]]:
    """A find is right if its centre is in a true box."""
    ask = trial.ask()
    for query in trial.lines(f"{folder}/objects.jsonl"):
        boxes = shapely.box(*np.reshape(query["boxes"], (-1, 4)).T)
        yield matched(ask(trial.data / folder / query["image"], query["text"]), partial(inside, boxes), len(boxes))


def _classes_asked(trial: Trial) -> Iterator[tuple[Path, str, Any]]:
    """Each image and noun that 200 of VHR-10's queries ask about, with the true boxes of that noun."""
    truth = json.loads((trial.data / "vhr10/instances.json").read_text())
    images = {each["id"]: Path(each["file_name"]).name for each in truth["images"]}
    nouns, boxes = {each["id"]: each["name"].replace("_", " ") for each in truth["categories"]}, defaultdict(list)
    for each in truth["annotations"]:
        x, y, width, height = each["bbox"]
        boxes[images[each["image_id"]], nouns[each["category_id"]]].append(shapely.box(x, y, x + width, y + height))
    asked = ((Path(query["image"]).name, query["category"]) for query in trial.lines("vhr10/queries.jsonl", 200))
    for image, noun in dict.fromkeys(asked):
        yield trial.data / "vhr10/images" / image, noun, np.array(boxes[image, noun], object)


def every_object(trial: Trial) -> Iterator[dict[str, Any]]:
    """All the objects of each class that VHR-10's first 200 queries ask about in each image, scored like the pools."""
    ask = trial.ask()
    for image, noun, true in _classes_asked(trial):
        yield matched(ask(image, f"every {noun}"), partial(inside, true), len(true))


def tree_points(image: Path) -> Floats:
    return np.loadtxt(image.parent.parent / f"csv/{image.stem}.csv", delimiter=",", skiprows=1, ndmin=2)


def trees(trial: Trial, *, by_points: bool = False) -> Iterator[dict[str, Any]]:
    """A find is right within 6 m of a true point. With `by_points`, ten on the first tile are examples for the rest."""
    images, options = sorted(trial.data.glob("naip_trees/images/*.tif")), {}
    if by_points:
        first, options["examples"] = images.pop(0), Path("runs/tree-examples.json")
        points = [{"file_name": str(first.resolve()), "label": "tree", "xy": xy} for xy in tree_points(first).tolist()]
        options["examples"].write_text(json.dumps(points[:10]))
    ask = trial.ask(**options)
    for image in images[: trial.limit]:
        true = tree_points(image)
        yield matched(ask(image, "all trees"), partial(near, true), len(true))


def counts(trial: Trial, folder: str) -> Iterator[dict[str, Any]]:
    """Each answer to "how many". VHR-10's vehicles are left out, as not all of them are labelled."""
    if folder == "pools":
        listed = trial.lines("pools/objects.jsonl")
        asked = [(trial.data / "pools" / query["image"], "swimming pool", len(query["boxes"])) for query in listed]
    elif folder == "naip_trees":
        images = sorted(trial.data.glob("naip_trees/images/*.tif"))[: trial.limit]
        asked = [(image, "tree", len(tree_points(image))) for image in images]
    else:
        asked = [(image, noun, len(true)) for image, noun, true in _classes_asked(trial) if noun != "vehicle"]
    ask = trial.ask()
    for image, noun, true in asked:
        result = ask(image, f"how many {noun}s are there?")
        yield {"id": f"{image.stem} {noun}", "count": result.answer, "true": true, "confidence": result.confidence}


def is_right(outcome: dict[str, Any]) -> bool:
    """A count is right if it is within a tenth of the true one, and a mask if its IoU is 0.5 or more."""
    if "count" in outcome:
        return bool(abs(outcome["count"] - outcome["true"]) <= outcome["true"] / 10)
    return bool((outcome["iou"] or 0) >= 0.5)


def dense_scene(trial: Trial, scene: str, label: str, text: str, examples: int = 0) -> Iterator[dict[str, Any]]:
    """In a scene of DOTA, a find is right if its centre is in a true outline. The first few may be examples."""
    rows = [line.split() for line in (trial.data / f"dota/{scene}.txt").read_text().splitlines()]
    true = shapely.polygons(np.array([row[:8] for row in rows if row[8:9] == [label]], float).reshape(-1, 4, 2))
    ask = trial.ask(examples=[{"label": label, "xyxy": each.bounds} for each in true[:examples]] or None)
    (image,) = (path for path in trial.data.glob(f"dota/{scene}.*") if path.suffix != ".txt")
    yield matched(ask(image, text), partial(inside, true), len(true))


ROWS: dict[str, Callable[[Trial], Iterator[dict[str, Any]]]] = {
    **{name: partial(masks, folder=name) for name in _MASK_SETS},
    "vhr10-objects": every_object,
    "pools": partial(in_boxes, folder="pools"),
    "cars": partial(in_boxes, folder="cars"),
    "trees": trees,
    "vhr10-counts": partial(counts, folder="vhr10"),
    "pools-counts": partial(counts, folder="pools"),
    "trees-counts": partial(counts, folder="naip_trees"),
    "vhr10-examples": partial(masks, folder="vhr10", most=200, examples="examples.json"),
    "vhr10-boxes": partial(masks, folder="vhr10", most=200, boxes="instances.json"),
    "trees-examples": partial(trees, by_points=True),
    "dota": partial(dense_scene, scene="P0706", label="ship", text="all ships", examples=_EXAMPLES),
    "dota-text": partial(dense_scene, scene="P0706", label="ship", text="all ships"),
    "buses": partial(dense_scene, scene="P1888", label="large-vehicle", text="all buses"),
}


def _sure_of(answers: list[dict[str, Any]]) -> str:
    sure = [is_right(each) for each in answers if each["confidence"] >= 0.8]
    return f"{len(sure)} of {len(answers)} answers have a confidence of 0.8, and {sum(sure)} of those are right"


def summary(outcomes: list[dict[str, Any]]) -> str:
    """One row's figures. The interval is a 95% bootstrap interval over the queries."""
    if "count" in outcomes[0]:
        error = np.mean([abs(each["count"] - each["true"]) for each in outcomes])
        return f"{sum(map(is_right, outcomes))} are right, and the mean error is {error:.1f}; {_sure_of(outcomes)}"
    if "true" in outcomes[0]:
        right, finds, true = (sum(each[name] for each in outcomes) for name in ("right", "finds", "true"))
        return f"F1 {200 * right / (finds + true):.1f}; {right} of {finds} finds are right, of {true} true objects"
    present, absent = ([each for each in outcomes if (each["iou"] is None) == lacks] for lacks in (False, True))
    ious = 100 * np.array([each["iou"] for each in present])
    low, high = np.percentile(np.random.default_rng(0).choice(ious, (2000, len(ious))).mean(axis=1), [2.5, 97.5])
    left_out = ious[[each["left_out"] for each in present]]
    return (
        f"mIoU {ious.mean():.1f} ({low:.1f} to {high:.1f}), and {left_out.sum() / max(len(left_out), 1):.1f} on the "
        f"{len(left_out)} left out; not_found for {sum(not e['found'] for e in absent)} of "
        f"{len(absent)} absent and {sum(not e['found'] for e in present)} of {len(present)} present; "
        f"{_sure_of([each for each in outcomes if each['found']])}"
    )


def main(
    data: Annotated[Path, typer.Argument(help="The folder of the development data.")],
    rows: str = ",".join(ROWS),
    config: Annotated[Path | None, typer.Option(help="Settings to compare with the defaults.")] = None,
    limit: int | None = None,
    out: Path = Path("runs/accuracy"),
) -> None:
    """Print a line for each row, and keep each query's outcome for `measurements.calibration`."""
    for folder in (out, Path("runs")):
        folder.mkdir(parents=True, exist_ok=True)
    for row in rows.split(","):
        outcomes = list(ROWS[row](Trial(data, config, limit)))
        (out / f"{row}.json").write_text(json.dumps(outcomes))
        print(f"{row}: {summary(outcomes)}", flush=True)


if __name__ == "__main__":
    typer.run(main)
