"""Any OpenAI-compatible chat server."""

import contextlib
import os
import re
import threading
import time
from collections.abc import Collection
from concurrent.futures import Future
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import openai
import tenacity

from deixis import progress
from deixis.config import Vlm
from deixis.errors import ModelError, encodable, one_line, quoted
from deixis.models.chat.completions import Garbled, read_completion, request_body
from deixis.models.chat.thinking import Completion, ThinkingRoom
from deixis.models.protocols import Reply, Request
from deixis.notices import Option, Part, warn

_RETRIED = (408, 409, 429)
_BAD_REQUEST = (400, 422, 501)
# These only mean a bad request if they name a field: OpenAI refuses log-probabilities with 403, and llama.cpp
# answers some bad requests with 500.
_BAD_IF_NAMED = (403, 500)
_LONGEST_REPLY = 32 << 20
# The fields that a request can do without: how an error names each, and what is lost with it.
_OPTIONAL = {
    "logprobs": (r"log.?prob", "log-probabilities, so its plain yes or no was taken with a fixed confidence"),
    "response_format": (r"response.format|json.schema", "a JSON schema, so its reply was only checked afterwards"),
    "tools": (r"\btools?\b|tool_", "function calls, so they were read from its text"),
    "temperature": (r"temperature", "a temperature of 0, so its answers may differ from run to run"),
}
_RENAMED = "max_tokens"  # OpenAI's later models take this only as `max_completion_tokens`.


class _TooSlow(Exception):
    """The whole reply did not come within the timeout."""


