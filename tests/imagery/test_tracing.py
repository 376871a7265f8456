"""Outlines of masks."""

import numpy as np
import shapely

from deixis.imagery import tracing
from deixis.imagery.patch import Patch


def test_masks_that_are_traced_together_keep_their_own_pixels(monkeypatch):
    monkeypatch.setattr(tracing, "_AT_ONCE", 300)
    monkeypatch.setattr(tracing, "made_valid", lambda outlines: outlines)  # Mending them would be very slow.
    rng = np.random.default_rng(0)
    masks = [rng.random(rng.integers(1, 14, 2)) < rng.choice([0, 0.4, 0.8, 1]) for _ in range(80)]
    patches = [Patch(*rng.integers(-5, 20, 2).tolist(), mask) for mask in masks]
    for patch, outline in zip(patches, tracing.traced(patches), strict=True):
        rows, columns = np.indices(patch.mask.shape) + 0.5
        assert (shapely.contains_xy(outline, columns + patch.x, rows + patch.y) == patch.mask).all()
        assert (outline.is_valid, outline.area) == (True, patch.mask.sum())
