"""Settings that a release stored open in this one."""

from deixis.config import load_config
from deixis.config.settings import SETTINGS
from deixis.migrations import settings
from deixis.migrations.settings import CHANGES, LONG_RETIRED, RELEASED, KeyChange, migrated


def test_every_change_leads_from_a_released_key_to_a_present_one():
    assert [each for each in CHANGES if each.old not in RELEASED or each.new not in SETTINGS] == []


def test_no_retired_name_is_used_again():
    assert SETTINGS.keys().isdisjoint(LONG_RETIRED)


def test_a_released_key_is_renamed_or_retired_and_a_misspelt_one_is_left_to_be_refused(monkeypatch):
    monkeypatch.setattr(settings, "CHANGES", [KeyChange("objects.hot", "prompts.share")])
    stored = {"objects": {"hot": 0.7, "crowd": 12}, "text": {"side": 512, "sidde": 1}}
    assert migrated(stored, {"prompts.share", "text.side"}) == (
        {"prompts": {"share": 0.7}, "text": {"side": 512, "sidde": 1}},
        ["objects.crowd"],
    )
    assert stored["objects"] == {"hot": 0.7, "crowd": 12}


def test_whoever_turned_verification_off_gets_no_review():
    def now(**agent):
        return migrated({"agent": agent}, {"agent.review"})

    assert now(verify="off") == ({"agent": {"review": 0}}, [])
    assert now(verify="off", review=2) == ({"agent": {"review": 2}}, [])
    assert now(verify="choice") == ({}, ["agent.verify"])


def test_the_first_releases_names_for_models_are_read():
    config = load_config({"detector": "proposals", "proposals": {"scorer": "clip"}})
    assert (config.detector, config.scorer) == ("text", "clip")
