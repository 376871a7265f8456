"""Puts answers into a table, where each row has its own confidence and the share of it that was seen."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from deixis.agent.plan import Outcome, Plan
from deixis.agent.session import Session
from deixis.agent.values.things import objects
from deixis.arrays import Floats
from deixis.imagery.areas import ANSWER, Asked, Zone, ZoneAnswer
from deixis.imagery.ground import Ground
from deixis.program import cells, tree
from deixis.program.text import show
from deixis.tools.overlay import coverage, pieces

_MOST_LISTED = 200  # An answer names this many rows, and the table has them all.
_NAMING = re.compile(r"(^|[^a-z])(name|ref|reference|code|title)$|id$|^(no|nr|number)$")
_UNFOUND = 0.5  # The chance that nothing is there, where a detector that can miss things found nothing.


@dataclass(frozen=True)
class ZonedOutcome(Outcome):
    """An outcome with an answer for each zone.

    Attributes:
        plans: That of each column, by its name, if the user named the columns.
    """

    zones: Sequence[ZoneAnswer] = ()
    plans: Mapping[str, Plan] | None = None


def zoned(outcome: Outcome, answers: Sequence[ZoneAnswer]) -> ZonedOutcome:
    """An outcome with these answers for its zones."""
    return ZonedOutcome(**vars(outcome), zones=answers)


def rows_of(
    session: Session, zones: Sequence[Zone], answers: Sequence[Any], unit: str | None, about: tree.Operator,
    question: tree.Program | None = None, measured: Sequence[int] = (),
) -> list[ZoneAnswer]:  # fmt: skip
    """The rows of one column of answers.

    Args:
        about: The program or the value that gave them.
        question: What was asked in each zone, and `measured` the ids that it was measured on.
    """
    ids, in_image = [id for id in dict.fromkeys(measured) if id >= 0], session.scenes.in_image(about)
    labels = [session.pool[id].label for id in ids]
    asked = (Asked(ANSWER, unit, show(question) if question else None, session.segment(ids), labels, in_image),)
    shapes = objects([zone.shape for zone in zones])
    seen = _seen(session, shapes, about)
    sure = session.confidence(1.0) * _firmness(session, shapes, about) * (seen if in_image else 1.0)
    return [
        ZoneAnswer(zone, (answer,), asked, 0.0 if answer is None else round(chance, 4), round(share, 4))
        for zone, answer, chance, share in zip(zones, answers, sure.tolist(), seen.tolist(), strict=True)
    ]


def _seen(session: Session, shapes: Any, about: tree.Operator) -> Floats:
    picture, solid, nouns = session.picture, shapely.area(shapes) > 0, tree.nouns(about)
    classified = session.scenes.coverage(tree.any_of([tree.Select(noun=noun) for noun in nouns])) if nouns else None
    seen = np.zeros(len(shapes))
    seen[solid] = coverage.known(shapes[solid], picture, Ground(np.eye(2)), classified)
    seen[~solid] = pieces.extents(pieces.cut(shapes[~solid], np.array([shapely.box(*picture.frame)]), keep=True))
    return np.asarray(np.minimum(seen / np.maximum(pieces.extents(shapes), 1e-300), 1))


def _firmness(session: Session, shapes: Any, about: tree.Operator) -> Floats:
    """For each zone, how sure its own candidates are: that each is real or is not, and that it is outlined rightly."""
    firm, pool = np.ones(len(shapes)), session.pool
    for noun in filter(session.scenes.in_image, (tree.Select(noun=noun) for noun in tree.nouns(about))):
        with session.scenes.everywhere():
            scene = session.scenes.scene(noun)
        named = np.flatnonzero(scene.named[noun.noun] > 0)
        real = scene.presence[named]
        sure = np.where(real >= 0.5, real * [pool[id].mask_quality for id in scene.source[named].tolist()], 1 - real)
        zone, found = shapely.STRtree(shapely.box(*scene.xyxy[named].T)).query(shapes, "intersects")
        weights = np.bincount(zone, real[found], len(shapes))
        empty = (sure.mean() if len(sure) else 1.0) if session.finder.is_complete(noun.noun) else _UNFOUND
        mean = np.bincount(zone, (real * sure)[found], len(shapes)) / np.maximum(weights, 1e-9)
        firm *= np.where(weights >= 0.5, mean, empty)
    return firm


def names_of(rows: Sequence[Mapping[str, Any] | None], labels: Sequence[str]) -> list[str]:
    """What to call each object: its cell in a column that tells them all apart, or else its label and its number."""
    telling: dict[tuple[bool, bool, int], list[Any] | None] = {}
    for name in rows[0] or () if rows else ():
        column = [cells.tidied((row or {}).get(name)) for row in rows]
        if None not in column and len(set(column)) == len(column):
            named, texts = bool(_NAMING.search(name.lower())), all(isinstance(cell, str) for cell in column)
            telling[not named, not texts, len(telling)] = column if named or texts else None
    if telling and (best := telling[min(telling)]):
        return [cells.as_text(cell) for cell in best]
    return [f"{label} {number}" for number, label in enumerate(labels, 1)]


def as_list(names: Sequence[str], answers: Sequence[Any]) -> str | None:
    """Some answers in one text, each with whose it is."""
    shown = [f"{name}: {_worded(answer)}" for name, answer in zip(names[:_MOST_LISTED], answers, strict=False)]
    more = f", and {len(names) - _MOST_LISTED:,} more in the table" if len(names) > _MOST_LISTED else ""
    return ", ".join(shown) + more or None


def _worded(answer: Any) -> str:
    if isinstance(answer, float) and abs(answer) < 1e6:
        return f"{answer:.6g}"
    return "none" if answer is None else cells.as_text(answer)
