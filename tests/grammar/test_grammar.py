import pytest

from deixis import InputError, grammar
from deixis.program.text import show

PHRASES = {
    "the second airplane from the right": 'nth(select("airplane"), 2, right)',
    "3RD SHIP FROM THE TOP": 'nth(select("ship"), 3, top)',
    "from the left, the second ship": 'nth(select("ship"), 2, left)',
    "the second to last car from the left": 'nth(select("car"), 2, right)',
    "Please outline the northernmost tank.": 'nth(select("tank"), 1, north)',
    "where is the ship farthest to the left?": 'nth(select("ship"), 1, left)',
    "the ship in the upper-right corner": 'at(select("ship"), top_right)',
    "the ship on the rigth": 'at(select("ship"), right)',
    "the second car in the top row": 'nth(line(select("car"), 1, top), 2, left)',
    "the ship closest to the bridge": 'nth(select("ship"), 1, nearest, select("bridge"))',
    "a ship smaller than the bridge": 'relate(select("ship"), smaller, select("bridge"))',
    "the ship between the bridge and the harbor": 'between(select("ship"), select("bridge"), select("harbor"))',
    "the car beside the house on the left": 'relate(select("car"), beside, at(select("house"), left))',
    "the field containing a pond": 'relate(select("field"), contains, select("pond"))',
    "the two ships on the left": 'first(select("ship"), 2, left)',
    "every round red silo": 'all(is(is(select("silo"), red), round))',
    "the ship that is not in the harbor": 'and(select("ship"), not(relate(select("ship"), inside, select("harbor"))))',
    "all ships except the largest": 'all(and(select("ship"), not(all(nth(select("ship"), 1, largest)))))',
    "the cone-shaped roof": 'is(select("roof"), round)',
    "the zorblat on the left": 'at(select("zorblat"), left)',
    "the service area in the middle": 'at(select("service area"), center)',
    "the area of grass on the left": 'at(select("grass"), left)',
    "the ship just left of center": 'nth(at(select("ship"), left), 1, center)',
    "the ship on the right, above the middle of the image": 'at(at(select("ship"), right), top)',
    "the ship left of the center one": 'relate(select("ship"), left, at(select("ship"), center))',
    "the plane on the left apron": 'relate(select("plane"), overlaps, at(select("apron"), left))',
    "the ship nearest the top": 'nth(select("ship"), 1, top)',
    "the ship right next to the bridge": 'relate(select("ship"), beside, select("bridge"))',
    "left of the bridge, the ship": 'relate(select("ship"), left, select("bridge"))',
    "the court with a car to its left": 'relate(select("court"), right, select("car"))',
    "a chair with a lamp behind it": 'relate(select("chair"), front, select("lamp"))',
    "the harbor the ship is in": 'relate(select("harbor"), contains, select("ship"))',
    "the ship left of two other ships": 'relate(select("ship"), left, all(select("ship")))',
    "the right one of the two ships": 'at(select("ship"), right)',
    "the ship at 3 o'clock": 'at(select("ship"), right)',
    "the third ship down": 'nth(select("ship"), 3, top)',
    "second ship left to right": 'nth(select("ship"), 2, left)',
    "from the right third ship": 'nth(select("ship"), 3, right)',
    "the tie at the second from the left": 'nth(select("tie"), 2, left)',
    "second car from left top row": 'nth(line(select("car"), 1, top), 2, left)',
    "the left car in the second row": 'at(line(select("car"), 2, top), left)',
    "this is the largest ship": 'nth(select("ship"), 1, largest)',
    "the wide road": 'select("wide road")',
    "the closed gate": 'select("closed gate")',
    "the man-made lake on the left": 'at(select("man made lake"), left)',
    "the greenhouse bottomcenter": 'at(select("greenhouse"), bottom)',
    "manin red on the left": 'at(is(select("man"), red), left)',
    "the man in the red on the left": 'at(is(select("man"), red), left)',
    "the girl next to the red shirt": 'relate(select("girl"), beside, is(select("shirt"), red))',
    "boy on phone on the right": 'at(relate(select("boy"), overlaps, select("phone")), right)',
    "the field containing the pond on the left": 'relate(select("field"), contains, at(select("pond"), left))',
    "the woman sitting down": 'is(select("woman"), sitting)',
    "the vase sitting on the table": 'relate(select("vase"), overlaps, select("table"))',
    "the sleeping bag": 'select("sleeping bag")',
    "the ship cut off by the image edge": 'at(is(select("ship"), partial), edge)',
    "a ship near the bridge and a car": (
        'or(take(relate(select("ship"), near, select("bridge")), 1), take(select("car"), 1))'
    ),
    "the forest": 'all(select("forest"))',
    "ships within 50m of the bridge": 'all(within(select("ship"), 50, select("bridge")))',
    "houses at least 200 ft from a road": 'all(beyond(select("house"), 60.96, select("road")))',
    "houses not within 1.5 km of water": 'all(beyond(select("house"), 1500, select("water")))',
    "forest within 1,000 metres of water": 'clip(select("forest"), within, 1000, select("water"))',
    "lakes over half a hectare": 'all(sized(select("lake"), over, 5000, m2))',
    "ships longer than 100 m": 'all(sized(select("ship"), over, 100, m))',
}
QUESTIONS = {
    "How many ships are there?": 'count(select("ship"))',
    "how many ships near the harbor are red?": 'count(relate(is(select("ship"), red), near, select("harbor")))',
    "how many vehicles are trucks?": 'count(select("truck"))',
    "What is the average size of ponds in hectares?": 'mean_area(select("pond"), ha)',
    "what is the area of the court on the left?": 'area(take(at(select("court"), left), 1), m2)',
    "How much forest is there in the left half?": 'area(part(select("forest"), left), m2)',
    "What share of the northern half of the image is water?": 'share(select("water"), north)',
    "How far is the largest ship from the bridge in feet?": (
        'distance(nth(select("ship"), 1, largest), take(select("bridge"), 1), ft)'
    ),
    "Does forest cover more than 20% of the image?": 'compare(share(select("forest")), over, 20)',
    "Are there fewer ships than cars?": 'more(count(select("car")), count(select("ship")))',
    "Which covers more, forest or water?": 'greater(share(select("forest")), share(select("water")))',
    "forest area in hectares": 'area(select("forest"), ha)',
    "What is the forest cover percentage?": 'share(select("forest"))',
    "How far is the nearest house from the road?": 'distance(select("house"), select("road"), m)',
    "Does the image contain a bridge?": 'exists(select("bridge"))',
    "How many kW would the roofs give at 200 W/m²?": 'rate(select("roof"), 0.2, "kW")',
}


