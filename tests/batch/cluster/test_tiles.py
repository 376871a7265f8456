"""The built-in detectors give the same objects when their work on a tile is pickled for a worker."""

from types import SimpleNamespace

import pytest

import deixis
from deixis.api import engines
from deixis.batch.cluster.tiles import RaySpreader
from deixis.config import Config
from deixis.detectors.sweeps import spreading
from deixis.imagery.rasters import raster
from measurements.scripted import draw
from tests.detectors.test_text_detector import by_text  # noqa: F401
from tests.helpers import boxes_of, save_tiff

FLEET = [[40, 40, 100, 70], [760, 150, 820, 180], [2500, 60, 2560, 90]]


class InlineRay:
    """Two nodes, whose actors are plain objects. The later of two calls ends first."""

    def __init__(self):
        self.results = []

    def nodes(self):
        return [{"NodeID": letter * 56, "Alive": True, "Resources": {"CPU": 1}} for letter in "ab"]

    def remote(self, kind):
        def started(*given):
            worker = kind(*given)
            return SimpleNamespace(run=SimpleNamespace(remote=lambda *asked: self.put(worker.run(*asked), True)))

        return SimpleNamespace(options=lambda **_: SimpleNamespace(remote=started))

    def put(self, value, is_result=False):
        self.results += [value] * is_result
        return len(self.results) if is_result else value

    def wait(self, calls, timeout):
        return calls[-1:], calls[:-1]

    def get(self, call):
        return self.results[call - 1]


@pytest.mark.parametrize("examples", [None, [{"label": "ship", "xyxy": FLEET[0]}]])
def test_spread_tiles_give_the_same_objects_and_are_not_done_twice(monkeypatch, examples):
    monkeypatch.setattr(raster, "HELD_PIXELS", 500_000)  # The scene is read by windows, as a large one is.
    scene = save_tiff("scene.tif", draw((2700, 240), {"ship": FLEET}))
    alone = deixis.segment(scene, "all ships", examples=examples)
    assert sorted(boxes_of(alone)) == FLEET
    for first_time in (True, False):
        engines.loaded.cache_clear()
        with spreading(RaySpreader(ray := InlineRay(), Config())):
            spread = deixis.segment(scene, "all ships", examples=examples)
        assert (spread.objects, bool(ray.results)) == (alone.objects, first_time)
