import json
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
import supervision as sv
from rasterio import warp

import deixis
from deixis.agent.results.replay import Replay
from deixis.imagery.rasters import raster
from measurements.scripted import COLOURS
from tests.agent.dates.scenes import BRIDGE, COME, EARLIER, GONE, KEPT, LATER, dated, saved
from tests.helpers import UTM, ScriptedChat, boxes_of, load, mask_of, save_lines, save_mask, save_tiff

pytestmark = pytest.mark.usefixtures("models")


def asked(text, before=EARLIER, image=LATER, **options):
    return deixis.segment(image, text, before=before, **options)


def states(before, image=LATER, **options):
    return [boxes_of(asked(f"all {word} ships", before, image, **options)) for word in ("new", "removed", "unchanged")]


def layer(name, boxes, **columns):
    shapes = [
        shapely.transform(shapely.box(*box), lambda p: np.column_stack(UTM["transform"] @ tuple(p.T))) for box in boxes
    ]
    features = [
        {"type": "Feature", "geometry": shape.__geo_interface__, "properties": {k: v[at] for k, v in columns.items()}}
        for at, shape in enumerate(shapes)
    ]
    crs = {"type": "name", "properties": {"name": UTM["crs"]}}
    Path(name).write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
    return name


def test_each_state_has_its_objects_outlined_on_their_own_date():
    assert states(EARLIER) == [[COME], [GONE], [KEPT]]
    assert (asked("the white ship that is gone").mask == mask_of([GONE])).all()


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("how many new ships are within 30 m of the bridge?", 1),
        ("how many ships disappeared within 30 m of the bridge?", 0),
        ("how many ships were there before?", 2),
        ("what percentage of the ships were lost?", 50),
        ("how many new ships are more than 20 m from any other ship?", 1),
        ("what is the area of the removed ships?", 200),
    ],
)
def test_questions(text, answer):
    assert asked(text, gsd=0.5).answer == answer


def test_the_same_image_has_no_change_even_if_it_is_moved_and_too_dark_for_the_detector(models):
    models["vlm"] = ScriptedChat("[10, 10, 50, 50]")
    assert states(LATER, review=0) == [[], [], [KEPT, COME]]
    assert asked("the new ship", LATER, review=0).status == "not_found"
    assert states((np.roll(LATER, (4, -5), (0, 1)) * 0.6).astype(np.uint8), review=0) == [[], [], [KEPT, COME]]


def test_a_shift_is_taken_out():
    assert states(np.roll(EARLIER, (-3, 6), (0, 1))) == [[COME], [GONE], [KEPT]]


def test_a_thing_of_another_kind_in_the_same_place_is_new():
    assert boxes_of(asked("all new ships", dated([KEPT], airplane=[COME]))) == [COME]


def test_a_doubtful_find_does_not_become_sure_by_being_the_only_new_one():
    def detector(image, noun):
        ships = [box for box in (GONE, KEPT, COME) if np.asarray(image)[box[1], box[0], 0] > 200]
        return sv.Detections(np.array(ships, float), confidence=np.array([0.05 if s == COME else 0.9 for s in ships]))

    assert asked("how many ships are there?", detector=detector).answer == 1
    assert asked("how many new ships are there?", detector=detector).answer == 0


@pytest.mark.parametrize("held", [raster.HELD_PIXELS, 320 * 200 - 1], ids=["whole", "by windows"])
def test_another_crs_and_resolution(held, monkeypatch):
    bounds = rasterio.transform.array_bounds(200, 320, UTM["transform"])
    grid, width, height = warp.calculate_default_transform(UTM["crs"], "EPSG:3857", 320, 200, *bounds, resolution=1.1)
    warped = np.zeros((3, height, width), np.uint8)
    warp.reproject(
        np.moveaxis(EARLIER, -1, 0), warped, src_transform=UTM["transform"], src_crs=UTM["crs"], dst_transform=grid,
        dst_crs="EPSG:3857",
    )  # fmt: skip
    before = save_tiff("then.tif", np.moveaxis(warped, 0, -1), crs="EPSG:3857", transform=grid)
    monkeypatch.setattr(raster, "HELD_PIXELS", held)
    new, (removed,), unchanged = states(before, save_tiff("now.tif", LATER))
    assert (new, unchanged) == ([COME], [KEPT])
    assert removed == pytest.approx(GONE, abs=2)


