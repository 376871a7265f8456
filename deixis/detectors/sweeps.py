"""Does one piece of work on each tile of a scene, here or on other machines, and says how long that will take."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from deixis import progress
from deixis.arrays import Ints
from deixis.imagery.picture import Picture
from deixis.models.cache import Arrays

TileWork = Callable[[Picture], Arrays]
Spreader = Callable[[TileWork, Iterable[tuple[int, Picture]]], Iterable[tuple[int, Arrays]]]
"""Does some work on numbered tiles, and gives each result with its number, in any order."""
_PACE_TILES = 30  # The time left goes by the latest tiles, since those that a resumed search knows take no time.
_QUIET_SECONDS = 5

_spreader: ContextVar[Spreader | None] = ContextVar("spreader", default=None)


@contextmanager
def spreading(spreader: Spreader) -> Iterator[None]:
    """Hand the tiles of each sweep to a spreader while the block runs."""
    token = _spreader.set(spreader)
    try:
        yield
    finally:
        _spreader.reset(token)


def _here(work: TileWork, tiles: Iterable[tuple[int, Picture]]) -> Iterator[tuple[int, Arrays]]:
    return ((number, work(tile)) for number, tile in tiles)


def sweep(picture: Picture, windows: Sequence[Ints], work: TileWork, task: str) -> list[tuple[Ints, Arrays]]:
    """Each window that holds data, in order, with what the work makes of it.

    Work that caches by the tile's content makes an interrupted sweep resume.
    """
    results, empty = dict[int, Arrays](), list[int]()

    def tiles() -> Iterator[tuple[int, Picture]]:
        for number, window in enumerate(windows):
            if (tile := picture.part(window)).valid is None or tile.valid.any():
                yield number, tile
            else:
                empty.append(number)

    spread = (_spreader.get() if len(windows) > 1 else None) or _here
    start = time.monotonic()
    pace = deque([(start, 0)], _PACE_TILES)
    progress.report(task, 0, len(windows))
    try:
        with progress.heeding_ctrl_c():
            for number, result in spread(work, tiles()):
                results[number] = result
                pace.append((now := time.monotonic(), done := len(results) + len(empty)))
                left = (now - pace[0][0]) / (done - pace[0][1]) * (len(windows) - done)
                status = f" | about {_duration(left)} left" if now - start > _QUIET_SECONDS else ""
                if done < len(windows):
                    progress.report(task + status, done, len(windows))
    finally:
        progress.report(task, len(windows), len(windows))
    return [(windows[number], results[number]) for number in sorted(results)]


def _duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min" if seconds >= 90 else f"{max(seconds, 1):.0f} s"
