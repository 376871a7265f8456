"""The `model` policy and the client, against a scripted server on loopback."""

import itertools
import json

import pytest

import deixis
from deixis.models.chat import server as client
from tests.helpers import BRIDGE, SHIPS, boxes_of, called, free_port, load, said, steps_of

pytestmark = pytest.mark.usefixtures("models")
EXECUTE, ACCEPT = called("execute"), called("accept")
BUSY = {"error": {"message": "busy"}}


@pytest.fixture
def drive(server, port, tmp_path):
    def run(*replies, text="the leftmost ship", agent="", **options):
        server.replies = list(replies)
        (tmp_path / "s.toml").write_text(f"[chat]\ntimeout = 1.5\nretry_wait = 0\nretries = 2\n[agent]\n{agent}")
        named = {"vlm": "big", "base_url": server.url, "policy": "model", "config": "s.toml"}
        return deixis.segment(port, text, **(named | options))

    return run


def refusals(result):
    return [step["result"] for step in steps_of(result, "call") if step["refused"]]


def test_it_repairs_a_wrong_first_program(drive, server):
    result = drive(EXECUTE, called("set_program", program='nth(select("ship"), 1, right)'), EXECUTE, ACCEPT)
    assert (result.rung, boxes_of(result)) == ("revised", [SHIPS[2]])
    assert load(result.save("out") / "trace.json")["usage"] == {"calls": 4, "tokens_in": 400, "tokens_out": 40}
    assert all("tool_choice" not in request and request["tools"] for request in server.requests)


def test_accept_runs_a_program_that_was_changed_after_the_last_execution(drive):
    result = drive(EXECUTE, called("set_program", program='nth(select("ship"), 1, right)'), ACCEPT)
    assert (result.program, boxes_of(result)) == ('nth(select("ship"), 1, right)', [SHIPS[2]])


@pytest.mark.parametrize("form", ['within(select("ship"), 50, select("bridge"))', 'area(select("ship"), m2)'])
def test_metres_on_an_image_with_no_scale_are_a_refused_call(drive, form):
    result = drive(called("set_program", program=form), ACCEPT)
    assert (boxes_of(result), result.rung) == ([SHIPS[0]], "program")
    assert "no scale" in refusals(result)[0]


def test_both_policies_are_equally_sure_of_the_same_answer(drive, port):
    text = "the leftmost ship that is not sinking"
    assert drive(EXECUTE, ACCEPT, text=text).confidence == deixis.segment(port, text).confidence == pytest.approx(0.64)


def test_it_refines_a_bad_box(drive):
    half = [{"label": "ship", "xyxy": [20, 40, 40, 60]}]
    result = drive(EXECUTE, called("refine", mark=1, box=[62, 200, 188, 300]), ACCEPT, boxes=half)
    assert (boxes_of(result), result.objects[0]["checked_by"]) == ([SHIPS[0]], "big")


def test_it_makes_many_edits_in_one_call_and_is_shown_the_masks(drive, server):
    bridge = {"box": [625, 900, 938, 980]}
    result = drive(EXECUTE, called("edit", reject=[1, 2], draw=[bridge]), ACCEPT, text="all ships")
    assert sorted(boxes_of(result)) == [BRIDGE, SHIPS[2]] and len(server.requests) == 3
    last = server.requests[-1]["messages"]
    assert "10 turns left" in last[-3]["content"] and "data:image/jpeg" in json.dumps(last[-1])


def test_it_is_shown_the_masks_after_an_undo(drive, server):
    result = drive(EXECUTE, called("reject", marks=[1]), called("undo"), ACCEPT, text="all ships")
    *_, told, _, shown = server.requests[-1]["messages"]
    assert "Took back 1 verdict" in told["content"] and "data:image/jpeg" in json.dumps(shown)
    assert len(result.objects) == len(SHIPS)


def test_no_user_turn_follows_a_tool_turn(drive, server):
    drive(EXECUTE, called("show_marks"), called("zoom", box=[0, 0, 500, 500]), ACCEPT)
    roles = [message["role"] for message in server.requests[-1]["messages"]]
    assert roles.count("tool") == 3 and ("tool", "user") not in set(itertools.pairwise(roles))


def test_it_may_say_that_the_program_is_right_and_the_thing_absent(drive):
    result = drive(EXECUTE, called("absent"), ACCEPT)
    assert (result.status, result.program) == ("not_found", 'nth(select("ship"), 1, left)')
    assert result.reason == "the image does not show it"


def test_its_own_choice_against_the_program_is_said_to_be_one(drive):
    result = drive(EXECUTE, called("accept", marks=[3]))
    assert (boxes_of(result), result.rung) == ([SHIPS[2]], "direct") and "other objects" in result.warnings[0]


def test_it_abstains_on_an_absent_target(drive):
    result = drive(EXECUTE, called("nothing_matches", reason="only water"), text="the airplane")
    assert (result.status, result.reason) == ("not_found", "the VLM finds no match: only water")


def test_it_may_ask_a_question_that_the_grammar_cannot_read(drive):
    assert drive(called("set_program", program='count(select("ship"))'), ACCEPT, text="有几艘船").answer == 3


