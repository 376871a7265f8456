"""On a CUDA card, each adapter gives what it gives on the CPU. The weights are random, so nothing is downloaded."""

import numpy as np
import pytest
import torch

import deixis
from deixis.config import Detection
from deixis.detectors.external import checkpoint
from deixis.imagery.picture import Picture
from deixis.models.cache import Cache
from deixis.models.devices import pick_device
from deixis.models.sentences import Sentences
from deixis.models.vision.dino import Dino
from deixis.models.vision.sam import Sam
from deixis.models.vision.siglip import SiglipImages, SiglipTexts
from tests.helpers import SHIPS, port_picture
from tests.models import tiny

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
PIXELS = np.random.default_rng(0).integers(0, 255, (224, 224, 3), np.uint8)


def sam_masks(folder, device):
    sam = Sam(folder, device, 512)
    encoding, points = sam.encode(PIXELS), np.random.default_rng(0).uniform(0, 224, (150, 2))
    steered = sam.steer(encoding, points[:2], np.array([True, False]), np.array([20.0, 30, 120, 90]))
    return [*encoding.features, sam.decode(encoding, points)[0], sam.decode(encoding, np.array(SHIPS))[0], steered[0]]


ADAPTERS = {
    "sam": (tiny.sam2, sam_masks),
    "dino": (tiny.dinov2, lambda folder, device: Dino(folder, device).embed([PIXELS] * 2)),
    "siglip images": (tiny.siglip, lambda folder, device: SiglipImages(folder, device).embed([PIXELS[:64, :64]])),
    "siglip texts": (tiny.siglip, lambda folder, device: [SiglipTexts(folder, device).embed(["ship", "a tank"])]),
    "sentences": (tiny.bert, lambda folder, device: [Sentences(folder, device).embed(["ship", "storage tank"])]),
}


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("adapter", ADAPTERS)
def test_a_default_model_agrees_with_the_cpu(tmp_path, adapter, precision):
    save, outputs = ADAPTERS[adapter]
    folder = save(tmp_path)
    on_cpu, on_card = outputs(folder, pick_device("cpu", "float32")), outputs(folder, pick_device("cuda", precision))
    for expected, got in zip(on_cpu, on_card, strict=True):
        assert np.linalg.norm(got.astype(float) - expected) < 0.05 * np.linalg.norm(expected.astype(float))


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("save", [tiny.owlv2, tiny.grounding_dino, tiny.sam3])
def test_a_detection_checkpoint_gives_boxes_in_the_picture(tmp_path, save, precision):
    detector = checkpoint.load(save(tmp_path), pick_device("cuda", precision), Detection(threshold=0), Cache(None, 0))
    boxes = detector.detect(Picture(port_picture()), ["ship", "bridge"], "desperate").xyxy
    assert len(boxes)
    assert ((boxes >= 0) & (boxes <= [320, 200, 320, 200])).all()


@pytest.mark.parametrize("save", [tiny.segformer, tiny.mask2former])
def test_land_cover_agrees_with_the_cpu(tmp_path, save):
    folder = save(tmp_path / "model")
    shares = [
        deixis.segment(PIXELS, "what share is water?", land_cover=folder, device=device, no_cache=True).answer
        for device in ("cpu", "cuda")
    ]
    assert shares[1] == pytest.approx(shares[0], abs=5)


def test_a_query_from_text_runs_on_the_card(tmp_path):
    saves = {"matcher": tiny.siglip, "features": tiny.dinov2, "segmenter": tiny.sam2, "embedder": tiny.bert}
    folders = {role: save(tmp_path / role) for role, save in saves.items()}
    lines = [f"{role} = {folder!r}" for role, folder in folders.items()]
    (tmp_path / "card.toml").write_text("\n".join([*lines, "[text]", "least_belief = 0"]))
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    result = deixis.segment(port_picture(), "all ships", config="card.toml", vlm=tiny.qwen(tmp_path / "vlm", "3"))
    assert {role: result.models[role] for role in ("matcher", "features", "segmenter")}.items() <= folders.items()
    assert torch.cuda.max_memory_allocated() > before + 50e6
