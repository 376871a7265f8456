"""A whole scene's time and memory, with a scripted detector at two sizes ten times apart, or with the real models."""

import itertools
import os
import tempfile
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import rasterio
import typer
from PIL import Image

from deixis.agent.options import Setup
from deixis.models.loader import provided
from deixis.trace.steps import Detect
from deixis.trace.stored import Trace, read_stored
from measurements.measuring import apart
from measurements.scripted import ColourDetector, ColourSegmenter, draw
from measurements.speed import Clock, cpu_seconds

_BLOCK = 512
_METRES = 0.3  # Of a pixel of the tiles of buildings.


def write(path: Path, side: int) -> int:
    """A tiled GeoTIFF with a ship somewhere in each whole block. Returns their number."""
    rng, ships = np.random.default_rng(0), 0
    grid = {"crs": "EPSG:32631", "transform": rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)}
    layout = {"tiled": True, "blockxsize": _BLOCK, "blockysize": _BLOCK, "compress": "deflate", "zlevel": 1}
    with rasterio.open(path, "w", "GTiff", side, side, 3, dtype="uint8", **grid, **layout) as mosaic:
        for _, window in mosaic.block_windows():
            x, y = rng.integers(5, _BLOCK - 70, 2).tolist()
            boxes = [[x, y, x + 60, y + 24]] if window.width == window.height == _BLOCK else []
            mosaic.write(np.moveaxis(draw((window.width, window.height), {"ship": boxes}), -1, 0), window=window)
            ships += len(boxes)
    return ships


def run(path: Path) -> tuple[float, int]:
    """Seconds from opening the scene to its saved files, and the number of candidates."""
    setup, out = Setup.of(device="cpu", cache=False), path.with_suffix("")
    with provided({"detector": ColourDetector(), "segmenter": ColourSegmenter()}):
        engine = setup.engine()
    start = time.perf_counter()
    engine.run(path, "the northernmost ship", out=out)
    took, steps = time.perf_counter() - start, read_stored(out / "trace.json", Trace).steps
    return took, sum(len(step.candidates) for step in steps if isinstance(step, Detect))


def count_buildings(tiles: list[Path], side: int, config: Path | None, clock: Clock) -> tuple[float, object]:
    """The seconds that the real models take to count the buildings of a scene made of some tiles, and the count."""
    scene, step = Image.new("RGB", (side, side)), Image.open(tiles[0]).width
    for (x, y), tile in zip(itertools.product(range(0, side, step), repeat=2), itertools.cycle(tiles)):
        scene.paste(Image.open(tile), (x, y))
    engine, wall, start = Setup.of(config=config, gsd=_METRES, cache=False).engine(), time.perf_counter(), clock()
    result = engine.run(scene, "how many buildings are there?")
    return result.seconds["total"] * (clock() - start) / (time.perf_counter() - wall), result.answer


def main(
    side: Annotated[int | None, typer.Option(help="The scene's side in pixels.")] = None,
    data: Annotated[Path | None, typer.Option(help="Use the real models, on the buildings/ in this folder.")] = None,
    config: Annotated[Path | None, typer.Option(help="Settings for the real models.")] = None,
    busy: Annotated[bool, typer.Option(help="On a busy machine: use one thread, and count processor time.")] = False,
) -> None:
    """Print the ground that the real models cover in an hour, or both scripted runs and the ratio of their times."""
    if data:
        os.environ.update({"OMP_NUM_THREADS": "1"} if busy else {})
        tiles, side = sorted((data / "buildings" / "images").iterdir()), side or 2600
        (took, count), peak = apart(count_buildings, tiles, side, config, cpu_seconds if busy else time.perf_counter)
        area = (side * _METRES / 1000) ** 2
        print(f"{area:.2f} km², {count} buildings, {took:.0f} s, {peak:.0f} MB: {area * 3600 / took:.1f} km² an hour")
        return
    times, side = [], side or 20_000
    with tempfile.TemporaryDirectory() as folder:
        for each in (round(side / 10**0.5), side):
            ships = apart(write, path := Path(folder, f"{each}.tif"), each)[0]
            (took, found), peak = apart(run, path)
            times.append(took)
            print(f"{each} x {each}: {took:.1f} s, {peak:.0f} MB, {found} candidates for {ships} ships", flush=True)
    print(f"ten times the pixels takes {times[1] / times[0]:.1f} times as long")


if __name__ == "__main__":
    typer.run(main)
