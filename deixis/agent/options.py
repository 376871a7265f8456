"""From the options that the command line and Python share, to an engine."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from deixis import notices
from deixis.config import Config, load_config
from deixis.imagery.annotations import Annotations
from deixis.imagery.labelled import from_boxes, read_annotations

if TYPE_CHECKING:
    from deixis.agent.engine import Engine
    from deixis.models.encoders import Encoders

File: TypeAlias = str | os.PathLike[str]
Boxes: TypeAlias = File | Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Setup:
    """Everything that holds for a whole run."""

    config: Config
    boxes: Boxes | None = None
    examples: Boxes | None = None
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, *, boxes: Boxes | None = None, examples: Boxes | None = None, config: File | None = None, **options: Any
    ) -> "Setup":
        """Options that are None leave the file's settings, and the defaults, as they are."""
        with notices.collecting([]) as warnings:
            settings = load_config(None if config is None else Path(config), **options)
        return cls(settings, boxes, examples, tuple(warnings))

    def engine(self, loaded: "Encoders | None" = None) -> "Engine":
        """Read the user's files. No model is loaded yet, and those that are `loaded` already are used again."""
        from deixis.agent.engine import Engine  # These take a second to import, which `--help` can do without.
        from deixis.models.encoders import Encoders

        with notices.collecting(list(self.warnings)) as warnings:
            boxes, examples = _annotations(self.boxes), _annotations(self.examples)
        return Engine(loaded.under(self.config) if loaded else Encoders.of(self.config), boxes, examples, warnings)


def _annotations(source: Boxes | None) -> Annotations | None:
    if source is None:
        return None
    return read_annotations(Path(source)) if isinstance(source, str | os.PathLike) else from_boxes(source)
