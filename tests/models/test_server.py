"""The client of a chat server, against the replies that real servers are known to give."""

import json
import re

import numpy as np
import pytest

import deixis
from deixis import notices
from deixis.agent.policies.model import schemas
from deixis.config import Vlm
from deixis.models.chat.server import ServerChat
from deixis.models.protocols import Message, Request
from tests.helpers import SHIPS, boxes_of, said

HELLO = [Message("user", "hello")]
EVERYTHING = Request(HELLO, 8, tools=[{"name": "go", "parameters": {}}], schema={"type": "object"}, odds=True)
OPTIONAL = {"logprobs", "top_logprobs", "response_format", "tools", "temperature"}


@pytest.fixture
def chat(server):
    return ServerChat("big", Vlm(base_url=server.url, timeout=5, retries=1, retry_wait=0, thinking_tokens=1000))


def refusal(status, message):
    return status, {}, {"error": {"message": message}}


def left_out(server):
    return OPTIONAL - set(server.requests[-1])


def thinker(form, needs, answer):
    """A model that thinks for so many tokens, on a server that reports its thoughts in one of the usual forms."""

    def reply(request):
        done = request["max_tokens"] >= needs
        completion = said(answer if done else "", finish_reason="stop" if done else "length")
        message = completion["choices"][0]["message"]
        if form in ("tagged", "untagged"):
            message["content"] = "<think>" * (form == "tagged") + "Hmm, no" + f"</think>{answer}" * done
        elif form != "hidden":
            message[form] = "Hmm, no"
        return completion

    return reply


@pytest.mark.parametrize("form", ["reasoning", "reasoning_content", "tagged", "untagged", "hidden"])
def test_a_thinking_model_is_asked_again_with_room_and_then_always_has_it(chat, server, form):
    server.replies = [thinker(form, 500, "Yes")]
    replies = [chat.ask(Request(HELLO, 8, opening="yes|no")) for _ in range(2)]
    assert [(reply.text, reply.tokens_in) for reply in replies] == [("Yes", 200), ("Yes", 100)]
    assert [request["max_tokens"] for request in server.requests] == [8, 1008, 1008]


def test_the_odds_of_a_thoughts_first_token_are_not_the_answers(chat, server):
    logprobs = {"content": [{"top_logprobs": [{"token": "No", "logprob": 0}]}]}
    server.replies = [said("No idea yet.</think>Yes", logprobs=logprobs)]
    reply = chat.ask(Request(HELLO, 8, odds=True))
    assert (reply.text, reply.odds) == ("Yes", {})


@pytest.mark.parametrize("form", ["reasoning", "tagged", "hidden"])
def test_a_model_that_never_stops_thinking_is_an_error_and_not_an_absence(models, port, server, form):
    server.replies = [thinker(form, 10**6, "")]
    with pytest.raises(deixis.ModelError, match="tokens on thinking"):
        deixis.segment(port, "the airplane", vlm="big", base_url=server.url)
    assert len(server.requests) == 2


def test_a_model_that_runs_on_is_given_room_only_once(chat, server):
    server.replies = [said("Well then", finish_reason="length")]
    assert [chat.ask(Request(HELLO, 8)).text for _ in range(2)] == ["Well then"] * 2
    assert [request["max_tokens"] for request in server.requests] == [8, 1008, 8]


def test_an_answer_that_goes_on_after_its_yes_is_enough(chat, server):
    server.replies = [said("Yes, the marked", finish_reason="length")]
    chat.ask(Request(HELLO, 8, opening="yes|no"))
    assert len(server.requests) == 1


@pytest.mark.parametrize("message", ["the image is too large", "temperature sensor not found"])
def test_a_refusal_that_no_field_explains_drops_none(chat, server, message):
    server.replies = [refusal(400, message)]
    with pytest.raises(deixis.ModelError, match=message):
        chat.ask(EVERYTHING)
    server.replies = [said("fine")]
    chat.ask(EVERYTHING)
    assert left_out(server) == set()


def test_a_refusal_that_passes_by_itself_drops_no_field(chat, server):
    server.replies = [refusal(400, "not now"), said("fine")]
    with notices.collecting([]) as warnings:
        chat.ask(EVERYTHING)
        chat.ask(EVERYTHING)
    assert (left_out(server), warnings) == (set(), [])


