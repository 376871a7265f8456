"""What tells candidates apart where the words do not: how sure, how large and how central each one is."""

import numpy as np

from deixis.geometry import areas, bump, centres, length
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.fields import Cue, Degree
from deixis.selection.scene import Scene

_TIE_BREAK = 0.1


def _chain(node: Node) -> list[Node]:
    """The operators that narrow the target itself, leaving out those of its anchors."""
    return [node] if isinstance(node, tree.Select) else [node, *_chain(node.of)]


def _is_size(node: Node) -> bool:
    return isinstance(node, tree.Is) and node.attribute in tree.SIZES


def only_sized(program: Node) -> set[Node]:
    """The size words that are all there is to tell an object by, as in "the small ship". They act as orders."""
    tops = [
        program,
        *(child for node in tree.walk(program) for name, child in tree.children(node).items() if name != "of"),
    ]
    chains = (_chain(top) for top in tops if not isinstance(top, tree.QuestionOperator))
    narrowing = (
        [node for node in chain if not isinstance(node, tree.Select | tree.Take | tree.Or | tree.Not)]
        for chain in chains
    )
    return {nodes[0] for nodes in narrowing if len(nodes) == 1 and _is_size(nodes[0])}


def prior(program: Node, scene: Scene) -> Degree:
    """People mean large, central things most often. Where words say more, that only settles a near tie."""
    settings, chain, everyone = scene.settings, _chain(program), np.ones(len(scene))
    if any(map(_is_size, chain)):
        return Degree(everyone, everyone)
    size, away = areas(scene.unit) ** settings.area_power, length(centres(scene.unit) - 0.5)
    fit = size * (central := bump(away / settings.prominence_width))
    peers = np.max([scene.named[noun] for noun in tree.targets(program)], axis=0) > 0
    fit = np.minimum(fit / fit[peers].max(initial=1e-300), 1)
    if any(isinstance(node, tree.At | tree.Is | tree.Relational) for node in chain):
        fit = np.minimum(fit / settings.prominence_floor, 1) * fit**_TIE_BREAK

    def cues() -> list[Cue]:
        lines = np.hstack([centres(scene.xyxy), np.tile(np.divide(scene.size_wh, 2), (len(scene), 1))])
        return [
            Cue("box's area", "px2", areas(scene.xyxy), size, more=True),
            Cue("distance from the centre (as a share of the frame)", "%", 100 * away, central, lines=lines),
        ]

    return Degree(everyone, fit, cues)
