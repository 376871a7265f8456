"""The manual's commands run, its links lead somewhere, and its tables are complete."""

import re
import shlex
import shutil

import pytest

from deixis.program.tree import OPERATORS
from docs.tables import with_tables
from tests.helpers import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
}


def commands_of(page):
    """A block that is fenced as `sh` runs in a checkout. One fenced as `console` needs the reader's own files."""
    blocks = re.findall(r"^```sh\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)
    return [words for line in "".join(blocks).replace("\\\n", " ").splitlines() if (words := shlex.split(line, True))]


@pytest.mark.models
@pytest.mark.parametrize("page", sorted(filter(commands_of, PAGES)))
def test_the_commands_of_a_page_run(page, deixis_cli):
    shutil.copytree(ROOT / "examples", "examples")
    for program, *arguments in commands_of(page):
        assert program == "deixis"
        done = deixis_cli(*arguments)
        assert done.status == 0, done.err
        assert "not_found" not in done.out or arguments[0] in ("eval", "report", "merge", "batch")


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", PAGES[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES))
def test_the_links_of_a_page_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = ((ROOT / page).parent / target if target else ROOT / page).resolve()
        assert path.exists(), target
        assert not anchor or anchor in anchors_of(path.relative_to(ROOT).as_posix()), f"{target}#{anchor}"


def test_the_tables_of_options_and_settings_are_current():
    assert with_tables(PAGES["docs/usage.md"]) == PAGES["docs/usage.md"], "run python docs/tables.py"


def test_every_operator_is_listed():
    assert [name for name in OPERATORS if f"`{name}(" not in PAGES["docs/language.md"]] == []
