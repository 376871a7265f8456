from types import SimpleNamespace

import numpy as np

from deixis import progress
from deixis.detectors import sweeps
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import blocks


def test_the_time_left_goes_by_the_tiles_that_took_time(monkeypatch):
    """The first half is known from an earlier try, and each other tile takes two minutes."""
    picture, clock, told = Picture(np.zeros((1, 200, 3), np.uint8)), [0.0], {}

    def work(tile):
        clock[0] += 120 * (tile.origin[0] >= 100)
        return {}

    monkeypatch.setattr(sweeps, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    with progress.listening(lambda task, done, total: told.update({done: task})):
        assert len(sweeps.sweep(picture, blocks(picture.size_wh, 1), work, "Looking")) == 200
    assert (told[100], told[150], told[190]) == (
        "Looking",
        "Looking | about 1 h 40 min left",
        "Looking | about 20 min left",
    )
