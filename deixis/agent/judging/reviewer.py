"""Gives a query's next sheet, and takes the reply. Every kind of judge is served by this."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from deixis.agent.judging.verdicts import Witness
from deixis.agent.plan import Outcome
from deixis.agent.questions.answer import answer_question
from deixis.agent.session import Session
from deixis.detectors.change.pair import showing
from deixis.geometry import areas, centres, intersection
from deixis.imagery.patch import Patch
from deixis.objects.verdicts import OnPoint, Verdict
from deixis.program import tree
from deixis.review import planning, replies
from deixis.review.alternatives import alternatives
from deixis.review.content import SheetContent
from deixis.review.planning import Sought, Wish
from deixis.review.sheet import Sheet, subject_of
from deixis.trace import steps
from deixis.trace.wording import counted

_UNCHOSEN = 0.4  # How much an object outside the answer matters, beside one in it. It may be a rival or an anchor.
_ANCHOR = 0.6


def is_reviewable(session: Session, noun: str) -> bool:
    """Whether a model had any part in a noun's objects. What the user has drawn is not questioned."""
    route = session.finder.routes[noun]
    return not route.detector.traits.complete or any(
        not each.is_given for objects in session.finder.classes_of(noun) for each in objects.finds.candidates
    )


def next_sheet(session: Session) -> Sheet | None:
    """The sheet that is likeliest to change the current program's answer, or None if none is worth asking."""
    if (program := session.plan.question or session.plan.program) is None or not session.picture.has_pixels:
        return None
    session.find_nouns(program)
    if not (nouns := [noun for noun in tree.nouns(program) if is_reviewable(session, noun)]):
        return None
    with session.rehearsing():
        question = session.plan.question
        outcome = answer_question(session, question) if question else Outcome("program", session.execute().chosen)
    while wishes := [wish for noun in nouns for wish in _wishes(session, noun, outcome)]:
        best = max(wishes, key=lambda wish: wish.gain)
        if best.gain < session.config.judging.least_gain:
            break
        if subject := _subject(session, best):
            return Sheet(subject)
    return None


def _wishes(session: Session, noun: str, outcome: Outcome) -> Iterator[Wish]:
    settings, store = session.config.judging, session.store
    program, region = session.plan.question or session.plan.program, session.scenes.areas.aoi
    is_target = program is not None and noun in tree.targets(program)
    weight, region = (1.0, region) if is_target else (_ANCHOR, None)
    session.finder.label_for(noun)
    first = session.finder.classes_of(noun)[0]
    if not first.is_region:
        yield from planning.wishes(
            _sought(session, noun, outcome, weight, region), session.picture, store.passed, settings
        )
        return
    model, said = first.region_model, [each for each in first.honoured if isinstance(each, OnPoint)]
    if planning.topic("points", noun, np.array([len(said)])) not in store.passed:
        points, doubt = model.next_points(said, settings.points, None if region is None else model.cells_in(region))
        sure_of_none = len(said) >= 2 * settings.points and not any(each.on for each in said)
        yield Wish(
            0.0 if sure_of_none or not len(points) else weight * min(doubt, 1) / 4, "points", noun, points=points
        )


def _sought(session: Session, noun: str, outcome: Outcome, weight: float, region: Any) -> Sought:
    classes, pool = session.finder.classes_of(noun), session.pool
    objects = {id: each for objects in classes for id, each in objects.objects.items()}
    finds, traits = [each for objects in classes for each in objects.finds.candidates], classes[0].detector.traits
    chosen = [id for id in outcome.chosen if id in objects]
    sizes = areas(pool.boxes(chosen))
    by_area = dict(zip(chosen, (sizes / max(sizes.sum(), 1e-9)).tolist(), strict=True))
    is_counted = outcome.answer is not None and outcome.unit in (None, "count")
    if_false = dict.fromkeys(objects, weight * _UNCHOSEN / max(len(chosen), len(objects) ** 0.5 / 2, 1))
    if region is not None:
        outside = ~shapely.intersects(region, shapely.box(*pool.boxes(objects).T))
        if_false |= {id: 0.0 for id, out in zip(objects, outside, strict=True) if out}
    if_false |= {id: 1 / len(chosen) if is_counted else (share + 1 / len(chosen)) / 2 for id, share in by_area.items()}
    asked, rows = session.store.redrawings, session.config.judging.outline_rows
    # Outlines are less worth asking about once the judge keeps taking the first one.
    picky = min((sum(asked) + 1) * rows / (len(asked) + rows), 1)
    misdrawn = {id: share * picky for id, share in by_area.items() if session.config.outlines and not is_counted}
    return Sought(
        noun, objects, finds, list(dict.fromkeys(each for objects in classes for each in objects.honoured)), weight,
        if_false, misdrawn,
        may_be_wrong=not traits.complete or any(each.score < 1 for each in finds), margin=classes[0].margin,
        region=region,
    )  # fmt: skip


