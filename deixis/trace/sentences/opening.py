"""The sentence with which a page opens. It is taken from the step that gave the answer, and never inferred."""

from collections.abc import Sequence

from deixis.trace import steps
from deixis.trace.stored import Trace


def opening(trace: Trace) -> tuple[str, steps.Execute | steps.Measurement | None]:
    """The sentence, and the step that best shows the answer on the picture."""
    if (answer := trace.result) is None:
        return "", None
    runs = [step for step in trace.steps if isinstance(step, steps.Execute)]
    working = [step for step in trace.steps if isinstance(step, steps.Measurement)]
    if any(f"={step.program}" in (answer.program or "") for step in trace.steps if isinstance(step, steps.Compile)):
        whys = {each.program: each.why for each in runs} | {each.program: each.why for each in working}
        columns = (why for program, why in whys.items() if why and f"={program};" in f"{answer.program};")
        return " ".join(dict.fromkeys(columns)), None  # A table of several questions has a sentence for each.
    asked = [step for step in working if step.program == answer.program] or working * (answer.answer is not None)
    if asked and not any(run.program == answer.program for run in runs):
        table, first = asked[-1].standings, next(iter(runs), None)
        shown = asked[-1] if table and (table.anchors or table.quantity != "area") else first
        return asked[-1].why or (first.why if first else ""), shown
    chosen = next((step.chosen for step in reversed(trace.steps) if isinstance(step, steps.Segment)), [])
    if not runs:
        return "A model drew this box itself." if answer.rung == "direct" and chosen else "", None
    run = runs[-1] if chosen else next((run for run in reversed(runs) if run.program == answer.program), runs[-1])
    later = trace.steps[next(at for at, step in enumerate(trace.steps) if step is run) + 1 :]
    if _successors(run.chosen, later) == set(chosen):
        return run.why, run
    return _overruled(run, later, found=bool(chosen)), run


def _successors(ids: Sequence[int], later: Sequence[steps.Step]) -> set[int]:
    """The same objects, after any of them has been drawn again."""
    found = set(ids)
    for step in later:
        if not isinstance(step, steps.Detect | steps.Correction):
            continue
        if len(step.candidates) == 1 and found.intersection(step.replaces):
            found = found.difference(step.replaces) | {step.candidates[0].id}
    return found


def _overruled(run: steps.Execute, later: Sequence[steps.Step], *, found: bool) -> str:
    """What the later steps say of an answer that is not the program's."""
    for step in reversed(later):
        if isinstance(step, steps.Ladder) and step.answered and found and step.rung in ("none", "direct"):
            return f"This is only the best guess. {run.why}" if step.rung == "none" else "A model drew this box itself."
        if isinstance(step, steps.Verify) and step.verdict == ("switched" if found else "rejected"):
            return f"The program chose {steps.listed_ids(run.chosen) or 'nothing'}, but {step.reason}."
    return f"This is not what the program chose, which was {steps.listed_ids(run.chosen) or 'nothing'}."
