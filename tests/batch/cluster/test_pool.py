"""How work is placed on several nodes, against a stand-in for Ray. `test_real_ray.py` runs the real one on one node."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from ray import exceptions

import deixis
from deixis import notices
from deixis.agent.options import Setup
from deixis.batch.cluster.samples import distribute
from deixis.batch.samples import Sample

GROUPS = [[(number, Sample(str(number), Path(f"{number}.png"), "the ship"))] for number in range(4)]


class Cluster:
    """A large node and a small one. A call gives its samples' places, unless it is the end of its node."""

    exceptions = exceptions

    def __init__(self, dying=()):
        self.cores, self.dying, self.dead, self.started = {"a" * 56: 16, "b" * 56: 2}, dying, set(), []

    def nodes(self):
        return [{"NodeID": id, "Alive": id not in self.dead, "Resources": {"CPU": n}} for id, n in self.cores.items()]

    def remote(self, _):
        return SimpleNamespace(options=self.options)

    def options(self, scheduling_strategy, num_cpus):
        node = scheduling_strategy.node_id
        self.started.append((node, num_cpus, scheduling_strategy.soft))
        actor = SimpleNamespace(
            run=SimpleNamespace(remote=lambda _version, _job, group: (node, group[0][0])),
            has=SimpleNamespace(remote=lambda _: node.startswith("a")),
        )
        return SimpleNamespace(remote=lambda *_: actor)

    def wait(self, calls, timeout):
        return calls[:1], calls[1:]

    def get(self, call, timeout=None):
        if isinstance(call, list):
            return call
        if call[0][0] in self.dying:
            self.dead.add(call[0])
            raise exceptions.RayActorError
        return [call[1]]


def test_each_actor_is_pinned_to_its_node_and_a_lost_nodes_samples_go_to_another():
    ray = Cluster(dying="b")
    assert sorted(distribute(ray, Setup.of(), None, GROUPS)) == [0, 1, 2, 3]
    assert ray.started == [(node, cores, False) for node, cores in ray.cores.items()]


def test_losing_every_node_is_an_error():
    with pytest.raises(deixis.ModelError, match="Every node"):
        list(distribute(Cluster(dying="ab"), Setup.of(), None, GROUPS))


def test_a_node_without_the_key_is_warned_of(monkeypatch, server):
    monkeypatch.setenv("DEIXIS_API_KEY", "not-a-real-key")
    with notices.collecting([]) as warnings:
        list(distribute(Cluster(), Setup.of(base_url=server.url, vlm="big"), None, GROUPS))
    assert ["not on every Ray node" in warning for warning in warnings] == [True]
