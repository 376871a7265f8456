"""A small thesaurus of things people point at, from above and from the ground.

Each line is one concept, its name first. `>` lists words for particular kinds of it, which name
the concept's objects but are not named by each other: a girl is a person, and is no boy. From "person" on,
the concepts are those of everyday photographs.
"""

import re
from functools import cache

_CONCEPTS = """
airplane, plane, aircraft, aeroplane > jet, airliner, jetliner, fighter, biplane, glider
helicopter, chopper
ship, boat, vessel, watercraft > yacht, tanker, ferry, barge, freighter, sailboat, canoe, kayak, tugboat, warship
car, automobile, auto > sedan, taxi, cab, suv, hatchback, jeep, minivan, wagon, limo
truck, lorry > pickup, van, forklift, ambulance, firetruck, trailer, semi
bus, coach > minibus, decker
train, locomotive > tram, trolley, railcar, subway, train car, boxcar
motorcycle, motorbike > scooter, moped, harley
bicycle, cycle
storage tank, tank, oil tank, fuel tank, water tank > silo
baseball field, baseball diamond, ballpark, ball field, softball field, diamond, baseball court, baseball pitch
tennis court, tennis field
basketball court, basketball field
ground track field, running track, track, athletic field, athletics track, athletic track, athletics field, track \
field, track and field, sports track, race track
soccer field, soccer ball field, football field, football pitch, soccer pitch
golf course, golf field
swimming pool, pool
stadium, arena
harbor, harbour, port > dock, pier, marina, wharf, jetty, quay
bridge > viaduct, footbridge
overpass, flyover > interchange
airport, airfield, aerodrome
runway, airstrip
helipad, heliport
train station, railway station, rail station, railroad station
expressway service area, service area, rest area, service station, rest stop
expressway toll station, toll station, toll booth, toll plaza, toll gate
windmill, wind turbine, turbine
chimney, smokestack, cooling tower
dam, weir
roundabout, traffic circle, rotary
crane, container crane
parking lot, car park, parking area
building, rooftop, roof > house, home, warehouse, hangar, shed, barn, factory, terminal
road, street > highway, motorway, freeway, expressway, roadway, lane, path
water, body of water, water body, waterway > river, lake, pond, sea, ocean, canal, reservoir
forest, woods, woodland, forested land, forest land, wooded land, forested, wooded, tree cover
farmland, agriculture, agricultural land, agricultural, cropland, crop, arable land, farm, farm land, cultivated \
land
barren land, barren, bare ground, bare land, bare soil, bare earth, bareland
urban area, urban, urban land, built up, built up area, settlement
tree > palm, oak, pine
grass, lawn, grassland, meadow, rangeland, pasture
sand, beach, dune, desert
snow, ice, glacier
wetland, marsh, swamp
solar panel, solar array, solar, solar farm, photovoltaic, pv panel
person, people, human, pedestrian, individual, someone, somebody > man, woman, boy, girl, guy, lady, child, kid, \
baby, dude, player, batter, catcher, umpire, pitcher, skier, surfer, skater, skateboarder, snowboarder, rider, \
driver, chef, cook, male, female, gentleman, toddler, teen, teenager, adult, mom, mother, dad, father, grandma, \
grandpa, bride, groom, officer, cop, policeman, soldier, worker, referee, spectator, passenger, cyclist, biker, \
jockey, student, gal, chick, blonde, blond, brunette, goalie, hitter, athlete, fellow, infant, waiter, figure, \
server, vendor, customer, runner, youngster, daughter, son, friend, wife, husband, parent, sister, brother, granny, \
grandmother, grandfather, ump, ref, lad, doctor, nurse, teacher, farmer, fisherman, fireman, firefighter, sailor, \
singer, musician, dancer, tourist, businessman, cowboy, motorcyclist, baseman, fielder, goalkeeper, redhead, clown
bird > duck, goose, pigeon, seagull, gull, parrot, owl, swan, chicken, hen, flamingo, turkey, ostrich
cat > kitten, kitty
dog > puppy, pup, doggy, hound, pug, terrier, poodle, retriever, labrador, bulldog, beagle
horse > pony, foal, donkey, colt
sheep > lamb, ram, goat, ewe
cow, cattle > bull, calf, ox, buffalo
elephant
bear > cub, panda, grizzly
zebra
giraffe
teddy bear, teddy, stuffed animal > doll, plush, toy
traffic light, stoplight, traffic signal, stop light, signal, light
fire hydrant, hydrant
stop sign, sign
parking meter, meter
bench
backpack, rucksack, knapsack, back pack
handbag, purse
suitcase, luggage, baggage > briefcase, case
umbrella, parasol
tie, necktie
frisbee, disc
ski
snowboard
skateboard
surfboard
sports ball, ball
kite
baseball bat, bat
baseball glove, mitt, glove
tennis racket, racket, racquet
bottle > jar, flask
wine glass, wineglass, goblet
cup, mug > tumbler, coffee, teacup, tea
fork
knife
spoon
bowl > dish, container, soup, basket, tray, pan
banana
apple
orange > tangerine, lemon, grapefruit
sandwich > burger, hamburger, sub, bread, toast, bun, burrito, panini, taco, biscuit
broccoli
carrot
hot dog, hotdog > sausage
pizza > pie, calzone, quiche
donut, doughnut > bagel
cake > cupcake, dessert, brownie, muffin, pastry, cookie, cheesecake
chair > seat, stool, armchair, recliner, chaise, lounger, highchair
couch, sofa > loveseat, futon, settee, sectional, ottoman
potted plant, plant, houseplant > flower, bush, planter
bed > mattress, bunk
dining table, table > desk, tablecloth, counter
toilet > urinal
tv, television, monitor, screen, tvmonitor
laptop, notebook > macbook
mouse
remote, remote control, controller
keyboard
cell phone, phone, cellphone, smartphone, mobile phone > iphone
microwave
oven, stove > stovetop, cooker
toaster
sink, basin
refrigerator, fridge > freezer
book > magazine, newspaper, novel, comic, textbook
clock
vase > urn
scissors
hair drier, hair dryer
toothbrush
"""
# Words that cover several concepts.
_BROADER = {
    "vehicle": "car, truck, bus, motorcycle",
    "animal": "bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, teddy bear",
    "bike": "motorcycle, bicycle",
    "court": "tennis court, basketball court",
    "field": "baseball field, ground track field, soccer field, golf course",
    "sports field": "baseball field, ground track field, soccer field, tennis court, basketball court",
    "station": "train station, expressway toll station",
    "vegetation": "forest, farmland, grass, tree",
    "greenery": "forest, farmland, grass, tree",
    "baby": "person, elephant, zebra, giraffe, sheep, cow, horse, bear",
    "seat": "chair, couch, bench, toilet",
    "box": "suitcase, bowl, book, refrigerator, tv",
    "toy": "teddy bear, kite, sports ball",
    "pastry": "cake, donut, sandwich",
    "fruit": "banana, apple, orange",
    "vegetable": "broccoli, carrot",
    "appliance": "refrigerator, oven, microwave, toaster",
    "device": "cell phone, laptop, remote, tv, keyboard, mouse",
    "utensil": "fork, knife, spoon",
    "food": "pizza, sandwich, cake, donut, hot dog, broccoli, carrot, bowl, banana, apple, orange",
    "slice": "pizza, cake, orange, sandwich",
    "glass": "wine glass, cup",
    "drink": "cup, wine glass, bottle",
    "beer": "cup, wine glass, bottle",
    "wine": "wine glass, bottle",
    "bag": "backpack, handbag, suitcase",
    "board": "surfboard, skateboard, snowboard",
    "computer": "laptop, tv",
    "furniture": "chair, couch, bed, dining table, bench",
    "pot": "potted plant, vase, bowl",
    "plate": "bowl, pizza, cake, sandwich, hot dog, donut",
    "platter": "bowl, pizza, cake, sandwich, hot dog, donut",
    "coach": "bus, person",
}
# Things that a detector seldom has a name for, by what they are part of, or are found in or on.
_WHOLES = {
    "bowl, sandwich, pizza, hot dog, broccoli, carrot": "rice, salad, pasta, noodle, meat, beef, steak, fish, tuna, "
    "egg, bean, potato, fry, cheese, lettuce, onion, sauce, dip, salsa, stew, curry, cereal, veggie, meal, lunch, "
    "dinner, snack",
    "bowl, apple, orange, banana": "berry, strawberry, blueberry, grape, melon, peach, pear, mango, kiwi, tomato",
    "cake, donut": "frosting, icing, sprinkle, glaze",
    "cup, wine glass, bottle": "juice, milk, soda, cola, lemonade, smoothie, cocktail, champagne, whiskey, beverage",
    "bed, couch, chair": "pillow, cushion, blanket, sheet, quilt, comforter, bedspread, duvet, headboard, armrest",
    "car, truck, bus, train": "window, door",
    "car, truck, bus, motorcycle, bicycle": "wheel, tire, tyre, headlight, taillight, bumper, windshield, fender",
}
_COVERS = frozenset(["water", "forest", "farmland", "barren land", "urban area", "grass", "sand", "snow", "wetland"])
# A name that stands in for another only where the scene has nothing better.
STAND_INS = {
    "bear": ("teddy bear",), "forest": ("tree",),
    "car": ("truck",), "truck": ("car", "bus"), "bicycle": ("motorcycle",),
    "chair": ("couch", "bench"), "couch": ("chair", "bed"), "tv": ("laptop",), "cup": ("wine glass", "bowl"),
    "bowl": ("cup",), "dog": ("hot dog",), "hot dog": ("sandwich",), "sandwich": ("hot dog",),
    "vase": ("potted plant",), "tree": ("potted plant", "forest"), "wine glass": ("cup",), "donut": ("cake",),
    "cake": ("donut",),
    "keyboard": ("laptop",), "bus": ("truck",), "bench": ("chair",), "potted plant": ("vase",), "bed": ("couch",),
}  # fmt: skip
# What a person wears or is made of: "the red shirt" points at its wearer.
GARMENTS = frozenset(
    """shirt tshirt tanktop tee jacket coat sweater hoodie hoody sweatshirt dress suit jersey uniform vest pant jean
    short trouser slack legging skirt hat cap beanie helmet glasses sunglasses goggle apron scarf shoe boot sneaker sock
    polo sleeve blouse cardigan blazer tux tuxedo gown bikini swimsuit costume attire outfit clothes clothing robe
    wetsuit bandana headband wig hair beard mustache moustache ponytail plaid stripe""".split()
)
LIMBS = frozenset("arm hand finger elbow leg knee foot face head shoulder body torso butt".split())
WORN = GARMENTS | LIMBS
_IRREGULAR = {
    "men": "man", "women": "woman", "people": "person", "children": "child", "geese": "goose", "mice": "mouse",
    "knives": "knife", "calves": "calf", "wharves": "wharf", "shelves": "shelf", "leaves": "leaf", "feet": "foot",
    "buses": "bus", "busses": "bus", "skis": "ski", "oxen": "ox", "taxis": "taxi", "lenses": "lens",
    "potatoes": "potato", "tomatoes": "tomato", "hoodies": "hoodie", "cookies": "cookie", "brownies": "brownie",
    "veggies": "veggie", "smoothies": "smoothie", "beanies": "beanie",
}  # fmt: skip
_SINGULAR_IN_S = frozenset(
    ["scissors", "glasses", "sunglasses", "clothes", "woods", "gas", "lens", "canvas", "series", "species"]
)


