"""How the time and memory of a relation to one long shape grow with the job, trace and page included. No model is used.

A winding river has as many vertices as there are buildings. Both grow tenfold, and the buildings keep their density.
"""

import tempfile
from pathlib import Path

import numpy as np
import shapely
import typer

from measurements.layers import timed, write_layer, write_raster
from measurements.measuring import apart

PHRASES = (
    "all buildings north of the river",
    "all buildings near the river",
    "the building nearest the river",
    "all buildings between the river and the road",
    "all buildings within 50 m of the river",
)
_PLOT = 40  # Pixels.


def write_valley(folder: Path, count: int) -> None:
    """So many buildings, and a river and a road with so many vertices each."""
    side = int(_PLOT * np.sqrt(count))
    write_raster(folder / "image.tif", side, None)
    corners = np.random.default_rng(0).uniform(0, side - 20, (count, 1, 2))
    write_layer(folder / "building.gpkg", shapely.polygons(corners + np.array([[0, 0], [14, 2], [12, 13], [-1, 9]])))
    x = np.linspace(0, side, count // 2)
    bank = np.column_stack([x, side * (0.4 + 0.1 * np.sin(9 * x / side)) + 30 * np.sin(x / 25)])
    write_layer(folder / "river.gpkg", [shapely.Polygon(np.vstack([bank, np.add(bank[::-1], [0, 30])]))])
    x = np.linspace(0, side, count)
    write_layer(folder / "road.gpkg", [shapely.LineString(np.column_stack([x, 0.8 * side + 20 * np.sin(x / 90)]))])


def main(buildings: int = 10_000, only: str = "") -> None:
    """Print each phrase that holds `only`, for a tenth of the job and for all of it."""
    with tempfile.TemporaryDirectory() as name:
        folders = {count: Path(name, str(count)) for count in (buildings // 10, buildings)}
        for count, folder in folders.items():
            folder.mkdir()
            write_valley(folder, count)
        for phrase in (each for each in PHRASES if only in each):
            cells, totals = [], []
            for folder in folders.values():
                layers = {path.stem: path for path in folder.glob("*.gpkg") if path.stem in phrase}
                (answering, saving, _), peak = apart(timed, folder / "image.tif", phrase, {"layers": layers})
                cells.append(f"{answering:.1f} s, {saving:.1f} s to save, {peak:.0f} MB")
                totals.append(answering + saving)
            print(f"| {phrase} | {' | '.join(cells)} | {totals[1] / totals[0]:.1f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
