"""The typed records of a run. The terminal, `trace.json` and the page are all made from these.

They are a stored format: a field may be added with a default, but none may change its meaning.
"""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, Field

from deixis.program.english import unit_name
from deixis.trace.wording import amount, counted

Rung = Literal["program", "revised", "fields", "direct", "none"]
"""The rungs of the ladder, from the most trusted to the least."""
Change = Literal["drop", "keep", "add", "outline", "threshold", "review", "recall", "undo"]
"""What changed the candidates: an edit, a sheet's reply, verdicts of earlier queries, or their being taken back."""
CUT = "cutting"  # The `detector` of pieces that were cut from other candidates.


class RecordedCandidate(BaseModel):
    """A detected object. Its `id` holds for the whole trace."""

    id: int
    label: str
    xyxy: tuple[float, float, float, float]
    score: float
    shape: str | None = None  # The user's own geometry, as WKT in the picture's pixels.
    kept: bool = False  # That shape is the outline, and is never drawn again.


class PackedGrid(BaseModel):
    """Values from 0 to 1 over the whole picture, row by row, two hex digits a cell."""

    columns: int
    cells: str


class Record(BaseModel):
    """What every step has: the time since the one before, and perhaps an image beside the trace."""

    seconds: float = 0.0
    image: str | None = None


def listed_ids(ids: list[int], most: int = 8) -> str:
    """Such as "#1, #4 and 12 more"."""
    return ", ".join(f"#{id}" for id in ids[:most]) + (f" and {len(ids) - most} more" if len(ids) > most else "")


class Compile(Record):
    """A program, and the words that it leaves out."""

    kind: Literal["compile"] = "compile"
    by: str
    program: str
    unused: list[str] = []
    descriptive: list[str] = []

    def summary(self) -> str:
        """One line for a person."""
        return self.program + (f"  (not used: {' '.join(self.unused)})" if self.unused else "")


class Detect(Record):
    """The candidates for one noun, and the ids of the earlier ones that they replace.

    Attributes:
        heat: The detector's relevance map, which is where it saw the noun. Stored traces have it under this name.
    """

    kind: Literal["detect"] = "detect"
    noun: str
    detector: str
    labels: dict[str, float]
    effort: str
    candidates: list[RecordedCandidate]
    replaces: list[int] = []
    exact: bool = False  # They are patches of land cover.
    heat: PackedGrid | None = None

    def summary(self) -> str:
        """One line for a person."""
        if self.detector == CUT:
            return f'{counted(len(self.candidates), "piece")} cut from "{self.noun}"'
        if not self.labels:
            return f'"{self.noun}" is none of the classes of {self.detector}'
        again = ", looking harder" if self.effort == "thorough" else ""
        return f'{len(self.candidates)} for "{self.noun}", by {self.detector}{again}'


class Correction(Record):
    """What some verdicts changed: the candidates that came into play, and the ids of those that went out of it.

    Attributes:
        points: The clicks that steered an outline, each with whether it was said to lie on the object.
    """

    kind: Literal["correct"] = "correct"
    action: Change
    change: str
    candidates: list[RecordedCandidate] = []
    replaces: list[int] = []
    points: list[tuple[float, float, bool]] = []

    def summary(self) -> str:
        """One line for a person."""
        return self.change


class Row(BaseModel):
    """How one candidate stands with an operator.

    Attributes:
        rank: From 1, or None if it did not reach the operator. Equals share one.
        kept: Whether it is in the operator's set.
        fit: How well it fits, as a share of the best. An order and a plain filter have none.
        line: The line along which its `value` was measured, as x, y, x, y.
        rough: The value was measured between boxes, and is at least this between outlines.
        cell: What the user's column says of it, where that is shown as it stands.
        others: Its value of each of the table's other quantities.
        zone: The index of the zone within which it has that rank, if a choice was made in each.
    """

    id: int
    rank: int | None = None
    kept: bool = True
    fit: float | None = None
    value: float | None = None
    line: tuple[float, float, float, float] | None = None
    rough: bool = False
    cell: str | None = None
    others: list[float | None] = []
    zone: int | None = None


class Standings(BaseModel):
    """Candidates in order, each with the quantity that decided.

    Attributes:
        others: The name and the unit of each further quantity that the operator went by.
        unlisted: How many more there were than have a row.
        anchors: The ids of the objects that they were measured from.
        anchor_outlines: The outline of each of those that has one, by its id, as the data of an SVG path.
        guide: A buffer, a strip or a line that shows the operator, likewise.
    """

    quantity: str | None = None
    unit: str | None = None
    others: list[tuple[str, str | None]] = []
    rows: list[Row] = []
    unlisted: int = 0
    anchors: list[int] = []
    anchor_outlines: dict[int, str] = {}
    guide: str | None = None


class NodeScores(BaseModel):
    """One operator of an executed program, in the order of `tree.walk`.

    Attributes:
        scores: For its best candidates, the id, the membership and the score as a share of the best.
        field: How an object would fit at each cell of a square grid, row by row, two hex digits a cell.
    """

    scores: list[tuple[int, float, float]]
    field: str | None = None
    standings: Standings | None = None


