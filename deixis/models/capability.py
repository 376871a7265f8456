"""Decides how far the vision-language model (VLM) is trusted."""

import re

from deixis.models.loader import Models


def is_capable(models: Models) -> bool:
    """Whether the VLM may reject, compile and draw boxes. Unless the settings say, one sized in millions may not."""
    said = models.config.chat.capable
    return not re.search(r"\b\d+M\b|smolvlm", models.name("vlm"), re.IGNORECASE) if said is None else said


def compiler_role(models: Models) -> str | None:
    """The role of the model that compiles what the grammar cannot, if there is such a model."""
    if models.config.compiler or models.holds("compiler"):
        return "compiler"
    return "vlm" if is_capable(models) else None
