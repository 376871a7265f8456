"""Multiplies a model's large matrices in 8-bit integers, which is about twice as quick on a CPU without BF16.

A transformer has a few huge values, beside which the others would round to nothing. So each token has a scale of its
own, and its channels are first mixed by a Hadamard matrix, which spreads a huge one over many, as in QuaRot (Ashkboos
et al.). The weights are mixed alike, which leaves the product as it was. Nothing is calibrated.
"""

import time
from functools import cache, reduce

import torch

_MIXED = 32  # The channels that are mixed together. More gain nothing.
_LEAST_WIDTH = 192  # With fewer inputs than this, rounding them takes as long as is saved.
_WEIGHT_STEPS = (127, 63)  # A CPU without VNNI adds pairs of products in 16 bits, which the first would overflow.
_TRIAL_ERROR, _TRIAL_SLOWNESS = 0.02, 20
_HADAMARD = reduce(torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * 5) / _MIXED**0.5


def _mixed(values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row with its channels mixed, and its largest magnitude."""
    rows = (values.reshape(-1, _MIXED) @ _HADAMARD).view(-1, values.shape[-1])
    return rows, torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True)).clamp_(min=1e-12)


class EightBitLinear(torch.nn.Module):
    """Stands in for a linear layer. Its weights are whole numbers up to `steps`."""

    def __init__(self, linear: torch.nn.Linear, steps: int) -> None:
        super().__init__()
        weight, largest = _mixed(linear.weight.detach())
        self._packed = torch.ops.onednn.qlinear_prepack(weight.mul_(steps / largest).round_().to(torch.int8), None)
        self._scales, self._zeros = largest.flatten() / steps, torch.zeros(len(weight), dtype=torch.int64)
        self._bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """The layer's output, in float32."""
        rows, largest = _mixed(tokens)
        levels = rows.mul_(127 / largest).add_(128.5).to(torch.uint8)  # Signed ones have no quick kernel.
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1 / 127, 128, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, product, largest, out=product).view(*tokens.shape[:-1], -1)


@cache
def weight_steps() -> int | None:
    """The finest weights that this CPU and this torch multiply rightly, or None if they cannot do it quickly.

    It is tried, because where the kernel is missing, one that is a thousand times slower may stand in unasked.
    """

    def timed(layer: torch.nn.Module) -> tuple[torch.Tensor, float]:
        runs = [(time.thread_time(), layer(tokens), time.thread_time()) for _ in range(3)]
        return runs[0][1], min(stop - start for start, _, stop in runs)

    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return None
    with torch.inference_mode(), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        linear, tokens = torch.nn.Linear(256, 256), torch.randn(64, 256)
        exact, usual = timed(linear)
        for steps in _WEIGHT_STEPS:
            try:
                rough, took = timed(EightBitLinear(linear, steps))
            except (AttributeError, RuntimeError):
                return None
            if (rough - exact).norm() < _TRIAL_ERROR * exact.norm():
                return steps if took < _TRIAL_SLOWNESS * max(usual, 1e-3) else None
    return None


def quantise(model: torch.nn.Module) -> None:
    """Replace the large linear layers of a float32 model on the CPU, if that can be done here."""
    if steps := weight_steps():
        for parent in list(model.modules()):
            for name, layer in parent.named_children():
                if (
                    type(layer) is torch.nn.Linear
                    and layer.in_features >= _LEAST_WIDTH
                    and not layer.in_features % _MIXED
                ):
                    setattr(parent, name, EightBitLinear(layer, steps))
