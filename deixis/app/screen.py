"""What the page draws and lists for a finished query. It is made from the very masks that are downloaded."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from shapely.affinity import translate

from deixis.agent.session import Session
from deixis.app.corrections import Named
from deixis.imagery.labels.boxes import Four
from deixis.outputs.query_files import Finished
from deixis.program import tree
from deixis.program.text import parse
from deixis.trace.page_data import opening
from deixis.trace.paths import outlines_of, path_of
from deixis.trace.stored import FORMAT_VERSION, Answer
from deixis.trace.wording import amount

_MOST_OTHERS = 5000


class Thing(BaseModel):
    """An object or a candidate. Its label and box name it in a correction."""

    label: str
    xyxy: Four
    score: float
    area: str | None = None
    path: str | None = None
    real: bool = True


class Screen(BaseModel):
    """What `screen.json` holds.

    Attributes:
        objects: Those of the answer, in the order of the downloads.
        others: The candidates that are in play but were not chosen.
        nouns: The program's nouns, the target's first.
        least_score: That of the least sure find that counts, or None if no find is in any doubt.
        zones: A table of the answer for each zone, with its headings first; `borders` are their outlines.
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

    @classmethod
    def of_answer(cls, answer: Answer, worded: Callable[[str], str]) -> "Screen":
        """As much as `result.json` says, which is all there is for a query of the first release."""
        areas = (None if found.area_m2 is None else amount(found.area_m2, "m2") for found in answer.objects)
        objects = [
            Thing(label=found.label, xyxy=found.xyxy, score=found.score, area=area)
            for found, area in zip(answer.objects, areas, strict=True)
        ]
        nouns = tree.nouns(parse(answer.program)) if answer.program else []
        return cls(objects=objects, nouns=nouns, warnings=[worded(each) for each in answer.warnings])

    @classmethod
    def of(cls, session: Session, done: Finished, chosen: tuple[int, ...], worded: Callable[[str], str]) -> "Screen":
        """Everything, from the session that has just answered."""
        screen, pool, origin = cls.of_answer(done.answer, worded), session.pool, session.picture.origin
        screen.why = opening(done.trace)[0]
        for thing, id, path in zip(screen.objects, chosen, outlines_of(done.placed), strict=True):
            thing.xyxy, thing.path = Named.of(session, id).xyxy, path
        real = {id for id in pool.active if session.chance_of(id) >= 0.5}
        others = sorted(pool.active - set(chosen), key=lambda id: -session.chance_of(id))[:_MOST_OTHERS]
        screen.others = [Thing(**dict(Named.of(session, id)), score=pool[id].score, real=id in real) for id in others]
        if any(pool[id].score < 1 for id in pool.active | pool.rejected):
            screen.least_score = min((pool[id].score for id in real), default=1.0)
        shapes = [each.zone.shape for each in done.zone_answers or ()] + [session.scenes.areas.aoi]
        screen.borders = [path_of(translate(shape, *origin)) for shape in shapes if shape is not None]
        if rows := done.zones:
            names = [name for name in rows[0] if name not in ("answer", "unit")]
            screen.zones = [[*names, "answer"], *(_cells(row, names) for row in rows)]
        return screen


def _cells(row: dict[str, Any], names: list[str]) -> list[str]:
    answer = "none" if row["answer"] is None else amount(row["answer"], row["unit"])
    return [*("" if row[name] is None else str(row[name]) for name in names), answer]
