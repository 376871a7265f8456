"""The answer for each of some polygons: those of `--zones`, or the anchors of "in each parcel"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import shapely

from deixis.agent.plan import Outcome
from deixis.agent.questions.measuring import Measuring
from deixis.agent.questions.scopes import Zoning, picks
from deixis.agent.session import Session
from deixis.imagery.areas import Zone, ZoneAnswer
from deixis.imagery.shape import centroids, geometry_of
from deixis.imagery.vectors.layers import NOISE
from deixis.notices import warn
from deixis.program import tree
from deixis.program.tree import Node, Question
from deixis.progress import track

_EACH = re.compile(r"\b(in|inside|within|on|for|of) (each|every)\b|\bper\b", re.IGNORECASE)


@dataclass(frozen=True)
class ZonedOutcome(Outcome):
    """An outcome with an answer for each zone."""

    zones: Sequence[ZoneAnswer] = ()


def zones_of(session: Session, ids: Sequence[int]) -> list[Zone]:
    """Some candidates as zones, with the columns that they have in the user's file."""
    found = zip((session.pool[id] for id in ids), session.segment(ids), strict=True)
    zones = [Zone(geometry_of(patch), each.columns or {"label": each.label}) for each, patch in found]
    if not all(zone.shape.area for zone in zones):
        warn("Lines and points hold nothing, so they make no zones. Buffer them in a GIS first.")
    return zones


def answer_in_each(session: Session, question: Question, zones: Sequence[Zone]) -> list[ZoneAnswer]:
    """A question's answer in each zone."""
    anchors = cache(session.scenes.members_anywhere)
    scopes = Zoning(session, [zone.shape for zone in zones]).scopes()
    values = [
        None if scope.region.is_empty else Measuring(session, scope, anchors).value(question)
        for scope in track(scopes, "Answering for each zone")
    ]
    unit = next((value.unit for value in values if value and value.unit), None)
    return [ZoneAnswer(zone, value.rounded if value else None, unit) for zone, value in zip(zones, values, strict=True)]


def with_zones(session: Session, outcome: Outcome) -> Outcome:
    """The outcome with the answer for each zone, if there are any zones."""
    zones, question, program = session.scenes.areas.zones, session.plan.question, session.plan.program
    if zones is not None:
        _report_cut(session, zones)
    if isinstance(outcome, ZonedOutcome):
        if zones is not None:
            warn("The question has zones of its own, so those of --zones were not used.")
        return outcome
    if zones is None and program and outcome.chosen and (anchor := _each_anchor(session, program)):
        zones = zones_of(session, sorted(session.scenes.members_anywhere(anchor)))
    if zones is None:
        return outcome
    if question:
        return zoned(outcome, answer_in_each(session, question, zones))
    zoning = Zoning(session, [zone.shape for zone in zones])
    if program and outcome.rung in ("program", "revised") and picks(program):  # "The largest house" is one in each.
        held = [zoning.chosen(number, program) for number in track(range(len(zones)), "Choosing in each zone")]
        outcome = replace(outcome, chosen=tuple(dict.fromkeys(id for ids in held for id in ids)))
        outcome = outcome if outcome.chosen else replace(outcome, reason="no zone holds such an object")
    else:
        held = zoning.deal(centroids(session.segment(outcome.chosen)))
    counts = (None if region.is_empty else len(ids) for region, ids in zip(zoning.regions, held, strict=True))
    return zoned(outcome, [ZoneAnswer(zone, count, "count") for zone, count in zip(zones, counts, strict=True)])


def zoned(outcome: Outcome, answers: Sequence[ZoneAnswer]) -> ZonedOutcome:
    """An outcome with these answers for its zones."""
    return ZonedOutcome(**vars(outcome), zones=answers)


def _each_anchor(session: Session, program: Node) -> Node | None:
    """The parcels of a phrase such as "the largest house in each parcel"."""
    node = program
    while _EACH.search(session.text) and not isinstance(node, tree.Select):
        if isinstance(node, tree.Relate) and node.relation == "inside" and isinstance(node.anchor, tree.All):
            named = (session.pool[id] for noun in tree.targets(node.anchor) for id in session.finder.named(noun))
            return node.anchor if all(each.traits.final_outlines for each in named) else None
        node = node.of
    return None


def _report_cut(session: Session, zones: Sequence[Zone]) -> None:
    frame, shapes = shapely.box(*session.picture.frame), np.array([zone.shape for zone in zones], object)
    off = int(np.sum(~shapely.intersects(frame.buffer(-NOISE), shapes)))
    partly = int(np.sum(~shapely.covers(frame.buffer(NOISE), shapes))) - off
    if off:
        warn(f"{off:,} of the {len(zones):,} zones lie off the image, and so have no answer.")
    if partly:
        warn(f"{partly:,} of the {len(zones):,} zones lie partly off the image, and only the part on it was measured.")
