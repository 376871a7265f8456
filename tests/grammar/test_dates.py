import pytest

from deixis.grammar import Unhonoured
from deixis.grammar.dates import read_dated
from deixis.program.catalogue import ColumnFacts, LayerFacts
from deixis.program.text import show

NEW, REMOVED, UNCHANGED = (f'select("{state} tree")' for state in ("new", "removed", "unchanged"))
ROADS = LayerFacts("road", [ColumnFacts("name", lambda: ["New Road", "Purple"])], [], "line")


@pytest.mark.parametrize(
    ("text", "program"),
    [
        ("how many trees have been planted since the earlier image?", f"count({NEW})"),
        ("how many new trees have appeared?", f"count({NEW})"),
        ("how many trees were cut down?", f"count({REMOVED})"),
        ("how many trees are still standing?", f"count({UNCHANGED})"),
        ("how many trees didn't change?", f"count({UNCHANGED})"),
        ("have any trees been felled?", f"exists({REMOVED})"),
        ("what is the tree loss?", f"area({REMOVED}, m2)"),
        ("all new and removed trees", f"all(or({NEW}, {REMOVED}))"),
        ("all new purple trees", f"all(is({NEW}, purple))"),
        ("are there more new trees than lost trees?", f"more(count({NEW}), count({REMOVED}))"),
        ("what share of the trees are new?", f"ratio(count({NEW}), count(or({NEW}, {UNCHANGED})))"),
        ("what share of the trees were lost?", f"ratio(count({REMOVED}), count(or({REMOVED}, {UNCHANGED})))"),
        ("which garden has lost the most trees?", f'tally(select("garden"), has, all({REMOVED}), most, 0)'),
        ("the built up area", 'all(select("built up area"))'),
    ],
)
def test_everyday_forms(text, program):
    reading = read_dated(text)
    assert (show(reading.program), reading.refusal) == (program, None)


def test_a_name_of_the_users_keeps_its_words():
    program = show(read_dated("how many new trees are within 5 m of New Road?", [ROADS]).program)
    assert program == f'count(within({NEW}, 5, where(select("road"), column("name"), is, "New Road")))'


def test_a_year_is_not_passed_over_in_silence():
    assert "since 2015" in read_dated("how many trees were planted since 2015?").warnings[0]


@pytest.mark.parametrize("text", ["what has changed?", "is the largest tree new?", "what is the net change in forest?"])
def test_what_is_said_of_no_one_kind_of_thing_is_refused(text):
    with pytest.raises(Unhonoured, match="one kind of thing"):
        read_dated(text)
