"""Draws the layers of a made-up place, works out true answers, and writes the folder that `questions.py` scores."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
import shapely

_SIDE, _CORNER = 600, (500_000, 5_000_000)
Question = tuple[str, Any] | tuple[str, Any, str]
"""The text, the wanted answer, and its unit."""


def plots(rng: np.random.Generator, across: int, down: int) -> Any:
    """Rectangles of uneven sizes that fill the middle of the place."""
    xs, ys = (np.linspace(30, _SIDE - 30, n + 1) + rng.uniform(-18, 18, n + 1) for n in (across, down))
    return np.array([shapely.box(xs[i], ys[j], xs[i + 1], ys[j + 1]) for j in range(down) for i in range(across)])


def scattered(rng: np.random.Generator, within: Any, count: int, radius: float) -> Any:
    """Points, or with a radius small polygons. Each lies wholly in one of some plots, apart from the others."""
    found: list[Any] = []
    while len(found) < count:
        shape = shapely.Point(rng.uniform(0, _SIDE, 2))
        shape = shape.buffer(radius * rng.uniform(0.5, 1), 2) if radius else shape
        if shapely.contains(within, shape.buffer(1)).any() and not any(shape.dwithin(other, 2) for other in found):
            found.append(shape)
    return np.array(found)


def lines(rng: np.random.Generator, count: int) -> Any:
    """Bent lines of different lengths."""
    starts, steps = rng.uniform(150, _SIDE - 150, (count, 1, 2)), rng.uniform(-1, 1, (count, 1, 2)) * 35
    return shapely.linestrings(starts + steps * np.arange(-3, 4)[:, None] + rng.uniform(-12, 12, (count, 7, 2)))


def layer(shapes: Any, key: str, form: str, **columns: Any) -> pd.DataFrame:
    """A table whose first column numbers the shapes in some form, such as "F{}"."""
    return pd.DataFrame({key: [form.format(n + 1) for n in range(len(shapes))], **columns, "geom": shapes})


def union(table: pd.DataFrame) -> Any:
    """All of a table's shapes as one."""
    return shapely.union_all(table.geom.to_numpy())


def area(table: pd.DataFrame, within: pd.DataFrame | None = None) -> Any:
    """Each shape's area, or that of its part in some others."""
    return shapely.area(table.geom if within is None else shapely.intersection(table.geom, union(within)))


def length(table: pd.DataFrame, within: pd.DataFrame | None = None) -> Any:
    """Each shape's length or perimeter, or that of its part in some others."""
    return shapely.length(table.geom if within is None else shapely.intersection(table.geom, union(within)))


def apart(table: pd.DataFrame, others: pd.DataFrame) -> Any:
    """Each shape's distance to the nearest of some others."""
    return shapely.distance(table.geom, union(others))


def near(table: pd.DataFrame, others: pd.DataFrame, metres: float = 0) -> Any:
    """How many of some others touch each shape, or come within a distance of it."""
    return table.geom.map(lambda shape: int(shapely.dwithin(others.geom, shape, metres).sum()))


def from_edges(table: pd.DataFrame, others: pd.DataFrame) -> Any:
    """Each shape's distance to the nearest boundary of some others."""
    return shapely.distance(table.geom, shapely.union_all(shapely.boundary(others.geom)))


def from_peers(table: pd.DataFrame) -> Any:
    """Each shape's distance to the nearest other one of its table."""
    return table.geom.map(lambda shape: np.sort(shapely.distance(table.geom, shape))[1])


def lines_in(table: pd.DataFrame, others: pd.DataFrame) -> Any:
    """The length of some lines that each shape holds."""
    return table.geom.map(lambda shape: shapely.length(shapely.intersection(others.geom, shape)).sum())


def total_in(table: pd.DataFrame, others: pd.DataFrame, column: str) -> Any:
    """The sum of a column over the others that each shape holds."""
    return table.geom.map(lambda shape: others[column][shapely.within(others.geom, shape)].sum())


def refs(table: pd.DataFrame) -> dict[str, Any]:
    """These features, as a wanted answer."""
    return {"refs": table.iloc[:, 0].tolist()}


def each(table: pd.DataFrame, values: Any) -> dict[str, Any]:
    """A value for each of these features, as a wanted answer."""
    return {"each": dict(zip(table.iloc[:, 0], np.asarray(values).tolist(), strict=True))}


def top(table: pd.DataFrame, values: Any, count: int = 1) -> pd.DataFrame:
    """The features with the highest values."""
    return table.loc[values.nlargest(count).index]


def yes(holds: Any) -> str:
    """A truth as a wanted answer."""
    return "yes" if holds else "no"


def write(folder: Path, layers: Mapping[str, pd.DataFrame], questions: Sequence[Question]) -> None:
    """Write a blank image at 1 m a pixel, the layers, and the questions."""
    (folder / "layers").mkdir(parents=True, exist_ok=True)
    grid = rasterio.Affine(1, 0, _CORNER[0], 0, -1, _CORNER[1] + _SIDE)
    with rasterio.open(folder / "image.tif", "w", "GTiff", _SIDE, _SIDE, 3, "EPSG:32631", grid, "uint8") as image:
        image.write(np.full((3, _SIDE, _SIDE), 120, np.uint8))
    for noun, table in layers.items():
        shapes = shapely.to_geojson(shapely.transform(table.geom.to_numpy(), lambda points: points + _CORNER))
        rows = json.loads(table.drop(columns="geom").to_json(orient="records"))
        features = [
            {"type": "Feature", "properties": row, "geometry": json.loads(shape)}
            for row, shape in zip(rows, shapes, strict=True)
        ]
        crs = {"type": "name", "properties": {"name": "EPSG:32631"}}
        collection = {"type": "FeatureCollection", "crs": crs, "features": features}
        (folder / "layers" / f"{noun}.geojson").write_text(json.dumps(collection), "utf-8")
    asked = [
        {"id": f"{folder.name}-{n:02}", **dict(zip(("text", "want", "unit"), question, strict=False))}
        for n, question in enumerate(questions, 1)
    ]
    text = "".join(json.dumps(each, default=lambda number: number.item()) + "\n" for each in asked)
    (folder / "questions.jsonl").write_text(text, "utf-8")
