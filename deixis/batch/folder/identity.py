"""Decides whether two commands are the same run, and whether the same version of Deixis would answer them."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from deixis.batch.truth import Protocol
from deixis.config import Config, without_retired
from deixis.config.settings import SETTINGS
from deixis.migrations import runs as old_runs
from deixis.trace.stored import FORMAT_VERSION, Estimate

# Settings that change how an answer is reached, but not the answer.
_INCIDENTAL: Any = {
    "cache": True, "cache_megabytes": True, "device": True, "detection": {"command_timeout"},
    "chat": {"base_url", "key_variable", "timeout", "retries", "retry_wait", "longest_wait", "thinking_tokens"},
}  # fmt: skip


def deciding(config: Config) -> dict[str, Any]:
    """The settings that can change an answer."""
    return config.model_dump(mode="json", exclude=_INCIDENTAL)


def chosen(config: Config) -> dict[str, Any]:
    """Those of them that are not at their defaults, by dotted name."""
    defaults = _flat(deciding(Config()))
    return {name: value for name, value in _flat(deciding(config)).items() if value != defaults.get(name)}


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


class Defaults(BaseModel):
    """All the settings, models and versions under which records are made."""

    settings: dict[str, Any]
    models: dict[str, str] = {}
    versions: dict[str, str]

    @property
    def id(self) -> str:
        """The name that those records carry. It changes with the code, and with any default."""
        content = json.dumps([self.settings, self.versions.get("deixis")], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:8]

    @property
    def values(self) -> dict[str, Any]:
        """The settings that this release knows, by dotted name."""
        return _flat(without_retired(self.settings)[0])


class Total(BaseModel):
    """The answer to one question over all the images that were asked it, with each object counted once."""

    text: str
    answer: int | float
    unit: str | None
    images: int


class CheckedCell(BaseModel):
    """A window of a query's image, with the amount that was found in it and the amount that the judge saw."""

    id: str
    window: tuple[int, ...]
    found: float
    seen: float | None


class CheckedSample(BaseModel):
    """A batch's random sample, and what it gave.

    Attributes:
        of: Names the records that it was drawn from. It holds for no others.
        size: The number of cells that was asked for.
    """

    of: str
    size: int
    judge: str
    unit: str
    estimate: Estimate
    cells: list[CheckedCell]


class Run(Defaults):
    """What a run is. Only a command with no `difference` from it may add to its folder.

    Attributes:
        settings: The part of the config that decides answers.
        chosen: The names of the settings that were not at their defaults. The first release did not store them.
        earlier: The defaults that the run had before, oldest first. Only 0.1.0 mixed several in a run.
        inputs: By option, a digest of each file that serves the whole run, and the program or text if one was given.
        warnings: What the latest command skipped or guessed for the run as a whole.
        layer_warnings: What was noticed when a batch's objects were last merged.
        totals: What they added up to then.
    """

    format_version: int = FORMAT_VERSION
    dataset: str
    split: str | None
    protocol: Protocol | None
    selectors: list[str]
    inputs: dict[str, str]
    expected: int
    chosen: list[str] | None = None
    earlier: list[Defaults] = []
    warnings: list[str] = []
    layer_warnings: list[str] = []
    totals: list[Total] = []
    sample: CheckedSample | None = None

    @property
    def first_id(self) -> str:
        """The defaults of a record that names none."""
        return (self.earlier or [self])[0].id

    def _chosen(self) -> list[str]:
        return old_runs.chosen_in(self.values) if self.chosen is None else self.chosen

    def difference(self, other: "Run") -> str | None:
        """The first thing that makes another run a different one. A setting that neither chose does not."""
        for name in sorted(self.inputs.keys() | other.inputs.keys()):
            if self.inputs.get(name) != other.inputs.get(name):
                return f"--{name}"
        ours, theirs = self.values, other.values
        compared = {name: (getattr(self, name), getattr(other, name)) for name in ("dataset", "split", "selectors")}
        names = [name for name in (*other._chosen(), *self._chosen()) if name in SETTINGS]
        compared |= {name: (ours.get(name), theirs.get(name)) for name in names}
        if self.id == other.id:  # Other defaults may well name other models.
            compared |= {f"models.{role}": (name, other.models.get(role, name)) for role, name in self.models.items()}
        return next((f"{name} = {one}, not {two}" for name, (one, two) in compared.items() if one != two), None)

    def continued_by(self, later: "Run") -> "Run":
        """A later command of the same version, with what this run has noted so far."""
        kept = {"earlier": self.earlier, "sample": self.sample, "models": self.models | later.models}
        return later.model_copy(update=kept)
