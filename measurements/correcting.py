"""How long a correction takes to show in the app, from its request until the page has the objects to draw."""

import json
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import typer
from fastapi.testclient import TestClient

from deixis.agent.options import Setup
from deixis.app.server import build_app
from deixis.app.service import Service

_POLL = 0.025


def _shown(app: TestClient, path: str, body: dict[str, Any], seconds: list[tuple[float, float]]) -> str:
    """Make an edit, and note the clock's and the processor's time until it shows. Then wait for its files."""
    start = time.perf_counter(), time.process_time()
    query = app.post(f"/api/queries{path}", json=body).raise_for_status().json()
    while not query["result"]:
        if query["error"]:
            raise SystemExit(query["error"])
        time.sleep(_POLL)
        query = app.get(f"/api/queries/{query['id']}").json()
    app.get(f"/api/queries/{query['id']}/screen")
    seconds.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    while app.get(f"/api/queries/{query['id']}").json()["state"] == "running":
        time.sleep(_POLL)
    return str(query["id"])


def main(image: Path, question: str, objects: int = 5) -> None:
    """For each of some objects, click to add to its outline, click to add it anew, and then drop it.

    Each click is undone and made again. The first may be in a view that SAM has yet to see, and the second never is.
    """
    seconds: dict[str, list[tuple[float, float]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        served = build_app(Service(Setup.of(), Path(folder), 8), "127.0.0.1", 512)
        with TestClient(served, "http://127.0.0.1") as app:
            upload = app.post("/api/images", content=image.read_bytes()).json()
            id = _shown(app, "", {"image": upload["id"], "text": question}, seconds["question"])
            found = app.get(f"/api/queries/{id}/screen").json()["objects"]
            for each in found[:objects]:
                (left, top, right, bottom), named = each["xyxy"], {"label": each["label"], "xyxy": each["xyxy"]}
                middle = [(left + right) / 2, (top + bottom) / 2]
                add = {"action": "add", "noun": each["label"], "xy": middle}
                outline = {"action": "outline", **named, "xy": [right - (right - left) / 10, middle[1]]}
                for name, body in (("outline", outline), ("add", add)):
                    for view in ("first", "again"):
                        edit = _shown(app, f"/{id}/correct", body, seconds[f"{name}, {view}"])
                        app.post(f"/api/queries/{edit}/undo")
                id = _shown(app, f"/{id}/correct", {"action": "drop", **named}, seconds["drop"])
    for name, taken in seconds.items():
        clock, processor = zip(*taken, strict=True)
        figures = {"median": statistics.median(clock), "most": max(clock), "processor": statistics.median(processor)}
        print(json.dumps({"edit": name, "objects": len(found)} | {k: round(v, 2) for k, v in figures.items()}))


if __name__ == "__main__":
    typer.run(main)
