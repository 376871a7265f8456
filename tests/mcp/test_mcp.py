"""`deixis mcp`, driven by the SDK's own client."""

import base64
import io
import json
import os
import sys
import threading
from pathlib import Path

import anyio
import numpy as np
import pytest
import rasterio.shutil
from mcp import Client, StdioServerParameters
from PIL import Image

from deixis import progress
from deixis.mcp.server import build_server
from deixis.mcp.workspace import Workspace
from tests.agent.dates import scenes
from tests.helpers import ROOT, SHIPS, load, mask_of, port_picture, wait_for

pytestmark = pytest.mark.anyio
SECOND = 'nth(select("ship"), 2, left)'
# The command itself, with scripted models of which one prints, as careless libraries do.
NOISY_COMMAND = """
import os, sys
from deixis import cli
from deixis.models.loader import provided
from measurements.scripted import ColourDetector, ColourSegmenter

class Noisy(ColourDetector):
    def detect(self, *arguments):
        print("noise from Python")
        os.write(1, b"noise from C\\n")
        return super().detect(*arguments)

with provided({"detector": Noisy(tile=128), "segmenter": ColourSegmenter()}):
    cli.main()
"""


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "shared").mkdir()
    Image.fromarray(port_picture()).save(tmp_path / "shared" / "port.png")
    return tmp_path / "shared"


def in_process(folder, most=8):
    return Client(build_server(Workspace([folder], None, {}, most)))


