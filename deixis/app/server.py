"""`deixis serve`: the page and the HTTP API."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

import fastapi
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from deixis.app.answering.screen import Screen
from deixis.app.answering.sheets import SheetReply
from deixis.app.corrections import PageCorrection
from deixis.app.guard import guard
from deixis.app.options import CONTROLS, QueryOptions
from deixis.app.service import Service, Started
from deixis.app.workspace.folder import ID, PREVIEW, Unknown, file_name, new_id
from deixis.app.workspace.records import Inquiry, LayerUse
from deixis.app.workspace.uploads import PREVIEW_SIDE
from deixis.config.agent import LEAST_CELLS
from deixis.config.forms import NamedQuestions
from deixis.errors import InputError
from deixis.files import slug
from deixis.imagery.labels.boxes import Box
from deixis.objects.verdicts import FILE_NAME
from deixis.outputs.folder import OUR_FILES, unwritable
from deixis.trace.page import render

Id = Annotated[str, fastapi.Path(pattern=ID)]
Name = Annotated[str, fastapi.Query(max_length=1000)]
_STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)


class _OptionsBody(QueryOptions):
    model_config = _STRICT


class _EditBody(_OptionsBody):
    """What is left out stays as it was."""

    program: str = ""


class _AskBody(_OptionsBody, BaseModel):
    image: str = Field(pattern=ID)
    text: str = ""
    program: str | None = None
    columns: NamedQuestions | None = None
    examples: list[Box] = Field([], max_length=100)
    corrections: list[PageCorrection] = []


class _LayersBody(BaseModel):
    model_config = _STRICT
    layers: list[LayerUse] = Field(max_length=50)


class _SampleBody(BaseModel):
    model_config = _STRICT
    cells: int = Field(ge=LEAST_CELLS, le=1000)


def build_app(service: Service, host: str, megabytes: int) -> FastAPI:
    """The application. FastAPI's own documentation pages are off, because they load scripts from the internet."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.close()

    app = FastAPI(title="Deixis", version="1", docs_url=None, redoc_url=None, lifespan=lifespan)
    guard(app, host)

    @app.get("/", response_class=HTMLResponse)
    def page() -> str:
        sources = "img-src 'self' data:; connect-src 'self'"
        limits: dict[str, Any] = {"megabytes": megabytes, "preview_side": PREVIEW_SIDE, "least_cells": LEAST_CELLS}
        return "".join(render(__package__, "app", sources, controls=CONTROLS, **limits))

    _serve_images(app, service, megabytes)
    _serve_queries(app, service)
    return app


def _serve_images(app: FastAPI, service: Service, megabytes: int) -> None:
    images, folder = service.images, service.folder
    reading = asyncio.Semaphore(2)  # Each upload that is being decoded holds its pixels.
    too_large = HTTPException(413, f"The upload is over {megabytes} MB; start the server with a larger --max-upload.")

    @asynccontextmanager
    async def received(request: Request, path: Path) -> AsyncIterator[None]:
        """Write the request's body to a file, and then let the block read it."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise InputError("Send the file itself as the body, not a form: curl --data-binary @FILE.")
        if int(request.headers.get("content-length", 0)) > megabytes << 20:
            raise too_large
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                async for chunk in request.stream():
                    if file.tell() + len(chunk) > megabytes << 20:
                        raise too_large
                    file.write(chunk)
            async with reading:
                yield
        except OSError as error:
            raise unwritable(folder.path, error) from None

    @app.post("/api/images", status_code=201)
    async def upload(request: Request, name: Name = "") -> dict[str, Any]:
        """The request's body is the image file."""
        file = file_name(name)
        path = folder.image_folder(new_id(Path(file).stem, "image")) / file
        try:
            async with received(request, path):
                return images.described(await run_in_threadpool(images.admit, path, name))
        except BaseException:
            folder.remove(path.parent)
            raise

    @app.get("/api/images")
    def listed() -> list[dict[str, Any]]:
        return [images.described(each) for each in images.all()]

    @app.get("/api/images/{id}")
    def image(id: Id) -> dict[str, Any]:
        return images.described(folder.image(id))

    @app.delete("/api/images/{id}")
    def delete_image(id: Id) -> dict[str, str]:
        service.delete_image(id)
        return {"deleted": id}

    @app.get("/api/images/{id}/preview.jpg")
    def preview(id: Id) -> Response:
        return FileResponse(folder.image_folder(folder.image(id).id) / PREVIEW)

    @app.get("/api/images/{id}/view.jpg")
    def view(id: Id, left: int, top: int, right: int, bottom: int) -> Response:
        content = service.uploads.view(folder.image(id), (left, top, right, bottom), PREVIEW_SIDE)
        return Response(content, media_type="image/jpeg")

    @app.get("/api/images/{id}/verdicts.json")
    def verdicts(id: Id) -> Response:
        name, path = Path(folder.image(id).file).stem, folder.image_folder(id) / FILE_NAME
        if not path.is_file():
            raise Unknown("That image has no verdicts yet.")
        return FileResponse(path, filename=f"{name}-{FILE_NAME}", headers={"Cache-Control": "no-store"})

    @app.post("/api/images/{id}/files")
    async def attach(id: Id, request: Request, name: Name, earlier: bool = False) -> dict[str, Any]:
        """The request's body is a world file, verdicts, a vector file or a part of one, or an `earlier` image."""
        draft = folder.image_folder((await run_in_threadpool(folder.image, id)).id) / f".{secrets.token_hex(8)}.part"
        try:
            async with received(request, draft):
                return images.described(await run_in_threadpool(images.attach, id, draft, name, earlier))
        finally:
            draft.unlink(missing_ok=True)

    @app.post("/api/images/{id}/layers")
    def use_layers(id: Id, body: _LayersBody) -> dict[str, Any]:
        return images.described(images.use_layers(id, body.layers))

    @app.post("/api/images/{id}/options")
    def remember(id: Id, body: _OptionsBody) -> dict[str, Any]:
        return images.described(images.remember(id, body.model_dump(mode="json", exclude_none=True)))


