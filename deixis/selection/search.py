"""Chooses a program's answer, and measures how well it survives doubt about the candidates.

The tree search decides one doubtful candidate a level: real or not. A rollout draws the rest by
their presence and runs the program there. Visits go where the answer still varies, and values are
backed up weighted by each branch's probability, so the root estimates how often each candidate wins.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from deixis.arrays import Floats
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.applied import Applied
from deixis.selection.executor import SATISFIED, Executor
from deixis.selection.scene import Scene

Method = Literal["ranking", "search", "sampling"]
_WAVE = 16  # Contexts run together.
_CERTAIN = 0.02


@dataclass(frozen=True)
class Choice:
    """A program's answer. Indices are into the list that the scene was built from.

    Attributes:
        chosen: The answer, best first; empty if the program is not satisfied.
        ranking: Every candidate with a chance, best first, with that chance.
        stability: How often the answer stays the answer over the contexts.
        tied: Candidates that an order cannot tell apart, where it took only some of them.
        unmet: Each colour or shape that no candidate has, with how many candidates there were.
        applied: The executor's record of the run, over the `scene`.
    """

    chosen: tuple[int, ...]
    ranking: tuple[tuple[int, float], ...]
    stability: float
    contexts: int = 1
    unmeasured: tuple[str, ...] = ()
    tied: tuple[int, ...] = ()
    unmet: tuple[tuple[tree.Is, int], ...] = ()
    applied: Applied | None = field(default=None, repr=False, compare=False)
    scene: Scene | None = field(default=None, repr=False, compare=False)


@dataclass
class _Branch:
    visits: int = 0
    children: dict[bool, "_Branch"] = field(default_factory=dict)
    total: Floats | float = 0.0
    squares: float = 0.0
    seen: int = 0

    def deviation(self) -> float:
        """How much the outcomes below here differ."""
        mean = np.asarray(self.total) / max(self.seen, 1)
        return float(np.sqrt(max(self.squares / max(self.seen, 1) - float((mean * mean).sum()), 0.0)))

    def value(self, chances: Floats) -> Floats:
        """The mean outcome: by probability where both branches are known, else by visits."""
        if len(self.children) < 2:
            return np.asarray(self.total / self.seen)
        real, absent = (self.children[choice].value(chances[1:]) for choice in (True, False))
        return np.asarray(chances[0] * real + (1 - chances[0]) * absent)


def choose(program: Node, scene: Scene, method: Method | None = None) -> Choice:
    """Run a program and pick its answer."""
    if not len(scene):
        return Choice((), (), 0.0)
    settings, executor, group = scene.settings, Executor(program, scene), tree.is_group(program)
    method = method or settings.method

    def outcome(value: Applied) -> Floats:
        if group:
            return value.member
        sharp = (value.score / np.maximum(value.score.max(axis=1, keepdims=True), 1e-300)) ** settings.sharpness
        satisfied = np.minimum(value.member.max(axis=1, keepdims=True) / SATISFIED, 1)
        return np.asarray(sharp / np.maximum(sharp.sum(axis=1, keepdims=True), 1e-300) * np.maximum(satisfied, 1e-6))

    plain = executor.run(program, scene.presence[None])
    chance, contexts = outcome(plain)[0], 1
    tied = np.unique(np.concatenate([np.empty(0, int), *executor.ties]))
    involved = np.max([scene.named[noun] for noun in tree.nouns(program)], axis=0) > 0
    doubtful = np.flatnonzero(involved & (np.abs(scene.presence - 0.5) < 0.5 - _CERTAIN))
    if method != "ranking" and len(doubtful):
        stake = scene.presence * (1 - scene.presence) * (chance + 0.1)
        doubtful = doubtful[np.argsort(-stake[doubtful], kind="stable")]

        def play(decided: Floats) -> Floats:
            real = np.tile(scene.presence, (len(decided), 1))
            real[:, doubtful] = decided
            return outcome(executor.run(program, real))

        explore = _tree_search if method == "search" else _sample
        chance, contexts = explore(
            scene.presence[doubtful], play, settings.contexts, np.random.default_rng(settings.seed)
        )

    score, member = plain.score[0], plain.member[0]
    order = np.lexsort((-score, -chance))
    order = order[score[order] > 0]
    if group:
        chosen = np.flatnonzero(member >= 0.5)
        chosen = chosen[np.argsort(-score[chosen], kind="stable")]
        stability = chance[chosen].sum() / max(len(chosen) + np.delete(chance, chosen).sum(), 1e-9)
        if isinstance(program, tree.Take | tree.First):
            stability *= min(len(chosen) / program.n, 1)
    else:
        chosen = order[:1] if member.max() >= SATISFIED else order[:0]
        stability = chance[chosen].sum()
    ranking = tuple(zip(scene.source[order].tolist(), chance[order].tolist(), strict=True))
    unmeasured = tuple(sorted(executor.unmeasured))
    stability = float(stability) / max(len(tied), 1)
    return Choice(
        tuple(scene.source[chosen].tolist()),
        ranking,
        stability,
        contexts,
        unmeasured,
        tuple(scene.source[tied].tolist()),
        tuple(executor.unmet.items()),
        plain,
        scene,
    )


def _sample(
    chances: Floats, play: Callable[[Floats], Floats], budget: int, rng: np.random.Generator
) -> tuple[Floats, int]:
    waves = (min(_WAVE, budget - start) for start in range(0, budget, _WAVE))
    total = sum(play((rng.random((size, len(chances))) < chances) * 1.0).sum(axis=0) for size in waves)
    return np.asarray(total) / budget, budget


def _tree_search(
    chances: Floats, play: Callable[[Floats], Floats], budget: int, rng: np.random.Generator
) -> tuple[Floats, int]:
    if len(chances) <= np.log2(budget):  # The whole tree fits in the budget.
        leaves = (np.arange(2 ** len(chances))[:, None] >> np.arange(len(chances))) & 1
        return np.where(leaves, chances, 1 - chances).prod(axis=1) @ play(leaves * 1.0), len(leaves)
    root = _Branch()
    for start in range(0, budget, _WAVE):
        contexts = rng.random((min(_WAVE, budget - start), len(chances))) < chances
        deviations: dict[int, float] = {}
        paths = [_descend(root, chances, context, deviations) for context in contexts]
        for path, result in zip(paths, play(contexts * 1.0), strict=True):
            square = float(result @ result)
            for branch in path:
                branch.total, branch.squares, branch.seen = (
                    branch.total + result,
                    branch.squares + square,
                    branch.seen + 1,
                )
    return root.value(chances), budget


def _descend(root: _Branch, chances: Floats, context: np.ndarray, deviations: dict[int, float]) -> list[_Branch]:
    """Walk to a new branch, writing the decisions on the way over the rollout's random ones."""
    path = [root]
    for level, chance in enumerate(chances.tolist()):
        here = path[-1]
        if not here.visits:
            break
        need = {}
        for choice, probability in ((True, chance), (False, 1 - chance)):
            child = here.children.get(choice) or _Branch()
            if child.seen > 1 and id(child) not in deviations:
                deviations[id(child)] = child.deviation()
            bound = (deviations[id(child)] if child.seen > 1 else 0.0) + 1 / (1 + child.visits) ** 0.5
            need[choice] = probability * bound / (1 + child.visits)
        context[level] = decision = need[True] >= need[False]
        path.append(here.children.setdefault(decision, _Branch()))
    for branch in path:
        branch.visits += 1
    return path


def closest_fit(program: Node, scene: Scene) -> Choice:
    """The candidate that a program ranks first, whether or not it satisfies the program."""
    choice = choose(program, scene, "ranking")
    first, chance = tuple(index for index, _ in choice.ranking[:1]), choice.ranking[0][1] if choice.ranking else 0.0
    return Choice(first, choice.ranking, chance, applied=choice.applied, scene=scene)
