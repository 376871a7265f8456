"""The plugin's zip in a real QGIS. To run these, set QGIS_PROCESS to the path of its qgis_process."""

import json
import os
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import pyogrio
import pytest
import shapely
from PIL import Image

from tests.agent.dates import scenes
from tests.helpers import ROOT, SHIPS, load, port_picture, save_tiff

QGIS = os.environ.get("QGIS_PROCESS")
pytestmark = [pytest.mark.qgis, pytest.mark.skipif(not QGIS, reason="set QGIS_PROCESS to the path of qgis_process")]
SCRIPTED_COMMAND = f"""#!{sys.executable}
import os, sys
assert not {{"PROJ_LIB", "GDAL_DATA", "PYTHONPATH"}} & os.environ.keys()
sys.path.insert(0, {str(ROOT)!r})
from deixis import cli
from deixis.models.loader import provided
from measurements.scripted import ColourDetector, ColourSegmenter
with provided({{"detector": ColourDetector(tile=128), "segmenter": ColourSegmenter()}}):
    cli.main()
"""


def on_map(box):
    left, top, right, bottom = box
    return shapely.box(500_000 + left / 2, 5_000_000 - bottom / 2, 500_000 + right / 2, 5_000_000 - top / 2)


def save_layer(path, shapes, **columns):
    features = [
        {"type": "Feature", "geometry": shape.__geo_interface__, "properties": {k: v[n] for k, v in columns.items()}}
        for n, shape in enumerate(shapes)
    ]
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32631"}}
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
    return Path(path).resolve()


@pytest.fixture(scope="module")
def qgis(tmp_path_factory):
    """Runs a program of QGIS's in a new profile, in which the plugin has been installed from its zip."""
    home, programs = tmp_path_factory.mktemp("qgis"), Path(QGIS).parent
    subprocess.run(["make", "qgis", f"PYTHON={sys.executable}", f"DIST={home}"], cwd=ROOT, check=True)
    zipfile.ZipFile(home / "deixis-qgis.zip").extractall(plugins := home / "profiles/default/python/plugins")
    (command := home / "scripted deixis").write_text(SCRIPTED_COMMAND)
    command.chmod(0o755)
    share = programs.parent / "share"
    env = {
        "HOME": str(home), "PATH": f"{programs}:/usr/bin:/bin", "QGIS_CUSTOM_CONFIG_PATH": str(home), "LANG": "C.UTF-8",
        "QT_QPA_PLATFORM": "offscreen", "DEIXIS_COMMAND": str(command), "PROJ_LIB": str(share / "proj"),
        "GDAL_DATA": str(share / "gdal"), "QGIS_PREFIX_PATH": str(programs.parent),
        "PYTHONPATH": f"{plugins}:{share}/qgis/python:{share}/qgis/python/plugins",
    }  # fmt: skip

    def run(program, *arguments, **variables):
        words = [str(word) for word in (programs / program, *arguments)]
        return subprocess.run(words, env=env | variables, capture_output=True, text=True, timeout=300)

    return run


@pytest.fixture(scope="module")
def process(qgis):
    """`qgis_process`, with the plugin enabled."""
    done = qgis(QGIS, "plugins", "enable", "deixis_processing")
    assert done.returncode == 0, done.stdout + done.stderr
    return partial(qgis, QGIS)


@pytest.fixture
def raster(tmp_path):
    return save_tiff(tmp_path / "the port.tif", port_picture())


def outputs(process, *parameters):
    done = process("--json", "run", "deixis:segment", "--", *parameters)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout[done.stdout.index("{") :])["results"]


def test_a_phrase_gives_a_styled_layer_and_a_trace(process, raster, tmp_path):
    extent = "EXTENT=500050,500160,4999900,5000000 [EPSG:32631]"
    found = outputs(process, f"INPUT={raster}", "TEXT=the left ship", extent, f"OUTPUT={tmp_path}/ship.gpkg")
    (shape,) = shapely.from_wkb(pyogrio.raw.read(found["OUTPUT"])[2])
    assert shape.equals(on_map(SHIPS[1])) and found["ANSWER"] == "found" and found["CONFIDENCE"] > 0.5
    assert "renderer" in (tmp_path / "ship.qml").read_text()
    assert found["TRACE"] == f"{tmp_path}/ship-trace/trace.html" and "the left ship" in Path(found["TRACE"]).read_text()


