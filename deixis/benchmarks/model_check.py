"""`deixis check`: tries each configured model on a drawn scene whose answers are known."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np
from PIL import Image, ImageDraw

from deixis import notices
from deixis.agent.engine import Engine
from deixis.agent.options import Setup
from deixis.arrays import Floats
from deixis.config.models import Convention
from deixis.errors import DeixisError, as_model_error
from deixis.geometry import iou
from deixis.imagery.picture import Picture
from deixis.models.chat.capability import seems_capable
from deixis.models.loader import Models
from deixis.models.protocols import Message, Reply, Request
from deixis.program.text import ProgramError, parse, show
from deixis.tools import locate
from deixis.tools.compile import compile_with_model
from deixis.tools.exchange import json_values

Verdict = Literal["works", "wrong", "unused", "broken"]
"""A model that answers badly is `wrong`; one that cannot be loaded or reached is `broken`."""

_SIZE = (896, 504)  # It is far from square, and the shapes lie off its diagonals, so that no two conventions agree.
_SHAPES = {"red square": (600, 50, 740, 190), "blue circle": (90, 300, 240, 450)}
_COURT = (330, 200, 570, 310)
_GOOD = 0.5
_PHRASE, _PROGRAM = "the third boat from the right", 'nth(select("boat"), 3, right)'
_TOOL = {
    "name": "count_objects",
    "description": "Count the objects of one kind.",
    "parameters": {"type": "object", "properties": {"noun": {"type": "string"}}, "required": ["noun"]},
}
# Nothing in the question hints at these words, so only a reply that was held to the schema has one.
_SCHEMA = {
    "type": "object", "properties": {"code": {"type": "string", "enum": ["quartz", "basalt"]}}, "required": ["code"],
    "additionalProperties": False,
}  # fmt: skip


@dataclass(frozen=True)
class Finding:
    """How one trial of one model went."""

    role: str
    model: str
    trial: str
    verdict: Verdict
    detail: str = ""


@dataclass
class Report:
    """What was found, and the settings that follow from it, as a TOML file would hold them."""

    findings: list[Finding] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def scene(*, only: str | None = None) -> Picture:
    """A tennis court on grass between two plain shapes, or only a large disc of one colour."""
    image = Image.new("RGB", _SIZE, (235, 235, 235) if only else (96, 128, 72))
    pen = ImageDraw.Draw(image)
    if only:
        pen.ellipse((248, 52, 648, 452), fill=only)
        return Picture(np.asarray(image))
    pen.rectangle(_SHAPES["red square"], fill=(220, 30, 30))
    pen.ellipse(_SHAPES["blue circle"], fill=(30, 60, 230))
    left, top, right, bottom = _COURT
    pen.rectangle(_COURT, fill=(60, 110, 150), outline="white", width=3)
    pen.rectangle((left, top + 14, right, bottom - 14), outline="white", width=2)
    pen.rectangle((left + 55, top + 14, right - 55, bottom - 14), outline="white", width=2)
    pen.line((left + 55, (top + bottom) // 2, right - 55, (top + bottom) // 2), fill="white", width=2)
    pen.line(((left + right) // 2, top - 4, (left + right) // 2, bottom + 4), fill=(225, 225, 225), width=3)
    return Picture(np.asarray(image))


def check_models(setup: Setup, on_finding: Callable[[Finding], None] | None = None) -> Report:
    """Try the models that a user has named, or if there are none, those that a query would use."""
    config, report = setup.config, Report()
    plain = {"policy": "scripted", "land_cover": None, "legend": None, "bbox": None, "bands": None, "cache": False}
    quiet = {
        "agent": config.agent.model_copy(update={"review": 0}),
        "chat": config.chat.model_copy(update={"capable": False}),
    }
    engine = Setup(
        config.model_copy(update=plain | quiet | {"vlm": None, "compiler": None, "always_answer": False})
    ).engine()
    models = engine.encoders.models.under(config)
    talking = [role for role in ("vlm", "compiler") if getattr(config, role) or models.holds(role)]
    seeing = (
        ["segmenter", "detector"] if config.detector or config.segmenter or not (config.vlm or config.compiler) else []
    )
    with notices.collecting(report.warnings):
        if not talking and (config.policy == "model" or seems_capable(models.name("vlm"))):
            talking = ["vlm"]
        for role in seeing + talking:
            trials = _ChatTrials(models, role, report.settings).run() if role in talking else _SEEING[role](engine)
            for finding in _findings(role, models.name(role), trials):
                report.findings.append(finding)
                if on_finding:
                    on_finding(finding)
    return report


_Trials = Iterator[tuple[str, Verdict, str]]


def _findings(role: str, model: str, trials: _Trials) -> Iterator[Finding]:
    try:
        yield from (Finding(role, model, *trial) for trial in trials)
    except Exception as error:
        if not isinstance(shown := as_model_error(error), DeixisError):
            raise
        yield Finding(role, model, "loads and answers", "broken", str(shown))


def _judged(passed: object) -> Verdict:
    return "works" if passed else "wrong"


def _fit(xyxy: Any, truth: tuple[int, ...]) -> float:
    return float(iou(np.array(xyxy, float), np.array(truth, float)))


def _try_segmenter(engine: Engine) -> _Trials:
    model, picture, truth = engine.encoders.models.segmenter(), scene(), _SHAPES["red square"]
    logits, quality = model.decode(model.encode(picture.pixels), np.array([truth], float) + np.array([-8, -8, 8, 8]))
    best = Image.fromarray(logits[0, int(quality[0].argmax())].astype(np.float32)).resize(_SIZE)
    mask, square = np.asarray(best) > 0, np.zeros(_SIZE[::-1], bool)
    square[truth[1] : truth[3], truth[0] : truth[2]] = True
    fit = (mask & square).sum() / (mask | square).sum()
    yield "outlines a square", _judged(fit >= 0.8), f"IoU {fit:.2f}"


def _try_detector(engine: Engine) -> _Trials:
    """A general detector should know a plain shape, and an aerial one a tennis court. Either is enough."""
    trial, fits = "finds a drawn object", {}
    with engine.open(scene(), "the red square", pictured=False) as session, notices.unlogged():
        for noun, truth in (("red square", _SHAPES["red square"]), ("tennis court", _COURT)):
            found = sorted((session.pool[id] for id in session.detect(noun, "normal")), key=lambda each: -each.score)
            if (route := session.finder.routes[noun]).match.labels:
                fits[noun] = _fit(found[0].xyxy, truth) if found else 0.0
            if fits.get(noun, 0) >= _GOOD:
                break
        if not fits:
            route.detector.detect(session.picture, sorted(route.detector.labels or ())[:1], "normal")
    if not fits:
        yield trial, "unused", "it runs, but none of its classes is in the drawing"
    else:
        detail = ", and ".join(f"the {noun} with IoU {fit:.2f}" for noun, fit in fits.items())
        yield trial, _judged(max(fits.values()) >= _GOOD), detail


_SEEING = {"segmenter": _try_segmenter, "detector": _try_detector}


class _ChatTrials:
    """The trials of one language model. What they show goes into `settings`."""

    def __init__(self, models: Models, role: str, settings: dict[str, Any]) -> None:
        self._models, self._role, self._settings = models, role, settings

    def _ask(self, _: str, request: Request) -> Reply:
        return self._models.ask(request, self._role)

    def run(self) -> _Trials:
        """Each trial as it ends."""
        question = [Message("user", "Is snow white? Answer Yes or No.")]
        reply = self._ask("", Request(question, 8, odds=True, opening=r"\W*(yes|no)\b"))
        thinks = getattr(getattr(self._models.chat(self._role), "room", None), "thinks", False)
        note = "it thinks first, so every answer is slow" if thinks else f"it said {reply.text[:40]!r}"
        yield "answers a question", _judged(re.search(r"\byes\b", reply.text, re.IGNORECASE)), note
        yield self._schema()
        yield (program := self._program())
        if self._role != "vlm":
            return
        odds: Verdict = "works" if reply.odds else "unused"
        yield "gives log-probabilities", odds, "" if reply.odds else "its plain yes or no is used"
        yield (tools := self._tools())
        chat = self._settings["chat"] = dict[str, Any](capable=False)
        yield (sight := self._sight())
        convention = None
        if sight[1] == "works":
            convention, detail = self._convention()
            yield "draws boxes", _judged(convention), detail
        capable = program[1] == "works" and convention is not None
        chat |= {"capable": capable} | ({"boxes": convention} if convention else {})
        if not (capable and tools[1] == "works"):
            self._settings["policy"] = "scripted"

    def _schema(self) -> tuple[str, Verdict, str]:
        reply = self._ask("", Request([Message("user", "Reply with any JSON object.")], 40, schema=_SCHEMA))
        held = any(json_values(reply.text, lambda value: value in ({"code": "quartz"}, {"code": "basalt"})))
        return "holds a schema", "works" if held else "unused", "" if held else "its replies are checked afterwards"

    def _program(self) -> tuple[str, Verdict, str]:
        try:
            program = compile_with_model(self._ask, _PHRASE, 1)
        except ProgramError as error:
            return "writes a program", "wrong", str(error)
        return "writes a program", _judged(program == parse(_PROGRAM)), f'"{_PHRASE}" became {show(program)}'

    def _tools(self) -> tuple[str, Verdict, str]:
        text = (
            "Count the boats with the tool count_objects(noun). If you cannot call functions, answer with JSON alone: "
            '{"name": "tool", "arguments": {...}}.'
        )
        reply = self._ask("", Request([Message("user", text)], 96, tools=[_TOOL]))
        if any(call.name == _TOOL["name"] and "boat" in call.arguments.lower() for call in reply.calls):
            return "calls tools", "works", "as function calls"
        written = json_values(reply.text, lambda value: isinstance(value, dict) and value.get("name") == _TOOL["name"])
        if any("boat" in str(value).lower() for value in written):
            return "calls tools", "works", "as JSON in its text"
        return "calls tools", "wrong", f"it said {reply.text[:60]!r}"

    def _sight(self) -> tuple[str, Verdict, str]:
        """A server may drop an image in silence, and its model then guesses. It would not guess both colours."""
        question, said = "What colour is the disc in this image? Answer with one word.", {}
        for colour in ("green", "yellow"):
            request = Request([Message("user", question, scene(only=colour).pixels)], 16, opening=rf".*{colour}")
            said[colour] = self._ask("", request).text.strip()
        right = all(set(re.findall("green|yellow", text.lower())) == {colour} for colour, text in said.items())
        return "sees images", _judged(right), ", and ".join(f"{c} was {text[:30]!r}" for c, text in said.items())

    def _convention(self) -> tuple[str | None, str]:
        """The convention in which it draws both shapes when asked to. The one that would be used now is tried first."""
        picture, best = scene(), 0.0
        now = locate.convention_of(self._models.config.chat.boxes, self._models.name("vlm"))
        for convention in dict.fromkeys((now, *get_args(Convention))):
            view, worst = locate.View(picture, convention), 1.0
            for name, truth in _SHAPES.items():
                written = locate.ask_for_numbers(self._ask, "locate", view, view.image(), text=f"the {name}")
                if (worst := min(worst, _fit(_read(view, written), truth))) < _GOOD:
                    break
            if worst >= _GOOD:
                return convention, f"as {convention}, IoU {worst:.2f}" + (f"; not as {now}" * (convention != now))
            best = max(best, worst)
        return None, f"in no convention; the best IoU was {best:.2f}"


def _read(view: locate.View, written: list[float] | None) -> Floats:
    try:
        return view.read(written) if written else np.zeros(4)
    except ValueError:
        return np.zeros(4)
