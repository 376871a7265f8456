"""Chooses the device that local models run on, their number format, and a VLM that fits."""

import ctypes
import os
import sys
from dataclasses import dataclass
from functools import cache

from deixis.config.models import GPU_RESERVE, GPU_VLMS, PROFILES
from deixis.errors import OUT_OF_MEMORY_ADVICE, InputError, ModelError, is_out_of_memory, one_line
from deixis.notices import Option


@dataclass(frozen=True)
class Device:
    """Where local models run.

    Attributes:
        precision: The number format of the heavy models.
        free_gigabytes: The memory that a CUDA card had free before any of our models was loaded.
        int8: The image encoders multiply their large matrices in 8 bits.
    """

    name: str = "cpu"
    precision: str = "float32"
    free_gigabytes: float | None = None
    int8: bool = False

    @property
    def half(self) -> bool:
        """Whether that format is bfloat16, the only short one with the range of float32."""
        return self.precision == "bfloat16"

    def batch(self, on_cpu: int) -> int:
        """How much to run at once. A CPU is quickest with what fits its cache, a GPU with far more."""
        return on_cpu * 8 if self.name.startswith("cuda") else on_cpu


def may_be_cuda(wanted: str) -> bool:
    """False if a device is surely no CUDA card. This is told without torch, which takes seconds to import."""
    return wanted != "cpu" and (wanted != "auto" or "torch" in sys.modules or _has_driver())


@cache
def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return os.path.exists("/dev/kfd")  # AMD's driver. Torch calls those cards CUDA too.
    return True


def pick_device(wanted: str, precision: str, int8: bool = False) -> Device:
    """The device for `auto`, or the one asked for once it is known to exist."""
    import torch

    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        kind = torch.zeros(1, device=wanted).device.type
    except (RuntimeError, AssertionError, ImportError) as error:
        if is_out_of_memory(error):
            raise ModelError(f"The device {wanted} has no memory free. ", OUT_OF_MEMORY_ADVICE) from error
        raise InputError(
            "Cannot use ", Option("device", wanted), f": {one_line(error)}. Try ", Option("device", "cpu"), "."
        ) from error
    if kind == "cuda":
        with torch.cuda.device(wanted):
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            best, free = "bfloat16" if native else "float16", torch.cuda.mem_get_info()[0] / 1e9
    else:  # Without the instructions, bfloat16 is emulated and slower than float32.
        best, free = "bfloat16" if kind == "cpu" and torch.cpu._is_avx512_bf16_supported() else "float32", None
    precision = best if precision == "auto" else precision
    return Device(wanted, precision, free, int8 and (kind, precision) == ("cpu", "float32"))


def gigabytes_needed(vlm: str, device: Device) -> float:
    """The free memory that the `gpu` profile needs with one of its VLMs."""
    return GPU_VLMS[vlm] * (2 if device.precision == "float32" else 1) + GPU_RESERVE


def vlm_that_fits(device: Device) -> str:
    """The largest VLM of the `gpu` profile for which a card has room, or else that of the `cpu` profile."""
    free = device.free_gigabytes
    fitting = (vlm for vlm in GPU_VLMS if free is None or gigabytes_needed(vlm, device) <= free)
    return next(fitting, PROFILES["cpu"]["vlm"])
