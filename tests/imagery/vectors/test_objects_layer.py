"""The polygons and columns that a query leaves."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.features import rasterize
from scipy import ndimage

import deixis
from deixis.imagery import patch as patches
from deixis.imagery.outlines import polygons_of
from deixis.imagery.patch import Packed, Patch, union
from deixis.imagery.shape import geometry_of
from tests.helpers import load, save_tiff
from tests.imagery.layers import in_pixels, read_layer

HALL = shapely.affinity.rotate(shapely.box(40, 80, 160, 120), -30)
ELL = shapely.affinity.rotate(shapely.box(40, 40, 160, 150) - shapely.box(100, 90, 170, 160), 20)


def outlined(shape, **options):
    path = save_tiff("c.tif", rasterize([shape], (200, 200), dtype="uint8"), **options.pop("grid", {}))
    return deixis.segment(path, "all buildings", land_cover=path, legend="1=building", **options).save("out")


def test_an_outline_is_simplified_to_about_a_pixel_and_measured():
    (shape,), columns = read_layer(outlined(HALL) / "objects.gpkg")
    assert shapely.get_num_coordinates(shape) < 20
    assert in_pixels(shape).hausdorff_distance(HALL) < 1.6
    wanted = {"id": 1, "area_m2": 1200, "perimeter_m": 160, "length_m": 60, "width_m": 20, "bearing_deg": 60}
    assert {name: columns[name][0] for name in wanted} == pytest.approx(wanted, rel=0.04)
    assert ElementTree.parse("out/objects.qml").find("renderer-v2/symbols/symbol").get("type") == "fill"


@pytest.mark.parametrize("drawn", [HALL, ELL])
def test_corners_are_squared_on_request(drawn):
    (shape,), _ = read_layer(outlined(drawn.buffer(-4).buffer(4), square_corners=True) / "objects.gpkg")
    edges = np.diff(shapely.get_coordinates(shape), axis=0)
    assert len(edges) == len(drawn.exterior.coords) - 1
    assert np.abs((edges * np.roll(edges, 1, axis=0)).sum(axis=1)).max() < 1e-3
    assert (in_pixels(shape) ^ drawn).area < 0.05 * drawn.area


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.booleans())
def test_polygons_are_valid_and_never_overlap(seed, squared):
    classes = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(3, 50, 50)), (0, 2, 2)).argmax(axis=0)
    parts = [part for value in range(3) for part in Patch(0, 0, classes == value).parts()]
    shapes = polygons_of(parts, [False] * len(parts), np.eye(2) if squared else None)
    assert shapely.is_valid(shapes).all()
    assert shapely.area(shapes).min() > 0
    assert shapely.area(shapes).sum() == pytest.approx(shapely.union_all(shapes).area)
    assert shapely.area(shapes).sum() == pytest.approx(2500, rel=0.15 if squared else 0.05)


@pytest.mark.parametrize(
    "grid",
    [
        {"crs": "EPSG:4326", "transform": rasterio.Affine(1e-5, 0, 179.999, 0, -1e-5, -16)},
        {"crs": "EPSG:4326", "transform": rasterio.Affine(1e-5, 0, 200, 0, -1e-5, -16)},
        {"crs": "EPSG:32760", "transform": rasterio.Affine(1, 0, 821_000, 0, -1, 8_228_500)},
    ],
)
def test_longitudes_stay_within_180_degrees(grid):
    (feature,) = load(outlined(HALL, grid=grid) / "objects.geojson")["features"]
    shape = shapely.geometry.shape(feature["geometry"])
    assert np.abs(shape.bounds).max() <= 180
    assert shape.area == pytest.approx(HALL.area * 1e-10, rel=0.2)
    assert feature["properties"]["length_m"] == pytest.approx(124, rel=0.06)


def test_a_geopackage_that_cannot_be_written_is_a_clear_error(monkeypatch):
    def full(*_, **__):
        raise pyogrio.errors.DataSourceError("database or disk is full")

    monkeypatch.setattr(pyogrio.raw, "write", full)
    with pytest.raises(deixis.InputError, match=r"Cannot write objects.gpkg \(database or disk is full"):
        outlined(HALL)
    assert not Path("out").exists()


@given(st.integers(0, 10**6), st.floats(0.2, 0.8))
def test_a_traced_outline_holds_exactly_the_pixels_of_its_mask(seed, share):
    mask = np.random.default_rng(seed).random((14, 11)) < share
    outline = geometry_of(Patch(3, 5, mask))
    assert (outline.is_valid, outline.area) == (True, mask.sum())
    assert (shapely.contains_xy(outline, np.arange(11) + 3.5, np.arange(14)[:, None] + 5.5) == mask).all()


def test_slanting_strips_are_packed_and_act_as_their_masks_do(monkeypatch):
    monkeypatch.setattr(patches, "_BAND", 37)
    mask = np.add(*np.indices((300, 300))) % 20 < 6
    strips = Patch(0, 0, mask).parts()
    assert sum(strip.mask.size for strip in strips if not isinstance(strip, Packed)) < mask.size
    assert (union(strips, (300, 300)) == mask).all()
    packed = strips[len(strips) // 2]
    plain, other = Patch(packed.x, packed.y, packed.mask), Patch.box(np.array([100, 100, 200, 250]))
    assert geometry_of(packed).equals(geometry_of(plain))
    assert (packed.area, packed.shared(other), other.shared(packed)) == (plain.area, *[plain.shared(other)] * 2)
    frame = np.array([0, 0, 320, 320])
    assert (packed.without([other]).moved(5, 7).within(frame) == plain.without([other]).moved(5, 7).within(frame)).all()
