"""What the terminal says of an answer."""

import io

import pytest
from rich.console import Console

from deixis import progress
from deixis.cli import terminal
from deixis.trace.steps import Review
from deixis.trace.stored import Answer

CAR = {"label": "car", "xyxy": (0, 0, 1, 1), "score": 1}
COUNT = {
    "status": "found", "text": "how many cars?", "program": 'count(select("car"))', "reading": "The number of [b]cars.",
    "rung": "program", "confidence": 0.5, "objects": [CAR] * 3, "answer": 3, "unit": "count", "models": {},
    "seconds": {},
}  # fmt: skip


def printed(show, *given, **kind):
    show(Console(file=(file := io.StringIO()), color_system=None, **kind), *given)
    return file.getvalue().splitlines()


def sheet(sampled):
    return Review(sheet="gaps", noun="car", judge="Qwen", prompt="", window=(0, 0, 1, 1), outcome="", sampled=sampled)


def test_an_unchecked_count_says_so_and_gives_no_range():
    assert printed(terminal.show_answer, Answer(**COUNT), []) == [
        "read as: The number of [b]cars.",
        "answer: 3 (3 objects in the mask, confidence 0.50)",
        "checked: by nobody",
    ]


def test_a_checked_count_names_its_judges_and_gives_its_estimate():
    objects = [CAR, CAR | {"checked_by": "Qwen"}, CAR | {"checked_by": "a person"}]
    answer = Answer(**COUNT | {"objects": objects, "estimate": {"value": 5, "low": 3, "high": 7.5}})
    assert printed(terminal.show_answer, answer, [sheet(False), sheet(True), sheet(True)])[2:] == [
        "checked: 1 of 3 objects by Qwen; 1 of 3 objects by a person; Qwen answered 1 sheet; "
        "Qwen answered 2 sheets of a random sample",
        "estimate: 5, with what was missed (95% interval 3 to 7.5)",
    ]


@pytest.mark.parametrize(("person", "lines"), [(True, ["error: Columns:", "a", "b"]), (False, ["error: Columns: a b"])])
def test_an_error_is_one_line_for_a_program(person, lines):
    assert printed(terminal.show_error, "Columns:\na\nb", force_terminal=person) == lines


def test_a_log_gets_the_time_left_at_each_tenth():
    def work(console):
        with terminal.progress_bars(console):
            for done in range(100):
                progress.report(f"Detecting | {100 - done} s left", done, 100)

    lines = printed(work, force_terminal=False)
    assert len(lines) == 10 and lines[1].strip() == "Detecting: 10 of 100, 90 s left"
