"""The grammar's closed word classes. Nouns are open: any other word can be one."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def wordings(text: str) -> frozenset[str]:
    """Comma-separated wordings. A comma that is itself one stands in single quotes."""
    return frozenset(wording.strip().replace("'\0'", ",") for wording in text.replace("','", "'\0'").split(","))


def table(**meanings: str) -> dict[str, str]:
    """Map each comma-separated wording to its meaning."""
    return {wording: meaning for meaning, text in meanings.items() for wording in wordings(text)}


SIDES = table(
    left="left, lefthand", right="right, righthand", top="top, upper, uppermost, up",
    bottom="bottom, lower, down", center="center, centre, middle, central, mid, centered, centred, centrally",
    north="north, northern, northerly", south="south, southern, southerly",
    east="east, eastern, easterly", west="west, western, westerly",
    front="front, foreground, forefront, fore", back="back, background, rear, distance, hind",
    edge="edge, border, margin, boundary, periphery, outer", corner="corner",
)  # fmt: skip
PLACE_NOUNS = words("side part half portion section area region quadrant end hand third quarter sector zone position")
FRAMES = words("image picture photo photograph frame scene pic view screen shot tile map raster imagery")
VIEWERS = words("camera us me you viewer photographer")
SUPERLATIVES = table(
    largest="largest, biggest, hugest, larger, bigger", smallest="smallest, tiniest, littlest, smaller, tinier",
    longest="longest, longer", shortest="shortest, shorter", widest="widest, broadest, wider",
    narrowest="narrowest, thinnest, slimmest, narrower, thinner", tallest="tallest, taller",
    top="highest, higher", bottom="lowest", center="innermost", left="leftest", right="rightest",
    medium="medium, midsize, midsized",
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
COLOURS = table(
    red="red, reddish, crimson, maroon, scarlet, burgundy", orange="orange", yellow="yellow, yellowish, gold, golden",
    green="green, greenish, olive", cyan="cyan, teal, turquoise, aqua", blue="blue, bluish, navy",
    purple="purple, violet, lavender", pink="pink, magenta", brown="brown, brownish, tan, beige, khaki",
    black="black", gray="gray, grey, grayish, greyish, silver", white="white, whitish, cream",
    dark="dark, darker, darkest", light="light, bright, pale, lighter, brighter, brightest, lightest",
)  # fmt: skip
ATTRIBUTES = COLOURS | table(
    tiny="tiny, miniature, mini", small="small, little", large="large, big",
    huge="huge, giant, enormous, massive, vast",
    round="round, rounded, circular, spherical, cylindrical, conical", oval="oval, elliptical", square="square",
    rectangular="rectangular, oblong", long="long, slender, elongated, narrow, thin, slim",
    horizontal="horizontal, horizontally", vertical="vertical, vertically",
)  # fmt: skip
POSTURES = table(
    standing="standing, stands, standing up",
    sitting="sitting, sits, seated, sitting down, crouching, crouched, kneeling, squatting, bending, bending down, "
    "bending over, bent over, hunched, hunched over",
    lying="lying, laying, lying down, laying down, sleeping",
)  # fmt: skip
POSES = POSTURES | table(
    partial="partial, cut off, cutoff, partially showing, partially visible, partly visible, barely visible, "
    "half visible, out of frame, out of the frame",
    whole="fully visible, in full view",
)  # fmt: skip
RELATIONS = table(
    near="near, near to, nearby, close to, close by, by, around, at, toward, towards, in the vicinity of, "
    "in proximity to, in close proximity to, surrounded by, among, amongst, amid, facing",
    far="far from, away from, far away from, distant from",
    beside="beside, next door to, next to, adjacent to, adjoining, bordering, neighbouring, neighboring, "
    "against, abutting",
    along="along, alongside, parallel to, lining",
    inside="in, inside, inside of, within, into, enclosed by, contained in",
    contains="containing, contains, contain, enclosing, encloses, enclose, surrounding, surrounds, surround, "
    "including, includes, holds",
    has="with, has, have, having", belongs="belonging to, belongs to, belong to, owned by",
    same_row="in the same row as, on the same row as, in the row of, level with, in line with",
    same_column="in the same column as, in the column of",
    overlaps="cross, touch, overlap, intersect, on, onto, upon, atop, on top of, "
    "touching, touches, overlapping, overlaps, crossing, crosses, across, "
    "through, spanning, spans, over, intersecting, intersects, holding, carrying, riding, wearing, using, eating, "
    "attached to, connected to, held by, carried by, ridden by, worn by, hugging, petting, cutting, drinking, "
    "pulling, pushing, swinging, feeding",
    top="above", bottom="below, under, underneath, beneath",
    front="in front of, infront of, ahead of", back="behind, in back of",
    same_size="similar in size to, similar size to, similar size as, same size as, the same size as, "
    "as large as, as big as, as small as, equal in size to, similar in size as",
)  # fmt: skip
COMPARATIVES = table(
    larger="larger, bigger, longer, wider, taller", smaller="smaller, tinier, shorter, narrower",
    top="higher", bottom="lower",
)  # fmt: skip
DEGREES = table(
    slightly="a little, a bit, a little bit, slightly, somewhat", much="much, a lot, far, way, considerably"
)
EXCEPTIONS = wordings(
    "except for, except, excluding, other than, apart from, aside from, but not, but, besides, save for, rather than, "
    "instead of"
)
BOUNDS = table(
    over="more than, greater than, larger than, bigger than, longer than, farther than, further than, over, above, "
    "exceeding, beyond, outside, outside of",
    under="less than, fewer than, smaller than, shorter than, closer than, nearer than, under, below",
    at_least="at least, no less than, no smaller than, no closer than",
    at_most="at most, no more than, no larger than, no further than, no farther than, up to, within",
)  # fmt: skip
IDIOMS = wordings(
    "out of focus, out of view, middle aged, upside down, right side up, "
    "in front of her, in front of him, on its side, mid air, close up"
)
DOINGS = words("holding wearing carrying eating riding using hugging petting cutting drinking pulling pushing swinging")
# What "right" means "just" before.
AFTER_JUST = wordings(
    "behind, above, below, under, underneath, beneath, beside, next to, in front, by, up front, there, here, "
    "in the middle, in middle, in the center, on top of, over, between, after, before, across, opposite"
)
ABOUT_IT = wordings(
    "in front, out front, in the front, in back, in the back, out back, behind, outside, nearby, next door, attached"
)
STEPS_ASIDE = words("over down up along across places place spots spot spaces space positions slots doors steps")
ON_ITSELF = wordings("on top, on the top, on the front, on the back, on the side, on top of it")
OPENINGS = wordings(
    "it is, this is, that is, there is, here is, this picture shows, the picture shows, this image shows, "
    "the image shows, a picture of, picture of, a photo of, photo of, an image of, image of, a view of, a close up of"
)
CLOCK = dict(
    enumerate(("top", "top_right", "top_right", "right", "bottom_right", "bottom_right", "bottom", "bottom_left",
               "bottom_left", "left", "top_left", "top_left"))
)  # fmt: skip
TURNS = words("looking facing pointing pointed turned leaning heading headed walking running going moving")
PATCHES = words("patch component region area body installation zone stretch cover coverage footprint outline polygon")
PURPOSES = words("risk assessment analysis check study report purposes potential")
RATE_WORDS = words(
    "potential output power energy capacity yield efficiency production generation assuming assume given total rate "
    "produce generate hold store calculate compute estimate if they it using"
)

EMPTY_IN_QUESTIONS = words(
    "how much many count total overall altogether combined calculate compute estimate measure determine report work "
    "know separate distinct individual different present exist exists connected contiguous fragmented continuous land "
    "ground covered cover covers occupied occupy occupies taken take takes made make makes up percent percentage "
    "surface extent fall falls classified used consists composed show shows radius buffer away apart"
)

_COUNTS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty"""
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
COUNTS = {word: n for n, word in enumerate(_COUNTS.split(), 1)} | {"both": 2, "pair": 2, "couple": 2}
ORDINALS = {word: n for n, word in enumerate(_ORDINALS.split(), 1)}

