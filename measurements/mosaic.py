"""A whole scene's time and memory, with a scripted detector, at two sizes ten times apart."""

import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
import typer

from deixis.agent.options import Setup
from deixis.models.loader import provided
from deixis.trace.steps import Detect
from deixis.trace.stored import Trace, read_stored
from measurements.measuring import apart
from measurements.scripted import ColourDetector, ColourSegmenter, draw

_BLOCK = 512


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


def main(side: int = 20_000) -> None:
    """Print both runs, and the ratio of their times."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for each in (round(side / 10**0.5), side):
            ships = apart(write, path := Path(folder, f"{each}.tif"), each)[0]
            (took, found), peak = apart(run, path)
            times.append(took)
            print(f"{each} x {each}: {took:.1f} s, {peak:.0f} MB, {found} candidates for {ships} ships", flush=True)
    print(f"ten times the pixels takes {times[1] / times[0]:.1f} times as long")


if __name__ == "__main__":
    typer.run(main)