# Nouns that say nothing of what a thing is.
VAGUE = frozenset(
    """area spot space patch part portion section piece bit half view image picture pic figure shape blob blur
    whatever thingy unit stack pile blurry blurred""".split()
)


def singular(word: str) -> str:
    """The singular of an English noun; any other word that looks singular comes back as it is."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if len(word) < 4 or word in _SINGULAR_IN_S or not re.search(r"[^sui]s$", word):
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if re.search(r"(ss|x|z|ch|sh)es$", word) else word[:-1]


def words_of(name: str) -> list[str]:
    """A noun or label as singular, lower-case words, however it was joined."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return [singular(word) for word in re.findall(r"[^\W_]+", spaced.casefold())]


@cache
def key(name: str) -> str:
    """What is left of a name without case, spacing and plurals: `Tennis_Courts` is `tenniscourt`."""
    return singular("".join(word.removesuffix("s") if word == "glasses" else word for word in words_of(name)))


def _thesaurus() -> tuple[dict[str, frozenset[str]], frozenset[str], tuple[str, ...]]:
    meanings: dict[str, frozenset[str]] = {}
    particular: set[str] = set()
    spelled: list[str] = []
    for line in _CONCEPTS.strip().splitlines():
        names, _, kinds = (part.split(", ") if part else [] for part in line.partition(" > "))
        meanings |= {key(name): frozenset([names[0]]) for name in names + kinds}
        particular |= {key(name) for name in kinds}
        spelled += names + kinds
    meanings |= {key(name): frozenset(concepts.split(", ")) for name, concepts in _BROADER.items()}
    return meanings, frozenset(particular), (*spelled, *_BROADER)


