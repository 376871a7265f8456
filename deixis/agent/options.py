"""From the options that the command line and Python share, to an engine."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from deixis.config import Config, load_config
from deixis.imagery.annotations import Annotations
from deixis.imagery.labelled import from_boxes, read_annotations
from deixis.models.stack import Stack

if TYPE_CHECKING:
    from deixis.agent.engine import Engine

File: TypeAlias = str | os.PathLike[str]
Boxes: TypeAlias = File | Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Setup:
    """Everything that holds for a whole run."""

    config: Config
    boxes: Boxes | None = None
    examples: Boxes | None = None

    @classmethod
    def of(
        cls, *, boxes: Boxes | None = None, examples: Boxes | None = None, config: File | None = None, **options: Any
    ) -> "Setup":
        """Options that are None leave the file's settings, and the defaults, as they are."""
        return cls(load_config(None if config is None else Path(config), **options), boxes, examples)

    def engine(self, stack: Stack | None = None) -> "Engine":
        """Read the user's files. No model is loaded yet."""
        from deixis.agent.engine import Engine  # A second of imports that `--help` and `select` can do without.

        return Engine(stack or Stack(self.config), _annotations(self.boxes), _annotations(self.examples))


def _annotations(source: Boxes | None) -> Annotations | None:
    if source is None:
        return None
    return read_annotations(Path(source)) if isinstance(source, str | os.PathLike) else from_boxes(source)
