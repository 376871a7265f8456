"""Edits and corrections through the HTTP API, and the workspace that keeps them."""

import io
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from deixis.app.wording import told
from deixis.app.workspace.folder import file_name
from deixis.errors import InputError, ModelError
from deixis.imagery.ground import NoScale
from deixis.notices import Option, Quoted
from deixis.outputs.query_files import Finished
from tests.app.asking import ask, boxes, edit
from tests.driving import score_by_left_edge, send
from tests.helpers import BRIDGE, SHIPS, ScriptedChat, mask_of, wait_for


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
    assert "off the image" in edit(app, query, action="add", noun="ship", xy=[900, 5])["message"]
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


def test_a_correction_keeps_a_models_verdicts_and_the_readings_warnings_and_asks_it_nothing(served, models, port):
    score_by_left_edge(models["detector"], {20: 0.6, 120: 0.6, 240: 0.6})
    models["vlm"] = ScriptedChat(
        lambda request: "[0, 2]" if "these 3 close-ups" in request.messages[0].text else "null"
    )
    app = served.start()
    first, asked = ask(app, port, "the ship near the harbor"), len(models["vlm"].requests)
    (box,) = boxes(first)
    assert box != SHIPS[1]
    fixed = edit(app, first, action="outline", label="ship", xyxy=box, xy=[box[0] + 2, box[1] + 2])
    assert boxes(fixed) == [box]
    assert 'No "harbor" was found' in " ".join(fixed["result"]["warnings"])
    assert boxes(edit(app, fixed, "replay", program='all(select("ship"))')) == [SHIPS[0], SHIPS[2]]
    assert len(models["vlm"].requests) == asked


def test_what_was_given_up_for_a_missing_anchor_holds_once_that_is_added(app, port):
    query = edit(app, ask(app, port, "the ship nearest to the harbor"), action="add", noun="harbor", xyxy=BRIDGE)
    assert "harbor" in query["result"]["program"]
    assert query["result"]["warnings"] == []


def test_an_edit_rests_on_its_first_finds_when_the_server_has_another_detector(served, models, port):
    first = ask(served.start(), port, "all ships")
    models["detector"].name, looks = "another", models["detector"].looks
    query = edit(served.start(), first, action="drop", label="ship", xyxy=SHIPS[0])
    assert (boxes(query), models["detector"].looks) == (SHIPS[1:], looks)
    assert "those of the first answer" in query["result"]["warnings"][0]


def test_a_preview_searches_for_nothing(app, models, port):
    query, looks = ask(app, port, "all ships"), models["detector"].looks
    assert edit(app, query, "select", program='select("bridge")')["unsearched"] == ["bridge"]
    assert edit(app, query, "select", program='nth(select("ship"), 5, left)')["reason"] == "only 3 were found"
    assert models["detector"].looks == looks


def test_a_click_that_adds_to_an_outline_never_shrinks_it(app, models, port):
    steer = models["segmenter"].steer
    models["segmenter"].steer = lambda encoding, points, on, box: steer(encoding, points[-1:], on[-1:], box)
    query = edit(app, ask(app, port, "the leftmost ship"), action="outline", label="ship", xyxy=SHIPS[0], xy=BRIDGE[:2])
    assert (np.array(Image.open(io.BytesIO(send(app, query["files"]["mask.png"])[1]))) > 0)[mask_of(SHIPS[:1])].all()


def test_an_answer_is_shown_and_can_be_corrected_before_its_files_are_written(app, port, monkeypatch):
    first, release, save = ask(app, port, "how many ships are there?"), threading.Event(), Finished.save
    monkeypatch.setattr(Finished, "save", lambda *given: release.wait(60) and save(*given))
    query = first
    for box, left in zip(SHIPS, (2, 1), strict=False):
        id = send(app, f"/api/queries/{query['id']}/correct", {"action": "drop", "label": "ship", "xyxy": box})[1]["id"]
        query = wait_for(lambda id=id: (found := send(app, f"/api/queries/{id}")[1])["result"] and found)
        assert (query["result"]["answer"], query["state"], query["files"]) == (left, "running", {})
        assert len(send(app, f"/api/queries/{id}/screen")[1]["objects"]) == left
    release.set()
    assert "mask.png" in wait_for(lambda: send(app, f"/api/queries/{id}")[1]["files"])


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


@pytest.mark.parametrize(
    ("given", "kept"),
    [("C:\\maps\\a.tif", "a.tif"), ("../..", "upload"), ("preview.jpg", "_preview.jpg"), ("NUL.png", "_NUL.png"),
     ("a=b::c.png", "a_b__c.png"), ("x" * 400 + ".png", "x" * 160 + ".png")],
)  # fmt: skip
def test_a_files_name_stays_in_its_folder(given, kept):
    assert file_name(given) == kept == file_name(kept)


@pytest.mark.parametrize(
    ("error", "plain", "in_page"),
    [
        (NoScale(), "--gsd", '"Scale"'),
        (InputError(Path("images/a b/a.tif"), " is damaged."), "a.tif is damaged.", "a.tif is damaged."),
        (ModelError("Check ", Option("base_url"), "."), "Check --base-url.", "Check the server's --base-url option."),
        (InputError("It is damaged (", Quoted("bad IFD"), "); copy it."), "(bad IFD)", "It is damaged; copy it."),
        (InputError("No. ", Option("vlm"), " can."), "No. --vlm can.", "No. The server's --vlm option can."),
        (KeyError("x"), "KeyError", "a fault of its own"),
    ],
)
def test_the_page_is_told_in_its_own_terms(error, plain, in_page):
    assert plain in told(error)[0]
    assert in_page in told(error)[1]
    assert "images/" not in "".join(told(error))
