"""One query, and the actions that can be taken on it.

Everything that answers a query does so through these methods: the scripted policy, the model policy, a replay,
`deixis.select` and the benchmarks. Each action leaves a step in the trace.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from deixis import grammar
from deixis.agent.confidence import confidence, detection_chance, in_doubt
from deixis.agent.explaining import Explainer
from deixis.agent.finder import Finder
from deixis.agent.outliner import Outliner
from deixis.agent.plan import Outcome, Plan
from deixis.agent.pool import Candidate, Pool
from deixis.agent.scene_builder import SceneBuilder
from deixis.agent.verification import Marks, Verifier
from deixis.arrays import Floats, Pixels
from deixis.detectors.protocol import Effort, Router, Traits
from deixis.errors import InputError
from deixis.imagery.areas import EVERYWHERE, Areas
from deixis.imagery.ground import NoScale, ground_of
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.models.encoders import Encoders
from deixis.notices import warn
from deixis.program import tree
from deixis.program.text import show
from deixis.program.tree import Node, Program
from deixis.selection import relax
from deixis.selection.doubts import doubts_about
from deixis.selection.scene import Scene
from deixis.selection.search import Choice, choose, closest_fit
from deixis.tools import mark
from deixis.tools.steer import Click
from deixis.trace import steps
from deixis.trace.recorder import Recorder
from deixis.trace.steps import Rung
from deixis.trace.wording import counted

_RANKED = 20  # The trace lists this many of a program's likeliest candidates.
_ZOOM_SIDE = 512


class Refused(InputError):
    """An action cannot be taken as things stand. The message says what to do instead."""


class Session:
    """Opening one loads no model and runs no policy.

    Attributes:
        ground: A function that gives the picture's scale, and raises `NoScale` if nobody has stated one.
    """

    def __init__(
        self, picture: Picture, encoders: Encoders, router: Router, recorder: Recorder, gsd: float | None = None,
        areas: Areas = EVERYWHERE,
    ) -> None:  # fmt: skip
        self.picture, self.encoders, self.models, self.recorder = picture, encoders, encoders.models, recorder
        self.text, self.config = recorder.trace.text, encoders.models.config
        self.ground = cache(partial(ground_of, picture, self.config.gsd or grammar.stated_gsd(self.text) or gsd))
        self.pool = pool = Pool()
        self.finder = Finder(router, picture, pool, recorder)
        self.verifier = Verifier(encoders, picture, pool, recorder)
        self.outliner = Outliner(encoders, picture, pool)
        self.scenes = SceneBuilder(picture, self.ground, pool, self.finder, self.outliner, recorder, self.config, areas)
        self._explainer = Explainer(picture, self.ground, pool, self.outliner.drawn)
        self._plan = Plan()
        self._choice: Choice | None = None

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
        """The candidates as the executor would see them for a program."""
        return self.scenes.scene(program)

    def execute(self, part: Node | None = None) -> Choice:
        """Run the current program over the candidates, or else one `part` of a question."""
        if (program := part or self._plan.program) is None:
            raise Refused("There is no program yet; call set_program.")
        scene = self.scene(program)
        choice = closest_fit(program, scene) if self._plan.rung == "fields" else choose(program, scene)
        step = steps.Execute(
            program=show(program), chosen=list(choice.chosen), contexts=choice.contexts,
            ranking=[(id, round(chance, 4)) for id, chance in choice.ranking[:_RANKED]],
            stability=round(choice.stability, 4), unmeasured=list(choice.unmeasured),
        )  # fmt: skip
        if self.recorder.pictured:
            self._explainer.execution(step, program, scene, choice)
        self.recorder.add(step)
        for doubt in doubts_about(choice, program, scene):
            warn(doubt)
        self._choice = choice
        return choice

    def show_marks(self, ids: Sequence[int] = ()) -> Marks:
        """Number these candidates on the picture, or else the likeliest ones.

        New marks are numbered from left to right, so that a number gives no hint of a rank.
        """
        pool, active = self.pool, self.pool.active
        if not ids:
            ranked = [*self._choice.chosen, *(id for id, _ in self._choice.ranking)] if self._choice else []
            if not (ids := [id for id in (*ranked, *sorted(active)) if id in active]):
                raise Refused("There are no candidates to mark; call detect.")
        shown = list(dict.fromkeys(ids))[: self.config.agent.most_marks]
        for id in pool.left_to_right(shown):
            pool.number(id)
        numbered = {pool.number(id): id for id in shown}
        image = cache(partial(mark.draw_marks, self.picture, {n: pool[id].xyxy for n, id in numbered.items()}))
        self.recorder.add(steps.Mark(marks=numbered), image() if self.recorder.pictured else None)
        return Marks(numbered, image)

    def zoom(self, id: int) -> Pixels:
        """A close view of one candidate."""
        return mark.close_view(self.picture, self.pool[id].xyxy, _ZOOM_SIDE)

    def draw_box(self, xyxy: Floats, score: float, replaces: int | None = None) -> int:
        """Add a box that the VLM drew, perhaps in place of a candidate, and return its id."""
        old = None if replaces is None else self.pool[replaces]
        label = old.label if old else tree.targets(self._plan.program)[0] if self._plan.program else tree.ANYTHING
        box = Candidate(label, xyxy, score, drawn=True, unprompted=old is None or old.unprompted)
        (id,) = self.finder.add([box], label, self.models.name("vlm"), [] if replaces is None else [replaces])
        if replaces is not None:
            self.pool.succeed(replaces, id)
        return id

    def refine(self, xyxy: Floats, replaces: int | None = None) -> int | None:
        """Add a box that the VLM drew if it passes a second look. Return its id, or None if it does not pass."""
        label = tree.ANYTHING if replaces is None else self.pool[replaces].label
        belief = 0.5 if self.config.agent.verify == "off" else self.verifier.belief(xyxy, label)
        if belief is not None and belief >= 0.5:
            return self.draw_box(xyxy, belief, replaces)
        kept = [] if replaces is None else [replaces]
        self.recorder.add(steps.Verify(verdict="rejected", reason="the adjusted box failed verification", chosen=kept))
        return None

    def reject(self, ids: Sequence[int]) -> None:
        """Take candidates out of play by hand. They stay out if their noun is detected again."""
        self.pool.reject(ids)
        change = f"dropped {steps.listed_ids(list(ids))} by hand"
        self.recorder.add(steps.Correction(action="drop", change=change, replaces=list(ids)))
        self._choice = None

    def place(self, shape: Floats | Patch, noun: str, replaces: int | None = None, clicks: Sequence[Click] = ()) -> int:
        """Add an object by hand, and return its id. A box is outlined by SAM, and an outline is kept as it is.

        Args:
            replaces: The candidate whose place, label and mark it takes.
            clicks: Those that gave the outline, for the trace.
        """
        pool, outline = self.pool, shape if isinstance(shape, Patch) else None
        old = [] if replaces is None else [replaces]
        label = pool[old[0]].label if old else self.finder.label_for(noun)
        self.fix_chances()
        traits = Traits(complete=True, gives_chances=True, final_outlines=outline is not None)
        new = Candidate(label, shape.xyxy if isinstance(shape, Patch) else shape, 1.0, outline, traits)
        change = (
            f"redrew the {label} #{replaces} by hand, as #{len(pool)}"
            if old
            else f"added the {label} #{len(pool)} by hand"
        )
        step = steps.Correction(action="outline" if old else "add", change=change, replaces=old, points=list(clicks))
        (id,) = self.finder.enter([replace(new, columns=pool[old[0]].columns) if old else new], step)
        if old:
            pool.succeed(old[0], id)
        pool.fixed_chances[id], self._choice = 1.0, None
        return id

    def require(self, score: float) -> None:
        """Take every find that is at least this sure as real, and drop the rest. A second box on one stays doubted."""
        scene, pool = self._whole_scene(), self.pool
        trusting = scene.settings.model_copy(update={"doubt_score": 0.0})
        alone = replace(scene, settings=trusting, chances=None, fixed_chances=None).presence
        pool.fixed_chances |= {
            id: 1.0 if pool[id].traits.complete and pool[id].score == 1 else chance
            for id, chance in zip(scene.source.tolist(), alone.tolist(), strict=True)
        }
        pool.reject(unsure := [id for id in sorted(pool.active) if round(pool[id].score, 4) < score])
        change = f"set by hand how sure a find must be, to {score:g}, which dropped {counted(len(unsure), 'find')}"
        self.recorder.add(steps.Correction(action="threshold", change=change, replaces=unsure))
        self._choice = None

    def fix_chances(self) -> None:
        """Fix each candidate's chance of being real as it is now.

        That chance is relative to the best of its label, so dropping or adding one would otherwise change the others.
        """
        if self.pool.active - self.pool.fixed_chances.keys():
            scene = self._whole_scene()
            self.pool.fixed_chances |= dict(zip(scene.source.tolist(), scene.presence.tolist(), strict=True))

    def _whole_scene(self) -> Scene:
        return self.scene(tree.any_of([tree.Select(noun=noun) for noun in self.finder.routes]))

    def record_measurement(self, question: Program, step: steps.Measurement) -> None:
        """Record one line of a question's working."""
        if self.recorder.pictured:
            self._explainer.measurement(step, question)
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

    def accept(self, ids: Sequence[int] = ()) -> Outcome:
        """Verify what the current program chose, or these candidates instead. If they fail, nothing is chosen."""
        pool, program = self.pool, self._plan.program
        choice = self._choice or (self.execute() if program else Choice((), (), 0.0))
        executed = tuple(map(pool.successor, choice.chosen))
        if not (chosen := tuple(dict.fromkeys(ids)) or executed):
            raise Refused("Nothing is chosen; give marks, or execute a program that chooses something.")
        chances, stability = {pool.successor(id): chance for id, chance in choice.ranking}, choice.stability
        rung = "revised" if self._plan.rung == "program" and any(pool[id].drawn for id in chosen) else self._plan.rung
        if overruled := set(chosen) != set(executed):
            chances = {id: pool[id].score if pool[id].unprompted else chances.get(id, 0.0) for id in chosen}
            rung, stability = (
                "direct" if any(pool[id].unprompted for id in chosen) else "revised",
                min(chances.values()),
            )
        group = len(chosen) > 1 or (program is not None and tree.is_group(program))
        marks = self.show_marks([*chosen, *chances])
        chosen, sure = self.verifier.review(chosen, chances, marks, self.confidence(stability, chosen), group=group)
        if chosen and overruled and executed:
            warn("The model chose other objects than its program does.")
        elif chosen and group and not overruled and (doubtful := set(in_doubt(chances, pool))):
            taken = len(doubtful.intersection(chosen))
            warn(f"Some finds are doubtful. The answer takes {taken} of those and leaves out {len(doubtful) - taken}.")
        return Outcome(rung, chosen, sure, "" if chosen else "what the program chose failed verification")
