import pytest

from deixis.program.reading import sentence
from deixis.program.text import parse

SENTENCES = {
    'nth(select("airplane"), 2, right)': "The second airplane from the right.",
    'nth(line(select("car"), 1, top), 2, left)': (
        "The second car from the left, of those in the first row from the top."
    ),
    'relate(select("car"), beside, at(select("house"), left))': "The car beside (a house on the left).",
    'at(relate(select("car"), beside, select("house")), left)': "The car beside a house, and on the left.",
    'all(is(is(select("silo"), red), round))': "All round red silos.",
    'all(and(select("ship"), not(relate(select("ship"), inside, select("harbor")))))': "All ships not inside a harbor.",
    'all(and(select("ship"), not(all(nth(select("ship"), 1, largest)))))': "All ships other than the largest ship.",
    'all(beyond(select("house"), 1500, select("water")))': "All houses more than 1500 m from water.",
    'count(select("water"))': "The number of separate patches of water.",
    'share(select("water"), north)': "The percentage of the ground in the north that is covered by water.",
    'more(count(select("car")), count(select("ship")))': (
        "Whether the number of cars is greater than the number of ships."
    ),
    'all(where(select("parcel"), column("zoning"), is_not, "R1"))': 'All parcels with zoning other than "R1".',
    'count(where(select("parcel"), count_of(select("pool")), at_most, 0))': (
        "The number of parcels with no pools inside."
    ),
    'top(select("well"), 3, highest, column("depth_m"))': "The 3 wells with the highest depth_m.",
    'summary(select("house"), each, distance_to(select("road")))': "For each house, the distance to the nearest road.",
    'area(cut(select("road"), outside, select("park")), ha)': (
        "The area covered by the parts of roads that lie outside every park, in ha."
    ),
}  # fmt: skip


@pytest.mark.parametrize(("program", "said"), SENTENCES.items())
def test_a_program_reads_as_a_sentence(program, said):
    assert sentence(parse(program)) == said
