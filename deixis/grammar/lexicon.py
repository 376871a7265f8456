"""The grammar's closed word classes. Nouns are open: any other word can be one."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def wordings(text: str) -> frozenset[str]:
    """Comma-separated wordings. A comma that is itself one stands in single quotes."""
    return frozenset(wording.strip().replace("'\0'", ",") for wording in text.replace("','", "'\0'").split(","))


def _table(**meanings: str) -> dict[str, str]:
    """Map each comma-separated wording to its meaning."""
    return {wording: meaning for meaning, text in meanings.items() for wording in wordings(text)}


SIDES = _table(
    left="left, lefthand", right="right, righthand", top="top, upper, uppermost, up",
    bottom="bottom, lower, down", center="center, centre, middle, central, mid, centered, centred, centrally",
    north="north, northern, northerly", south="south, southern, southerly",
    east="east, eastern, easterly", west="west, western, westerly",
    front="front, foreground, forefront, fore", back="back, background, rear, distance, hind",
    edge="edge, border, margin, boundary, periphery, outer", corner="corner",
)  # fmt: skip
PLACE_NOUNS = _words("side part half portion section area region quadrant end hand third quarter sector zone position")
FRAMES = _words("image picture photo photograph frame scene pic view screen shot tile map raster imagery")
VIEWERS = _words("camera us me you viewer photographer")
SUPERLATIVES = _table(
    largest="largest, biggest, hugest, larger, bigger", smallest="smallest, tiniest, littlest, smaller, tinier",
    longest="longest, longer", shortest="shortest, shorter", widest="widest, broadest, wider",
    narrowest="narrowest, thinnest, slimmest, narrower, thinner", tallest="tallest, taller",
    top="highest, higher", bottom="lowest", center="innermost", left="leftest", right="rightest",
    nearest="nearest, closest, nearer, closer", farthest="farthest, furthest, remotest, farther, further",
)  # fmt: skip
OPPOSITES = {
    one: other
    for pair in (
        "left right", "top bottom", "north south", "east west", "front back", "center edge",
        "largest smallest", "longest shortest", "widest narrowest", "nearest farthest",
        "top_left bottom_right", "top_right bottom_left", "northwest southeast", "northeast southwest",
    )
    for one, other in (pair.split(), pair.split()[::-1])
}  # fmt: skip
COLOURS = _table(
    red="red, reddish, crimson, maroon, scarlet, burgundy", orange="orange", yellow="yellow, yellowish, gold, golden",
    green="green, greenish, olive", cyan="cyan, teal, turquoise, aqua", blue="blue, bluish, navy",
    purple="purple, violet, lavender", pink="pink, magenta", brown="brown, brownish, tan, beige, khaki",
    black="black", gray="gray, grey, grayish, greyish, silver", white="white, whitish, cream",
    dark="dark, darker, darkest", light="light, bright, pale, lighter, brighter, brightest, lightest",
)  # fmt: skip
ATTRIBUTES = COLOURS | _table(
    tiny="tiny, miniature, mini", small="small, little", large="large, big",
    huge="huge, giant, enormous, massive, vast",
    round="round, rounded, circular, spherical, cylindrical", oval="oval, elliptical", square="square",
    rectangular="rectangular, oblong", long="long, slender, elongated, narrow, thin, slim",
    horizontal="horizontal, horizontally", vertical="vertical, vertically",
)  # fmt: skip
POSTURES = _table(
    standing="standing, stands, standing up",
    sitting="sitting, sits, seated, sitting down, crouching, crouched, kneeling, squatting, bending, bending down, "
    "bending over, bent over, hunched, hunched over",
    lying="lying, laying, lying down, laying down, sleeping",
)  # fmt: skip
POSES = POSTURES | _table(
    partial="partial, cut off, cutoff, partially showing, partially visible, partly visible, barely visible, "
    "half visible, out of frame, out of the frame",
    whole="fully visible, in full view",
)  # fmt: skip
RELATIONS = _table(
    near="near, near to, nearby, close to, close by, by, around, at, toward, towards, in the vicinity of, "
    "in proximity to, in close proximity to, surrounded by, among, amongst, amid, facing, opposite",
    far="far from, away from, far away from, distant from",
    beside="beside, next to, adjacent to, adjoining, bordering, neighbouring, neighboring, against, abutting",
    along="along, alongside, parallel to, lining",
    inside="in, inside, inside of, within, into, enclosed by, contained in",
    contains="with, containing, contains, contain, has, have, having, enclosing, encloses, surrounding, surrounds, "
    "including, includes, holds",
    overlaps="on, onto, upon, atop, on top of, touching, touches, overlapping, overlaps, crossing, crosses, across, "
    "through, spanning, spans, over, intersecting, intersects, holding, carrying, riding, wearing, using, eating, "
    "attached to, connected to, held by, carried by, ridden by, worn by, hugging, petting, cutting, drinking, "
    "pulling, pushing, swinging, feeding",
    top="above", bottom="below, under, underneath, beneath",
    front="in front of, infront of, ahead of", back="behind, in back of",
    same_size="similar in size to, similar size to, similar size as, same size as, the same size as, "
    "as large as, as big as, as small as, equal in size to, similar in size as",
)  # fmt: skip
COMPARATIVES = _table(
    larger="larger, bigger, longer, wider, taller", smaller="smaller, tinier, shorter, narrower",
    top="higher", bottom="lower",
)  # fmt: skip
DEGREES = _table(
    slightly="a little, a bit, a little bit, slightly, somewhat", much="much, a lot, far, way, considerably"
)
EXCEPTIONS = wordings(
    "except for, except, excluding, other than, apart from, aside from, but not, but, besides, save for, rather than, "
    "instead of"
)
BOUNDS = _table(
    over="more than, greater than, larger than, bigger than, longer than, farther than, further than, over, above, "
    "exceeding, beyond, outside, outside of",
    under="less than, fewer than, smaller than, shorter than, closer than, nearer than, under, below",
    at_least="at least, no less than, no smaller than, no closer than",
    at_most="at most, no more than, no larger than, no further than, no farther than, up to, within",
)  # fmt: skip
IDIOMS = wordings(
    "out of focus, out of view, mid sized, middle aged, upside down, right side up, "
    "in front of her, in front of him, on its side, mid air, close up"
)
DOINGS = _words(
    "holding wearing carrying eating riding using hugging petting cutting drinking pulling pushing swinging"
)
# What "right" means "just" before.
AFTER_JUST = wordings(
    "behind, above, below, under, underneath, beneath, beside, next to, in front, by, up front, there, here, "
    "in the middle, in middle, in the center, on top of, over, between"
)
ON_ITSELF = wordings("on top, on the top, on the front, on the back, on the side, on top of it")
OPENINGS = wordings(
    "it is, this is, that is, there is, here is, this picture shows, the picture shows, this image shows, "
    "the image shows, a picture of, picture of, a photo of, photo of, an image of, image of, a view of, a close up of"
)
CLOCK = dict(
    enumerate(("top", "top_right", "top_right", "right", "bottom_right", "bottom_right", "bottom", "bottom_left",
               "bottom_left", "left", "top_left", "top_left"))
)  # fmt: skip
TURNS = _words("looking facing pointing pointed turned leaning heading headed walking running going moving")
PATCHES = _words("patch component region area body installation zone stretch cover coverage")
RATE_WORDS = _words(
    "potential output power energy capacity yield efficiency production generation assuming assume given total rate "
    "produce generate hold store calculate compute estimate if they it using"
)

_COUNTS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty"""
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
COUNTS = {word: n for n, word in enumerate(_COUNTS.split(), 1)} | {"both": 2, "pair": 2, "couple": 2}
ORDINALS = {word: n for n, word in enumerate(_ORDINALS.split(), 1)}

