"""Keeps a query's steps, images and times as they happen."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from deixis.arrays import Pixels
from deixis.models.meter import Meter
from deixis.trace.steps import Ask, Step
from deixis.trace.stored import Trace, Usage

Listener = Callable[[Step], None]
_STAGES = {"ask": "review", "call": "policy", "revise": "execute", "rung": "execute", "note": "other", "error": "other"}
_PURPOSES = {"compile": "compile", "policy": "policy", "locate": "detect"}


class Recorder:
    """Each step is charged with the time since the one before, less any spent loading models."""

    def __init__(self, trace: Trace, meter: Meter, listener: Listener | None = None, pictured: bool = True) -> None:
        self.pictured = pictured  # Whether the trace may be saved, and so needs its pictures and fields.
        self.trace, self._meter, self._listener = trace, meter, listener
        self.images: dict[str, Pixels] = {}
        self.warnings: list[str] = []
        self._idle, self._muted = 0.0, False
        self._paused_at: float | None = None
        self._start = self._last = self._now()

    def _now(self) -> float:
        return (self._paused_at or time.perf_counter()) - self._idle - self._meter.load_seconds

    def pause(self) -> None:
        """Stop the clock, while a person or an assistant thinks about the next action."""
        self._paused_at = self._paused_at or time.perf_counter()

    def resume(self) -> None:
        """Start the clock again."""
        if self._paused_at:
            self._idle, self._paused_at = self._idle + time.perf_counter() - self._paused_at, None

    @contextmanager
    def muted(self) -> Iterator[None]:
        """The block's steps are not recorded."""
        before, self.pictured, self._muted = (self.pictured, self._muted), False, True
        try:
            yield
        finally:
            self.pictured, self._muted = before

    @property
    def elapsed(self) -> float:
        """Seconds of work so far."""
        return self._now() - self._start

    def add(self, step: Step, image: Pixels | None = None) -> None:
        """Record a step, with the image it showed."""
        if self._muted:
            return
        now = self._now()
        step.seconds, self._last = round(now - self._last, 4), now
        if image is not None:
            known = (name for name, earlier in self.images.items() if earlier is image)
            step.image = next(known, f"trace-{len(self.trace.steps) + 1:02}-{step.kind}.jpg")
            self.images[step.image] = image
        self.trace.steps.append(step)
        self.trace.usage = Usage(
            calls=self._meter.calls, tokens_in=self._meter.tokens_in, tokens_out=self._meter.tokens_out
        )
        if self._listener and step.kind != "error":  # The caller reports that one.
            self._listener(step)

    def seconds(self) -> dict[str, float]:
        """Time by stage; `total` leaves out `load`."""
        stages: dict[str, float] = defaultdict(float)
        for step in self.trace.steps:
            stage = _PURPOSES.get(step.purpose) if isinstance(step, Ask) else None
            stages[stage or _STAGES.get(step.kind, step.kind)] += step.seconds
        return {
            name: round(value, 3)
            for name, value in (stages | {"total": self.elapsed, "load": self._meter.load_seconds}).items()
        }