MEANINGS, PARTICULAR, KNOWN_NOUNS = _thesaurus()
FOUND_IN = {part: tuple(wholes.split(", ")) for wholes, parts in _WHOLES.items() for part in parts.split(", ")}
_EVERYDAY = frozenset().union(
    *(MEANINGS[key(name)] for name in KNOWN_NOUNS[KNOWN_NOUNS.index("person") : -len(_BROADER)])
)


def is_cover(noun: str) -> bool:
    """Whether a noun names ground that has an extent but no shape of its own, as forest does."""
    concepts = MEANINGS.get(key(noun), frozenset())
    return bool(concepts & _COVERS) and concepts <= _COVERS | {"tree"}


def is_region(noun: str) -> bool:
    """Whether a noun names land cover or a network such as roads, which is mapped pixel by pixel."""
    return is_cover(noun) or concepts_of(noun) == {"road"}


def concepts_of(name: str) -> frozenset[str]:
    """The concepts that a name can mean. A compound ends with its head, so "old stone bridge" means a bridge."""
    words = words_of(name)
    endings = (key(" ".join(words[start:])) for start in range(len(words)))
    return next((MEANINGS[ending] for ending in endings if ending in MEANINGS), frozenset())


def akin(one: str, other: str) -> bool:
    """Whether two names can both be true of one thing, as "building" and "house" can."""
    ours, theirs = concepts_of(one), concepts_of(other)
    ours |= {name for concept in ours for name in STAND_INS.get(concept, ())}
    return key(one) == key(other) or bool(ours & theirs)


