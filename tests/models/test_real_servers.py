"""The compiler, the model policy and `deixis check` against real servers on loopback, which run SmolVLM.

They are opt-in: set LLAMA_SERVER to the path of llama-server, or TRANSFORMERS_SERVE to 1. The model is too small to be
right, so they show that each server takes our requests, and that we can read its replies.
"""

import contextlib
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

import deixis
from deixis import notices
from deixis.config import PROFILES, Vlm
from deixis.models.chat.server import ServerChat
from deixis.models.hub import opened
from deixis.program.text import ProgramError
from deixis.tools.compile import compile_with_model
from tests.helpers import SHIPS, boxes_of, free_port, steps_of, wait_for

pytestmark = pytest.mark.models
MODEL = PROFILES["cpu"]["vlm"]
SETTINGS = {"chat": {"capable": True, "thinking_tokens": 16, "timeout": 900}}


def llama_cpp(folder):
    if not os.environ.get("LLAMA_SERVER"):
        pytest.skip("set LLAMA_SERVER to the path of llama.cpp's llama-server")
    from tests.models import as_gguf

    with opened(MODEL) as checkpoint:
        files = as_gguf.smolvlm(checkpoint, folder)
    return "smolvlm", [
        os.environ["LLAMA_SERVER"],
        *files,
        "--jinja",
        "--ctx-size",
        "8192",
        "--parallel",
        "1",
        "--offline",
        "--flash-attn",
        "off",
    ]


def transformers_serve(folder):
    if not os.environ.get("TRANSFORMERS_SERVE"):
        pytest.skip("set TRANSFORMERS_SERVE=1 to start `transformers serve`")
    from transformers import AutoModelForImageTextToText, AutoProcessor

    AutoModelForImageTextToText.from_pretrained(MODEL).save_pretrained(folder)
    processor = AutoProcessor.from_pretrained(MODEL)
    processor.image_processor.do_image_splitting = False
    processor.save_pretrained(folder)
    return str(folder), [Path(sys.executable).with_name("transformers"), "serve", folder, "--dtype", "float32"]


@pytest.fixture(scope="module", params=[llama_cpp, transformers_serve])
def served(request, tmp_path_factory):
    (name, command), port = request.param(tmp_path_factory.mktemp("smolvlm")), free_port()
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)], env=offline) as server:

        def ready():
            assert server.poll() is None
            with contextlib.suppress(OSError), direct.open(f"http://127.0.0.1:{port}/health", timeout=5):
                return True

        try:
            wait_for(ready, 240)
            yield {"vlm": name, "base_url": f"http://127.0.0.1:{port}/v1"}
        finally:
            server.kill()


def test_the_compiler_is_held_to_its_schema_where_the_server_can(served):
    chat, replies = ServerChat(served["vlm"], Vlm(base_url=served["base_url"], **SETTINGS["chat"])), []

    def ask(_, request):
        replies.append(chat.ask(request))
        return replies[-1]

    with notices.collecting([]) as warnings, contextlib.suppress(ProgramError):
        compile_with_model(ask, "das rote Auto", 1)
    assert replies[0].tokens_in > 500
    assert replies[0].text
    if served["vlm"] == "smolvlm":
        assert "".join(replies[0].text.split()).startswith('{"program":{"op":')
        assert not [warning for warning in warnings if "does not take" in warning]


def test_the_model_policy_sends_its_tools_and_its_image(served, models, port):
    config = SETTINGS | {"agent": {"steps": 2, "seconds": 3600, "verify": "off"}}
    result = deixis.segment(port, "the leftmost ship", policy="model", config=config, **served)
    turns = [step for step in steps_of(result, "ask") if step["purpose"] == "policy"]
    assert 500 < turns[0]["tokens_in"] < turns[1]["tokens_in"]
    assert boxes_of(result) == [SHIPS[0]]
    assert not [warning for warning in result.warnings if "does not take" in warning]


def test_check_finds_that_it_sees(served, deixis_cli):
    Path("s.toml").write_text("[chat]\nthinking_tokens = 16\ntimeout = 900")
    run = deixis_cli("check", "--vlm", served["vlm"], "--base-url", served["base_url"], "--config", "s.toml", "--json")
    verdicts = {finding["trial"]: finding["verdict"] for finding in run.json["findings"]}
    assert (run.status, verdicts["sees images"], run.json["settings"]["chat"]["capable"]) == (0, "works", False)
    if served["vlm"] == "smolvlm":
        assert verdicts["holds a schema"] == verdicts["gives log-probabilities"] == "works"