ARTICLES = words("the a an this that these those another other some any its his her their my our")
UNIVERSALS = words("all every each several many multiple various numerous")
LAYOUTS = words("grid group block formation array cluster")
COLLECTIVES = words("group cluster fleet bunch set herd flock collection rest")
PARTITIVES = words(
    "patch component body area region stretch pile stack piece slice part half portion section bit end kind type "
    "instance outline mask location extent"
)
PRONOUNS = words("one ones thing things stuff shape object objects item items it them something anything everything")
OBJECT_PRONOUNS = words("it them him her")
NEGATIONS = words("not never no without non neither nor outside")
RELATIVES = words("that which who whose where")
COPULAS = words("is are was were be being been lies lie sits sit stands appears appear seems can")
PLACERS = words(
    "located situated positioned placed found seen visible shown lying sitting standing parked docked moored "
    "anchored berthed driving going running set laying resting oriented facing counting counted starting"
)
VERBS = words(
    "runs run spans extends stretches crosses connects features displays shows occupies makes forms looks leads "
    "curves aligns faces stares rests wears rides carries passes covers exhibits borders"
)
FILLERS = words(
    "just very directly immediately slightly somewhat roughly approximately almost nearly also only relatively "
    "quite fairly most extreme far way there here please single sole lone entire whole shaped colored coloured "
    "color colour sized size do does us me thanks partially partly entirely completely fully "
    "maybe probably sorry ok okay um oh lol barely halfway midway remaining exactly precisely"
)
PREPOSITIONS = words("of to from for off out about than as like while when if so then after before past per via")
PLACE_PREPOSITIONS = words("on in at to toward towards near along by within into around from")
CONJUNCTIONS = words("and or plus")
PUNCTUATION = frozenset(",.;:!?()")
REQUESTS = words(
    "please kindly can could would will you i we want need like to help me us segment find show outline highlight "
    "mark locate select identify detect give get extract point out mask pick draw delineate trace circle isolate "
    "where which what is are there see look for let tell display return choose label hey hi of click"
)
COMMANDS = REQUESTS - COPULAS - {"to", "of", "for", "out", "me", "us", "like"}
MODALS = words("would could should might can must why")

CLOSED = frozenset().union(
    SIDES, SUPERLATIVES, COUNTS, ORDINALS, ARTICLES, UNIVERSALS, NEGATIONS, RELATIVES, COPULAS, PLACERS, VERBS,
    FILLERS, PREPOSITIONS, PLACE_PREPOSITIONS, CONJUNCTIONS, PUNCTUATION,
    (wording for wording in (*RELATIONS, *EXCEPTIONS) if " " not in wording and wording != "cross"),
    words("between last next close away adjacent similar same opposite parallel infront ahead apart aside"),
    words("row column 's"),
)  # fmt: skip
