"""A crowd of round things is completed from its own colours."""

import cv2
import numpy as np
import pytest

from deixis.config import Objects
from deixis.detectors import candidates
from deixis.detectors.instances.crowds import completed
from deixis.geometry import centres
from deixis.imagery.patch import Patch

SAND, LEAF, TILE = (200, 180, 140), (30, 90, 40), (170, 50, 40)
GROVE = [(30 + 50 * x, 30 + 50 * y) for x in range(5) for y in range(3)]
APART = (130, 200)


def checked(outlined, painted, zoom=1, irrelevant=()):
    """The centres and scores afterwards. `painted` gives the colour of each disc, and the relevance is even."""
    size = 240 * zoom, 280 * zoom
    pixels, finds, relevance = np.full((*size, 3), SAND, np.uint8), np.zeros(size, np.uint8), np.ones((24, 28))
    for (x, y), colour in painted.items():
        cv2.circle(pixels, (x * zoom, y * zoom), 10 * zoom, colour, -1)
    for x, y in outlined:
        cv2.circle(finds, (x * zoom, y * zoom), 10 * zoom, 1, -1)
    for x, y in irrelevant:
        relevance[y // 10 - 2 : y // 10 + 2, x // 10 - 2 : x // 10 + 2] = 0
    found = candidates.from_patches(Patch(0, 0, finds > 0).parts(), np.full(len(outlined), 0.9), "tree")
    found = completed(found, pixels, relevance, "tree", Objects())
    return centres(found.xyxy) / zoom, candidates.scores_of(found)


@pytest.mark.parametrize("zoom", [1, 4])
def test_a_missed_member_is_guessed_once_and_is_in_doubt(zoom):
    places, scores = checked(GROVE, dict.fromkeys([*GROVE, APART], LEAF), zoom)
    assert scores[:15] == pytest.approx(0.9)
    assert places[15:].tolist() == [pytest.approx(APART, abs=3)]
    assert 0.5 < scores[15] < 0.8


@pytest.mark.parametrize(("colour", "irrelevant"), [(TILE, []), (LEAF, [APART])])
def test_nothing_is_guessed_of_another_colour_or_where_the_noun_is_not(colour, irrelevant):
    assert len(checked(GROVE, dict.fromkeys(GROVE, LEAF) | {APART: colour}, irrelevant=irrelevant)[0]) == 15


def test_a_few_finds_are_no_ground_for_a_guess():
    assert len(checked(GROVE[:5], dict.fromkeys([*GROVE[:5], APART], LEAF))[0]) == 5
