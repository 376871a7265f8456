"""The chat completions format: what we send to a server, and how its reply is read."""

import base64
import json
import math
from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, ValidationError, WrapValidator

from deixis.errors import encodable
from deixis.imagery.rasters.write import jpeg
from deixis.models.chat.thinking import Completion
from deixis.models.protocols import Call, Message, Reply, Request

_TOP_TOKENS = 10
_LARGEST_BOUND = 200  # llama.cpp writes out a rule for each repetition, and refuses a grammar with 2,000 of them.


class Garbled(Exception):
    """The server answered, but not with a chat completion."""


def request_body(model: str, request: Request) -> dict[str, Any]:
    """The fields of a request, with all the optional ones that it could use."""
    messages = [_turn(message) for message in request.messages]
    body: dict[str, Any] = {"model": model, "messages": messages, "max_tokens": request.max_tokens, "temperature": 0}
    if request.tools:
        body["tools"] = [{"type": "function", "function": _portable(tool)} for tool in request.tools]
    if request.schema:
        named = {"name": "reply", "schema": _portable(request.schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    if request.odds:
        body |= {"logprobs": True, "top_logprobs": _TOP_TOKENS}
    return body


def _portable(schema: Any) -> Any:
    """A schema without the patterns and long bounds that llama.cpp refuses. We check every reply ourselves."""

    def refused(keyword: str, value: Any) -> bool:
        if keyword in ("maxLength", "maxItems"):
            return isinstance(value, int) and value > _LARGEST_BOUND
        return keyword == "pattern" and isinstance(value, str)

    if isinstance(schema, dict):
        return {keyword: _portable(value) for keyword, value in schema.items() if not refused(keyword, value)}
    return [_portable(each) for each in schema] if isinstance(schema, list) else schema


def _turn(message: Message) -> dict[str, Any]:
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


def _or_none(value: Any, validate: Any) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


_Optional = WrapValidator(_or_none)
"""Marks a part that we can do without, and that reads as None if it is in another form."""


class _Option(BaseModel):
    token: str
    logprob: FiniteFloat


class _Token(BaseModel):
    top_logprobs: list[Annotated[_Option | None, _Optional]]


class _Logprobs(BaseModel):
    content: list[Annotated[_Token | None, _Optional]] = Field(min_length=1)


class _Function(BaseModel):
    name: str | None = None
    arguments: Any = None  # Some servers send an object, and not JSON text.


class _ToolCall(BaseModel):
    id: Annotated[str | None, _Optional] = None
    function: _Function


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    tool_calls: list[_ToolCall] | None = None
    refusal: Any = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: Any = None
    logprobs: Annotated[_Logprobs | None, _Optional] = None


class _Details(BaseModel):
    reasoning_tokens: int = 0


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt = 0
    completion_tokens: NonNegativeInt = 0
    completion_tokens_details: Annotated[_Details | None, _Optional] = None


class _Body(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Annotated[_Usage | None, _Optional] = None


def read_completion(content: str) -> Completion:
    """A reply's body, or `Garbled` with what is wrong with it."""
    try:
        data = json.loads(content)
        if isinstance(data, dict) and data.get("error") and not data.get("choices"):
            raise Garbled(f"it reported {data['error']}")
        body = _Body.model_validate(data)
    except (ValueError, RecursionError) as error:
        raise Garbled("its reply is not a chat completion") from error
    choice, usage = body.choices[0], body.usage or _Usage()
    message = choice.message
    parts = message.content if isinstance(message.content, list) else [_Part(text=encodable(message.content or ""))]
    text = "".join(part.text for part in parts if part.type == "text")
    calls = tuple(_call(each) for each in message.tool_calls or ())
    if not (text or calls) and (message.refusal or choice.finish_reason in ("content_filter", "error")):
        raise Garbled(f"it declined to answer: {message.refusal or choice.finish_reason}")
    thought = (
        message.reasoning
        or message.reasoning_content
        or any(part.type in ("thinking", "reasoning") for part in parts)
        or (usage.completion_tokens_details or _Details()).reasoning_tokens
    )
    reply = Reply(text, calls, _odds(choice.logprobs), usage.prompt_tokens, usage.completion_tokens)
    return Completion(reply, choice.finish_reason == "length", bool(thought))


def _call(given: _ToolCall) -> Call:
    arguments = given.function.arguments
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    return Call(encodable(given.function.name or ""), encodable(text), given.id or "")


def _odds(logprobs: _Logprobs | None) -> dict[str, float]:
    first, odds = logprobs.content[0] if logprobs else None, dict[str, float]()
    for option in filter(None, first.top_logprobs if first else ()):
        odds[option.token] = odds.get(option.token, 0.0) + math.exp(min(option.logprob, 0))
    return odds
