"""A run counts no answer whose inputs have changed, loses none, and never writes over an input."""

import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from deixis.batch import runner
from deixis.config import Config
from measurements.scripted import draw
from tests.helpers import SHIPS, load, mask_of, save_lines, save_mask, save_tiff

pytestmark = pytest.mark.usefixtures("models")
BATCH = ("batch", "q.jsonl", "--out", "out", "--traces", "none")
EVAL = ("eval", "queries", "--root", "q.jsonl", "--traces", "none", "--json")


def save_ships(name, count):
    """A TIFF that has the same size in bytes, whatever it shows."""
    Path(name).parent.mkdir(exist_ok=True)
    return save_tiff(name, draw((320, 200), {"ship": SHIPS[:count]}))


def count_in(image):
    save_lines("q.jsonl", [{"id": "a", "image": image, "text": "how many ships are there?"}])


def scored_rows(tmp_path, numbers, **more):
    """The even rows are answered rightly, and the odd ones wrongly."""
    for number in numbers:
        save_mask(tmp_path / f"{number}.png", mask_of([SHIPS[number % 2]]))
    rows = [{"id": n, "image": "port.png", "text": "the leftmost ship", "mask": f"{n}.png"} | more for n in numbers]
    save_lines("q.jsonl", rows)


@pytest.mark.parametrize("later", ["2024/port.tif", "2023/port.tif"])
def test_another_image_of_the_same_name_and_size_is_answered_anew(deixis_cli, later):
    size = save_ships("2023/port.tif", 1).stat().st_size
    count_in("2023/port.tif")
    deixis_cli(*BATCH)
    assert save_ships(later, 3).stat().st_size == size
    count_in(later)
    assert "has changed for a" in deixis_cli(*BATCH).err
    assert load("out/a/result.json")["answer"] == load("out/records/a.json")["answer"] == 3


def test_a_changed_true_mask_is_scored_anew(deixis_cli, port, tmp_path):
    scored_rows(tmp_path, [0])
    assert deixis_cli(*EVAL).json["miou"] == 100
    save_mask(tmp_path / "0.png", mask_of([SHIPS[1]]))
    assert deixis_cli(*EVAL).json["miou"] == 0


def test_a_changed_world_file_is_an_input_too(deixis_cli, port):
    save_lines("q.jsonl", [{"id": "a", "image": "port.png", "text": "the leftmost ship"}])
    for east in (1000, 2000):
        Path("port.pgw").write_text(f"1\n0\n0\n-1\n{east}\n0\n")
        told = deixis_cli(*BATCH).err
    assert "has changed for a" in told


def test_a_changed_class_raster_in_a_folder_redoes_only_its_image(deixis_cli, port, tmp_path):
    shutil.copy(port, "other.png")
    save_lines("q.jsonl", [{"id": n, "image": f"{n}.png", "text": "how many lakes?"} for n in ("port", "other")])
    for lakes in (1, 2):
        save_mask(tmp_path / "classes/port.png", mask_of(SHIPS[:lakes]))
        save_mask(tmp_path / "classes/other.png", mask_of(SHIPS))
        told = deixis_cli(*BATCH, "--land-cover", "classes", "--legend", "255=lake").err
    assert "has changed for port, so" in told
    assert load("out/port/result.json")["answer"] == 2


def test_a_changed_source_of_a_vrt_is_an_input_too(tmp_path):
    from deixis.agent.options import Setup
    from deixis.batch.folder.inputs import Inputs
    from deixis.batch.samples import Sample

    source = '<SimpleSource><SourceFilename relativeToVRT="1">tiles/a.tif</SourceFilename></SimpleSource>'
    band = f'<VRTRasterBand dataType="Byte" band="1">{source}</VRTRasterBand>'
    Path("all.vrt").write_text(f'<VRTDataset rasterXSize="320" rasterYSize="200">{band}</VRTDataset>')
    fingerprints = []
    for ships in (1, 2, 1):
        save_ships("tiles/a.tif", ships)
        fingerprints.append(Inputs(Setup(Config())).fingerprint(Sample("a", tmp_path / "all.vrt", "ships")))
    assert fingerprints[0] == fingerprints[2] != fingerprints[1]


