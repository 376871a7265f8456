import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from http.client import HTTPConnection
from importlib import metadata
from pathlib import Path

import anyio
import numpy as np
import pytest
from mcp import Client, StdioServerParameters
from PIL import Image

from tests.helpers import ROOT, load

QUESTION, CLASSES = "What share of the image is water?", {"land_cover": "c.png", "legend": "0=grass,1=water"}


def test_every_imported_package_is_declared():
    def plain(name):
        return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [name for extra, names in project["optional-dependencies"].items() if extra != "dev" for name in names]
    declared, imported = set(map(plain, [*project["dependencies"], *extras])), set()
    for path in (ROOT / "deixis").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                imported |= {name.partition(".")[0] for name in names}
    packages = metadata.packages_distributions()
    others = imported - sys.stdlib_module_names - {"deixis"}
    assert {name for name in others if not declared.intersection(map(plain, packages[name]))} == set()


def app_page(command, env):
    with subprocess.Popen([command, "serve", "--port", "0"], env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = next(found[1] for line in server.stderr if (found := re.search(r"127\.0\.0\.1:(\d+)", line)))
            (connection := HTTPConnection("127.0.0.1", int(port), timeout=60)).request("GET", "/")
            with connection.getresponse() as response:
                return response.status, response.read().decode()
        finally:
            server.kill()


async def asked_over_mcp(command, env):
    async with Client(StdioServerParameters(command=str(command), args=["mcp"], env=env, cwd=Path.cwd())) as client:
        return (await client.call_tool("ask", {"image": "c.png", "text": QUESTION} | CLASSES)).structured_content


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_app_and_mcp_work_outside_the_checkout(source, tmp_path):
    def run(*words, **more):
        done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **more)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    copy, site, pip = tmp_path / "source", tmp_path / "site", (sys.executable, "-m", "pip")
    shutil.copytree(ROOT / "deixis", copy / "deixis", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", "dist", copy)
        (wanted,) = (tmp_path / "dist").glob("*.whl")
    else:
        for words in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test"]):
            run("git", *words, cwd=copy)
        wanted = f"git+{copy.as_uri()}"
    run(*pip, "install", "--no-deps", "--no-build-isolation", "--no-compile", "--target", site, wanted)

    def files(folder):
        return {path.relative_to(folder) for path in (folder / "deixis").rglob("*.*") if path.suffix != ".pyc"}

    assert files(site) == files(copy)
    env = os.environ | {"PYTHONPATH": str(site)}
    assert run(sys.executable, "-c", "import deixis; print(deixis.__file__)", env=env).startswith(str(site))
    Image.fromarray(np.eye(8, dtype=np.uint8)).save("c.png")
    command, options = site / "bin" / "deixis", [f"--{k.replace('_', '-')}={v}" for k, v in CLASSES.items()]
    run(command, "--image", "c.png", "--text", QUESTION, "--out", "out", *options, env=env)
    assert load("out/result.json")["answer"] == 12.5
    status, page = app_page(command, env)
    assert status == 200 and "<script" in page
    assert anyio.run(asked_over_mcp, command, env)["answer"] == 12.5


def test_a_missing_extra_is_named_with_its_pip_command(deixis_cli, models, port, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    monkeypatch.delitem(sys.modules, "deixis.models.chat.server", raising=False)
    server = ["--base-url", "http://127.0.0.1:1/v1", "--vlm", "big", "--policy", "model"]
    run = deixis_cli("--image", port, "--text", "the ship", *server)
    assert run.status == 2 and "--base-url needs openai" in run.error and 'pip install ".[openai]"' in run.error


def test_no_two_classes_have_one_name():
    sources = (path.read_text("utf-8") for path in (ROOT / "deixis").rglob("*.py"))
    names = Counter(name for source in sources for name in re.findall(r"^class (\w+)", source, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []
