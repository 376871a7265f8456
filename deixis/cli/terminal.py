"""Steps, progress and tables in the terminal. Other people's text is never read as markup."""

import logging
import os
import re
from collections.abc import Iterator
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
from deixis.trace.steps import Execute, Step
from deixis.trace.stored import Answer, Trace
from deixis.trace.wording import counted

_COLOURS = {
    "rung": "magenta",
    "note": "yellow",
    "error": "red",
    "revise": "yellow",
    "correct": "yellow",
    "verify": "green",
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


def show_answer(console: Console, answer: Answer) -> None:
    """Print the outcome."""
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
        show_answer(console, trace.result)
        if trace.result.unused_words and not trace.result.warnings:  # The first release stored no warnings.
            say(console, f"words not used: {' '.join(trace.result.unused_words)}", "yellow")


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
        name = task.partition(" | ")[0]
        if os.environ.get("DEIXIS_PROGRESS") == "lines":  # For a program that runs the command and draws its own bar.
            say(console, f"progress {done}/{total} {name}")
        elif name.startswith("Loading"):
            if not done:
                say(console, f"{'':>8}  {name}", "dim")
        elif name.startswith("Downloading") and not console.is_terminal:  # A log gets a line for each tenth.
            if tenths.get(name) != (tenth := 10 * done // max(total, 1)):
                tenths[name] = tenth
                say(console, f"{'':>8}  {name}: {done:,} of {total:,}", "dim")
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
