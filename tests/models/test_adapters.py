"""Adapters run through the real transformers classes with random weights, on a picture that is not square.

Where a test needs a known answer it overwrites the model's last output, and checks what we make of it.
"""

import json

import numpy as np
import pytest
import torch

import deixis
from deixis.config import Config, Detection
from deixis.detectors import candidates, checkpoint
from deixis.imagery.picture import Picture
from deixis.models.cache import Cache
from deixis.models.clip import Clip
from deixis.models.hub import pick_device
from deixis.models.loader import Models
from deixis.models.local import LocalChat
from deixis.models.protocols import Message, Request
from deixis.models.sam import Sam
from deixis.tools.locate import View
from tests.helpers import port_picture
from tests.models import tiny

PICTURE = Picture(port_picture())


@pytest.fixture(params=["float32", "bfloat16"])
def device(request):
    return pick_device("auto", request.param)


def detector(folder, device, edit):
    found = checkpoint.load(folder, device, Detection(), Cache(None, 0))
    found._model.register_forward_hook(lambda _, given, named, output: edit(named, output), with_kwargs=True)
    return found


def test_owlv2_undoes_its_padding(tmp_path, device):
    def edit(_, output):
        output.logits[:] = -9
        output.logits[0, :2, 1] = 3
        output.pred_boxes[0, :2] = torch.tensor([[0.5, 0.25, 0.25, 0.125], [0.5, 0.9, 0.1, 0.1]])

    found = detector(tiny.owlv2(tmp_path), device, edit).detect(PICTURE, ["bridge", "ship"], "normal")
    assert (found.xyxy.tolist(), candidates.labels_of(found)) == ([[120, 60, 200, 100]], ["ship"])


def test_grounding_dino_scores_labels_by_their_tokens_in_chunks(tmp_path, device):
    texts = []

    def edit(named, output):
        texts.append(ids := named["input_ids"][0].tolist())
        output.logits[:] = -20
        output.pred_boxes[0, 0] = torch.tensor([0.5, 0.25, 0.25, 0.125])
        if 1052 in ids:
            output.logits[0, 0, ids.index(1052)] = 20

    adapter = detector(tiny.grounding_dino(tmp_path), device, edit)
    found = adapter.detect(PICTURE, ["ship", "bridge", "storage tank"], "normal")
    assert texts == [[101, 1050, 1012, 1053, 1012, 102], [101, 1051, 1052, 1012, 102]]
    assert (found.xyxy.tolist(), candidates.labels_of(found)) == ([[120, 37.5, 200, 62.5]], ["storage tank"])
    assert found.confidence[0] == pytest.approx(0.5)


def test_clip_scores_each_crop_by_itself(tmp_path, device):
    scorer, crops = Clip(tiny.clip(tmp_path), device), [PICTURE.pixels, PICTURE.pixels[:50, :30]]
    scores = scorer.score(crops, ["a", "b", "c"])
    assert scores.shape == (2, 3)
    assert scorer.score(crops[1:], ["c", "a"])[0] == pytest.approx(scores[1, [2, 0]], abs=0.01)


def test_sam1_is_prompted_in_its_own_pixels(tmp_path, device):
    sam, prompts = Sam(tiny.sam1(tmp_path), device, 512), []
    sam._model.register_forward_pre_hook(lambda _, __, named: prompts.append(named["input_boxes"]), with_kwargs=True)
    logits, quality = sam.decode(sam.encode(PICTURE.pixels), np.array([[80.0, 50, 160, 200]]))
    assert prompts[0].tolist() == [[[16, 16, 32, 64]]]
    assert (logits.shape, quality.shape) == ((1, 3, 16, 16), (1, 3))


@pytest.mark.parametrize("generation", ["2.5", "3"])
def test_qwen_sees_the_view_and_follows_a_schema(tmp_path, device, generation):
    chat, view = LocalChat(tiny.qwen(tmp_path, generation), device), View(PICTURE, "pixels")
    message = Message("user", "find <|image_pad|>", view.image())
    _, rows, columns = chat._inputs([message])["image_grid_thw"][0].tolist()
    if generation == "2.5":  # Its boxes are in pixels of what it saw, so that must be what we sent.
        assert (columns * 14, rows * 14) == view.size_wh
    else:
        assert (columns * 16, rows * 16) == pytest.approx(view.size_wh, abs=16)
    reply = chat.ask(Request([message], 30, schema={"enum": ["left", "right"]}, odds=True))
    assert json.loads(reply.text) in ("left", "right")
    assert reply.tokens_in > rows * columns / 4
    assert reply.odds


def test_a_segmentation_checkpoint_gives_land_cover_tile_by_tile(tmp_path, monkeypatch):
    import transformers

    forward = transformers.SegformerForSemanticSegmentation.forward

    def bright_is_water(self, pixel_values):
        output, light = forward(self, pixel_values), pixel_values.mean(dim=1)
        output.logits = torch.stack([light, -light], dim=1)
        return output

    monkeypatch.setattr(transformers.SegformerForSemanticSegmentation, "forward", bright_is_water)
    pixels = np.zeros((300, 1200, 3), np.uint8)
    pixels[:150, 400:1000] = 255
    result = deixis.segment(pixels, "what share of the image is water?", land_cover=tiny.segformer(tmp_path / "m"))
    assert result.answer == pytest.approx(25, abs=0.5)
    assert result.objects[0]["xyxy"] == pytest.approx([400, 0, 1000, 150], abs=6)


def test_a_checkpoint_that_is_only_a_pickle_is_not_loaded(tmp_path):
    tiny.clip(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save({}, tmp_path / "pytorch_model.bin")
    with pytest.raises(deixis.ModelError, match="safetensors"):
        Clip(str(tmp_path), pick_device("cpu", "auto"))


@pytest.mark.parametrize(("cuda", "profile"), [("cuda", "gpu"), ("mps", "cpu"), ("cpu", "cpu")])
def test_the_profile_follows_the_device(cuda, profile):
    models = Models(Config())
    models.device = deixis.models.hub.Device(cuda)
    assert models.profile == profile
