"""`deixis check`, against servers on loopback that see the drawn scene, or only pretend to."""

import base64
import io
import json
import tomllib

import numpy as np
import pytest
from PIL import Image

from deixis.config import load_config
from measurements.scripted import ColourDetector
from tests.helpers import called, free_port, said

COLOURS = {"red square": (220, 30, 30), "blue circle": (30, 60, 230)}


def model(convention, *, sees=True):
    """It draws boxes in its own convention, whichever it is asked for."""

    def reply(request):
        content = request["messages"][-1]["content"]
        if "tools" in request:
            return called("count_objects", noun="boat")
        if "boat" in str(content) and isinstance(content, str):
            return said('nth(select("boat"), 3, right)')
        if isinstance(content, str):
            return said('{"code": "basalt"}' if "response_format" in request else "Yes")
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(content[0]["image_url"]["url"].split(",")[1]))))
        if "disc" in content[1]["text"]:
            return said("Yellow" if sees and pixels[252, 448, 0] > 128 else "Green")
        colour = next(colour for name, colour in COLOURS.items() if name in content[1]["text"])
        rows, columns = np.nonzero(np.abs(pixels - np.array(colour)).max(axis=2) < 40)
        box = np.array([columns.min(), rows.min(), columns.max(), rows.max()])
        shares = box / np.tile(pixels.shape[1::-1], 2)
        forms = {
            "pixels": box,
            "fractions": shares,
            "thousandths": shares * 1000,
            "y_first": shares[[1, 0, 3, 2]] * 1000,
        }
        return said(json.dumps({"bbox_2d": forms[convention].tolist()}))

    return reply


def verdicts(run):
    return {finding["trial"]: finding["verdict"] for finding in run.json["findings"]}


@pytest.mark.parametrize("convention", ["pixels", "thousandths", "fractions", "y_first"])
def test_it_finds_a_servers_convention_and_prints_settings_that_load(deixis_cli, server, convention):
    server.replies = [model(convention)]
    run = deixis_cli("check", "--base-url", server.url, "--vlm", "mine-0.5b")
    assert (run.status, "wrong" in run.out) == (0, False)
    chat = load_config(tomllib.loads(run.out.partition("--config:")[2])).chat
    assert (chat.boxes, chat.capable) == (convention, True)


def test_a_server_that_drops_images_is_not_capable(deixis_cli, server):
    server.replies = [model("pixels", sees=False)]
    run = deixis_cli("check", "--base-url", server.url, "--vlm", "big", "--json")
    assert (verdicts(run)["sees images"], verdicts(run)["calls tools"]) == ("wrong", "works")
    assert run.json["settings"] == {"chat": {"capable": False}, "policy": "scripted"}


def test_a_dead_server_is_broken(deixis_cli, tmp_path):
    (tmp_path / "s.toml").write_text("[chat]\nretries = 0")
    url = f"http://127.0.0.1:{free_port()}/v1"
    run = deixis_cli("check", "--base-url", url, "--compiler", "big", "--config", "s.toml")
    assert (run.status, "broken" in run.out, url in run.out) == (1, True, True)


def test_with_no_model_named_the_segmenter_and_the_detector_are_tried(deixis_cli, models):
    run = deixis_cli("check", "--profile", "cpu", "--json")
    assert (run.status, verdicts(run)) == (0, {"outlines a square": "works", "finds a drawn object": "unused"})
    assert models["detector"].looks == 1


@pytest.mark.parametrize(("label", "verdict"), [("bridge", "works"), ("airplane", "wrong")])
def test_a_detector_is_judged_by_where_its_box_is(deixis_cli, models, label, verdict):
    class OneColour(ColourDetector):
        def detect(self, picture, labels, effort):
            found = super().detect(picture, [label], effort)
            found.data["class_name"][:] = labels[0]
            return found

    models["detector"] = OneColour()
    models["detector"].labels = None
    assert verdicts(deixis_cli("check", "--profile", "cpu", "--json"))["finds a drawn object"] == verdict