@pytest.mark.parametrize(
    ("field", "status", "message", "warned"),
    [
        ("logprobs", 403, "You are not allowed to request logprobs from this model", "log-probabilities"),
        ("temperature", 400, "Unsupported value: 'temperature' does not support 0", "temperature"),
        ("response_format", 400, "Failed to initialize samplers", "JSON schema"),
        ("tools", 500, "tools param requires --jinja flag", "function calls"),
    ],
)
def test_only_the_refused_field_is_dropped_for_good_with_a_warning(chat, server, field, status, message, warned):
    server.replies = [lambda request: refusal(status, message) if field in request else said("fine")]
    chat.ask(EVERYTHING)
    sent = len(server.requests)
    with notices.collecting([]) as warnings:
        assert chat.ask(EVERYTHING).text == "fine"
    assert len(server.requests) == sent + 1
    assert left_out(server) - {"top_logprobs"} == {field}
    assert [warned in warning for warning in warnings] == [True]


def test_the_limit_of_tokens_goes_under_its_newer_name_if_it_must(chat, server):
    unsupported = refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    server.replies = [lambda request: unsupported if "max_tokens" in request else said("fine")]
    chat.ask(Request(HELLO, 8))
    assert server.requests[-1]["max_completion_tokens"] == 8


def test_a_trickling_reply_does_not_outlast_the_timeout(server):
    server.replies = ["trickle"]
    with pytest.raises(deixis.ModelError, match=r"chat\.timeout"):
        ServerChat("big", Vlm(base_url=server.url, timeout=0.3, retries=0)).ask(Request(HELLO, 8))


@pytest.mark.parametrize(
    "body",
    [
        b"<html>",
        b"\xff\xfe",
        b"[" * 5000,
        b"null",
        {"choices": []},
        {"choices": {"a": 1}},
        {"choices": [{"message": None}]},
        {"error": "overloaded"},
        said(5),
        said(None, finish_reason="content_filter"),
        {"choices": [{"message": {"tool_calls": [{"function": None}]}}]},
        (200, {"Content-Length": 500}, b'{"choices"'),
        (200, {"Content-Encoding": "gzip"}, b"not gzip"),
    ],
    ids=lambda body: str(body)[:40],
)
def test_an_odd_reply_is_a_model_error(chat, server, body):
    server.replies = [body]
    with pytest.raises(deixis.ModelError, match=server.url):
        chat.ask(EVERYTHING)


@pytest.mark.parametrize(
    "body",
    [
        said([{"type": "text", "text": "Ye"}, {"type": "text", "text": "s"}]),
        said("Yes", logprobs={"content": [{"top_logprobs": [{"token": "Yes", "logprob": None}]}]}),
        said("Yes", logprobs=[1]),
        said("Yes") | {"usage": {"prompt_tokens": "many", "completion_tokens": None}},
    ],
)
def test_odd_parts_that_we_can_do_without_do_no_harm(chat, server, body):
    server.replies = [body]
    reply = chat.ask(EVERYTHING)
    assert (reply.text, reply.odds, type(reply.tokens_in)) == ("Yes", {}, int)


def test_tool_schemas_hold_nothing_that_llama_cpp_refuses(chat, server):
    server.replies = [said("fine")]
    chat.ask(Request(HELLO, 8, tools=schemas()))
    sent = json.dumps(server.requests[0]["tools"])
    assert '"pattern"' not in sent
    assert np.array(re.findall(r'"max(?:Length|Items)": (\d+)', sent), int).max() <= 200


@pytest.mark.parametrize(("review", "rung"), [(0, "direct"), (1, "program")])
def test_geminis_boxes_are_read_with_y_first(models, port, server, review, rung):
    def gemini(request):
        prompt = request["messages"][-1]["content"][-1]["text"]
        return said('{"box_2d": [200, 62, 300, 188]}' if "[top, left, bottom, right]" in prompt else "1")

    server.replies = [gemini]
    result = deixis.segment(port, "the airplane", vlm="gemini-2.5-flash", base_url=server.url, review=review)
    assert (result.rung, boxes_of(result)) == (rung, [SHIPS[0]])
