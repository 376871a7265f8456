"""`batch FOLDER --text`, its table of answers, and its one layer of objects."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from pyogrio import raw

from deixis.agent.options import Setup
from deixis.benchmarks.inputs import Inputs
from deixis.benchmarks.samples import Sample
from deixis.benchmarks.seams import Tile, joined, objects_across
from measurements.scripted import draw
from tests.helpers import UTM, save_lines, save_tiff

pytestmark = pytest.mark.usefixtures("models")
# One ship in each half, one across the middle, and two that only come near it.
SHIPS = [[20, 20, 60, 40], [140, 60, 190, 80], [250, 20, 280, 40], [130, 120, 160, 135], [160, 150, 200, 165]]
BATCH = ("batch", "tiles", "--text", "how many ships are there?", "--out", "out", "--traces", "none")


def save_tiles(**spans):
    Path("tiles").mkdir(exist_ok=True)
    pixels = draw((320, 200), {"ship": SHIPS})
    for name, (left, right) in spans.items():
        moved = UTM["transform"] @ rasterio.Affine.translation(left, 0)
        save_tiff(f"tiles/{name}.tif", pixels[:, left:right], transform=moved)


def answers(folder="out"):
    with open(f"{folder}/answers.csv", newline="") as file:
        return list(csv.DictReader(file))


def layer(folder="out", name="objects"):
    about, _, shapes, values = raw.read(f"{folder}/{name}.gpkg")
    return {"shapes": shapely.from_wkb(shapes)} | {k: v.tolist() for k, v in zip(about["fields"], values, strict=True)}


@pytest.mark.parametrize(("west", "east"), [((0, 160), (160, 320)), ((0, 170), (150, 320)), ((0, 210), (110, 320))])
def test_an_object_on_a_seam_appears_once(deixis_cli, west, east):
    save_tiles(west=west, east=east)
    assert "lay in more than one image" in deixis_cli(*BATCH).err
    merged, true = layer(), sorted((right - left) * (bottom - top) / 4 for left, top, right, bottom in SHIPS)
    assert sorted(merged["area_m2"]) == pytest.approx(true, rel=0.03)
    assert sorted(shapely.area(merged["shapes"])) == pytest.approx(true, rel=0.03)
    assert (merged["id"], merged["query"][merged["area_m2"].index(max(merged["area_m2"]))]) == (
        [1, 2, 3, 4, 5],
        "east, west",
    )


def test_two_dates_of_one_place_keep_their_own_objects(deixis_cli):
    save_tiles(west2023=(0, 160), west2024=(0, 160), east2023=(160, 320), east2024=(160, 320))
    deixis_cli(*BATCH)
    assert sorted(query for query in layer()["query"] if "," in query) == ["east2023, west2023", "east2024, west2024"]
    assert len(layer()["id"]) == 10


def test_an_object_on_a_corner_of_four_tiles_is_one_and_other_kinds_stay_apart():
    whole, corners = shapely.Point(0, 0).buffer(8), [(-50, -50), (0, -50), (-50, 0), (0, 0)]
    frames = [shapely.box(x, y, x + 50, y + 50) for x, y in corners]
    parts = [whole.intersection(frame.buffer(-0.5)) for frame in frames]
    tiles = [Tile(frame, 1, [part], ["tank"]) for frame, part in zip(frames, parts, strict=True)]
    assert len(objects_across(tiles)) == 1
    assert (joined(parts, 1).geom_type, joined(parts, 1).area) == ("Polygon", pytest.approx(whole.area, rel=0.02))
    assert len(objects_across([*tiles[:3], Tile(frames[3], 1, parts[3:], ["pool"])])) == 2


def test_a_folder_gives_a_row_for_each_image_and_resumes(deixis_cli, models):
    save_tiles(west=(0, 160))
    Path("tiles/notes.txt").write_text("flown in May")
    Path("tiles/west.tif.aux.xml").write_text("<PAMDataset/>")
    Path("tiles/broken.TIF").write_text("no image")
    run = deixis_cli(*BATCH)
    assert (run.status, "were skipped: notes.txt." in run.err) == (2, True)
    broken, west = answers()
    assert list(west) == ["id", "image", "text", "status", "answer", "unit", "confidence", "warnings"]
    assert (west["id"], west["status"], west["answer"], broken["status"]) == ("west", "found", "3", "error")
    assert "broken.TIF" in broken["warnings"]
    Path("tiles/broken.TIF").unlink()
    save_tiles(east=(160, 320))
    looks = models["detector"].looks
    assert deixis_cli(*BATCH).status == 0
    assert ([row["id"] for row in answers()], len(layer()["id"])) == (["east", "west"], 5)
    assert models["detector"].looks == looks + 1
    assert "--text" in deixis_cli("batch", "tiles", "--text", "all bridges", "--out", "out").error


def test_merged_shards_have_the_same_table_and_layer(deixis_cli):
    save_tiles(west=(0, 160), east=(160, 320))
    deixis_cli(*BATCH)
    for shard in "12":
        deixis_cli(*BATCH, "--out", shard, "--shard", f"{shard}/2")
    deixis_cli("merge", "1", "2", "--out", "whole")
    assert (answers("whole"), layer("whole")["area_m2"]) == (answers(), layer()["area_m2"])


def test_tiles_in_another_crs_or_in_none_are_told_of(deixis_cli, port):
    save_tiles(a=(0, 160))
    save_tiff("tiles/b.tif", draw((100, 100), {"ship": SHIPS[:1]}), crs="EPSG:32632")
    shutil.copy(port, "tiles/b.png")
    told = deixis_cli(*BATCH).err
    assert "reprojected from b.tif" in told
    assert "lacks their objects: b.png" in told
    assert layer()["shapes"][-1].centroid.x == pytest.approx(972_000, abs=3000)


def test_any_batch_writes_a_table_whose_cells_stay_text(deixis_cli, port):
    save_lines("q.jsonl", [{"id": "=1+1", "image": "port.png", "text": "the bridge"}])
    deixis_cli("batch", "q.jsonl", "--out", "out", "--traces", "none")
    assert (answers()[0]["id"], Path("out/objects.gpkg").exists()) == ("'=1+1", False)


def test_a_folder_needs_a_text_and_images(deixis_cli):
    save_tiles(a=(0, 160))
    assert "--text" in deixis_cli("batch", "tiles").error
    assert "such as tiles" in deixis_cli("batch", ".", "--text", "all ships").error


def save_shapes(path, boxes, **columns):
    """Boxes in the pixels of the whole scene, as a layer."""
    shapes = [shapely.box(*(UTM["transform"] @ box[:2]), *(UTM["transform"] @ box[2:])) for box in boxes]
    raw.write(path, shapely.to_wkb(shapes), [np.array(each, object) for each in columns.values()], list(columns),
              geometry_type="Polygon", crs=UTM["crs"])  # fmt: skip


@pytest.mark.parametrize(
    ("text", "expected"),
    [("how many ships are there?", [1, 3, 1]), ("what is the area of the ships in square metres?", [200, 512.5, 150])],
)
def test_a_zone_across_overlapping_tiles_has_one_answer(deixis_cli, text, expected):
    save_tiles(west=(0, 170), east=(150, 320))
    save_shapes("zones.gpkg", [(0, 0, 100, 200), (100, 0, 220, 200), (220, 0, 320, 200)], name=["a", "b", "c"])
    assert deixis_cli(*BATCH, "--text", text, "--zones", "zones.gpkg").status == 0
    zones = layer(name="zones")
    assert len(zones["name"]) == 3
    assert dict(zip(zones["name"], zones["answer"], strict=True)) == pytest.approx(
        dict(zip("abc", expected, strict=True))
    )


def test_a_layers_shapes_are_whole_again_and_keep_their_columns(deixis_cli):
    save_tiles(west=(0, 160), east=(160, 320))
    parcels = [(100, 10, 200, 50), (100, 60, 160, 90), (160, 60, 200, 90)]
    save_shapes("parcels.shp", parcels, image=["across", "left", "right"])
    command = (*BATCH, "--text", "all parcels", "--layer", "parcel=parcels.shp")
    deixis_cli(*command)
    merged = layer()
    assert dict(zip(merged["source_image"], merged["area_m2"], strict=True)) == {
        "across": 1000,
        "left": 450,
        "right": 300,
    }
    save_shapes("parcels.shp", parcels, image=["other", "left", "right"])  # Only its table changes.
    assert "has changed for east, west" in deixis_cli(*command).err


def test_the_tile_that_holds_the_examples_is_an_input_of_every_other():
    save_tiles(west=(0, 160), east=(160, 320))
    save_shapes("ships.gpkg", SHIPS[:1], label=["ship"])
    setup = replace(Setup.of(examples="ships.gpkg"), images=(Path("tiles/east.tif"), Path("tiles/west.tif")))

    def fingerprint():
        return Inputs(setup, setup.engine().example_images()).fingerprint(Sample("east", setup.images[0], "all ships"))

    before = fingerprint()
    save_tiff("tiles/west.tif", draw((160, 200), {"bridge": SHIPS[:1]}))
    assert fingerprint() != before
