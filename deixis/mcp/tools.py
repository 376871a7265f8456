"""The tools: the table of actions, and those that open and save. A docstring here is what an assistant reads."""

import fnmatch
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, create_model

from deixis import prompts
from deixis.agent.actions import ACTIONS
from deixis.agent.actions.desk import Action, Marks, Observation, name_of
from deixis.api.session import ImageSession, act, desk_of
from deixis.arrays import Pixels
from deixis.config.options import OPTIONS
from deixis.errors import InputError, encodable
from deixis.files import validated
from deixis.imagery.overlay import overlay
from deixis.mcp import replies
from deixis.mcp.replies import MOST_LISTED
from deixis.mcp.workspace import Workspace
from deixis.outputs.result import Result, finished
from deixis.program.reading import sentence
from deixis.program.text import show
from deixis.review.sheet import subject_of
from deixis.tools.compile import VOCABULARY
from deixis.tools.mark import fitted
from deixis.trace import steps
from deixis.trace.stored import Trace, read_stored

Replied = tuple[BaseModel, Pixels | None]
_SHOWN_SIDE = 1024


class Tool(BaseModel):
    """A misspelt argument is an error, because to ignore it would answer another question."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    gives: ClassVar[type[BaseModel]]
    read_only: ClassVar[bool] = False

    def run(self, workspace: Workspace) -> Replied:
        """The structured result, and perhaps a picture."""
        raise NotImplementedError


_PER_IMAGE = {row.name: row for row in OPTIONS.values() if row.offer.per_image}
_FIELDS: dict[str, Any] = {
    name: ((row.in_json or row.kind) | None, Field(None, description=row.description))
    for name, row in _PER_IMAGE.items()
}


class _Inputs(create_model("_Options", __base__=Tool, **_FIELDS)):  # type: ignore[misc]
    """The options that belong to an image, and not to the server."""

    def given(self) -> dict[str, Any]:
        return dict(self.model_dump(include=set(_PER_IMAGE), exclude_none=True))

    def opened(self, workspace: Workspace, image: str) -> tuple[str, list[str]]:
        options = self.given()
        for name, given in self.given().items():
            if _PER_IMAGE[name].holds_objects:
                by_noun = isinstance(given, dict)
                options[name] = (
                    {noun: workspace.source(file) for noun, file in given.items()}
                    if by_noun
                    else workspace.source(given)
                )
        if "verdicts" in options:
            options["verdicts"] = [file for path in options["verdicts"] for file in workspace.verdict_files(path)]
        if "before" in options:
            options["before"] = workspace.path(options["before"])
            if options["before"].is_dir():
                raise InputError("before is a folder; give one image file.")
        if "land_cover" in options:
            options["land_cover"] = workspace.path(options["land_cover"])
            if options["land_cover"].is_dir():  # It could be a checkpoint, and only the user chooses models.
                raise InputError("land_cover is a folder; give one raster file.")
        return workspace.open(workspace.path(image), options)


class _OnSession(Tool):
    session: str = Field(description="The session that open or ask gave, such as s1.")


def _shown(pixels: Pixels) -> Pixels:
    return pixels if max(pixels.shape) <= _SHOWN_SIDE else np.asarray(fitted(pixels, _SHOWN_SIDE))


def _saved(workspace: Workspace, name: str, result: Result) -> Replied:
    query, pool, folder = finished(result), desk_of(workspace.session(name)).session.pool, workspace.save(result)
    last = query.trace.steps[::-1]
    ids = next((step.chosen for step in last if isinstance(step, steps.Segment)), []) if result.objects else []
    objects = [
        replies.Marked(mark=pool.number(id), **found.model_dump(include=set(replies.Marked.model_fields)))
        for id, found in zip(ids[:MOST_LISTED], query.answer.objects, strict=False)
    ]
    reply = replies.Saved(
        **query.answer.model_dump(include=replies.Saved.model_fields.keys() - {"objects"}),
        session=name, count=len(result.objects), objects=objects, zones=result.zones and result.zones[:MOST_LISTED],
        folder=str(folder), files=sorted(path.name for path in folder.glob("[!.]*") if path.suffix != ".jpg"),
    )  # fmt: skip
    return reply, _shown(overlay(query.picture, query.patches))


class AskTool(_Inputs):
    """Do the whole job: outline what a phrase names in an image, or answer a question by counting and measuring.

    Give either an image or an open session. The mask, layers and trace are saved, and the answer comes with a picture.
    To check it, carry on in its session with next_sheet and answer_sheet, or show_marks and edit, and then segment.
    """

    gives = replies.Saved
    text: str = Field(description='Such as "the second ship from the left" or "how many cars are near the pool?".')
    image: str | None = Field(None, description="The path of an aerial image, a GeoTIFF or a photograph.")
    session: str | None = Field(None, description="An open session. Its corrections hold, but its marks start afresh.")
    program: str | None = Field(None, description="Run this program, in place of compiling the text.")

    def run(self, workspace: Workspace) -> Replied:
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


class OpenTool(_Inputs):
    """Open an image to work on it step by step, and see it. The other tools take the session that this gives."""

    gives = replies.Opened
    image: str = Field(description="The path of an aerial image, a GeoTIFF or a photograph.")

    def run(self, workspace: Workspace) -> Replied:
        name, closed = self.opened(workspace, self.image)
        picture = desk_of(session := workspace.session(name)).session.picture
        shown = _shown(picture.pixels)
        return replies.Opened(
            session=name, warnings=session.warnings, xyxy=(picture.frame + picture.origin * 2).tolist(), closed=closed,
            shown_size=[shown.shape[1], shown.shape[0]], georeferenced=picture.georeference is not None,
        ), shown  # fmt: skip


class _Acting(_OnSession):
    """One of the table's actions, on a session."""

    gives = replies.Observed

    def run(self, workspace: Workspace) -> Replied:
        session, kind = workspace.session(self.session), ACTIONS[name_of(type(self))]
        seen = act(session, validated(kind, self.model_dump(exclude={"session"}), f"The call of {name_of(kind)}"))
        return _observed(self.session, session, seen), _shown(np.asarray(session.picture())) if seen.picture else None


