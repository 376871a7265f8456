import hashlib
import multiprocessing
import os

import numpy as np
import pytest

import deixis
from deixis.api import engines
from deixis.models.cache import Cache


def value(number, size=100):
    return {"a": np.full(size, number, np.uint8)}


def test_a_later_process_reads_what_an_earlier_one_stored(tmp_path):
    Cache(tmp_path, 1 << 20).get(["k"], lambda: value(1))
    assert Cache(tmp_path, 1 << 20).get(["k"], pytest.fail)["a"][0] == 1


def test_another_version_shares_the_encodings_but_not_the_finds(tmp_path, monkeypatch):
    for kind in ("encoding", "text instances"):
        Cache(tmp_path, 1 << 20).get([kind, "tile"], lambda: value(1))
    released = hashlib.sha256(repr((4, "encoding", "tile")).encode()).hexdigest()
    assert (tmp_path / "outputs" / f"{released}.npz").exists()
    monkeypatch.setattr("deixis.models.cache.build", lambda *_: "9.0.0+00000000")
    assert Cache(tmp_path, 1 << 20).get(["encoding", "tile"], pytest.fail)["a"][0] == 1
    assert Cache(tmp_path, 1 << 20).get(["text instances", "tile"], lambda: value(2))["a"][0] == 2


def test_an_entry_can_be_replaced(tmp_path):
    (cache := Cache(tmp_path, 1 << 20)).get(["k"], lambda: value(1))
    cache.put(["k"], value(2))
    assert [each.get(["k"], pytest.fail)["a"][0] for each in (cache, Cache(tmp_path, 1 << 20))] == [2, 2]


def test_a_file_damaged_anywhere_is_computed_again(tmp_path):
    Cache(tmp_path, 1 << 20).get(["k"], lambda: value(1, 8))
    (path,) = tmp_path.glob("outputs/*")
    whole = path.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in (b"", whole[:150], *flipped):
        path.write_bytes(damaged)
        assert Cache(tmp_path, 1 << 20).get(["k"], lambda: value(2, 8))["a"].tolist() == [2] * 8


def test_a_file_with_another_entrys_content_is_computed_again(tmp_path):
    for number in (1, 2):
        Cache(tmp_path, 1 << 20).get([number], lambda n=number: value(n))
    one, other = tmp_path.glob("outputs/*")
    one.write_bytes(other.read_bytes())
    assert [Cache(tmp_path, 1 << 20).get([n], lambda n=n: value(n))["a"][0] for n in (1, 2)] == [1, 2]


def test_a_folder_that_cannot_be_written_does_no_harm(tmp_path):
    (tmp_path / "file").touch()
    assert Cache(tmp_path / "file", 1 << 20).get(["k"], lambda: value(3))["a"][0] == 3


def churn(folder):
    for number in range(150):
        assert Cache(folder, 200_000).get([number % 40], lambda n=number: value(n % 40, 10_000))["a"][-1] == number % 40


def test_two_processes_share_a_folder_and_keep_it_under_its_limit(tmp_path):
    workers = [multiprocessing.get_context("fork").Process(target=churn, args=(tmp_path,)) for _ in range(2)]
    for act in ("start", "join"):
        for worker in workers:
            getattr(worker, act)()
    assert [worker.exitcode for worker in workers] == [0, 0]
    assert 0 < sum(map(os.path.getsize, tmp_path.glob("outputs/*"))) <= 200_000


@pytest.mark.parametrize(("no_cache", "encodings"), [(False, 1), (True, 2)])
def test_an_image_is_encoded_once_unless_the_cache_is_off(models, port, no_cache, encodings):
    for _ in range(2):
        engines.loaded.cache_clear()
        deixis.segment(port, "the bridge", no_cache=no_cache)
    assert models["segmenter"].encodings == encodings
