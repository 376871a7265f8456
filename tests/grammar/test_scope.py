"""What "or", a rank and "each other" apply to, in questions about an image with no layers."""

import pytest

from deixis import grammar
from deixis.program.text import parse

SHIP, HOUSE, IN_HARBOR = 'select("ship")', 'select("house")', 'inside, select("harbor")'


@pytest.mark.parametrize(
    ("text", "program"),
    [
        (
            "how many ships are in the harbor or near the bridge",
            f'count(or(relate({SHIP}, {IN_HARBOR}), relate({SHIP}, near, select("bridge"))))',
        ),
        ("ships on the left or on the right", f"all(or(at({SHIP}, left), at({SHIP}, right)))"),
        ("how many of the 3 largest ships are white", f"count(is(first({SHIP}, 3, largest), white))"),
        ("are all the ships white", f"compare(count(and({SHIP}, not(is({SHIP}, white)))), at_most, 0)"),
        (
            "how many houses have no pool but a car",
            f'count(relate(and({HOUSE}, not(relate({HOUSE}, has, select("pool")))), has, select("car")))',
        ),
        ("the 3 largest white ships", f"first(is({SHIP}, white), 3, largest)"),
        ("are any of the 3 largest ships in the harbor", f"exists(relate(first({SHIP}, 3, largest), {IN_HARBOR}))"),
        ("the harbor with the second most ships", f'ranked(select("harbor"), 2, highest, count_of({SHIP}, belongs))'),
    ],
)
def test_each_word_has_its_scope(text, program):
    reading = grammar.read(text)
    assert (reading.program, reading.refusal) == (parse(program), None)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("how many cars are left of or above the building", "or"),
        ("how many cars are not red or white", "or"),
        ("are both ships white", "both"),
        ("how many ships overlap each other", "each other"),
    ],
)
def test_a_word_that_would_be_misread_is_refused(text, word):
    assert f'"{word}"' in str(grammar.read(text).refusal)