def _as_tool(kind: type[Action]) -> type[Tool]:
    fields: dict[str, Any] = {name: (each.annotation, each) for name, each in kind.model_fields.items()}
    tool = create_model(kind.__name__, __base__=_Acting, __doc__=kind.__doc__, **fields)
    tool.read_only = kind.read_only
    return tool


def _observed(name: str, session: ImageSession, seen: Observation) -> replies.Observed:
    query, outcome = desk_of(session).session, seen.outcome
    pool, corner, program = query.pool, query.picture.origin * 2, query.plan.question or query.plan.program
    listed = [
        replies.Marked(
            mark=pool.number(id), label=pool[id].label, xyxy=(pool[id].xyxy + corner).round(1).tolist(),
            score=round(pool[id].score, 4), checked_by=pool[id].checked_by,
        )
        for id in seen.ids[:MOST_LISTED]
    ]  # fmt: skip
    reply = replies.Observed(session=name, warnings=session.warnings, text=seen.text, count=len(seen.ids))
    if outcome is None:
        reply.candidates, reply.not_shown = listed, seen.unlisted
    else:
        reply.objects, reply.answer, reply.unit, reply.confidence = (
            listed,
            outcome.answer,
            outcome.unit,
            round(outcome.confidence, 4),
        )
        reply.program, reply.reading = (show(program), sentence(program)) if program else (None, None)
    if seen.sheet:
        reply.sheet = replies.SheetAsked(
            kind=seen.sheet.kind, noun=seen.sheet.noun, window=list(seen.sheet.window),
            points=seen.sheet.points.tolist(),
            boxes=[(each.xyxy + corner).tolist() for each in subject_of(seen.sheet).patches[:MOST_LISTED]],
        )  # fmt: skip
    return reply


class LanguageTool(Tool):
    """Learn the language of programs, before you write one for execute. A plain English phrase needs none of it."""

    gives = replies.Language
    read_only = True
    session: str | None = Field(None, description="With a session, the columns and values of its layers are told too.")

    def run(self, workspace: Workspace) -> Replied:
        layers = () if self.session is None else desk_of(workspace.session(self.session)).session.catalogue
        return replies.Language(
            text=prompts.render("language", **VOCABULARY), layers=[each.described() for each in layers]
        ), None


class SegmentTool(_OnSession):
    """Finish: outline what the program chooses, or else these marks, and save the mask, layers and trace."""

    gives = replies.Saved
    marks: Marks | None = Field(None, description="Your own choice. An empty list says that nothing matches.")

    def run(self, workspace: Workspace) -> Replied:
        return _saved(workspace, self.session, workspace.session(self.session).segment(self.marks))


class CloseTool(_OnSession):
    """Close a session. What it saved stays."""

    gives = replies.Closed

    def run(self, workspace: Workspace) -> Replied:
        workspace.close(self.session)
        return replies.Closed(closed=self.session), None


class ReadTraceTool(Tool):
    """Read the steps and the result of a saved query. The steps name candidates by ids, as #0, and not by marks."""

    gives = replies.Steps
    read_only = True
    folder: str = Field(description="The folder that ask or segment gave.")

    def run(self, workspace: Workspace) -> Replied:
        folder = workspace.path(self.folder)
        trace = read_stored(workspace.path(str((folder if folder.is_dir() else folder.parent) / "trace.json")), Trace)
        result = trace.result and trace.result.model_copy(update={"objects": trace.result.objects[:MOST_LISTED]})
        return replies.Steps(
            text=trace.text, steps=[{"kind": step.kind, "summary": step.summary()} for step in trace.steps],
            result=result.model_dump(mode="json") if result else None,
        ), None  # fmt: skip


class ListFilesTool(Tool):
    """List what a folder holds, to find an image or a layer."""

    gives = replies.Listing
    read_only = True
    folder: str | None = Field(None, description="By default, each of the folders that this server may use.")
    pattern: str = Field("*", max_length=200, description="Only names like this, such as *.tif.")

    def run(self, workspace: Workspace) -> Replied:
        folders = workspace.folders if self.folder is None else [workspace.path(self.folder)]
        paths = sorted(
            f"{path}/" if path.is_dir() else str(path)
            for path in {path for folder in folders if folder.is_dir() for path in folder.iterdir()}
            if not path.name.startswith(".") and fnmatch.fnmatch(path.name.lower(), self.pattern.lower())
        )
        return replies.Listing(count=len(paths), paths=[encodable(path) for path in paths[:MOST_LISTED]]), None


_KINDS: list[type[Tool]] = [AskTool, OpenTool, *map(_as_tool, ACTIONS.values())]
_KINDS += [SegmentTool, CloseTool, LanguageTool, ReadTraceTool, ListFilesTool]
TOOLS = {name_of(kind): kind for kind in _KINDS}
