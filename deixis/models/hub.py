"""Fetching weights from a hub id or a folder, and choosing the device they run on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from deixis.errors import InputError, ModelError, one_line

_FILES = ["*.json", "*.txt", "*.jinja", "*.model", "model*.safetensors"]


def pick_device(wanted: str) -> str:
    """The torch device for `auto`, or the one asked for once it is known to exist."""
    import torch

    if wanted == "auto":
        if torch.cuda.is_available():
            return "cuda"
        return "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.zeros(1, device=wanted)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"Cannot use --device {wanted}: {one_line(error)}. Try --device cpu.") from error
    return wanted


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


def weights(kind: Any, folder: str, device: str, *, half: bool = False, **options: Any) -> Any:
    """Build a transformers model for inference, from safetensors only: a pickle can run code.

    Args:
        half: Use bfloat16 where the device is CUDA.
    """
    import torch

    dtype = torch.bfloat16 if half and device.startswith("cuda") else torch.float32
    model, report = kind.from_pretrained(
        folder, dtype=dtype, use_safetensors=True, output_loading_info=True, **options
    )
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"it lacks {len(missing)} weights, such as {missing[0]}")
    return model.to(device).eval().requires_grad_(False)