def is_person(noun: str) -> bool:
    """Whether a noun can name a person."""
    return "person" in MEANINGS.get(key(noun), ())


def is_animate(noun: str) -> bool:
    """Whether a noun can name a person or an animal."""
    return is_person(noun) or not MEANINGS["animal"].isdisjoint(MEANINGS.get(key(noun), ()))


@cache
def seen_from_the_ground(label: str) -> bool:
    """Whether a label names something that aerial images do not show, such as a chair."""
    concepts = MEANINGS.get(key(label), frozenset())
    return bool(concepts) and concepts <= _EVERYDAY


def synonym(noun: str) -> str | None:
    """The thesaurus's own name for a noun, if that is another word."""
    concepts = MEANINGS.get(key(noun), frozenset())
    name = next(iter(concepts)) if len(concepts) == 1 else noun
    return name if key(name) != key(noun) else None


def names_for(noun: str, most: int = 8) -> list[str]:
    """The noun and other words that a caption might use for it: synonyms first, then kinds."""
    words = noun.split()
    head = next((ending for start in range(len(words)) if (ending := key(" ".join(words[start:]))) in MEANINGS), None)
    if head is None or head in PARTICULAR:
        return [noun]
    related = [name for name in KNOWN_NOUNS if MEANINGS[key(name)] <= MEANINGS[head]]
    ranked = sorted(
        related, key=lambda name: (key(name) in PARTICULAR, name not in MEANINGS[head], len(name.split()) > 2)
    )
    return list(dict.fromkeys([noun, *ranked]))[:most]
