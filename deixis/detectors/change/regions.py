"""The part of a region, such as forest, that one date has and the other lacks."""

import cv2
import numpy as np

from deixis.arrays import Floats, Ints, Mask
from deixis.config.change import Change
from deixis.detectors.change import likeness
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.imagery.tiles import blocks

_BLOCK = 1024


def only_here(
    masks: tuple[Mask, Mask], pictures: tuple[Picture, Picture], maps: tuple[Floats, Floats] | None,
    settings: Change, coarseness: float,
) -> Mask:  # fmt: skip
    """The pixels of the first mask that have changed. Each pair gives the region's own date first.

    Two maps by a model never have quite the same edge. So a change needs a core that is clear of the other date's
    region, that does not look the same on both dates, and where the signs of the region have faded. The core then grows
    back to the edges of the difference.
    """
    here, there = masks
    slack, size = round(settings.slack * coarseness), pictures[0].size_wh
    regrowth = slack + round(2 * likeness.REACH * coarseness)
    changed = np.zeros_like(here)
    for block in blocks(size, _BLOCK):
        window = (block + np.array([-2, -2, 2, 2]) * regrowth).clip(0, size * 2)
        place = np.s_[window[1] : window[3], window[0] : window[2]]
        core = here[place] & ~_grown(there[place], slack) & likeness.seen_on_both(window, *pictures)
        if not core.any():
            continue
        core &= likeness.of_ground(window, *pictures, coarseness) < settings.alike
        if maps:
            ours, theirs = (_in_window(each, window, size) for each in maps)
            core &= theirs < settings.fainter * ours
        core, differs = ~_grown(~core, 1), here[place] & ~there[place]
        for _ in range(regrowth):
            core = _grown(core, 1) & differs
        changed[block[1] : block[3], block[0] : block[2]] = Patch(window[0], window[1], core).within(block)
    return changed


def _grown(mask: Mask, pixels: int) -> Mask:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)) > 0)


def _in_window(coarse: Floats, window: Ints, size_wh: tuple[int, int]) -> Floats:
    """A part of a coarse map of the whole picture, at full size."""
    step = np.divide(coarse.shape[::-1], size_wh)
    to_map = np.column_stack([np.diag(step), (window[:2] + 0.5) * step - 0.5])
    size, flags = (window[2:] - window[:2]).tolist(), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(coarse.astype(np.float32), to_map, size, None, flags, cv2.BORDER_REPLICATE))
