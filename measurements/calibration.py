"""Draws the confidence against how often the answer was right, from the outcomes that `accuracy` kept."""

import json
from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure

from measurements.accuracy import is_right

_EDGES = (0, 0.2, 0.4, 0.6, 0.8, 1.001)
_PANELS = {
    "From above": ("vhr10", "showcase", "buildings", "solar", "roads", "dubai"),
    "From the ground": ("coco",),
}


def _points(outcomes: Path, rows: tuple[str, ...]) -> list[tuple[float, float, int]]:
    """For each range of confidence: its mean, the share of its answers that are right, and how many they are."""
    listed = (each for row in rows for each in json.loads((outcomes / f"{row}.json").read_text()))
    said, right = np.array([(each["confidence"], is_right(each)) for each in listed if each.get("found", True)]).T
    bins = np.digitize(said, _EDGES)
    return [(said[bins == n].mean(), right[bins == n].mean(), np.sum(bins == n)) for n in np.unique(bins)]


def main(outcomes: Path = Path("runs/accuracy"), out: Path = Path("docs/images/confidence.png")) -> None:
    """Draw the two kinds of picture side by side. A mask of an absent target is wrong."""
    figure = Figure((8, 4.2), layout="constrained")
    plots = figure.subplots(1, len(_PANELS), sharey=True)
    for axes, (name, rows) in zip(plots, _PANELS.items(), strict=True):
        points = _points(outcomes, rows)
        axes.plot([0, 1], [0, 1], "--", color="gray")
        axes.plot(*np.array(points).T[:2], "o-")
        for confidence, share, count in points:
            axes.annotate(f"{count}", (confidence, share), (6, -12), textcoords="offset points")
            print(f"{name}: {count} answers with a mean confidence of {confidence:.2f}, and {share:.0%} are right")
        axes.set(title=name, xlabel="Confidence", xlim=(0, 1), ylim=(-0.08, 1.03))
    plots[0].set(ylabel="Share of the answers that are right")
    figure.savefig(out, dpi=100)


if __name__ == "__main__":
    typer.run(main)