@pytest.mark.parametrize(("text", "program"), (PHRASES | QUESTIONS).items())
def test_text_compiles_with_no_word_left_over(text, program):
    reading = grammar.read(text)
    assert (show(reading.program), reading.unused) == (program, ())


def test_later_clauses_only_describe():
    reading = grammar.read("The court at the top of the image is surrounded by trees and has a fence on its left.")
    assert show(reading.program) == 'at(select("court"), top)'
    assert "trees" in reading.descriptive


@pytest.mark.parametrize(
    ("text", "program", "unused"),
    [
        ("the ship that is not sinking", 'select("ship")', ("not", "sinking")),
        ("how many people are sitting?", 'count(select("person"))', ("sitting",)),
        ("a girl with blonde hair", 'select("girl")', ("blonde", "hair")),
        ("the woman in the white top", 'is(select("woman"), white)', ("top",)),
        ("the back of the elephant", 'select("elephant")', ("back",)),
        ("a bed next to a man and a dog", 'relate(select("bed"), beside, select("man"))', ("dog",)),
        ("number 10", 'select("object")', ("10",)),
    ],
)
def test_words_that_fit_nowhere_are_reported(text, program, unused):
    reading = grammar.read(text)
    assert (show(reading.program), reading.unused) == (program, unused)


def test_a_question_may_state_the_scale():
    assert grammar.stated_gsd("How large is the lake? (GSD: 30cm)") == pytest.approx(0.3)
    assert grammar.read("How large is the lake? (GSD: 30cm)").unused == ()


@pytest.mark.parametrize(
    "text", ["where would a tanker unload?", "where do roads cross each other", "左边的船", "the 5000th ship", "the"]
)
def test_what_the_grammar_cannot_read_is_declined(text):
    with pytest.raises(grammar.Declined):
        grammar.read(text)


@pytest.mark.parametrize(("text", "cause"), [("", "empty"), (" ?! ", "empty"), ("ship " * 300, "shorten")])
def test_unusable_phrases_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        grammar.read(text)
