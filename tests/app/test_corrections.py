"""Edits and corrections through the HTTP API, and the workspace that keeps them."""

import shutil

import numpy as np
import pytest
from PIL import Image

import deixis
from deixis.app.advice import advice_for
from deixis.app.workspace import file_name
from deixis.errors import InputError, ModelError
from deixis.imagery.ground import NoScale
from deixis.imagery.rasters.write import jpeg
from tests.driving import score_by_left_edge, send
from tests.helpers import BRIDGE, SHIPS, ScriptedChat, mask_of, port_picture


def ask(app, picture, text, **more):
    image = send(app, f"/api/images?name={picture.name}", picture.read_bytes())[1]["id"]
    return send(app, "/api/queries?wait=true", {"image": image, "text": text} | more)[1]


def edit(app, query, route="correct", **body):
    return send(app, f"/api/queries/{query['id']}/{route}?wait=true", body)[1]


def boxes(query):
    return sorted(found["xyxy"] for found in query["result"]["objects"])


def test_an_object_that_was_dropped_can_be_added_and_redrawn(app, served, port, deixis_cli):
    query = ask(app, port, "all ships")
    for _ in range(2):
        query = edit(app, query, action="drop", label="ship", xyxy=SHIPS[0])
        assert boxes(query) == SHIPS[1:]
    query = edit(app, query, action="add", noun="ship", xyxy=SHIPS[0])
    query = edit(app, query, action="outline", label="ship", xyxy=SHIPS[0], xy=[30, 50])
    query = edit(app, query, action="add", noun="ship", xy=[150, 150])
    assert boxes(query) == SHIPS
    query = edit(app, query, action="drop", label="ship", xyxy=SHIPS[2])
    replayed = deixis_cli("replay", served.folder / "queries" / query["id"], "--json").json
    assert sorted(found["xyxy"] for found in replayed["objects"]) == SHIPS[:2]
    assert "not on the picture" in edit(app, query, action="add", noun="ship", xy=[900, 5])["message"]
    assert "xy or xyxy" in edit(app, query, action="add", noun="ship")["error"]


def test_dropping_the_surest_find_lets_no_doubtful_one_in(app, models, port):
    score_by_left_edge(models["detector"], {20: 0.9, 120: 0.05, 240: 0.05})
    query = ask(app, port, "how many ships are there?")
    assert query["result"]["answer"] == 1
    assert edit(app, query, action="drop", label="ship", xyxy=SHIPS[0])["result"]["answer"] == 0


def test_an_edit_keeps_every_nouns_candidates_and_asks_no_model(app, models, port):
    first = ask(app, port, "the ship nearest to the bridge")
    looks, other = models["detector"].looks, edit(app, first, "replay", program='nth(select("ship"), 1, left)')
    assert boxes(edit(app, other, "replay", program='select("bridge")')) == [BRIDGE]
    assert edit(app, other, "replay", program=first["result"]["program"])["result"] == first["result"]
    assert models["detector"].looks == looks


def test_a_correction_keeps_a_models_choice_and_the_readings_warnings(served, models, port):
    models["vlm"] = ScriptedChat("no", "yes")
    app = served.start(config={"agent": {"accept": 1.0, "verify": "each"}})
    first, asked = ask(app, port, "the ship near the harbor"), len(models["vlm"].requests)
    (box,) = boxes(first)
    assert box != SHIPS[1]
    fixed = edit(app, first, action="outline", label="ship", xyxy=box, xy=[box[0] + 2, box[1] + 2])
    assert (boxes(fixed), len(models["vlm"].requests)) == ([box], asked)
    assert 'No "harbor" was found' in " ".join(fixed["result"]["warnings"])


