"""How the time and memory of an analyst's questions grow with the job. No model is used.

Each question is asked over layers of two sizes, ten times apart, at the same density. Then come the two buffers.
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio.raw
import rasterio
import shapely
import typer
from scipy import ndimage

import deixis
from measurements.measuring import apart

_CRS, _GRID = "EPSG:32631", rasterio.Affine(1, 0, 500_000, 0, -1, 5_000_000)
_PLOT = 30  # Metres.
_P, _B, _R, _F = (f'select("{noun}")' for noun in ("parcel", "building", "road", "flood zone"))
QUESTIONS = {
    "an attribute": f'count(where({_P}, column("zoning"), is, "R1"))',
    "a rank": f'top({_P}, 5, highest, combine(column("price"), per, size(area)))',
    "a sum by kind": f'grouped(area({_P}, ha), column("zoning"))',
    "wholly inside": f"count(lying({_P}, wholly_inside, {_F}))",
    "adjacent": f'count(lying({_P}, adjacent, where({_P}, column("zoning"), is, "R1")))',
    "an intersection": f"area(cut({_P}, inside, {_F}), ha)",
    "a count in each": f"summary({_P}, each, count_of({_B}))",
    "a share of each": f"count(where({_P}, overlap({_B}, share), over, 10))",
    "the nearest road": f"summary({_B}, mean, distance_to({_R}))",
    "the nearest neighbour": f"summary({_B}, mean, distance_to({_B}))",
    "its own boundary": f"count(where({_B}, distance_to({_P}, own_edge), under, 3))",
    "a count in a buffer": f"count(within({_B}, 20, {_R}))",
    "an area in a buffer": f"area(clip({_B}, within, 20, {_R}), ha)",
}
_FOREST = f'area(clip(select("forest"), within, 20, {_R}), ha)'


def _write_raster(path: Path, classes: Any) -> None:
    side = len(classes)
    with rasterio.open(path, "w", "GTiff", side, side, 1, _CRS, _GRID, "uint8", tiled=True, compress="deflate") as file:
        file.write(classes.astype(np.uint8), 1)


def _write_layer(path: Path, shapes: Any, **columns: Any) -> None:
    placed = shapely.to_wkb(shapely.transform(shapes, lambda points: np.column_stack(_GRID @ tuple(points.T))))
    pyogrio.raw.write(str(path), placed, list(columns.values()), list(columns), crs=_CRS, geometry_type="Unknown")


def _roads(count: int, side: float) -> Any:
    rng = np.random.default_rng(1)
    return shapely.linestrings(rng.uniform(0, side, (count, 1, 2)) + rng.normal(0, 25, (count, 4, 2)).cumsum(axis=1))


def write_town(folder: Path, count: int) -> None:
    """So many parcels and buildings, a tenth as many roads, and one flood zone with a tenth as many vertices."""
    rng, across = np.random.default_rng(0), int(np.ceil(np.sqrt(count)))
    side, corners = across * _PLOT, np.column_stack(np.divmod(np.arange(count), across)) * float(_PLOT)
    _write_raster(folder / "image.tif", np.ones((side, side), np.uint8))
    zoning, price = rng.choice(np.array(["R1", "R2", "C"], object), count), rng.uniform(1e5, 1e6, count)
    _write_layer(folder / "parcel.gpkg", shapely.box(*corners.T, *(corners + _PLOT).T), zoning=zoning, price=price)
    outline = np.array([[0, 0], [12, 2], [10, 11], [-1, 9]]) * rng.uniform(0.6, 1.2, (count, 1, 1))
    _write_layer(
        folder / "building.gpkg", shapely.polygons(corners[:, None] + rng.uniform(2, 15, (count, 1, 2)) + outline)
    )
    _write_layer(folder / "road.gpkg", _roads(count // 10, side))
    turn = np.linspace(0, 2 * np.pi, count // 10, endpoint=False)
    radius = side * 0.35 + 40 * np.sin(turn * across)
    ring = side / 2 + radius[:, None] * np.column_stack([np.cos(turn), np.sin(turn)])
    _write_layer(folder / "flood zone.gpkg", shapely.polygons([ring]))


def write_forest(folder: Path, side: int) -> None:
    """Ragged patches of forest, and a road for each four hectares."""
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(side // 4, side // 4)), 3)
    _write_raster(folder / "image.tif", 1 + (ndimage.zoom(noise, 4, order=1) < 0.02))
    _write_layer(folder / "road.gpkg", _roads(side**2 // 40_000, side))


def timed(folder: Path, program: str) -> tuple[float, object]:
    """The processor seconds to the answer, and the answer."""
    deixis.segment(np.zeros((9, 9, 3), np.uint8), "all cars", boxes=[])  # The imports are not timed.
    options: dict[str, Any] = {"layers": {path.stem: path for path in folder.glob("*.gpkg") if path.stem in program}}
    if "forest" in program:
        options |= {"land_cover": folder / "image.tif", "legend": "1=forest,2=grass"}
    start = time.process_time()
    result = deixis.segment(folder / "image.tif", "a question", program=program, no_cache=True, **options)
    return time.process_time() - start, len(result.objects) if result.answer is None else result.answer


def show(name: str, folders: list[Path], program: str) -> None:
    """Print one row of the table."""
    ((small, _), small_peak), ((large, answer), peak) = (apart(timed, folder, program) for folder in folders)
    cells = f"{small:.1f} s, {small_peak:.0f} MB | {large:.1f} s, {peak:.0f} MB | {large / small:.1f}"
    print(f"| {name} | {cells} | {str(answer)[:24]} |", flush=True)


def main(features: int = 100_000, side: int = 6000, only: str = "") -> None:
    """Print each question whose name holds `only`, over a tenth of the features and all, or a ninth of the pixels."""
    with tempfile.TemporaryDirectory() as name:
        towns, forests = ([Path(name, f"{kind}{size}") for size in (0, 1)] for kind in ("town", "forest"))
        for folder in (*towns, *forests):
            folder.mkdir()
        wanted = {name: program for name, program in QUESTIONS.items() if only in name}
        for folder, count in zip(towns, (features // 10, features) if wanted else (), strict=False):
            apart(write_town, folder, count)
        for question, program in wanted.items():
            show(question, towns, program)
        if only in (question := "forest in a buffer"):
            for folder, pixels in zip(forests, (side // 3, side), strict=True):
                apart(write_forest, folder, pixels)
            show(question, forests, _FOREST)


if __name__ == "__main__":
    typer.run(main)
