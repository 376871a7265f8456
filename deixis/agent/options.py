"""From the options that the command line and Python share, to an engine."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from deixis import notices
from deixis.config import Config, load_config
from deixis.errors import InputError
from deixis.imagery.labels.sources import Source, sources_of

if TYPE_CHECKING:
    from deixis.agent.engine import Engine
    from deixis.models.encoders import Encoders

File: TypeAlias = str | os.PathLike[str]
Boxes: TypeAlias = Any
"""A file, a list of boxes, a `supervision.Detections`, anything with `__geo_interface__`, or a list of files."""
Shapes: TypeAlias = Any
"""A vector file, or anything with `__geo_interface__`. Layers may also be a list of them, or a mapping by noun."""


@dataclass(frozen=True)
class Setup:
    """Everything that holds for a whole run.

    Attributes:
        images: The run's images, if they are known in advance. Examples on any of them then serve them all.
    """

    config: Config
    boxes: Boxes | None = None
    examples: Boxes | None = None
    warnings: tuple[str, ...] = ()
    layers: Shapes | None = None
    aoi: Shapes | None = None
    zones: Shapes | None = None
    images: tuple[Path, ...] = ()

    @classmethod
    def of(
        cls, *, boxes: Boxes | None = None, examples: Boxes | None = None, layers: Shapes | None = None,
        aoi: Shapes | None = None, zones: Shapes | None = None, config: File | Mapping[str, Any] | None = None,
        **options: Any,
    ) -> "Setup":  # fmt: skip
        """Options that are None leave the settings of `config`, and the defaults, as they are."""
        if not isinstance(config, str | os.PathLike | Mapping | None):
            raise InputError(f"config cannot be a {type(config).__name__}; give a TOML file's path, or a dict.")
        with notices.collecting([]) as warnings:
            settings = load_config(Path(config) if isinstance(config, str | os.PathLike) else config, **options)
        return cls(settings, boxes, examples, tuple(warnings), layers, aoi, zones)

    def sources(self) -> dict[str, tuple[Source, ...]]:
        """What each of the options that take objects or polygons was given, if it was given anything."""
        names = ("boxes", "examples", "layers", "aoi", "zones")
        return {name: found for name in names if (found := sources_of(getattr(self, name), name))}

    def files(self) -> dict[str, list[Path]]:
        """The files and folders among those sources."""
        found = {
            name: [s.given for s in sources if isinstance(s.given, Path)] for name, sources in self.sources().items()
        }
        return {name: paths for name, paths in found.items() if paths}

    def engine(self, loaded: "Encoders | None" = None) -> "Engine":
        """Read the user's files. No model is loaded yet, and those that are `loaded` already are used again."""
        from deixis.agent.engine import Engine  # These take a second to import, which `--help` can do without.
        from deixis.imagery.labels.labelled import read_source
        from deixis.imagery.vectors.polygons import Polygons
        from deixis.models.encoders import Encoders

        sources = self.sources()
        with notices.collecting(list(self.warnings)) as warnings:
            boxes, examples, layers = (
                [file for source in sources.get(name, ()) for file in read_source(source, name)]
                for name in ("boxes", "examples", "layers")
            )
            aoi, zones = (Polygons.read(sources[name], name) if name in sources else None for name in ("aoi", "zones"))
        return Engine(
            loaded.under(self.config) if loaded else Encoders.of(self.config), boxes, examples, warnings, layers=layers,
            aoi=aoi, zones=zones, images=self.images, inputs=list(chain(*self.files().values())),
        )  # fmt: skip
