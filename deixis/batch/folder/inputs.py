"""Everything that a run reads: which files they are, and a fingerprint of them for each sample."""

import contextlib
import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from deixis.agent.options import Setup
from deixis.agent.questions.columns import as_text
from deixis.agent.results.saving import verdict_files
from deixis.batch.folder.contents import MISSING, Contents, model_files
from deixis.batch.samples import Sample
from deixis.detectors.external.command import PREFIX
from deixis.detectors.external.command_process import split_command
from deixis.errors import InputError
from deixis.imagery.labels.sources import Source
from deixis.imagery.rasters.earlier import file_before
from deixis.imagery.rasters.read import path_of
from deixis.models.cache import Cache, default_folder
from deixis.notices import Option
from deixis.review.judges import own_judge

_LOCAL_ROLES = ("detector", "segmenter", "matcher", "scorer", "features", "embedder")


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, default=_plain).encode()).hexdigest()


def _plain(given: Any) -> Any:
    """An object that was handed over in Python, as data."""
    if hasattr(given, "__geo_interface__"):
        return [given.__geo_interface__, str(getattr(given, "crs", ""))]
    if hasattr(given, "tolist"):
        return given.tolist()
    return getattr(given, "__dict__", None) or repr(given)


class Inputs:
    """The inputs of one command. Each file is read once, when its content is first needed.

    Args:
        example_images: The images that the examples are drawn on.
    """

    def __init__(self, setup: Setup, example_images: Sequence[Path] = ()) -> None:
        self._setup, self._example_images, config = setup, example_images, setup.config
        self._contents = Contents(Cache(default_folder() if config.cache else None, config.cache_megabytes << 20))
        self._cover = Path(config.land_cover) if config.land_cover not in (None, "examples") else None
        self._before = path_of(setup.before)
        if setup.before is not None and self._before is None:
            raise InputError("In a batch, ", Option("before"), " takes the path of a file or of a folder.")
        self._cover_by_image = bool(self._cover and self._cover.is_dir() and not (self._cover / "config.json").exists())

    def by_option(self) -> dict[str, str]:
        """A digest of what each option was given. A run's folder takes no other."""
        digests = {name: self._of_sources(sources) for name, sources in self._setup.sources().items()}
        if self._cover and self._cover.is_file():
            digests["land-cover"] = self._contents.digest(self._cover)
        if self._before:
            digests["before"] = "a folder" if self._before.is_dir() else self._contents.digest(self._before)
        if columns := self._setup.columns:
            digests["column"] = as_text(columns)
        if judge := self._setup.judge:
            digests["judge"] = own_judge(judge).name
        return digests

    def _of_sources(self, sources: Sequence[Source]) -> str:
        def content(given: Any) -> Any:
            return self._contents.digest(given) if isinstance(given, Path) else given

        first = sources[0]
        if len(sources) == 1 and isinstance(first.given, Path) and not (first.noun or first.layer):
            return self._contents.digest(first.given)
        return _digest([(content(source.given), source.noun, source.layer) for source in sources])

    @cached_property
    def shared_files(self) -> list[Path]:
        """The files that every answer depends on: those of the options, and models that are kept in folders."""
        config, contents = self._setup.config, self._contents
        files = [
            file for paths in self._setup.files().values() for path in paths for file in contents.behind_option(path)
        ]
        files += (file for path in self._setup.verdicts or () for file in verdict_files(path))
        files += (file for image in self._example_images for file in contents.with_companions(image))
        if self._cover and not self._cover_by_image:
            files += model_files(self._cover) if self._cover.is_dir() else contents.with_companions(self._cover)
        for role in _LOCAL_ROLES + (() if config.chat.base_url else ("vlm", "compiler")):
            files += model_files(Path(name)) if (name := getattr(config, role)) else ()
        if (config.detector or "").startswith(PREFIX):
            with contextlib.suppress(ValueError, OSError):  # The detector reports a command that cannot be read.
                words = split_command(str(config.detector).removeprefix(PREFIX))
                files += (Path(word) for word in words[len(words) > 1 :] if Path(word).is_file())
        return files

    @cached_property
    def _shared_digest(self) -> str:
        return _digest(self._contents.digests(self.shared_files) + self._label_names)

    @property
    def _label_names(self) -> list[str]:
        """A label file says by its name which image it is of."""
        return [path.name for path in self.shared_files if path.suffix.lower() == ".txt"]

    def files_of(self, sample: Sample) -> list[Path]:
        """The files that only some samples depend on."""
        files = [*self._contents.with_companions(sample.image), *sample.sources]
        images = [sample.image]
        if before := sample.before or self._before:
            with contextlib.suppress(InputError):  # The query reports that it has no earlier image.
                images.append(path_of(file_before(before, sample.image)) or before)
                files += self._contents.with_companions(images[-1])
        if self._cover and self._cover_by_image:
            files += (file for image in images for file in self._contents.named_after(self._cover, image.stem))
        return files

    def fingerprint(self, sample: Sample) -> str:
        """Changes if anything behind a sample's record does. Where the files lie does not matter."""
        query = [sample.image.name, *sample.asked]
        return _digest([query, self._contents.digests(self.files_of(sample)), self._shared_digest])[:32]

    def image_digest(self, sample: Sample) -> str | None:
        """A short name for the content of a sample's image, if that can be read."""
        return None if (digest := self._contents.digest(sample.image)) == MISSING else digest[:16]
