"""The commands for many queries. What they need is imported when they run, to keep `--help` quick."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from deixis.cli import terminal
from deixis.cli.commands import app
from deixis.cli.shared import AsJson, Shared, errors, output, print_json, slug, with_shared
from deixis.errors import InputError
from deixis.outputs.folder import check_writable

if TYPE_CHECKING:
    from deixis.benchmarks.records import Record
    from deixis.benchmarks.samples import Dataset

Limit = Annotated[int | None, typer.Option(help="Only the first N queries.", metavar="N", min=1)]
Shard = Annotated[str | None, typer.Option(help="Only the I-th of N shares of the images.", metavar="I/N")]
Traces = Annotated[Literal["all", "failures", "none"], typer.Option(help="Which queries keep their trace and overlay.")]
Ray = Annotated[str | None, typer.Option(help="Spread the work over the Ray cluster at HOST:PORT.", metavar="ADDRESS")]


def _shard(text: str | None) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text or "1/1")
    if not found or not int(found[2]) or int(found[1]) > int(found[2]):
        raise InputError(f'Cannot read --shard "{text}"; give one of N shares, such as 2/8.')
    return int(found[1]), int(found[2])


def _show(summary: dict[str, Any], out: Path, as_json: bool) -> None:
    from deixis.benchmarks.records import RunFolder
    from deixis.benchmarks.run_page import write_run_page
    from deixis.cli.tables import show_summary

    if (out / "run.json").exists():
        write_run_page(RunFolder(out), summary)
    show_summary(output(as_json), summary)
    terminal.say(output(as_json), f"saved in {out}")
    if as_json:
        print_json(summary)


def _run(
    dataset: "Dataset",
    source: Path,
    shared: Shared,
    limit: int | None,
    shard: str | None,
    traces: Any,
    ray: str | None,
    selectors: tuple[str, ...] = (),
) -> dict[str, Any]:
    from deixis.benchmarks import cluster, runner
    from deixis.benchmarks.scoring import Job

    setup, console, share, program = shared.setup(), errors(), _shard(shard), shared.parsed_program()
    # The default folder depends on the command alone, so that the same command resumes.
    name = slug(f"{dataset.name} {dataset.split or ''}")
    out = shared.out or Path("runs", f"{name}-{runner.digest(source, setup, program, selectors)}")
    job, engine = Job(out, dataset.protocol, selectors, traces, program), setup.engine()

    def tell(record: "Record") -> None:
        if record.error or not console.is_terminal:
            score = "" if record.iou is None or record.absent else f", IoU {record.iou:.2f}"
            terminal.say(
                console, f"{record.id}: {record.error or record.status + score}", "red" if record.error else ""
            )

    try:
        with terminal.progress_bars(console):
            summary = runner.run(
                dataset,
                setup,
                job,
                cluster.on_ray(ray, setup) if ray else runner.in_process(engine),
                limit,
                share,
                tell,
            )
    except KeyboardInterrupt:
        terminal.say(console, f"Interrupted. The same command resumes the run in {out}.")
        raise
    _show(summary, out, shared.as_json)
    return summary


@app.command()
@with_shared
def batch(
    shared: Shared,
    queries: Annotated[Path, typer.Argument(help="JSON Lines or CSV with id, image and text.", metavar="QUERIES")],
    limit: Limit = None,
    shard: Shard = None,
    traces: Traces = "all",
    ray: Ray = None,
) -> None:
    """Answer many queries, each into OUT/<id>/. The same command resumes."""
    from deixis.benchmarks.datasets.queries import read_batch

    if faults := _run(read_batch(queries), queries, shared, limit, shard, traces, ray)["faults"]:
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
    check: Annotated[bool, typer.Option("--check", help="Only validate the data; load no model.")] = False,
    limit: Limit = None,
    shard: Shard = None,
    traces: Traces = "all",
    ray: Ray = None,
) -> None:
    """Score a benchmark. The same command resumes."""
    from deixis.benchmarks import selection, validate
    from deixis.benchmarks.datasets import read_dataset
    from deixis.benchmarks.selectors import WITH_PIXELS, WITHOUT_PIXELS, parse_selectors
    from deixis.models.encoders import Encoders

    if check:
        with terminal.progress_bars(errors()):
            count = (
                validate.check_selection(root, limit)
                if dataset.lower() == "selection"
                else validate.check(read_dataset(dataset, root, split), limit)
            )
        terminal.say(output(shared.as_json), f"All {count} samples can be read.")
        if shared.as_json:
            print_json({"n": count})
    elif dataset.lower() == "selection":
        out, names = shared.new_folder(f"selection {root.stem}"), parse_selectors(selectors, WITHOUT_PIXELS)
        check_writable(out)
        with terminal.progress_bars(errors()):
            summary = selection.evaluate(root, out, Encoders.of(shared.setup().config), names, limit, _shard(shard))
        _show(summary, out, shared.as_json)
    else:
        summary = _run(
            read_dataset(dataset, root, split),
            root,
            shared,
            limit,
            shard,
            traces,
            ray,
            parse_selectors(selectors, WITH_PIXELS),
        )
        if summary["failed"] == summary["n"] > 0 or set(summary["faults"]) - {"input"}:
            raise typer.Exit(2 if set(summary["faults"]) == {"input"} else 1)


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(help="A run's folder.", metavar="DIR")],
    against: Annotated[
        Path | None, typer.Option(help="Compare it, sample by sample, with this run.", metavar="DIR")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a run's tables, plots and COCO predictions, or compare two runs."""
    from deixis.benchmarks.records import RunFolder
    from deixis.benchmarks.report import compare, write_report

    if against is None:
        summary, names = write_report(RunFolder(folder))
        _show(summary, folder, as_json)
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
    from deixis.benchmarks import report
    from deixis.benchmarks.records import RunFolder

    _show(report.merge([RunFolder(shard) for shard in shards], RunFolder(out)), out, as_json)
