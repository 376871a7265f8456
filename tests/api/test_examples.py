"""The notebook and the manual's Python run as they are written, with a scripted segmenter."""

import re
import shutil
from pathlib import Path

from tests.helpers import ROOT, load


def test_the_notebook(models, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", "examples"))
    names = {}
    for cell in load("tour.ipynb")["cells"]:
        if cell["cell_type"] == "code":
            assert not cell["outputs"]
            exec("".join(cell["source"]), names)
    assert names["result"].status == "found" and "<img" in names["corrected"]._repr_html_()
    assert load("runs/tour/result.json")["answer"] == 4
    assert max(found["xyxy"][2] for found in names["corrected"].objects) < 400  # The pool lies further right.
    assert names["summary"]["n"] == 3 and names["summary"]["miou"] > 0


def test_the_manual(models):
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for block in re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / "python.md").read_text(), re.M | re.S):
        exec(block, names)
    assert names["near"].answer == len(names["cars"]) == 3 and names["chosen"] == [0]
    assert load("runs/by-hand/result.json")["objects"][0]["xyxy"][0::2] == [256, 300]
    assert names["filled"].models["segmenter"] == "BoxFiller" and abs(names["filled"].mask.sum() - 12 * 27) < 40
    assert names["summary"]["n"] == 3 and Path(names["summary"]["out"], "run.html").is_file()
