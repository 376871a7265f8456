"""The settings of the agent's loop."""

from typing import Annotated

from pydantic import AfterValidator, Field

from deixis.config.section import Number, Offer, Positive, Section, Share, setting

LEAST_CELLS = 4


def _enough_cells(cells: int) -> int:
    if 0 < cells < LEAST_CELLS:
        raise ValueError(f"an interval needs at least {LEAST_CELLS} cells, and 30 is a fair start")
    return cells


class Agent(Section):
    """The loop and its budgets."""

    review: Annotated[int, Field(ge=0)] = setting(
        8, "The most sheets that a query may put to its judge, or 0 for none.", Offer("N", "Review")
    )
    sample: Annotated[int, Field(ge=0), AfterValidator(_enough_cells)] = setting(
        0,
        "The number of random cells that the judge checks in full, for an estimate.",
        Offer("N", "Review", control='a sample, under "Review",'),
    )
    refinements: Annotated[int, Field(ge=0)] = setting(1, "With 0, a rough outline or a VLM's box is never redrawn.")
    steps: Number = setting(12, "The most turns that the model policy may take.")
    tokens: Number = setting(100_000, "The most tokens that the model policy may use.")
    seconds: Positive = setting(300, "The most seconds that the model policy may take.")

    most_marks: Number = 12
    reject_below: Share = 0.3  # The least belief that the VLM must have in a box that it drew for the whole phrase.
    revisions: Annotated[int, Field(ge=0)] = 3
    compile_tries: Number = 3
    unused_word: Share = 0.8  # The confidence is multiplied by this for each word that was not used,
    descriptive_word: Share = 0.99  # by this for each word that only describes,
    weaker_rung: Share = 0.6  # and by this for a dropped clause, twice if only positions are left.
    images_kept: Number = 1  # The model policy sees this many images beside the first, which its boxes refer to.
