"""Says where an answer's objects came from, and what was checked and by what. Files are named without their folders."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from deixis.program.english import plural
from deixis.trace import steps
from deixis.trace.stored import Answer, Trace
from deixis.trace.wording import counted

_MOST_LINES = 6
_SOURCES = {"text": "were found in the image by their name", "examples": "were found in the image from examples"}
_PATH = re.compile(r"(?:[/\\~]|\.{1,2}[/\\]|[A-Za-z]:[/\\]).*|(?!\w+://).*[/\\].*\.[A-Za-z]\w{0,10}")


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def without_folders(trace: Trace) -> Callable[[str], str]:
    """A function that leaves only the name of each file that the query used, wherever a text has its path."""
    named = [getattr(step, field, None) for step in trace.steps for field in ("detector", "judge", "model")]
    used = set(_strings([trace.image, trace.source, trace.config, trace.result and trace.result.models, named]))
    words = {word.strip("'\"") for text in used for word in re.split(r"[\s=]+", text)}
    paths = sorted(filter(_PATH.fullmatch, used | words), key=len, reverse=True)
    names = {path: name for path in paths if (name := re.split(r"[/\\]", path.rstrip("/\\"))[-1])}
    found = re.compile("|".join(map(re.escape, names)) or "(?!)")
    return lambda text: found.sub(lambda match: names[match[0]], text)


def checks(trace: Trace, answer: Answer) -> list[str]:
    """A sentence on each source of objects, and on each judge that looked at them."""
    found = [step for step in trace.steps if isinstance(step, steps.Detect) and step.detector != steps.CUT]
    sources = {step.noun: step for step in found if step.candidates}
    nouns: dict[str, list[str]] = {}
    for noun, step in sources.items():
        source = _SOURCES.get(step.detector) or f"came from {answer.models.get(step.detector, step.detector)}"
        nouns.setdefault(source, []).append(plural(noun))
    lines = [f"The {' and the '.join(some)} {source}." for source, some in nouns.items()][:_MOST_LINES]
    lines += list(_looks(trace, answer))[:_MOST_LINES] or ["Nothing was checked against the image."]
    if answer.estimate is None and any(each.score < 1 for step in sources.values() for each in step.candidates):
        lines.append("Whatever the detector missed is not in the answer.")
    return lines


def _looks(trace: Trace, answer: Answer) -> Iterator[str]:
    total = len(answer.objects)
    for judge, count in Counter(each.checked_by for each in answer.objects if each.checked_by).items():
        share = "The object" if total == 1 else f"{count:,} of the {total:,} objects"
        yield f"{share} {'was' if count == 1 else 'were'} checked by {judge}."
    sheets = Counter((step.judge, step.sampled) for step in trace.steps if isinstance(step, steps.Review))
    for (judge, sampled), count in sheets.items():
        purpose = "of cells drawn at random for the estimate" if sampled else "of what was most in doubt"
        yield f"{counted(count, 'sheet')} {purpose} {'was' if count == 1 else 'were'} put to {judge}."
    for step in trace.steps:
        if isinstance(step, steps.Correction) and step.action != "review":
            yield f"Corrections: {step.change}."
        elif isinstance(step, steps.Verify) and step.beliefs:
            yield f"On a second look, {step.reason}."
