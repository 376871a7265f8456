import json
import pickle
import runpy

import numpy as np
import pytest
from PIL import Image

from deixis.batch.query_list import read_batch
from deixis.benchmarks.datasets import READERS, read_dataset
from tests.benchmarks import layouts
from tests.helpers import ROOT, SHIPS, mask_of, port_picture, save_lines, save_mask

PORT = port_picture()
CASES = [(PORT, "the  leftmost ship, moored", mask_of([SHIPS[0]])), (PORT, "the largest ship", mask_of([SHIPS[2]]))]


@pytest.mark.parametrize("name", ["rrsisd", "risbench"])
def test_the_aerial_benchmarks_run_in_their_own_layouts(deixis_cli, models, tmp_path, name):
    getattr(layouts, name)(tmp_path / "data", CASES)
    assert deixis_cli("eval", name, "--root", "data", "--check").out == "All 2 samples can be read.\n"
    assert models["detector"].looks == 0
    summary = deixis_cli("eval", name, "--root", "data", "--split", "test", "--json").json
    assert (summary["n"], summary["miou"], summary["failure_stages"]) == (2, 50, {"select": 1})
    assert summary["selectors"]["oracle"]["miou"] == 100
    assert summary["protocol"].startswith("480 x 480")


def test_rrsisds_overlapping_parts_cancel_and_its_sizes_may_differ(deixis_cli, models, tmp_path):
    layouts.rrsisd(tmp_path, [(PORT[:199], "the leftmost ship", mask_of([SHIPS[0]]), mask_of([[20, 40, 30, 60]]))])
    assert (read_dataset("RRSIS-D", tmp_path, None).samples[0].truth().mask == mask_of([[30, 40, 60, 60]])).all()
    assert deixis_cli("eval", "rrsisd", "--root", ".", "--json").json["miou"] == pytest.approx(75, abs=4)


@pytest.mark.parametrize(("name", "split_by"), [("refcoco", "unc"), ("refcoco+", "unc"), ("refcocog", "umd")])
def test_refcoco_has_a_sample_for_each_sentence(tmp_path, name, split_by):
    polygon = [[20, 40, 60, 40, 60, 60, 20, 60]]
    cases = [
        (PORT, ["Left one", "café"], polygon, "testA"),
        (PORT, ["b"], polygon, "testB"),
        (PORT, ["v"], polygon, "val"),
    ]
    layouts.refer(tmp_path, name, split_by, "images/mscoco/images/train2014", cases)
    texts = {split: [s.text for s in read_dataset(name, tmp_path, split).samples] for split in ("testA", "test", None)}
    assert texts == {"testA": ["Left one", "café"], "test": ["Left one", "café", "b"], None: ["v"]}
    sample = read_dataset(name, tmp_path, "val").samples[0]
    assert sample.image.exists()
    assert (sample.truth().mask == mask_of([SHIPS[0]])).all()


