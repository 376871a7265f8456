"""Samples spread over a Ray cluster: one actor for each device, with its models loaded once.

Workers read the data and write each query's folder themselves, so those paths must be shared. The
records come back to the driver.
"""

import os
import socket
from collections import Counter, deque
from collections.abc import Iterator
from functools import cache
from typing import Any

from deixis.agent.options import Setup
from deixis.benchmarks.records import Record
from deixis.benchmarks.runner import Executor, Group
from deixis.benchmarks.scoring import Job, failed_record, run_sample
from deixis.errors import DeixisError, InputError, ModelError, one_line

_TRIES = 3  # A sample that has killed this many workers is recorded as failed.


class _Worker:
    def __init__(self, setup: Setup, folder: str) -> None:
        os.chdir(folder)
        self._engine = cache(setup.engine)  # Built in the first call, where an error reaches the driver as itself.

    def run(self, job: Job, group: Group) -> list[Record]:
        return [run_sample(self._engine(), job, index, sample) for index, sample in group]


def _connect(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address.rpartition(":")[0] in (
        "127.0.0.1",
        "localhost",
    ):  # Else Ray finds its address by a route to a public one.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ImportError:
        raise InputError('--ray needs Ray; install it with pip install "ray>=2.40".') from None
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if address != "auto":  # Ray itself would keep trying for many minutes.
            socket.create_connection((host, int(port)), timeout=10).close()
        ray.init(address=address, logging_level="ERROR", log_to_driver=False)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"Cannot reach Ray at {address} ({one_line(error)}); start it with `ray start --head` and give HOST:PORT."
        ) from error
    return ray


def on_ray(address: str, setup: Setup) -> Executor:
    """An executor that gives each image's samples to the next free actor, and again to another if that one is lost."""

    def execute(job: Job, groups: list[Group]) -> Iterator[Record]:
        ray = _connect(address)
        try:
            yield from _spread(ray, setup, job, groups)
        finally:
            ray.shutdown()

    return execute


def _spread(ray: Any, setup: Setup, job: Job, groups: list[Group]) -> Iterator[Record]:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    gpus = 0 if setup.config.device == "cpu" else int(sum(node.get("GPU", 0) for node in nodes))
    # Without GPUs a node is the device, and its actor takes all its cores.
    needs = [{"num_gpus": 1}] * gpus or [{"num_cpus": node["CPU"]} for node in nodes if node.get("CPU")]
    if not needs:
        raise ModelError("The Ray cluster has no CPU or GPU to offer; add a node with `ray start --address`.")
    worker, waiting, losses = ray.remote(_Worker), deque(groups), Counter[int]()
    idle = [(worker.options(**need).remote(setup, os.getcwd()), need) for need in needs]
    running: dict[Any, tuple[Any, dict[str, Any], Group]] = {}
    while waiting or running:
        while waiting and idle:
            (actor, need), group = idle.pop(), waiting.popleft()
            running[actor.run.remote(job, group)] = actor, need, group
        (finished,), _ = ray.wait(list(running))
        actor, need, group = running.pop(finished)
        try:
            yield from ray.get(finished)
        except ray.exceptions.RayActorError:
            losses[group[0][0]] += 1
            if losses[group[0][0]] < _TRIES:
                waiting.append(group)
            else:
                yield from (
                    failed_record(job, index, sample, ModelError(f"{_TRIES} workers died on this image."))
                    for index, sample in group
                )
            if sum(node["Alive"] for node in ray.nodes()) < len(nodes) and (idle or running):
                nodes.pop()  # Its node is gone, so a new actor would wait for ever.
                continue
            actor = worker.options(**need).remote(setup, os.getcwd())
        except ray.exceptions.RayTaskError as error:
            raise error.cause if isinstance(error.cause, DeixisError) else error from None
        idle.append((actor, need))
