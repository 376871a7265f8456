"""A Ray cluster as a pool of workers: one for each device, so that each loads its models once."""

import contextlib
import os
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from deixis import progress
from deixis.errors import DeixisError, ModelError, needing, quoted
from deixis.notices import Option
from deixis.version import build

Item = TypeVar("Item")
_Place = tuple[str, dict[str, Any]]
TRIES = 3  # Work that has killed this many workers is given up.
_PULSE_SECONDS = 1


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    """Ray, joined to the cluster at an address."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    # Otherwise Ray finds its own address by a route to a public one.
    if address.rpartition(":")[0] in ("127.0.0.1", "localhost"):
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    with needing("ray", Option("ray")):
        import ray
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if address != "auto":  # Ray itself would keep trying for many minutes.
            socket.create_connection((host, int(port)), timeout=10).close()
        ray.init(address=address, logging_level="ERROR", log_to_driver=False)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"Cannot reach Ray at {address} (", quoted(error), "); start it with `ray start --head` and give HOST:PORT."
        ) from error
    try:
        yield ray
    finally:
        ray.shutdown()


def check_version(drivers: str) -> None:
    """On a worker, refuse to add to the answers of another version."""
    if build() != drivers:
        raise ModelError(f"A Ray node has Deixis {build()}, and this machine has {drivers}; install the same on all.")


class WorkerPool:
    """Actors of one class, which work in this process's folder.

    Args:
        argument: What each is built from, after which it is given that folder.
        device: With "cpu", the cluster's GPUs are left alone.
    """

    def __init__(self, ray: Any, worker: type, argument: object, device: str) -> None:
        self._ray, self._worker, self._argument = ray, ray.remote(worker), argument
        self._idle = [(self._started(place), place) for place in self._places(device)]

    @property
    def actors(self) -> list[Any]:
        """Those that have no work."""
        return [actor for actor, _ in self._idle]

    def _places(self, device: str) -> list[_Place]:
        """For each actor, its node and what it takes there: one GPU, or where there are none, all the node's cores."""
        nodes = {node["NodeID"]: node["Resources"] for node in self._ray.nodes() if node["Alive"]}
        cards = [(id, {"num_gpus": 1}) for id, offered in nodes.items() for _ in range(int(offered.get("GPU", 0)))]
        if cards and device != "cpu":
            return cards
        if cores := [(id, {"num_cpus": offered["CPU"]}) for id, offered in nodes.items() if offered.get("CPU")]:
            return cores
        raise ModelError("The Ray cluster has no CPU or GPU to offer; add a node with `ray start --address`.")

    def _started(self, place: _Place) -> Any:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        # Left to itself, Ray may put a small node's actor on a large node, whose own actor then fits nowhere.
        pinned = NodeAffinitySchedulingStrategy(place[0], soft=False)
        return self._worker.options(scheduling_strategy=pinned, **place[1]).remote(self._argument, os.getcwd())

    def results(self, items: Iterable[Item], call: Callable[[Any, Item], Any]) -> Iterator[tuple[Item, Any]]:
        """Give each item to the next free actor, and again to another if that one is lost.

        Items are taken only as actors come free. One that has killed `TRIES` workers has the result None.
        """
        ray, fresh, again = self._ray, ((item, 0) for item in items), deque[tuple[Item, int]]()
        running: dict[Any, tuple[Any, _Place, Item, int]] = {}
        while True:
            while self._idle and (waiting := again.popleft() if again else next(fresh, None)):
                actor, place = self._idle.pop()
                running[call(actor, waiting[0])] = actor, place, *waiting
            if not running:
                if self._idle:
                    return
                raise ModelError(
                    "Every node of the Ray cluster is gone; start them again, and the same command resumes."
                )
            while not (finished := ray.wait(list(running), timeout=_PULSE_SECONDS)[0]):
                progress.stop_if_interrupted()
            actor, place, item, losses = running.pop(finished[0])
            try:
                result = ray.get(finished[0])
            except (ray.exceptions.RayActorError, ray.exceptions.ActorUnschedulableError):
                if not any(node["Alive"] and node["NodeID"] == place[0] for node in ray.nodes()):
                    again.append((item, losses))  # Its node is gone, which is no fault of this item.
                    continue
                self._idle.append((self._started(place), place))
                if losses + 1 < TRIES:
                    again.append((item, losses + 1))
                else:
                    yield item, None
            except ray.exceptions.RayTaskError as error:
                raise error.cause if isinstance(error.cause, DeixisError) else error from None
            else:
                self._idle.append((actor, place))
                yield item, result