def test_ground_that_one_date_shows_is_no_change():
    left, whole = save_tiff("left.tif", EARLIER[:, :200]), save_tiff("now.tif", LATER)
    assert states(left, whole) == [[], [GONE], [KEPT]]
    result = asked("what percentage of the image is removed ships?", left, whole, out="out")
    assert result.answer == pytest.approx(100 * 800 / (200 * 200))
    assert "shows only 62.5%" in " ".join(result.warnings)
    assert Replay(Path("out")).run().answer == result.answer
    right = save_tiff("right.tif", LATER[:, 100:], transform=UTM["transform"] @ rasterio.Affine.translation(100, 0))
    assert asked("how many ships were removed?", save_tiff("then.tif", EARLIER), right).answer == 0


def test_images_that_cannot_be_compared_are_refused():
    now, far = save_tiff("now.tif", LATER), UTM["transform"] @ rasterio.Affine.translation(5000, 0)
    coarse = UTM["transform"] @ rasterio.Affine.scale(20)
    for before, image, message in [
        (EARLIER[:100], LATER, "is 320 x 100 but the image is 320 x 200"),
        (save_tiff("far.tif", EARLIER, transform=far), now, "no data where the image lies"),
        (save_tiff("coarse.tif", EARLIER[::20, ::20], transform=coarse), now, "20 times as wide"),
        ("nowhere.png", now, "In before=: Cannot read the image"),
    ]:
        with pytest.raises(deixis.InputError, match=message):
            asked("all new ships", before, image)


@pytest.mark.parametrize("text", ["all new ships", "how many ships have appeared?", "how many ships were lost?"])
def test_without_an_earlier_image_the_word_cannot_be_honoured(text):
    with pytest.raises(deixis.InputError, match=r"(?s)cannot be honoured.*give the earlier image with before="):
        deixis.segment(LATER, text)


def test_nor_can_it_be_in_a_program_but_one_object_does_without_it():
    with pytest.raises(deixis.InputError, match='"new" cannot be honoured'):
        deixis.segment(LATER, program='count(select("new ship"))')
    assert deixis.segment(LATER, "the new ship on the left").unused_words == ["new"]


def test_a_model_may_not_drop_the_state(models):
    models["compiler"] = ScriptedChat('count(select("ship"))')
    with pytest.raises(deixis.InputError, match="cannot be honoured"):
        asked("how many new ships have a licence issued abroad?")


def test_the_layer_says_what_has_changed_and_a_replay_gives_it_again(deixis_cli):
    now, then = save_tiff("now.tif", LATER), save_tiff("then.tif", EARLIER)
    for text, changes in [("all ships", ["new", "unchanged"]), ("all new and removed ships", ["new", "removed"])]:
        first = deixis_cli("--image", now, "--before", then, "--text", text, "--out", "out", "--json").json
        meta, _, _, columns = pyogrio.raw.read("out/objects.gpkg")
        assert sorted(columns[list(meta["fields"]).index("change")]) == changes
        assert deixis_cli("replay", "out", "--out", "again", "--json").json["objects"] == first["objects"]
    assert Path("out", load("out/trace.json")["earlier_picture"]).is_file()
    then.rename("moved.tif")
    assert "give it with --before" in deixis_cli("replay", "out").error
    other = deixis_cli("replay", "out", "--before", "moved.tif", "--program", 'count(select("lost ship"))', "--json")
    assert other.json["answer"] == 1


def forest(*boxes):
    return dated([], harbor=boxes)


