"""Loads the models of a run. Each is loaded when it is first needed, and then kept."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any, TypeVar, cast

from deixis.arrays import Floats
from deixis.config import PROFILES, Config
from deixis.errors import needing
from deixis.models.cache import model_identity
from deixis.models.devices import Device, gigabytes_needed, may_be_cuda, pick_device, vlm_that_fits
from deixis.models.meter import Meter
from deixis.models.protocols import (
    ChatModel,
    Features,
    ImageMatcher,
    RegionText,
    Reply,
    Request,
    SegmenterModel,
    TextEmbedder,
)
from deixis.notices import Option, warn
from deixis.progress import track

Model = TypeVar("Model")
_provided: ContextVar[Mapping[str, Any] | None] = ContextVar("models", default=None)


@contextmanager
def provided(ready: Mapping[str, Any]) -> Iterator[None]:
    """Give these models, by role, to every run that starts inside the block, in place of loading any."""
    token = _provided.set(ready)
    try:
        yield
    finally:
        _provided.reset(token)


class Models:
    """Adapters are imported inside the methods, so that only a query that needs torch waits for it."""

    def __init__(self, config: Config) -> None:
        self.config, self.meter = config, Meter()
        self._loaded: dict[str, Any] = {}
        self._provided = {} if (ready := _provided.get()) is None else ready
        self._own: Mapping[str, Any] = {}

    def under(self, config: Config) -> "Models":
        """The same loaded models and meter, for other settings that name the same models."""
        other = copy.copy(self)
        other.config, other._provided = config, self._provided if (ready := _provided.get()) is None else ready
        return other

    def using(self, own: Mapping[str, Any]) -> "Models":
        """The same loaded models with a meter of their own, and with a user's objects in some roles."""
        other = copy.copy(self)
        other.meter, other._own = Meter(), own
        return other

    @property
    def _ready(self) -> Mapping[str, Any]:
        return {**self._provided, **self._own}

    @cached_property
    def device(self) -> Device:
        """Where local models run."""
        with self.meter.loading():
            return pick_device(self.config.device, self.config.precision, self.config.int8)

    @property
    def profile(self) -> str:
        """The profile that was named, or else `gpu` on CUDA and `cpu` elsewhere."""
        if self.config.profile != "auto":
            return self.config.profile
        return "gpu" if may_be_cuda(self.config.device) and self.device.name.startswith("cuda") else "cpu"

    def holds(self, role: str) -> bool:
        """Whether a model was provided for a role."""
        return role in self._ready

    def name(self, role: str) -> str:
        """The name of the model that has a role. It is not loaded for this."""
        if self.holds(role):
            return str(self._ready[role].name)
        if named := getattr(self.config, role.removesuffix("_text")):
            return str(named)
        return vlm_that_fits(self.device) if (role, self.profile) == ("vlm", "gpu") else PROFILES[self.profile][role]

    def identity(self, name: str) -> object:
        """What a model's cached outputs are filed under."""
        own = [model.identity for model in self._own.values() if model.name == name]
        usual = self.config.int8 == (self.config.precision != "float32")  # What was filed before int8 keeps its name.
        return own or model_identity(name), self.config.precision + ("" if usual else f", int8={self.config.int8}")

    def load(self, role: str, build: Callable[[str], Model]) -> Model:
        """The model that has a role. The first call builds it from its name."""
        if not self.holds(role) and role not in self._loaded:
            with self.meter.loading():
                for name in track([self.name(role)], f"Loading the {role.replace('_', ' ')}: {self.name(role)}"):
                    self._loaded[role] = build(name)
        model = (self._ready if self.holds(role) else self._loaded)[role]
        self.meter.models[role] = model.name
        return cast(Model, model)

    def segmenter(self) -> SegmenterModel:
        """SAM."""

        def build(name: str) -> SegmenterModel:
            from deixis.models.vision.sam import Sam

            return Sam(name, self.device, self.config.segmentation.side)

        return self.load("segmenter", build)

    def features(self) -> Features:
        """DINOv2."""

        def build(name: str) -> Features:
            from deixis.models.vision.dino import Dino

            return Dino(name, self.device)

        return self.load("features", build)

    def embed(self, texts: Sequence[str]) -> Floats:
        """Sentence vectors."""

        def build(name: str) -> TextEmbedder:
            from deixis.models.sentences import Sentences

            return Sentences(name, self.device)

        return self.load("embedder", build).embed(texts)

    def chat(self, role: str = "vlm") -> ChatModel:
        """The VLM or the compiler, on the user's server if there is one."""

        def build(name: str) -> ChatModel:
            if self.config.chat.base_url and getattr(self.config, role):
                with needing("openai", Option("base_url")):
                    from deixis.models.chat.server import ServerChat

                return ServerChat(name, self.config.chat)
            from deixis.models.chat.local import LocalChat

            return LocalChat(name, self.device, self.config.chat.thinking_tokens)

        if role == "vlm" and not (self.config.vlm or self.holds(role)):
            self._explain_smaller_vlm()
        return self.load(role, build)

    def _explain_smaller_vlm(self) -> None:
        if (name := self.name("vlm")) != (usual := PROFILES[self.profile]["vlm"]):
            warn(
                f"The card had {self.device.free_gigabytes:.1f} GB free, so {name} was used in place of {usual}, "
                f"which needs {gigabytes_needed(usual, self.device):.0f} GB. Choose one with ", Option("vlm"), ".",
            )  # fmt: skip

    def ask(self, request: Request, role: str = "vlm") -> Reply:
        """Ask a language model, and count the call."""
        reply = self.chat(role).ask(request)
        self.meter.count(reply.tokens_in, reply.tokens_out)
        return reply

    def matcher(self) -> ImageMatcher:
        """SigLIP's image tower."""

        def build(name: str) -> ImageMatcher:
            from deixis.models.vision.siglip import SiglipImages

            return SiglipImages(name, self.device)

        return self.load("matcher", build)

    def matcher_text(self) -> TextEmbedder:
        """SigLIP's text tower."""

        def build(name: str) -> TextEmbedder:
            from deixis.models.vision.siglip import SiglipTexts

            return SiglipTexts(name, self.device)

        return self.load("matcher_text", build)

    def scorer(self) -> RegionText | None:
        """The CLIP-style checkpoint that judges crops, if the user has named one."""

        def build(name: str) -> RegionText:
            from deixis.models.vision.clip import ClipModel

            return ClipModel(name, self.device)

        return self.load("scorer", build) if self.config.scorer or self.holds("scorer") else None
