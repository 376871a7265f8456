"""Puts into words what the executor had to guess, or could not decide."""

from collections.abc import Iterator

import numpy as np

from deixis.notices import Notice, Option
from deixis.program import tree
from deixis.program.english import plural
from deixis.program.tree import Node
from deixis.selection.scene import Scene
from deixis.selection.search import Choice

EQUAL = 0.999  # Candidates whose chances are this close fit equally well.
_CLOSE = 0.25  # A rival is close if it has this share of the winner's chance.
SURE = 0.9  # A find with less chance than this of being real is doubtful.


def doubts_about(choice: Choice, program: Node, scene: Scene) -> Iterator[str]:
    """A sentence for each thing that the user should know about a choice."""
    if not choice.chosen or choice.applied is None:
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
    for node, count in choice.unmet:
        noun = " or ".join(tree.targets(node))
        start = f"The only {noun} is not" if count == 1 else f"None of the {count:,} {plural(noun)} is"
        if not tree.is_group(program) or node not in [each.node for each in choice.applied.walk()]:
            yield f"{start} {node.attribute}, as far as the picture shows."
    yield from _about_ties(choice, program, scene)


def _doubtful_in_order(choice: Choice, scene: Scene) -> int | None:
    """The scene's index of a find whose doubt makes another candidate almost as likely to be the n-th."""
    applied, chances = choice.applied, [chance for _, chance in choice.ranking[:2]]
    if not applied or not isinstance(applied.node, tree.Nth) or not applied.counting:
        return None
    if len(chances) < 2 or chances[1] < _CLOSE * chances[0]:
        return None
    keys, counted = applied.counting.keys, applied.counting.counted
    reach = keys[np.isin(scene.source, [id for id, _ in choice.ranking[:2]])].max()
    doubt = np.minimum(scene.presence, 1 - scene.presence) * (keys <= reach) * (counted > 1 - SURE)
    return int(doubt.argmax()) if doubt.max() > 1 - SURE else None


def _about_depth(scene: Scene) -> Iterator[str]:
    if not scene.from_the_ground:
        yield Notice(
            'From above, "in front of" and "behind" can only mean "beside", and the front is the foot of the picture.',
            *((" Give ", Option("view", "ground"), " for a photograph.") if scene.view is None else ()),
        )
    elif scene.view is None:
        yield Notice(
            "The picture was taken for a view from the ground, where the front is lower. Give ", Option("view"),
            " to settle that.",
        )  # fmt: skip


def _about_ties(choice: Choice, program: Node, scene: Scene) -> Iterator[str]:
    single = program.of if isinstance(program, tree.Take) and program.n == 1 else program
    equal = sum(chance >= EQUAL * choice.ranking[0][1] for _, chance in choice.ranking)
    if choice.tied:
        yield f"It is a tie: {len(choice.tied)} objects have the same place in that order, so the choice is arbitrary."
    elif (doubtful := _doubtful_in_order(choice, scene)) is not None:
        yield (
            f"The choice rests on a doubtful find, with a score of {scene.scores[doubtful]:.2f}: "
            "which object comes at that place in the order depends on whether it is real."
        )
    elif isinstance(single, tree.Select) and (count := np.sum(scene.named[single.noun] * scene.presence > 0.5)) > 1:
        yield f'{count} objects fit "{single.noun}", and the most prominent was chosen. Say which, or ask for all.'
    elif equal > 1 and not tree.is_group(program):
        yield f"It is a tie: {equal} objects fit the phrase equally well, so the choice is arbitrary."
