"""Runs for tests, and ways to start and compare them."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from tests.helpers import ROOT, SHIPS, load, mask_of, save_lines, save_mask


def five_queries(tmp_path):
    """One right, one half right, one wrongly chosen, one not detected, and one rightly absent."""
    cases = [
        ("the leftmost ship", [SHIPS[0]]),
        ("the bridge", [[200, 180, 240, 196]]),
        ("the largest ship", [SHIPS[2]]),
        ("the airplane", [[0, 0, 10, 10]]),
        ("the harbor", []),
    ]
    for number, (_, boxes) in enumerate(cases):
        save_mask(tmp_path / f"{number}.png", mask_of(boxes))
    rows = [{"id": n, "image": "port.png", "text": text, "mask": f"{n}.png"} for n, (text, _) in enumerate(cases)]
    return ["eval", "queries", "--root", save_lines(tmp_path / "q.jsonl", rows)]


def many_lakes(tmp_path):
    """A run that needs no model, and so is the same in any process."""
    (tmp_path / "images").mkdir()
    rows = []
    for number in range(60):
        lakes = [[number, 5, number + 20, 30], [100, number, 140, number + 30]]
        Image.fromarray(mask_of(lakes).astype(np.uint8)).save(f"images/{number}.png")
        save_mask(tmp_path / f"masks/{number}.png", mask_of([lakes[number % 3 > 0]]))
        rows.append(
            {"id": number, "image": f"images/{number}.png", "text": "the largest lake", "mask": f"masks/{number}.png"}
        )
    return [
        "eval",
        "queries",
        "--root",
        str(save_lines(tmp_path / "q.jsonl", rows)),
        "--land-cover",
        "images",
        "--legend",
        "1=lake",
    ]


def figures(folder):
    return {name: value for name, value in load(f"{folder}/summary.json").items() if name != "median_seconds"}


def start(*arguments, **env):
    def heed_ctrl_c():  # A shell's background jobs ignore it, and pass that on.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, ROOT / "main.py", *arguments]
    return subprocess.Popen(command, env=os.environ | env, stdout=subprocess.DEVNULL, preexec_fn=heed_ctrl_c)


def recorded(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob("records/*.json")}