async def reply(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    pictures = [np.asarray(Image.open(io.BytesIO(base64.b64decode(each.data)))) for each in result.content[1:]]
    return result.structured_content | {"pictures": pictures}


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def test_an_assistant_works_step_by_step_over_stdio(folder):
    env = {"PYTHONPATH": str(ROOT), "DEIXIS_CACHE": os.environ["DEIXIS_CACHE"]}
    command = StdioServerParameters(command=sys.executable, args=["-c", NOISY_COMMAND, "mcp", str(folder)], env=env)
    reports, strays = [], []

    async def on_progress(done, total, message):
        reports.append((done, message))

    async def on_message(message):
        strays.extend([message] * isinstance(message, Exception))

    async with Client(command, mode="legacy", message_handler=on_message) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert {"ask", "detect", "execute", "show_marks", "zoom", "refine", "segment"} <= set(tools)
        assert max(len(tool.description) for tool in tools.values()) < 2048
        assert "nth(X, n, order)" in (await reply(client, "language"))["text"]
        session = {"session": (await reply(client, "open", image="port.png"))["session"]}
        found = await client.call_tool("detect", session | {"noun": "ship"}, progress_callback=on_progress)
        assert [(each["mark"], each["xyxy"]) for each in found.structured_content["candidates"]] == [
            *enumerate(SHIPS, 1)
        ]
        marks = await reply(client, "show_marks", **session)
        assert marks["count"] == 3 and marks["pictures"][0].shape[1] == 512
        assert (await reply(client, "zoom", **session, mark=1))["pictures"][0][350, 320].min() > 200
        assert (await reply(client, "reject", **session, marks=[1]))["count"] == 2
        chosen = await reply(client, "execute", **session, program=SECOND, text="the second real ship")
        assert [each["mark"] for each in chosen["objects"]] == [3]
        saved = await reply(client, "segment", **session)
        trace = await reply(client, "read_trace", folder=saved["folder"])
    out = Path(saved["folder"])
    assert out.parent == folder / "runs" and "trace.html" in saved["files"] and saved["objects"][0]["mark"] == 3
    assert np.array_equal(np.asarray(Image.open(out / "mask.png")) > 0, mask_of([SHIPS[2]]))
    kinds = [step["kind"] for step in trace["steps"]]
    assert kinds == ["detect", "mark", "correct", "compile", "execute", "segment"]
    assert kinds == [step["kind"] for step in load(out / "trace.json")["steps"]]
    assert trace["text"] == "the second real ship" and not strays
    assert any("Detecting" in message for _, message in reports)
    assert [done for done, _ in reports] == sorted({done for done, _ in reports})


async def test_ask_does_the_whole_job_and_can_be_corrected(models, folder):
    (folder / "boxes.json").write_text(json.dumps([{"label": "ship", "xyxy": box} for box in SHIPS[:2]]))
    async with in_process(folder) as client:
        assert (await reply(client, "list_files", pattern="*.PNG"))["paths"] == [str(folder / "port.png")]
        counted = await reply(client, "ask", image="port.png", text="How many ships are there?", boxes="boxes.json")
        assert counted["answer"] == 2 and counted["pictures"][0].shape == (200, 320, 3)
        session = {"session": counted["session"]}
        assert (await reply(client, "refine", **session, box=SHIPS[2]))["candidates"][0]["mark"] == 3
        corrected = await reply(client, "segment", **session)
        assert corrected["answer"] == 3 and load(Path(counted["folder"], "result.json"))["answer"] == 2
        assert (await reply(client, "ask", **session, text="how many boats?"))["answer"] == 3
        again = await reply(
            client, "ask", image="port.png", text="all ships", boxes="boxes.json", verdicts=[corrected["folder"]]
        )
        assert [each["checked_by"] for each in again["objects"]].count("assistant") == 1 and again["count"] == 3


async def test_errors_say_how_to_mend_the_call(models, folder):
    async with in_process(folder) as client:
        await reply(client, "ask", image="port.png", text="the left ship")
        for tool, arguments, said in [
            ("find", {}, "The tools are ask, open"),
            ("detect", {"session": "s1", "name": "ship"}, "detect takes session (required), noun (required), thorough"),
            ("detect", {"session": "s9", "noun": "ship"}, "The open sessions are s1"),
            ("zoom", {"session": "s1", "mark": 7}, "the marks are 1, 2, 3"),
            ("execute", {"session": "s1", "program": 'nht(select("ship"))'}, "nth"),
            ("ask", {"text": "the ship"}, "either image or session"),
            ("ask", {"text": "the ship", "session": "s1", "gsd": 2}, "give an image instead"),
            ("open", {"image": "prot.png"}, "call list_files"),
            ("read_trace", {"folder": "."}, "trace.json"),
        ]:
            assert said in await refusal(client, tool, **arguments)
        assert (await reply(client, "segment", session="s1"))["objects"][0]["xyxy"] == SHIPS[0]


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
async def test_only_the_given_folders_are_used(models, folder, port):
    (folder / "link.png").symlink_to(port)
    (folder / "up").symlink_to(port.parent)
    (port.parent / "boxes.json").write_text("[]")
    rasterio.shutil.copy(port, folder / "mosaic.vrt", driver="VRT")
    examples = {
        "images": [{"id": 1, "file_name": "../port.png", "width": 320, "height": 200}],
        "categories": [{"id": 1, "name": "ship"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [20, 40, 40, 20]}],
    }
    (folder / "examples.json").write_text(json.dumps(examples))
    async with in_process(folder) as client:
        for image in (str(port), "../port.png", "link.png", "up/port.png", "../missing.png", "a\0b"):
            assert "outside the folders" in await refusal(client, "open", image=image)
        for name in ("boxes", "examples", "aoi", "zones", "land_cover"):
            assert "outside the folders" in await refusal(client, "open", image="port.png", **{name: "../boxes.json"})
        assert "outside" in await refusal(client, "open", image="port.png", layers={"road": "../boxes.json"})
        assert "outside" in await refusal(client, "ask", image="port.png", text="the ship", examples="examples.json")
        assert "point at other files" in await refusal(client, "open", image="mosaic.vrt")
        for tool in ("list_files", "read_trace"):
            assert "outside the folders" in await refusal(client, tool, folder="up")
        (folder / "runs").symlink_to(port.parent)
        assert "outside the folders" in await refusal(client, "ask", image="port.png", text="the left ship")
    assert not list(port.parent.glob("*/result.json"))


async def test_open_sessions_are_bounded(models, folder):
    async with in_process(folder, most=2) as client:
        for _ in range(2):
            await reply(client, "open", image="port.png")
        await reply(client, "detect", session="s1", noun="ship")
        assert (await reply(client, "open", image="port.png"))["closed"] == ["s2"]
        assert "call open again" in await refusal(client, "show_marks", session="s2")
        await reply(client, "close", session="s3")
        assert (await reply(client, "show_marks", session="s1"))["count"] == 3


async def test_a_cancelled_call_stops_and_the_session_goes_on(models, folder, monkeypatch):
    started, quick = threading.Event(), models["detector"].detect

    def endless(*arguments):
        started.set()
        wait_for(lambda: progress.report("Detecting", 0, 2), 30)

    async with in_process(folder) as client:
        await reply(client, "open", image="port.png")
        monkeypatch.setattr(models["detector"], "detect", endless)
        async with anyio.create_task_group() as group:
            group.start_soon(client.call_tool, "detect", {"session": "s1", "noun": "ship"})
            await anyio.to_thread.run_sync(started.wait, 30)
            group.cancel_scope.cancel()
        monkeypatch.setattr(models["detector"], "detect", quick)
        with anyio.fail_after(20):
            assert (await reply(client, "detect", session="s1", noun="ship"))["count"] == 3


def test_the_command_refuses_what_would_fail_or_share_too_much(deixis_cli, monkeypatch, tmp_path):
    assert "not a folder" in deixis_cli("mcp", "missing").error
    assert "Bad setting" in deixis_cli("mcp", ".", "--gsd", "0").error
    monkeypatch.setenv("HOME", str(tmp_path))
    assert "Name the folders" in deixis_cli("mcp").error


async def test_an_earlier_image_is_compared_and_its_sheets_show_both_dates(models, folder):
    scenes.saved(folder / "then.png", scenes.EARLIER)
    scenes.saved(folder / "now.png", scenes.LATER)
    async with in_process(folder) as client:
        found = await reply(client, "ask", image="now.png", before="then.png", text="all new ships")
        assert [each["xyxy"] for each in found["objects"]] == [scenes.COME]
        sheet = await reply(client, "next_sheet", session=found["session"])
        assert "earlier date on the left" in json.dumps(sheet | {"pictures": None}) and sheet["pictures"]
        assert "before" in await refusal(client, "ask", image="now.png", text="how many new ships are there?")
