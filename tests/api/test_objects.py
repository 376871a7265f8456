"""Python's objects as models and inputs, and what a result gives back."""

import inspect

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
import supervision as sv

import deixis
from tests.helpers import BRIDGE, SHIPS, UTM, ScriptedChat, boxes_of, load, mask_of, port_picture, save_tiff


def finds(boxes, **more):
    return lambda pixels, noun: sv.Detections(np.array(boxes, float).reshape(-1, 4), **more)


class Inset:
    """Outlines a box less a margin."""

    name = "inset"

    def __init__(self, margin):
        self.margin = margin

    def encode(self, pixels):
        return deixis.Encoding((np.array([self.margin]),), pixels.shape[1::-1])

    def decode(self, encoding, prompts):
        boxes = prompts.round().astype(int) + encoding.features[0] * [1, 1, -1, -1]
        return np.array([mask_of([box], encoding.size_wh) for box in boxes]), np.ones(len(boxes))


def test_a_function_detects(models, port):
    asked = []

    def harbour_master(pixels, noun):
        asked.append((pixels.shape, noun))
        pixels[:] = 0  # It may draw on what it is given.
        return sv.Detections(np.array({"ship": SHIPS, "bridge": [BRIDGE]}[noun], float))

    result = deixis.segment(port, "the ship nearest the bridge", detector=harbour_master)
    assert np.array_equal(result.mask, mask_of([SHIPS[1]]))
    assert sorted(asked) == [((200, 320, 3), "bridge"), ((200, 320, 3), "ship")]
    assert result.models["detector"] == "harbour_master" and models["detector"].looks == 0
    assert deixis.segment(port, "the left ship").models["detector"] == "colours"


def test_two_objects_with_one_name_share_no_outputs(models, port):
    for box in SHIPS:
        assert boxes_of(deixis.segment(port, "the ship", detector=finds([box]))) == [box]
    segmenter = Inset(0)
    for segmenter.margin in (2, 5):
        result = deixis.segment(port, "the left ship", segmenter=segmenter)
        assert boxes_of(result) == [np.add(SHIPS[0], np.multiply([1, 1, -1, -1], segmenter.margin)).tolist()]
    assert isinstance(segmenter, deixis.Segmenter) and result.models["segmenter"] == "inset"


@pytest.mark.parametrize("own", [True, False])
def test_a_replay_says_if_it_cannot_use_the_same_segmenter(models, port, deixis_cli, own):
    deixis.segment(port, "the left ship", segmenter=Inset(2) if own else None, out="out")
    warnings = deixis_cli("replay", "out", "--json").json["warnings"]
    assert ["outlines came from inset" in warning for warning in warnings] == [True] * own


@pytest.mark.parametrize("bbox", [None, (100, 100, 320, 200)])
def test_a_detectors_masks_are_kept(models, port, bbox):
    wedge = mask_of([SHIPS[1]]) & np.tri(200, 320, dtype=bool)
    x, y = bbox[:2] if bbox else (0, 0)
    detector = finds([np.subtract(SHIPS[1], [x, y, x, y])], mask=wedge[None, y:, x:])
    result = deixis.segment(port, "the ship", detector=detector, bbox=bbox)
    assert np.array_equal(result.mask, wedge) and np.array_equal(result.detections.mask[0], wedge)
    assert models["segmenter"].encodings == 0


def test_a_closed_set_detectors_other_classes_are_left_out(models, port):
    every = finds([*SHIPS, BRIDGE], data={"class_name": np.array(["boat", "boat", "boat", "bridge"])})
    assert deixis.segment(port, "How many ships are there?", detector=every).answer == 3
    absent = deixis.segment(port, "the airplane", detector=every)
    assert absent.status == "not_found" and "only other classes" in absent.warnings[0]
    unnamed = finds([*SHIPS, BRIDGE], class_id=np.array([0, 0, 0, 1]))
    assert "no class_name" in deixis.segment(port, "the left ship", detector=unnamed).warnings[0]
    assert deixis.segment(port, "the ship", detector=lambda *_: sv.Detections.empty()).status == "not_found"


def test_a_detector_gets_a_large_picture_in_tiles(models):
    def bright(pixels, noun):
        assert max(pixels.shape) <= 4096
        rows, columns = np.nonzero(pixels[..., 0] > 200)
        return finds([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] if len(rows) else [])(pixels, noun)

    pixels = np.zeros((64, 5000, 3), np.uint8)
    pixels[20:40, 4800:4850] = 240
    assert boxes_of(deixis.segment(pixels, "the ship", detector=bright)) == [[4800, 20, 4850, 40]]


def test_a_language_model_object_compiles(models, port):
    chat = ScriptedChat('nth(select("ship"), 1, right)')
    result = deixis.segment(port, "das Schiff ganz rechts", vlm=chat, config={"agent": {"verify": "off"}})
    assert boxes_of(result) == [SHIPS[2]] and result.models["vlm"] == chat.name
    assert isinstance(chat.requests[0], deixis.Request)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"detector": lambda *_: 1 / 0}, "ZeroDivisionError"),
        ({"detector": lambda *_: SHIPS}, "returned a list"),
        ({"detector": finds([[60, 60, 20, 40]])}, "left, top, right, bottom"),
        ({"detector": finds([[0.1, 0.2, 0.3, 0.4]])}, "fractions"),
        ({"detector": finds(SHIPS[:1], confidence=np.array([90.0]))}, "from 0 to 1"),
        ({"detector": finds(SHIPS[:1], mask=np.ones((1, 64, 64), bool))}, "resize"),
        ({"segmenter": type("Bad", (Inset,), {"encode": lambda *_: {}})(0)}, "Encoding"),
        ({"segmenter": type("Bad", (Inset,), {"decode": lambda *_: None})(0)}, "two numpy arrays"),
        ({"vlm": ScriptedChat(5), "policy": "model"}, "returned a int"),
    ],
)
def test_a_broken_object_is_a_model_error(models, port, options, said):
    with pytest.raises(deixis.ModelError, match=said):
        deixis.segment(port, "the left ship", **options)


