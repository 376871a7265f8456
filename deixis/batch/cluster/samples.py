"""Runs a batch's or an eval's samples on Ray, image by image.

Workers read the data and write each query's folder themselves, so those paths must be shared. The
records come back to the driver. A server's key is never sent: each worker reads it from its own environment.
"""

import contextlib
import os
from collections.abc import Iterator
from functools import cache
from typing import Any

from deixis.agent.options import Setup
from deixis.batch.cluster.pool import TRIES, WorkerPool, check_version, connected
from deixis.batch.folder.records import SampleRecord
from deixis.batch.folder.resume import Group
from deixis.batch.job import Answerer, Job
from deixis.batch.runner import Executor
from deixis.config import Vlm
from deixis.errors import ModelError
from deixis.notices import warn
from deixis.version import build

_KEY_SECONDS = 60


class _SampleWorker:
    def __init__(self, setup: Setup, folder: str) -> None:
        os.chdir(folder)
        # It is built in the first call, where an error reaches the driver as itself.
        self._answerer = cache(lambda: Answerer(setup.engine()))

    def has(self, variable: str) -> bool:
        return bool(os.environ.get(variable))

    def run(self, version: str, job: Job, group: Group) -> list[SampleRecord]:
        check_version(version)
        return [self._answerer().run(job, index, sample) for index, sample in group]


def on_ray(address: str, setup: Setup) -> Executor:
    """An executor that gives each image's samples to the next free worker."""

    def execute(job: Job, groups: list[Group]) -> Iterator[SampleRecord]:
        with connected(address) as ray:
            yield from distribute(ray, setup, job, groups)

    return execute


def distribute(ray: Any, setup: Setup, job: Job, groups: list[Group]) -> Iterator[SampleRecord]:
    """The records, as they come. The samples of an image that kills its workers are recorded as failed."""
    pool = WorkerPool(ray, _SampleWorker, setup, setup.config.device)
    _check_key(ray, pool.actors, setup.config.chat)
    lost = ModelError(f"{TRIES} workers died on this image.")
    for group, records in pool.results(groups, lambda actor, group: actor.run.remote(build(), job, group)):
        yield from records or (job.failed(index, sample, lost) for index, sample in group)


def _check_key(ray: Any, actors: list[Any], chat: Vlm) -> None:
    if chat.base_url and os.environ.get(chat.key_variable):
        with contextlib.suppress(ray.exceptions.RayError):  # A lost actor is dealt with when it is given work.
            answers = [actor.has.remote(chat.key_variable) for actor in actors]
            if not all(ray.get(answers, timeout=_KEY_SECONDS)):
                warn(f"{chat.key_variable} is set here but not on every Ray node. Set it there before `ray start`.")
