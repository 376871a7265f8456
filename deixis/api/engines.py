"""From Python's keywords to an engine, with the models of earlier calls still loaded."""

import os
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from deixis import notices
from deixis.agent.options import Setup
from deixis.api.keywords import checked
from deixis.config import Config

if TYPE_CHECKING:
    from deixis.agent.engine import Engine
    from deixis.models.encoders import Encoders

_models_in_use = threading.RLock()  # A user's detector may itself call Deixis.
_NAME_NO_MODEL = {
    "bands", "gsd", "bbox", "always_answer", "policy", "view", "outlines", "square_corners", "selection", "agent",
    "judging",
}  # fmt: skip


class _Turn:
    """Held while the shared models are in use. Meanwhile, options are named as Python has them."""

    def __init__(self) -> None:
        self._held: list[ExitStack] = []

    def __enter__(self) -> None:
        with ExitStack() as stack:
            stack.enter_context(_models_in_use)
            stack.enter_context(notices.wording(notices.as_keyword))
            self._held.append(stack.pop_all())

    def __exit__(self, *error: object) -> None:
        self._held.pop().close()


one_at_a_time = _Turn()


@lru_cache(maxsize=2)
def loaded(settings: str, cache_folder: str | None) -> "Encoders":
    """Models stay loaded for the next call that names the same ones. `segment` and `select` each keep a set."""
    from deixis.models.encoders import Encoders

    return Encoders.of(Config.model_validate_json(settings))


def encoders_for(config: Config, own: Mapping[str, Any] | None = None) -> "Encoders":
    """The models that some settings name, with the user's own objects in their roles."""
    from deixis.api.own_models import adapted
    from deixis.models.encoders import Encoders

    shared = loaded(config.model_dump_json(exclude=_NAME_NO_MODEL), os.environ.get("DEIXIS_CACHE"))
    roles: dict[str, Any] = {}
    models = shared.models.under(config).using(roles)
    roles |= adapted(own or {}, config, models.embed)
    return Encoders(models, shared.cache)


@notices.wording(notices.as_keyword)
def engine_for(keywords: Mapping[str, Any]) -> "Engine":
    """Check the keywords and read the files that they name. No model is loaded yet."""
    options, own = checked(keywords)
    setup = Setup.of(**options)
    return setup.engine(encoders_for(setup.config, own))
