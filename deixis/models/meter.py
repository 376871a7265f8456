"""Counts what one query used: which models, how many tokens, and how long the models took to load."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Meter:
    """`models` maps each role that was used, such as "segmenter", to the name of its model."""

    models: dict[str, str] = field(default_factory=dict)
    load_seconds: float = 0.0
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0

    def reset(self) -> None:
        """Start counting for the next query."""
        self.models, self.load_seconds, self.calls, self.tokens_in, self.tokens_out = {}, 0.0, 0, 0, 0

    def count(self, tokens_in: int, tokens_out: int = 0) -> None:
        """Add one call of a language model."""
        self.calls += 1
        self.tokens_in += tokens_in
        self.tokens_out += tokens_out

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Count the block's time as loading, which is left out of the query's own time."""
        before, start = self.load_seconds, time.perf_counter()
        try:
            yield
        finally:
            self.load_seconds = before + time.perf_counter() - start
