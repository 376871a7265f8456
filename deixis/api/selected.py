"""What `deixis.select` and a session's `execute` return."""

from collections.abc import Iterable


class Selected(list[int]):
    """What was chosen, best first: the indices that `select` gives, or the marks that a session's `execute` gives.

    Attributes:
        program: The program that answered, or None if the phrase could not be read.
        confidence: The chance that the answer is right.
        warnings: A sentence for each thing that was dropped, repaired or guessed.
        answer: The answer, in its `unit`, if the program is a question.
    """

    def __init__(
        self,
        indices: Iterable[int] = (),
        program: str | None = None,
        confidence: float = 0.0,
        warnings: Iterable[str] = (),
        answer: int | float | str | None = None,
        unit: str | None = None,
    ) -> None:
        super().__init__(indices)
        self.program, self.confidence, self.warnings = program, confidence, list(warnings)
        self.answer, self.unit = answer, unit