def test_new_weights_in_a_models_folder_are_an_input_too(deixis_cli, port):
    count_in("port.png")
    Path("mine").mkdir()
    for weights in (b"old", b"new"):
        Path("mine/model.safetensors").write_bytes(weights)
        told = deixis_cli(*BATCH, "--detector", "mine").err
    assert "has changed for a" in told


def test_an_image_that_was_away_has_its_answer_again(deixis_cli, models):
    save_ships("2023/port.tif", 2)
    count_in("2023/port.tif")
    deixis_cli(*BATCH)
    Path("2023").rename("away")
    assert deixis_cli(*BATCH).status == 2
    assert not Path("out/a/result.json").exists()
    Path("away").rename("2023")
    looks = models["detector"].looks
    assert (deixis_cli(*BATCH).status, load("out/a/result.json")["answer"], models["detector"].looks) == (0, 2, looks)


@pytest.mark.parametrize("with_ids", [True, False])
def test_deleted_rows_count_nowhere(deixis_cli, port, tmp_path, with_ids):
    for numbers in ([1, 3, 5, 0, 2, 4], [0, 2, 4]):
        scored_rows(tmp_path, numbers, **({} if with_ids else {"id": None}))
        summary = deixis_cli(*EVAL, "--out", "out").json
    assert (summary["n"], summary["miou"]) == (3, 100)
    assert deixis_cli("report", "out", "--json").json == deixis_cli("trace", "out", "--json").json == summary
    assert len(load("out/predictions.json")) == 3


def test_a_changed_sample_of_another_shard_no_longer_counts(deixis_cli):
    for name in "ab":
        save_ships(f"tiles/{name}.tif", 1)
    command = ("batch", "tiles", "--text", "how many ships?", "--out", "out", "--traces", "none", "--json")
    deixis_cli(*command)
    save_ships("tiles/b.tif", 2)
    summary = deixis_cli(*command, "--shard", "1/2").json
    assert (summary["n"], summary["complete"]) == (1, False)


def test_shards_of_different_images_are_not_merged(deixis_cli):
    count_in("tiles/a.tif")
    for ships in (1, 2):
        save_ships("tiles/a.tif", ships)
        deixis_cli("batch", "q.jsonl", "--out", ships, "--traces", "none")
    assert "different runs" in deixis_cli("merge", "1", "2", "--out", "whole").error


def test_a_mended_sample_leaves_no_old_failure(deixis_cli, port, tmp_path):
    scored_rows(tmp_path, [0], image="late.png")
    command = ("eval", "queries", "--root", "q.jsonl", "--out", "out", "--traces", "failures")
    deixis_cli(*command)
    assert Path("out/0/trace.json").exists()
    shutil.copy(port, "late.png")
    deixis_cli(*command)
    assert not Path("out/0").exists()


@pytest.mark.parametrize(
    ("id", "image", "mask", "out"),
    [
        ("site1", "port.png", "site1/mask.png", "."),
        ("SITE1", "site1/overlay.png", "truth.png", "."),
        ("site1", "port.png", "site1/mask.png", "link"),
        ("port.png", "port.png", "truth.png", "."),
    ],
)
def test_a_run_never_writes_over_an_input(deixis_cli, port, tmp_path, id, image, mask, out):
    save_mask(tmp_path / mask, mask_of([SHIPS[1]]))
    (tmp_path / "site1").mkdir(exist_ok=True)
    Image.open(port).save(image)
    Path("link").symlink_to(tmp_path)
    rows = [{"id": "first", "image": image, "text": "the ship", "mask": mask}]
    save_lines("q.jsonl", [*rows, {"id": id, "image": "port.png", "text": "the ship", "mask": mask}])
    before = {path: path.read_bytes() for path in (Path(image), Path(mask))}
    run = deixis_cli("eval", "queries", "--root", "q.jsonl", "--out", out)
    assert (run.status, "would replace your file" in run.error) == (2, True)
    assert before == {path: path.read_bytes() for path in before}
    assert not Path("run.json").exists()


