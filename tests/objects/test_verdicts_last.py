"""A verdict is a fact about the image, which every later question honours."""

import json
import shutil

import geopandas
import numpy as np
import pyogrio
import pytest
import supervision as sv
from PIL import Image
from shapely import box

import deixis
from deixis.objects.synonyms import is_kind_of
from measurements.scripted import draw
from tests.helpers import BRIDGE, SHIPS, UTM, boxes_of, load, port_picture, save_tiff

pytestmark = pytest.mark.usefixtures("models")
COUNT = "how many ships are there?"


def finding(*boxes, scores=None):
    found = sv.Detections(np.array(boxes, float).reshape(-1, 4), confidence=np.array(scores or [0.9] * len(boxes)))
    return lambda pixels, noun: found


def corrected(image, **options):
    """The first ship is dropped, and the bridge is added as one."""
    session = deixis.open(image, **options)
    session.ask(COUNT)
    session.edit(reject=[1], draw=[{"box": BRIDGE}])
    return session


@pytest.mark.parametrize("text", ["all ships", "all boats", "every vessel"])
def test_they_hold_for_the_next_question_and_for_synonyms(port, text):
    assert sorted(boxes_of(corrected(port, detector=finding(*SHIPS)).ask(text))) == sorted([*SHIPS[1:], BRIDGE])


def test_those_on_cars_hold_for_vehicles_but_not_for_trucks(port):
    session = deixis.open(port, detector=finding(*SHIPS))
    session.reject(session.detect("car")[:1])
    assert [session.ask(f"how many {noun} are there?").answer for noun in ("vehicles", "trucks")] == [2, 3]


@pytest.mark.parametrize(
    ("narrow", "wide", "holds"),
    [("yacht", "boat", True), ("boat", "yacht", False), ("dead tree", "trees", True), ("tree", "dead tree", False),
     ("kayak", "ferry", False), ("Storage_Tanks", "oil tank", True), ("car park", "car", False)],
)  # fmt: skip
def test_a_name_holds_only_for_wider_ones(narrow, wide, holds):
    assert is_kind_of(narrow, wide) == holds


def test_they_hold_when_another_detector_draws_other_boxes(port):
    corrected(port).segment().save("out")
    shifted = finding(*np.add([*SHIPS, BRIDGE], 2).tolist())
    assert deixis.segment(port, COUNT, detector=shifted).answer == 4
    assert deixis.segment(port, COUNT, detector=shifted, verdicts="out").answer == 3


def test_a_confirmed_object_stays_when_the_detector_misses_it_and_carries_no_doubt(port):
    session = deixis.open(port, detector=finding(*SHIPS[:2], scores=[0.5, 0.3]))
    assert session.ask("all ships").confidence < 0.9
    session.edit(confirm=[1, 2])
    assert session.segment().confidence == 1 and session.segment().warnings == []
    session.segment().save("out")
    again = deixis.segment(port, "all ships", detector=finding(), verdicts="out/verdicts.json")
    assert sorted(boxes_of(again)) == SHIPS[:2] and {each["checked_by"] for each in again.objects} == {"hand"}


def test_they_follow_the_image_when_it_is_moved_georeferenced_or_cropped(port, tmp_path):
    corrected(port).segment().save("out")
    shutil.copy(port, "renamed.png")
    placed = save_tiff(tmp_path / "placed.tif", port_picture())
    assert [
        boxes_of(deixis.segment(each, "the leftmost ship", verdicts="out")) for each in ("renamed.png", placed)
    ] == [[SHIPS[1]]] * 2
    assert sorted(boxes_of(deixis.segment(port, "all ships", verdicts="out", bbox=(0, 100, 320, 200)))) == [
        SHIPS[1],
        BRIDGE,
    ]
    result = deixis.segment(placed, "all ships", verdicts="out", out="placed")
    assert pyogrio.read_dataframe("placed/objects.gpkg").checked_by.dropna().tolist() == ["hand"]
    assert len(result.objects) == 3


def test_those_on_another_image_are_not_honoured(port):
    corrected(port).segment().save("out")
    assert deixis.segment(draw((320, 200), {"ship": SHIPS}), COUNT, verdicts="out").answer == 3


def test_they_hold_for_a_layer_whose_shapes_are_never_redrawn():
    placed = [box(*UTM["transform"] @ each[:2], *UTM["transform"] @ each[2:]) for each in SHIPS]
    layer = geopandas.GeoDataFrame(geometry=placed, crs=UTM["crs"])
    session = corrected(save_tiff("port.tif", port_picture()), layers={"ship": layer})
    session.refine([118, 138, 182, 172])
    result = session.ask("all ships")
    assert sorted(boxes_of(result)) == sorted([*SHIPS[1:], BRIDGE])


