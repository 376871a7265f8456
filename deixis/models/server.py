"""Any OpenAI-compatible chat server."""

import base64
import json
import math
import os
import time
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import openai
import tenacity

from deixis.config import Vlm
from deixis.errors import ModelError, encodable, one_line
from deixis.imagery.write import jpeg
from deixis.models.protocols import Call, Message, Reply, Request

_RETRIED = (408, 409, 429)
_REFUSED_FORM = (400, 422, 500, 501)  # llama.cpp answers some bad requests with 500.
_OPTIONAL = ("logprobs", "top_logprobs", "response_format", "tools", "temperature")


class _Garbled(Exception):
    """The server answered, but not with a chat completion."""


class ServerChat:
    """No streaming and no `tool_choice`: the core that vLLM, llama.cpp and Ollama all honour."""

    def __init__(self, name: str, settings: Vlm) -> None:
        self.name, self._settings = name, settings
        self._key = os.environ.get(settings.key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError(f"The key in {settings.key_variable} holds characters that no key has; set it again.")
        self._dropped: set[str] = set()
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
        """Send the request, retrying what may pass."""
        body: dict[str, Any] = {
            "model": self.name,
            "messages": [_wire(message) for message in request.messages],
            "max_tokens": request.max_tokens,
            "temperature": 0,
        }
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        if request.schema:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": request.schema},
            }
        if request.odds:
            body |= {"logprobs": True, "top_logprobs": 10}
        try:
            return self._negotiate(body)
        except (openai.APIError, _Garbled) as error:
            status = getattr(error, "status_code", None)
            fix = (
                f"Set {self._settings.key_variable} to its key"
                if status in (401, 403)
                else "Check that it runs and serves that model"
            )
            cause = one_line(_Garbled(self._hidden(str(error))))
            raise ModelError(
                f"The server at {self._settings.base_url} failed for {self.name} ({cause}). {fix}."
            ) from None

    def _negotiate(self, body: dict[str, Any]) -> Reply:
        """A server that refuses our optional fields is asked without them, now and from then on."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(self._settings.retries + 1),
            wait=self._wait,
            reraise=True,
        )
        while True:
            sent = {("max_completion_tokens" if name == "max_tokens" and name in self._dropped else name): value
                    for name, value in body.items() if name == "max_tokens" or name not in self._dropped}  # fmt: skip
            try:
                return retrying(self._send, sent)
            except openai.APIStatusError as error:
                optional = [name for name in _OPTIONAL if name in sent]
                named = [name for name in (*optional, "max_tokens") if name in sent and name.rstrip("s") in str(error)]
                blamed = named or (optional if error.status_code != 500 else [])
                if error.status_code not in _REFUSED_FORM or not blamed:
                    raise
                self._dropped.update(blamed, ("logprobs", "top_logprobs") if "logprobs" in blamed else ())

    def _send(self, body: dict[str, Any]) -> Reply:
        try:
            completion = self._client.chat.completions.create(**body)
            choice, usage = completion.choices[0], completion.usage
            calls = tuple(
                Call(
                    self._hidden(call.function.name or ""),
                    self._hidden(_as_text(call.function.arguments)),
                    call.id or "",
                )
                for call in choice.message.tool_calls or ()
            )
            first = choice.logprobs.content[0].top_logprobs if choice.logprobs and choice.logprobs.content else []
            odds: dict[str, float] = {}
            for option in first or ():
                odds[option.token] = odds.get(option.token, 0.0) + math.exp(min(option.logprob, 0))
            tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
            return Reply(self._hidden(choice.message.content or ""), calls, odds, *tokens)
        except (ValueError, AttributeError, TypeError, IndexError) as error:
            raise _Garbled("its reply is not a chat completion") from error

    def _hidden(self, text: str) -> str:
        """Servers quote the key back in their errors."""
        text = encodable(text)
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def _wait(self, state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = (
            _retry_after(error.response.headers.get("retry-after"))
            if isinstance(error, openai.APIStatusError)
            else None
        )
        backoff = self._settings.retry_wait * 2 ** (state.attempt_number - 1)
        return float(min(backoff if asked is None else asked, self._settings.longest_wait))


def _loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def _as_text(arguments: Any) -> str:
    """Some servers send a call's arguments as an object, not as JSON text."""
    return arguments if isinstance(arguments, str) else json.dumps(arguments or {})


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, openai.APIStatusError):
        return error.status_code in _RETRIED or error.status_code >= 500
    return isinstance(error, openai.APIConnectionError | _Garbled)


def _retry_after(header: str | None) -> float | None:
    """Seconds, from either form of the header."""
    if not header:
        return None
    try:
        return (
            float(header)
            if header.replace(".", "", 1).isdigit()
            else max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
        )
    except ValueError:
        return None


def _wire(message: Message) -> dict[str, Any]:
    turn: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.image is not None:
        url = "data:image/jpeg;base64," + base64.b64encode(jpeg(message.image)).decode()
        turn["content"] = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": message.text}]
    if message.calls:
        turn["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    if message.role == "tool":
        turn["tool_call_id"] = message.answers
    return turn
