"""Sets up the sample of one query's answer. The statistics are in `review.sampling`."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from deixis.agent.judging.reviewer import record_sheet
from deixis.agent.plan import Outcome
from deixis.agent.session import Session
from deixis.errors import InputError
from deixis.notices import Option, warn
from deixis.program import tree, units
from deixis.program.tree import Program
from deixis.review.judges import Judge
from deixis.review.sampling import Survey, SurveySite
from deixis.review.sheet import Sheet
from deixis.trace.stored import Estimate
from deixis.trace.wording import number
from deixis.vocabulary.nouns import is_region

_CLOSE = 0.1  # An amount is right if it is within this share of the true one.
_OUTSIDE = 0.05  # The chance that the truth lies outside a 95% interval.


@dataclass(frozen=True)
class SampledAmount:
    """The amount that a sample estimates. Its unit is "count", "%" or one of area."""

    noun: str
    unit: str

    @property
    def is_area(self) -> bool:
        """Whether it is measured, and not counted."""
        return self.unit != "count"


def amount_asked(program: Program | None) -> SampledAmount:
    """A judge only says what things are, so it can check the count, the area or the share of a plain noun."""
    node = program.of if isinstance(program, tree.CountOf | tree.Area | tree.Share) else program
    plain = node.of if isinstance(node, tree.All) else node if node is not program else None
    if isinstance(plain, tree.Select) and not getattr(program, "place", None):
        if isinstance(program, tree.Area | tree.Share):
            return SampledAmount(plain.noun, program.unit if isinstance(program, tree.Area) else "%")
        return SampledAmount(plain.noun, "m2" if program is node and is_region(plain.noun) else "count")
    raise InputError(
        Option("sample"), ' estimates the count, the area or the share of one noun, as in "how many trees are there?"; '
        "ask that, and limit the place with ", Option("aoi"), ".",
    )  # fmt: skip


def site_of(session: Session, outcome: Outcome, asked: SampledAmount) -> SurveySite:
    """A query's picture and the objects of its answer."""
    picture, region = session.picture, session.scenes.areas.aoi
    if not asked.is_area:
        return SurveySite(picture.size_wh, lambda: picture, session.pool.boxes(outcome.chosen), region=region)
    patches = session.segment(outcome.chosen)
    if asked.unit == "%":
        whole = np.prod(picture.size_wh) if region is None else region.intersection(shapely.box(*picture.frame)).area
        pixel = 100 / (whole * (1 if picture.valid is None or region is not None else picture.valid.mean()))
    else:
        pixel = session.ground().steps(picture.frame).prod() / units.SQUARE_METRES[asked.unit]
    return SurveySite(
        picture.size_wh, lambda: picture, session.pool.boxes(outcome.chosen), patches, region, float(pixel)
    )


def survey_of(session: Session, outcome: Outcome, size: int) -> Survey:
    """A sample of so many cells, for the current program's answer."""
    asked, config = amount_asked(session.plan.question or session.plan.program), session.config
    site = site_of(session, outcome, asked)
    return Survey([site], asked.noun, size, config.selection.seed, config.judging, area=asked.is_area)


def record_cell(session: Session, by: str, sheet: Sheet, amount: float | None) -> None:
    """Put a cell of the sample in the trace."""
    record_sheet(session, sheet, by, "could not tell" if amount is None else f"saw {number(amount)}", sampled=True)


def beside_its_estimate(outcome: Outcome) -> Outcome:
    """An answer that its own sample contradicts is no longer a sure one."""
    if outcome.estimate is None or not isinstance(answer := outcome.answer, int | float):
        return outcome
    low, high = outcome.estimate.low, outcome.estimate.high
    if low * (1 - _CLOSE) <= answer <= high * (1 + _CLOSE):
        return outcome
    warn(f"The sample shows that the answer is too {'low' if answer < low else 'high'}, so quote the estimate instead.")
    return replace(outcome, confidence=min(outcome.confidence, _OUTSIDE))


def sampled(session: Session, outcome: Outcome, judge: Judge) -> Estimate | None:
    """Have a judge check the sample that the settings ask for."""
    survey = survey_of(session, outcome, session.config.agent.sample)
    survey.run(judge.answer, lambda sheet, amount: record_cell(session, judge.name, sheet, amount))
    return survey.estimate()