def test_an_object_that_is_added_twice_is_one(port):
    session = deixis.open(port)
    session.execute(COUNT)
    assert session.refine(SHIPS[0]) == 1
    assert session.refine(BRIDGE) == session.refine(np.add(BRIDGE, 1)) == session.refine(include=[[250, 190]]) == 4
    assert session.execute().answer == 4


def test_boxes_around_the_members_replace_a_find_that_merged_them():
    pair = [[20, 20, 60, 40], [64, 20, 104, 40]]
    pixels = draw((320, 200), {"ship": pair})
    merged = sv.Detections(
        np.array([[20.0, 20, 104, 40]]), mask=(pixels[None, ..., 0] > 200), confidence=np.array([0.9])
    )
    session = deixis.open(pixels, detector=lambda *_: merged)
    assert session.execute(COUNT).answer == 1
    session.edit(draw=[{"box": each} for each in pair])
    assert sorted(boxes_of(session.ask("all ships"))) == pair


def test_undo_works_across_questions_and_files(port):
    session = corrected(port)
    session.reject(2)
    assert session.ask(COUNT).answer == 2
    session.undo()
    session.segment().save("out")
    later = deixis.open(port, verdicts="out")
    assert sorted(boxes_of(later.ask("all boats"))) == sorted([*SHIPS[1:], BRIDGE])
    later.undo()
    assert sorted(boxes_of(later.segment())) == SHIPS
    with pytest.raises(deixis.InputError, match="no verdict"):
        later.undo()


def test_a_click_that_adds_never_shrinks_an_outline_and_one_that_takes_away_never_grows_it(port):
    session = deixis.open(port)
    session.execute("the leftmost ship")
    before = session.segment().mask
    session.refine(mark=1, include=[[250, 190]])
    joined = session.segment([1]).mask
    assert (joined >= before).all() and joined.sum() > before.sum()
    session.refine(mark=1, exclude=[[250, 190]])
    assert np.array_equal(session.segment([1]).mask, before)


def test_a_turned_box_bounds_the_outline(port):
    session = deixis.open(port)
    mark = session.refine(
        corners=[[150, 140], [165, 155], [150, 170], [135, 155]], mark=session.detect("ship")["mark"][1]
    )
    assert session.segment([mark]).mask.sum() == pytest.approx(450, rel=0.1)


def test_a_polygon_is_taken_as_it_is(port):
    session = deixis.open(port)
    mark = session.refine(polygon=[[10, 100], [50, 100], [50, 110], [20, 110], [20, 130], [10, 130]], noun="ship")
    assert session.segment([mark]).mask.sum() == 600


def test_an_edit_that_fails_changes_nothing(port):
    session = deixis.open(port)
    session.execute(COUNT)
    with pytest.raises(deixis.InputError, match="off the image"):
        session.edit(reject=[1], draw=[{"box": BRIDGE}, {"box": [400, 0, 500, 9]}])
    assert session.execute().answer == 3


def test_another_result_in_the_same_folder_loses_no_verdict(port):
    corrected(port).segment().save("out")
    deixis.segment(port, "the bridge", out="out")
    assert sorted(boxes_of(deixis.segment(port, "all ships", verdicts="out"))) == sorted([*SHIPS[1:], BRIDGE])


@pytest.mark.parametrize(
    ("content", "said"), [(None, "There is no"), ("{", "verdicts.json"), ('{"format_version": 9}', "upgrade")]
)
def test_a_file_that_cannot_be_used_is_named(port, tmp_path, content, said):
    if content:
        (tmp_path / "verdicts.json").write_text(content)
    with pytest.raises(deixis.InputError, match=said):
        deixis.segment(port, COUNT, verdicts="verdicts.json")


@pytest.mark.parametrize("text", [COUNT, "the second rusty ship from the left", "the largest ship near the harbor"])
def test_a_replay_gives_the_same_result(tmp_path, deixis_cli, text):
    Image.fromarray(port_picture()).save(tmp_path / "port.png")
    zones = [
        {"type": "Feature", "geometry": box(x, 0, x + 160, 200).__geo_interface__, "properties": {"x": x}}
        for x in (0, 160)
    ]
    (tmp_path / "zones.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": zones}))

    def found(pixels, noun):
        return (finding(*SHIPS, scores=[0.9, 0.45, 0.35]) if noun == "ship" else finding())(pixels, noun)

    corrected("port.png", detector=found, zones="zones.geojson").ask(text).save("out")
    replayed, first = deixis_cli("replay", "out", "--out", "again", "--json").json, load("out/result.json")
    same = ("objects", "answer", "confidence", "program", "rung", "unused_words")
    assert [replayed[name] for name in same] == [first[name] for name in same]
    assert (tmp_path / "again/answers.csv").read_text() == (tmp_path / "out/answers.csv").read_text()
    assert load("again/verdicts.json") == load("out/verdicts.json")
