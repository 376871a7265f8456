"""Accuracy, time and memory with the real models, beside the stock SAM pipeline.

Times are in U: one stock SAM 2.1 tiny call at 1024 px, in float32, timed in the same run.
"""

import os
import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from PIL import Image

from deixis import grammar
from deixis.agent.options import Setup
from deixis.benchmarks import runner
from deixis.benchmarks.datasets import read_dataset
from deixis.benchmarks.records import Record
from deixis.benchmarks.scoring import Job
from deixis.config import PROFILES
from deixis.program import tree
from measurements.measuring import apart

SAM = PROFILES["cpu"]["segmenter"]
ROWS = {"boxes": ("vhr10", 200), "examples": ("vhr10", 200), "text": ("vhr10", 100), "showcase": ("showcase", None)}
_FOLLOWED = 20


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


def measured(data: Path, row: str, out: Path, detector: str, config: Path | None, limit: int | None) -> dict[str, Any]:
    """One row's summary. Only an image's first query is timed, so that the cache is cold for every time."""
    folder, most = data / ROWS[row][0], limit or ROWS[row][1]
    given = {"boxes": {"boxes": folder / "instances.json"}, "examples": {"examples": folder / "examples.json"}}
    setup, dataset = (
        Setup.of(config=config, detector=detector, **given.get(row, {})),
        read_dataset("queries", folder, None),
    )
    cold: dict[str, dict[str, float]] = {}
    second: list[float] = []

    def timed(record: Record) -> None:
        if record.image in cold or record.error:
            return
        cold[record.image] = record.seconds
        if record.status == "found" and len(second) < _FOLLOWED:
            noun = tree.targets(grammar.read(record.text).program)[0]
            side = "bottom" if "top" in record.text else "top"
            second.append(engine.run(record.image, f"the {side}most {noun}").seconds["total"])

    os.environ["DEIXIS_CACHE"] = str(out / f"{row}-cache")
    engine, job = setup.engine(), Job(out / row, dataset.protocol, traces="failures")
    summary = runner.run(dataset, setup, job, runner.in_process(engine), most, on_record=timed)
    stages = sorted({stage for seconds in cold.values() for stage in seconds} - {"load"})
    medians = {stage: float(np.median([seconds.get(stage, 0) for seconds in cold.values()])) for stage in stages}
    return summary | {"cold": medians, "second": float(np.median(second)) if second else float("nan")}


def main(
    data: Annotated[Path, typer.Argument(help="The folder that holds vhr10/ and showcase/.")],
    rows: str = ",".join(ROWS),
    stock: Annotated[bool, typer.Option(help="Also time the stock pipeline, which takes minutes.")] = True,
    detector: str = "proposals",
    config: Path | None = None,
    limit: int | None = None,
) -> None:
    """Print a line for each row. The runs and their caches are kept in runs/."""
    image, out = data / "vhr10/images/044.jpg", Path("runs", time.strftime("speed-%Y%m%d-%H%M%S"))
    unit = apart(unit_seconds, image)[0]
    print(f"1 U = {unit:.2f} s; runs are in {out}", flush=True)
    for row in filter(None, rows.split(",")):
        summary, peak = apart(measured, data, row, out, detector, config, limit)
        stages = ", ".join(f"{stage} {took / unit:.2f}" for stage, took in summary["cold"].items() if took > unit / 100)
        absent, present = (summary["abstentions"][which] for which in ("absent", "present"))
        print(
            f"{row}: mIoU {summary['miou']} {summary['miou_interval']}; U: {stages}; "
            f"second phrase {summary['second'] / unit:.2f} U; peak {peak / 1000:.1f} GB; "
            f"not_found for {absent['not_found']}% of {absent['n']} absent and {present['not_found']}% of present; "
            f"failures {summary['failure_stages']}",
            flush=True,
        )
    if stock:
        (took, masks), peak = apart(stock_seconds, image)
        print(f"stock mask-generation: {took / unit:.0f} U for {masks} unnamed masks; peak {peak / 1000:.1f} GB")


if __name__ == "__main__":
    typer.run(main)