ARTICLES = _words("the a an this that these those another other some any its his her their my our")
UNIVERSALS = _words("all every each several many multiple various numerous")
COLLECTIVES = _words("group cluster fleet bunch set herd flock collection")
PARTITIVES = _words(
    "patch component body area region stretch pile stack piece slice part half portion section bit end kind type "
    "instance outline mask location extent"
)
PRONOUNS = _words("one ones thing things stuff shape object objects item items it them something anything everything")
OBJECT_PRONOUNS = _words("it them him her")
NEGATIONS = _words("not never no without non neither nor outside")
RELATIVES = _words("that which who whose where")
COPULAS = _words("is are was were be being been lies lie sits sit stands appears appear seems can")
PLACERS = _words(
    "located situated positioned placed found seen visible shown lying sitting standing parked docked moored "
    "anchored berthed driving going running set laying resting oriented facing counting counted starting"
)
VERBS = _words(
    "runs run spans extends stretches crosses connects features displays shows occupies makes forms looks leads "
    "curves aligns faces stares rests wears rides carries passes covers exhibits borders"
)
FILLERS = _words(
    "just very directly immediately slightly somewhat roughly approximately almost nearly also only relatively "
    "quite fairly most extreme far way there here please single sole lone entire whole shaped colored coloured "
    "color colour sized size do does us me thanks partially partly entirely completely fully "
    "maybe probably sorry ok okay um oh lol barely"
)
PREPOSITIONS = _words("of to from for off out about than as like while when if so then after before past per via")
PLACE_PREPOSITIONS = _words("on in at to toward towards near along by within into around from")
CONJUNCTIONS = _words("and or plus")
PUNCTUATION = frozenset(",.;:!?()")
REQUESTS = _words(
    "please kindly can could would will you i we want need like to help me us segment find show outline highlight "
    "mark locate select identify detect give get extract point out mask pick draw delineate trace circle isolate "
    "where which what is are there see look for let tell display return choose label hey hi of click"
)
COMMANDS = REQUESTS - COPULAS - {"to", "of", "for", "out", "me", "us", "like"}
MODALS = _words("would could should might can must why")

CLOSED = frozenset().union(
    SIDES, SUPERLATIVES, COUNTS, ORDINALS, ARTICLES, UNIVERSALS, NEGATIONS, RELATIVES, COPULAS, PLACERS, VERBS,
    FILLERS, PREPOSITIONS, PLACE_PREPOSITIONS, CONJUNCTIONS, PUNCTUATION,
    (wording for wording in (*RELATIONS, *EXCEPTIONS) if " " not in wording),
    _words("between last next close away adjacent similar same parallel infront ahead apart aside row column 's"),
)  # fmt: skip

# Real words one slip away from a keyword, which the spelling repair must leave alone.
NOT_TYPOS = _words(
    "lift loft lent lest leaf let lefty lover loser lowe lager ledge corder coroner canter cater lowers "
    "frond font frost fount block blank blur blew glue brow crown greed greet grew gay grab gram whine write while "
    "wet nest neat never nearly forth fifty sixty tent thirst fist cornet corners mouth sooth "
    "bellow blow belong abode abide insider longs lone song smell stall smile tint tidy round sound "
    "pint pine pick ping punk wait wrist whit boarder bolder broader fame flame framer scent "
    "score imagine pasture fixture upped meddle muddle lamest dart dare dank narrows squire oral opal "
    "expect excerpt three threw tree there fort four eighty every ever event "
    "bedside blush closed closet closes clover easter eats lighted linger longed narrowed neared seventy shooter "
    "squared teller violent wide wilder"
)
