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
from collections.abc import Callable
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
Clock = Callable[[], float]


def cpu_seconds() -> float:
    """The processor time of this process and of its finished children."""
    return sum(os.times()[:4])


def unit_seconds(image: Path, clock: Clock, calls: int) -> tuple[float, bool]:
    """One U, and whether the CPU has BF16."""
    import torch
    from transformers import Sam2Model, Sam2Processor

    model, processor, times = Sam2Model.from_pretrained(SAM), Sam2Processor.from_pretrained(SAM), []
    for _ in range(calls + 1):
        start = clock()
        with torch.inference_mode():
            model(**processor(Image.open(image), input_boxes=[[[100, 100, 200, 200]]], return_tensors="pt"))
        times.append(clock() - start)
    return float(np.median(times[1:])), torch.cpu._is_avx512_bf16_supported()


def stock_seconds(image: Path, clock: Clock) -> tuple[float, int]:
    """The `mask-generation` pipeline as it comes, and how many masks it keeps."""
    from transformers import pipeline

    generate, start = pipeline("mask-generation", SAM, device="cpu"), clock()
    masks = generate(Image.open(image))["masks"]
    return clock() - start, len(masks)


def warm_seconds(
    folder: Path, asked: list[tuple[str, list[str]]], options: dict[str, Any], clock: Clock
) -> list[float]:
    """With the models loaded, the median time of each image's first text, of its second, and so on."""
    engine = Setup.of(**options).engine()

    def took(image: str, text: str) -> float:
        wall, start = time.perf_counter(), clock()
        without_loading = engine.run(folder / image, text).seconds["total"]
        return without_loading * (clock() - start) / (time.perf_counter() - wall)

    return list(np.median([[took(image, text) for text in texts] for image, texts in asked], axis=0))


def command_seconds(image: Path, text: str, options: list[Any], clock: Clock) -> float:
    """The whole command in a new process, from text alone."""
    start = clock()
    subprocess.run(
        [sys.executable, "main.py", "--image", image, "--text", text, *options], check=True, capture_output=True
    )
    return clock() - start


def _row(
    folder: Path, queries: list[dict[str, Any]], images: int, given: str, config: Path | None, clock: Clock, quick: bool
) -> tuple[dict[str, float], float]:
    """The seconds that each kind of query takes, and the peak memory.

    The other noun is seldom there. So if it comes first, the second query is the one that has something to find.
    """
    options = {option: folder / name for option, name in GIVEN[given].items()} | {"config": config}
    asked = [
        (each["image"], [each["text"], f"the {'vehicle' if each['category'] != 'vehicle' else 'bridge'} on the left"])
        for each in queries[:images]
    ]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DEIXIS_CACHE"] = scratch
        times, peak = apart(
            warm_seconds, folder, [(image, texts[: 2 - quick]) for image, texts in asked], options, clock
        )
        seconds = dict(zip(("first query", "a new noun that is not there"), times, strict=False))
        if given == "text":  # The cache knows these nouns by now, but not these images.
            nouns, flags = {each["category"] for each in queries[:images]}, ["--out", Path(scratch, "out")]
            later = [each for each in queries[images:] if each["category"] in nouns][: 1 if quick else 3]
            flags += ["--config", config] if config else []
            for name in ("cold process", "the same again"):
                runs = [command_seconds(folder / each["image"], each["text"], flags, clock) for each in later]
                seconds[name] = float(np.median(runs))
        if not quick:
            os.environ["DEIXIS_CACHE"] = str(Path(scratch, "other"))
            other_first = [(image, texts[::-1]) for image, texts in asked]
            seconds["one that is"] = apart(warm_seconds, folder, other_first, options, clock)[0][1]
    return seconds, peak


def main(
    data: Annotated[Path, typer.Argument(help="The folder that holds vhr10/.")],
    rows: str = ",".join(GIVEN),
    images: int = 12,
    config: Annotated[Path | None, typer.Option(help='Settings, such as precision = "float32".')] = None,
    busy: Annotated[bool, typer.Option(help="On a busy machine: use one thread, and count processor time.")] = False,
    quick: Annotated[bool, typer.Option(help="Ask no second noun, time U once, and run one command.")] = False,
    stock: Annotated[bool, typer.Option(help="Also time the stock pipeline, which takes minutes.")] = False,
) -> None:
    """Print a line for each row. Every image is new to the cache when it is timed."""
    folder, clock = data / "vhr10", cpu_seconds if busy else time.perf_counter
    os.environ.update({"OMP_NUM_THREADS": "1"} if busy else {})
    listed = [json.loads(line) for line in (folder / "queries.jsonl").read_text().splitlines()]
    queries = list({query["image"]: query for query in listed if query["kind"] != "absent"}.values())
    unit_work = unit_seconds, folder / queries[0]["image"], clock, 1 if quick else 3
    (first, has_bf16), _ = apart(*unit_work)
    units = [first]
    print(f"The CPU has {'' if has_bf16 else 'no '}BF16. These are {'processor' if busy else 'wall-clock'} seconds.")
    for row in filter(None, rows.split(",")):
        seconds, peak = _row(folder, queries, images, row, config, clock, quick)
        units += [] if quick else [apart(*unit_work)[0][0]]
        unit = min(units[-2:])
        times = "; ".join(f"{name} {took / unit:.2f} U ({took:.1f} s)" for name, took in seconds.items())
        print(f"{row}: {times}; peak {peak / 1000:.1f} GB; 1 U = {unit:.2f} s", flush=True)
    if stock:
        (took, masks), peak = apart(stock_seconds, folder / queries[0]["image"], clock)
        print(f"stock mask-generation: {took / units[-1]:.0f} U for {masks} unnamed masks; peak {peak / 1000:.1f} GB")


if __name__ == "__main__":
    typer.run(main)
