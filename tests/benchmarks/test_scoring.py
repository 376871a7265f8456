import csv

import pytest
from pycocotools import mask as coco

from tests.batch.runs import five_queries
from tests.helpers import SHIPS, load, mask_of, save_lines, save_mask


@pytest.fixture
def queries(port, tmp_path):
    return five_queries(tmp_path)


def test_a_summary_by_hand(deixis_cli, models, queries):
    summary = deixis_cli(*queries, "--json", "--selectors", "confidence,geoselect,fields").json
    assert (summary["n"], summary["n_scored"], summary["miou"]) == (5, 4, 100 * (1 + 0.4) / 4)
    assert summary["oiou"] == round(100 * (800 + 640) / (800 + 1600 + 2400 + 100), 2)
    assert summary["precision"]["0.5"] == 25
    assert summary["failure_stages"] == {"detect": 2, "select": 1}
    assert summary["rungs"] == {"none": 40, "program": 60}
    assert summary["abstentions"] == {"absent": {"n": 1, "not_found": 100}, "present": {"n": 4, "not_found": 25}}
    assert summary["selectors"]["oracle"]["miou"] == 60
    assert summary["selectors"]["geoselect"]["miou"] == 35


def test_the_oracle_is_never_below_the_answer(deixis_cli, models, port, tmp_path):
    """One stray pixel stretches the truth's box, so that the box that fits it best is another ship's."""
    save_mask(tmp_path / "truth.png", mask_of([SHIPS[0], [179, 169, 180, 170]]))
    save_lines("q.jsonl", [{"image": "port.png", "text": "the leftmost ship", "mask": "truth.png"}])
    summary = deixis_cli("eval", "queries", "--root", "q.jsonl", "--traces", "none", "--json").json
    assert summary["selectors"]["oracle"]["miou"] == summary["miou"] > 99


def test_a_report_needs_only_the_records(deixis_cli, models, queries, port, tmp_path):
    queries[-1].write_text(queries[-1].read_text().replace('"id"', '"kind": "=1+1", "id"'))
    deixis_cli(*queries, "--out", "a")
    deixis_cli(*queries, "--out", "b", "--program", 'select("bridge")')
    port.unlink()
    assert deixis_cli("report", "a").status == 0
    rows = list(csv.reader((tmp_path / "a/report.csv").open()))
    assert rows[1][:3] == ["Deixis", "4", "35.0"]
    assert not [cell for row in rows for cell in row if cell.startswith("=")]
    assert "| Deixis | 4 | 35.0 |" in (tmp_path / "a/report.md").read_text()
    assert "<svg" in (tmp_path / "a/report.svg").read_text()
    assert (coco.decode(load("a/predictions.json")[0]["segmentation"]) == mask_of([SHIPS[0]])).all()
    compared = deixis_cli("report", "a", "--against", "b", "--json").json
    assert (compared["difference"], compared["better"], compared["worse"]) == (25, 1, 0)
    assert "the leftmost ship" in deixis_cli("trace", "a").out