def test_layers_and_zones_are_passed_on(process, raster, tmp_path):
    road = save_layer("road.geojson", [shapely.LineString([(500_000, 4_999_990), (500_160, 4_999_990)])], name=["A1"])
    zones = save_layer("zones.geojson", [on_map([0, 0, 200, 200]), on_map([200, 0, 320, 200])], ward=["W", "E"])
    found = outputs(
        process, f"INPUT={raster}", "TEXT=How many shipps are within 20 m of the road?", f"LAYERS={road}",
        f"ZONES={zones}", f"OUTPUT={tmp_path}/ships.geojson", f"ZONE_ANSWERS={tmp_path}/wards.geojson",
        f"FOLDER={tmp_path}/trace",
    )  # fmt: skip
    assert (found["ANSWER"], found["UNIT"]) == ("2", "count") and "misspelt" in found["WARNINGS"]
    wards = [each["properties"] for each in load("wards.geojson")["features"]]
    assert [(each["ward"], each["answer"]) for each in wards] == [("W", 1), ("E", 1)]
    assert found["TRACE"] == str(tmp_path / "trace" / "trace.html")


def test_columns_take_the_place_of_the_phrase_and_a_folder_can_be_used_again(process, raster, tmp_path):
    zones = save_layer("zones.geojson", [on_map([0, 0, 200, 200]), on_map([200, 0, 320, 200])], ward=["W", "E"])
    for _ in range(2):
        outputs(
            process, f"INPUT={raster}", "COLUMNS=ships=how many ships?\n\nbridges=how many bridges?", f"ZONES={zones}",
            f"OUTPUT={tmp_path}/all.geojson", f"ZONE_ANSWERS={tmp_path}/wards.geojson",
        )  # fmt: skip
    wards = [each["properties"] for each in load("wards.geojson")["features"]]
    assert [sum(each[name] for each in wards) for name in ("ships", "bridges")] == [len(SHIPS), 1]


def test_an_earlier_raster_is_compared(process, tmp_path):
    now, then = save_tiff(tmp_path / "now.tif", scenes.LATER), save_tiff(tmp_path / "then.tif", scenes.EARLIER)
    found = outputs(process, f"INPUT={now}", f"BEFORE={then}", "TEXT=all new ships", f"OUTPUT={tmp_path}/new.gpkg")
    (shape,) = shapely.from_wkb(pyogrio.raw.read(found["OUTPUT"])[2])
    assert shape.equals(on_map(scenes.COME))


def test_the_extent_of_a_plain_photograph_is_in_its_pixels(process, tmp_path):
    Image.fromarray(port_picture()).save(photo := tmp_path / "port.png")
    extent = "EXTENT=100,330,-150,10"
    found = outputs(process, f"INPUT={photo}", "TEXT=the left ship", extent, f"OUTPUT={tmp_path}/s.gpkg")
    (ship,) = load(Path(found["FOLDER"], "result.json"))["objects"]
    assert ship["xyxy"] == [*SHIPS[1][:3], 150]  # The extent ends at that row.


def test_failures_reach_the_user(process, raster, tmp_path):
    parameters = "run", "deixis:segment", "--", f"INPUT={raster}", "TEXT=the ship", f"OUTPUT={tmp_path}/ship.gpkg"
    missing = process(*parameters, DEIXIS_COMMAND="")
    assert missing.returncode and "pip install ." in missing.stdout + missing.stderr
    elsewhere = save_layer("examples.geojson", [on_map([900, 900, 950, 950])], label=["ship"])
    refused = process(*parameters, f"EXAMPLES={elsewhere}")
    assert refused.returncode and "on this image" in refused.stdout + refused.stderr


def test_in_a_project_with_unsaved_layers(qgis, raster):
    done = qgis("python3", Path(__file__).with_name("in_project.py"), raster)
    assert done.returncode == 0, done.stdout + done.stderr
    seen = load("seen.json")
    assert seen["layer"] == {"name": "the ships inside the dock", "features": 2, "styled": True}
    assert "Detecting" in seen["tasks"] and 0 < seen["progress"][1] < 100 and seen["cancelled"] == {}
