"""Fetching weights from a hub id or a folder, and choosing the device they run on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deixis.errors import InputError, ModelError, one_line

_FILES = ["*.json", "*.txt", "*.jinja", "*.model", "model*.safetensors"]


@dataclass(frozen=True)
class Device:
    """Where local models run, and whether the heavy ones do so in bfloat16."""

    name: str = "cpu"
    half: bool = False

    def batch(self, on_cpu: int) -> int:
        """How much to run at once. A CPU is quickest with what fits its cache, a GPU with far more."""
        return on_cpu * 8 if self.name.startswith("cuda") else on_cpu


def pick_device(wanted: str, precision: str) -> Device:
    """The device for `auto`, or the one asked for once it is known to exist."""
    import torch

    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        kind = torch.zeros(1, device=wanted).device.type
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"Cannot use --device {wanted}: {one_line(error)}. Try --device cpu.") from error
    if precision != "auto":
        return Device(wanted, precision == "bfloat16")
    if kind == "cuda":
        return Device(wanted, torch.cuda.is_bf16_supported(including_emulation=False))
    # Without the instructions, bfloat16 is emulated and slower than float32.
    return Device(wanted, kind == "cpu" and torch.cpu._is_avx512_bf16_supported())


def _folder(name: str) -> str:
    """Where the model's files are. A model already downloaded opens with no network call."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    if Path(name).is_dir():
        return name
    cached = try_to_load_from_cache(name, "config.json")
    if isinstance(cached, str) and (Path(cached).parent / "model.safetensors").exists():
        try:
            return str(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
        except OSError:
            pass  # An interrupted download: finish it below.
    return str(snapshot_download(name, allow_patterns=_FILES))


@contextmanager
def opened(name: str) -> Iterator[str]:
    """Yield the folder of a model; any failure to fetch or build it becomes a `ModelError`."""
    from transformers.utils import logging as transformers_logging

    library: Any = transformers_logging
    level, bars = library.get_verbosity(), library.is_progress_bar_enabled()
    try:
        folder = _folder(name)
        # Load reports and weight bars would bury our own steps; `weights` checks what they tell.
        library.set_verbosity(logging.ERROR)
        library.disable_progress_bar()
        yield folder
    except (ModelError, InputError):
        raise
    except Exception as error:  # The hub and transformers raise a dozen unrelated types.
        raise ModelError(
            f"Cannot load the model {name} ({one_line(error)}). "
            "Check the name and the network, or give a folder that holds the model."
        ) from error
    finally:
        library.set_verbosity(level)
        if bars:
            library.enable_progress_bar()


def weights(kind: Any, folder: str, device: Device, *, half: bool = False, **options: Any) -> Any:
    """Build a transformers model for inference, from safetensors only: a pickle can run code.

    Args:
        half: Use bfloat16 if the device does.
    """
    import torch

    dtype = torch.bfloat16 if half and device.half else torch.float32
    model, report = kind.from_pretrained(folder, dtype=dtype, use_safetensors=True, output_loading_info=True, **options)
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"it lacks {len(missing)} weights, such as {missing[0]}")
    return model.to(device.name).eval().requires_grad_(False)
