"""What the review adds, with a judge that is scripted from the true objects and reaches Deixis through `judge=`."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import shapely
import typer
from PIL import Image

import deixis
from deixis.arrays import Floats, Mask
from deixis.config import Judging
from deixis.imagery.patch import Patch
from deixis.imagery.rasters.read import read_picture
from deixis.imagery.shape import as_patches
from deixis.objects.synonyms import is_kind_of
from deixis.review.sampling import Survey, SurveySite
from measurements import accuracy
from measurements.judge import ScriptedJudge

_NOUNS = {"solar": "solar panel", "buildings": "building", "roads": "road", "cars": "car", "naip_trees": "tree"}
_CROWN = 7  # A tree is only labelled as a point, so the judge takes its crown to reach this many pixels from that.
_BUDGETS, _CELLS = (0, 2, 4, 8), 40
_LEAST_PIXELS = 20  # A smaller piece of a true mask is no object.


@dataclass(frozen=True)
class Case:
    """One query, the true objects of each noun, and the mask or the count that is the right answer."""

    image: Path
    text: str
    truth: dict[str, Sequence[Patch]]
    mask: Mask | None = None
    by_boxes: bool = False

    def judge(self, errs: float, seed: int = 0) -> ScriptedJudge:
        """One that knows the true objects under any of their names."""
        return ScriptedJudge(_ByAnyName(self.truth), errs, seed, self.by_boxes)

    def score(self, result: deixis.Result) -> float:
        """The IoU, or for a count, 1 if it is within a tenth."""
        if self.mask is not None:
            return float((result.mask & self.mask).sum() / (result.mask | self.mask).sum())
        true = sum(map(len, self.truth.values()))
        return float(abs(len(result.objects) - true) <= true / 10)


class _ByAnyName(dict[str, Sequence[Patch]]):
    def get(self, noun: str, default: Any = None) -> Any:
        return [each for name, true in self.items() if is_kind_of(name, noun) for each in true]


def _vhr10_objects(data: Path) -> dict[str, dict[str, Any]]:
    truth = json.loads((data / "vhr10/instances.json").read_text())
    images, nouns = ({each["id"]: each for each in truth[part]} for part in ("images", "categories"))
    found: dict[str, dict[str, Any]] = defaultdict(lambda: defaultdict(list))
    for each in truth["annotations"]:
        image, rings = images[each["image_id"]], (np.reshape(ring, (-1, 2)) for ring in each["segmentation"])
        shape = shapely.union_all([shapely.Polygon(ring).buffer(0) for ring in rings if len(ring) > 2])
        if shape.area:
            own = found[Path(image["file_name"]).name][nouns[each["category_id"]]["name"].replace("_", " ")]
            own += as_patches([shape], (image["width"], image["height"]))
    return found


def cases(data: Path, name: str, limit: int | None) -> Iterator[Case]:
    """The first queries of a data set, without those whose target is absent."""
    root, trial = data / name, accuracy.Trial(data, None, limit)
    if name == "naip_trees":
        for image in sorted(root.glob("images/*.tif"))[:limit]:
            boxes = np.tile(accuracy.tree_points(image), 2) + np.array([-1, -1, 1, 1]) * _CROWN
            yield Case(image, "how many trees are there?", {"tree": _boxed(boxes.clip(0))}, by_boxes=True)
    elif name == "cars":
        for query in trial.lines("cars/objects.jsonl"):
            truth = {"car": _boxed(np.array(query["boxes"]))}
            yield Case(root / query["image"], "how many cars are there?", truth, by_boxes=True)
    else:
        objects = _vhr10_objects(data) if name == "vhr10" else {}
        for query in trial.lines(f"{name}/queries.jsonl", 200):
            if (mask := np.array(Image.open(root / query["mask"])) > 0).any():
                parts = [each for each in Patch(0, 0, mask).parts() if each.area >= _LEAST_PIXELS]
                truth = objects.get(Path(query["image"]).name) or {_NOUNS.get(name, query["kind"]): parts}
                yield Case(root / query["image"], query["text"], truth, mask)


def _boxed(boxes: Floats) -> Sequence[Patch]:
    return [Patch.box(box) for box in boxes]


def judged(some: Sequence[Case], errs: float, config: Path | None) -> Iterator[str]:
    """The mean scores over the queries so far: by the number of sheets, and with all eight for a judge that errs."""
    rows = []
    for number, case in enumerate(some):
        trials = [(case.judge(0), sheets) for sheets in _BUDGETS] + [(case.judge(errs, number), _BUDGETS[-1])]
        results = (deixis.segment(case.image, case.text, judge=j, review=n, config=config) for j, n in trials)
        rows.append([*(100 * case.score(result) for result in results), len(trials[-2][0].sheets)])
        *scores, erring, asked = np.mean(rows, axis=0)
        figures = ", ".join(f"{score:.1f} within {sheets}" for score, sheets in zip(scores, _BUDGETS, strict=True))
        yield f"{len(rows)} queries; {figures} sheets, of which {asked:.1f} were asked; {erring:.1f} if the judge errs"


def taught(some: Sequence[Case], config: Path | None) -> str:
    """F1 on all but the first three images, without and with the verdicts on those three."""
    with tempfile.TemporaryDirectory() as folder:
        judged = [
            deixis.segment(case.image, case.text, judge=case.judge(0), config=config).save(Path(folder, str(number)))
            for number, case in enumerate(some[:3])
        ]
        rows = [
            accuracy.summary(
                [
                    _matched(case, deixis.segment(case.image, case.text, verdicts=known, config=config))
                    for case in some[3:]
                ]
            )
            for known in (None, judged)
        ]
    return f"alone, {rows[0]}; taught, {rows[1]}"


def _matched(case: Case, result: deixis.Result) -> dict[str, Any]:
    if "tree" in case.truth:
        points = accuracy.tree_points(case.image)
        return accuracy.matched(result, partial(accuracy.near, points), len(points))
    boxes = shapely.box(*np.array([each.xyxy for each in case.truth["car"]]).T)
    return accuracy.matched(result, partial(accuracy.inside, boxes), len(boxes))


def sampled(some: Sequence[Case], cells: int, errs: float, config: Path | None) -> str:
    """How often the interval of one sample over all the images holds the true total, for 100 seeds."""
    sites, held, widths = [], 0, []
    for case in some:
        picture, found = read_picture(case.image), deixis.segment(case.image, case.text, config=config).detections
        sites.append(SurveySite(picture.size_wh, partial(lambda held: held, picture), found.xyxy))
    ((noun, _),), true = some[0].truth.items(), sum(len(each) for case in some for each in case.truth.values())
    for seed in range(100):
        judges = {case.image: case.judge(errs, seed) for case in some}
        survey = Survey(sites, noun, cells, seed, Judging(), area=False)
        survey.run(lambda sheet, judges=judges: judges[sheet.image_path](sheet))  # type: ignore[misc]
        if estimate := survey.estimate():
            held += estimate.low <= true <= estimate.high
            widths.append((estimate.high - estimate.low) / 2 / true)
    return (
        f"{sum(len(site.boxes) for site in sites)} found of {true}; {held} of 100 intervals hold that, and they reach "
        f"{100 * np.mean(widths):.1f}% either way on average, and {100 * max(widths):.1f}% at most"
    )


def main(
    data: Annotated[Path, typer.Argument(help="The folder of the development data.")],
    sets: Annotated[
        str, typer.Option(help="Each may have a limit, as in vhr10:50.")
    ] = "vhr10,solar,buildings,dubai,roads,cars",
    trials: Annotated[str, typer.Option(help="Of judged, taught and sampled.")] = "judged",
    errs: Annotated[float, typer.Option(help="The share of wrong verdicts of the judge that errs.")] = 0.1,
    config: Annotated[Path | None, typer.Option(help="Settings to compare with the defaults.")] = None,
) -> None:
    """Print the figures of each data set and trial."""
    for name, _, limit in (each.partition(":") for each in sets.split(",")):
        some = list(cases(data, name, int(limit) if limit else None))
        for line in judged(some, errs, config) if "judged" in trials else ():
            print(f"{name}: {line}", flush=True)
        if "taught" in trials:
            print(f"{name}: {taught(some, config)}", flush=True)
        for share in (0, errs) if "sampled" in trials else ():
            print(f"{name}, erring on {share:g}: {sampled(some, _CELLS, share, config)}", flush=True)


if __name__ == "__main__":
    typer.run(main)
