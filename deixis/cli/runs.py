"""The commands for many queries. What they need is imported when they run, to keep `--help` quick."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from deixis.cli import terminal
from deixis.cli.commands import app
from deixis.cli.shared import AsJson, Shared, errors, output, print_json, with_shared
from deixis.errors import InputError
from deixis.notices import warn

if TYPE_CHECKING:
    from deixis.batch.commands import RunOptions
    from deixis.batch.folder.records import SampleRecord

Limit = Annotated[int | None, typer.Option(help="Only the first N queries.", metavar="N", min=1)]
Shard = Annotated[str | None, typer.Option(help="Only the I-th of N shares of the images.", metavar="I/N")]
Traces = Annotated[Literal["all", "failures", "none"], typer.Option(help="Which queries keep their trace and overlay.")]
Ray = Annotated[
    str | None, typer.Option(help="Share the work out over the Ray cluster at HOST:PORT.", metavar="ADDRESS")
]


def _show(summary: dict[str, Any], out: Path, as_json: bool) -> None:
    from deixis.cli.tables import show_summary

    show_summary(output(as_json), summary, warnings=False)
    terminal.say(output(as_json), f"saved in {out}")
    if as_json:
        print_json(summary)


def _show_stored(summary: dict[str, Any], out: Path, as_json: bool) -> None:
    """Show a summary that was made from stored records, with its warnings."""
    for sentence in summary["warnings"]:
        warn(sentence)
    _show(summary, out, as_json)


def _run(
    command: Callable[["RunOptions"], tuple[dict[str, Any], Path]],
    shared: Shared,
    limit: int | None,
    shard: str | None,
    traces: Any,
    ray: str | None,
) -> dict[str, Any]:
    from deixis.batch.commands import RunOptions

    console, folders = errors(), list[Path]()

    def tell(record: "SampleRecord") -> None:
        for sentence in record.warnings if ray else ():  # A worker's log does not reach us.
            terminal.show_warning(console, sentence)
        if record.error or not console.is_terminal:
            score = "" if record.iou is None or record.absent else f", IoU {record.iou:.2f}"
            line = f"{record.id}: {record.error or record.status + score}"
            terminal.say(console, line, "red" if record.error else "")

    options = RunOptions(
        shared.out, shared.parsed_program(), limit, shard, traces, ray, on_start=folders.append, on_record=tell
    )
    try:
        with terminal.progress_bars(console):
            summary, out = command(options)
    except KeyboardInterrupt:
        if folders:
            terminal.say(console, f"Interrupted. The same command resumes the run in {folders[0]}.")
        raise
    _show(summary, out, shared.as_json)
    return summary


@app.command()
@with_shared
def batch(
    shared: Shared,
    queries: Annotated[
        Path,
        typer.Argument(help="A folder of images, or JSON Lines or CSV with id, image and text.", metavar="QUERIES"),
    ],
    text: Annotated[str | None, typer.Option("--text", help="What to find in each image of the folder.")] = None,
    limit: Limit = None,
    shard: Shard = None,
    traces: Traces = "all",
    ray: Ray = None,
) -> None:
    """Answer many queries, into answers.csv, objects.gpkg and OUT/<id>/. The same command resumes."""
    from deixis.batch import commands

    if text is None and queries.is_dir():
        text = shared.program
    command = partial(commands.batch, queries, text, shared.setup())
    if faults := _run(command, shared, limit, shard, traces, ray)["faults"]:
        raise typer.Exit(2 if set(faults) == {"input"} else 1)


@app.command("eval")
@with_shared
def evaluate(
    shared: Shared,
    dataset: Annotated[
        str,
        typer.Argument(help="queries, selection, rrsisd, risbench, refcoco, refcoco+, refcocog, reasonseg or squid."),
    ],
    root: Annotated[
        Path, typer.Option(help="The data set's folder, or the file of queries or selection.", metavar="PATH")
    ],
    split: Annotated[str | None, typer.Option(help="Such as val or test.", metavar="NAME")] = None,
    selectors: Annotated[
        str | None, typer.Option("--selectors", "--selector", help="Also score these, or all.", metavar="A,B")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Score these masks instead: a folder of <id>.png, or a file.", metavar="PATH")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Only validate the data; load no model.")] = False,
    limit: Limit = None,
    shard: Shard = None,
    traces: Traces = "all",
    ray: Ray = None,
) -> None:
    """Score a benchmark. The same command resumes."""
    from deixis.benchmarks import commands, validate
    from deixis.benchmarks.datasets import read_dataset

    if check:
        if predictions:
            raise InputError("--check only reads the data set; leave it out to score --predictions.")
        with terminal.progress_bars(errors()):
            count = (
                validate.check_selection(root, limit)
                if dataset.lower() == "selection"
                else validate.check(read_dataset(dataset, root, split), limit)
            )
        terminal.say(output(shared.as_json), f"All {count} samples can be read.")
        if shared.as_json:
            print_json({"n": count})
        return
    setup = shared.setup()
    command = partial(
        commands.evaluate, dataset, root, setup, split=split, selectors=selectors, predictions=predictions
    )
    summary = _run(command, shared, limit, shard, traces, ray)
    if (faults := set(summary.get("faults", ()))) and (summary["failed"] == summary["n"] or faults != {"input"}):
        raise typer.Exit(2 if faults == {"input"} else 1)


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(help="A run's folder.", metavar="DIR")],
    against: Annotated[
        Path | None, typer.Option(help="Compare it, sample by sample, with this run.", metavar="DIR")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a run's tables, plots and COCO predictions, or compare two runs."""
    from deixis.batch.folder.records import RunFolder
    from deixis.benchmarks.report import compare, write_report

    if against is None:
        summary, names = write_report(RunFolder(folder))
        _show_stored(summary, folder, as_json)
        terminal.say(output(as_json), ", ".join(names))
        return
    found = compare(RunFolder(folder), RunFolder(against))
    low, high = found["interval"]
    terminal.say(
        output(as_json),
        f"mIoU {found['miou']} against {found['other_miou']} on {found['n']} shared samples: {found['difference']:+} "
        f"(95% interval {low:+} to {high:+}); better on {found['better']}, worse on {found['worse']}.",
    )
    if as_json:
        print_json(found)


@app.command()
def merge(
    shards: Annotated[list[Path], typer.Argument(help="The folders of a run's shards.", metavar="DIR...")],
    out: Annotated[Path, typer.Option(help="The folder of the whole run.", metavar="DIR")],
    as_json: AsJson = False,
) -> None:
    """Join the shards of one run."""
    from deixis.batch import job
    from deixis.batch.folder.records import RunFolder
    from deixis.batch.shards import merge
    from deixis.benchmarks import report

    merge([RunFolder(shard) for shard in shards], whole := RunFolder(out))
    conclude = report.conclude if whole.run().protocol else job.conclude
    _show_stored(conclude(whole, whole.recorded_ids()), out, as_json)