def test_a_pickle_that_would_run_code_is_refused(deixis_cli, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, ("sprung", "w")

    layouts.rrsisd(tmp_path, CASES)
    (tmp_path / "rrsisd/refs(unc).p").write_bytes(pickle.dumps([Trap()]))
    assert "only plain data" in deixis_cli("eval", "rrsisd", "--root", ".").error
    assert not (tmp_path / "sprung").exists()


def test_reasonseg_paints_as_lisa_does(tmp_path):
    def square(label, low, high):
        return {"label": label, "points": [[low, low], [high, low], [high, high], [low, high]]}

    folder, exif = tmp_path / "reason_seg/ReasonSeg/val", Image.Exif()
    folder.mkdir(parents=True)
    exif[0x0112] = 6
    Image.fromarray(PORT).save(folder / "a.jpg", exif=exif)
    shapes = [square("Ignore_me", 2, 3), square("target", 0, 9.9), square("flag", 50, 60)]
    label = {"text": ["café?", "second"], "is_sentence": True, "shapes": shapes}
    (folder / "a.json").write_bytes(json.dumps(label, ensure_ascii=False).encode("cp1252"))
    (sample,) = read_dataset("reasonseg", tmp_path, "val").samples
    truth = sample.truth()
    assert (sample.text, truth.mask.shape, truth.mask.sum(), truth.ignore.sum()) == ("café?", (320, 200), 96, 4)


@pytest.mark.parametrize("name", ["rrsisd", "risbench", "refcocog", "reasonseg", "squid"])
def test_a_wrong_root_says_what_was_looked_for(deixis_cli, name):
    run = deixis_cli("eval", name, "--root", "nowhere")
    assert run.status == 2
    assert "under nowhere: looked for" in run.error


def test_the_manuals_reader_works_as_it_is_written(deixis_cli, models, tmp_path, monkeypatch):
    manual = (ROOT / "docs/benchmarks.md").read_text(encoding="utf-8")
    (tmp_path / "harbours.py").write_text(manual.partition("```python\n")[2].partition("```")[0])
    monkeypatch.setitem(READERS, "harbours", runpy.run_path("harbours.py")["read"])
    save_mask(tmp_path / "test/masks/a.png", mask_of([SHIPS[0]]))
    for part in ("images", "phrases"):
        (tmp_path / "test" / part).mkdir()
    Image.fromarray(PORT).save("test/images/a.png")
    (tmp_path / "test/phrases/a.txt").write_text("the leftmost ship\n")
    assert deixis_cli("eval", "harbours", "--root", ".", "--traces", "none", "--json").json["miou"] == 100


def test_check_names_what_is_broken(deixis_cli, tmp_path):
    layouts.risbench(tmp_path, CASES)
    (tmp_path / "mask/test_1_0.png").write_text("")
    assert "1 of 2 samples would fail. test_1_0:" in deixis_cli("eval", "risbench", "--root", ".", "--check").error


@pytest.mark.parametrize("form", ["list", "hub"])
def test_squid_is_scored_by_tier_and_type(deixis_cli, tmp_path, form):
    (tmp_path / "images").mkdir()
    Image.fromarray(mask_of([[0, 0, 100, 100]]).astype(np.uint8)).save("images/a.png")
    asked = [
        ("What is the total water area in hectares?", 0.25, "total_area", 1, [0.24, 0.26]),
        ("How many water regions are there?", 3, "count", 1, [2, 4]),
        ("Is there any forest within 50m of water bodies?", 1, "binary_proximity", 2, None),
    ]
    rows = [dict(zip(("question", "answer", "type", "tier", "acceptable_range"), row, strict=True)) for row in asked]
    rows = [row | {"id": n, "image": "a.png", "mask": None, "gsd": 0.5} for n, row in enumerate(rows)]
    if form == "hub":
        for row in rows:
            row["acceptable_range_lower"], row["acceptable_range_upper"] = row.pop("acceptable_range") or (None, None)
        save_lines("benchmark.jsonl", [row | {"answer": str(row["answer"])} for row in rows])
    else:
        (tmp_path / "qvlm_benchmark.json").write_text(json.dumps(rows))
    cover = ["--land-cover", "images", "--legend", "0=forest,1=water"]
    summary = deixis_cli("eval", "squid", "--root", ".", *cover, "--out", "out", "--json").json
    assert summary["accuracy"] == 66.67
    assert summary["by_tier"] == {"1": {"n": 2, "accuracy": 50}, "2": {"n": 1, "accuracy": 100}}
    assert summary["by_type"]["count"] == {"n": 1, "accuracy": 0}
    assert "type: total_area" in deixis_cli("report", "out").out


@pytest.mark.parametrize("named", [True, False])
def test_squids_published_layout_gives_each_source_its_own_mask_and_colours(deixis_cli, tmp_path, named):
    """The photographs are in the colours of the classes, so taking one for its mask would show."""
    cyan, patches = (0, 255, 255), mask_of([[0, 0, 100, 100], [200, 0, 300, 100]])
    rows = [
        ("earthvqa_0.3m/7.png", "earthvqa_0.3m/7_label2.png", "How many agricultural regions are there?", 2),
        ("deepglobe_0.5m/7_sat.jpg", "deepglobe_0.5m/7_label.png", "How many urban regions are there?", 2),
        ("deepglobe_0.5m/7_sat.jpg", "deepglobe_0.5m/7_label.png", "How many agricultural regions are there?", 0),
        ("solar_0.3m/7.bmp", "solar_0.3m/7_label.bmp", "How many solar panels are there?", 2),
        ("naip/7.png", None, "How many urban regions are there?", 1),
    ]
    folder, questions = tmp_path / "data/benchmark/images_and_masks", []
    for number, (image, mask, question, answer) in enumerate(rows):
        (folder / image).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (320, 200), cyan).save(folder / image)
        if mask:
            values = patches * 111 if "solar" in mask else patches[..., None] * cyan
            Image.fromarray(values.astype(np.uint8)).save(folder / mask)
        scoring = {"answer": answer, "acceptable_range": [answer] * 2, "type": "count", "tier": 1, "gsd": 0.5}
        questions.append(
            {"id": number, "image": image, "mask": mask if named else None, "question": question} | scoring
        )
    (folder.parent / "qvlm_benchmark.json").write_text(json.dumps(questions))
    assert deixis_cli("eval", "squid", "--root", "data", "--check").status == 0
    run = deixis_cli("eval", "squid", "--root", "data", "--land-cover", folder, "--traces", "none", "--json")
    assert (run.json["accuracy"], run.json["failed"]) == (80, 1)
    assert "no true mask of 7.png" in run.err


@pytest.mark.parametrize(
    "content",
    [
        'id,image,text\n1,a.png,"the ship, left"\n',
        "\ufeffsep=;\r\nID;Image;Text;\r\n1;a.png;the ship, left;\r\n;;;\r\n\r\n",
        "My queries\ntext\timage\nthe ship, left\t a.png \n",
    ],
)
def test_csv_as_spreadsheets_save_it(tmp_path, content):
    (tmp_path / "q.CSV").write_bytes(content.encode())
    (sample,) = read_batch(tmp_path / "q.CSV").samples
    assert (sample.id, sample.image, sample.text) == ("1", tmp_path / "a.png", "the ship, left")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("q.csv", "id,image,text\n1,a.png,the ship, left", "line 2 has more cells"),
        ("q.csv", "a.png,the ship", "no header"),
        ("q.jsonl", '\n{"image": "a.png"}', "line 2: text"),
        ("q.jsonl", '{"id": "a", "image": "a", "text": "a"}\n{"id": "A", "image": "a", "text": "a"}', "twice"),
        ("q.jsonl", "\n", "no queries"),
    ],
)
def test_an_unusable_batch_says_where(deixis_cli, tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    assert cause in deixis_cli("batch", name).error
