"""Steps, progress and tables in the terminal. Other people's text is never read as markup."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TaskID,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.text import Text

from deixis import notices, progress
from deixis.trace.steps import Execute, Review, Step
from deixis.trace.stored import Answer, Trace
from deixis.trace.wording import amount, counted

_COLOURS = {
    "rung": "magenta",
    "note": "yellow",
    "error": "red",
    "revise": "yellow",
    "correct": "yellow",
    "verify": "green",
    "review": "green",
}


def printable(text: str) -> str:
    """One line, with nothing in it that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]+", " ", text)


def say(console: Console, text: str, style: str = "") -> None:
    """Print one unwrapped line."""
    console.print(Text(printable(text), style), soft_wrap=True)


def show_step(console: Console, step: Step) -> None:
    """Print a step."""
    took = f"  {step.seconds:.1f} s" if step.seconds >= 0.1 else ""
    line = Text.assemble(
        (f"{step.kind:>8}  ", _COLOURS.get(step.kind, "cyan")), printable(step.summary()), (took, "dim")
    )
    console.print(line, soft_wrap=True)
    if isinstance(step, Execute) and step.why:
        say(console, f"{'':>8}  {step.why}")


def show_answer(console: Console, answer: Answer, steps: Sequence[Step]) -> None:
    """Print how the words were read, the outcome, who checked it, and any estimate."""
    if answer.reading:
        say(console, f"read as: {answer.reading}")
    _show_outcome(console, answer)
    if checked := _checked(answer, steps):
        say(console, f"checked: {checked}")
    if estimate := answer.estimate:
        value, low, high = (amount(each, answer.unit) for each in (estimate.value, estimate.low, estimate.high))
        say(console, f"estimate: {value}, with what was missed (95% interval {low} to {high})", "bold green")


def _checked(answer: Answer, steps: Sequence[Step]) -> str | None:
    objects = Counter(found.checked_by for found in answer.objects if found.checked_by)
    sheets = Counter((step.judge, step.sampled) for step in steps if isinstance(step, Review))
    parts = [f"{count:,} of {counted(len(answer.objects), 'object')} by {judge}" for judge, count in objects.items()]
    parts += [
        f"{judge} answered {counted(count, 'sheet')}" + " of a random sample" * sampled
        for (judge, sampled), count in sheets.items()
    ]
    is_recorded = answer.reading is not None  # Results from before the review loop do not say who checked them.
    return "; ".join(parts) or ("by nobody" if is_recorded else None)


def _show_outcome(console: Console, answer: Answer) -> None:
    if answer.answer is not None:
        about = f"{counted(len(answer.objects), 'object')} in the mask, confidence {answer.confidence:.2f}"
        say(console, f"answer: {answer.headline()} ({about})", "bold green")
    elif answer.status == "not_found":
        say(console, f"not_found: {answer.reason}", "bold yellow")
    else:
        first = answer.objects[0]
        one = f"{first.label} at {[round(edge) for edge in first.xyxy]}"
        about = f"rung {answer.rung}, confidence {answer.confidence:.2f}, {answer.seconds['total']:.1f} s"
        say(
            console,
            f"found: {one if len(answer.objects) == 1 else counted(len(answer.objects), 'object')} ({about})",
            "bold green",
        )


def show_trace(console: Console, trace: Trace) -> None:
    """Print a saved trace."""
    say(console, f'"{trace.text}" in {trace.image or "an image"}', "bold")
    for step in trace.steps:
        show_step(console, step)
    if trace.result:
        for warning in trace.result.warnings:
            show_warning(console, warning)
        show_answer(console, trace.result, trace.steps)
        if unused := trace.result.unused_words:
            say(console, f"words not used: {' '.join(unused)}", "yellow")


def show_error(console: Console, message: str) -> None:
    """Print an error. A person gets any list in it line by line, and a program always gets one line."""
    for line in f"error: {message}".split("\n") if console.is_terminal else [f"error: {message}"]:
        say(console, line, "red")


def show_warning(console: Console, sentence: str) -> None:
    """Print a warning."""
    say(console, f"{'warning':>8}  {sentence}", "yellow")


@contextmanager
def showing_warnings(console: Console) -> Iterator[None]:
    """Print each warning that is raised while the block runs."""

    class Printer(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            show_warning(console, record.getMessage())

    notices.log.addHandler(printer := Printer())
    try:
        yield
    finally:
        notices.log.removeHandler(printer)


@contextmanager
def progress_bars(console: Console) -> Iterator[None]:
    """Show a bar for each long stage while it runs. Text after " | " in its name is its status."""
    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    bars = Progress(
        *columns,
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=False,
    )
    tasks: dict[str, TaskID] = {}
    tenths: dict[str, int] = {}

    def listen(task: str, done: int, total: int) -> None:
        name, _, status = task.partition(" | ")
        if os.environ.get("DEIXIS_PROGRESS") == "lines":  # For a program that runs the command and draws its own bar.
            say(console, f"progress {done}/{total} {name}")
        elif name.startswith("Loading"):
            if not done:
                say(console, f"{'':>8}  {name}", "dim")
        elif not console.is_terminal and (name.startswith("Downloading") or (status and name != "Queries")):
            if tenths.get(name) != (tenth := 10 * done // max(total, 1)):  # A log gets a line for each tenth.
                tenths[name] = tenth
                say(console, f"{'':>8}  {name}: {done:,} of {total:,}" + f", {status}" * bool(status), "dim")
        elif done >= total:
            if name in tasks:
                bars.remove_task(tasks.pop(name))
            if not tasks and console.is_terminal:
                bars.stop()
        elif name in tasks:
            bars.update(tasks[name], completed=done, description=printable(task))
        else:
            tasks[name] = bars.add_task(printable(task), total=total, completed=done)
            bars.start()

    try:
        with progress.listening(listen):
            yield
    finally:
        if console.is_terminal:
            bars.stop()
