"""One query, and looking at what was saved."""

import webbrowser
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from deixis.agent.trace import Trace, read_stored, versions
from deixis.cli.shared import AsJson, Shared, errors, output, print_json, with_shared
from deixis.errors import InputError
from deixis.files import parse_json, read_text
from deixis.viewer import terminal

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]})


@app.callback(invoke_without_command=True)
@with_shared
def query(
    context: typer.Context,
    shared: Shared,
    image: Annotated[Path | None, typer.Option(help="An aerial image, a GeoTIFF or a photograph.", metavar="FILE")] = None,
    text: Annotated[str | None, typer.Option("--text", help='What to find, such as "the second ship from the left".')] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find what a phrase names in an image, and show the reasoning."""
    if version:
        print(f"deixis {versions()['deixis']}")
        raise typer.Exit
    if context.invoked_subcommand:
        if image or text or shared != Shared():
            raise InputError(f"Put the options after the command: deixis {context.invoked_subcommand} ... --option.")
        return
    program, text = shared.parsed_program(), shared.program if text is None else text
    if image is None or text is None:
        raise InputError('Give both --image and --text, as in: deixis --image port.tif --text "the largest ship".')
    out, console = shared.new_folder(text), errors()
    with terminal.progress_bars(console):
        result = shared.setup().engine().answer(image, text, out, program, partial(terminal.show_step, console))
    terminal.show_answer(output(shared.as_json), result._answer)
    terminal.say(output(shared.as_json), f"saved in {out}")
    if shared.as_json:
        print_json(result._answer.model_dump(mode="json"))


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
        from deixis.benchmarks.records import RunFolder
        from deixis.benchmarks.summary import summarise
        from deixis.viewer import tables

        records = sorted((record.model_copy(update={"segmentation": None}) for record in RunFolder(folder).records()), key=lambda r: r.index)
        data = summarise(RunFolder(folder).run(), records)
        tables.show_records(console, records)
        tables.show_summary(console, data)
    elif (folder / "summary.json").is_file():
        from deixis.viewer import tables

        data = parse_json(read_text(folder / "summary.json"), str(folder / "summary.json"))
        tables.show_summary(console, data)
    else:
        raise InputError(f"{folder} holds no trace.json and no run; give the folder that a query or a run was saved in.")
    if as_json:
        print_json(data)
    if open_page:
        if not (folder / "trace.html").is_file():
            raise InputError(f"{folder} has no page; give the folder of one of its queries.")
        if not webbrowser.open((folder / "trace.html").resolve().as_uri()):
            terminal.say(errors(), f"No browser could be started; open {folder / 'trace.html'} yourself.")
