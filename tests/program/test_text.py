import json

import pytest

from deixis.grammar.origins import origins
from deixis.program.load import load_program
from deixis.program.text import ProgramError, show
from deixis.tools import compile as compiling


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("", "starts with an operator"),
        ('selct("ship")', "did you mean select"),
        ('at(select("ship"), left', "close every bracket"),
        ('at(select("ship"))', "write at\\(of, place\\)"),
        ('at("ship", left)', "should be a set"),
        ('at(select("ship"), leftish)', "'left'"),
        ('nth(select("ship"), 0, left)', "greater than or equal to 1"),
        ('nth(select("ship"), 1, nearest)', "needs an anchor"),
        ('not(select("ship"))', "names no object"),
        ('all(count(select("ship")))', "should be a set"),
        ('compare(select("ship"), over, 2)', "should be an amount"),
        ('more(count(select("a")), area(select("b"), ha))', "one kind and unit"),
        ('within(select("a"), nan, select("b"))', "metres"),
        ("all(" * 2000 + 'select("a")' + ")" * 2000, "nests deeper"),
        ("x" * 20_000, "shorten"),
        ('{"op": "select"', "not valid JSON"),
        ('{"op": "argmax", "axis": "X"}', 'needs "child"'),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_program_is_told_what_to_change(text, advice):
    with pytest.raises(ProgramError, match=advice):
        load_program(text)


def test_geoselect_json_counts_from_zero():
    theirs = {"op": "nth", "n": 1, "axis": "X", "child": {"op": "select", "type": "ship"}}
    assert show(load_program(json.dumps(theirs))) == 'nth(select("ship"), 2, left)'


def test_geoselect_showcase_programs_load(shared):
    rows = map(json.loads, (shared / "showcase/programs.jsonl").read_text().splitlines())
    programs = [load_program(json.dumps(row["program"])) for row in rows if row["program"]]
    assert len(programs) > 40


def test_each_operator_is_tied_to_its_words():
    program = load_program('nth(relate(select("car"), left, at(select("house"), top)), 2, right)')
    tied = origins("The 2nd rightmost car left of the upper house", program)
    assert [(word, node) for word, node in tied if node is not None] == [
        ("2nd", 0), ("rightmost", 0), ("car", 2), ("left", 1), ("upper", 3), ("house", 4),
    ]  # fmt: skip


def test_the_prompts_examples_are_not_in_the_evaluation_data(shared):
    texts = set()
    for path in shared.glob("*/*.jsonl"):
        texts |= {json.loads(line)["text"].lower().strip(" .?") for line in path.read_text().splitlines()}
    assert len(texts) > 5000
    assert not texts & {text.lower().strip(" .?") for text, _ in compiling.examples()}
