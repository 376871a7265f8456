"""One query's state, and the tools as both policies call them. Each call leaves a step."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import get_args

import supervision as sv

from deixis.agent.metric_operators import Settler
from deixis.arrays import Floats, Pixels
from deixis.detectors import candidates
from deixis.detectors.routing import Detectors, Route
from deixis.geometry import iou
from deixis.grammar import stated_gsd
from deixis.imagery.ground import Ground, ground_of
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models.protocols import Effort, Reply, Request
from deixis.models.stack import Stack
from deixis.program import tree
from deixis.program.text import show
from deixis.program.tree import Node, Program, Question
from deixis.selection.explain import explain
from deixis.selection.resolve import Rung
from deixis.selection.scene import Scene
from deixis.selection.search import Choice, choose
from deixis.tools import locate, mark, scene, segment
from deixis.trace import steps
from deixis.trace.recorder import Recorder
from deixis.vocabulary.labels import Match

_RANKED = 20
_EFFORTS = get_args(Effort)


@dataclass(frozen=True)
class Outcome:
    """How a policy or a rung ended. With nothing chosen, `reason` says why."""

    rung: Rung
    chosen: tuple[int, ...] = ()
    confidence: float = 0.0
    reason: str = ""
    answer: int | float | str | None = None
    unit: str | None = None


class Session:
    """Candidates are only ever added to the pool, so an id means one thing throughout."""

    def __init__(self, picture: Picture, text: str, stack: Stack, detectors: Detectors, recorder: Recorder) -> None:
        self.picture, self.text, self.stack, self.recorder = picture, text, stack, recorder
        self.config, self._detectors = stack.config, detectors
        self.pool = candidates.make([], [], [])
        self.gsd: float | None = None  # As a data set states it.
        self.active: set[int] = set()  # Those neither replaced by a later search nor rejected.
        self.rejected: set[int] = set()
        self.routes: dict[str, Route] = {}
        self.numbers: dict[int, int] = {}
        self.question: Question | None = None
        self.program: Node | None = None
        self.compiled: Node | None = None  # The first program, before any revision.
        self.by = ""  # Who compiled it.
        self.outcome: Outcome | None = None
        self.drawn: set[int] = set()  # Boxes that the VLM drew,
        self.unprompted: set[int] = set()  # and of those, the ones that correct no detector's.
        self._successors: dict[int, int] = {}
        self.unused: list[str] = []
        self.descriptive: list[str] = []
        self.last: Choice | None = None
        self._searched: dict[str, tuple[Effort, list[int]]] = {}
        self._outlines: dict[int, Patch] = {}
        self._rough: dict[int, Patch] = {}
        self._told_of_skip = False
        self.exact: set[int] = set()  # Those whose outline is final: land cover, and pieces cut from others.
        self.settler = Settler(self)

    @cached_property
    def ground(self) -> Ground:
        """The picture's scale. Raises `NoScale` if nobody has stated one."""
        return ground_of(self.picture, self.config.gsd or stated_gsd(self.text) or self.gsd)

    def ask(self, purpose: str, request: Request) -> Reply:
        """Ask the VLM, or the compiler if that is the purpose."""
        role = (self.stack.compiler_role or "vlm") if purpose == "compile" else "vlm"
        reply, told = self.stack.ask(request, role), request.messages[-1]
        said = " ".join([reply.text, *(f"{call.name} {call.arguments}" for call in reply.calls)]).strip()
        tokens = {"tokens_in": reply.tokens_in, "tokens_out": reply.tokens_out}
        self.recorder.add(
            steps.Ask(purpose=purpose, model=self.stack.name(role), prompt=told.text, reply=said, **tokens), told.image
        )
        return reply

    @property
    def convention(self) -> str:
        """How the VLM writes boxes."""
        return locate.convention_of(self.config.chat.boxes, self.stack.name("vlm"))

    def set_program(
        self, program: Program, by: str, unused: Sequence[str] = (), descriptive: Sequence[str] = ()
    ) -> None:
        """Take a newly compiled program."""
        if isinstance(program, tree.QuestionOperator):
            self.question, self.by = program, by
        else:
            self.program, self.compiled, self.by = program, program, by
        self.unused, self.descriptive = list(unused), list(descriptive)
        self.recorder.add(steps.Compile(by=by, program=show(program), unused=self.unused, descriptive=self.descriptive))

    def revise(self, program: Node, change: str) -> None:
        """Take a changed program, or note a change of circumstances."""
        self.program = program
        self.recorder.add(steps.Revise(change=change, program=show(program)))

    def detect(self, noun: str, effort: Effort = "normal") -> list[int]:
        """The ids of a noun's candidates, searching for the labels that have not had this much effort."""
        first = noun not in self.routes
        if first:
            self.routes[noun] = self._detectors.route(noun, self.picture)
            if self.stack.skipped and self.routes[noun].detector.name == "proposals" and not self._told_of_skip:
                self._told_of_skip = True
                self.recorder.add(steps.Note(text=self.stack.skipped))
            self.unused += self.routes[noun].match.ignored
        route = self.routes[noun]
        labels = [
            label
            for label in route.match.labels
            if label not in self._searched
            or (not route.exhaustive and _EFFORTS.index(effort) > _EFFORTS.index(self._searched[label][0]))
        ]
        if labels or first:
            found = (
                self._detectors.detect(route.detector, self.picture, labels, effort)
                if labels
                else candidates.make([], [], [])
            )
            earlier = [id for label in labels for id in self._searched.get(label, ("normal", []))[1]]
            ids = self.add(found, noun, route.detector.name, route.match, effort, earlier, exact=route.exact)
            named = candidates.labels_of(found)
            self._searched |= {
                label: (effort, [id for id, name in zip(ids, named, strict=True) if name == label]) for label in labels
            }
        return self.named(noun)

    def add(
        self,
        found: sv.Detections,
        noun: str,
        by: str,
        match: Match,
        effort: str = "normal",
        replaces: Sequence[int] = (),
        exact: bool = False,
    ) -> list[int]:
        """Put candidates in the pool. One that was rejected before stays rejected."""
        ids = list(range(len(self.pool), len(self.pool) + len(found)))
        refused = self.pool.xyxy[sorted(self.rejected) if replaces else []]
        again = iou(found.xyxy[:, None], refused).max(axis=1, initial=0) > 0.8
        self.pool = candidates.merge([self.pool, found])
        self.active = self.active - set(replaces) | {id for id, seen in zip(ids, again, strict=True) if not seen}
        rows = zip(
            ids,
            candidates.labels_of(found),
            found.xyxy.round(1).tolist(),
            candidates.scores_of(found).round(4).tolist(),
            strict=True,
        )
        listed = [steps.Candidate(id=id, label=label, xyxy=xyxy, score=score) for id, label, xyxy, score in rows]
        self.exact.update(ids if exact else ())
        about = {"noun": noun, "detector": by, "labels": match.labels, "effort": effort, "replaces": list(replaces)}
        self.recorder.add(steps.Detect.model_validate(about | {"candidates": listed, "exact": exact}))
        return ids

    def add_drawn(self, xyxy: Floats, score: float, replaces: int | None = None) -> int:
        """Put in the pool a box that the VLM drew, perhaps in place of a candidate."""
        wanted = tree.targets(self.program)[0] if self.program else tree.ANYTHING
        label = wanted if replaces is None else self.label(replaces)
        earlier = [] if replaces is None else [replaces]
        found = candidates.make([xyxy.tolist()], [score], [label])
        (id,) = self.add(found, label, self.stack.name("vlm"), Match({label: 1.0}), replaces=earlier)
        self.drawn.add(id)
        if replaces is None or replaces in self.unprompted:
            self.unprompted.add(id)
        if replaces is not None:
            self._successors[replaces], self.numbers[id] = id, self.number(replaces)
        return id

    def successor(self, id: int) -> int:
        """The candidate that has taken this one's place, or itself."""
        return self.successor(self._successors[id]) if id in self._successors else id

    def number(self, id: int) -> int:
        """A candidate's mark, which it keeps from the first time that it is shown."""
        return self.numbers.setdefault(id, max(self.numbers.values(), default=0) + 1)

    def label(self, id: int) -> str:
        """A candidate's label."""
        return str(self.pool.data["class_name"][id])

    def named(self, noun: str) -> list[int]:
        """The active candidates that a noun names."""
        labels = self.routes[noun].match.labels if noun in self.routes else {}
        return [id for id in sorted(self.active) if self.label(id) in labels]

    def reject(self, ids: Iterable[int]) -> None:
        """Take candidates out of play."""
        self.rejected.update(ids)
        self.active -= self.rejected

    def scene(self, program: Node) -> Scene:
        """The candidates that a program needs, detected and, for colours and shapes, outlined."""
        wanted = tree.targets(program)
        for noun in wanted:
            self.detect(noun)
        if any(self.named(noun) for noun in wanted):  # Without a target, anchors would be wasted work.
            for noun in tree.nouns(program):
                self.detect(noun)
        patches = candidates.patches_of(self.pool)
        bare = sorted(
            {id for noun in scene.measured_nouns(program) for id in self.named(noun) if not patches[id]}
            - self._rough.keys()
        )
        if 1 < len(bare) <= self.config.segmentation.most_measured:
            rough = segment.outline(
                self.stack.encoders, self.picture, self.pool.xyxy[bare], self.config.segmentation, zoom=32
            )
            self._rough |= dict(zip(bare, rough, strict=True))
        matches = {noun: self.routes[noun].match if noun in self.routes else Match({}) for noun in tree.nouns(program)}
        settled, settings = self.settler.settle(program), self.config.selection
        return scene.scene_of(self.picture, self.pool, self.active, matches, self._rough, settings, self.exact, settled)

    def execute(self, program: Node) -> Choice:
        """Run a program over the pool."""
        return self.record(program, scene := self.scene(program), choose(program, scene))

    def record(self, program: Node, scene: Scene, choice: Choice) -> Choice:
        """Note what a program chose."""
        ranking = [(id, round(chance, 4)) for id, chance in choice.ranking[:_RANKED]]
        step = steps.Execute(
            program=show(program), chosen=list(choice.chosen), ranking=ranking, contexts=choice.contexts,
            stability=round(choice.stability, 4), unmeasured=list(choice.unmeasured),
        )  # fmt: skip
        if self.recorder.pictured:
            step.nodes = [steps.NodeScores(scores=scores, field=field) for scores, field in explain(program, scene)]
        self.recorder.add(step)
        self.last = choice
        return choice

    def mark(self, ids: Sequence[int]) -> tuple[Callable[[], Pixels], dict[int, int]]:
        """Draw the first few candidates. New ones are numbered left to right, so a number hints at no rank."""
        shown = list(dict.fromkeys(ids))[: self.config.agent.most_marks]
        for id in sorted(shown, key=lambda id: self.pool.xyxy[id].tolist()):
            self.number(id)
        marks = {self.numbers[id]: id for id in shown}
        boxes = {number: self.pool.xyxy[id] for number, id in marks.items()}
        image = cache(lambda: mark.draw_marks(self.picture, boxes))  # Drawn only for a VLM or a trace to see.
        self.recorder.add(steps.Mark(marks=marks), image() if self.recorder.pictured else None)
        return image, marks

    def outline(self, ids: Sequence[int]) -> list[Patch]:
        """The candidates' masks. SAM draws each that is not final, unless there are many and they have one."""
        drawn, settings = candidates.patches_of(self.pool), self.config.segmentation
        for id in ids:
            if (patch := drawn[id]) and (id in self.exact or len(ids) > settings.most_zoomed):
                self._outlines.setdefault(id, patch)
        if new := [id for id in dict.fromkeys(ids) if id not in self._outlines]:
            hints = [drawn[id] for id in new]
            patches = segment.outline(self.stack.encoders, self.picture, self.pool.xyxy[new], settings, hints)
            self._outlines |= dict(zip(new, patches, strict=True))
        return [self._outlines[id] for id in ids]

    @property
    def understood(self) -> float:
        """What a confidence is multiplied by, for the words that played no part in the program."""
        return self.config.agent.understood(len(self.unused), len(self.descriptive))
