import contextlib
from typing import get_args

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import deixis
from deixis import grammar
from deixis.grammar.origins import origins
from deixis.grammar.words import lexicon
from deixis.program import tree, units
from deixis.program.check import check
from deixis.program.load import load_program
from deixis.program.text import ProgramError, parse, show
from deixis.tools.locate import mirror_words


def one_of(kind):
    return st.sampled_from(get_args(kind))


counts, numbers = st.integers(1, 1000), st.floats(0, 1e15)
sets = st.recursive(
    st.builds(tree.Select, noun=st.text(min_size=1, max_size=12)),
    lambda inner: st.one_of(
        st.builds(tree.At, of=inner, place=one_of(tree.Place)),
        st.builds(tree.Is, of=inner, attribute=one_of(tree.Attribute)),
        st.builds(tree.Relate, of=inner, relation=one_of(tree.Relation), anchor=inner),
        st.builds(tree.Nth, of=inner, n=counts, order=one_of(tree.Order), anchor=st.none() | inner),
        st.builds(tree.Between, of=inner, anchor=inner, other=inner),
        st.builds(tree.Within, of=inner, metres=numbers, anchor=inner),
        st.builds(tree.Or, of=inner, other=inner),
        st.builds(tree.Not, of=inner),
    ),
    max_leaves=5,
)
rates = st.builds(tree.Rate, of=sets, number=numbers, label=st.text(min_size=1, max_size=8))
programs = sets | rates | st.builds(tree.Compare, of=rates, bound=one_of(tree.Bound), number=numbers)
phrases = st.sampled_from(
    [
        "the ship on the left", "the second ship from the right", "the ship in the top right corner",
        "the ship left of the bridge", "the easternmost ship", "all ships on the left", "the large ship in the middle",
        "the ship nearest the bridge on the right", "the two ships on the right",
    ]
)  # fmt: skip
words = st.sampled_from(
    sorted(lexicon.CLOSED | set(lexicon.ATTRIBUTES) | set(lexicon.BOUNDS) | lexicon.PATCHES)
    + sorted({*lexicon.POSES, *lexicon.RELATIONS, *lexicon.ON_ITSELF, "man", "shirt", "it", "number", "oclock"})
    + ["ship", "ships", "forest", "image", "3", "0", "2.5", "100 m", "2 ha", "50%", "200 W/m2", "one", "area"] * 25
    + list(units.SPELLINGS)[:20]
)
openings = st.sampled_from(
    [
        "", "", "the", "how many", "how much", "what percentage of", "what is the area of", "is there", "does",
        "are there more", "how far is", "is the", "which covers more ,", "find", "distance between", "is fragmented",
    ]
)  # fmt: skip


def scene(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 500, (8, 2))
    xyxy = np.concatenate([corners, corners + rng.uniform(10, 90, (8, 2))], axis=1)
    return ["ship"] * 6 + ["bridge"] * 2, xyxy, rng.uniform(0.3, 1, 8)


def choose(text, labels, xyxy, scores, size=(600, 600)):
    boxes = [{"label": a, "xyxy": b.tolist(), "score": c} for a, b, c in zip(labels, xyxy, scores, strict=True)]
    return deixis.select(text, boxes, size)


@given(programs)
def test_the_text_form_round_trips(program):
    assert parse(show(program)) == program


@given(phrases, st.integers(0, 10**6))
def test_mirroring_scene_and_words_mirrors_the_answer(text, seed):
    labels, xyxy, scores = scene(seed)
    mirrored = xyxy[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [600, 0, 600, 0]
    assert choose(mirror_words(text), labels, mirrored, scores) == choose(text, labels, xyxy, scores)


@given(phrases, st.integers(0, 10**6), st.sampled_from([0.25, 3, 40]), st.permutations(range(8)))
def test_scale_and_box_order_change_nothing(text, seed, scale, order):
    labels, xyxy, scores = scene(seed)
    moved = choose(text, [labels[i] for i in order], xyxy[order] * scale, scores[order], (600 * scale, 600 * scale))
    assert [order[index] for index in moved] == choose(text, labels, xyxy, scores)


@settings(max_examples=500)
@given(st.text(max_size=60) | st.builds(lambda a, b: " ".join([a, *b]), openings, st.lists(words, max_size=10)))
def test_any_string_compiles_or_is_declined(text):
    with contextlib.suppress(deixis.InputError):
        program = grammar.read(text).program
        assert check(program) == []
        assert "".join(piece for piece, _ in origins(text, program)) == text


@settings(max_examples=300)
@given(st.text('(),"{}[]: 1.-eatselcnh', max_size=40))
def test_any_string_loads_or_is_refused(text):
    with contextlib.suppress(ProgramError):
        assert check(load_program(text)) == []
