"""Ways of choosing among one pool of candidates, for comparison side by side."""

import numpy as np

from deixis.benchmarks import geoselect_baseline
from deixis.errors import InputError
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.resolve import best_guess, resolve
from deixis.selection.scene import Scene
from deixis.selection.search import Method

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


def by_geometry(name: str, program: Node, scene: Scene) -> tuple[int, ...]:
    """The choice of a selector that needs neither pixels nor the truth."""
    if name in _METHODS:
        return resolve(program, scene, _METHODS[name]).choice.chosen
    if name == "fields":
        return best_guess(program, scene).choice.chosen
    if name == "geoselect":
        return geoselect_baseline.baseline(program, scene)
    return tuple(among_targets(program, scene)[: None if tree.is_group(program) else 1])
