"""One query about a store's objects, and what can be done in it.

Everything that answers a query does so through these methods: the loop, the table of actions, a replay,
`deixis.select` and the benchmarks. Each leaves a step in the trace.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial

from deixis import grammar, notices
from deixis.agent.conversation import Conversation
from deixis.agent.finding.finder import Finder
from deixis.agent.finding.outliner import Outliner
from deixis.agent.finding.scene_builder import SceneBuilder
from deixis.agent.plan import Outcome, Plan
from deixis.agent.results.confidence import confidence, detection_chance, in_doubt
from deixis.agent.results.explaining import Explainer
from deixis.agent.values.scopes import picks
from deixis.arrays import Floats, Pixels
from deixis.detectors.protocol import Effort, Router
from deixis.errors import InputError
from deixis.imagery.areas import EVERYWHERE, Areas
from deixis.imagery.ground import NoScale, ground_of
from deixis.imagery.patch import Patch
from deixis.models.encoders import Encoders
from deixis.notices import warn
from deixis.objects.candidate import Candidate
from deixis.objects.pool import Pool
from deixis.objects.store import Store
from deixis.objects.verdicts import Verdict
from deixis.program import tree
from deixis.program.catalogue import Catalogue
from deixis.program.text import show
from deixis.program.tree import Node, Program
from deixis.review.judges import Judge
from deixis.review.teaching.teacher import Teacher
from deixis.selection import relax
from deixis.selection.doubts import doubts_about
from deixis.selection.scene import Scene
from deixis.selection.search import Choice, choose, closest_fit
from deixis.tools import mark
from deixis.trace import steps
from deixis.trace.recorder import Recorder
from deixis.trace.steps import Rung
from deixis.trace.wording import counted

_EACH = re.compile(r"\b(in|inside|within|on|for|of) (each|every)\b|\bper\b", re.IGNORECASE)
_RANKED = 20  # The trace lists this many of a program's likeliest candidates.


class Refused(InputError):
    """An action cannot be taken as things stand. The message says what to do instead."""


class Session:
    """Opening one loads no model and runs no policy.

    Attributes:
        ground: A function that gives the picture's scale, and raises `NoScale` if nobody has stated one.
        judge: The user's own, if there is one.
        catalogue: The user's layers, with their columns and values.
    """

    def __init__(
        self, store: Store, encoders: Encoders, router: Router, recorder: Recorder, gsd: float | None = None,
        areas: Areas = EVERYWHERE, *, judge: Judge | None = None, teacher: Teacher | None = None,
        catalogue: Catalogue = (),
    ) -> None:  # fmt: skip
        self.store, self.picture, self.judge, self.catalogue = store, store.picture, judge, catalogue
        self.encoders, self.models, self.recorder = encoders, encoders.models, recorder
        self.text, self.config = recorder.trace.text, encoders.models.config
        self.ground = cache(partial(ground_of, self.picture, self.config.gsd or grammar.stated_gsd(self.text) or gsd))
        self.pool = Pool()
        self.finder = Finder(router, store, self.pool, recorder, encoders, teacher or Teacher())
        self.conversation = Conversation(self.models, recorder)
        self.outliner = Outliner(encoders, store, self.pool)
        self.scenes = self._scene_builder(areas)
        self.explainer = Explainer(
            self.picture, self.ground, self.pool, self.outliner.drawn, self.recorder, self.finder.named
        )
        self._plan = Plan()
        self._choice: Choice | None = None
        self._on_opening, self._on_reading = list(recorder.warnings), list[str]()

    def _scene_builder(self, areas: Areas) -> SceneBuilder:
        return SceneBuilder(
            self.picture, self.ground, self.pool, self.finder, self.outliner, self.recorder, self.config, areas
        )

    @property
    def plan(self) -> Plan:
        """The program as it stands, and how it came about."""
        return self._plan

    @property
    def choice(self) -> Choice | None:
        """What the current program chose, or None if it has not been executed."""
        return self._choice

    @property
    def unused_words(self) -> list[str]:
        """The words that may have restricted the choice, but that neither the program nor a label accounts for."""
        program, routes = self._plan.question or self._plan.first, self.finder.routes
        nouns = [noun for noun in tree.nouns(program) if noun in routes] if program else []
        return [*self._plan.unused, *(word for noun in nouns for word in routes[noun].match.ignored)]

    def set_program(
        self, program: Program, by: str, unused: Sequence[str] = (), descriptive: Sequence[str] = ()
    ) -> None:
        """Take a newly compiled program. If it needs a scale that is not known, nothing changes."""
        self._check_scale(program)
        plan = Plan(by=by, unused=tuple(unused), descriptive=tuple(descriptive))
        self._choice = None
        self.recorder.add(steps.Compile(by=by, program=show(program), unused=[*unused], descriptive=[*descriptive]))
        if isinstance(program, tree.QuestionOperator):
            self._plan = replace(plan, question=program)
            return
        self._plan = replace(plan, program=program, first=program)
        if self._lacks_scale(program):
            self.revise(program, "the image has no scale")

    def resume(self, plan: Plan) -> None:
        """Take up the plan with which an earlier query ended."""
        if program := plan.question or plan.program:
            self.set_program(program, plan.by, plan.unused, plan.descriptive)
        self._plan = plan

    @contextmanager
    def reading(self) -> Iterator[None]:
        """The warnings of this block are about the phrase, and hold for as long as its program does."""
        with notices.collecting([]) as told:
            try:
                yield
            finally:
                self.recorder.warnings += [each for each in told if each not in self.recorder.warnings]
        self._on_reading = told

    def keep_warnings(self, told: Sequence[str]) -> None:
        """Repeat those that were raised when an earlier query read the picture."""
        self._on_opening += told
        self.recorder.warnings += [each for each in told if each not in self.recorder.warnings]

    def withdraw_warnings(self) -> None:
        """Remove those about the last answer, such as that of a tie. The next answer raises those that still hold."""
        lasting = {*self._on_opening, *self._on_reading, *self.finder.warnings}
        self.recorder.warnings[:] = [each for each in self.recorder.warnings if each in lasting]

    @contextmanager
    def rehearsing(self) -> Iterator[None]:
        """What the block works out leaves no step and no warning, and is worked out again for the answer."""
        scenes, choice, self.scenes = self.scenes, self._choice, self._scene_builder(self.scenes.areas)
        try:
            with self.recorder.muted(), notices.collecting([]), notices.unlogged():
                yield
        finally:
            self.scenes, self._choice = scenes, choice

    def revise(
        self,
        program: Node,
        change: str,
        *,
        rung: Rung = "revised",
        weakened: int = 0,
        unused: Sequence[str] | None = None,
    ) -> None:
        """Go on with a changed program, or with the same one after a change of circumstances.

        Args:
            weakened: How much of the phrase's meaning this gives up: 1 for a clause, and 2 for all but positions.
            unused: The words that the new program leaves out, if they are not the same as before.
        """
        self._check_scale(program)
        if self._lacks_scale(program):
            program = relax.without_metres(program)
            warn("No scale is known, so distances were read as near or far, and sizes as large or small.")
        plan = self._plan
        unused = plan.unused if unused is None else tuple(unused)
        self._plan = replace(plan, program=program, rung=rung, weakened=max(plan.weakened, weakened), unused=unused)
        self._choice = None
        self.recorder.add(steps.Revise(change=change, program=show(program)))

    def _check_scale(self, program: Program) -> None:
        """Raise `NoScale` for a program that needs metres, unless the nearest one without them may stand in for it."""
        may_approximate = self.config.always_answer or not self.picture.has_pixels
        if tree.needs_scale(program) and (isinstance(program, tree.QuestionOperator) or not may_approximate):
            self.ground()

    def _lacks_scale(self, program: Node) -> bool:
        if not self.picture.has_pixels:
            return relax.without_metres(program) != program
        try:
            return tree.needs_scale(program) and not self.ground()
        except NoScale:
            return True

    def detect(self, noun: str, effort: Effort = "normal") -> list[int]:
        """Find the candidates for a noun, and return their ids."""
        return self.finder.detect(noun, effort)

    def find_nouns(self, program: Program) -> None:
        """Detect each of a program's nouns. One that is not found is looked for once more, harder."""
        for noun in tree.nouns(program):
            if not self.detect(noun):
                self.detect(noun, "thorough")

    def scene(self, program: Node) -> Scene:
        """Search for a program's nouns, and give the candidates as the executor would see them."""
        if [id for noun in tree.targets(program) for id in self.detect(noun)]:
            for noun in tree.nouns(program):  # Without a target, detecting the anchors would be wasted work.
                self.detect(noun)
        return self.scenes.scene(program)

    def execute(self, part: Node | None = None) -> Choice:
        """Run the current program over the candidates, or else one `part` of a question."""
        if (program := part or self._plan.program) is None:
            raise Refused("There is no program yet; give one.")
        scene = self.scene(program)
        choice = closest_fit(program, scene) if self._plan.rung == "fields" else choose(program, scene)
        step = steps.Execute(
            program=show(program), chosen=list(choice.chosen), contexts=choice.contexts,
            ranking=[(id, round(chance, 4)) for id, chance in choice.ranking[:_RANKED]],
            stability=round(choice.stability, 4), unmeasured=list(choice.unmeasured),
        )  # fmt: skip
        if self.recorder.pictured:
            self.explainer.execution(step, program, scene, choice)
        self.recorder.add(step)
        zoned = part is None and (self.scenes.areas.zones is not None or self.each_anchor(program))
        if not (zoned and picks(program) and self._plan.rung != "fields"):  # Or each zone has doubts of its own.
            for doubt in doubts_about(choice, program, scene):
                warn(doubt)
        self._choice = choice
        return choice

    def each_anchor(self, program: Node) -> Node | None:
        """The parcels of a phrase such as "the largest house in each parcel"."""
        node = program
        while _EACH.search(self.text) and not isinstance(node, tree.Select):
            if isinstance(node, tree.Relate) and node.relation == "inside" and isinstance(node.anchor, tree.All):
                named = (self.pool[id] for noun in tree.targets(node.anchor) for id in self.finder.named(noun))
                return node.anchor if all(each.traits.final_outlines for each in named) else None
            node = node.of
        return None

    def chance_of(self, id: int) -> float:
        """The chance that a candidate is real."""
        objects = self.finder.classes.get(self.pool[id].label)
        standing = objects.objects.get(id) if objects else None
        chance = standing.candidate.chance if standing else self.pool.fixed_chances.get(id)
        return self.pool[id].score if chance is None else chance

    def likely(self, ids: Iterable[int]) -> list[int]:
        """Those of some candidates that are at least as likely real as not."""
        return [id for id in ids if self.chance_of(id) >= 0.5]

    def record(self, verdicts: Sequence[Verdict], action: steps.Change, change: str) -> None:
        """Add verdicts that were given together to the store, and honour them from here on."""
        self.store.record(verdicts)
        try:
            self._honour(steps.Correction(action=action, change=change))
        except BaseException:  # A model failed while they taught, or the call was cancelled.
            self.store.undo()
            raise

    def undo(self) -> int:
        """Take back the verdicts that were given last, in this query or an earlier one. Return how many they were."""
        if not (undone := self.store.undo()):
            raise Refused("There is no verdict to undo.")
        self._honour(steps.Correction(action="undo", change=f"took back {counted(len(undone), 'verdict')}"))
        return len(undone)

    def _honour(self, step: steps.Correction) -> None:
        self.finder.honour(step)
        self.outliner.forget()
        self.scenes, self._choice = self._scene_builder(self.scenes.areas), None

    def show_marks(self, ids: Sequence[int]) -> Pixels:
        """Number some candidates on the picture. New marks go from left to right, so that none hints at a rank."""
        pool = self.pool
        numbered = {pool.number(id): id for id in pool.left_to_right(ids)}
        image = mark.draw_marks(self.picture, {number: pool[id].xyxy for number, id in numbered.items()})
        self.recorder.add(steps.Mark(marks=numbered), image if self.recorder.pictured else None)
        return image

    def draw_box(self, xyxy: Floats, score: float, replaces: int | None = None) -> int:
        """Add a box that the VLM drew for the whole phrase, perhaps in place of another, and return its id."""
        label = tree.targets(self._plan.program)[0] if self._plan.program else tree.ANYTHING
        old = [] if replaces is None else [replaces]
        (id,) = self.finder.add([Candidate(label, xyxy, score, drawn=True)], label, self.models.name("vlm"), old)
        return id

    def record_measurement(self, question: Program, step: steps.Measurement) -> None:
        """Record one line of a question's working."""
        if self.recorder.pictured:
            self.explainer.measurement(step, question)
        self.recorder.add(step)

    def segment(self, ids: Sequence[int]) -> list[Patch]:
        """The masks of some candidates. No pixel is in two of them."""
        return self.outliner.apart(ids)

    def confidence(self, stability: float, chosen: Sequence[int] = ()) -> float:
        """The chance that an answer is right, given its objects and how firmly they were chosen."""
        program = self._plan.question or self._plan.program
        found = [[self.pool[id] for id in self.finder.named(noun)] for noun in (tree.nouns(program) if program else [])]
        detected = detection_chance(found, [self.pool[id] for id in chosen])
        return confidence(stability * detected, self._plan, self.unused_words, self.config.agent)

    def accept(self) -> Outcome:
        """Take what the current program chooses as the answer."""
        choice, program = self._choice or self.execute(), self._plan.program
        if not choice.chosen:
            return Outcome("none", reason="no candidate satisfies the program")
        if program and tree.is_group(program) and (doubtful := set(in_doubt(dict(choice.ranking), self.pool))):
            taken = len(doubtful.intersection(choice.chosen))
            warn(f"Some finds are doubtful. The answer takes {taken} of those and leaves out {len(doubtful) - taken}.")
        return Outcome(self._plan.rung, choice.chosen, self.confidence(choice.stability, choice.chosen))
