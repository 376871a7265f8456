"""`deixis.open`: the agent's actions on one picture, taken by hand.

The agent knows a candidate by its id and in the pixels of the part that it looks at. The caller knows it by its mark
and in the pixels of the whole file, as a result gives them. This file translates between the two.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypeAlias

import numpy as np
import supervision as sv
from PIL import Image

from deixis import grammar, notices, progress
from deixis.agent import by_hand
from deixis.agent.engine import decide
from deixis.agent.finishing import finish
from deixis.agent.plan import Outcome
from deixis.agent.session import Session as Query
from deixis.api.engines import engine_for, one_at_a_time
from deixis.api.keywords import as_path, as_program, wrong_type
from deixis.api.selected import Selected
from deixis.arrays import Floats
from deixis.config.forms import File, is_list
from deixis.errors import InputError
from deixis.grammar.reading import MAX_PHRASE
from deixis.imagery.rasters.read import ImageSource
from deixis.outputs.detections import as_detections
from deixis.outputs.result import Result
from deixis.program.text import show
from deixis.trace.steps import Step

Marks: TypeAlias = int | Iterable[int] | sv.Detections
_BY_HAND = "chosen by hand"  # The text of a query that has had no phrase or program yet.
_PROGRAM = re.compile(r'\s*(\{|\w+\(|\w+\s+\(.*")')
_LISTED = 20


class Session:
    """One open picture, with the candidates that have been found in it. `deixis.open` makes one.

    Each candidate has a mark, which is the number that `show_marks` draws beside it and that the other methods take.
    """

    def __init__(self, image: ImageSource, *, out: File | None = None, **options: Any) -> None:
        self._out = None if out is None else as_path("out", out)
        self._engine = engine_for(options)
        self._outcome: Outcome | None = None  # What the program gave, unless the candidates have changed since.
        self._corrected = self._closed = False
        with one_at_a_time, self._engine.open(image, _BY_HAND, self._on_step) as query:
            self._query, self._reading_warnings = query, list(query.recorder.warnings)
        self._doubts = by_hand.Doubts(query.recorder.warnings)
        query.recorder.pause()
        if self._out:
            self._engine.check_writable(self._out, image)

    @property
    def warnings(self) -> list[str]:
        """A sentence for each thing that has been dropped, repaired or guessed in the current query."""
        return list(self._query.recorder.warnings)

    def ask(self, text: str, *, program: str | None = None) -> Result:
        """Answer a phrase or a question as `deixis.segment` does.

        This starts a new query, with new marks. The other methods then carry on from where it ended.
        """
        parsed = as_program(program)
        with self._acting() as old, self._engine.open(old.picture, text, self._on_step, failed_in=self._out) as query:
            query.recorder.warnings += [each for each in self._reading_warnings if each not in query.recorder.warnings]
            if self._corrected:
                notices.warn("ask starts afresh, without the earlier corrections. Use execute to keep them.")
            old_doubts, self._doubts = self._doubts, by_hand.Doubts(query.recorder.warnings)
            try:
                self._outcome = decide(query, parsed)
            except BaseException:
                self._doubts = old_doubts
                raise
            self._query, self._corrected = query, False
            return self._finish(self._outcome)

    def detect(self, noun: str, *, thorough: bool = False) -> sv.Detections:
        """The candidates for a noun, from left to right, with their marks in `data["mark"]`.

        Args:
            thorough: Lower the detector's bar and look closer. What is then found has new marks.
        """
        grammar.check_phrase(noun)
        with self._acting() as query:
            before = query.pool.active
            ids = query.detect(noun.strip(), "thorough" if thorough else "normal")
            if thorough and before != query.pool.active:
                self._outcome = None
            return self._detections(by_hand.numbered(query, ids))

    def execute(self, program: str | None = None, *, text: str | None = None) -> Selected:
        """Run a program over the candidates, and return the marks that it chooses. Nothing is revised or verified.

        Args:
            program: A program, or a phrase to compile into one. Without it, the last program runs again.
            text: The phrase that the program stands for, which the trace shows.
        """
        if isinstance(program, str) and text is None and not _PROGRAM.match(program):
            program, text = None, program
        parsed = as_program(program)
        if parsed and text is None:
            text = show(parsed)[:MAX_PHRASE]
        with self._acting() as query:
            if text is not None:
                by_hand.restate(query, text, parsed)
            outcome = self._execute()
            by_hand.numbered(query, query.pool.active)
            current = query.plan.question or query.plan.program
            return Selected(
                map(query.pool.number, outcome.chosen), show(current) if current else None,
                round(outcome.confidence, 4), query.recorder.warnings, outcome.answer, outcome.unit,
            )  # fmt: skip

    def show_marks(self, marks: Marks | None = None) -> Image.Image:
        """The picture with numbered boxes on these marks, or else on the likeliest. `info["marks"]` lists them."""
        with self._acting() as query:
            ids, most = [] if marks is None else self._ids(marks), query.config.agent.most_marks
            if len(ids) > most:
                raise InputError(f"One picture shows at most {most} marks; give fewer at a time.")
            shown = query.show_marks(ids)
            image = Image.fromarray(shown.image())
        image.info["marks"] = sorted(shown.ids)
        return image

    def zoom(self, mark: int) -> Image.Image:
        """A close view of one mark."""
        with self._acting() as query:
            return Image.fromarray(query.zoom(_known_id(mark, marks_of(self))))

    def reject(self, marks: Marks) -> None:
        """Take candidates out of play, so that no program chooses, counts or refers to them."""
        with self._acting() as query:
            if ids := self._ids(marks):
                query.fix_chances()
                query.reject(ids)
                self._outcome, self._corrected = None, True

    def refine(self, box: Sequence[float], mark: int | None = None, *, noun: str | None = None) -> int:
        """Give a mark a better box, or add an object that the detector missed. Return its mark.

        Args:
            box: Left, top, right and bottom, in the image's pixels.
            noun: What a new object is. By default it is what the program looks for.
        """
        with self._acting() as query:
            xyxy, old = _in_picture(query, box), None if mark is None else _known_id(mark, marks_of(self))
            if old is not None and noun is not None:
                raise InputError("A mark keeps its class; reject it, and add the box with a noun and no mark.")
            if noun is None:
                noun = by_hand.sought_noun(query) if old is None else query.pool[old].label
            grammar.check_phrase(noun)
            new = query.place(xyxy, noun.strip(), old)
            by_hand.numbered(query, query.pool.active)
            self._outcome, self._corrected = None, True
            return query.pool.number(new)

    def segment(self, marks: Marks | None = None) -> Result:
        """Outline these marks, or else what the program chooses. An empty list says that nothing matches."""
        with self._acting() as query:
            ids = None if marks is None else self._ids(marks)
            if self._outcome is None and (query.plan.program or query.plan.question):
                self._execute()
            if self._outcome and (ids is None or set(ids) == set(self._outcome.chosen)):
                return self._finish(self._outcome)
            if ids is None:
                raise InputError("Nothing is chosen yet; give some marks, or call execute first.")
            told = "The answer was chosen by hand, and is not what the program gives." if self._outcome else None
            return self._finish(by_hand.picked(query, ids), told)

    def close(self) -> None:
        """Let go of the picture and the candidates. Results that were returned stay whole."""
        with one_at_a_time:
            if not self._closed:
                self._closed = True
                del self._query, self._engine

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _acting(self) -> Iterator[Query]:
        """Take a turn with the models, collect warnings, and count only this time as the query's."""
        with one_at_a_time:
            if self._closed:
                raise InputError("This session is closed; open the image again.")
            self._query.recorder.resume()
            try:
                with notices.collecting(self._query.recorder.warnings):
                    yield self._query
            finally:
                self._doubts.after(None)
                self._query.recorder.pause()

    def _on_step(self, step: Step) -> None:
        self._doubts.after(step.kind)
        progress.report(step.summary(), 1, 1)

    def _execute(self) -> Outcome:
        self._outcome = None  # In case the program fails.
        self._doubts.withdraw()
        self._outcome = by_hand.executed(self._query)
        return self._outcome

    def _finish(self, outcome: Outcome, warning: str | None = None) -> Result:
        """The warnings that this raises belong to the one result, and not to those that the query may give later."""
        query, before = self._query, len(self._query.recorder.warnings)
        self._doubts.after(None)
        by_hand.numbered(query, query.pool.active)
        try:
            if warning:
                notices.warn(warning)
            result = finish(query, outcome).result
        finally:
            self._doubts.after(None)
            del query.recorder.warnings[before:]
        if self._out:
            result.save(self._out)
        return result

    def _ids(self, marks: Any) -> list[int]:
        if isinstance(marks, sv.Detections) and "mark" in marks.data:
            marks = marks.data["mark"]
        known = marks_of(self)
        return list(dict.fromkeys(_known_id(mark, known) for mark in (marks if is_list(marks) else [marks])))

    def _detections(self, ids: Sequence[int]) -> sv.Detections:
        pool, picture = self._query.pool, self._query.picture
        outlines = [outline.moved(*picture.origin) for id in ids if (outline := pool[id].outline)]
        found = as_detections(
            pool.boxes(ids) + picture.origin * 2, [pool[id].score for id in ids], [pool[id].label for id in ids],
            outlines if ids and len(outlines) == len(ids) else None, picture.file_wh,
        )  # fmt: skip
        found.data["mark"] = np.array([pool.number(id) for id in ids], int)
        return found