def test_wrong_types_are_input_errors(models, port):
    for name in inspect.signature(deixis.segment).parameters:
        for value in (object(), b"x", 5, 5.5j, [object()], {"a": object()}):
            if (name, value) not in [("gsd", 5), ("review", 5), ("sample", 5)]:
                with pytest.raises(deixis.InputError):
                    deixis.segment(**{"image": port, "text": "the ship", name: value})
                    pytest.fail(f"{name}={value!r} was accepted")
    with pytest.raises(deixis.InputError, match="program cannot be of type dict"):
        deixis.segment(port, "the ship", program={})
    with pytest.raises(deixis.InputError, match="did you mean layers"):
        deixis.open(port, layer={})
    with pytest.raises(deixis.InputError, match="give a path"):
        deixis.segment(port, "the ship").save(None)
    for arguments in [(5, [], (9, 9)), ("the ship", 5, (9, 9)), ("the ship", [5], (9, 9)), ("the ship", [], 9)]:
        with pytest.raises(deixis.InputError):
            deixis.select(*arguments)


def test_detections_as_boxes_with_and_without_masks(models, port):
    named = {"data": {"class_name": np.array(["ship"] * 3)}}
    plain = sv.Detections(np.array(SHIPS, float), **named)
    assert np.array_equal(deixis.segment(port, "the right ship", boxes=plain).mask, mask_of(SHIPS[2:]))
    wedges = np.array([mask_of([box]) & (np.indices((200, 320)).sum(axis=0) % 40 < 30) for box in SHIPS])
    masked = sv.Detections(np.array(SHIPS, float), wedges, **named)
    result = deixis.segment(port, "all ships", boxes=masked)
    assert np.array_equal(result.mask, wedges.any(axis=0)) and models["detector"].looks == 0
    assert np.array_equal(deixis.segment(port, "the left ship", boxes=result.detections).mask, wedges[0])


def test_geodataframes_and_an_open_raster_go_in_and_features_come_out(models, port):
    def frame(shapes, **columns):
        return geopandas.GeoDataFrame(columns, geometry=shapes, crs=UTM["crs"])

    quay = frame([shapely.LineString([(500_000, 4_999_990), (500_160, 4_999_990)])]).to_crs(3857)
    halves = [shapely.box(500_000 + x, 4_999_900, 500_080 + x, 5_000_000) for x in (0, 80)]
    zones = frame(halves, side=["west", "east"])
    with rasterio.open(save_tiff("port.tif", port_picture())) as dataset:
        result = deixis.segment(
            dataset, "How many ships are within 20 m of the quay?", layers={"quay": quay}, zones=zones
        )
        session = deixis.open(dataset, aoi=zones[:1], zones=zones)
        assert not dataset.closed
    assert result.answer == 2 and [(zone["side"], zone["answer"]) for zone in result.zones] == [
        ("west", 1),
        ("east", 1),
    ]
    ships = geopandas.GeoDataFrame.from_features(result, crs=4326).to_crs(UTM["crs"])
    assert sorted(ships.area.round()) == [150, 200] and ships.label.tolist() == ["ship"] * 2
    assert session.ask("How many ships are there?").answer == 2 == session.execute().answer
    session.reject(1)
    assert session.segment().zones[0]["answer"] == 1
    session.execute("the largest ship")
    assert boxes_of(session.segment(session.refine([20, 40, 60, 60]))) == [SHIPS[0]]
    (feature,) = deixis.segment(port, "the left ship").__geo_interface__["features"]
    assert shapely.geometry.shape(feature["geometry"]).bounds == tuple(SHIPS[0])


def test_a_result_gives_detections_and_its_steps(models, port):
    result = deixis.segment(port, "all the ships", out="out")
    found = result.detections
    assert found.xyxy.tolist() == [list(each["xyxy"]) for each in result.objects] and len(found) == 3
    assert found["class_name"].tolist() == ["ship"] * 3 and found.confidence.tolist() == [0.9] * 3
    assert np.array_equal(found.mask.any(axis=0), result.mask)
    assert sv.MaskAnnotator().annotate(port_picture(), found).shape == (200, 320, 3)
    assert found.xyxy[deixis.select("the right ship", found, (320, 200))].tolist() == SHIPS[2:]
    assert result.trace == load("out/trace.json")["steps"]
    assert len(deixis.segment(port, "the airplane").detections) == 0


def test_many_masks_of_a_large_picture_are_compact(models, monkeypatch, port):
    monkeypatch.setattr("deixis.outputs.detections._DENSE_BYTES", 1000)
    result = deixis.segment(port, "all the ships")
    assert isinstance(result.detections.mask, sv.CompactMask)
    assert np.array_equal(np.asarray(result.detections.mask).any(axis=0), result.mask)
