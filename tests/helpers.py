import contextlib
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image

from deixis.models.protocols import Reply
from measurements.scripted import draw

ROOT = Path(__file__).resolve().parent.parent
SHIPS = [[20, 40, 60, 60], [120, 140, 180, 170], [240, 30, 270, 50]]
BRIDGE = [200, 180, 300, 196]
UTM = {"crs": "EPSG:32631", "transform": rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)}


def port_picture():
    return draw((320, 200), {"ship": SHIPS, "bridge": [BRIDGE]})


def boxes_of(result):
    return [[round(edge) for edge in found["xyxy"]] for found in result.objects]


def mask_of(boxes, size_wh=(320, 200)):
    mask = np.zeros(size_wh[::-1], bool)
    for left, top, right, bottom in boxes:
        mask[top:bottom, left:right] = True
    return mask


def save_mask(path, mask):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(mask.astype(np.uint8) * 255).save(path)


def save_tiff(path, pixels, **profile):
    bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    shape = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with rasterio.open(path, "w", driver="GTiff", dtype=bands.dtype, **shape, **(UTM | profile)) as dataset:
        dataset.write(bands)
    return Path(path)


def save_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return Path(path)


def load(path):
    return json.loads(Path(path).read_text())


def steps_of(result, kind):
    return [step for step in load(result.save("saved") / "trace.json")["steps"] if step["kind"] == kind]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
    return found


class ScriptedChat:
    """Gives its replies in turn, and then the last one for ever."""

    def __init__(self, *replies, name="scripted-7B"):
        self.name, self.replies, self.requests = name, list(replies), []

    def ask(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(request) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply


def said(text, **choice):
    message = {"role": "assistant", "content": text}
    return {"choices": [{"message": message, **choice}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


def called(name, **arguments):
    completion = said(None)
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    completion["choices"][0]["message"]["tool_calls"] = [call]
    return completion


class ScriptedServer(ThreadingHTTPServer):
    """A chat server on loopback.

    A reply is a completion, raw bytes, (status, headers, body), "hang", "trickle", or a function that gives one.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies, self.requests, self.keys, self.closing = [], [], [], threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        script = self.server
        script.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        script.keys.append(self.headers["Authorization"])
        reply = script.replies.pop(0) if len(script.replies) > 1 else script.replies[0]
        reply = reply(script.requests[-1]) if callable(reply) else reply
        if reply == "trickle":
            self.send_response(200)
            self.end_headers()
            with contextlib.suppress(OSError):
                while not script.closing.wait(0.02):
                    self.wfile.write(b" ")
            return
        if reply == "hang":
            script.closing.wait(30)
            return
        status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
