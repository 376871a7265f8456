"""Adapters run through the real transformers classes with random weights, on a picture that is not square.

Where a test needs a known answer it overwrites the model's last output, and checks what we make of it.
"""

import json
import re

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import deixis
from deixis.config import Detection
from deixis.detectors import candidates
from deixis.detectors.external import checkpoint
from deixis.detectors.land_cover.checkpoint import CoverCheckpoint
from deixis.imagery.picture import Picture
from deixis.models.cache import Cache
from deixis.models.chat.local import LocalChat
from deixis.models.devices import pick_device
from deixis.models.protocols import Message, Request
from deixis.models.vision.clip import ClipModel
from deixis.models.vision.sam import Sam
from deixis.tools.locate import View
from tests.helpers import port_picture
from tests.models import tiny

PICTURE = Picture(port_picture())
CPU = pick_device("cpu", "float32")


@pytest.fixture(params=["float32", "bfloat16"])
def device(request):
    return pick_device("auto", request.param)


def detector(folder, device, edit):
    found = checkpoint.load(folder, device, Detection(), Cache(None, 0))
    found._model.register_forward_hook(lambda _, given, named, output: edit(named, output), with_kwargs=True)
    return found


def test_owlv2_is_padded_with_grey_and_its_boxes_undo_that(tmp_path, device):
    def edit(named, output):
        mean, deviation = transformers.utils.constants.OPENAI_CLIP_MEAN, transformers.utils.constants.OPENAI_CLIP_STD
        assert named["pixel_values"][0, :, -2, 5].cpu().numpy() * deviation + mean == pytest.approx([0.5] * 3, abs=0.01)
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


@pytest.mark.parametrize("kept", ["bbox_embed", "model.decoder.bbox_embed", "both"])
def test_mm_grounding_dino_keeps_each_layers_own_box_head(tmp_path, kept):
    """Releases of transformers before 5 saved a head under either of its two names, and no word on sharing."""
    kinds = transformers.MMGroundingDinoConfig, transformers.MMGroundingDinoForObjectDetection
    tiny.grounding_dino(tmp_path, kinds, decoder_bbox_embed_share=False, decoder_cls_embed_share=False)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps({k: v for k, v in config.items() if not k.endswith("_share")}))
    stored = {}
    for name, weight in load_file(tmp_path / "model.safetensors").items():
        if head := re.fullmatch(r"(?:model\.decoder\.)?bbox_embed\.(\d)(.*)", name):
            for prefix in ["bbox_embed", "model.decoder.bbox_embed"] if kept == "both" else [kept]:
                stored[f"{prefix}.{head[1]}{head[2]}"] = torch.full_like(weight, int(head[1]) + 1)
        else:
            stored[name] = weight
    save_file(stored, tmp_path / "model.safetensors")
    model = checkpoint.load(str(tmp_path), CPU, Detection(), Cache(None, 0))._model
    for heads in (model.bbox_embed, model.model.decoder.bbox_embed):
        assert [{float(weight.mean()) for weight in head.parameters()} for head in heads] == [{1}, {2}]


def test_sam3_scores_a_box_by_whether_its_phrase_is_present(tmp_path):
    presences = [9.0, -9.0]

    def edit(_, output):
        output.pred_logits[:] = -9
        output.pred_logits[0, 0] = 0
        output.presence_logits[:] = presences.pop()
        output.pred_boxes[0, 0] = torch.tensor([0.25, 0.5, 0.5, 0.75])

    found = detector(tiny.sam3(tmp_path), CPU, edit).detect(PICTURE, ["bridge", "ship"], "normal")
    assert (found.xyxy.tolist(), candidates.labels_of(found)) == ([[80, 100, 160, 150]], ["ship"])
    assert found.confidence[0] == pytest.approx(0.5, abs=0.001)


def test_mask2former_loads_without_the_norm_that_old_checkpoints_lack(tmp_path):
    def classes():
        return CoverCheckpoint(str(tmp_path), CPU, None, 512, Cache(None, 0), None).classes(PICTURE)

    def remove(pattern):
        stored = load_file(tmp_path / "model.safetensors")
        kept = {name: weight for name, weight in stored.items() if not re.search(pattern, name)}
        save_file(kept, tmp_path / "model.safetensors")
        return len(stored) - len(kept)

    tiny.mask2former(tmp_path)
    whole = classes()
    assert remove(r"encoder\.(swin\.)?layernorm\.") == 2
    assert (classes() == whole).all()
    remove("class_predictor")
    with pytest.raises(deixis.ModelError, match="lacks 2 weights"):
        classes()


def test_clip_scores_each_crop_by_itself(tmp_path, device):
    scorer, crops = ClipModel(tiny.clip(tmp_path), device), [PICTURE.pixels, PICTURE.pixels[:50, :30]]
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


def test_a_chat_model_runs_in_float16(tmp_path):
    chat = LocalChat(tiny.qwen(tmp_path, "3"), pick_device("cpu", "float16"))
    reply = chat.ask(Request([Message("user", "which?", PICTURE.pixels)], 30, schema={"enum": ["left", "right"]}))
    assert (chat.model.dtype, json.loads(reply.text) in ("left", "right")) == (torch.float16, True)


def pickled(folder):
    (folder / "model.safetensors").unlink()
    torch.save({}, folder / "pytorch_model.bin")


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (pickled, "Only safetensors"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"), "is damaged"),
        (lambda folder: (folder / "config.json").write_text('{"model_type": "later"}'), "Upgrade transformers"),
        (tiny.sam1, "give a CLIP or SigLIP"),
    ],
)
def test_each_failure_to_load_has_its_own_advice(tmp_path, spoil, advice):
    tiny.clip(tmp_path)
    spoil(tmp_path)
    with pytest.raises(deixis.ModelError, match=advice):
        ClipModel(str(tmp_path), CPU)


def test_a_full_card_is_not_blamed_on_the_network(tmp_path, monkeypatch):
    def full(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    tiny.clip(tmp_path)
    monkeypatch.setattr(transformers.CLIPModel, "to", full)
    with pytest.raises(deixis.ModelError, match="--profile cpu") as caught:
        ClipModel(str(tmp_path), CPU)
    assert "network" not in str(caught.value)
