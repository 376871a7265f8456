"""What each setting of detection from text earns: the scores of every data set with that one setting changed.

SAM is prompted once, under the defaults, and every row chooses among those proposals. No outline is redrawn. So a row
takes seconds, and its scores differ a little from those of `measurements.accuracy`.
"""

import logging
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any
from unittest.mock import patch

import numpy as np
import typer

from deixis.arrays import Floats
from deixis.config import Objects
from deixis.detectors.instances import objectness, search
from deixis.detectors.instances.strays import without_strays
from deixis.imagery.picture import Picture
from deixis.models.cache import Arrays, Cache
from deixis.models.encoders import Encoders, Grid
from measurements.accuracy import ROWS, Trial

_WEIGHTS = (
    "inside", "around", "quality", "edge", "evenness", "solidity", "shade", "area", "extent", "grouping", "similarity",
    "other_size", "other_look", "shadow", "coverage", "own_relevance",
)  # fmt: skip
CHANGES: list[dict[str, float]] = [
    {}, *({name: 0.0} for name in _WEIGHTS), {"contact": 1}, {"crowd": 1000}, {"gap": 1.7}, {"gap": 2.7},
]  # fmt: skip


@contextmanager
def proposals_kept() -> Iterator[None]:
    """Within this, each picture and noun is searched once. Finds stay out of the cache, as no real query gives them."""
    searched: dict[tuple[str, bytes], Any] = {}
    from_cache = Cache.get

    def get(cache: Cache, identity: Sequence[object], compute: Callable[[], Arrays]) -> Arrays:
        return compute() if identity[0] == "text instances" else from_cache(cache, identity, compute)

    def objects_in(
        encoders: Encoders, picture: Picture, relevance: Floats, grid: Grid, settings: Objects, *, rough: Floats
    ) -> objectness.Judged:
        if not searched.get(key := (picture.digest, relevance.tobytes())):
            with patch.object(search, "judge", wraps=objectness.judge) as judge:
                judged = search.objects_in(encoders, picture, relevance, grid, settings, rough=rough)
            searched[key] = judge.call_args
            return judged
        table, scaled, _, known = searched[key].args
        if known:  # The members of a packed row stand for examples.
            return objectness.judge(table, scaled, settings.with_examples(here=False), known)
        return without_strays(objectness.judge(table, scaled, settings), table, rough, settings)

    with patch.object(Cache, "get", get), patch("deixis.detectors.text.objects.objects_in", objects_in):
        yield


def score(outcomes: list[dict[str, Any]]) -> float:
    """The F1 of objects, or the mIoU of the masks whose target is present."""
    if "true" in outcomes[0]:
        return float(200 * sum(each["right"] for each in outcomes) / sum(e["finds"] + e["true"] for e in outcomes))
    return float(100 * np.mean([each["iou"] for each in outcomes if each["iou"] is not None]))


def main(
    data: Annotated[Path, typer.Argument(help="The folder of the development data.")],
    sets: Annotated[
        str, typer.Option(help="Rows of measurements.accuracy, each perhaps with a limit.")
    ] = "coco,showcase,vhr10:60,solar,buildings,cars,pools:12,trees:15",
    config: Annotated[Path | None, typer.Option(help="Settings that hold for every row.")] = None,
) -> None:
    """Print a column as each data set is done, and then the table in Markdown."""
    logging.getLogger("deixis").setLevel(logging.ERROR)
    settings, columns = (tomllib.loads(config.read_text()) if config else {}) | {"agent": {"refinements": 0}}, {}
    for name, _, limit in (each.partition(":") for each in sets.split(",")):
        trials = [Trial(data, settings | {"objects": change}, int(limit or 0) or None) for change in CHANGES]
        with proposals_kept():
            columns[name] = [score(list(ROWS[name](trial))) for trial in trials]
        print(f"{name}: {np.round(columns[name], 1).tolist()}", flush=True)
    print(f"| change | {' | '.join(columns)} | mean |\n|{'---|' * (len(columns) + 2)}")
    for change, scores in zip(CHANGES, np.array(list(columns.values())).T, strict=True):
        label = "".join(f"`{name} = {value:g}`" for name, value in change.items()) or "the defaults"
        print(f"| {label} | {' | '.join(f'{each:.1f}' for each in [*scores, scores.mean()])} |")


if __name__ == "__main__":
    typer.run(main)
