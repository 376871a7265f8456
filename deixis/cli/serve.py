"""`deixis serve`."""

import socket
from pathlib import Path
from typing import Annotated

import typer

from deixis.cli.commands import app
from deixis.cli.shared import Shared, errors, with_shared
from deixis.cli.terminal import say
from deixis.errors import InputError, needing, one_line
from deixis.outputs.folder import check_writable

_WORKSPACE = Path("runs", "workspace")  # The same each time, so that earlier work opens again.


@app.command()
@with_shared
def serve(
    shared: Shared,
    host: Annotated[str, typer.Option(help="The address to listen on.", metavar="ADDRESS")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes any free port.", metavar="N", min=0, max=65535)] = 8765,
    max_upload: Annotated[int, typer.Option(help="The largest image, in megabytes.", metavar="MB", min=1)] = 512,
    queue: Annotated[int, typer.Option(help="Queries that may run or wait at once.", metavar="N", min=1)] = 8,
) -> None:
    """Start a local page and HTTP API, with the models kept loaded. Work is kept in --out, or runs/workspace."""
    with needing("serve", "deixis serve"):
        import uvicorn

        from deixis.app.server import build_app
    from deixis.app.service import Service

    check_writable(out := shared.out or _WORKSPACE)
    service, six = Service(shared.setup(), out, queue), ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if six else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host} port {port}: {one_line(error)}. Choose another --port.") from error
    with listener:
        say(
            errors(),
            f"Open http://{f'[{host}]' if six else host}:{listener.getsockname()[1]}/  Your work is kept in {out}.",
        )
        if host not in ("127.0.0.1", "localhost", "::1"):
            say(
                errors(),
                "There is no password: anyone who reaches this address can see and delete your work.",
                "yellow",
            )
        settings = uvicorn.Config(
            build_app(service, host, max_upload), log_level="warning", timeout_graceful_shutdown=3
        )
        uvicorn.Server(settings).run([listener])