class ServerChat:
    """No streaming and no `tool_choice`: the core that vLLM, llama.cpp and Ollama all honour."""

    def __init__(self, name: str, settings: Vlm) -> None:
        self.name, self._settings = name, settings
        self._key = os.environ.get(settings.key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError(f"The key in {settings.key_variable} holds characters that no key has; set it again.")
        self.room = ThinkingRoom(name, settings.thinking_tokens, hidden=True)
        self._refused: set[str] = set()
        self._client = openai.OpenAI(
            base_url=settings.base_url,
            api_key=self._key or "none",
            timeout=settings.timeout,
            max_retries=0,
            # A redirect would carry the image to a server that the user did not name.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not _loopback(settings.base_url or "")
            ),
        )

    def ask(self, request: Request) -> Reply:
        """Send the request, and again if its fault may pass or the model needs room to think."""
        return self.room.ask(self._complete, request)

    def _complete(self, request: Request) -> Completion:
        body = request_body(self.name, request)
        try:
            completion = self._negotiate(body)
        except (openai.APIError, Garbled, _TooSlow) as error:
            cause = quoted(Garbled(self._hidden(str(error))))
            failed = f"The server at {self._settings.base_url} failed for {self.name} ("
            raise ModelError(failed, cause, "). ", *self._advice(error), ".") from None
        for field, (_, loss) in _OPTIONAL.items():
            if field in self._refused and field in body:
                warn(f"The server does not take, for {self.name}, {loss}.")
        return completion

    def _negotiate(self, body: dict[str, Any]) -> Completion:
        """Ask without the fields that the server refuses. One is given up for good only once that has helped."""
        left_out = set(self._refused)
        while True:
            try:
                completion = self._retrying(body, left_out)
                break
            except openai.APIStatusError as error:
                optional = [field for field in _OPTIONAL if field in body and field not in left_out]
                named = {field for field in optional if re.search(_OPTIONAL[field][0], str(error), re.IGNORECASE)}
                if _RENAMED in str(error) and _RENAMED not in left_out:
                    named.add(_RENAMED)
                if named and error.status_code in (*_BAD_REQUEST, *_BAD_IF_NAMED):
                    left_out |= named
                elif optional and error.status_code in _BAD_REQUEST:
                    completion, left_out = self._find_refused(body, left_out, optional)
                    break
                else:
                    raise
        self._refused = left_out
        return completion

    def _find_refused(
        self, body: dict[str, Any], left_out: set[str], optional: list[str]
    ) -> tuple[Completion, set[str]]:
        """After an error that names no field: a reply, and the fewest fields that had to go for it."""
        plain = self._retrying(body, left_out.union(optional))  # If this fails too, no field was to blame.
        for tried in [[], *([field] for field in optional if len(optional) > 1)]:
            try:
                return self._retrying(body, left_out.union(tried)), left_out.union(tried)
            except openai.APIStatusError as error:
                if error.status_code not in _BAD_REQUEST:
                    raise
        return plain, left_out.union(optional)

    def _retrying(self, body: dict[str, Any], left_out: Collection[str]) -> Completion:
        sent = {field: value for field, value in body.items() if field.removeprefix("top_") not in left_out}
        if _RENAMED in left_out:
            sent["max_completion_tokens"] = body[_RENAMED]
        task = f"Waiting for {self.name}"
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(self._settings.retries + 1),
            wait=self._wait,
            sleep=lambda seconds: progress.waiting(task, partial(time.sleep, seconds)),
            reraise=True,
        )
        return retrying(lambda: progress.waiting(task, partial(self._send, sent)))

    def _send(self, body: dict[str, Any]) -> Completion:
        """One exchange. The client's own timeout starts anew with each byte, so ours is kept from another thread."""
        timeout, received = self._settings.timeout, Future[bytes]()
        deadline = time.monotonic() + timeout

        def receive() -> None:
            try:
                received.set_result(self._receive(body, deadline))
            except Exception as error:
                received.set_exception(error)

        threading.Thread(target=receive, daemon=True).start()
        try:
            content = received.result(min(timeout, threading.TIMEOUT_MAX))
        except TimeoutError:
            raise _TooSlow(f"no whole reply came in {timeout:g} s") from None
        return read_completion(self._hidden(content.decode("utf-8-sig", errors="replace")))

    def _receive(self, body: dict[str, Any], deadline: float) -> bytes:
        content = bytearray()
        try:
            with self._client.chat.completions.with_streaming_response.create(**body) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if time.monotonic() > deadline:
                        raise TimeoutError
                    if len(content) > _LONGEST_REPLY:
                        raise Garbled(f"its reply is over {_LONGEST_REPLY >> 20} MB")
        except (openai.APIError, Garbled, TimeoutError):
            raise
        except Exception as error:  # Once the reply has begun, the client passes on its transport's own errors.
            raise Garbled(f"its reply broke off: {one_line(error)}") from error
        return bytes(content)

    def _hidden(self, text: str) -> str:
        """Servers quote the key back in their errors."""
        text = encodable(text)
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def _wait(self, state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        header = error.response.headers.get("retry-after") if isinstance(error, openai.APIStatusError) else None
        asked, backoff = _retry_after(header), self._settings.retry_wait * 2 ** (state.attempt_number - 1)
        return float(min(backoff if asked is None else asked, self._settings.longest_wait))

    def _advice(self, error: Exception) -> list[Part]:
        status, said = getattr(error, "status_code", None), str(error).lower()
        if isinstance(error, _TooSlow | openai.APITimeoutError):
            return ["If the model is only slow, raise chat.timeout"]
        if status == 401:
            return [f"Set {self._settings.key_variable} to its key"]
        if status == 403:
            return [f"Check that the key in {self._settings.key_variable} may use that model"]
        if status == 404:
            return ["Check the model's name, and that ", Option("base_url"), " has the right end, most often /v1"]
        if status == 429:
            return ["Wait for its limit to pass, or check your quota"]
        if status and re.search(r"context.(length|size|window)|max.model.len|maximum model length", said):
            return ["Start it with a longer context: --max-model-len for vLLM, or --ctx-size for llama.cpp"]
        if status and re.search(r"image|multi.?modal|mmproj|vision", said):
            return ["Give ", Option("vlm"), " a model that sees images; llama.cpp needs its --mmproj file for that"]
        return ["Check that it runs and serves that model; `deixis check` tries it"]


def _loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, openai.APIStatusError):
        return error.status_code in _RETRIED or error.status_code >= 500
    return isinstance(error, openai.APIConnectionError | Garbled | _TooSlow)


def _retry_after(header: str | None) -> float | None:
    """Seconds, from either form of the header."""
    with contextlib.suppress(ValueError, OverflowError):
        if header and header.replace(".", "", 1).isdigit():
            return float(header)
        if header:
            return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    return None
