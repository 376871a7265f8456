"""The models of a run. Each is loaded when it is first needed, and then kept."""

from __future__ import annotations

import copy
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from deixis.arrays import Floats
from deixis.config import PROFILES, Config
from deixis.errors import ModelError, one_line
from deixis.models.cache import Cache, default_folder, model_identity
from deixis.models.hub import Device, pick_device
from deixis.models.protocols import Chat, Detector, Features, RegionText, Reply, Request, Segmenter
from deixis.progress import track

if TYPE_CHECKING:
    from deixis.detectors.land_cover import ClassMap
    from deixis.models.encoders import Encoders

Model = TypeVar("Model")


@dataclass
class Meter:
    """What one query used."""

    models: dict[str, str] = field(default_factory=dict)
    loading: float = 0.0
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0

    def reset(self) -> None:
        """Start the next query's."""
        self.models, self.loading, self.calls, self.tokens_in, self.tokens_out = {}, 0.0, 0, 0, 0

    def count(self, tokens_in: int, tokens_out: int = 0) -> None:
        """Add one call of a language model."""
        self.calls += 1
        self.tokens_in += tokens_in
        self.tokens_out += tokens_out


class Stack:
    """Adapters are imported inside the methods, so that only a query that needs torch pays for it.

    Args:
        ready: Models by role that are used instead of loading any.
    """

    def __init__(self, config: Config, **ready: Any) -> None:
        self.config, self.meter = config, Meter()
        self.cache = Cache(default_folder() if config.cache else None, config.cache_megabytes << 20)
        self._loaded = ready

    def under(self, config: Config) -> Stack:
        """The same loaded models, cache and meter, for settings that name no other models."""
        other = copy.copy(self)
        other.config = config
        return other

    @property
    def skipped(self) -> str | None:
        """Why the profile's detector is not in use."""
        return self._loaded.get("skipped")

    @cached_property
    def device(self) -> Device:
        """Where local models run."""
        with self.loading():
            return pick_device(self.config.device, self.config.precision)

    @property
    def profile(self) -> str:
        """`gpu` on CUDA, and `cpu` elsewhere, unless one was named."""
        if self.config.profile != "auto":
            return self.config.profile
        return "gpu" if self.config.device != "cpu" and self.device.name.startswith("cuda") else "cpu"

    def name(self, role: str) -> str:
        """The model that has a role, without loading it."""
        if role in self._loaded:
            return str(self._loaded[role].name)
        return str(getattr(self.config, role) or PROFILES[self.profile][role])

    @property
    def capable(self) -> bool:
        """Whether the VLM may reject, compile and draw boxes. One sized in millions, like 256M, may not."""
        said = self.config.chat.capable
        return not re.search(r"\b\d+M\b|smolvlm", self.name("vlm"), re.IGNORECASE) if said is None else said

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Leave the block's time out of the query's."""
        before, start = self.meter.loading, time.perf_counter()
        try:
            yield
        finally:
            self.meter.loading = before + time.perf_counter() - start

    def _get(self, role: str, name: Callable[[], str], build: Callable[[str], Model]) -> Model:
        if role not in self._loaded:
            with self.loading():
                for each in track([name()], f"Loading {name()}") if role != "scorer" else [name()]:
                    self._loaded[role] = build(each)
        self.meter.models[role] = self._loaded[role].name
        return cast(Model, self._loaded[role])

    def segmenter(self) -> Segmenter:
        """SAM."""

        def build(name: str) -> Segmenter:
            from deixis.models.sam import Sam

            return Sam(name, self.device, self.config.segmentation.side)

        return self._get("segmenter", lambda: self.name("segmenter"), build)

    def features(self) -> Features:
        """DINOv2."""

        def build(name: str) -> Features:
            from deixis.models.dino import Dino

            return Dino(name, self.device)

        return self._get("features", lambda: self.config.features, build)

    def embed(self, texts: Sequence[str]) -> Floats:
        """Sentence vectors."""

        def build(name: str) -> Any:
            from deixis.models.sentences import Sentences

            return Sentences(name, self.device)

        return cast(Floats, self._get("embedder", lambda: self.config.embedder, build).embed(texts))

    def chat(self, role: str = "vlm") -> Chat:
        """The VLM or the compiler, on the user's server if there is one."""

        def build(name: str) -> Chat:
            if self.config.chat.base_url and getattr(self.config, role):
                from deixis.models.server import ServerChat

                return ServerChat(name, self.config.chat)
            from deixis.models.local import LocalChat

            return LocalChat(name, self.device)

        return self._get(role, lambda: self.name(role), build)

    def ask(self, request: Request, role: str = "vlm") -> Reply:
        """Ask a language model, and count the call."""
        reply = self.chat(role).ask(request)
        self.meter.count(reply.tokens_in, reply.tokens_out)
        return reply

    @property
    def compiler_role(self) -> str | None:
        """Who compiles what the grammar cannot, if anyone."""
        if self.config.compiler or "compiler" in self._loaded:
            return "compiler"
        return "vlm" if self.capable else None

    def scorer_name(self) -> str:
        """The model that names regions."""
        return self.name("scorer") if "scorer" in self._loaded else self.config.proposals.scorer or self.name("vlm")

    def scorer(self) -> RegionText:
        """What names the regions of `proposals`."""

        def build(name: str) -> RegionText:
            from deixis.models import region_text

            if self.config.proposals.scorer:
                return region_text.Clip(name, self.device)
            return region_text.for_chat(self.chat(), self.meter.count)

        return self._get("scorer", self.scorer_name, build)

    @cached_property
    def encoders(self) -> Encoders:
        """The cached encoders."""
        from deixis.models.encoders import Encoders

        identities: dict[str, object] = {
            "segmenter": (self.identity(self.name("segmenter")), self.config.segmentation.side),
            "features": self.identity(self.name("features")),
        }
        return Encoders(self.cache, self.segmenter, self.features, identities)

    def identity(self, name: str) -> object:
        """What a model's cached outputs are filed under."""
        return model_identity(name), self.config.precision

    def semantic(self) -> ClassMap:
        """The checkpoint that `--land-cover` names."""

        def build(name: str) -> ClassMap:
            from deixis.detectors.cover_checkpoint import CoverCheckpoint

            config = self.config
            return CoverCheckpoint(name, self.device, config.legend, config.cover.tile, self.cache, self.identity(name))

        return self._get("land_cover", lambda: str(self.config.land_cover), build)

    def detector(self) -> Detector:
        """The detector for any noun. It is chosen once, so a batch never changes it midway."""

        def build(name: str) -> Detector:
            from deixis.detectors import command, proposals

            if name.startswith(command.PREFIX):
                return command.Command(name, self.config.detection, self.cache)
            if name != proposals.Proposals.name:
                from deixis.detectors import checkpoint

                try:
                    return checkpoint.load(name, self.device, self.config.detection, self.cache)
                except ModelError as error:
                    if self.config.detector:
                        raise
                    self._loaded["skipped"] = (
                        f"Using proposals, as {name} cannot be loaded ({one_line(error.__cause__ or error)[:100]})."
                    )
            return proposals.Proposals(
                self.encoders, self.scorer, (self.identity(self.scorer_name()), self.config.chat.base_url), self.config
            )

        return self._get("detector", lambda: self.name("detector"), build)