def test_a_run_never_writes_over_its_list_or_its_settings(deixis_cli, port):
    Path("answers.csv").write_text("image,text\nport.png,the bridge\n")
    assert "would replace your file answers.csv" in deixis_cli("batch", "answers.csv", "--out", ".").error
    Path("answers.csv").rename("q.csv")
    Path("settings.toml").write_text("# mine\n")
    assert deixis_cli("batch", "q.csv", "--out", ".", "--config", "settings.toml", "--traces", "none").status == 0
    assert Path("settings.toml").read_text() == "# mine\n"


def test_a_run_never_mixes_two_versions_and_keeps_the_others_answers(deixis_cli, port, tmp_path, monkeypatch):
    scored_rows(tmp_path, [0, 1, 2])
    monkeypatch.setattr(runner, "build", lambda: "0.2.0+aaaa")
    first = deixis_cli(*EVAL, "--limit", "2", "--traces", "all").json
    (folder,) = Path("runs").iterdir()
    (folder / "0/notes.txt").write_text("mine")
    mask = (folder / "0/mask.png").read_bytes()
    monkeypatch.setattr(runner, "build", lambda: "0.2.0+bbbb")
    run = deixis_cli(*EVAL)
    assert "in records/earlier/0.2.0-aaaa" in run.err
    assert list(run.json["defaults"].values()) == [3]
    assert run.json["defaults"].keys().isdisjoint(first["defaults"])
    assert deixis_cli("report", kept := folder / "records/earlier/0.2.0-aaaa", "--json").json == first
    assert (kept / "0/mask.png").read_bytes() == mask
    assert [path.name for path in (folder / "0").iterdir()] == ["notes.txt"]
    assert "Another version" not in deixis_cli(*EVAL).err


@pytest.mark.parametrize("cut_off_at", ["a.json", "run.json", ".moving"])
def test_a_move_of_another_versions_answers_that_was_cut_off_is_ended(deixis_cli, port, monkeypatch, cut_off_at):
    count_in("port.png")
    deixis_cli(*BATCH)
    monkeypatch.setattr(runner, "build", lambda: "9.0.0")

    def failing(move):
        return lambda source, target: 1 / 0 if Path(source).name == cut_off_at else move(source, target)

    with monkeypatch.context() as patch:
        for name in ("replace", "rename"):
            patch.setattr(os, name, failing(getattr(os, name)))
        assert deixis_cli(*BATCH).status == 1
    assert deixis_cli(*BATCH).status == 0
    (kept,) = Path("out/records/earlier").iterdir()
    assert load(kept / "a/result.json")["answer"] == load(kept / "records/a.json")["answer"] == 3


def test_shards_of_two_versions_are_not_merged(deixis_cli, port, monkeypatch):
    count_in("port.png")
    deixis_cli(*BATCH, "--out", "1")
    monkeypatch.setattr(runner, "build", lambda: "9.0.0")
    deixis_cli(*BATCH, "--out", "2")
    assert "the version of Deixis" in deixis_cli("merge", "1", "2", "--out", "whole").error


def test_a_constant_that_was_chosen_must_stay(deixis_cli, port, tmp_path):
    scored_rows(tmp_path, [0])
    Path("s.toml").write_text("[selection]\nsharpness = 7")
    deixis_cli(*EVAL, "--out", "out", "--config", "s.toml")
    assert "selection.sharpness = 7.0, not" in deixis_cli(*EVAL, "--out", "out").error
