import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.helpers import ROOT, load


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_works_outside_the_checkout(source, tmp_path):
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
    options = ["--image", "c.png", "--land-cover", "c.png", "--legend", "0=grass,1=water", "--out", "out"]
    run(site / "bin" / "deixis", *options, "--text", "What share of the image is water?", env=env)
    assert load("out/result.json")["answer"] == 12.5
