"""Corrections are facts about the image, which every later question on it honours."""

import json
from pathlib import Path

from PIL import Image

import deixis
from measurements.scripted import COLOURS, draw
from tests.app.asking import answer, ask, attach, boxes, drop, edit, table, upload, use
from tests.driving import send
from tests.helpers import SHIPS, load

COUNT = "how many ships are there?"


def test_they_hold_and_are_undone_across_phrases_files_and_a_restart(served, port):
    app = served.start()
    image = upload(app, port)
    dropped = drop(app, drop(app, ask(app, image, "all ships"), SHIPS[0]), SHIPS[1])
    assert answer(ask(app, image, "how many vessels are there?")) == 1
    attach(app, image, "zones.csv", table([[0, 0, 320, 200]]))
    use(app, image, {"file": "zones.csv", "role": "zones"})
    assert answer(ask(app, image, COUNT)) == 1
    use(app, image)
    assert attach(app, image, "port.pgw", b"0.5\n0\n0\n-0.5\n500000\n5000000\n")[0] == 200
    served.start()
    query = ask(app, image, COUNT)
    counts = [answer(query)] + [answer(query := edit(app, query, "undo")) for _ in range(3)]
    assert counts[:3] == [1, 2, 3]
    old = send(app, f"/api/queries/{dropped['id']}")[1]
    assert (old["undone"], old["current"], boxes(old)) == (True, False, SHIPS[2:])
    assert "nothing to undo" in edit(app, ask(app, image, COUNT), "undo")["error"]


def test_an_edit_is_undone_without_the_corrections_that_came_after_it(app, port):
    image = upload(app, port)
    early = drop(app, first := ask(app, image, COUNT), SHIPS[0])
    drop(app, ask(app, image, "all ships"), SHIPS[1])
    back = edit(app, early, "undo")
    assert (back["id"], back["current"]) == (first["id"], False)
    assert boxes(edit(app, back, "replay")) == [SHIPS[0], SHIPS[2]]


def test_the_app_corrects_as_python_does_and_its_file_serves_there(app, port):
    query = drop(app, ask(app, port, COUNT), SHIPS[0])
    query = edit(app, query, action="add", noun="ship", xyxy=SHIPS[1])
    with deixis.open(port, device="cpu") as session:
        marks = session.detect("ship").data["mark"]
        session.reject(marks[0])
        session.refine(SHIPS[1], noun="ship")
        session.ask(COUNT).save("python")
    for name in ("answer", "confidence", "objects", "warnings"):
        assert query["result"][name] == load("python/result.json")[name]
    send(app, f"/api/queries/{query['first']}", method="DELETE")
    Path("got.json").write_text(json.dumps(send(app, f"/api/images/{query['image']}/verdicts.json")[1]))
    assert deixis.segment(port, COUNT, verdicts="got.json", device="cpu").answer == 2


def test_they_come_with_the_same_image_or_with_their_file(app, port, tmp_path):
    query = drop(app, ask(app, port, COUNT), SHIPS[0])
    again = ask(app, port, COUNT)
    assert answer(again) == 2
    assert answer(edit(app, again, "undo")) == 3
    saved = (tmp_path / "served/images" / query["image"] / "verdicts.json").read_bytes()
    assert attach(app, again["image"], "port-verdicts.json", saved)[0] == 200
    assert answer(ask(app, again["image"], COUNT)) == 2
    Image.new("RGB", (320, 200)).save(other := tmp_path / "other.png")
    assert "no verdicts on other.png" in attach(app, upload(app, other), "verdicts.json", saved)[1]["message"]


def test_those_on_one_image_teach_on_another(app, models, tmp_path):
    def harbour(name, top):
        ships, crates = ([[x, y, x + 30, y + high] for x in range(10, 300, 50)] for y, high in ((top, 12), (120, 30)))
        pixels = draw((320, 200), {"ship": ships + crates})
        pixels[100:][(pixels[100:] == COLOURS["ship"]).all(axis=2)] = (200, 200, 240)
        Image.fromarray(pixels).save(tmp_path / name)
        return upload(app, tmp_path / name), ships, crates

    (one, ships, crates), (other, *_) = harbour("one.png", 20), harbour("other.png", 50)
    assert answer(ask(app, other, COUNT)) == 12
    made = [
        {"action": action, "label": "ship", "xyxy": box}
        for action, some in (("keep", ships), ("drop", crates))
        for box in some
    ]
    assert answer(ask(app, one, COUNT, corrections=made)) == 6
    assert answer(ask(app, other, COUNT)) == 6


def test_two_servers_on_one_workspace_lose_none(app, served, port):
    query, other = ask(app, port, COUNT), type(served)(served.folder)
    try:
        theirs = ask(elsewhere := other.start(), query["image"], COUNT)
        drop(app, query, SHIPS[0])
        assert answer(drop(elsewhere, theirs, SHIPS[1])) == answer(ask(app, query["image"], COUNT)) == 1
    finally:
        other.stop()


def test_a_damaged_file_of_them_is_reported_and_not_written_over(served, port):
    app = served.start()
    image = drop(app, ask(app, port, COUNT), SHIPS[0])["image"]
    (file := served.folder / "images" / image / "verdicts.json").write_text("{")
    served.start()
    assert ask(app, image, COUNT)["message"].startswith("verdicts.json")
    assert file.read_text() == "{"
