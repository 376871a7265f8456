"""Each option is declared once, and every way in has it."""

import inspect
from pathlib import Path

import numpy as np
import pytest
import typer

import deixis
from deixis import notices
from deixis.agent.options import Setup
from deixis.cli.commands import app
from deixis.config.options import OPTIONS, as_control
from deixis.notices import Notice, Option


def test_the_commands_and_python_have_every_option():
    command = typer.main.get_command(app)
    flags = {row.flag for row in OPTIONS.values() if not row.offer.python_only}
    for each in (command, *map(command.commands.get, ("batch", "eval", "serve", "mcp", "check"))):
        assert flags <= {name for parameter in each.params for name in parameter.opts}
    assert {"--layer", "--column", "--no-cache", "--base-url", "--review"} <= flags and "--judge" not in flags
    assert set(OPTIONS) <= set(inspect.signature(deixis.segment).parameters)


def test_text_and_python_values_give_the_same_setup():
    text = {"bands": "4, 1,2", "gsd": "0.5", "bbox": "0,0,9.5,9", "view": "Ground", "review": "0", "legend": "1=water"}
    python = {"bands": np.array([4, 1, 2]), "gsd": np.float32(0.5), "bbox": (0, 0, 9.5, 9), "view": "ground"}
    one = Setup.of(**text, land_cover="c.tif", columns=["n = how many cars?", "r=zoning = 'R1'"], verdicts=["a"])
    other = Setup.of(
        **python, review=np.int64(0), legend={1: "water"}, land_cover=Path("c.tif"), verdicts=Path("a"),
        columns={"n": "how many cars?", "r": "zoning = 'R1'"},
    )  # fmt: skip
    assert one == other
    assert (one.config.agent.review, one.config.bands, one.verdicts) == (0, (4, 1, 2), (Path("a"),))
    assert one.columns == {"n": "how many cars?", "r": "zoning = 'R1'"}


def test_an_option_overrides_the_settings_only_where_it_is_given():
    settings = {"cache": False, "agent": {"review": 3, "steps": 5}}
    config = Setup.of(config=settings, review=None, sample=4, no_cache=False, no_outlines=True).config
    assert (config.agent.review, config.agent.steps, config.agent.sample) == (3, 5, 4)
    assert (config.cache, config.outlines) == (False, False)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"review": -1}, "review=: Input should be greater than or equal to 0"),
        ({"review": True}, "review= cannot be of type bool"),
        ({"gsd": float("nan")}, "gsd="),
        ({"bands": "red"}, "bands=.*such as 4,1,2"),
        ({"columns": ["how many cars?"]}, "columns=: each needs a name and a question"),
        ({"columns": {"n": "a", "N ": "b"}}, 'two are called "n"'),
        ({"judge": "me"}, "judge=.*a function"),
        ({"vlm": 5}, "vlm= cannot be of type int.*an object with ask"),
        ({"legend": "1=water"}, "legend= needs land_cover="),
        ({"land_cover": "m\udce9.tif"}, "land_cover.*not UTF-8; rename it"),
        ({"verdict": "a"}, "did you mean verdicts"),
    ],
    ids=ascii,
)
def test_python_is_told_of_a_bad_option_by_its_keyword(options, said):
    with pytest.raises(deixis.InputError, match=said):
        deixis.open("none.png", **options)


def test_the_app_names_a_control_or_else_the_servers_option():
    with notices.wording(as_control):
        assert Notice(Option("gsd"), ", ", Option("vlm")) == '"Scale", the server\'s --vlm option'
