"""Ways of choosing among one pool of candidates, for comparison side by side."""

import numpy as np

from deixis.agent.plan import Outcome
from deixis.agent.session import Session
from deixis.benchmarks.boxes import geoselect_baseline
from deixis.errors import InputError
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection import relax
from deixis.selection.scene import Scene
from deixis.selection.search import Method, choose, closest_fit

_METHODS: dict[str, Method] = {"program": "ranking", "search": "search", "sampling": "sampling"}
WITHOUT_PIXELS = (*_METHODS, "fields", "confidence", "geoselect", "oracle")
WITH_PIXELS = (*WITHOUT_PIXELS, "region-text", "direct")


def parse_selectors(text: str | None, known: tuple[str, ...]) -> tuple[str, ...]:
    """The names in a comma-separated list. `all` is every one that needs no capable VLM."""
    names = [name.strip().lower() for name in (text or "").split(",") if name.strip()]
    if names == ["all"]:
        return tuple(name for name in known if name != "direct")
    if unknown := [name for name in names if name not in known]:
        raise InputError(f'There is no selector "{unknown[0]}" here; use all, or some of {", ".join(known)}.')
    return tuple(dict.fromkeys(names))


def among_targets(program: Node, scene: Scene) -> list[int]:
    """The candidates that the target noun names, surest first."""
    return list(scene.source[np.max([scene.named[noun] for noun in tree.targets(program)], axis=0) > 0].tolist())


def by_geometry(name: str, session: Session, outcome: Outcome) -> tuple[int, ...]:
    """The choice of a selector that needs neither a model nor the truth, among the candidates of a finished query.

    The three ways of weighing doubt are compared on the program that answered, and the others on the first program.
    """
    if (program := session.plan.first) is None or session.plan.program is None:
        return ()
    if name in _METHODS:
        if outcome.rung not in ("program", "revised"):
            return outcome.chosen
        return choose(session.plan.program, session.scene(session.plan.program), _METHODS[name]).chosen
    if not session.picture.has_pixels or tree.needs_scale(program):
        program = relax.without_metres(program)
    scene = session.scene(program)
    if name == "fields":
        return closest_fit(relax.as_guess(program, scene), scene).chosen
    if name == "geoselect":
        return geoselect_baseline.baseline(program, scene)
    return tuple(among_targets(program, scene)[: None if tree.is_group(program) else 1])
