"""`deixis serve`: the page and the HTTP API."""

import asyncio
import ipaddress
import re
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import FastAPI, Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from deixis.app.service import Busy, Query, Service, Unknown, new_id
from deixis.errors import DeixisError, InputError
from deixis.imagery.annotations import Box
from deixis.outputs.folder import OUR_FILES, unwritable
from deixis.trace.page import render

_ID = "^[0-9a-f]{24}$"
_MOST_JSON_BYTES = 256 << 10
Id = Annotated[str, Path(pattern=_ID)]


class _Edit(BaseModel):
    model_config = ConfigDict(extra="forbid")
    program: str


class _Ask(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    image: str = Field(pattern=_ID)
    text: str
    program: str | None = None
    examples: list[Box] = Field([], max_length=100)
    gsd: float | None = Field(None, ge=1e-6, le=1e6)


def _refusal(request: Request, status: int, message: str) -> Response:
    """Browsers log every failing status as an error, even for a half-typed program, so our page asks for 200."""
    shown = 200 if request.headers.get("prefer") == "errors-in-body" else status
    headers = {"Retry-After": "5"} if status == 429 else {}
    return JSONResponse({"error": message.encode(errors="replace").decode()}, shown, headers)


def _is_address(name: str) -> bool:
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def _foreign(request: Request, host: str) -> bool:
    """Whether another site sent it: from its own origin, or under a name that it has pointed at us."""
    named, origin = request.headers.get("host", ""), request.headers.get("origin")
    name = re.sub(r":[0-9]+$", "", named).strip("[]").lower()
    if name not in ("localhost", host.lower()) and not _is_address(name):
        return True
    if origin is not None and (not re.fullmatch(r"https?://[^/]+", origin) or urlsplit(origin).netloc != named):
        return True
    following_a_link = request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
    return request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not following_a_link


def _guard(app: FastAPI, host: str) -> None:
    """Turn away other sites and oversized requests, and give every failure as `{"error": ...}`."""

    @app.middleware("http")
    async def check(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        if _foreign(request, host):
            return JSONResponse({"error": "Requests from other sites are refused; open this server's own page."}, 403)
        if request.method == "POST" and request.url.path != "/api/images":
            if not re.fullmatch("[0-9]{1,18}", length := request.headers.get("content-length", "")):
                return _refusal(request, 411, "Send the JSON with a Content-Length.")
            if int(length) > _MOST_JSON_BYTES:
                return _refusal(request, 413, f"The request is over {_MOST_JSON_BYTES >> 10} KB; shorten it.")
        response = await proceed(request)
        response.headers.update({"X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"})
        return response

    @app.exception_handler(DeixisError)
    def ours(request: Request, error: DeixisError) -> Response:
        kinds = ((Busy, 429), (Unknown, 404), (InputError, 400), (DeixisError, 502))
        return _refusal(request, next(status for kind, status in kinds if isinstance(error, kind)), str(error))

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        status = 404 if first["loc"][0] == "path" else 400
        return _refusal(request, status, f"{'.'.join(map(str, first['loc']))}: {first['msg']}. Correct the request.")

    @app.exception_handler(HTTPException)
    def plain(request: Request, error: HTTPException) -> Response:
        return _refusal(request, error.status_code, error.detail)


def build_app(service: Service, host: str, megabytes: int) -> FastAPI:
    """The application. FastAPI's own documentation pages are off, because they load scripts from the internet."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.close()

    app = FastAPI(title="Deixis", version="1", docs_url=None, redoc_url=None, lifespan=lifespan)
    _guard(app, host)
    reading = asyncio.Semaphore(2)  # Each upload that is being decoded holds its pixels.
    too_large = HTTPException(413, f"The upload is over {megabytes} MB; start the server with a larger --max-upload.")

    async def started(query: Query, future: Future[Any], wait: bool) -> Response:
        if wait:
            await asyncio.shield(asyncio.wrap_future(future))
        return JSONResponse(asdict(query), 200 if wait else 202)

    @app.get("/", response_class=HTMLResponse)
    def page() -> str:
        return "".join(render(__package__, "app", "img-src 'self' data:; connect-src 'self'", megabytes=megabytes))

    @app.post("/api/images", status_code=201)
    async def upload(request: Request) -> dict[str, Any]:
        """The request's body is the image file."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise InputError("Send the file itself as the body, not a form: curl --data-binary @FILE.")
        if int(request.headers.get("content-length", 0)) > megabytes << 20:
            raise too_large
        path = service.folder / "images" / new_id() / "upload"
        try:
            path.parent.mkdir(parents=True)
            with path.open("wb") as file:
                async for chunk in request.stream():
                    if file.tell() + len(chunk) > megabytes << 20:
                        raise too_large
                    file.write(chunk)
            async with reading:
                return await run_in_threadpool(service.admit, path)
        except BaseException as error:
            shutil.rmtree(path.parent, ignore_errors=True)
            raise unwritable(service.folder, error) if isinstance(error, OSError) else error from None

    @app.get("/api/images/{id}/preview.jpg")
    def preview(id: Id) -> Response:
        return FileResponse(service.image(id).with_name("preview.jpg"))

    @app.post("/api/queries")
    async def ask(asked: _Ask, wait: bool = False) -> Response:
        return await started(*service.ask(asked.image, asked.text, asked.program, asked.examples, asked.gsd), wait)

    @app.get("/api/queries/{id}")
    def query(id: Id) -> dict[str, Any]:
        return asdict(service.query(id))

    @app.post("/api/queries/{id}/select")
    async def select(id: Id, edit: _Edit) -> dict[str, Any]:
        return await asyncio.shield(asyncio.wrap_future(service.select(id, edit.program)))

    @app.post("/api/queries/{id}/replay")
    async def replay(id: Id, edit: _Edit, wait: bool = False) -> Response:
        return await started(*service.replay(id, edit.program), wait)

    @app.get("/files/{id}/{name}")
    def file(id: Id, name: str) -> Response:
        path = service.folder.resolve() / "queries" / id / name
        if not OUR_FILES.fullmatch(name) or path.resolve() != path or not path.is_file():
            raise Unknown("That query has no such file.")
        return FileResponse(path)

    return app
