"""The folders that earlier releases' apps wrote.

That of 534c848 has one image with a layer, a query, and six edits of it. That of 68c22d7 has one image and 4 queries.
"""

import shutil

import pytest

from tests.app.asking import answer, ask, boxes, drop, edit
from tests.driving import send
from tests.helpers import ROOT, SHIPS, load

CORRECTED = [[20, 40, 70, 60], [40, 130, 70, 150], [200, 20, 230, 40], [240, 30, 270, 50]]


def opened(served, release):
    shutil.copytree(ROOT / "tests/formats" / release / "workspace", served.folder, copy_function=shutil.copyfile)
    return served.start()


@pytest.fixture
def app(served):
    return opened(served, "534c848")


def test_the_first_releases_uploads_and_queries_open_and_can_be_corrected(served, models):
    app = opened(served, "68c22d7")
    assert [each["size"] for each in send(app, "/api/images")[1]] == [[320, 200]]
    queries = {each["headline"]: each for each in send(app, "/api/queries")[1]}
    assert set(queries) == {"Found 3 ships", "Found one ship", "6,400 m²", None}
    assert "needs metres" in queries[None]["message"]
    assert queries["Found one ship"]["program"] == 'nth(select("ship"), 1, right)'
    assert send(app, queries["Found 3 ships"]["files"]["mask.png"])[0] == 200
    assert boxes(drop(app, queries["Found 3 ships"], SHIPS[2])) == SHIPS[:2]
    assert boxes(edit(app, queries["Found one ship"], "replay")) == [SHIPS[1]]
    assert answer(edit(app, queries["6,400 m²"], "replay")) == 6400
    assert models["detector"].looks == 0


def test_its_queries_open_as_they_were_and_are_edited_without_the_detector(app, served, models):
    queries = send(app, "/api/queries")[1]
    assert [each["current"] for each in queries] == [True] + [False] * 6
    for id in (each["id"] for each in queries):
        result, screen = (load(served.folder / "queries" / id / name) for name in ("result.json", "screen.json"))
        assert boxes(send(app, f"/api/queries/{id}")[1]) == boxes({"result": result})
        assert send(app, f"/api/queries/{id}/screen")[1]["objects"][0].items() >= screen["objects"][0].items()
    assert boxes(edit(app, queries[0], "replay", program='nth(select("ship"), 1, left)')) == CORRECTED[:1]
    assert models["detector"].looks == 0


def test_its_corrections_become_verdicts_once_and_can_be_undone(app, served):
    served.start()
    image = (latest := send(app, "/api/queries")[1][0])["image"]
    (judged,) = send(app, f"/api/images/{image}/verdicts.json")[1]["images"]
    assert [each["action"] for each in judged["verdicts"]] == ["drop", "add", "outline", "threshold", "add"]
    assert boxes(ask(app, image, "every ship")) == CORRECTED
    assert answer(ask(app, image, "how many roads are there?")) == 1
    assert edit(app, latest, "undo")["current"]
    assert boxes(ask(app, image, "every ship")) == [*CORRECTED[:2], CORRECTED[3]]
