"""The `model` policy: the VLM chooses the tool calls, within budgets of steps, tokens and time."""

import json
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from deixis import prompts
from deixis.agent.plan import Outcome
from deixis.agent.policies.model_calls import CALLS, Observation, schemas
from deixis.agent.policies.scripted import climb_down, give_up
from deixis.agent.session import Refused, Session
from deixis.errors import one_line
from deixis.imagery.ground import NoScale
from deixis.models.protocols import Call, Message, Reply, Request
from deixis.notices import warn
from deixis.program.text import ProgramError, show
from deixis.tools.compile import VOCABULARY
from deixis.tools.exchange import json_values
from deixis.tools.locate import View
from deixis.trace import steps

_REPLY_TOKENS = 512
_CALLS_A_TURN = 4


def follow_model(session: Session) -> Outcome:
    """Let the VLM work until it accepts or abstains. A spent budget goes down the ladder."""
    settings, meter, view = (
        session.config.agent,
        session.models.meter,
        View(session.picture, session.verifier.convention),
    )
    tools, made = schemas(), set[str]()
    task = prompts.render(
        "policy_task",
        text=session.text,
        program=session.plan.program and show(session.plan.program),
        unused=session.unused_words,
    )
    history = [
        Message("system", prompts.render("policy", tools=tools, steps=settings.steps, **view.terms, **VOCABULARY)),
        Message("user", task, view.image()),
    ]
    spent = f"{settings.steps} steps"
    for turn in range(settings.steps):
        if meter.tokens_in + meter.tokens_out >= settings.tokens or session.recorder.elapsed >= settings.seconds:
            spent = (
                f"{settings.tokens} tokens"
                if session.recorder.elapsed < settings.seconds
                else f"{settings.seconds:g} seconds"
            )
            break
        reply = session.verifier.ask(
            "policy", Request(_recent_images(history, settings.images_kept), _REPLY_TOKENS, tools)
        )
        calls = [
            replace(call, id=f"call{turn:03}{index:02}") for index, call in enumerate(_calls(reply)[:_CALLS_A_TURN])
        ]
        native = tuple(replace(call, arguments=_sendable(call.arguments)) for call in calls) if reply.calls else ()
        history.append(Message("assistant", reply.text, calls=native))
        observations = []
        for call in calls or [Call("", "")]:
            observation = _carry_out(session, call, made)
            if outcome := observation.outcome:
                if session.plan.question:
                    return outcome
                if not outcome.chosen:
                    return give_up(session, outcome.reason)
                session.recorder.add(steps.Ladder(rung=outcome.rung, answered=True))
                return outcome
            observations.append(observation)
        # Tool turns cannot hold images, and must all come before the next turn of the user's.
        history += [
            Message("tool", seen.text, answers=call.id) for call, seen in zip(native, observations, strict=False)
        ]
        image = next((seen.image for seen in reversed(observations) if seen.image is not None), None)
        if not native or image is not None:
            history.append(
                Message(
                    "user",
                    "The image of that call." if native else "\n".join(seen.text for seen in observations),
                    image,
                )
            )
    session.recorder.add(steps.Note(text=f"The VLM spent its budget of {spent}; going down the ladder."))
    warn(f"The model did not finish within {spent}, so the scripted policy gave this answer.")
    return climb_down(session)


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


def _carry_out(session: Session, call: Call, made: set[str]) -> Observation:
    """Run one call. Whatever is wrong with it is its answer."""
    refused = True
    try:
        if not call.name:
            raise Refused('That was no complete tool call. Answer with {"name": "tool", "arguments": {...}}.')
        if call.name not in CALLS:
            raise Refused(f"There is no tool {call.name[:40]!r}. The tools are {', '.join(CALLS)}.")
        tool = CALLS[call.name].model_validate_json("{}" if call.arguments.strip() in ("", "null") else call.arguments)
        if tool.signature(session) in made:
            raise Refused("You made this call before and nothing has changed since. Do something else, or finish.")
        observation, refused = tool.run(session), False
        made.add(tool.signature(session))
    except ValidationError as error:
        observation = Observation(f"Bad arguments for {call.name}: {one_line(error)}.")
    except NoScale:
        observation = Observation("This image has no scale, so write the program without metres.")
    except (Refused, ProgramError) as error:
        observation = Observation(str(error))
    step = steps.ToolCall(
        tool=call.name[:80], arguments=call.arguments[:2000], result=observation.text, refused=refused
    )
    session.recorder.add(step, observation.image)
    return observation
