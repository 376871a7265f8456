"""Says where an answer's objects came from, and what was checked and by what. Files are named without their folders."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from deixis.notices import Notice, Quoted
from deixis.program.english import plural
from deixis.trace import steps
from deixis.trace.stored import Answer, Found, Trace
from deixis.trace.wording import counted

_MOST_LINES = 6
_SOURCES = {"text": "were found in the image by their name", "examples": "were found in the image from examples"}
UNCHECKED, MISSED = "Nobody checked the answer against the image.", "Whatever the detector missed is not in the answer."
_PATH = re.compile(r"(?:[/\\~]|\.{1,2}[/\\]|[A-Za-z]:[/\\]).*|(?!\w+://).*[/\\].*\.[A-Za-z]\w{0,10}")


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def names_in(trace: Trace) -> list[Any]:
    """The parts of a trace that may name the files that its query used."""
    named = [getattr(step, field, None) for step in trace.steps for field in ("detector", "judge", "model")]
    return [trace.image, trace.source, trace.config, trace.result and trace.result.models, named]


def without_folders(known: Any) -> Callable[[str], str]:
    """A function that cuts each path in a text to its file's name.

    Args:
        known: Texts, in any lists and dicts. A path that is relative or has a space is told only if it is there.
    """
    used = set(_strings(known))
    words = {word.strip("'\"") for text in used for word in re.split(r"[\s=]+", text)}
    paths = sorted(filter(_PATH.fullmatch, used | words), key=len, reverse=True)
    names = {path: name for path in paths if (name := re.split(r"[/\\]", path.rstrip("/\\"))[-1])}
    found = re.compile("|".join(map(re.escape, names)) or "(?!)")
    return lambda text: str(Notice(Quoted(found.sub(lambda match: names[match[0]], text))))


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def sources_of(detectors: Mapping[str, str], models: Mapping[str, str]) -> list[str]:
    """Where the objects came from, given the detector of each noun."""
    nouns: dict[str, list[str]] = {}
    for noun, detector in detectors.items():
        name = models.get(detector, detector)
        if detector == "layers" and ", " in name:  # A trace does not say which of several files had the noun.
            name = "the layers that were given"
        source = _SOURCES.get(detector) or ("were given as boxes" if name == "boxes" else f"came from {name}")
        nouns.setdefault(source, []).append(plural(noun.replace("_", " ")))
    return [f"The {listed(some)} {source}." for source, some in nouns.items()][:_MOST_LINES]


def judged(objects: Sequence[Found]) -> Iterable[str]:
    """How many of an answer's objects each judge checked."""
    for judge, count in Counter(each.checked_by for each in objects if each.checked_by).items():
        share = "The object" if len(objects) == 1 else f"{count:,} of the {len(objects):,} objects"
        yield f"{share} {'was' if count == 1 else 'were'} checked by {judge}."


def searches_in(trace: Trace) -> dict[str, steps.Detect]:
    """For each noun, the last search that found anything."""
    found = (step for step in trace.steps if isinstance(step, steps.Detect) and step.detector != steps.CUT)
    return {step.noun: step for step in found if step.candidates}


def checks(trace: Trace, answer: Answer) -> list[str]:
    """A sentence on each source of objects, and on each judge that looked at them."""
    sources = searches_in(trace)
    lines = sources_of({noun: step.detector for noun, step in sources.items()}, answer.models)
    lines += list(_looks(trace, answer))[:_MOST_LINES] or [UNCHECKED]
    if answer.estimate is None and any(each.score < 1 for step in sources.values() for each in step.candidates):
        lines.append(MISSED)
    return lines


def _looks(trace: Trace, answer: Answer) -> Iterator[str]:
    yield from judged(answer.objects)
    sheets = Counter((step.judge, step.sampled) for step in trace.steps if isinstance(step, steps.Review))
    for (judge, sampled), count in sheets.items():
        purpose = "of cells drawn at random for the estimate" if sampled else "of what was most in doubt"
        yield f"{counted(count, 'sheet')} {purpose} {'was' if count == 1 else 'were'} put to {judge}."
    for step in trace.steps:
        if isinstance(step, steps.Correction) and step.action != "review":
            yield f"Corrections: {step.change}."
        elif isinstance(step, steps.Verify) and step.beliefs:
            yield f"On a second look, {step.reason}."
