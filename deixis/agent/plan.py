"""What a query is trying to do, and how it ended."""

from dataclasses import dataclass

from deixis.program.tree import Node, Question
from deixis.trace.steps import Rung
from deixis.trace.stored import Estimate


@dataclass(frozen=True)
class Plan:
    """The phrase as it is understood at the moment.

    Attributes:
        program: What is being looked for. A question has a `question` instead.
        first: The program as it was compiled, before any revision.
        by: Who compiled it: the grammar, the user or a model.
        rung: How far down the ladder the program has come.
        weakened: How many times a part of the phrase's meaning has been given up.
        unused: Words that may have restricted the choice, but are not in the program.
        descriptive: Words that are not in the program, and only describe.
    """

    program: Node | None = None
    question: Question | None = None
    first: Node | None = None
    by: str = ""
    rung: Rung = "program"
    weakened: int = 0
    unused: tuple[str, ...] = ()
    descriptive: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    """How a policy or a rung ended. When nothing is chosen, `reason` says why."""

    rung: Rung
    chosen: tuple[int, ...] = ()
    confidence: float = 0.0
    reason: str = ""
    answer: int | float | str | None = None
    unit: str | None = None
    estimate: Estimate | None = None
