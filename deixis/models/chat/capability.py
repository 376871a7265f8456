"""Decides how far the vision-language model (VLM) is trusted."""

import re
from pathlib import Path

from deixis.models.loader import Models
from deixis.notices import warn

_LEAST_BILLIONS = 2.0
_LEAST_MILLIONS = 20  # A smaller number of millions in a name is the length of its context, as in "7B-Instruct-1M".
_SIZE = re.compile(r"(?<![\d.])(\d+(?:\.\d+)?|(?<![a-z])\d_\d)([bm])(?![a-z\d])")


def billions_in(name: str) -> float | None:
    """The billions of parameters that a model's name states, if it does. Of several sizes, the largest is the whole."""
    found = [(float(number.replace("_", ".")), unit) for number, unit in _SIZE.findall(Path(name).name.lower())]
    sizes = [size if unit == "b" else size / 1000 for size, unit in found if unit == "b" or size >= _LEAST_MILLIONS]
    return max(sizes, default=None)


def seems_capable(name: str) -> bool:
    """A guess from a model's size. One whose size is unknown is most likely a large, hosted one."""
    size = billions_in(name)
    if size is None and (files := list(Path(name).glob("*.safetensors"))):
        size = sum(path.stat().st_size for path in files) / 2e9  # Two bytes for each parameter.
    return "smolvlm" not in Path(name).name.lower() and (size is None or size >= _LEAST_BILLIONS)


def is_capable(models: Models) -> bool:
    """Whether the VLM may judge, compile and draw boxes. The settings decide, or else its size."""
    if (said := models.config.chat.capable) is not None:
        return said
    capable = seems_capable(name := models.name("vlm"))
    if not capable and models.config.vlm:
        warn(
            f"{name} seems too small to judge sheets, write programs or draw boxes, so it is not asked. "
            "`deixis check` tries it, and chat.capable decides."
        )
    return capable


def compiler_role(models: Models) -> str | None:
    """The role of the model that compiles what the grammar cannot, if there is such a model."""
    if models.config.compiler or models.holds("compiler"):
        return "compiler"
    return "vlm" if is_capable(models) else None
