"""Puts into words what the executor had to guess, or could not decide."""

from collections.abc import Iterator

import numpy as np

from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.scene import Scene
from deixis.selection.search import Choice

_EQUAL = 0.999


def doubts_about(choice: Choice, program: Node, scene: Scene) -> Iterator[str]:
    """A sentence for each thing that the user should know about a choice."""
    if not choice.chosen:
        return
    said = {
        getattr(node, name, "") for node in tree.walk(program) for name in ("place", "order", "relation", "attribute")
    }
    if choice.unmeasured:
        yield f"Whether an object is {' or '.join(choice.unmeasured)} could not be told, so that played no part."
    if postures := sorted(said.intersection(tree.POSTURES).difference(choice.unmeasured)):
        yield f"Who is {postures[0]} was guessed from the shape and the height of the boxes."
    if said & {"front", "back"}:
        yield from _about_depth(scene)
    if "tallest" in said and scene.view == "above":
        yield "Height cannot be measured from above, so the tallest is the one that spans most from top to bottom."
    yield from _about_ties(choice, program, scene)


def _about_depth(scene: Scene) -> Iterator[str]:
    if not scene.from_the_ground:
        yield (
            'From above, "in front of" and "behind" can only mean "beside", and the front is the foot of the picture.'
            + (" Give --view ground for a photograph." if scene.view is None else "")
        )
    elif scene.view is None:
        yield "The picture was taken for a view from the ground, where the front is lower. Give --view to settle that."


def _about_ties(choice: Choice, program: Node, scene: Scene) -> Iterator[str]:
    single = program.of if isinstance(program, tree.Take) and program.n == 1 else program
    equal = sum(chance >= _EQUAL * choice.ranking[0][1] for _, chance in choice.ranking)
    if choice.tied:
        yield f"It is a tie: {len(choice.tied)} objects have the same place in that order, so the choice is arbitrary."
    elif isinstance(single, tree.Select) and (count := np.sum(scene.named[single.noun] * scene.presence > 0.5)) > 1:
        yield f'{count} objects fit "{single.noun}", and the most prominent was chosen. Say which, or ask for all.'
    elif equal > 1 and not tree.is_group(program):
        yield f"It is a tie: {equal} objects fit the phrase equally well, so the choice is arbitrary."
