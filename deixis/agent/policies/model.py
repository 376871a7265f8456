"""The `model` policy: the VLM chooses the actions, within budgets of turns, tokens and time."""

import inspect
import json
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from deixis import prompts
from deixis.agent.actions import ACTIONS, reviewing
from deixis.agent.actions.desk import Coordinates, Desk, Observation, table_of
from deixis.agent.plan import Outcome
from deixis.agent.policies import model_calls
from deixis.agent.policies.scripted import climb_down, give_up
from deixis.agent.questions.answer import answer_question
from deixis.agent.session import Refused, Session
from deixis.arrays import Pixels
from deixis.errors import one_line
from deixis.imagery.ground import NoScale
from deixis.models.protocols import Call, Message, Reply, Request
from deixis.notices import warn
from deixis.program.text import ProgramError, show
from deixis.tools.compile import vocabulary_of
from deixis.tools.exchange import json_values
from deixis.tools.locate import View
from deixis.tools.steer import Unsteerable
from deixis.trace import steps
from deixis.trace.wording import counted

_REPLY_TOKENS = 2048
_CALLS_A_TURN = 4
_LISTED = 60
_REACH = 0.1  # A box that passes the image's edge by more than this share is in other coordinates than were asked for.
CALLS = {name: kind for name, kind in ACTIONS.items() if name not in table_of(reviewing)} | table_of(model_calls)
_ENDINGS = ("accept", "nothing_matches")


def schemas() -> list[dict[str, Any]]:
    """The calls as function schemas."""
    described = []
    for name, kind in CALLS.items():
        parameters = kind.model_json_schema()
        del parameters["title"]
        description = inspect.cleandoc(parameters.pop("description"))
        described.append({"name": name, "description": description, "parameters": parameters})
    return described


def follow_model(session: Session) -> Outcome:
    """Let the VLM work until it accepts or abstains. A spent budget goes down the ladder, with its corrections."""
    settings, meter = session.config.agent, session.models.meter
    view, tools, made = View(session.picture, session.conversation.convention), schemas(), set[str]()
    desk = Desk(session, session.models.name("vlm"), Coordinates(view.scale, np.zeros(2), view.y_first, _REACH))
    program = session.plan.program and show(session.plan.program)
    task = prompts.render("policy_task", text=session.text, program=program, unused=session.unused_words)
    history = [
        Message(
            "system",
            prompts.render(
                "policy", tools=tools, steps=settings.steps, **view.terms, **vocabulary_of(session.catalogue)
            ),
        ),
        Message("user", task, view.image()),
    ]
    spent = f"{settings.steps} steps"
    for turn in range(settings.steps):
        if (
            late := session.recorder.elapsed >= settings.seconds
        ) or meter.tokens_in + meter.tokens_out >= settings.tokens:
            spent = f"{settings.seconds:g} seconds" if late else f"{settings.tokens} tokens"
            break
        reply = session.conversation.ask(
            "policy", Request(_recent_images(history, settings.images_kept), _REPLY_TOKENS, tools)
        )
        calls = [
            replace(call, id=f"call{turn:03}{index:02}") for index, call in enumerate(_calls(reply)[:_CALLS_A_TURN])
        ]
        told, image = list[str](), None
        for call in calls or [Call("", "")]:
            text, shown, outcome = _carry_out(desk, call, made)
            if outcome:
                return _ended(session, outcome)
            told, image = [*told, text], image if shown is None else shown
        told[-1] += f"\n{counted(settings.steps - turn - 1, 'turn')} left."
        history += _turns(reply, calls, told, image)
    session.recorder.add(steps.Note(text=f"The VLM spent its budget of {spent}; going down the ladder."))
    session.withdraw_warnings()
    warn(f"The model did not finish within {spent}, so the scripted policy gave this answer.")
    return answer_question(session, session.plan.question) if session.plan.question else climb_down(session)


def _ended(session: Session, outcome: Outcome) -> Outcome:
    if not outcome.chosen and outcome.rung == "none":
        return give_up(session, outcome.reason)
    if not session.plan.question:
        session.recorder.add(steps.Ladder(rung=outcome.rung, answered=True))
    return outcome


