"""Serves the tools over stdio, one call at a time, with progress and cancelling."""

import base64
import contextlib
import inspect
import itertools
import sys
import time
from typing import Any

import anyio
from anyio import from_thread, to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from deixis import progress, prompts
from deixis.errors import InputError, described, one_line
from deixis.imagery.rasters.confinement import confined
from deixis.imagery.rasters.write import jpeg
from deixis.mcp.tools import TOOLS, Replied, Tool
from deixis.mcp.workspace import Workspace
from deixis.trace.stored import versions

_QUICKEST_SECONDS, _SLOWEST_SECONDS = 0.2, 5  # Between two reports on one task. Clients give up on a silent call.


class _Progress:
    """Tells the client what a call is doing. The protocol needs a number that only rises, so reports are counted."""

    def __init__(self, context: ServerRequestContext[Any]) -> None:
        self._session, self._count = context.session, itertools.count(1)
        self._task, self._message, self._told_at = "", "Working", 0.0

    def listen(self, task: str, done: int, total: int) -> None:
        """Called in the worker's thread. It raises if the client has cancelled the call."""
        from_thread.check_cancelled()
        self._message = task if total <= 1 else f"{task}: {done} of {total}"
        if task != self._task or time.monotonic() - self._told_at > _QUICKEST_SECONDS:
            self._task = task
            from_thread.run(self._tell)

    async def beat(self) -> None:
        """Repeat the last report for as long as the call lasts."""
        while True:
            await anyio.sleep(_SLOWEST_SECONDS)
            await self._tell()

    async def _tell(self) -> None:
        self._told_at = time.monotonic()
        await self._session.report_progress(next(self._count), None, self._message)


def _declared(name: str, kind: type[Tool]) -> types.Tool:
    arguments = kind.model_json_schema()
    description = inspect.cleandoc(arguments.pop("description"))
    if name == "execute":  # Some clients cut a description at 2,048 characters, so the language has its own tool.
        description += " The tool `language` teaches how programs are written."
    hints = types.ToolAnnotations(read_only_hint=kind.read_only, destructive_hint=False, open_world_hint=False)
    return types.Tool(
        name=name, description=description, input_schema=arguments, output_schema=kind.gives.model_json_schema(),
        annotations=hints,
    )  # fmt: skip


def _parsed(name: str, arguments: dict[str, Any]) -> Tool:
    if name not in TOOLS:
        raise InputError(f"There is no tool {name[:40]!r}. The tools are {', '.join(TOOLS)}.")
    try:
        return TOOLS[name].model_validate(arguments)
    except ValidationError as error:
        fields = TOOLS[name].model_fields
        takes = ", ".join(each + " (required)" * field.is_required() for each, field in fields.items())
        raise InputError(f"Bad arguments: {one_line(error)}. {name} takes {takes}.") from None


def _result(outcome: Replied) -> types.CallToolResult:
    """Some clients show an assistant only the content, so the structured result is repeated there as text."""
    reply, pixels = outcome
    content: list[types.ContentBlock] = [types.TextContent(text=reply.model_dump_json(exclude_none=True))]
    if pixels is not None:
        content.append(types.ImageContent(data=base64.b64encode(jpeg(pixels)).decode(), mime_type="image/jpeg"))
    return types.CallToolResult(content=content, structured_content=reply.model_dump(mode="json"))


def build_server(workspace: Workspace) -> Server[Any]:
    """A server that is not yet connected to a client."""
    turn = anyio.Lock()

    def work(request: types.CallToolRequestParams, reporter: _Progress) -> types.CallToolResult:
        try:
            with confined(workspace.folders), progress.listening(reporter.listen):
                return _result(_parsed(request.name, request.arguments or {}).run(workspace))
        except Exception as error:  # One failed call must not end the other sessions.
            return types.CallToolResult(content=[types.TextContent(text=described(error))], is_error=True)

    async def call(context: ServerRequestContext[Any], request: types.CallToolRequestParams) -> types.CallToolResult:
        reporter = _Progress(context)
        async with anyio.create_task_group() as group:
            group.start_soon(reporter.beat)
            async with turn:
                result = await to_thread.run_sync(work, request, reporter)
            group.cancel_scope.cancel()
        return result

    async def list_tools(context: ServerRequestContext[Any], request: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_declared(name, kind) for name, kind in TOOLS.items()])

    instructions = prompts.render("assistant", folders=[str(folder) for folder in workspace.folders])
    return Server(
        "deixis", version=versions()["deixis"], instructions=instructions, on_list_tools=list_tools, on_call_tool=call
    )


def serve(workspace: Workspace) -> None:
    """Answer calls until the client closes stdin."""

    async def run() -> None:
        server = build_server(workspace)
        async with stdio_server() as (incoming, outgoing):
            with contextlib.redirect_stdout(sys.stderr):  # The SDK does the same for native code and children.
                await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)
