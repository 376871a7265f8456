"""What the page draws and lists for a finished query. It is made from the very masks that are downloaded."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from shapely.affinity import translate

from deixis.agent.judging.estimating import amount_asked
from deixis.agent.judging.reviewer import is_reviewable
from deixis.agent.session import Session
from deixis.app.corrections import HAND, Named
from deixis.errors import InputError
from deixis.imagery.areas import Asked
from deixis.imagery.labels.boxes import Four
from deixis.imagery.vectors.write import plain
from deixis.objects.verdicts import LeastScore
from deixis.outputs.query_files import Finished
from deixis.outputs.zone_table import answer_columns
from deixis.program import tree
from deixis.program.text import parse
from deixis.trace.paths import outlines_of, path_of
from deixis.trace.sentences.opening import opening
from deixis.trace.stored import FORMAT_VERSION, Answer
from deixis.trace.wording import amount, counted

SCREEN = "screen.json"
_MOST_OTHERS, _MOST_DRAWN, _MOST_COLUMNS = 5000, 1000, 12


class Thing(BaseModel):
    """An object or a candidate. Its label and box name it in a correction.

    Attributes:
        given: Its shape is the user's own, as are its `columns`.
    """

    label: str
    xyxy: Four
    score: float
    area: str | None = None
    path: str | None = None
    real: bool = True
    given: bool = False
    checked_by: str | None = None
    change: str | None = None
    columns: dict[str, str] = {}


class Screen(BaseModel):
    """What `screen.json` holds.

    Attributes:
        objects: Those of the answer, in the order of the downloads.
        others: The candidates that are in play but were not chosen.
        nouns: The program's nouns, the target's first.
        least_score: That of the least sure find that counts, or None if no find is in any doubt.
        zones: A table of the answer for each zone, with its headings first; `borders` are their outlines.
        metres: The width of a pixel on the ground, and `north` a step that way, if these are known.
        earlier: The file that shows the earlier image, and the box that it fills.
        checked: Sentences on what a judge has checked, and `estimate` one on what a sample gave.
        corrections: How many the person has made to the image, in any query. The slider's count as one.
        undoable: The image has verdicts.
        reviewable: A model had a part in the objects, so there may be sheets.
        sampleable: The answer is an amount that a sample can estimate.
    """

    format_version: int = FORMAT_VERSION
    why: str = ""
    warnings: list[str] = []
    objects: list[Thing]
    others: list[Thing] = []
    nouns: list[str] = []
    least_score: float | None = None
    zones: list[list[str]] = []
    borders: list[str] = []
    metres: float | None = None
    north: tuple[float, float] | None = None
    earlier: tuple[str, Four] | None = None
    checked: str = ""
    estimate: str = ""
    corrections: int = 0
    undoable: bool = False
    reviewable: bool = True
    sampleable: bool = False

    @classmethod
    def of_answer(cls, answer: Answer) -> "Screen":
        """As much as `result.json` says, which is all there is for a query of the first release."""
        nouns = tree.nouns(parse(answer.program)) if answer.program else []
        return cls(objects=_things(answer), nouns=nouns, warnings=answer.warnings)

    @classmethod
    def of(cls, session: Session, done: Finished, chosen: tuple[int, ...], *, in_columns: bool) -> "Screen":
        """Everything, from the session that has just answered."""
        program, routes = session.plan.question or session.plan.first, session.finder.routes
        nouns = list(routes) if in_columns else tree.nouns(program) if program else []
        screen = cls(
            why=opening(done.trace)[0], warnings=done.answer.warnings, objects=_things(done.answer), nouns=nouns
        )
        pool, origin = session.pool, session.picture.origin
        for thing, id, path in zip(screen.objects, chosen, outlines_of(done.placed), strict=True):
            thing.xyxy, thing.path, thing.given = Named.of(session, id).xyxy, path, pool[id].is_given
            own = list((pool[id].columns or {}).items())[:_MOST_COLUMNS]
            thing.columns = {name: _cell(plain(value)) for name, value in own}
        real = set(session.likely(pool.active))
        others = sorted(pool.active - set(chosen), key=lambda id: -session.chance_of(id))[:_MOST_OTHERS]
        screen.others = [
            Thing(**dict(Named.of(session, id)), score=pool[id].score, real=id in real, checked_by=pool[id].checked_by)
            for id in others
        ]
        given = [pair for pair in zip(screen.others, others, strict=True) if pool[pair[1]].is_given]
        paths = outlines_of([pool[id].shape.moved(*origin) for _, id in given[:_MOST_DRAWN]])
        for (thing, _), path in zip(given, paths, strict=False):
            thing.path, thing.given = path, True
        if any(pool[id].score < 1 for id in pool.active | pool.rejected):
            screen.least_score = min((pool[id].score for id in real), default=1.0)
        shapes = [each.zone.shape for each in done.zone_answers or ()] + [session.scenes.areas.aoi]
        screen.borders = ["" if shape is None else path_of(translate(shape, *origin)) for shape in shapes]
        picture, screen.metres = session.picture, done.trace.pixel_metres
        if picture.georeference and picture.georeference.on_earth:
            screen.north = picture.north[0], picture.north[1]
        if name := done.trace.earlier_picture:
            screen.earlier = name, tuple((picture.frame + origin * 2).tolist())
        if done.zone_answers:
            screen.zones = _zone_table(done.zones or [], done.zone_answers[0].asked)
        screen._tell_of_review(session, done.answer)
        screen.sampleable = screen.reviewable and not in_columns and _can_be_sampled(program)
        return screen

    def _tell_of_review(self, session: Session, answer: Answer) -> None:
        verdicts, routes = session.store.verdicts, session.finder.routes
        self.corrections = len({None if isinstance(e, LeastScore) else e.turn for e in verdicts if e.by == HAND})
        self.undoable = bool(verdicts)
        found = [noun for noun in self.nouns if noun in routes and is_reviewable(session, noun)]
        self.reviewable = bool(found)
        by = Counter(each.checked_by for each in answer.objects if each.checked_by)
        if by:
            whose = " and ".join(f"{count:,} by {judge}" for judge, count in by.most_common())
            self.checked = f"Checked: {whose}, of {counted(len(answer.objects), 'object')}. "
        elif found and answer.objects:
            self.checked = "No object of the answer has been checked. "
        if found and all(each.is_searched for noun in found for each in session.finder.classes_of(noun)):
            self.checked += "The whole picture has been searched for any that were missed."
        if estimate := answer.estimate:
            unit = answer.unit or amount_asked(session.plan.question or session.plan.first).unit
            value, low, high = (
                amount(round(each) if unit == "count" else each, unit)
                for each in (estimate.value, estimate.low, estimate.high)
            )
            self.estimate = f"With what was missed, the sample gives {value}, and a 95% interval of {low} to {high}."


def _things(answer: Answer) -> list[Thing]:
    return [
        Thing(
            label=found.label, xyxy=found.xyxy, score=found.score, checked_by=found.checked_by, change=found.change,
            area=None if found.area_m2 is None else amount(found.area_m2, "m2"),
        )
        for found in answer.objects
    ]  # fmt: skip


def _cell(value: object) -> str:
    return "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _can_be_sampled(program: tree.Program | None) -> bool:
    try:
        return bool(amount_asked(program))
    except InputError:
        return False


def _zone_table(rows: list[dict[str, Any]], asked: Sequence[Asked]) -> list[list[str]]:
    """The user's first column, each answer with its unit, the share seen if any zone is cut off, and their others."""
    own = [name for name in rows[0] if name not in answer_columns(asked)]
    cut = any(row["share_seen"] < 1 for row in rows)

    def cells(row: dict[str, Any]) -> list[str]:
        answers = ("none" if row[each.name] is None else amount(row[each.name], each.unit) for each in asked)
        seen = [f"{row['share_seen']:.0%}"] if cut else []
        theirs = [_cell(row[name]) for name in own]
        return [*theirs[:1], *answers, *seen, *theirs[1:]]

    return [[*own[:1], *(each.name for each in asked), *["seen"] * cut, *own[1:]], *map(cells, rows)]
