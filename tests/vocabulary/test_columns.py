import pytest

from deixis.program.catalogue import ColumnFacts
from deixis.vocabulary.adjectives import describing_words
from deixis.vocabulary.columns import columns_named, values_named

NAMES = ["YR_BLT", "AssessedValue", "landValue", "zoning", "OWNERNAME", "num_floors", "dbh_cm"]
COLUMNS = [*(ColumnFacts(name, lambda: [3, 4]) for name in NAMES), ColumnFacts("permit_expired", lambda: ["Y", "N"])]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("year built", ["YR_BLT"]),
        ("built", ["YR_BLT"]),
        ("zoned", ["zoning"]),
        ("owner name", ["OWNERNAME"]),
        ("storeys", ["num_floors"]),
        ("dbh", ["dbh_cm"]),
        ("land value", ["landValue"]),
        ("value", ["AssessedValue", "landValue"]),
        ("permit", []),
        ("market value", []),
    ],
)
def test_words_name_a_column_by_stem_abbreviation_and_parts(words, named):
    assert [column.name for column in columns_named(words.split(), COLUMNS)] == named


@pytest.mark.parametrize(
    ("typed", "named"),
    [("p 7", ["P-07"]), ("oaks", ["Oak"]), ("Mill Rd", ["Mill Road"]), ("12-3", ["12-3"]), ("a+", ["A+"]), ("123", [])],
)
def test_a_value_is_found_however_it_is_spelt(typed, named):
    column = ColumnFacts("any", lambda: ["P-07", "P-70", "Oak", "Mill Road", "1-23", "12-3", "A", "A+"])
    assert values_named(typed, column) == named


@pytest.mark.parametrize(
    ("noun", "words"),
    [("dead tree", ["dead"]), ("old damaged roof", ["old", "damaged"]), ("cargo ship", []), ("running track", [])],
)
def test_describing_words_are_told_from_nouns(noun, words):
    assert describing_words(noun) == words