class Execute(Record):
    """What a program chose.

    Attributes:
        ranking: The likeliest ids, with their chances.
        why: A sentence on what was chosen, and why not the runner-up.
        decider: The index among `nodes` of the operator that the sentence is about.
        outside: The ids of the objects that were left out for lying outside the area of interest.
    """

    kind: Literal["execute"] = "execute"
    program: str
    chosen: list[int]
    ranking: list[tuple[int, float]]
    stability: float
    contexts: int
    unmeasured: list[str] = []
    nodes: list[NodeScores] = []
    why: str = ""
    decider: int = 0
    outside: list[int] = []

    def summary(self) -> str:
        """One line for a person."""
        if not self.chosen:
            return "no candidate satisfies the program"
        over = f" over {self.contexts} contexts" if self.contexts > 1 else ""
        return f"chose {listed_ids(self.chosen)}; stability {self.stability:.2f}{over}"


class Measurement(Record):
    """One line of a question's working: a part of the program, its value, and the candidates measured."""

    kind: Literal["measure"] = "measure"
    program: str
    value: int | float | str | None
    unit: str | None = None
    working: str = ""
    chosen: list[int] = []
    standings: Standings | None = None
    why: str = ""  # A sentence on what the value rests on.

    def summary(self) -> str:
        """One line for a person."""
        value = "no value" if self.value is None else amount(self.value, self.unit)
        return f"{self.program} = {value}" + (f" ({unit_name(self.working)})" if self.working else "")


class Mark(Record):
    """A Set-of-Mark overlay. `marks` maps the numbers on it to candidate ids."""

    kind: Literal["mark"] = "mark"
    marks: dict[int, int]

    def summary(self) -> str:
        """One line for a person."""
        return "marked " + ", ".join(f"#{id} as {number}" for number, id in sorted(self.marks.items()))


class Ask(Record):
    """One exchange with a language model: the last thing it was told, and what it said."""

    kind: Literal["ask"] = "ask"
    purpose: str
    model: str
    prompt: str
    reply: str
    tokens_in: int
    tokens_out: int

    def summary(self) -> str:
        """One line for a person."""
        return f"{self.model} ({self.purpose}): {self.reply[:160]}"


class Verify(Record):
    """The decision on an execution. `beliefs` holds the VLM's chance for each id that it judged."""

    kind: Literal["verify"] = "verify"
    verdict: Literal["accepted", "switched", "rejected"]
    reason: str
    chosen: list[int]
    beliefs: dict[int, float] = {}

    def summary(self) -> str:
        """One line for a person."""
        return f"{self.verdict}: {self.reason}"


class Review(Record):
    """One sheet that was put to a judge, and what came of it. The sheet's picture is the step's `image`.

    Attributes:
        window: The part of the picture that the sheet is about.
        shown: The ids of the candidates on it.
        outcome: What the judge's reply changed, as a phrase such as "kept 9 and dropped 2".
        sampled: It was drawn at random for an estimate, and not chosen for its doubt.
    """

    kind: Literal["review"] = "review"
    sheet: Literal["objects", "outlines", "gaps", "points"]
    noun: str
    judge: str
    prompt: str
    window: tuple[float, float, float, float]
    shown: list[int] = []
    outcome: str
    sampled: bool = False

    def summary(self) -> str:
        """One line for a person."""
        return f'{self.judge} looked at a sheet of {self.sheet} for "{self.noun}": {self.outcome}'


class Revise(Record):
    """A change of course, and the program from here on."""

    kind: Literal["revise"] = "revise"
    change: str
    program: str

    def summary(self) -> str:
        """One line for a person."""
        return f"{self.change}: {self.program}"


class ToolCall(Record):
    """A call that the VLM made under the `model` policy, and what it was told in return."""

    kind: Literal["call"] = "call"
    tool: str
    arguments: str
    result: str
    refused: bool = False

    def summary(self) -> str:
        """One line for a person."""
        return f"{self.tool} {self.arguments[:120]}" + (f" refused: {self.result}" if self.refused else "")


class Ladder(Record):
    """Whether a rung answered, and if not, why."""

    kind: Literal["rung"] = "rung"
    rung: Rung
    answered: bool
    reason: str = ""

    def summary(self) -> str:
        """One line for a person."""
        return f"{self.rung} {'answers' if self.answered else 'does not answer'}" + (
            f": {self.reason}" if self.reason else ""
        )


class Segment(Record):
    """The chosen candidates, outlined."""

    kind: Literal["segment"] = "segment"
    chosen: list[int]
    pixels: int

    def summary(self) -> str:
        """One line for a person."""
        return f"outlined {listed_ids(self.chosen)}: {counted(self.pixels, 'pixel')}"


class Note(Record):
    """Something worth knowing (`note`), or what ended the run (`error`)."""

    kind: Literal["note", "error"] = "note"
    text: str

    def summary(self) -> str:
        """One line for a person."""
        return self.text


Step: TypeAlias = Annotated[
    Compile | Detect | Correction | Execute | Measurement | Mark | Ask | Verify | Review | Revise | ToolCall | Ladder
    | Segment | Note,
    Field(discriminator="kind"),
]  # fmt: skip
