"""What it costs to put a batch's overlapping tiles together, at two sizes ten times apart."""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
import typer

import deixis
from deixis.batch.folder.records import RunFolder
from deixis.batch.merged.export import export
from measurements.measuring import apart

_SIDE, _STEP, _TREES_APART, _PLOT = 200, 160, 20, 80
_GRID = rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)


def _save_boxes(path: Path, corners: Any, side: int) -> None:
    boxes = (shapely.box(*(_GRID @ (x, y)), *(_GRID @ (x + side, y + side))) for x, y in corners)
    features = [{"type": "Feature", "geometry": json.loads(shapely.to_geojson(box))} for box in boxes]
    path.write_text(json.dumps({"features": features, "crs": {"properties": {"name": "EPSG:32631"}}}))


def _grid(width: int, height: int, step: int) -> Any:
    return np.stack(np.meshgrid(np.arange(0, width, step), np.arange(0, height, step)), axis=-1).reshape(-1, 2)


def write(folder: Path, columns: int) -> int:
    """Run a batch that counts trees in plots, on four rows of tiles. Returns the number of trees."""
    (folder / "tiles").mkdir(parents=True)
    for x, y in _grid(columns * _STEP, 4 * _STEP, _STEP).tolist():
        place = {"crs": "EPSG:32631", "transform": _GRID @ rasterio.Affine.translation(x, y)}
        with rasterio.open(
            folder / f"tiles/{x}-{y}.tif", "w", "GTiff", _SIDE, _SIDE, 3, dtype="uint8", **place
        ) as tile:
            tile.write(np.full((3, _SIDE, _SIDE), 90, np.uint8))
    _save_boxes(folder / "trees.geojson", trees := _grid(columns * _STEP, 4 * _STEP, _TREES_APART) + 13, 10)
    _save_boxes(folder / "plots.geojson", _grid(columns * _STEP, 4 * _STEP, _PLOT), _PLOT)
    deixis.run_batch(
        folder / "tiles", "how many trees are there?", boxes=f"tree={folder / 'trees.geojson'}", no_outlines=True,
        zones=folder / "plots.geojson", traces="none", no_cache=True, out=folder / "out",
    )  # fmt: skip
    return len(trees)


def merge(out: Path) -> tuple[float, float]:
    """The processor's seconds for the merged tables and layers, and the total that they give."""
    ids, start = (folder := RunFolder(out)).recorded_ids(), time.process_time()
    export(folder, ids)
    return time.process_time() - start, folder.run().totals[0].answer


def main(columns: int = 100) -> None:
    """Print both runs, and the ratio of their times."""
    times = []
    with tempfile.TemporaryDirectory() as name:
        for each in (columns // 10, columns):
            trees = apart(write, folder := Path(name, str(each)), each)[0]
            (took, total), peak = apart(merge, folder / "out")
            times.append(took)
            print(f"{4 * each} tiles: {took:.1f} s, {peak:.0f} MB, a total of {total} for {trees} trees", flush=True)
    print(f"ten times the tiles takes {times[1] / times[0]:.1f} times as long")


if __name__ == "__main__":
    typer.run(main)
