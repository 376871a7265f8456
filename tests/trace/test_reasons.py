"""The reason that a trace gives is the one that decided."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import deixis
from deixis.config import Selection
from deixis.outputs.result import finished
from deixis.program import tree
from deixis.selection.reasons.accounts import Accounts
from deixis.selection.reasons.deciding import reasons_for
from deixis.selection.reasons.ruler import Ruler
from deixis.selection.scene import Scene
from deixis.selection.search import choose
from deixis.trace.sentences.opening import opening
from deixis.trace.sentences.why import why
from tests.helpers import ROOT

PARK, OBJECTS, PLOTS = (
    ROOT / "examples" / name for name in ("drawn_park.tif", "drawn_park.geojson", "park_plots.geojson")
)
SIZE = (600, 400)


def asked(text, **options):
    """The page's opening sentence, the deciding table's rows and the result."""
    result = deixis.segment(
        PARK, text, device="cpu", **(options if "boxes" in options else {"layers": OBJECTS, **options})
    )
    sentence, step = opening(finished(result).trace)
    table = step.nodes[step.decider].standings if getattr(step, "nodes", None) else None
    return sentence, table, result


@pytest.fixture
def first_plot(tmp_path):
    plots = json.loads(PLOTS.read_text())
    (tmp_path / "plot.geojson").write_text(json.dumps(plots | {"features": plots["features"][:1]}))
    return tmp_path / "plot.geojson"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "the car to the right of the red car",
            "nearest on that side: its distance from the red car .* 16.5 m, against 33 m",
        ),
        ("the tennis court left of the swimming pool", "distance from the swimming pool .* 58.3 m, against 76.79 m"),
        ("the middle tennis court", "imbalance .* is 1, against 3"),
        ("the car on the left", "left edge is 114.3 m, against 125.3 m"),
        ("the purple car", "^None of the 4 cars is purple"),
        ("the car that is not white", "^Of 4 cars, 2 are not white. Chose the most prominent"),
    ],
)
def test_the_winner_comes_first_by_what_decided(models, text, said):
    sentence, table, result = asked(text)
    assert re.search(said, sentence)
    assert [row.rank for row in table.rows[:2]] == [1, 2]
    assert table.rows[0].id == next(step["chosen"] for step in result.trace if step["kind"] == "segment")[0]
    assert any("purple" in warning for warning in result.warnings) == ("purple" in text)
    assert len(table.anchors) == (" of the " in text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("the third white car from the left", "no third white car from the left: of 4 cars, only 2 are white"),
        ("the leftmost and the rightmost tennis court", "left edge is 32.5 m.*right edge is 104 m"),
        ("are there more cars than tennis courts?", "number of cars is 4, and the number of tennis courts is 4"),
        ("the topmost tennis court", "4 tie for first from the top: .* is 43.62 m,"),
        ("the largest tennis court", "4 tie for largest"),
    ],
)
def test_the_sentence_is_about_the_whole_phrase(models, text, said):
    sentence, _, result = asked(text)
    assert re.search(said, sentence)
    assert any("a tie" in warning for warning in result.warnings) == (" tie " in said)


def test_two_ways_of_measuring_a_distance_have_two_names(models):
    nearest, within = (
        asked(text, boxes=OBJECTS, no_outlines=True)[1].quantity
        for text in ("the car nearest the swimming pool", "the cars within 50 m of the swimming pool")
    )
    assert ("centre to centre" in nearest, "edge to edge" in within) == (True, True)


def test_what_lies_outside_the_area_of_interest_is_said_to(models, first_plot):
    assert asked("how many cars are there?", aoi=first_plot)[0].endswith("area of interest. 4 cars lie outside it.")
    assert asked("all tennis courts", aoi=first_plot)[0].endswith("2 tennis courts lie outside the area of interest.")
    assert "Of those, 2 reach into the area" in asked("what is the area of the tennis courts?", aoi=first_plot)[0]


def test_a_choice_in_each_zone_has_the_reason_and_the_doubts_of_that_zone(models, first_plot):
    sentence, table, _ = asked("the leftmost tennis court", zones=PLOTS)
    assert re.search("in each zone on its own, and 2 of the 3 have an answer.* of 2 tennis courts, chose", sentence)
    assert [(row.zone, row.rank) for row in table.rows] == [(0, 1), (0, 2), (1, 1), (1, 2)]
    assert asked("the rightmost tennis court", zones=first_plot)[0].startswith("In the zone, of 2 tennis courts")
    assert asked("the leftmost car", zones=first_plot)[0] == "The zone holds no such object."
    (warning,) = asked("the largest tennis court", zones=PLOTS)[2].warnings
    assert warning.startswith("In 2 zones: It is a tie: 2 objects")


def test_a_doubtful_find_is_no_tie(models):
    boxes = [{"label": "car", "xyxy": [x, 50, x + 20, 80], "score": s} for x, s in ((20, 0.42), (100, 0.9), (200, 1))]
    sentence, _, result = asked("the leftmost car", boxes=boxes, no_outlines=True)
    for text in (sentence, *result.warnings):
        assert "doubtful find, with a score of 0.42" in text
    assert len(result.warnings) == 1


def nouns(*names):
    return st.builds(tree.Select, noun=st.sampled_from(names))


def conditions(inner, anchors):
    return st.one_of(
        st.builds(tree.At, of=inner, place=st.sampled_from([*tree.DIRECTIONS, "center", "edge", "corner", "front"])),
        st.builds(tree.Is, of=inner, attribute=st.sampled_from(["red", "white", "large", "small", "long"])),
        st.builds(tree.Relate, of=inner, relation=st.sampled_from(tree.Relation.__args__), anchor=anchors),
        st.builds(tree.Between, of=inner, anchor=anchors, other=anchors),
        st.builds(tree.Across, of=inner, anchor=anchors),
        st.builds(tree.Tally, of=inner, relation=st.just("near"), anchor=anchors, bound=st.just("most")),
        st.builds(tree.Band, of=inner, side=st.just("left"), start=st.just(0.2), stop=st.just(0.8)),
    )


anchors = nouns("bridge", "ship") | st.builds(tree.Is, of=nouns("ship"), attribute=st.just("red"))
ships = nouns("ship")
sets = st.recursive(
    ships,
    lambda inner: (
        conditions(inner, anchors)
        | st.builds(tree.Or, of=inner, other=nouns("bridge"))
        | st.builds(tree.And, of=inner, other=st.builds(tree.Not, of=conditions(ships, anchors)))
    ),
    max_leaves=3,
)
plain_orders = st.sampled_from([order for order in tree.Order.__args__ if order not in ("nearest", "farthest")])
anchored_orders = st.sampled_from(["nearest", "farthest", "left", "top_right"])
orders = st.builds(tree.Nth, of=sets, n=st.integers(1, 3), order=plain_orders) | st.builds(
    tree.Nth, of=sets, n=st.integers(1, 2), order=anchored_orders, anchor=anchors
)
programs = st.one_of(
    conditions(sets, anchors),
    sets,
    orders,
    conditions(orders, anchors),
    st.builds(tree.All, of=sets),
    st.builds(tree.Take, of=sets, n=st.integers(1, 3)),
    st.builds(tree.First, of=sets, n=st.integers(1, 3), order=plain_orders),
)


def random_scene(seed):
    """Half of the scenes lie on a grid, which makes ties, with noise as small as that of stored coordinates."""
    rng = np.random.default_rng(seed)
    corners, extents = rng.uniform(0, 0.8, (9, 2)) * SIZE, rng.uniform(10, 70, (9, 2))
    if seed % 2:
        corners, extents = (corners / 80).round() * 80 + rng.normal(0, 1e-4, (9, 2)), (extents / 40).round() * 20 + 20
    scores, colours = np.where(rng.random(9) < 0.6, 1, rng.uniform(0.3, 1, 9)), rng.choice(["red", "white", "blue"], 9)
    named = {noun: {noun: 1.0} for noun in ("ship", "bridge")}
    scene = Scene.build(
        np.hstack([corners, corners + extents]), scores, ["ship"] * 7 + ["bridge"] * 2, SIZE, named, Selection()
    )
    return Scene(
        **vars(scene) | {"looks": lambda word, id: float(colours[id] == word) if word in tree.COLOURS else None}
    )


@settings(max_examples=300)
@given(programs, st.integers(0, 10**6))
def test_the_stated_quantity_puts_the_chosen_ahead(program, seed):
    scene = random_scene(seed)
    choice = choose(program, scene)
    ruler = Ruler(None, np.array([0, 0, *SIZE]), lambda ids: np.full(len(ids), None), lambda id, dimension: np.nan)
    reasons = reasons_for(choice, Accounts(scene, ruler))
    sentence = why(reasons, choice, scene)
    assert {int(scene.source[at]) for reason in reasons for at in reason.chosen} == set(choice.chosen)
    assert not re.search(r"model|second look|\bnan\b|\binf\b|<anchor>", sentence)
    assert not re.search(r" is (\S+(?: px²?| times)?), against \1 for the (runner-up|next)", sentence)
    for reason in reasons:
        node, ranks, quantity = reason.account.applied.node, reason.account.ranks, reason.quantity
        assert node in tree.walk(program)
        if not reason.chosen:
            continue
        last, places = reason.chosen[-1], sorted(ranks[list(reason.chosen)])
        tied = np.sum(ranks == ranks[last]) > 1
        if reason.kind == "order" and isinstance(node, tree.Nth):
            assert ranks[last] == node.n or (tied and "tie" in sentence)
        elif reason.kind != "conditions":
            assert places[0] == 1
        if reason.kind in ("fit", "prominence", "order") and reason.rival is not None and not tied:
            lead = quantity.values[last] - quantity.values[reason.rival]
            assert lead > 0 if quantity.more else lead < 0
            assert quantity.name in sentence
        if reason.kind in ("fit", "prominence") and not tree.is_group(program):
            assert scene.source[reason.rival] == choice.ranking[1][0]
        if reason.kind == "conditions" and reason.rival is not None:
            kept = quantity.values[list(reason.chosen)]
            assert not kept.min() <= quantity.values[reason.rival] <= kept.max()
