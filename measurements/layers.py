"""Time and memory for large layers, and for land cover whose patches have large boxes. No model is used."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio.raw
import rasterio
import shapely
import typer

import deixis
from measurements.measuring import apart

_CRS, _GRID = "EPSG:32631", rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)
_NEAR = "how many buildings are within 200 m of the road?"


def write_raster(path: Path, side: int, slant: int | None) -> None:
    """Strips of two classes, 20 pixels wide, or else one flat value."""
    rows, columns = np.arange(side, dtype=np.int32)[:, None], np.arange(side, dtype=np.int32)
    values = np.zeros((side, side)) if slant is None else (columns + rows * slant) // 20 % 2
    with rasterio.open(path, "w", "GTiff", side, side, 1, _CRS, _GRID, "uint8", tiled=True, compress="deflate") as file:
        file.write(values.astype(np.uint8) + 1, 1)


def write_layer(path: Path, shapes: Any) -> Path:
    """Shapes in pixels, as a GeoPackage."""
    placed = shapely.transform(shapes, lambda points: np.column_stack(_GRID @ tuple(points.T)))
    pyogrio.raw.write(str(path), shapely.to_wkb(placed), [], [], crs=_CRS, geometry_type="Unknown")
    return path


def timed(image: Path, text: str, options: dict[str, Any]) -> tuple[float, float, object]:
    """The processor seconds to the answer, those to save it, and the answer."""
    deixis.segment(np.zeros((9, 9, 3), np.uint8), "all cars", boxes=[])  # The imports are not timed.
    start = time.process_time()
    result = deixis.segment(image, text, no_cache=True, **options)
    answered = time.process_time()
    result.save(image.with_suffix(""))
    return answered - start, time.process_time() - answered, result.answer


def show(name: str, image: Path, text: str, **options: Any) -> float:
    """Print one row, and return its seconds."""
    (answering, saving, answer), peak = apart(timed, image, text, options)
    print(f"{name}: {answering:.1f} s, and {saving:.1f} s to save; {peak:.0f} MB; answer {answer}", flush=True)
    return float(answering + saving)


def main(features: int = 100_000, side: int = 7000) -> None:
    """Print layers at two sizes ten times apart, and then upright and slanting strips."""
    with tempfile.TemporaryDirectory() as name:
        folder, times = Path(name), []
        apart(write_raster, image := folder / "flat.tif", 4000, None)
        road = write_layer(folder / "road.gpkg", [shapely.LineString([(0, 0), (1500, 2500), (4000, 4000)])])
        for count in (features // 10, features) if features else ():
            corners = np.random.default_rng(0).uniform(0, 3990, (count, 1, 2))
            houses = write_layer(
                folder / f"{count}.gpkg", shapely.polygons(corners + np.array([[0, 0], [6, 1], [3, 5]]))
            )
            near = show(f"{count} features", image, _NEAR, layers={"building": houses, "road": road})
            boxes = [{"label": "car", "xyxy": [x, y, x + 6, y + 3]} for x, y in corners[:, 0].tolist()]
            times.append(
                [near, show(f"{count} boxes", image, "how many cars are there?", boxes=boxes, no_outlines=True)]
            )
        if times:
            print(
                "ten times the features and boxes take {:.1f} and {:.1f} times as long".format(
                    *np.divide(times[1], times[0])
                )
            )
        for kind, slant in (("upright", 0), ("slanting", 1)) if side else ():
            apart(write_raster, path := folder / f"{kind}.tif", side, slant)
            show(f"{kind} strips", path, "how much forest is there?", land_cover=path, legend="1=forest,2=water")


if __name__ == "__main__":
    typer.run(main)
