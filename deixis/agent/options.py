"""From the options that the command line and Python share, to an engine."""

from dataclasses import KW_ONLY, dataclass, fields
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deixis import notices
from deixis.config import Config, load_config
from deixis.config.options import OPTIONS
from deixis.config.user_data import UserData
from deixis.imagery.labels.sources import Source, sources_of

if TYPE_CHECKING:
    from deixis.agent.engine import Engine
    from deixis.models.encoders import Encoders


@dataclass(frozen=True)
class Setup(UserData):
    """Everything that holds for a whole run: the settings, and the fields of `UserData`.

    Attributes:
        warnings: Those that were raised while the settings were read.
        images: The run's images, if they are known in advance. Examples on any of them then serve them all.
    """

    config: Config
    _: KW_ONLY
    warnings: tuple[str, ...] = ()
    images: tuple[Path, ...] = ()

    @classmethod
    def of(cls, **options: Any) -> "Setup":
        """Check some options. Those that are None leave the settings of `config`, and the defaults, as they are."""
        options = {name: value for name, value in options.items() if value is not None}
        apart = ["config", *(field.name for field in fields(UserData))]
        data = {name: OPTIONS[name].checked(options.pop(name)) for name in apart if name in options}
        with notices.collecting([]) as warnings:
            config = load_config(data.pop("config", None), **options)
        return cls(config, warnings=tuple(warnings), **data)

    def sources(self) -> dict[str, tuple[Source, ...]]:
        """What each of the options that take objects or polygons was given, if it was given anything."""
        names = [row.name for row in OPTIONS.values() if row.holds_objects]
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
        from deixis.agent.results.saving import read_verdicts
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
            verdicts=[judged for path in self.verdicts or () for judged in read_verdicts(path)], judge=self.judge,
            columns=self.columns, before=self.before,
        )  # fmt: skip