def _subject(session: Session, wish: Wish) -> SheetContent | None:
    """What a sheet shows. There is none if SAM offers no other outline for any of its objects."""
    picture, pool = session.picture, session.pool
    if wish.kind == "points":
        return SheetContent("points", wish.noun, picture, picture.frame, points=wish.points)
    if wish.window is not None:
        likely = session.likely(session.finder.named(wish.noun))
        ids = [id for id, shared in zip(likely, intersection(pool.boxes(likely), wish.window), strict=True) if shared]
        return SheetContent("gaps", wish.noun, picture, wish.window, _seen_as(session, ids), ids)
    ids = pool.left_to_right(wish.ids)
    if wish.kind == "objects":
        return SheetContent("objects", wish.noun, picture, _around(session, ids), _seen_as(session, ids), ids)
    offers = {}
    for id, current in zip(ids, session.outliner.outlines(ids), strict=True):
        if len(others := other_outlines(session, id, current)) > 1:
            offers[id] = others
        else:
            session.store.passed.add(planning.topic("outlines", wish.noun, pool[id].xyxy))
    owners, patches = [id for id in offers for _ in offers[id]], [patch for id in offers for patch in offers[id]]
    return SheetContent("outlines", wish.noun, picture, _around(session, owners), patches, owners) if offers else None


def other_outlines(session: Session, id: int, current: Patch) -> list[Patch]:
    """A candidate's outline, and then the others that a judge may choose. They keep to a box that a judge has drawn."""
    found = session.pool[id]
    date, box = showing(session.picture, found.label), found.xyxy if found.redrawn else None
    return alternatives(session.encoders, date, current, session.outliner.view_of(id), box)


def _seen_as(session: Session, ids: list[int]) -> list[Patch]:
    """The best outline of each that is at hand, or can be had cheaply."""
    outliner = session.outliner
    outliner.sketch(id for id in ids if not outliner.drawn(id))
    return [outliner.drawn(id) or outliner.sketched(id) or session.pool[id].shape for id in ids]


def _around(session: Session, ids: list[int]) -> Any:
    boxes = session.pool.boxes(ids)
    return np.concatenate([np.floor(boxes[:, :2].min(axis=0)), np.ceil(boxes[:, 2:].max(axis=0))]).astype(int)


def take(session: Session, sheet: Sheet, reply: Any, by: str) -> str:
    """Record a reply as verdicts, and return what came of it in a few words. A reply of None records none."""
    subject = subject_of(sheet)
    if reply is None:
        _pass(session, subject)
        verdicts, told = list[Verdict](), "could not tell"
    else:
        verdicts, told = _verdicts(session, subject, reply, Witness(session, by))
    record_sheet(session, sheet, by, told)
    if verdicts:
        session.record(verdicts, "review", f"{by} {told}")
    return told


def record_sheet(session: Session, sheet: Sheet, by: str, told: str, *, sampled: bool = False) -> None:
    """Put a sheet in the trace, with its picture."""
    subject = subject_of(sheet)
    step = steps.Review(
        sheet=sheet.kind, noun=sheet.noun, judge=by, prompt=sheet.prompt, window=subject.window.tolist(),
        shown=list(dict.fromkeys(subject.ids)), outcome=told, sampled=sampled,
    )  # fmt: skip
    session.recorder.add(step, np.asarray(sheet.image) if session.recorder.pictured and not sampled else None)


def _pass(session: Session, subject: SheetContent, but: set[int] | None = None) -> None:
    """Do not ask the same again."""
    places = [session.pool[id].xyxy for id in subject.ids if id not in (but or ())]
    if subject.kind == "gaps":
        places = [subject.window * 1.0]
    elif subject.kind == "points":
        said = session.finder.classes_of(subject.noun)[0].honoured
        places = [np.array([sum(isinstance(each, OnPoint) for each in said)])]
    session.store.passed.update(planning.topic(subject.kind, subject.noun, place) for place in places)


def _verdicts(session: Session, subject: SheetContent, reply: Any, witness: Witness) -> tuple[list[Verdict], str]:
    if subject.kind == "gaps":
        boxes = replies.boxes(reply, subject)
        middles = centres(session.pool.boxes(subject.ids))
        inside = ((subject.window[:2] <= middles) & (middles < subject.window[2:])).all(axis=1)
        told = f"boxed {len(boxes)} beside the {inside.sum()} outlined" if len(boxes) else "saw nothing missed"
        return witness.searched(subject.noun, subject.window, subject.ids, boxes), told
    if subject.kind == "outlines":
        return _redrawn(session, subject, replies.outlines(reply, subject), witness)
    said = replies.indices(reply, subject)
    if subject.kind == "points":
        on = [index in said for index in range(len(subject.points))]
        return [
            *witness.points(subject.noun, subject.points, on)
        ], f"saw it at {len(said)} of {counted(len(on), 'point')}"
    kept = [witness.on(id, "keep" if index in said else "drop") for index, id in enumerate(subject.ids)]
    return [*kept], f"kept {len(said)} and dropped {len(subject.ids) - len(said)}"


def _redrawn(
    session: Session, subject: SheetContent, outlines: dict[int, Patch], witness: Witness
) -> tuple[list[Verdict], str]:
    _pass(session, subject, but=set(outlines))
    others = [patch is not subject.patches[subject.ids.index(id)] for id, patch in outlines.items()]
    session.store.redrawings += others
    chosen = [witness.redrawn(id, patch) for id, patch in outlines.items()]
    return [*chosen], f"chose another outline for {sum(others)} of {counted(len(set(subject.ids)), 'object')}"
