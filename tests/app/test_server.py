import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from tests.driving import send
from tests.helpers import ROOT, SHIPS, wait_for


@pytest.fixture
def image(app, port):
    return send(app, "/api/images", port.read_bytes())[1]["id"]


def test_a_query_is_followed_edited_and_downloaded(app, image, models):
    status, query = send(app, "/api/queries", {"image": image, "text": "the leftmost ship"})
    assert status == 202
    path = f"/api/queries/{query['id']}"
    query = wait_for(lambda: (found := send(app, path)[1])["state"] == "done" and found)
    assert query["result"]["objects"][0]["xyxy"] == SHIPS[0]
    assert send(app, query["files"]["mask.png"])[1].startswith(b"\x89PNG")
    used, edit = (models["detector"].looks, models["segmenter"].encodings), {"program": 'nth(select("ship"), 1, right)'}
    assert send(app, f"{path}/select", edit)[1]["candidates"][0] == {"label": "ship", "xyxy": SHIPS[2], "chosen": True}
    assert (models["detector"].looks, models["segmenter"].encodings) == used
    assert send(app, f"{path}/replay?wait=true", edit)[1]["result"]["objects"][0]["xyxy"] == SHIPS[2]
    assert send(app, f"{path}/select", {"program": "nth("})[0] == 400


def test_a_querys_scale_is_its_own(app, image):
    asked = {"image": image, "text": "how large is the bridge?"}
    assert send(app, "/api/queries?wait=true", asked | {"gsd": 2})[1]["result"]["answer"] == 6400
    assert "--gsd" in send(app, "/api/queries?wait=true", asked)[1]["error"]


def test_eight_at_once_each_get_their_own_answer_or_busy(app, image, held):
    texts = [f"the {nth} ship from the left" for nth in ("first", "second", "third")] * 3
    with ThreadPoolExecutor(8) as pool:
        sent = [pool.submit(send, app, "/api/queries?wait=true", {"image": image, "text": text}) for text in texts[:8]]
        wait_for(lambda: sum(each.done() for each in sent) == 5)
        held.set()
    for number, (status, reply) in enumerate(each.result() for each in sent):
        assert "busy" in reply["error"] if status == 429 else reply["result"]["objects"][0]["xyxy"] == SHIPS[number % 3]
    assert sorted(each.result()[0] for each in sent) == [200] * 3 + [429] * 5


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b"not a picture", {}, 400, "The upload is not an image"),
        (b"", {}, 400, "empty"),
        (b"II*\0" + b"\xff" * 99, {}, 400, "damaged"),
        (b"", {"Content_Length": "2000000"}, 413, "over 1 MB"),
        ([b"x" * 600_000] * 2, {}, 413, "over 1 MB"),
    ],
    ids=["text", "empty", "broken TIFF", "too large", "too large, in chunks"],
)
def test_a_bad_upload_leaves_the_server_working(app, port, tmp_path, body, headers, status, cause):
    got, reply = send(app, "/api/images", body, **headers)
    assert got == status
    assert cause in reply["error"]
    assert str(tmp_path) not in reply["error"]
    assert not list(tmp_path.glob("served/images/*"))
    assert send(app, "/api/images", port.read_bytes())[1]["size"] == [320, 200]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Host": "other.example"},
        {"Sec_Fetch_Site": "cross-site"},
    ],
)
def test_other_sites_are_refused(app, port, headers):
    assert send(app, "/api/images", port.read_bytes(), **headers)[0] == 403
    assert send(app, "/api/images", port.read_bytes(), Origin=app)[0] == 201


def test_nothing_outside_the_run_folder_is_served(app, image, tmp_path):
    id = send(app, "/api/queries?wait=true", {"image": image, "text": "the bridge"})[1]["id"]
    (tmp_path / "served/queries" / id / "mask.tif").symlink_to(tmp_path / "port.png")
    for name in ("../../../port.png", "..%2F..%2F..%2Fport.png", "mask.tif"):
        assert send(app, f"/files/{id}/{name}")[0] == 404
    assert send(app, "/api/queries", {"image": "../..", "text": "the bridge"})[0] == 400


def test_the_command_serves_on_loopback_until_interrupted(tmp_path):
    Image.fromarray(np.eye(8, dtype=np.uint8)).save("a.png")
    command = [sys.executable, ROOT / "main.py", "serve", "--port", "0", "--land-cover", "a.png", "--legend", "1=water"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = server.stderr.readline().split()[1]
            assert address.startswith("http://127.0.0.1:")
            image = send(address, "/api/images", (tmp_path / "a.png").read_bytes())[1]["id"]
            asked = {"image": image, "text": "what share of the image is water?"}
            assert send(address, "/api/queries?wait=true", asked)[1]["result"]["answer"] == 12.5
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=60)[1]
        finally:
            server.kill()