def _serve_queries(app: FastAPI, service: Service) -> None:
    async def started(wait: bool, start: Callable[..., Started], *given: Any) -> Response:
        query, ended = await run_in_threadpool(start, *given)
        if wait and ended:
            await asyncio.shield(asyncio.wrap_future(ended))
        return JSONResponse(await run_in_threadpool(service.described, query.id), 202 if ended and not wait else 200)

    @app.post("/api/queries")
    async def ask(asked: _AskBody, wait: bool = False) -> Response:
        return await started(wait, service.ask, Inquiry(**dict(asked)))

    @app.get("/api/queries")
    def queries(image: str | None = None) -> list[dict[str, Any]]:
        return [service.described(each.id, each) for each in service.queries(image)]

    @app.get("/api/queries/{id}")
    def query(id: Id) -> dict[str, Any]:
        return service.described(id)

    @app.delete("/api/queries/{id}")
    def delete_query(id: Id) -> dict[str, str]:
        service.delete_query(id)
        return {"deleted": id}

    @app.get("/api/queries/{id}/screen")
    def screen(id: Id) -> Screen:
        return service.screen(id)

    @app.post("/api/queries/{id}/select")
    def select(id: Id, edit: _EditBody) -> dict[str, Any]:
        return service.preview(id, edit.model_dump(exclude_unset=True))

    @app.post("/api/queries/{id}/replay")
    async def replay(id: Id, edit: _EditBody, wait: bool = False) -> Response:
        return await started(wait, service.replay, id, edit.model_dump(exclude_unset=True))

    @app.post("/api/queries/{id}/correct")
    async def correct(id: Id, correction: Annotated[PageCorrection, fastapi.Body()], wait: bool = False) -> Response:
        return await started(wait, service.correct, id, correction)

    @app.get("/api/queries/{id}/sheet")
    def sheet(id: Id) -> dict[str, Any]:
        return service.sheet(id)

    @app.post("/api/queries/{id}/sheet")
    async def reply(id: Id, said: SheetReply, wait: bool = False) -> Response:
        return await started(wait, service.reply, id, said)

    @app.post("/api/queries/{id}/sample")
    def begin_sample(id: Id, body: _SampleBody) -> dict[str, Any]:
        return service.sample(id, body.cells)

    @app.delete("/api/queries/{id}/sample")
    def end_sample(id: Id) -> dict[str, Any]:
        return service.sample(id, 0)

    @app.post("/api/queries/{id}/cancel")
    def cancel(id: Id) -> dict[str, Any]:
        service.cancel(id)
        return service.described(id)

    @app.post("/api/queries/{id}/undo")
    async def undo(id: Id, wait: bool = True) -> Response:
        return await started(wait, service.undo, id)

    @app.get("/files/{id}/{name}")
    def file(id: Id, name: str) -> Response:
        path = service.folder.path.resolve() / "queries" / id / name
        if not OUR_FILES.fullmatch(name) or path.resolve() != path or not path.is_file():
            raise Unknown("That query has no such file.")
        request = service.query(id).request
        image = service.folder.recorded_image(request.image)
        parts = (Path(image.file).stem if image else "", slug(request.text, 60, ""), name)
        return FileResponse(path, filename="-".join(filter(None, parts)), content_disposition_type="inline")
