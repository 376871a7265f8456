"""The ladder where there are only boxes: nothing to detect again and nobody to ask."""

from dataclasses import dataclass
from typing import Literal

from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.relax import fields_only, may_guess, without_anchors, without_metres
from deixis.selection.scene import Scene
from deixis.selection.search import Choice, Method, choose

Rung = Literal["program", "revised", "fields", "direct", "none"]


@dataclass(frozen=True)
class Resolution:
    """The rung that answered, the program it ran and what that chose."""

    rung: Rung
    program: Node
    choice: Choice


def missing_nouns(program: Node, scene: Scene) -> list[str]:
    """The program's nouns that name no candidate."""
    return [noun for noun in tree.nouns(program) if not scene.named[noun].any()]


def best_guess(program: Node, scene: Scene) -> Resolution:
    """The candidate that the program's fields like best, whether or not it satisfies them."""
    soft = fields_only(without_anchors(without_metres(program), missing_nouns(program, scene)))
    ranking = choose(soft, scene, "ranking").ranking
    chosen = tuple(index for index, _ in ranking[:1])
    return Resolution("fields" if chosen else "none", soft, Choice(chosen, ranking, ranking[0][1] if ranking else 0.0))


def resolve(program: Node, scene: Scene, method: Method | None = None) -> Resolution:
    """Run the program; failing that, without its clauses about absent things; failing that, its fields."""
    missing = missing_nouns(program, scene)
    unmeasured = program if scene.settled else without_metres(program)
    relaxed = unmeasured if tree.is_group(program) else without_anchors(unmeasured, missing)
    attempts: dict[Node, Rung] = {relaxed: "revised", unmeasured: "revised", program: "program"}
    for attempt in dict.fromkeys([unmeasured, relaxed]):
        if (choice := choose(attempt, scene, method)).chosen:
            return Resolution(attempts[attempt], attempt, choice)
    return best_guess(program, scene) if may_guess(unmeasured, exhaustive=True) else Resolution("none", program, choice)
