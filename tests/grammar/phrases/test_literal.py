"""Words mean what they say, on any scene and for any noun."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import deixis
from deixis import grammar
from deixis.vocabulary.nouns import singular

SIZE = (1000, 1000)
NOUNS = st.sampled_from(["ship", "container", "cow", "person", "car", "building", "cup", "kiosk"])
BYSTANDERS = st.lists(st.sampled_from(["lamp", "zebra", "bridge"]), max_size=2)


@st.composite
def scenes(draw):
    """A noun, and boxes that start with its objects. No two of those have the same size or position."""
    noun, count, rng = draw(NOUNS), draw(st.integers(2, 6)), np.random.default_rng(draw(st.integers(0, 10**6)))
    xs, ys = (80 + 140 * rng.permutation(7)[:count] for _ in range(2))
    halves = draw(st.sampled_from([1, 3, 8])) * (2 + rng.permutation(6)[:count])
    boxes = [{"label": noun, "xyxy": [x - h, y - h, x + h, y + h]} for x, y, h in np.c_[xs, ys, halves].tolist()]
    return noun, boxes + [{"label": label, "xyxy": [480, 480, 520, 520]} for label in draw(BYSTANDERS)], xs, ys, halves


@given(scenes(), st.sampled_from(["tiny", "small", "large", "huge"]))
def test_size_words_are_monotone_among_peers(scene, word):
    noun, boxes, _, _, halves = scene
    order = np.argsort(halves if word in ("tiny", "small") else -halves).tolist()
    assert deixis.select(f"the {word} {noun}", boxes, SIZE) == order[:1]
    several = deixis.select(f"all {word} {noun}s", boxes, SIZE)
    assert set(several) == set(order[: len(several)])


@given(
    scenes(),
    st.integers(1, 7),
    st.sampled_from(["left", "right", "top", "bottom"]),
    st.sampled_from(["above", "ground", None]),
)
def test_orders_are_literal_for_every_noun_and_view(scene, rank, side, view):
    noun, boxes, xs, ys, _ = scene
    order = np.argsort({"left": xs, "right": -xs, "top": ys, "bottom": -ys}[side]).tolist()
    assert deixis.select(f"the {side}most {noun}", boxes, SIZE, view=view) == order[:1]
    assert deixis.select(f"the {rank}th {noun} from the {side}", boxes, SIZE, view=view) == order[rank - 1 : rank]


@given(scenes())
def test_a_tie_is_reported_as_one(scene):
    noun, boxes, _, _, halves = scene
    left, top, right, bottom = boxes[int(halves.argmin())]["xyxy"]
    twin = {"label": noun, "xyxy": [1000 - (right - left), 0, 1000, bottom - top]}
    chosen = deixis.select(f"the smallest {noun}", [*boxes, twin], SIZE)
    assert chosen.confidence <= 0.5
    assert any("a tie" in sentence for sentence in chosen.warnings)


@pytest.mark.parametrize(("word", "label"), [("trail", "train"), ("crate", "crane"), ("cart", "car"), ("shop", "ship")])
def test_a_real_word_is_never_respelt(word, label):
    assert deixis.select(f"the {word}", [{"label": label, "xyxy": [0, 0, 9, 9]}], SIZE) == []


@pytest.mark.parametrize(("text", "slip"), [("the largets ship", "largets"), ("the largest shpi", "shpi")])
def test_every_repair_is_a_warning(text, slip):
    chosen = deixis.select(text, [{"label": "ship", "xyxy": [0, 0, 9, 9]}], SIZE)
    assert chosen == [0]
    assert any(f'"{slip}" was ' in sentence for sentence in chosen.warnings)


SENTENCES = [
    "the second ship from the left", "all cars near the largest building", "the house with a pool",
    "how many ships are in the harbor ?", "the plane between the hangar and the tower", "cars in the top row",
    "what is the area of the smallest pool ?", "find the crane . which ship is nearest to it ?",
]  # fmt: skip
INSERTED = "far rusty upstream not red tiny sinking seven giraffe beyond twice northern yesterday broken".split()


@given(st.sampled_from(SENTENCES), st.sampled_from(INSERTED), st.integers(0, 12))
def test_an_inserted_word_changes_the_program_or_is_reported(text, word, at):
    words = text.split()
    assume((word, *words[at : at + 1]) != ("far", "left"))  # That says the same again.
    try:
        reading = grammar.read(" ".join([*words[:at], word, *words[at:]]))
    except deixis.InputError:
        return  # Declining says so too.
    reported = {singular(each) for each in (*reading.unused, *reading.descriptive)}
    assert reading.program != grammar.read(text).program or word in reported
