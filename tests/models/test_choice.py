"""Which model is chosen, how far it is trusted, and what a user is told when it cannot be fetched."""

import contextlib
import threading
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import errors

import deixis
from deixis import progress
from deixis.config import Config
from deixis.models import hub
from deixis.models.chat.capability import seems_capable
from deixis.models.devices import Device, pick_device
from deixis.models.loader import Models


def models_on(device):
    models = Models(Config())
    models.device = device
    return models


@pytest.mark.parametrize(("name", "profile"), [("cuda", "gpu"), ("mps", "cpu"), ("cpu", "cpu")])
def test_the_profile_follows_the_device(name, profile):
    assert models_on(Device(name)).profile == profile


@pytest.mark.parametrize(
    ("free", "precision", "size"),
    [
        (24, "bfloat16", "8B"),
        (24, "float32", "4B"),
        (15.5, "float16", "4B"),
        (8, "float16", "2B"),
        (4, "float16", "256M"),
    ],
)
def test_the_vlm_fits_the_cards_free_memory(free, precision, size):
    assert f"-{size}-" in models_on(Device("cuda", precision, free)).name("vlm")


@pytest.mark.parametrize(("native", "precision"), [(True, "bfloat16"), (False, "float16")])
def test_a_card_without_bfloat16_uses_float16(monkeypatch, native, precision):
    import torch

    monkeypatch.setattr(torch, "zeros", lambda *_, device: SimpleNamespace(device=torch.device(device)))
    monkeypatch.setattr(torch.cuda, "device", lambda _: contextlib.nullcontext())
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: native or including_emulation)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (15e9, 16e9))
    assert pick_device("cuda:1", "auto") == Device("cuda:1", precision, 15)


def test_capability_goes_by_the_size_in_a_name():
    capable = ["Qwen/Qwen2.5-7B-Instruct-1M", "qwen3-vl:8b-instruct", "Qwen3-VL-30B-A3B", "gpt-4o", "/x/1b/llava-4bit"]
    weak = ["llava-onevision-qwen2-0.5b-ov", "qwen2_5-0_5b", "gemma3:270m", "InternVL3-1B", "org/SmolVLM-Instruct"]
    assert [name for name in capable + weak if seems_capable(name)] == capable


def refusal(kind, status):
    return kind("refused", response=SimpleNamespace(status_code=status, headers={}, request=None))


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (refusal(errors.GatedRepoError, 403), "accept its licence"),
        (refusal(errors.RepositoryNotFoundError, 401), "check the name"),
        (refusal(errors.HfHubHTTPError, 403), "refused it"),
        (OSError(28, "No space left on device"), "HF_HOME"),
        (errors.LocalEntryNotFoundError("no connection"), "Check the network"),
    ],
)
def test_each_failure_to_fetch_has_its_own_advice(monkeypatch, error, advice):
    def fail(*_, **__):
        raise error

    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", fail)
    with pytest.raises(deixis.ModelError, match=advice), hub.opened("nobody/nothing"):
        pass


def test_a_download_reports_its_megabytes_from_the_hubs_threads(monkeypatch):
    def download(name, allow_patterns, tqdm_class):
        bar = tqdm_class(total=300e6, unit="B", mininterval=0)
        (thread := threading.Thread(target=bar.update, args=(100e6,))).start()
        thread.join()
        return "folder"

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    heard = []
    with progress.listening(lambda *told: heard.append(told)), hub.opened("nobody/nothing"):
        pass
    assert list(dict.fromkeys(heard)) == [("Downloading nobody/nothing (MB)", done, 300) for done in (0, 100, 300)]
