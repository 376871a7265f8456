"""`deixis mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from deixis.cli.commands import app
from deixis.cli.shared import Shared, with_shared
from deixis.errors import InputError, needing


@app.command()
@with_shared
def mcp(
    shared: Shared,
    folders: Annotated[
        list[Path] | None,
        typer.Argument(help="The only folders that it may use. By default, this one.", metavar="[DIR]..."),
    ] = None,
    sessions: Annotated[int, typer.Option(help="Images that may be open at once.", metavar="N", min=1)] = 8,
) -> None:
    """Offer the agent's actions to an assistant, over the Model Context Protocol on stdio."""
    with needing("mcp", "deixis mcp"):
        from deixis.mcp.server import serve
    from deixis.imagery.rasters.confinement import confined
    from deixis.mcp.workspace import Workspace

    # A client may start its servers anywhere, and that is no sign that the user meant to share all their files.
    if not folders and Path.home().resolve().is_relative_to(Path.cwd()):
        raise InputError("Name the folders that the assistant may use, as in: deixis mcp ~/imagery")
    if shared.program:
        raise InputError("The assistant writes the programs; leave --program out.")
    workspace = Workspace([folder.expanduser() for folder in folders or [Path()]], shared.out, shared.options, sessions)
    with confined(workspace.folders):
        shared.setup().engine()  # A bad option fails now, and not in the first call.
    serve(workspace)
