"""Which of the user's layers a noun names, and which other nouns can be looked for in an image."""

from deixis.program.catalogue import Catalogue, ColumnFacts, LayerFacts
from deixis.program.english import plural
from deixis.vocabulary.nouns import MEANINGS, PARTICULAR, is_region, key, seen_from_the_ground, words_of

_ALIKE = [
    {key(noun) for noun in nouns.split(", ")}
    for nouns in (
        "parcel, lot, plot, property, land parcel, tax lot", "building, structure", "stream, creek, brook, watercourse",
        "flood zone, flood plain, flood area", "pipe, pipeline", "streetlight, street lamp, lamp post, lamp",
        "railway, railroad, rail line", "sidewalk, pavement", "trail, footpath", "well, borehole",
    )
]  # fmt: skip
_HOMES = ("house", "home")
_ONLY_OF_FILES = frozenset("layer data footprint outline polygon point line centerline centreline final".split())
_FROM_ABOVE = {
    key(noun)
    for noun in """trampoline, greenhouse, driveway, patio, deck, terrace, fence, hedge, wall, playground, garden, yard,
    shrub, bush, skylight, garage, carport, gazebo, pergola, tent, caravan, tractor, bale, container, hot tub, fountain,
    antenna, satellite dish, pylon, tower, pole, sidewalk, crosswalk, footpath, trail, railway, ditch, stream, orchard,
    vineyard, pavement, asphalt, concrete, gravel, rubble, debris, shadow, umbrella, parasol, bench, person, cow,
    cattle, sheep, horse, animal, livestock""".split(",")
}


def _names(noun: str) -> set[str]:
    """A layer's name, with and without the words that only say what kind of file it is."""
    plain = [word for word in words_of(noun) if word not in _ONLY_OF_FILES and not word.isdigit()]
    return {key(noun), key(" ".join(plain))} - {""}


def _covers(wanted: str, name: str) -> bool:
    """Whether all that has this name is what is wanted. Not all buildings are warehouses."""
    if any({wanted, name} <= group for group in _ALIKE):
        return True
    return wanted not in PARTICULAR and name in MEANINGS and MEANINGS[name] <= MEANINGS.get(wanted, frozenset())


def _tells_kinds(column: ColumnFacts) -> bool:
    return column.kind == "text" and any(str(value).isalpha() for value in column.values[:100])


def layers_called(noun: str, catalogue: Catalogue) -> list[LayerFacts]:
    """The layers whose own name a noun is."""
    exact = [layer for layer in catalogue if layer.noun and key(layer.noun) == key(noun)]
    return exact or [layer for layer in catalogue if layer.noun and key(noun) in _names(layer.noun)]


def layers_meant(noun: str, catalogue: Catalogue) -> list[LayerFacts]:
    """The layers for which a noun is another word, or the end of the name, as "zone" is of "flood zone"."""
    named = [(layer, layer.noun) for layer in catalogue if layer.noun]
    alike = [layer for layer, name in named if any(_covers(key(noun), each) for each in _names(name))]
    if key(noun) in _HOMES:  # People say "house" of any building, unless a column may tell their kinds apart.
        return [layer for layer in layers_wider(noun, catalogue) if not any(map(_tells_kinds, layer.columns))]
    return alike or [layer for layer, name in named if key(" ".join(words_of(name)[1:])) == key(noun)]


def layers_labelled(noun: str, catalogue: Catalogue) -> list[LayerFacts]:
    """The layers of mixed objects in which a noun names a class."""
    wanted = key(noun)
    return [
        layer
        for layer in catalogue
        if (not layer.noun or wanted in MEANINGS)
        and any(key(label) == wanted or _covers(wanted, key(label)) for label in layer.labels)
    ]


def layers_wider(noun: str, catalogue: Catalogue) -> list[LayerFacts]:
    """The layers of which a noun names only one kind, as "warehouse" does of a layer of buildings."""
    wanted = key(noun)
    return [
        layer
        for layer in catalogue
        if layer.noun
        and wanted in PARTICULAR
        and any(name not in PARTICULAR and MEANINGS.get(name) == MEANINGS[wanted] for name in _names(layer.noun))
    ]


def words_in(catalogue: Catalogue) -> set[str]:
    """The words of the layers' nouns, of their columns' names, and of the commonest values, also in the plural."""
    columns = [column for layer in catalogue for column in layer.columns]
    texts = [layer.noun or "" for layer in catalogue] + [column.name for column in columns]
    texts += [str(value) for column in columns if column.kind == "text" for value in column.values[:100]]
    return {form for text in texts for word in words_of(text) for form in (word, plural(word))}


def is_one_kind(noun: str) -> bool:
    """Whether it names a kind that its class does not imply. A lake is told from other water by its shape."""
    return key(noun) in PARTICULAR and key(noun) not in _HOMES and not is_region(noun)


def is_visible(noun: str) -> bool:
    """Whether a noun is known to name something that an image from above can show."""
    return key(noun) in _FROM_ABOVE or (key(noun) in MEANINGS and not seen_from_the_ground(noun))
