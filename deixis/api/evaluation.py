"""`deixis.evaluate`: `deixis eval` from Python, where the models may be the user's own objects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, PositiveInt, StrictBool

from deixis import notices
from deixis.agent.options import Setup
from deixis.api.engines import encoders_for, one_at_a_time
from deixis.api.keywords import as_path, as_program, checked, with_options
from deixis.config.forms import File
from deixis.errors import InputError
from deixis.files import new_folder, validated


class _Arguments(BaseModel):
    dataset: str
    split: str | None
    selectors: str | list[str] | None
    limit: PositiveInt | None
    shard: str | None
    traces: Literal["all", "failures", "none"]
    ray: str | None
    resume: StrictBool


@notices.wording(notices.as_keyword)
@with_options
def evaluate(
    dataset: str,
    root: File,
    *,
    split: str | None = None,
    selectors: str | Sequence[str] | None = None,
    predictions: File | None = None,
    program: str | None = None,
    limit: int | None = None,
    shard: str | None = None,
    traces: Literal["all", "failures", "none"] = "all",
    ray: str | None = None,
    resume: bool = False,
    out: File | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Score a benchmark, and write its run folder. The keywords are those of `deixis eval` and of `segment`.

    Args:
        dataset: Such as "rrsisd", or "queries" for a file of your own.
        root: The data set's folder, or that file.
        resume: Say that the models which are given as objects have not changed since the run in `out` began.
            Without such objects, a run always resumes.

    Returns:
        The run's summary, with its folder as `out`.
    """
    from deixis.batch.commands import RunOptions
    from deixis.benchmarks import commands

    given = validated(_Arguments, locals(), "evaluate")
    settings, own = checked(options)
    folder = None if out is None else as_path("out", out)
    if own and ray:
        raise InputError("Your own objects cannot go to Ray's workers; leave ray out, or wrap the model as a command.")
    if own and not resume:
        folder = folder or new_folder(dataset)
        if (folder / "run.json").exists():
            raise InputError(
                folder,
                f" holds a run, and your {' or '.join(own)} may have changed since. "
                "Choose another out, or pass resume=True if it has not.",
            )
    setup = Setup.of(**settings)
    encoders = encoders_for(setup.config, own)
    # The run's settings name the objects, so that a run with other models cannot add to its folder.
    named = setup.config.model_copy(update={role: f"python:{encoders.models.name(role)}" for role in own})
    run = RunOptions(
        folder, as_program(program), given.limit, shard, traces, ray, build=lambda each: each.engine(encoders)
    )
    with one_at_a_time:
        summary, folder = commands.evaluate(
            dataset, as_path("root", root), replace(setup, config=named), run, split=split,
            selectors=",".join(given.selectors) if isinstance(given.selectors, list) else given.selectors,
            predictions=None if predictions is None else as_path("predictions", predictions),
        )  # fmt: skip
    return summary | {"out": str(folder)}
