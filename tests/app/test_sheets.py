"""A person as the judge, through the HTTP API."""

import pytest
from PIL import Image

from measurements.scripted import COLOURS
from tests.app.asking import answer, ask, attach, boxes, drop, edit, table, use
from tests.driving import score_by_left_edge, send
from tests.helpers import BRIDGE, SHIPS, mask_of, port_picture

COUNT, MISSED = "how many ships are there?", [40, 130, 70, 150]


@pytest.fixture
def query(app, models, tmp_path):
    score_by_left_edge(models["detector"], {20: 0.9, 120: 0.4, 240: 0.4, BRIDGE[0]: 0.9})
    (pixels := port_picture())[mask_of([MISSED])] = COLOURS["harbor"]
    Image.fromarray(pixels).save(tmp_path / "port.png")
    return ask(app, tmp_path / "port.png", COUNT)


def sheet_of(app, query):
    return send(app, f"/api/queries/{query['id']}/sheet")[1]


def centres_in(sheet, real):
    left, top, right, bottom = sheet["window"]
    middles = ([(box[0] + box[2]) / 2, (box[1] + box[3]) / 2] for box in real)
    return [[x, y] for x, y in middles if left <= x < right and top <= y < bottom]


def test_sheets_are_answered_until_none_is_worth_asking(app, query):
    kinds = set()
    while sheet := sheet_of(app, query)["sheet"]:
        kinds.add(sheet["kind"])
        said = {"clicks": centres_in(sheet, [MISSED]), "reply": []} if sheet["kind"] == "gaps" else {}
        query = edit(app, query, "sheet", sheet=sheet["id"], **said or {"reply": list(range(len(sheet["panels"])))})
    assert kinds == {"objects", "gaps"}
    assert boxes(query) == sorted([*SHIPS, MISSED])
    assert "whole picture has been searched" in send(app, f"/api/queries/{query['id']}/screen")[1]["checked"]


def test_every_column_of_a_table_is_asked_about(app, query):
    attach(app, image := query["image"], "z.csv", table([[0, 0, 320, 200]]))
    use(app, image, {"file": "z.csv", "role": "zones"})
    query, nouns = ask(app, image, "", columns={"ships": COUNT, "bridges": "how many bridges are there?"}), set()
    while sheet := sheet_of(app, query)["sheet"]:
        nouns.add(sheet["noun"])
        reply = [] if sheet["kind"] == "gaps" else list(range(len(sheet["panels"])))
        query = edit(app, query, "sheet", sheet=sheet["id"], reply=reply)
    assert (nouns, answer(query)) == ({"ship", "bridge"}, "ships: 3, bridges: 1")


def test_cannot_tell_passes_a_sheet_over_until_that_is_undone(app, query):
    first = sheet_of(app, query)["sheet"]["id"]
    passed = edit(app, query, "sheet", sheet=first, reply=None)
    assert (answer(passed), sheet_of(app, passed)["sheet"]["id"] == first) == (answer(query), False)
    assert sheet_of(app, edit(app, passed, "undo"))["sheet"]["id"] == first


def test_a_reply_to_a_sheet_that_no_longer_stands_is_refused(app, query):
    old = sheet_of(app, query)["sheet"]["id"]
    drop(app, drop(app, query, SHIPS[1]), SHIPS[0])
    assert "have changed" in edit(app, query, "sheet", sheet=old, reply=[])["message"]


def test_a_sample_outlasts_a_restart_and_an_undo_and_ends_in_an_estimate(served, app, tmp_path):
    ships = [[x, y, x + 8, y + 8] for x in range(10, 300, 30) for y in range(10, 190, 30)]
    pixels = port_picture() * 0
    pixels[mask_of(ships)], pixels[mask_of(ships[::10])] = COLOURS["ship"], COLOURS["harbor"]
    Image.fromarray(pixels).save(tmp_path / "fleet.png")
    query = first = ask(app, tmp_path / "fleet.png", COUNT)
    now = send(app, f"/api/queries/{query['id']}/sample", {"cells": 100})[1]
    edit(app, query, "sheet", sheet=now["sheet"]["id"], reply=[])
    served.start()
    assert sheet_of(app, query)["sample"]["left"] == now["sample"]["left"] - 1
    assert sheet_of(app, edit(app, query, "undo")) == now
    while query["id"] == first["id"]:
        sheet = sheet_of(app, query)["sheet"]
        query = edit(app, query, "sheet", sheet=sheet["id"], reply=[], clicks=centres_in(sheet, ships))
    assert (answer(query), query["result"]["estimate"]) == (54, {"value": 60, "low": 60, "high": 60})
    assert drop(app, query, ships[1])["result"]["estimate"]["value"] == 60
