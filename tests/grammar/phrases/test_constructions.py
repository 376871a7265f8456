"""Each way of speaking, on a scene in which a misreading would choose other objects."""

import pytest

import deixis
from deixis import grammar
from deixis.program.text import show

SIZE = (1000, 1000)


def box(label, x, y, width=40, height=None):
    return {
        "label": label,
        "xyxy": [x - width / 2, y - (height or width) / 2, x + width / 2, y + (height or width) / 2],
    }


# Four houses north of a road and two south of it. The first has a pool, and the second two trees.
STREET = [
    box("house", 100, 350, 100), box("house", 370, 350, 140), box("house", 640, 350, 100), box("house", 900, 350, 80),
    box("house", 370, 650, 100), box("house", 900, 650, 100), box("road", 500, 500, 1000, 60),
    box("pool", 100, 260), box("pool", 900, 740, 60), box("tree", 330, 250), box("tree", 410, 250),
    box("tree", 640, 270),
]  # fmt: skip
# Three rows of five, by rows. The middle one is a truck.
LOT = [box("truck" if (x, y) == (2, 1) else "car", 200 + 120 * x, 300 + 200 * y) for y in range(3) for x in range(5)]


@pytest.mark.parametrize(
    ("text", "chosen"),
    [
        ("houses that have a pool", {0, 5}),
        ("houses with neither a pool nor a tree", {3, 4}),
        ("the house with two trees", {1}),
        ("houses with fewer than two trees", {0, 2, 3, 4, 5}),
        ("the house with the most trees", {1}),
        ("the house with three trees", set()),
        ("the house whose pool is the largest", {5}),
        ("Take the leftmost house. Where is its pool?", {7}),
        ("the house across the road from the biggest house", {4}),
        ("the houses on either side of the biggest house", {0, 2}),
        ("the largest and the smallest house", {1, 3}),
        ("pool . tree .", {7, 8, 9, 10, 11}),
        ("both pools and trees", {7, 8, 9, 10, 11}),
        ("everything that is not a house", {6, 7, 8, 9, 10, 11}),
        ("the largest house, I mean pool", {8}),
        ("the biggest house, no wait, the smallest", {3}),
        ("Find the pools. Pick the smaller one.", {7}),
        ("houses in the right third of the image", {3, 5}),
    ],
)
def test_a_street(text, chosen):
    assert set(deixis.select(text, STREET, SIZE)) == chosen


@pytest.mark.parametrize(
    ("text", "chosen"),
    [
        ("the car in the third row and second column", {11}),
        ("cars in rows 1 and 3", {0, 1, 2, 3, 4, 10, 11, 12, 13, 14}),
        ("the last two columns of cars", {3, 4, 8, 9, 13, 14}),
        ("the leftmost column", {0, 5, 10}),
        ("cars in neither the top nor the bottom row", {5, 6, 8, 9}),
        ("the cars from the second to the fourth in the top row", {1, 2, 3}),
        ("the car two to the left of the truck", {5}),
        ("the car right after the truck", {8}),
        ("all cars after the truck", {8, 9}),
        ("the truck and the car to its left", {6, 7}),
        ("the cars at the four corners", {0, 4, 10, 14}),
        ("non-car vehicles", {7}),
        ("Look at the bottom row. Select the last car.", {14}),
        ("the twenty-first car from the left", set()),
    ],
)
def test_a_parking_lot(text, chosen):
    answer = deixis.select(text, LOT, SIZE)
    assert set(answer) == chosen
    assert not [sentence for sentence in answer.warnings if "no part" in sentence]


@pytest.mark.parametrize("text", ["every other car", "half of the cars", "all rusty cars"])
def test_a_group_that_no_program_can_say_is_refused(text):
    with pytest.raises(deixis.InputError, match="cannot be honoured"):
        deixis.select(text, LOT, SIZE)


@pytest.mark.parametrize("text", ["the first car in each row", "the far car"])
def test_what_no_program_can_say_is_reported(text):
    assert any("played no part" in sentence for sentence in deixis.select(text, LOT, SIZE).warnings)


@pytest.mark.parametrize("distance", ["1 000 m", "1,000 m", "1'000 m", "one thousand metres", "1,0 km", "a kilometre"])
def test_a_number_is_read_however_it_is_written(distance):
    assert grammar.read(f"how many houses are within {distance} of water?").program.of.metres == 1000


@pytest.mark.parametrize(
    ("text", "program"),
    [
        ("what is the median area of the pools?", 'statistic(select("pool"), median, area, m2)'),
        ("how many trees per hectare?", 'density(select("tree"), ha)'),
        ("what is the area of forest in each parcel?", 'each(area(select("forest"), m2), select("parcel"))'),
        ("which is bigger, the lake or the forest?", 'greater(share(select("lake")), share(select("forest")))'),
        ("count the wells in the left parcel", 'count(relate(select("well"), inside, at(select("parcel"), left)))'),
        ("how many trails are there?", 'count(select("trail"))'),
        (
            "what fraction of houses have a pool?",
            'ratio(count(relate(select("house"), has, select("pool"))), count(select("house")))',
        ),
    ],
)
def test_a_question_asks_for_its_own_number(text, program):
    reading = grammar.read(text)
    assert (show(reading.program), reading.unused) == (program, ())


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("what is the standard deviation of building area?", "deviation"),
        ("how many rows of cars are there?", "rows"),
        ("how many more ships than tanks are there?", "than"),
        ("how many ships are there? And how many tanks?", "tanks"),
        ("how many houses are within 5 minutes of the road?", "5"),
    ],
)
def test_a_question_that_cannot_be_read_names_the_words_and_offers_another(text, word):
    with pytest.raises(deixis.InputError, match=f'cannot read "[^"]*{word}.*as in'):
        grammar.read(text)


def test_another_language_is_declined_and_markup_is_not():
    with pytest.raises(deixis.InputError, match="English only"):
        grammar.read("où est le bateau")
    chosen = deixis.select("<b>the truck</b>", LOT, SIZE)
    assert (chosen, chosen.warnings) == ([7], ["The phrase holds markup, which was ignored."])
