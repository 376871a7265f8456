"""`deixis serve`: the page and the HTTP API."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

import fastapi
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from deixis.app import workspace
from deixis.app.advice import in_page_terms
from deixis.app.corrections import Correction
from deixis.app.guard import guard
from deixis.app.screen import Screen
from deixis.app.service import Service
from deixis.app.uploads import PREVIEW_SIDE
from deixis.app.workspace import ID, PREVIEW, Image, Layer, Query, Scale, Unknown, View, file_name, new_id
from deixis.errors import InputError
from deixis.files import slug
from deixis.imagery.labels.annotations import Box
from deixis.outputs.folder import OUR_FILES, unwritable
from deixis.trace.page import render

Id = Annotated[str, fastapi.Path(pattern=ID)]
Name = Annotated[str, fastapi.Query(max_length=1000)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Edit(_Body):
    """What is left out stays as it was."""

    program: str = ""
    gsd: Scale | None = None
    view: View | None = None


class _Ask(_Body):
    image: str = Field(pattern=ID)
    text: str
    program: str | None = None
    examples: list[Box] = Field([], max_length=100)
    gsd: Scale | None = None
    view: View | None = None
    corrections: list[Correction] = []


class _Layers(_Body):
    layers: list[Layer] = Field(max_length=50)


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
        return "".join(render(__package__, "app", sources, megabytes=megabytes, preview_side=PREVIEW_SIDE))

    _serve_images(app, service, megabytes)
    _serve_queries(app, service)
    return app


def _told(image: Image) -> dict[str, Any]:
    told = image.model_dump(mode="json", exclude={"format_version", "file"})
    return told | {"warnings": [in_page_terms(each) for each in image.warnings]}


def _serve_images(app: FastAPI, service: Service, megabytes: int) -> None:
    uploads, space = service.uploads, service.workspace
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
            raise unwritable(service.folder, error) from None

    @app.post("/api/images", status_code=201)
    async def upload(request: Request, name: Name = "") -> dict[str, Any]:
        """The request's body is the image file."""
        file = file_name(name)
        path = space.image_folder(new_id(Path(file).stem, "image")) / file
        try:
            async with received(request, path):
                return _told(await run_in_threadpool(uploads.admit, path, name))
        except BaseException:
            space.remove(path.parent)
            raise

    @app.get("/api/images")
    def images() -> list[dict[str, Any]]:
        return [_told(each) for each in service.images()]

    @app.get("/api/images/{id}")
    def image(id: Id) -> dict[str, Any]:
        return _told(uploads.get(id))

    @app.delete("/api/images/{id}")
    def delete_image(id: Id) -> dict[str, str]:
        service.delete_image(id)
        return {"deleted": id}

    @app.get("/api/images/{id}/preview.jpg")
    def preview(id: Id) -> Response:
        return FileResponse(space.image_folder(uploads.get(id).id) / PREVIEW)

    @app.get("/api/images/{id}/view.jpg")
    def view(id: Id, left: int, top: int, right: int, bottom: int) -> Response:
        return Response(
            uploads.view(uploads.get(id), (left, top, right, bottom), PREVIEW_SIDE), media_type="image/jpeg"
        )

    @app.post("/api/images/{id}/files")
    async def attach(id: Id, request: Request, name: Name) -> dict[str, Any]:
        """The request's body is the image's world file, or a vector file or a part of one."""
        draft = (
            space.image_folder((found := await run_in_threadpool(uploads.get, id)).id) / f".{secrets.token_hex(8)}.part"
        )
        try:
            async with received(request, draft):
                return _told(await run_in_threadpool(uploads.attach, found, draft, name))
        finally:
            draft.unlink(missing_ok=True)

    @app.post("/api/images/{id}/layers")
    def use_layers(id: Id, body: _Layers) -> dict[str, Any]:
        return _told(service.use_layers(id, body.layers))


def _serve_queries(app: FastAPI, service: Service) -> None:
    async def started(query: Query, ended: Future[None], wait: bool) -> Response:
        if wait:
            await asyncio.shield(asyncio.wrap_future(ended))
            query = await run_in_threadpool(service.query, query.id)
        return JSONResponse(await run_in_threadpool(service.described, query), 200 if wait else 202)

    @app.post("/api/queries")
    async def ask(asked: _Ask, wait: bool = False) -> Response:
        return await started(*await run_in_threadpool(service.ask, workspace.Request(**dict(asked))), wait)

    @app.get("/api/queries")
    def queries(image: str | None = None) -> list[dict[str, Any]]:
        return [service.described(each, whole=False) for each in service.queries(image)]

    @app.get("/api/queries/{id}")
    def query(id: Id) -> dict[str, Any]:
        return service.described(service.query(id))

    @app.delete("/api/queries/{id}")
    def delete_query(id: Id) -> dict[str, str]:
        service.delete_query(id)
        return {"deleted": id}

    @app.get("/api/queries/{id}/screen")
    def screen(id: Id) -> Screen:
        return service.screen(id)

    @app.post("/api/queries/{id}/select")
    async def select(id: Id, edit: _Edit) -> dict[str, Any]:
        chosen = await run_in_threadpool(service.preview, id, edit.model_dump(exclude_unset=True))
        return await asyncio.shield(asyncio.wrap_future(chosen))

    @app.post("/api/queries/{id}/replay")
    async def replay(id: Id, edit: _Edit, wait: bool = False) -> Response:
        return await started(*await run_in_threadpool(service.edit, id, edit.model_dump(exclude_unset=True)), wait)

    @app.post("/api/queries/{id}/correct")
    async def correct(id: Id, correction: Annotated[Correction, fastapi.Body()], wait: bool = False) -> Response:
        return await started(*await run_in_threadpool(service.edit, id, {}, correction), wait)

    @app.post("/api/queries/{id}/cancel")
    def cancel(id: Id) -> dict[str, Any]:
        return service.described(service.cancel(id))

    @app.post("/api/queries/{id}/undo")
    def undo(id: Id) -> dict[str, Any]:
        return service.described(service.undo(id))

    @app.get("/files/{id}/{name}")
    def file(id: Id, name: str) -> Response:
        path = service.folder.resolve() / "queries" / id / name
        if not OUR_FILES.fullmatch(name) or path.resolve() != path or not path.is_file():
            raise Unknown("That query has no such file.")
        request = service.query(id).request
        image = service.workspace.recorded_image(request.image)
        parts = (Path(image.file).stem if image else "", slug(request.text, 60, ""), name)
        return FileResponse(path, filename="-".join(filter(None, parts)), content_disposition_type="inline")
