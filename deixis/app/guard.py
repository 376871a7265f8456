"""What the server does for every request: it turns other sites away, and gives each failure one form."""

import ipaddress
import re
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from deixis.app.jobs import Busy
from deixis.app.wording import told
from deixis.app.workspace.folder import Unknown
from deixis.errors import DeixisError, InputError, encodable

_MOST_JSON_BYTES = 256 << 10
_UPLOADS = r"/api/images(/[^/]+/files)?"
_BODILESS = r"/api/queries/[^/]+/(cancel|undo)"


def _refusal(request: Request, status: int, error: str, message: str | None = None) -> Response:
    """Browsers log every failing status as an error, even for a half-typed program, so our page asks for 200."""
    shown = 200 if request.headers.get("prefer") == "errors-in-body" else status
    headers = {"Retry-After": "5"} if status == 429 else {}
    body = {"error": encodable(error), "message": encodable(message or error)}
    return JSONResponse(body, shown, headers)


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


def guard(app: FastAPI, host: str) -> None:
    """Turn away other sites and oversized requests, and give every failure as `{"error": ...}`."""

    @app.middleware("http")
    async def check(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        if _foreign(request, host):
            return JSONResponse({"error": "Requests from other sites are refused; open this server's own page."}, 403)
        if request.method == "POST" and not re.fullmatch(f"{_UPLOADS}|{_BODILESS}", request.url.path):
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
        status = next(status for kind, status in kinds if isinstance(error, kind))
        return _refusal(request, status, *told(error))

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        status = 404 if first["loc"][0] == "path" else 400
        return _refusal(request, status, f"{'.'.join(map(str, first['loc']))}: {first['msg']}. Correct the request.")

    @app.exception_handler(HTTPException)
    def plain(request: Request, error: HTTPException) -> Response:
        return _refusal(request, error.status_code, error.detail)
