"""What a run costs beside its models: RISBench's size and layout, with scripted models."""

import os
import tempfile
import time
from pathlib import Path

import typer
from PIL import Image

from deixis.agent.options import Setup
from deixis.batch import runner
from deixis.benchmarks.datasets import read_dataset
from deixis.benchmarks.metrics import SQUARE_480
from deixis.benchmarks.scoring import ScoredJob
from deixis.models.loader import provided
from measurements.measuring import apart
from measurements.scripted import COLOURS, ColourDetector, ColourSegmenter, draw


def run(count: int) -> tuple[float, float, float]:
    """Milliseconds a sample, in all and in the stand-in models, and the mIoU."""
    with tempfile.TemporaryDirectory() as name:
        root, ships = Path(name), [[40, 60, 100, 90], [300, 200, 380, 240]]
        Image.fromarray(draw((512, 512), {"ship": ships})).save(root / "img_rgb.png")
        Image.fromarray(draw((512, 512), {"ship": ships[:1]})[..., 0] == COLOURS["ship"][0]).save(root / "mask.png")
        for folder in ("img_rgb", "mask"):
            (root / folder).mkdir()
            for number in range(count):
                os.link(root / f"{folder}.png", root / folder / f"test_{number}_0.png")
        lines = (f"test_{number}_0.png The ship on the left of the image.\n" for number in range(count))
        (root / "output_phrase_test.txt").write_text("".join(lines))

        setup, detector, segmenter, inside = (
            Setup.of(device="cpu", cache=False),
            ColourDetector(),
            ColourSegmenter(),
            [0.0],
        )
        for model, method in ((detector, "detect"), (segmenter, "decode")):

            def clocked(*given: object, call: object = getattr(model, method)) -> object:
                start = time.perf_counter()
                value = call(*given)  # type: ignore[operator]
                inside[0] += time.perf_counter() - start
                return value

            setattr(model, method, clocked)
        with provided({"detector": detector, "segmenter": segmenter}):
            engine, start = setup.engine(), time.perf_counter()
        dataset = read_dataset("risbench", root, "test")
        job = ScoredJob(out=root / "out", protocol=SQUARE_480, traces="none")
        summary = runner.run(dataset, setup, job, runner.in_process(engine))
        return 1000 * (time.perf_counter() - start) / count, 1000 * inside[0] / count, summary["miou"]


def main(samples: int = 16_159) -> None:
    """Print the cost at a tenth of the size, and at the whole."""
    for count in (samples // 1000 * 100, samples):
        (whole, models, miou), peak = apart(run, count)
        print(
            f"{count} samples: {whole - models:.1f} ms each beside {models:.1f} in models; {peak:.0f} MB; mIoU {miou}"
        )


if __name__ == "__main__":
    typer.run(main)
