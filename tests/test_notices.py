"""A notice is worded for the way in, and keeps folders off pages."""

import pickle
from pathlib import Path

import pytest

from deixis import notices
from deixis.errors import InputError, described, quoted
from deixis.notices import Notice, Option


@pytest.mark.parametrize(
    ("option", "flag", "keyword"),
    [
        (Option("land_cover"), "--land-cover", "land_cover="),
        (Option("layers"), "--layer", "layers="),
        (Option("view", "ground"), "--view ground", 'view="ground"'),
    ],
)
def test_an_option_is_named_as_the_way_in_has_it(option, flag, keyword):
    advice = Notice("give ", option)
    assert advice == f"give {flag}"
    with notices.wording(notices.as_keyword), notices.collecting([]) as told:
        notices.warn("Please ", advice, ".")
        assert str(InputError(advice)) == f"give {keyword}"
    assert told == [f"Please give {keyword}."]


def test_the_users_own_text_is_never_reworded():
    with notices.wording(lambda option: "the Scale box"):
        assert Notice('"--gsd {x} /a/b" needs ', Option("gsd")) == '"--gsd {x} /a/b" needs the Scale box'


def test_only_the_log_and_an_errors_message_give_folders(caplog):
    path = Path("/home/my maps/roads.shp")
    with notices.collecting([]) as told:
        notices.warn(path, " is odd.")
    assert told == ["roads.shp is odd."] and caplog.messages == [f"{path} is odd."]
    error = InputError("Cannot read ", path, ": ", quoted(ValueError(f"'{path}' lacks /srv/gis/roads.shx, see a/b")))
    assert str(error).count("/home/my maps/") == 2
    assert described(error) == "Cannot read roads.shp: 'roads.shp' lacks roads.shx, see a/b"
    assert described(KeyError("http://127.0.0.1/v1/x")) == "KeyError: 'http://127.0.0.1/v1/x'"


def test_an_error_keeps_its_parts_between_processes():
    error = pickle.loads(pickle.dumps(InputError(Path("/a/b.tif"), " needs ", Option("gsd"))))
    with notices.wording(notices.as_keyword):
        assert (str(error), Notice(error.notice)) == ("/a/b.tif needs --gsd", "b.tif needs gsd=")
