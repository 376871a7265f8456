"""What the benchmarks share: a fresh process for each measurement, and its peak memory."""

import multiprocessing
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Value = TypeVar("Value")


def _with_peak(work: Callable[..., Value], *arguments: Any) -> tuple[Value, float]:
    value = work(*arguments)
    return value, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def apart(work: Callable[..., Value], *arguments: Any) -> tuple[Value, float]:
    """A function's value and its peak resident memory in megabytes, from a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()