def query_of(session: Session) -> Query:
    """What lies behind a session, for our own use."""
    return session._query


def marks_of(session: Session) -> dict[int, int]:
    """The id behind each mark: those in play, and any pieces that the program has cut from them."""
    pool, outcome = session._query.pool, session._outcome
    return pool.marks() | {pool.number(id): id for id in (outcome.chosen if outcome else ())}


def _known_id(mark: Any, known: dict[int, int]) -> int:
    if not isinstance(mark, int | np.integer) or isinstance(mark, bool):
        raise wrong_type("A mark", mark, "a number that detect, execute or show_marks gave")
    if mark not in known:
        listed = ", ".join(map(str, sorted(known)[:_LISTED])) + (" and more" if len(known) > _LISTED else "")
        raise InputError(f"There is no mark {mark}; " + (f"the marks are {listed}." if known else "call detect first."))
    return known[int(mark)]


def _in_picture(query: Query, box: Any) -> Floats:
    """A box in the file's pixels, as one in the picture's."""
    try:
        xyxy = np.array(box, float).reshape(4)
    except (TypeError, ValueError):
        raise InputError("A box is four numbers: left, top, right and bottom, in the image's pixels.") from None
    corner, size = query.picture.origin * 2, query.picture.size_wh * 2
    inside: Floats = (xyxy - corner).clip(0, size)
    if not np.isfinite(xyxy).all() or (inside[2:] <= inside[:2]).any():
        frame = (query.picture.frame + corner).tolist()
        raise InputError(
            f"The box {xyxy.tolist()} is empty or off the image; give left, top, right, bottom in {frame}."
        )
    return inside