def test_land_cover_from_a_raster_can_be_edited_and_corrected(served, port, tmp_path):
    Image.fromarray(mask_of(SHIPS).astype(np.uint8)).save(tmp_path / "classes.png")
    app = served.start(land_cover=str(tmp_path / "classes.png"), legend="1=water")
    query = edit(
        app, ask(app, port, "what share of the image is water?"), "replay", program='area(select("water"), m2)', gsd=2
    )
    assert query["result"]["answer"] == 4 * mask_of(SHIPS).sum()
    assert edit(app, query, action="drop", label="water", xyxy=SHIPS[1])["result"]["answer"] == 4 * 1400


def test_work_is_listed_under_its_own_names_after_a_restart(served, port, held):
    app = served.start()
    image = send(app, "/api/images?name=..%2FH%C3%A4fen%202.png", port.read_bytes())[1]
    stopped = send(app, "/api/queries", {"image": image["id"], "text": "the bridge"})[1]
    served.start()
    held.set()
    done = send(app, "/api/queries?wait=true", {"image": image["id"], "text": "The leftmost ship"})[1]
    undone = edit(app, done, action="drop", label="ship", xyxy=SHIPS[0])
    assert edit(app, undone, "undo")["id"] == done["id"]
    served.start()
    assert (served.folder / "images" / image["id"] / "Häfen 2.png").read_bytes() == port.read_bytes()
    assert (image["id"][:8], done["id"][:18]) == ("hafen-2-", "the-leftmost-ship-")
    assert send(app, "/api/images")[1] == [image]
    listed = [(query["id"], query["state"], query["undone"]) for query in send(app, "/api/queries")[1]]
    assert listed == [(undone["id"], "done", True), (done["id"], "done", False), (stopped["id"], "failed", False)]
    assert send(app, f"/api/queries/{done['id']}")[1] == done
    send(app, f"/api/queries/{done['id']}", method="DELETE")
    assert [path.name for path in served.folder.glob("queries/*")] == [stopped["id"]]


def test_the_first_releases_uploads_and_queries_still_open(served, port):
    """It kept `images/<24 hex digits>/upload` with a preview, and a query's folder with nothing added."""
    image, id = served.folder / "images" / ("a" * 24), "b" * 24
    image.mkdir(parents=True)
    (image / "preview.jpg").write_bytes(jpeg(port_picture()))
    deixis.segment(shutil.copy(port, image / "upload"), "all ships", out=served.folder / "queries" / id, device="cpu")
    app = served.start()
    assert [(each["id"], each["size"]) for each in send(app, "/api/images")[1]] == [(image.name, [320, 200])]
    (query,) = send(app, "/api/queries")[1]
    assert (query["image"], query["headline"]) == (image.name, "Found 3 ships")
    assert send(app, query["files"]["mask.png"])[0] == 200
    objects = send(app, f"/api/queries/{id}/screen")[1]["objects"]
    assert boxes(edit(app, query, action="drop", label="ship", xyxy=objects[0]["xyxy"])) == sorted(
        each["xyxy"] for each in objects[1:]
    )


@pytest.mark.parametrize(
    ("given", "kept"),
    [("C:\\maps\\a.tif", "a.tif"), ("../..", "upload"), ("preview.jpg", "_preview.jpg"), ("NUL.png", "_NUL.png"),
     ("a=b::c.png", "a_b__c.png"), ("x" * 400 + ".png", "x" * 160 + ".png")],
)  # fmt: skip
def test_a_files_name_stays_in_its_folder(given, kept):
    assert file_name(given) == kept == file_name(kept)


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (NoScale(), "; type the metres that a pixel spans under Scale."),
        (
            InputError("A buffer of 9.5 m is too wide; shorten it, or use --bbox."),
            "9.5 m is too wide; shorten it, or cut out",
        ),
        (InputError("a.tif is damaged (TIFFRead(1) failed; x); copy it again."), "a.tif is damaged; copy it again."),
        (
            ModelError("It failed (Error code: 503). Check --base-url."),
            "It failed. Restart the server with its base-url option set to suit.",
        ),
        (KeyError("x"), "a fault of its own"),
    ],
)
def test_the_page_is_told_in_its_own_terms(error, advice):
    assert advice in advice_for(error)
