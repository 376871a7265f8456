"""Spreads the tiles of one large scene over Ray. The driver reads them, and joins what the workers find.

The work on a tile is a detector's own function, so it is pickled. What cannot travel, such as the loaded models, is
named in its place, and each worker puts its own there.
"""

import hashlib
import io
import os
import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from deixis import notices
from deixis.batch.cluster.pool import TRIES, WorkerPool, check_version, connected
from deixis.config import Config
from deixis.detectors.examples.sources import Sources
from deixis.detectors.sweeps import TileWork, spreading
from deixis.errors import ModelError
from deixis.imagery.picture import Picture
from deixis.imagery.rasters.raster import WindowedRaster
from deixis.imagery.rasters.read import read_picture
from deixis.models.cache import Arrays, Cache
from deixis.models.devices import Device
from deixis.models.encoders import Encoders
from deixis.version import build

_WARNINGS = "warnings of the tile"


@contextmanager
def tiles_on_ray(address: str | None, config: Config) -> Iterator[None]:
    """While the block runs, have the cluster at an address look at the tiles of any large scene."""
    if address is None:
        yield
        return
    with connected(address) as ray, spreading(RaySpreader(ray, config)):
        yield


class RaySpreader:
    """Keeps each tile's result in the driver's cache, so that a search resumes whichever nodes come back."""

    def __init__(self, ray: Any, config: Config) -> None:
        self._ray, self._cache = ray, Encoders.of(config).cache
        self._pool = WorkerPool(ray, _TileWorker, config, config.device)

    def __call__(self, work: TileWork, tiles: Iterable[tuple[int, Picture]]) -> Iterator[tuple[int, Arrays]]:
        name = hashlib.sha256(pickled := _pickled(work)).hexdigest()
        shared, known = self._ray.put(pickled), list[tuple[int, Arrays]]()

        def identity(tile: Picture) -> tuple[object, ...]:
            return "spread tile", build(), name, tile.digest, tile.origin

        def missing() -> Iterator[tuple[int, Picture]]:
            for number, tile in tiles:
                try:
                    known.append((number, self._cache.get(identity(tile), _not_cached)))
                except LookupError:
                    yield number, tile

        def call(actor: Any, numbered: tuple[int, Picture]) -> Any:
            return actor.run.remote(build(), name, shared, numbered[1])

        def told() -> Iterator[tuple[int, Arrays]]:
            while known:
                number, result = known.pop()
                for sentence in result[_WARNINGS].tolist():
                    notices.warn(sentence)
                yield number, result

        for (number, tile), result in self._pool.results(missing(), call):
            if result is None:
                raise ModelError(f"{TRIES} workers died on the tile at pixel {tile.origin}; see Ray's logs.")
            self._cache.put(identity(tile), result)
            known.append((number, result))
            yield from told()
        yield from told()


def _not_cached() -> Arrays:
    raise LookupError


def _pickled(work: TileWork) -> bytes:
    from ray import cloudpickle

    class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
        def persistent_id(self, thing: object) -> tuple[object, ...] | None:
            match thing:
                case Encoders():
                    return "encoders", thing.models.config.model_dump_json(), repr(thing.identities)
                case WindowedRaster():
                    edges = (*thing.origin, *np.add(thing.origin, thing.size_wh).tolist())
                    return "scene", str(thing.path), ",".join(map(str, edges)) + ",px", thing.digest
                case Cache() | Device():
                    return ("cache" if isinstance(thing, Cache) else "device",)
                case Sources():
                    return ("left out",)  # The files of examples stay here. What was learnt from them travels.
                case set() if all(isinstance(each, str) for each in thing):
                    return "set", *sorted(thing)  # Its order differs between processes, and these bytes name the work.
            return None

    Pickler(file := io.BytesIO()).dump(work)
    return file.getvalue()


class _TileWorker:
    def __init__(self, config: Config, folder: str) -> None:
        os.chdir(folder)
        self._encoders = Encoders.of(config)
        self._work: tuple[str, TileWork] | None = None

    def run(self, version: str, name: str, pickled: bytes, tile: Picture) -> Arrays:
        check_version(version)
        if self._work is None or self._work[0] != name:
            self._work = None  # The models of the last sweep go before those of this one come.
            self._work = name, _WorkUnpickler(pickled, self._encoders).load()
        with notices.collecting([]) as warnings:
            result = self._work[1](tile)
        return result | {_WARNINGS: np.array([str(sentence) for sentence in warnings], str)}


class _WorkUnpickler(pickle.Unpickler):
    """Reads only what the driver has sent, as Ray itself does with every call."""

    def __init__(self, pickled: bytes, encoders: Encoders) -> None:
        super().__init__(io.BytesIO(pickled))
        self._encoders = encoders
        self._scenes: dict[tuple[str, ...], Picture] = {}

    def persistent_load(self, named: tuple[str, ...]) -> object:
        match named:
            case ("encoders", config, _):
                return self._encoders.under(Config.model_validate_json(config))
            case ("scene", path, window, _):
                if named not in self._scenes:
                    self._scenes[named] = read_picture(Path(path), self._encoders.models.config.bands, window)
                return self._scenes[named]
            case ("cache",):
                return self._encoders.cache
            case ("device",):
                return self._encoders.models.device
            case ("set", *members):
                return set(members)
        return None
