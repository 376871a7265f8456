"""Draws the confidence against how often the answer was right, from the outcomes that `accuracy` kept."""

import json
from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure

_EDGES = (0, 0.2, 0.4, 0.6, 0.8, 1.001)
_ROWS = ("vhr10", "showcase")


def main(outcomes: Path = Path("runs/accuracy"), out: Path = Path("docs/images/confidence.png")) -> None:
    """An answer is right if its IoU is 0.5 or more. A mask of an absent target is wrong."""
    answers = [each for row in _ROWS for each in json.loads((outcomes / f"{row}.json").read_text()) if each["found"]]
    said, right = np.array([(each["confidence"], (each["iou"] or 0) >= 0.5) for each in answers]).T
    bins = np.digitize(said, _EDGES)
    points = [(said[bins == n].mean(), right[bins == n].mean(), np.sum(bins == n)) for n in np.unique(bins)]
    figure = Figure((4.5, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color="gray")
    axes.plot(*np.array(points).T[:2], "o-")
    for confidence, share, count in points:
        axes.annotate(f"{count}", (confidence, share), (6, -12), textcoords="offset points")
        print(f"{count} answers with a mean confidence of {confidence:.2f}: {share:.0%} are right")
    axes.set(xlabel="Confidence", ylabel="Share of the answers that are right", xlim=(0, 1), ylim=(-0.08, 1.03))
    figure.savefig(out, dpi=100)


if __name__ == "__main__":
    typer.run(main)
