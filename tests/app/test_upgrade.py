"""`534c848/workspace` is the folder of that release's app: one image with a layer, a query, and six edits of it."""

import shutil

import pytest

from tests.app.asking import answer, ask, boxes, edit
from tests.driving import send
from tests.helpers import ROOT, load

CORRECTED = [[20, 40, 70, 60], [40, 130, 70, 150], [200, 20, 230, 40], [240, 30, 270, 50]]


@pytest.fixture
def app(served):
    shutil.copytree(ROOT / "tests/formats/534c848/workspace", served.folder, copy_function=shutil.copyfile)
    return served.start()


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
