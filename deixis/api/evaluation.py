"""`deixis eval` and `deixis batch` from Python, where the models may be the user's own objects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, PositiveInt, StrictBool

from deixis import notices
from deixis.agent.options import Setup
from deixis.api.engines import encoders_for, one_at_a_time
from deixis.api.keywords import as_path, as_program, checked, with_options
from deixis.config.forms import File
from deixis.errors import InputError
from deixis.files import new_folder, validated

if TYPE_CHECKING:
    from deixis.batch.commands import RunOptions


class _RunArguments(BaseModel):
    limit: PositiveInt | None
    shard: str | None
    traces: Literal["all", "failures", "none"]
    ray: str | None
    resume: StrictBool


class _EvalArguments(_RunArguments):
    dataset: str
    split: str | None
    selectors: str | list[str] | None


class _BatchArguments(_RunArguments):
    text: str | None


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
        resume: Say that the models or the judge given as objects have not changed since the run in `out` began.
            Without such objects, a run always resumes.

    Returns:
        The run's summary, with its folder as `out`.
    """
    from deixis.benchmarks import commands

    given = validated(_EvalArguments, locals(), "evaluate")
    setup, run = _prepared(dataset, given, program, out, options)
    with one_at_a_time:
        summary, folder = commands.evaluate(
            dataset, as_path("root", root), setup, run, split=split,
            selectors=",".join(given.selectors) if isinstance(given.selectors, list) else given.selectors,
            predictions=None if predictions is None else as_path("predictions", predictions),
        )  # fmt: skip
    return summary | {"out": str(folder)}


@notices.wording(notices.as_keyword)
@with_options
def run_batch(
    queries: File,
    text: str | None = None,
    *,
    program: str | None = None,
    limit: int | None = None,
    shard: str | None = None,
    traces: Literal["all", "failures", "none"] = "all",
    ray: str | None = None,
    resume: bool = False,
    out: File | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Answer many queries, and write their run folder. The keywords are those of `deixis batch` and of `evaluate`.

    Args:
        queries: A folder of images, each of which is asked the `text`, or a file of queries.

    Returns:
        The run's summary, with its folder as `out`. With `sample`, its `estimate` is for the whole batch.
    """
    from deixis.batch import commands

    given, source = validated(_BatchArguments, locals(), "run_batch"), as_path("queries", queries)
    setup, run = _prepared(source.stem, given, program, out, options)
    with one_at_a_time:
        summary, folder = commands.batch(source, program if text is None and source.is_dir() else text, setup, run)
    return summary | {"out": str(folder)}


def _prepared(
    name: str, given: _RunArguments, program: str | None, out: File | None, options: dict[str, Any]
) -> tuple[Setup, "RunOptions"]:
    from deixis.batch.commands import RunOptions

    settings, own = checked(options)
    folder, unseen = None if out is None else as_path("out", out), [*own, *["judge"] * bool(options.get("judge"))]
    if unseen and given.ray:
        raise InputError("Your own objects cannot go to Ray's workers; leave ray out, or wrap the model as a command.")
    if unseen and not given.resume:
        folder = folder or new_folder(name)
        if (folder / "run.json").exists():
            raise InputError(
                folder, f" holds a run, and your {' or '.join(unseen)} may have changed since. "
                "Choose another out, or pass resume=True if it has not.",
            )  # fmt: skip
    setup = Setup.of(**settings)
    encoders = encoders_for(setup.config, own)
    # The run's settings name the objects, so that a run with other models cannot add to its folder.
    named = setup.config.model_copy(update={role: f"python:{encoders.models.name(role)}" for role in own})
    return replace(setup, config=named), RunOptions(
        folder, as_program(program), given.limit, given.shard, given.traces, given.ray,
        build=lambda each: each.engine(encoders),
    )  # fmt: skip
