"""Time and memory with the real models.

Times are in U, which is one stock SAM 2.1 tiny call at 1024 px in float32. It is timed before and after each row,
and the shorter time counts, because a busy moment would otherwise flatter the row.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from PIL import Image

from deixis.agent.options import Setup
from deixis.config import PROFILES
from measurements.measuring import apart

SAM = PROFILES["cpu"]["segmenter"]
GIVEN = {"text": {}, "examples": {"examples": "examples.json"}, "boxes": {"boxes": "instances.json"}}
_COLD_RUNS = 3


def unit_seconds(image: Path) -> float:
    """One U."""
    import torch
    from transformers import Sam2Model, Sam2Processor

    model, processor, times = Sam2Model.from_pretrained(SAM), Sam2Processor.from_pretrained(SAM), []
    for _ in range(4):
        start = time.perf_counter()
        with torch.inference_mode():
            model(**processor(Image.open(image), input_boxes=[[[100, 100, 200, 200]]], return_tensors="pt"))
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))


def stock_seconds(image: Path) -> tuple[float, int]:
    """The `mask-generation` pipeline as it comes, and how many masks it keeps."""
    from transformers import pipeline

    generate, start = pipeline("mask-generation", SAM, device="cpu"), time.perf_counter()
    masks = generate(Image.open(image))["masks"]
    return time.perf_counter() - start, len(masks)


def warm_seconds(folder: Path, queries: list[dict[str, Any]], given: str, other_first: bool) -> tuple[float, float]:
    """With the models loaded, the median time of an image's first query, and of a second one about another noun.

    The other noun is seldom there. So if it comes first, the second query is the one that has something to find.
    """
    files: dict[str, Any] = {option: folder / name for option, name in GIVEN[given].items()}
    engine, times = Setup.of(**files).engine(), []
    for query in queries:
        texts = [query["text"], f"the {'vehicle' if query['category'] != 'vehicle' else 'bridge'} on the left"]
        ordered = reversed(texts) if other_first else texts
        times.append([engine.run(folder / query["image"], text).seconds["total"] for text in ordered])
    first, second = np.median(times, axis=0).tolist()
    return first, second


def cold_seconds(folder: Path, query: dict[str, Any], out: Path) -> float:
    """The whole command in a new process, from text alone."""
    command = [sys.executable, "main.py", "--image", folder / query["image"], "--text", query["text"], "--out", out]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def _row(folder: Path, queries: list[dict[str, Any]], images: int, given: str) -> tuple[dict[str, float], float]:
    """The seconds that each kind of query takes, and the peak memory."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DEIXIS_CACHE"] = str(Path(scratch, "other"))
        (_, found), _ = apart(warm_seconds, folder, queries[:images], given, True)
        os.environ["DEIXIS_CACHE"] = scratch
        (first, second), peak = apart(warm_seconds, folder, queries[:images], given, False)
        seconds = {"first query": first, "new noun that is there": found, "that is not": second}
        if given == "text":  # The cache knows these nouns by now, but not these images.
            nouns = {query["category"] for query in queries[:images]}
            later = [query for query in queries[images:] if query["category"] in nouns][:_COLD_RUNS]
            cold = [cold_seconds(folder, query, Path(scratch, "out")) for query in later]
            seconds["cold process"] = float(np.median(cold))
    return seconds, peak


def main(
    data: Annotated[Path, typer.Argument(help="The folder that holds vhr10/.")],
    rows: str = ",".join(GIVEN),
    images: int = 12,
    stock: Annotated[bool, typer.Option(help="Also time the stock pipeline, which takes minutes.")] = False,
) -> None:
    """Print a line for each row. Every image is new to the cache when it is timed."""
    folder = data / "vhr10"
    listed = [json.loads(line) for line in (folder / "queries.jsonl").read_text().splitlines()]
    queries = list({query["image"]: query for query in listed if query["kind"] != "absent"}.values())
    units = [apart(unit_seconds, folder / queries[0]["image"])[0]]
    for row in filter(None, rows.split(",")):
        seconds, peak = _row(folder, queries, images, row)
        units.append(apart(unit_seconds, folder / queries[0]["image"])[0])
        unit = min(units[-2:])
        times = "; ".join(f"{name} {took / unit:.2f} U" for name, took in seconds.items())
        print(f"{row}: {times}; peak {peak / 1000:.1f} GB; 1 U = {unit:.2f} s", flush=True)
    if stock:
        (took, masks), peak = apart(stock_seconds, folder / queries[0]["image"])
        print(f"stock mask-generation: {took / units[-1]:.0f} U for {masks} unnamed masks; peak {peak / 1000:.1f} GB")


if __name__ == "__main__":
    typer.run(main)
