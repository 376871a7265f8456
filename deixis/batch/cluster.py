"""Runs samples on a Ray cluster: one actor for each device, with its models loaded once.

Workers read the data and write each query's folder themselves, so those paths must be shared. The
records come back to the driver. A server's key is never sent: each worker reads it from its own environment.
"""

import contextlib
import os
import socket
from collections import Counter, deque
from collections.abc import Iterator
from functools import cache
from typing import Any

from deixis.agent.options import Setup
from deixis.batch.folder.records import SampleRecord
from deixis.batch.folder.resume import Group
from deixis.batch.job import Job
from deixis.batch.runner import Executor
from deixis.config import Vlm
from deixis.errors import DeixisError, InputError, ModelError, one_line
from deixis.notices import warn

_TRIES = 3  # A sample that has killed this many workers is recorded as failed.
_KEY_SECONDS = 60


class _Worker:
    def __init__(self, setup: Setup, folder: str) -> None:
        os.chdir(folder)
        self._engine = cache(setup.engine)  # Built in the first call, where an error reaches the driver as itself.

    def has(self, variable: str) -> bool:
        return bool(os.environ.get(variable))

    def run(self, job: Job, group: Group) -> list[SampleRecord]:
        return [job.run(self._engine(), index, sample) for index, sample in group]


def _connect(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    # Otherwise Ray finds its own address by a route to a public one.
    if address.rpartition(":")[0] in ("127.0.0.1", "localhost"):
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

    def execute(job: Job, groups: list[Group]) -> Iterator[SampleRecord]:
        ray = _connect(address)
        try:
            yield from _distribute(ray, setup, job, groups)
        finally:
            ray.shutdown()

    return execute


def _places(ray: Any, setup: Setup) -> list[tuple[str, dict[str, Any]]]:
    """For each actor, its node and what it takes there: one GPU, or where there are none, all the node's cores."""
    nodes = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    cards = [(id, {"num_gpus": 1}) for id, offered in nodes.items() for _ in range(int(offered.get("GPU", 0)))]
    if cards and setup.config.device != "cpu":
        return cards
    if cores := [(id, {"num_cpus": offered["CPU"]}) for id, offered in nodes.items() if offered.get("CPU")]:
        return cores
    raise ModelError("The Ray cluster has no CPU or GPU to offer; add a node with `ray start --address`.")


def _distribute(ray: Any, setup: Setup, job: Job, groups: list[Group]) -> Iterator[SampleRecord]:
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    worker, waiting, losses = ray.remote(_Worker), deque(groups), Counter[int]()

    def started(node: str, need: dict[str, Any]) -> Any:
        # Left to itself, Ray may put a small node's actor on a large node, whose own actor then fits nowhere.
        pinned = NodeAffinitySchedulingStrategy(node, soft=False)
        return worker.options(scheduling_strategy=pinned, **need).remote(setup, os.getcwd())

    idle = [(started(*place), place) for place in _places(ray, setup)]
    _check_key(ray, [actor for actor, _ in idle], setup.config.chat)
    running: dict[Any, tuple[Any, tuple[str, dict[str, Any]], Group]] = {}
    while waiting or running:
        while waiting and idle:
            (actor, place), group = idle.pop(), waiting.popleft()
            running[actor.run.remote(job, group)] = actor, place, group
        if not running:
            raise ModelError("Every node of the Ray cluster is gone; start them again, and the same command resumes.")
        (finished,), _ = ray.wait(list(running))
        actor, place, group = running.pop(finished)
        try:
            yield from ray.get(finished)
        except (ray.exceptions.RayActorError, ray.exceptions.ActorUnschedulableError):
            if not any(node["Alive"] and node["NodeID"] == place[0] for node in ray.nodes()):
                waiting.append(group)  # Its node is gone, which is no fault of these samples.
                continue
            losses[group[0][0]] += 1
            if losses[group[0][0]] < _TRIES:
                waiting.append(group)
            else:
                lost = ModelError(f"{_TRIES} workers died on this image.")
                yield from (job.failed(index, sample, lost) for index, sample in group)
            actor = started(*place)
        except ray.exceptions.RayTaskError as error:
            raise error.cause if isinstance(error.cause, DeixisError) else error from None
        idle.append((actor, place))


def _check_key(ray: Any, actors: list[Any], chat: Vlm) -> None:
    if chat.base_url and os.environ.get(chat.key_variable):
        with contextlib.suppress(ray.exceptions.RayError):  # A lost actor is dealt with when it is given work.
            answers = [actor.has.remote(chat.key_variable) for actor in actors]
            if not all(ray.get(answers, timeout=_KEY_SECONDS)):
                warn(f"{chat.key_variable} is set here but not on every Ray node. Set it there before `ray start`.")