def test_a_region_changes_in_part_and_in_each_zone(models, monkeypatch):
    monkeypatch.setitem(COLOURS, "forest", COLOURS["harbor"])
    models["detector"].labels.add("forest")
    then = save_tiff("then.tif", forest([20, 20, 140, 80]))
    now = save_tiff("now.tif", forest([22, 20, 100, 80], [40, 130, 80, 170]))  # The left edge is two pixels out.
    zones = layer("zones.geojson", [[0, 0, 120, 200], [120, 0, 320, 200]])
    columns = {"lost": "how much forest was lost?", "gained": "how much forest was gained?"}
    table = deixis.segment(now, before=then, zones=zones, columns=columns).zones
    assert [(row["lost"], row["gained"]) for row in table] == [(300, 400), (300, 0)]
    by_parcel = asked("how much forest was lost in each parcel?", then, now, layers={"parcel": zones})
    assert [row["answer"] for row in by_parcel.zones] == [300, 300]


def test_two_class_rasters_are_compared_exactly():
    then, now = (mask_of([box]).astype(np.uint8) + 1 for box in ([20, 20, 140, 80], [21, 20, 140, 80]))
    then, now, legend = save_tiff("then.tif", then), save_tiff("now.tif", now), "1=grass,2=forest"
    assert asked("how much forest was lost?", then, now, land_cover=now, legend=legend, out="out").answer == 15
    assert Replay(Path("out")).run().answer == 15
    photographs = saved("then.png", EARLIER), saved("now.png", LATER)
    assert asked("how much grass is new?", *photographs, land_cover=".", legend=legend, gsd=0.5).answer == 15
    with pytest.raises(deixis.InputError, match="gives the classes of one date"):
        asked("how much forest was lost?", *photographs, land_cover=now, legend=legend, gsd=0.5)


def test_a_layer_is_judged_by_the_images_unless_a_column_has_the_word():
    now, then = save_tiff("now.tif", LATER), save_tiff("then.tif", EARLIER)
    ships = layer("ships.geojson", [GONE, KEPT, COME], flag=["Malta", "Malta", "Panama"])
    assert states(then, now, layers={"ship": ships}) == [[COME], [GONE], [KEPT]]
    assert asked("how many Malta ships are new?", then, now, layers={"ship": ships}).answer == 0
    listed = {"ship": layer("listed.geojson", [KEPT, COME], status=["new", "old"])}
    assert boxes_of(asked("all new ships", then, now, layers=listed)) == [KEPT]
    assert boxes_of(deixis.segment(now, "all new ships", layers=listed)) == [KEPT]


def test_boxes_of_both_dates_are_compared_without_a_detector(models):
    del models["detector"].labels
    rows = [("then.png", GONE), ("then.png", KEPT), ("now.png", KEPT), ("now.png", COME), ("now.png", BRIDGE)]
    lines = [f"{image},ship,{','.join(map(str, box))}" for image, box in rows]
    Path("boxes.csv").write_text("\n".join(["image,label,xmin,ymin,xmax,ymax", *lines]))
    new, removed, _ = states(saved("then.png", EARLIER), saved("now.png", LATER), boxes="boxes.csv")
    assert (sorted(new), removed, models["detector"].looks) == ([BRIDGE, COME], [GONE], 0)


def test_a_run_knows_its_earlier_images(deixis_cli):
    saved("now.png", LATER), saved("then.png", EARLIER), save_mask(Path("truth.png"), mask_of([COME]))
    row = {"id": "a", "image": "now.png", "before": "then.png", "text": "all new ships", "mask": "truth.png"}
    queries = save_lines("queries.jsonl", [row])
    assert deixis_cli("batch", queries, "--out", "run").status == 0
    assert [each["xyxy"] for each in load("run/a/result.json")["objects"]] == [COME]
    saved("then.png", LATER)
    deixis_cli("batch", queries, "--out", "run")
    assert load("run/a/result.json")["status"] == "not_found"
    assert "--before" in deixis_cli("batch", queries, "--out", "run", "--before", "now.png").error


def test_a_batch_takes_a_folder_of_earlier_images(deixis_cli):
    for folder, pixels in (("now", LATER), ("then", EARLIER)):
        Path(folder).mkdir()
        save_tiff(f"{folder}/tile.tif", pixels)
    deixis_cli("batch", "now", "--before", "then", "--text", "all changed ships", "--out", "run")
    meta, _, _, columns = pyogrio.raw.read("run/objects.gpkg")
    assert sorted(columns[list(meta["fields"]).index("change")]) == ["new", "removed"]