def _turns(reply: Reply, calls: list[Call], told: list[str], image: Pixels | None) -> list[Message]:
    """The model's turn and what answers it.

    A tool's turn cannot hold a picture, and some servers refuse a user's turn straight after one. So the picture
    follows a short turn in the model's own name.
    """
    if not reply.calls:
        return [Message("assistant", reply.text), Message("user", "\n".join(told), image)]
    sent = tuple(replace(call, arguments=_sendable(call.arguments)) for call in calls)
    turns = [Message("assistant", reply.text, calls=sent)]
    turns += [Message("tool", text, answers=call.id) for call, text in zip(calls, told, strict=True)]
    if image is not None:
        turns += [Message("assistant", "Show me the picture."), Message("user", "The picture of that call.", image)]
    return turns


def _recent_images(history: list[Message], kept: int) -> list[Message]:
    """The history with only the first image, which boxes refer to, and the latest others."""
    pictured = [index for index, message in enumerate(history) if message.image is not None][1:]
    stale = pictured[:-kept]
    return [
        replace(m, image=None, text=f"{m.text} (no longer shown)") if i in stale else m for i, m in enumerate(history)
    ]


def _is_call(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("name", value.get("tool")), str)


def _calls(reply: Reply) -> list[Call]:
    """The reply's function calls, or failing those, the ones written as JSON in its text."""
    written = []
    for value in json_values(reply.text, _is_call):
        arguments = value.get("arguments", value.get("parameters", {}))
        written.append(
            Call(
                value.get("name", value.get("tool")), arguments if isinstance(arguments, str) else json.dumps(arguments)
            )
        )
    return list(reply.calls) or written


def _sendable(arguments: str) -> str:
    """Servers parse the calls in a history, and refuse the whole request over a broken one."""
    return json.dumps(next(json_values(arguments, lambda value: isinstance(value, dict)), {}))


def _worded(desk: Desk, seen: Observation) -> str:
    session, pool = desk.session, desk.session.pool
    lines = [
        f"mark {pool.number(id)}: {pool[id].label!r} at {desk.coordinates.written(pool[id].xyxy)}, "
        + ("checked" if pool[id].checked_by else f"score {session.chance_of(id):.2f}")
        for id in seen.ids[:_LISTED]
    ]
    return "\n".join([seen.text, *lines, *[f"and {len(seen.ids) - _LISTED} more"] * (len(seen.ids) > _LISTED)])


def _carry_out(desk: Desk, call: Call, made: set[str]) -> tuple[str, Pixels | None, Outcome | None]:
    """Run one call, and give its reply, its picture, and the outcome if it ends the run.

    Whatever is wrong with a call is its reply.
    """
    session, image, outcome, refused = desk.session, None, None, True

    def signature() -> str:
        return repr((action, session.plan, len(session.pool), len(session.store.verdicts), len(session.store.undone)))

    try:
        if not call.name:
            raise Refused('That was no complete tool call. Answer with {"name": "tool", "arguments": {...}}.')
        if call.name not in CALLS:
            raise Refused(f"There is no tool {call.name[:40]!r}. The tools are {', '.join(CALLS)}.")
        action = CALLS[call.name].model_validate_json(
            "{}" if call.arguments.strip() in ("", "null") else call.arguments
        )
        if signature() in made and call.name != "undo":
            raise Refused("You made this call before and nothing has changed since. Do something else, or finish.")
        seen, refused = action.run(desk), False
        made.add(signature())
        text, image = _worded(desk, seen), seen.picture() if seen.picture else None
        outcome = seen.outcome if call.name in _ENDINGS else None
    except ValidationError as error:
        text = f"Bad arguments for {call.name}: {one_line(error)}."
    except NoScale:
        text = "This image has no scale, so write the program without metres."
    except (Refused, ProgramError, Unsteerable) as error:
        text = str(error)
    step = steps.ToolCall(tool=call.name[:80], arguments=call.arguments[:2000], result=text, refused=refused)
    session.recorder.add(step, image)
    return text, image, outcome
