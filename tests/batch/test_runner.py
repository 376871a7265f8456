import contextlib
import signal

import pytest

import deixis
from deixis.batch.folder import records
from tests.batch.runs import figures, five_queries, many_lakes, recorded, start
from tests.helpers import BRIDGE, load, save_lines, wait_for


@pytest.fixture
def queries(port, tmp_path):
    return five_queries(tmp_path)


@pytest.fixture
def long_run(tmp_path):
    return many_lakes(tmp_path)


def test_a_sample_that_fails_scores_zero_and_only_it_is_redone(deixis_cli, models, queries, port, tmp_path):
    text = queries[-1].read_text()
    queries[-1].write_text(text.replace("port.png", "late.png", 1))
    summary = deixis_cli(*queries, "--out", "out", "--json").json
    assert (summary["n_scored"], summary["failed"], summary["miou"]) == (4, 1, 10)
    (tmp_path / "late.png").write_bytes(port.read_bytes())
    looks = models["detector"].looks
    assert deixis_cli(*queries, "--out", "out", "--json").json["miou"] == 35
    assert models["detector"].looks == looks + 1


def test_other_settings_in_the_same_folder_are_refused(deixis_cli, models, queries):
    deixis_cli(*queries, "--out", "out")
    assert "always_answer" in deixis_cli(*queries, "--out", "out", "--always-answer").error
    assert deixis_cli(*queries, "--out", "out", "--no-cache").status == 0
    assert {"deixis", "torch"} <= set(load("out/run.json")["versions"])


def test_a_dead_model_stops_the_run_early(deixis_cli, models, queries):
    def dead(*_):
        raise deixis.ModelError("It is down.")

    models["detector"].detect = dead
    run = deixis_cli(*queries, "--out", "out")
    assert (run.status, load("out/summary.json")["n"]) == (1, 3)
    assert "It is down." in run.error


@pytest.mark.parametrize(("traces", "kept"), [("all", "01234"), ("failures", "123"), ("none", "")])
def test_traces_are_kept_as_asked(deixis_cli, models, queries, tmp_path, traces, kept):
    deixis_cli(*queries, "--out", "out", "--traces", traces)
    assert "".join(sorted(path.parent.name for path in tmp_path.glob("out/*/trace.json"))) == kept


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_to_the_same_summary(deixis_cli, long_run, stop):
    deixis_cli(*long_run, "--out", "whole", "--traces", "none")
    with start(*long_run, "--out", "broken") as process:
        wait_for(lambda: len(recorded("broken")) >= 5)
        process.send_signal(stop)
    before = recorded("broken")
    assert len(before) < 60
    assert deixis_cli(*long_run, "--out", "broken", "--traces", "none").status == 0
    assert figures("broken") == figures("whole")
    assert figures("whole")["miou"] == 66.67
    assert before.items() <= recorded("broken").items()


@pytest.mark.parametrize("becomes", [None, ValueError])
def test_a_ctrl_c_that_a_library_swallows_still_stops_the_run(deixis_cli, models, queries, becomes):
    detect, handler = models["detector"].detect, signal.signal(signal.SIGINT, signal.default_int_handler)

    def swallowing(picture, labels, effort):
        if "bridge" in labels:
            with contextlib.suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
            if becomes:
                raise becomes
        return detect(picture, labels, effort)

    models["detector"].detect = swallowing
    run = deixis_cli(*queries, "--out", "out", "--traces", "none")
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler
    assert (run.status, "The same command resumes" in run.err) == (130, True)
    assert [path.name for path in recorded("out")] == ["0.json"]


def test_a_full_disk_stops_the_run_and_it_resumes(deixis_cli, models, queries, monkeypatch):
    write = records.write_whole

    def filling(path, content):
        if path.name == "2.json":
            raise OSError(28, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(records, "write_whole", filling)
        assert "No space left" in deixis_cli(*queries, "--out", "out").error
    assert deixis_cli(*queries, "--out", "out", "--json").json["miou"] == 35


def test_merged_shards_equal_one_run(deixis_cli, long_run):
    short = [*long_run, "--limit", "10", "--traces", "none"]
    deixis_cli(*short, "--out", "whole")
    for shard in "123":
        assert not deixis_cli(*short, "--shard", f"{shard}/3", "--out", shard, "--json").json["complete"]
    deixis_cli("merge", "1", "2", "3", "--out", "merged")
    assert figures("merged") == figures("whole")


def test_a_batchs_ids_stay_inside_its_folder(deixis_cli, models, port, tmp_path):
    ids = ["../up", "/abs", "..", "records", "run.json", "a\\b", "x" * 400, "plain"]
    save_lines("q.jsonl", [{"id": id, "image": "port.png", "text": "the bridge"} for id in ids])
    assert deixis_cli("batch", "q.jsonl", "--out", "deep/out").status == 0
    assert len(list(tmp_path.rglob("result.json"))) == len(list(tmp_path.glob("deep/out/*/result.json"))) == len(ids)
    assert load("deep/out/plain/result.json")["objects"][0]["xyxy"] == BRIDGE
    assert models["segmenter"].encodings == 1
