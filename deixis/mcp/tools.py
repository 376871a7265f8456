"""The tools. Each class is one: its fields are the arguments, and its docstring is what an assistant reads."""

import fnmatch
import re
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from deixis.api.session import Session, marks_of, query_of
from deixis.arrays import Pixels
from deixis.errors import InputError, encodable
from deixis.imagery.overlay import overlay
from deixis.mcp import replies
from deixis.mcp.replies import MOST_LISTED
from deixis.mcp.workspace import Workspace
from deixis.outputs.result import Result, finished
from deixis.tools.mark import fitted
from deixis.trace import steps
from deixis.trace.stored import Trace, read_stored

Outcome = tuple[BaseModel, Pixels | None]
Marks = Annotated[list[int], Field(description="Marks, as detect, execute and show_marks give them.")]
_SHOWN_SIDE = 1024


class Tool(BaseModel):
    """A misspelt argument is an error, because to ignore it would answer another question."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    reply: ClassVar[type[BaseModel]]
    read_only: ClassVar[bool] = False

    def run(self, workspace: Workspace) -> Outcome:
        """The structured result, and perhaps a picture."""
        raise NotImplementedError


class _Inputs(Tool):
    boxes: str | None = Field(None, description="A file of the user's own detections, such as COCO or GeoJSON.")
    examples: str | None = Field(None, description="A file with a few labelled objects, whose like is to be found.")
    layers: dict[str, str] | None = Field(None, description='Vector files by noun, such as {"road": "roads.gpkg"}.')
    aoi: str | None = Field(None, description="A vector file. Only what lies in its polygons counts.")
    zones: str | None = Field(None, description="A vector file. Each of its polygons gets its own answer.")
    bbox: str | None = Field(None, description="Only this part: xmin,ymin,xmax,ymax in the image's CRS, or with ,px.")
    gsd: float | None = Field(None, description="Metres a pixel, for an image with no CRS.")
    bands: list[int] | None = Field(None, description="The bands to show as red, green and blue, from 1.")
    view: Literal["above", "ground"] | None = Field(None, description="Whether the picture is seen from above.")
    land_cover: str | None = Field(None, description="A raster of class numbers.")
    legend: str | None = Field(None, description="The classes of land_cover, as 1=water,2=forest.")
    no_outlines: bool | None = Field(None, description="Let boxes stand for their objects. Much faster for counting.")

    def given(self) -> dict[str, Any]:
        return self.model_dump(include=set(_Inputs.model_fields), exclude_none=True)

    def opened(self, workspace: Workspace, image: str) -> tuple[str, list[str]]:
        options = self.given()
        for name in options.keys() & {"boxes", "examples", "aoi", "zones"}:
            options[name] = workspace.source(options[name])
        if self.layers:
            options["layers"] = {noun: workspace.source(file) for noun, file in self.layers.items()}
        if self.land_cover is not None:
            options["land_cover"] = workspace.path(self.land_cover)
            if options["land_cover"].is_dir():  # It could be a checkpoint, and only the user chooses models.
                raise InputError("land_cover is a folder; give one raster file.")
        return workspace.open(workspace.path(image), options)


class _OnSession(Tool):
    session: str = Field(description="The session that open or ask gave, such as s1.")


def _marked(session: Session, marks: Sequence[int]) -> list[replies.Marked]:
    query = query_of(session)
    pool, corner = query.pool, query.picture.origin * 2
    return [
        replies.Marked(
            mark=pool.number(id), label=pool[id].label, xyxy=(pool[id].xyxy + corner).round(1).tolist(),
            score=round(pool[id].score, 4),
        )
        for id in map(marks_of(session).__getitem__, marks[:MOST_LISTED])
    ]  # fmt: skip


def _candidates(name: str, session: Session, marks: Sequence[int]) -> replies.Candidates:
    listed = _marked(session, marks)
    return replies.Candidates(session=name, warnings=session.warnings, count=len(marks), candidates=listed)


def _shown(pixels: Pixels) -> Pixels:
    return pixels if max(pixels.shape) <= _SHOWN_SIDE else np.asarray(fitted(pixels, _SHOWN_SIDE))


def _saved(workspace: Workspace, name: str, result: Result) -> Outcome:
    query, pool, folder = finished(result), query_of(workspace.session(name)).pool, workspace.save(result)
    last = query.trace.steps[::-1]
    ids = next((step.chosen for step in last if isinstance(step, steps.Segment)), []) if result.objects else []
    objects = [
        replies.Marked(mark=pool.number(id), **found.model_dump(include=set(replies.Marked.model_fields)))
        for id, found in zip(ids[:MOST_LISTED], query.answer.objects, strict=False)
    ]
    reply = replies.Saved(
        **query.answer.model_dump(include={"status", "reason", "program", "answer", "unit", "confidence", "warnings"}),
        session=name, count=len(result.objects), objects=objects, zones=result.zones and result.zones[:MOST_LISTED],
        folder=str(folder), files=sorted(path.name for path in folder.iterdir() if path.suffix != ".jpg"),
    )  # fmt: skip
    return reply, _shown(overlay(query.picture, query.patches))


class Ask(_Inputs):
    """Do the whole job: outline what a phrase names in an image, or answer a question by counting and measuring.

    Give either an image or an open session. The mask, layers and trace are saved, and the answer comes with a picture.
    If it looks wrong, carry on in its session with show_marks, reject, refine, execute and segment.
    """

    reply = replies.Saved
    text: str = Field(description='Such as "the second ship from the left" or "how many cars are near the pool?".')
    image: str | None = Field(None, description="The path of an aerial image, a GeoTIFF or a photograph.")
    session: str | None = Field(None, description="An open session. Its marks and corrections start afresh.")
    program: str | None = Field(None, description="Run this program, in place of compiling the text.")

    def run(self, workspace: Workspace) -> Outcome:
        if self.session is not None and self.image is None:
            if given := self.given():
                raise InputError(f"A session keeps its own inputs; to set {', '.join(given)}, give an image instead.")
            return _saved(workspace, self.session, workspace.session(self.session).ask(self.text, program=self.program))
        if self.image is None or self.session is not None:
            raise InputError("Give either image or session, but not both.")
        name, _ = self.opened(workspace, self.image)
        try:
            return _saved(workspace, name, workspace.session(name).ask(self.text, program=self.program))
        except BaseException:
            workspace.close(name)
            raise


class Open(_Inputs):
    """Open an image to work on it step by step, and see it. The other tools take the session that this gives."""

    reply = replies.Opened
    image: str = Field(description="The path of an aerial image, a GeoTIFF or a photograph.")

    def run(self, workspace: Workspace) -> Outcome:
        name, closed = self.opened(workspace, self.image)
        picture = query_of(session := workspace.session(name)).picture
        shown = _shown(picture.pixels)
        return replies.Opened(
            session=name, warnings=session.warnings, xyxy=(picture.frame + picture.origin * 2).tolist(), closed=closed,
            shown_size=[shown.shape[1], shown.shape[0]], georeferenced=picture.georeference is not None,
        ), shown  # fmt: skip


class Detect(_OnSession):
    """Find the candidates for a noun, and give each a numbered mark. Look at them with show_marks."""

    reply = replies.Candidates
    noun: str = Field(description='A short, singular English noun, such as "ship".')
    thorough: bool = Field(False, description="Lower the detector's bar and look closer. The finds get new marks.")

    def run(self, workspace: Workspace) -> Outcome:
        session = workspace.session(self.session)
        marks = np.asarray(session.detect(self.noun, thorough=self.thorough).data["mark"]).tolist()
        return _candidates(self.session, session, marks), None


class ShowMarks(_OnSession):
    """See the image with numbered boxes on some marks, or else on the dozen likeliest candidates."""

    reply = replies.Shown
    read_only = True
    marks: Marks = []

    def run(self, workspace: Workspace) -> Outcome:
        session = workspace.session(self.session)
        image = session.show_marks(self.marks)
        marks = image.info["marks"]
        others = query_of(session).pool.marks().keys() - marks
        return replies.Shown(**dict(_candidates(self.session, session, marks)), not_shown=len(others)), np.asarray(
            image
        )


class Zoom(_OnSession):
    """See one mark close up, to judge what it is."""

    reply = replies.Candidates
    read_only = True
    mark: int

    def run(self, workspace: Workspace) -> Outcome:
        image = (session := workspace.session(self.session)).zoom(self.mark)
        return _candidates(self.session, session, [self.mark]), np.asarray(image)


class Reject(_OnSession):
    """Take false candidates out of play, so that no program chooses or counts them. Gives those that are left."""

    reply = replies.Candidates
    marks: Marks = Field(min_length=1)

    def run(self, workspace: Workspace) -> Outcome:
        (session := workspace.session(self.session)).reject(self.marks)
        return _candidates(self.session, session, sorted(query_of(session).pool.marks())), None


class Refine(_OnSession):
    """Give a mark a better box, or leave the mark out to add an object that was missed. Shows the new box close up."""

    reply = replies.Candidates
    box: list[float] = Field(
        min_length=4, max_length=4,
        description="Left, top, right and bottom in the image's own pixels, as in xyxy. A picture may be scaled.",
    )  # fmt: skip
    mark: int | None = None
    noun: str | None = Field(None, description="What a new object is. By default, what the program looks for.")

    def run(self, workspace: Workspace) -> Outcome:
        mark = (session := workspace.session(self.session)).refine(self.box, self.mark, noun=self.noun)
        return _candidates(self.session, session, [mark]), np.asarray(session.zoom(mark))


class Execute(_OnSession):
    """Run a program over the candidates, detecting its nouns if need be, and say what it chooses or measures.

    Programs compute order, distance, counts and areas exactly, so leave those to them. Then call segment.
    """

    reply = replies.Chosen
    program: str | None = Field(
        None, description='Such as nth(select("ship"), 2, left), or a phrase. Without it the last one runs again.'
    )
    text: str | None = Field(None, description="The user's own words for this program, which the trace shows.")

    def run(self, workspace: Workspace) -> Outcome:
        chosen = (session := workspace.session(self.session)).execute(self.program, text=self.text)
        return replies.Chosen(
            session=self.session, warnings=chosen.warnings, program=chosen.program, answer=chosen.answer,
            unit=chosen.unit, confidence=chosen.confidence, count=len(chosen), objects=_marked(session, chosen),
        ), None  # fmt: skip


class Segment(_OnSession):
    """Finish: outline what the program chooses, or else these marks, and save the mask, layers and trace."""

    reply = replies.Saved
    marks: list[int] | None = Field(None, description="Your own choice. An empty list says that nothing matches.")

    def run(self, workspace: Workspace) -> Outcome:
        return _saved(workspace, self.session, workspace.session(self.session).segment(self.marks))


class Close(_OnSession):
    """Close a session. What it saved stays."""

    reply = replies.Closed

    def run(self, workspace: Workspace) -> Outcome:
        workspace.close(self.session)
        return replies.Closed(closed=self.session), None


class ReadTrace(Tool):
    """Read the steps and the result of a saved query. The steps name candidates by ids, as #0, and not by marks."""

    reply = replies.Steps
    read_only = True
    folder: str = Field(description="The folder that ask or segment gave.")

    def run(self, workspace: Workspace) -> Outcome:
        folder = workspace.path(self.folder)
        trace = read_stored(workspace.path(str((folder if folder.is_dir() else folder.parent) / "trace.json")), Trace)
        result = trace.result and trace.result.model_copy(update={"objects": trace.result.objects[:MOST_LISTED]})
        return replies.Steps(
            text=trace.text, steps=[{"kind": step.kind, "summary": step.summary()} for step in trace.steps],
            result=result.model_dump(mode="json") if result else None,
        ), None  # fmt: skip


class ListFiles(Tool):
    """List what a folder holds, to find an image or a layer."""

    reply = replies.Listing
    read_only = True
    folder: str | None = Field(None, description="By default, each of the folders that this server may use.")
    pattern: str = Field("*", max_length=200, description="Only names like this, such as *.tif.")

    def run(self, workspace: Workspace) -> Outcome:
        folders = workspace.folders if self.folder is None else [workspace.path(self.folder)]
        paths = sorted(
            f"{path}/" if path.is_dir() else str(path)
            for path in {path for folder in folders if folder.is_dir() for path in folder.iterdir()}
            if not path.name.startswith(".") and fnmatch.fnmatch(path.name.lower(), self.pattern.lower())
        )
        return replies.Listing(count=len(paths), paths=[encodable(path) for path in paths[:MOST_LISTED]]), None


TOOLS: dict[str, type[Tool]] = {
    re.sub(r"(?<!^)(?=[A-Z])", "_", kind.__name__).lower(): kind
    for kind in (Ask, Open, Detect, ShowMarks, Zoom, Reject, Refine, Execute, Segment, Close, ReadTrace, ListFiles)
}