def test_a_call_may_be_json_in_plain_content(drive):
    result = drive(said('Sure.\n```json\n{"name": "execute", "arguments": {}}\n```'), said('{"tool": "accept"}'))
    assert (result.rung, refusals(result)) == ("program", [])


@pytest.mark.parametrize(
    ("bad", "answer"),
    [
        (said('{"name": "accept", "arguments": {"marks": ['), "no complete tool call"),
        (called("accept", marks=[9]), "no mark 9"),
        (called("refine", mark=1, box=[500, 500, 100, 100]), "inverted"),
        (called("refine", mark=1, box=[500, 500, 4000, 900]), "off the image"),
        (called("zoom", mark="first"), "Bad arguments"),
        (called("set_program", program="nth("), "close every bracket"),
        (called("run_python", code="1"), "no tool"),
        (EXECUTE, "made this call before"),
    ],
)
def test_a_bad_call_is_answered_with_its_error(drive, server, bad, answer):
    result = drive(EXECUTE, bad, ACCEPT)
    assert boxes_of(result) == [SHIPS[0]]
    assert answer in server.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("fault", [(429, {}, BUSY), (500, {}, BUSY), "hang", b'{"choices": [{"mess'], ids=str)
def test_a_passing_fault_is_retried(drive, server, fault):
    assert boxes_of(drive(fault, EXECUTE, ACCEPT)) == [SHIPS[0]]
    assert len(server.requests) == 3


def test_retry_after_is_honoured(drive, monkeypatch):
    waits, wait = [], client.ServerChat._wait
    monkeypatch.setattr(client.ServerChat, "_wait", lambda *given: waits.append(wait(*given)) or 0)
    drive((429, {"Retry-After": 7}, BUSY), EXECUTE, ACCEPT)
    assert waits == [7]


def test_a_server_that_refuses_tools_is_asked_without_them(drive, server):
    drive(
        (400, {}, {"error": {"message": "tools are not supported"}}),
        said('{"name": "execute"}'),
        said('{"name": "accept"}'),
    )
    assert ["tools" in request for request in server.requests] == [True, False, False]


@pytest.mark.parametrize(("agent", "requests"), [("steps = 5", 5), ("tokens = 200", 2), ("seconds = 1e-9", 0)])
def test_endless_calls_spend_a_budget_and_go_down_the_ladder(drive, server, agent, requests):
    result = drive(called("detect", noun="ship"), agent=agent)
    assert (boxes_of(result), len(server.requests)) == ([SHIPS[0]], requests)
    assert "spent its budget" in steps_of(result, "note")[0]["text"]


def test_old_images_leave_the_history(drive, server):
    drive(EXECUTE, called("show_marks"), called("zoom", mark=1), called("segment", marks=[1]), ACCEPT)
    assert json.dumps(server.requests[-1]).count("data:image/jpeg") == 2


def test_a_dead_server_is_an_error_that_names_it(drive):
    url = f"http://127.0.0.1:{free_port()}/v1"
    with pytest.raises(deixis.ModelError, match=url):
        drive(base_url=url)


@pytest.mark.parametrize(("status", "message", "option"), [(404, "no", "base_url="), (400, "no image input", "vlm=")])
def test_advice_names_an_option_as_python_has_it(drive, status, message, option):
    with pytest.raises(deixis.ModelError, match=option):
        drive(*[(status, {}, {"error": {"message": message}})] * 8)


def test_a_server_that_keeps_failing_is_tried_a_bounded_number_of_times(drive, server):
    with pytest.raises(deixis.ModelError, match=server.url):
        drive((503, {}, BUSY))
    assert len(server.requests) == 3


def test_an_image_does_not_follow_a_redirect(drive, server):
    with pytest.raises(deixis.ModelError):
        drive((307, {"Location": f"{server.url}/elsewhere"}, b""), ACCEPT)
    assert len(server.requests) == 1


def test_the_key_reaches_the_server_and_nothing_else(drive, server, monkeypatch, tmp_path):
    monkeypatch.setenv("DEIXIS_API_KEY", key := "sk-not-a-real-key")
    with pytest.raises(deixis.ModelError, match="DEIXIS_API_KEY") as caught:
        drive(said(f"your key is {key}"), (401, {}, {"error": {"message": f"bad key {key}"}}), out="out")
    assert server.keys[0] == f"Bearer {key}"
    assert key not in str(caught.value)
    assert "[key]" in (tmp_path / "out/trace.json").read_text()
    assert not [path for path in tmp_path.rglob("*.*") if path.is_file() and key.encode() in path.read_bytes()]


def test_log_probabilities_are_read(drive):
    top = [{"token": " 1", "logprob": -0.2231}, {"token": "0", "logprob": -1.6094}]
    box, choice = (
        said("[62, 200, 188, 300]"),
        said("1", logprobs={"content": [{"token": "1", "logprob": 0, "top_logprobs": top}]}),
    )
    result = drive(box, said("none"), box, choice, box, text="the airplane", policy="scripted", review=0)
    assert list(steps_of(result, "verify")[0]["beliefs"].values()) == [pytest.approx(0.8, abs=0.001)]
