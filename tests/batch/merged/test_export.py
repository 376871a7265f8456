"""A batch's one table of answers, and its one layer of objects and of zones."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image
from pyogrio import raw

from measurements.scripted import draw
from tests.batch.tiles import BATCH, SHIPS, answers, layer, save_shapes, save_tiles
from tests.helpers import UTM, save_lines, save_tiff

pytestmark = pytest.mark.usefixtures("models")


@pytest.mark.parametrize(("west", "east"), [((0, 160), (160, 320)), ((0, 170), (150, 320)), ((0, 210), (110, 320))])
def test_an_object_on_a_seam_appears_once(deixis_cli, west, east):
    save_tiles(west=west, east=east)
    assert 'In all 2 images, "how many ships are there?" gives 5.' in deixis_cli(*BATCH).out
    assert sum(int(row["answer"]) for row in answers()) == 5 < sum(int(row["in_image"]) for row in answers())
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


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("how many ships are there?", [1, 3, 1]),
        ("what is the area of the ships in square metres?", [200, 512.5, 150]),
        ("what share of the area is ships?", [4, 8.5417, 3]),
    ],
)
def test_a_zone_across_overlapping_tiles_has_one_answer(deixis_cli, text, expected):
    save_tiles(west=(0, 170), east=(150, 320))
    save_shapes("zones.gpkg", [(0, 0, 100, 200), (100, 0, 220, 200), (220, 0, 320, 200)], name=["a", "b", "c"])
    assert deixis_cli(*BATCH, "--text", text, "--zones", "zones.gpkg").status == 0
    zones = layer(name="zones")
    assert len(zones["name"]) == 3
    assert dict(zip(zones["name"], zones["answer"], strict=True)) == pytest.approx(
        dict(zip("abc", expected, strict=True)), rel=1e-4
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


def test_detections_count_once_whatever_columns_their_file_has(deixis_cli):
    save_tiles(west=(0, 210), east=(110, 320))
    Path("found.csv").write_text(
        "image_path,xmin,ymin,xmax,ymax,label,number\n"
        "west.tif,20,20,60,40,ship,1\nwest.tif,140,60,190,80,ship,2\neast.tif,31,61,80,80,ship,3\n"
    )
    save_shapes("zones.gpkg", [(0, 0, 320, 200)], name=["all"])
    summary = deixis_cli(*BATCH, "--boxes", "found.csv", "--no-outlines", "--zones", "zones.gpkg", "--json").json
    assert {row["id"]: (row["answer"], row["in_image"]) for row in answers()} == {
        "east": ("0", "1"),
        "west": ("2", "2"),
    }
    assert sorted(layer()["area_m2"]) == [200, 250]
    assert layer(name="zones")["answer"] == [total["answer"] for total in summary["totals"]] == [2]


@pytest.mark.parametrize(
    ("program", "total"),
    [
        ('area(select("parcel"), m2)', 1750),
        ('statistic(select("road"), total, length, m)', 150),
    ],
)
def test_the_answers_of_overlapping_tiles_add_up(deixis_cli, program, total):
    save_tiles(west=(0, 170), east=(150, 320))
    parcels = [(100, 10, 200, 50), (100, 60, 160, 90), (160, 60, 200, 90)]
    save_shapes("parcels.gpkg", parcels, people=[1, 20, 300])
    road = shapely.LineString([UTM["transform"] @ (10, 100), UTM["transform"] @ (310, 100)])
    raw.write("roads.gpkg", shapely.to_wkb([road]), [], [], geometry_type="LineString", crs=UTM["crs"])
    layers = ("--layer", "parcel=parcels.gpkg", "--layer", "road=roads.gpkg")
    summary = deixis_cli(*BATCH, *layers, "--program", program, "--json").json
    assert sum(float(row["answer"]) for row in answers()) == pytest.approx(total, rel=1e-3)
    assert summary["totals"][0]["answer"] == pytest.approx(total, rel=1e-3)


def test_an_answer_that_is_no_sum_has_no_total_and_a_zone_in_the_overlap_has_one_row(deixis_cli):
    save_tiles(west=(0, 210), east=(110, 320))
    save_shapes("zones.gpkg", [(120, 50, 200, 100)], name=["a"])
    run = deixis_cli(*BATCH, "--program", 'mean_area(select("ship"), m2)', "--zones", "zones.gpkg", "--json")
    assert (run.json["totals"], "Do not add them up" in run.err) == ([], True)
    assert layer(name="zones")["answer"] == [250]


def test_an_object_that_a_collar_of_no_data_cuts_is_whole_and_a_zone_is_seen_whole(deixis_cli):
    """Both files span the whole scene, but each has data on one side only."""
    Path("tiles").mkdir()
    for name, blank in (("west", np.s_[:, 165:]), ("east", np.s_[:, :165])):
        (pixels := draw((320, 200), {"ship": [[140, 60, 190, 80]]}))[blank] = 0
        save_tiff(f"tiles/{name}.tif", pixels, nodata=0)
    save_shapes("zones.gpkg", [(100, 0, 220, 200)], name=["a"])
    deixis_cli(*BATCH, "--text", "what share of the area is ships?", "--zones", "zones.gpkg")
    assert layer()["area_m2"] == [pytest.approx(250, rel=0.02)]
    zones = layer(name="zones")
    assert (zones["answer"], zones["share_seen"]) == ([pytest.approx(100 / 24, rel=0.02)], [1])


def test_what_lies_in_each_parcel_of_a_layer_counts_once(deixis_cli):
    save_tiles(west=(0, 170), east=(150, 320))
    save_shapes("parcels.gpkg", [(0, 0, 100, 200), (100, 0, 220, 200)], name=["a", "b"])
    deixis_cli(*BATCH, "--text", "how many ships are in each parcel?", "--layer", "parcel=parcels.gpkg")
    zones = layer(name="zones")
    assert sorted(zip(zones["name"], zones["answer"], strict=True)) == [("a", 1), ("b", 3)]


def test_images_with_no_place_on_a_map_have_a_total_too(deixis_cli):
    Path("tiles").mkdir()
    for count in (1, 2):
        Image.fromarray(draw((320, 200), {"ship": SHIPS[:count]})).save(f"tiles/{count}.png")
    assert [total["answer"] for total in deixis_cli(*BATCH, "--json").json["totals"]] == [3]
