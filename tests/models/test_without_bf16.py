import numpy as np
import pytest
import torch

from deixis.config import Config
from deixis.models.devices import Device, pick_device
from deixis.models.loader import Models
from deixis.models.protocols import Encoding
from deixis.models.vision import eight_bits
from deixis.models.vision.sam import Sam
from tests.models import tiny


def test_the_quick_decoder_gives_what_sams_own_does(tmp_path):
    sam, random = Sam(tiny.sam2(tmp_path), Device(), 256), np.random.default_rng(0)
    torch.manual_seed(0)
    for weight in sam._model.mask_decoder.parameters():  # A new model's biases are zero, which would hide a lost one.
        weight.normal_(0, 0.1)
    encoding = Encoding(
        tuple(random.normal(size=(1, *s)) for s in ((32, 64, 64), (64, 32, 32), (256, 16, 16))), (90, 60)
    )
    points, boxes = random.random((7, 2)) * 60, np.array([[5.0, 5, 40, 30]])

    def outputs():
        steered = sam.steer(encoding, points[:2], np.array([True, False]), boxes[0])
        return [*sam.decode(encoding, points), *sam.decode(encoding, boxes), *steered]

    quick = outputs()
    del sam._model.mask_decoder.forward
    for ours, theirs in zip(quick, outputs(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max())


@pytest.mark.skipif(eight_bits.weight_steps() is None, reason="this CPU has no quick 8-bit kernel")
def test_a_huge_channel_or_token_costs_the_others_little():
    torch.manual_seed(0)
    model, tokens = torch.nn.Sequential(torch.nn.Linear(256, 64), torch.nn.Linear(64, 8)), torch.randn(2, 9, 256)
    tokens[..., 3], tokens[0, 0], model[0].weight.data[:, 3] = 40, tokens[0, 0] * 1000, 0
    with torch.inference_mode():
        exact = model[0](tokens)
        eight_bits.quantise(model)
        errors = (model[0](tokens) - exact).norm(dim=-1) / exact.norm(dim=-1)
    assert [type(layer) for layer in model] == [eight_bits.EightBitLinear, torch.nn.Linear]
    assert 0 < errors.max() < 0.04


def test_eight_bits_stand_in_for_float32_alone_and_are_cached_apart():
    assert [pick_device("cpu", precision, True).int8 for precision in ("float32", "bfloat16")] == [True, False]
    settings = [Config(precision=precision, int8=int8) for precision in ("auto", "float32") for int8 in (True, False)]
    assert len({Models(each).identity("model") for each in settings}) == 4
