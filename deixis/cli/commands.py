"""One query, and looking at what was saved."""

import webbrowser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from deixis.api.keywords import text_of
from deixis.cli import terminal
from deixis.cli.shared import AsJson, Shared, errors, output, print_json, with_shared
from deixis.errors import InputError
from deixis.files import parse_json, read_text
from deixis.outputs.result import Result, finished
from deixis.program.load import load_program
from deixis.trace.stored import Trace, read_stored
from deixis.version import VERSION

app = typer.Typer(
    add_completion=False, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)


@app.callback(invoke_without_command=True)
@with_shared
def query(
    context: typer.Context,
    shared: Shared,
    image: Annotated[
        Path | None, typer.Option(help="An aerial image, a GeoTIFF or a photograph.", metavar="FILE")
    ] = None,
    text: Annotated[
        str | None, typer.Option("--text", help='What to find, such as "the second ship from the left".')
    ] = None,
    ray: Annotated[
        str | None, typer.Option(help="Share a large scene's tiles out over this Ray cluster.", metavar="HOST:PORT")
    ] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find what a phrase names in an image, and show the reasoning."""
    if version:
        print(f"deixis {VERSION}")
        raise typer.Exit
    if context.invoked_subcommand:
        if image or text or ray or shared != Shared():
            raise InputError(f"Put the options after the command: deixis {context.invoked_subcommand} ... --option.")
        return
    if image is None or (text is None and shared.program is None and "columns" not in shared.options):
        raise InputError('Give both --image and --text, as in: deixis --image port.tif --text "the largest ship".')
    from deixis.batch.cluster.tiles import tiles_on_ray

    program, setup = shared.parsed_program(), shared.setup()
    text = text_of(text, shared.program, setup.columns)
    with tiles_on_ray(ray, setup.config):
        _answer(partial(setup.engine().run, image, text, program), shared.new_folder(text), shared.as_json)


def _answer(run: Callable[..., Result], out: Path, as_json: bool) -> None:
    with terminal.progress_bars(console := errors()):
        done = finished(run(partial(terminal.show_step, console), out))
    terminal.show_answer(output(as_json), done.answer, done.trace.steps)
    terminal.say(output(as_json), f"saved in {out}")
    if as_json:
        print_json(done.answer.model_dump(mode="json"))


@app.command()
def replay(
    folder: Annotated[Path, typer.Argument(help="A query's folder.", metavar="DIR")],
    program: Annotated[str | None, typer.Option(help="The edited program.", metavar="TEXT")] = None,
    image: Annotated[Path | None, typer.Option(help="The image, if it has moved.", metavar="FILE")] = None,
    before: Annotated[Path | None, typer.Option(help="The earlier image, if it has moved.", metavar="FILE")] = None,
    out: Annotated[Path | None, typer.Option(help="By default, a new folder in runs/.", metavar="DIR")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a saved query again on its saved store, without detecting."""
    from deixis.agent.results.replay import Replay

    parsed, saved = load_program(program) if program else None, Replay(folder, image, before=before)
    _answer(partial(saved.run, parsed), Shared(out=out).new_folder(saved.trace.text), as_json)


@app.command()
def trace(
    folder: Annotated[Path, typer.Argument(help="A query's folder, or a run's.", metavar="DIR")],
    open_page: Annotated[bool, typer.Option("--open", help="Show its page in the browser.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a saved trace, or a run's table."""
    folder, console = folder.parent if folder.is_file() else folder, output(as_json)
    if (folder / "trace.json").is_file():
        saved = read_stored(folder / "trace.json", Trace)
        terminal.show_trace(console, saved)
        data = saved.model_dump(mode="json")
    elif (folder / "run.json").is_file():
        from deixis.batch.folder.records import RunFolder
        from deixis.benchmarks.summary import summarise
        from deixis.cli import tables

        records = sorted(
            (record.model_copy(update={"segmentation": None}) for record in RunFolder(folder).records()),
            key=lambda r: r.index,
        )
        data = summarise(RunFolder(folder).run(), records)
        tables.show_records(console, records)
        tables.show_summary(console, data)
    elif (folder / "summary.json").is_file():
        from deixis.cli import tables

        data = parse_json(read_text(folder / "summary.json"), str(folder / "summary.json"))
        tables.show_summary(console, data)
    else:
        raise InputError(
            f"{folder} holds no trace.json and no run; give the folder that a query or a run was saved in."
        )
    if as_json:
        print_json(data)
    if open_page:
        page = next((path for name in ("trace.html", "run.html") if (path := folder / name).is_file()), None)
        if page is None:
            raise InputError(f"{folder} has no page; for a run with pixels, `deixis report {folder}` writes one.")
        if not webbrowser.open(page.resolve().as_uri()):
            terminal.say(errors(), f"No browser could be started; open {page} yourself.")
