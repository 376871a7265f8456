"""Decides whether two commands are the same run, also when a release has changed the defaults between them."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from deixis.batch.truth import Protocol
from deixis.config import Config, without_retired
from deixis.imagery.labels.annotations import some_of
from deixis.migrations import runs as first_release
from deixis.trace.stored import FORMAT_VERSION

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
    """All the settings, models and versions under which some of a run's records were made."""

    settings: dict[str, Any]
    models: dict[str, str] = {}
    versions: dict[str, str]

    @property
    def id(self) -> str:
        """The name that those records carry."""
        content = json.dumps([self.settings, self.versions.get("deixis")], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:8]

    @property
    def values(self) -> dict[str, Any]:
        """The settings that this release knows, by dotted name."""
        return _flat(without_retired(self.settings)[0])

    def changes_to(self, later: "Defaults") -> str:
        """How later defaults differ from these, in a few words."""
        then, now = (each.values | {"the version": each.versions.get("deixis")} for each in (self, later))
        changed = [
            f"{name} was {then[name]} and is {now[name]}" for name in then if now.get(name, then[name]) != then[name]
        ]
        return some_of(changed) if changed else "settings have been added or retired"


class Run(Defaults):
    """What a run is. Only a command with no `difference` from it may add to its folder.

    Attributes:
        settings: The part of the config that decides answers, under the latest defaults.
        chosen: The names of the settings that were not at their defaults. The first release did not store them.
        earlier: The defaults that the run had before, oldest first.
        inputs: By option, a digest of each file that serves the whole run, and the program or text if one was given.
        warnings: What the latest command skipped or guessed for the run as a whole.
        layer_warnings: What was noticed when a batch's objects were last merged.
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

    @property
    def first_id(self) -> str:
        """The defaults of a record that names none."""
        return (self.earlier or [self])[0].id

    def _chosen(self) -> list[str]:
        return first_release.chosen_in(self.values) if self.chosen is None else self.chosen

    def difference(self, other: "Run") -> str | None:
        """The first thing that makes another run a different one. A setting that neither chose does not."""
        for name in sorted(self.inputs.keys() | other.inputs.keys()):
            if self.inputs.get(name) != other.inputs.get(name):
                return f"--{name}"
        ours, theirs = self.values, other.values
        compared = {name: (getattr(self, name), getattr(other, name)) for name in ("dataset", "split", "selectors")}
        compared |= {name: (ours.get(name), theirs[name]) for name in other._chosen() if name in theirs}
        compared |= {name: (ours[name], theirs[name]) for name in self._chosen() if name in ours and name in theirs}
        if self.id == other.id:  # Other defaults may well name other models.
            compared |= {f"models.{role}": (name, other.models.get(role, name)) for role, name in self.models.items()}
        return next((f"{name} = {one}, not {two}" for name, (one, two) in compared.items() if one != two), None)

    def continued_by(self, later: "Run") -> "Run":
        """The later run, which remembers this one's defaults and models."""
        if self.id == later.id:
            earlier, models = [*self.earlier, *later.earlier], self.models | later.models
        else:
            own = Defaults(settings=self.settings, models=self.models, versions=self.versions)
            earlier, models = [*self.earlier, own, *later.earlier], later.models
        return later.model_copy(
            update={"earlier": list({each.id: each for each in earlier}.values()), "models": models}
        )

    def mixed_defaults(self, counts: Mapping[str, int]) -> list[str]:
        """A warning for each earlier set of defaults, given how many records were made under each."""
        return [
            f'{counts[each.id]} of the records were made under earlier defaults, and have "defaults": "{each.id}" in '
            f"samples.jsonl ({each.changes_to(self)}). For figures from one version alone, run into a new --out."
            for each in self.earlier
            if counts.get(each.id) and each.id != self.id
        ]
