"""Fetches weights from a hub id or a folder, and says what to do when that fails."""

import errno
import io
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path
from typing import Any

from deixis import progress
from deixis.errors import OUT_OF_MEMORY_ADVICE, InputError, ModelError, how_to_install, is_out_of_memory, quoted
from deixis.models.devices import Device
from deixis.notices import Notice, Part

__all__ = ["Device", "Unsuitable", "opened", "weights"]

_FILES = ["*.json", "*.txt", "*.jinja", "*.model", "model*.safetensors"]
# As a backbone, Swin never uses the output of its last norm, and checkpoints from before transformers 5 lack it.
_UNUSED = re.compile(r".*\bswin\.layernorm\.(weight|bias)")


class Unsuitable(ValueError):
    """A checkpoint loads, but is not what its role needs. The message says what to give instead."""


def _folder(name: str) -> str:
    """Where the model's files are. A model already downloaded opens with no network call."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    if Path(name).is_dir():
        return name
    cached = try_to_load_from_cache(name, "config.json")
    if isinstance(cached, str) and _has_weights(Path(cached).parent):
        try:
            return str(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
        except OSError:
            pass  # An interrupted download: finish it below.
    if not progress.has_listener():
        return str(snapshot_download(name, allow_patterns=_FILES))  # The hub draws its own bars.
    task = f"Downloading {name} (MB)"
    with _reporting(task) as bar:
        return str(snapshot_download(name, allow_patterns=_FILES, tqdm_class=bar))


def _has_weights(folder: Path) -> bool:
    """Whether the one file of weights is there, or every one of several."""
    parts = list(folder.glob("model*-of-*.safetensors"))
    return (folder / "model.safetensors").exists() or (bool(parts) and parts[0].stem.endswith(f"{len(parts):05}"))


@contextmanager
def _reporting(task: str) -> Iterator[type]:
    """A kind of progress bar for the hub, which draws nothing and tells our listener the megabytes."""
    from tqdm import tqdm

    context, done, total = copy_context(), 0, 0  # The hub downloads in threads of its own.

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *given: Any, **named: Any) -> None:
            named.pop("name", None)
            super().__init__(*given, **(named | {"file": io.StringIO(), "disable": False}))

        def display(self, *_: Any, **__: Any) -> None:
            nonlocal done, total
            if self.unit == "B":
                done, total = max(done, int(self.n / 1e6)), max(total, int((self.total or 0) / 1e6))
                if done < total:
                    context.copy().run(progress.report, task, done, total)

    try:
        yield Bar
    finally:
        if total:
            progress.report(task, done := total, total)


@contextmanager
def opened(name: str) -> Iterator[str]:
    """Yield the folder of a model; any failure to fetch or build it becomes a `ModelError`."""
    from transformers.utils import logging as transformers_logging

    library: Any = transformers_logging
    level, bars, folder = library.get_verbosity(), library.is_progress_bar_enabled(), None
    try:
        folder = _folder(name)
        # Load reports and weight bars would bury our own steps; `weights` checks what they tell.
        library.set_verbosity(logging.ERROR)
        library.disable_progress_bar()
        yield folder
    except (ModelError, InputError):
        raise
    except Unsuitable as error:
        raise ModelError("Cannot load the model ", _named(name), f": {error}.") from error
    except Exception as error:  # The hub and transformers raise a dozen unrelated types.
        advice = _fetching_advice(name, error) if folder is None else _building_advice(folder, error)
        raise ModelError("Cannot load the model ", _named(name), " (", quoted(error), "). ", advice) from error
    finally:
        library.set_verbosity(level)
        if bars:
            library.enable_progress_bar()


def _named(name: str) -> Part:
    return Path(name) if Path(name).is_absolute() or Path(name).exists() else name


def _fetching_advice(name: str, error: Exception) -> str:
    from huggingface_hub import errors

    causes = [error, error.__cause__]
    statuses = {getattr(getattr(cause, "response", None), "status_code", None) for cause in causes}
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS):
        return "The download cannot be stored; free some space, or set HF_HOME to another folder."
    if isinstance(error, errors.HFValidationError):
        return "There is no such folder, and it is no hub id such as owner/name; check the path."
    if isinstance(error, errors.GatedRepoError):
        return f"It is gated: accept its licence at https://huggingface.co/{name}, and then run `hf auth login`."
    if isinstance(error, errors.RepositoryNotFoundError) or 404 in statuses:
        return "There is no such folder or public model; check the name, or run `hf auth login` if it is private."
    if statuses & {401, 403}:
        return "The hub or a proxy refused it; run `hf auth login`, or give a folder that holds the model."
    if os.environ.get("HF_HUB_OFFLINE", "0").lower() not in ("0", "false", ""):
        return "It is not downloaded yet; unset HF_HUB_OFFLINE, or give a folder that holds the model."
    return "Check the network, or give a folder that holds the model."


def _building_advice(folder: str, error: Exception) -> str:
    if is_out_of_memory(error) or isinstance(error, MemoryError):
        gigabytes = sum(path.stat().st_size for path in Path(folder).glob("*.safetensors")) / 1e9
        return Notice(f"Its weights alone are {gigabytes:.1f} GB. ", OUT_OF_MEMORY_ADVICE)
    if re.search("timm|sentencepiece|protobuf", str(error), re.IGNORECASE):  # Transformers has no type for these.
        return how_to_install("checkpoints")
    if isinstance(error, ImportError):
        return "Install the package that it needs with pip."
    if not Path(folder, "config.json").exists():
        return "It has no config.json; give a checkpoint in the format of transformers, as save_pretrained writes it."
    if "trust_remote_code" in str(error) or "custom code" in str(error):
        return "It needs code of its own, which Deixis never runs; put it behind a server or a detector command."
    if "does not recognize this architecture" in str(error):
        return "Upgrade transformers, or use a model that it knows."
    if not any(Path(folder).glob("*.safetensors")):
        return "Only safetensors weights are loaded, as a pickle can run code; save it again with save_pretrained."
    if type(error).__name__ in ("SafetensorError", "JSONDecodeError") or "not a valid JSON" in str(error):
        return Notice("A file in ", Path(folder), " is damaged; download or save the model again.")
    return "Check that it is the right kind of model for its role, and that its folder is whole."


def weights(kind: Any, folder: str, device: Device, *, half: bool = False, **options: Any) -> Any:
    """Build a transformers model for inference, from safetensors only: a pickle can run code.

    Args:
        half: Use the device's number format, which may have 16 bits, in place of float32.
    """
    import torch

    dtype = getattr(torch, device.precision) if half else torch.float32
    model, report = kind.from_pretrained(folder, dtype=dtype, use_safetensors=True, output_loading_info=True, **options)
    if missing := sorted(name for name in report["missing_keys"] if not _UNUSED.fullmatch(name)):
        raise Unsuitable(
            f"it lacks {len(missing)} weights of a {type(model).__name__}, such as {missing[0]}; "
            "give a checkpoint that was trained for this role"
        )
    return model.to(device.name).eval().requires_grad_(False)
