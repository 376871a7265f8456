"""The answer for each of some polygons: those of `--zones`, or the anchors of "in each parcel"."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from deixis.agent.plan import Outcome
from deixis.agent.questions.table import ZonedOutcome, rows_of, zoned
from deixis.agent.session import Session
from deixis.agent.values.amounts import Measuring
from deixis.agent.values.scopes import Zones, picks
from deixis.agent.values.things import objects
from deixis.imagery.areas import Zone
from deixis.imagery.vectors.layers import NOISE
from deixis.notices import Option, warn
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.doubts import doubts_about
from deixis.selection.search import Choice
from deixis.trace.wording import counted

_MOST_DOUBTS = 5


def with_zones(session: Session, outcome: Outcome) -> Outcome:
    """The outcome with the answer for each zone, if there are any zones."""
    site, question, program = session.scenes, session.plan.question, session.plan.program
    zones = site.areas.zones
    if isinstance(outcome, ZonedOutcome):
        if zones is not None and outcome.plans is None:
            warn("The question has zones of its own, so those of ", Option("zones"), " were not used.")
        return outcome
    if zones is None and program and outcome.chosen and (anchor := session.each_anchor(program)):
        things = site.things(anchor, sorted(site.members_anywhere(anchor)))
        found = zip(things.ids.tolist(), things.shapes, things.rows, strict=True)
        zones = [Zone(shape, row or {"label": session.pool[id].label}) for id, shape, row in found]
    if zones is None:
        return outcome
    asked = question or tree.CountOf(of=program or tree.Select(noun=tree.ANYTHING))
    scope = Zones(site, shapes := objects([zone.shape for zone in zones]), aoi=site.areas.aoi)
    if not site.areas.in_batch:
        _report_cut(session, shapes, in_image=site.in_image(asked))
    if question:
        answers = Measuring(site, scope).answers(question)
        values, unit, measured = answers.cells(), answers.unit, answers.chosen.tolist()
    elif program and outcome.rung in ("program", "revised") and picks(program):  # "The largest house" is one in each.
        choices = scope.choices(program)
        held = [choice.chosen if choice else () for choice in choices]
        chosen = tuple(dict.fromkeys(id for ids in held for id in ids))
        stability = session.explainer.in_zones(program, choices)
        _report_doubts(program, choices)
        outcome = replace(outcome, chosen=chosen, confidence=session.confidence(stability, chosen))
        outcome = outcome if outcome.chosen else replace(outcome, reason="no zone holds such an object")
        values, unit, measured = [len(ids) for ids in held], "count", list(outcome.chosen)
    else:
        dealt = scope.dealt(site.things(asked.of, outcome.chosen), cut=False)  # type: ignore[arg-type]
        values, unit, measured = np.bincount(dealt.zones, minlength=scope.count).tolist(), "count", list(outcome.chosen)
    values = [None if void else value for value, void in zip(values, scope.void, strict=True)]
    return zoned(outcome, rows_of(session, zones, values, unit, asked, asked, measured))


def _report_doubts(program: Node, choices: Sequence[Choice | None]) -> None:
    doubts = Counter(
        doubt for each in choices if each and each.scene for doubt in doubts_about(each, program, each.scene)
    )
    for doubt, count in doubts.most_common(_MOST_DOUBTS):
        warn(f"In {counted(count, 'zone')}: ", doubt)


def _report_cut(session: Session, shapes: Any, *, in_image: bool) -> None:
    frame = shapely.box(*session.picture.frame)
    off = int(np.sum(~shapely.intersects(frame.buffer(-NOISE), shapes)))
    partly = int(np.sum(~shapely.covers(frame.buffer(NOISE), shapes))) - off
    if off:
        warn(f"{off:,} of the {len(shapes):,} zones lie off the image, and so have no answer.")
    if partly and in_image:
        warn(f"{partly:,} of the {len(shapes):,} zones lie partly off the image, and only the part on it was measured.")
