"""Each construction of an analyst's questions. In the programs, a bare capital word stands for its layer."""

import re

import pytest

from deixis import grammar
from deixis.program.text import parse

LAYERS = {"PLOT": "plot", "SHED": "shed", "DRAIN": "drain", "TAP": "tap", "FROST": "frost zone", "TREE": "tree"}
GALA, B7 = 'where(PLOT, @VARIETY, is, "gala")', 'where(PLOT, @PLOT_ID, is, "B-7")'
CUT, OPEN = 'where(DRAIN, @name, is, "Mill Cut")', 'where(TAP, @status, is, "open")'

ATTRIBUTES = {
    "gala plots": f"all({GALA})",
    "plots of gala or pink lady": f'all(or({GALA}, where(PLOT, @VARIETY, is, "pink lady")))',
    "variety = 'gala' and yr_planted < 2000": f"all(where({GALA}, @yr_planted, under, 2000))",
    "\"VARIETY\" IN ('gala') AND NOT netted": f'all(where({GALA}, @netted, is_not, "yes"))',
    "plots where variety = 'gala' or yield_t > 5 and netted = 'Y'": (
        f'all(or({GALA}, where(where(PLOT, @yield_t, over, 5), @netted, is, "yes")))'
    ),
    "plots planted in the 1990s": "all(where(where(PLOT, @yr_planted, at_least, 1990), @yr_planted, under, 2000))",
    "plots with no year planted": "all(where(PLOT, @yr_planted, empty))",
    "unnetted plots": 'all(where(PLOT, @netted, is, "no"))',
    "plots worth more than $0.2m": "all(where(PLOT, @land_value, over, 200000))",
    "plots yielding over 5 tonnes": "all(where(PLOT, @yield_t, over, 5))",
    "sheds taller than 3.048 m": "all(where(SHED, @height_ft, over, 10))",
    "drains over 20 cm in diameter": "all(where(DRAIN, @diam_mm, over, 200))",
    "sheds with a steel roof": 'all(where(SHED, @roof, is, "steel"))',
    "shed 14": "all(where(SHED, @id, is, 14))",
    "plot a1": 'all(where(PLOT, @PLOT_ID, is, "A-01"))',
    "drains checked after 2023-01-31": 'all(where(DRAIN, @checked, over, "2023-01-31"))',
    "name like '%Cut'": 'all(where(DRAIN, @name, ends_with, "Cut"))',
    "the oldest plot": "top(PLOT, 1, lowest, @yr_planted)",
    "select count(*) from tap where status <> 'open'": 'count(where(TAP, @status, is_not, "open"))',
    "number of plots by variety": "grouped(count(PLOT), @VARIETY)",
    "drains checked in March 2021": (
        'all(where(where(DRAIN, @checked, at_least, "2021-03-01"), @checked, at_most, "2021-03-31"))'
    ),
    "which plots have never been netted": 'all(where(PLOT, @netted, is_not, "yes"))',
    "plots' yield, altogether": "summary(PLOT, total, @yield_t)",
    "how many tonnes did the gala plots yield": f"summary({GALA}, total, @yield_t)",
    "sheds whose plot is gala": f"all(relate(SHED, inside, {GALA}))",
    "the second gala plot from the left": f"nth({GALA}, 2, left)",
}
OVERLAYS = {
    "plots completely within the frost zone": "all(lying(PLOT, wholly_inside, FROST))",
    "plots only partly in the frost zone": "all(lying(PLOT, partly_inside, FROST))",
    "lots adjacent to B-7": f"all(lying(PLOT, adjacent, {B7}))",
    "Does Mill Cut cross the frost zone?": f"exists(lying({CUT}, touching, FROST))",
    "length of drain inside the frost zone": "summary(cut(DRAIN, inside, FROST), total, size(length))",
    "what length of drain runs through the frost zone": "summary(cut(DRAIN, inside, FROST), total, size(length))",
    "total length of drains that cross the frost zone": "summary(lying(DRAIN, touching, FROST), total, size(length))",
    "length of drain north of Mill Cut": f"summary(cut(DRAIN, north, {CUT}), total, size(length))",
    "area of the frost zone east of Mill Cut": f"area(cut(FROST, east, {CUT}), m2)",
    "total area of sheds east of Mill Cut": f"area(relate(SHED, east, {CUT}), m2)",
    "length of drain on the left side of Mill Cut": f"summary(cut(DRAIN, left, {CUT}), total, size(length))",
    "plots with only open taps": (
        f"all(where(where(PLOT, count_of({OPEN}, inside), over, 0), "
        f"combine(count_of(TAP, inside), minus, count_of({OPEN}, inside)), at_most, 0))"
    ),
    "plots that overlap each other": "all(lying(PLOT, overlapping, PLOT))",
    "area of plots excluding those in the frost zone": "area(and(PLOT, not(relate(PLOT, inside, FROST))), m2)",
    "how many of the 3 largest plots are gala": 'count(where(first(PLOT, 3, largest), @VARIETY, is, "gala"))',
    "which of the 3 largest plots are gala": 'all(where(first(PLOT, 3, largest), @VARIETY, is, "gala"))',
    "the 3 largest plots that are gala": f"first({GALA}, 3, largest)",
    "are any of the 3 largest plots netted": 'exists(where(first(PLOT, 3, largest), @netted, is, "yes"))',
    "do any of the 3 largest plots have a shed": (
        "exists(where(first(PLOT, 3, largest), count_of(SHED, inside), over, 0))"
    ),
    "how many of the 2 plots with the most sheds are gala": (
        'count(where(top(PLOT, 2, highest, count_of(SHED, inside)), @VARIETY, is, "gala"))'
    ),
    "gala plots and pink lady plots": f'all(or({GALA}, where(PLOT, @VARIETY, is, "pink lady")))',
    "which sheds are either in the frost zone or more than 60 m from a tap": (
        "all(or(relate(SHED, inside, FROST), beyond(SHED, 60, TAP)))"
    ),
    "sheds at least 20 m but no more than 40 m from a tap": "all(within(beyond(SHED, 20, TAP), 40, TAP))",
    "the plot with the second most sheds": "ranked(PLOT, 2, highest, count_of(SHED, inside))",
    "the plot with the third most tree cover": "ranked(PLOT, 3, highest, overlap(TREE, share))",
    "the plot with the third highest yield": "ranked(PLOT, 3, highest, @yield_t)",
    "clip the plots to the frost zone and sum the area": "area(cut(PLOT, inside, FROST), m2)",
    "area of B-7 once the sheds are subtracted": f"area(cut({B7}, outside, SHED), m2)",
    "taps near the frost zone but not within 5 m of it": "all(beyond(relate(TAP, near, FROST), 5, FROST))",
    "how many m2 of B-7 are clear of the frost zone": f"area(cut({B7}, outside, FROST), m2)",
    "sum of yield for plots at least 40% inside the frost zone": (
        "summary(where(PLOT, overlap(FROST, share), at_least, 40), total, @yield_t)"
    ),
    "how many sheds are 5 m or less from each tap": "summary(TAP, each, in_it(count(SHED), 5))",
    "how many sheds per hectare are there?": "density(SHED, ha)",
    "drains that cross more than one plot": "all(where(DRAIN, count_of(PLOT, touching), over, 1))",
    "how much drain is there in km?": "summary(DRAIN, total, size(length), km)",
    "hectares of gala outside the frost zone": f"area(cut({GALA}, outside, FROST), ha)",
    "mean area of plots in the frost zone": "mean_area(relate(PLOT, inside, FROST), m2)",
    "what % of gala land is in the frost zone": f"ratio(area(cut({GALA}, inside, FROST), m2), area({GALA}, m2))",
    "what % of plots are gala": f"ratio(count({GALA}), count(PLOT))",
    "sheds under 3 m from their plot boundary": "all(where(SHED, distance_to(PLOT, own_edge), under, 3))",
    "how many sheds near a tap intersect the frost zone": "count(lying(relate(SHED, near, TAP), touching, FROST))",
    "plots in the frost zone with a shed": "all(where(relate(PLOT, inside, FROST), count_of(SHED), over, 0))",
}
VALUES = {
    "distance from each shed to the nearest tap": "summary(SHED, each, distance_to(TAP))",
    "how far are the sheds from Mill Cut?": f"distance(SHED, {CUT}, m)",
    "% of each plot in frost zone": "summary(PLOT, each, overlap(FROST, share))",
    "list the drains with their lengths": "summary(DRAIN, each, size(length))",
    "tree cover on B-7": f"summary({B7}, each, overlap(TREE, share))",
    "plots with a single tap": "all(where(PLOT, count_of(TAP), is, 1))",
    "plots larger than average": "all(where(PLOT, combine(size(area), minus, among(PLOT, mean, size(area))), over, 0))",
    "the tallest shed in each plot": "top(relate(SHED, inside, all(PLOT)), 1, highest, @height_ft)",
    "taps per plot": "summary(PLOT, each, count_of(TAP))",
    "average number of taps per plot": "summary(PLOT, mean, count_of(TAP))",
    "mean shed height per plot": "summary(PLOT, each, in_it(summary(SHED, mean, @height_ft)))",
    "variety of each shed's plot": "summary(SHED, each, own(PLOT, @VARIETY))",
    "top 2 plots by yield per hectare": "top(PLOT, 2, highest, combine(@yield_t, per, in_unit(size(area), ha)))",
    "plots with over 10% tree cover": "all(where(PLOT, overlap(TREE, share), over, 10))",
    'gala plots with a "beehive"': f'all(where({GALA}, count_of(select("beehive")), over, 0))',
    "tree canopy": "share(TREE)",
    "what share is grass?": 'share(select("grass"))',
    "length of road": 'summary(select("road"), total, size(length))',
}


def program_of(short):
    spelt = re.sub(r"(?<![@\w])[A-Z]+\b(?=[,)])", lambda word: f'select("{LAYERS[word[0]]}")', short)
    return parse(re.sub(r"@(\w+)", r'column("\1")', spelt))


@pytest.mark.parametrize(("text", "program"), (ATTRIBUTES | OVERLAYS | VALUES).items())
def test_a_question_compiles_with_nothing_left_out(orchard, text, program):
    reading = grammar.read(text, orchard)
    assert (reading.program, reading.refusal, reading.unused) == (program_of(program), None, ())


def test_a_value_that_was_guessed_from_its_abbreviation_is_a_warning(orchard):
    reading = grammar.read("leased plots", orchard)
    assert reading.program == program_of('all(where(PLOT, @TENURE, is, "LEAS"))')
    assert reading.warnings == ('"leased" was taken to mean TENURE = "LEAS".',)


def test_a_slip_in_a_layers_name_is_mended_with_a_warning(orchard):
    reading = grammar.read("how many drians are there", orchard)
    assert (reading.program, reading.warnings) == (program_of("count(DRAIN)"), ('"drians" was read as "drains".',))


def refusal_of(text, catalogue):
    try:
        return grammar.read(text, catalogue).refusal
    except grammar.Declined as error:
        return error


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("how many sheds are condemned?", '"condemned"'),
        ("sheds within 50 m of all taps", '"all"'),
        ("drains that touch all plots", '"all"'),
        ("plots that contain all the sheds", '"all"'),
        ("the tap closest to the most sheds", "most"),
        ("length of drain not north of Mill Cut", "north"),
        ("drain density", "density"),
        ("sheds just outside the frost zone", '"just"'),
        ("plots with a mortgage", '"mortgage"'),
        ("which taps are out of service", '"service"'),
        ("length of one-way drains", '"one-way"'),
        ("owner-occupied plots in the frost zone", '"owner-occupied"'),
        ("plots where variety = 'fuji'", '"fuji"'),
        ("steel sheds", "walls = 'steel' or roof = 'steel'"),
        ("plots not in the frost zone or netted", '"or"'),
        ("plots older than 30 years", "cannot be honoured"),
        ("plots in the register", '"register"'),
        ("how many drains are one way", "way"),
        ("two-way drains", '"two-way"'),
        ("which tap is closest to each shed", '"each"'),
        ("area within 10 m of a drain", '"area'),
        ("the tallest tap", '"tallest"'),
        ("which plot has the highest rent", '"rent"'),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(orchard, text, said):
    assert said in str(refusal_of(text, orchard))


@pytest.mark.parametrize("text", [*ATTRIBUTES, *OVERLAYS][::7])
def test_an_unknown_word_is_refused_wherever_it_stands(orchard, text):
    words = text.split()
    for at in range(len(words)):
        changed = " ".join([*words[:at], "mortgaged", *words[at:]])
        if not (refusal := refusal_of(changed, orchard)):
            assert "mortgaged" in str(grammar.read(changed, orchard).program), changed  # Its detector must tell it.
        else:
            assert "mortgaged" in str(refusal), changed


def test_a_refusal_offers_a_wording_that_works(orchard):
    message = str(refusal_of("how many sheds are condemned?", orchard))
    assert "walls (timber, steel)" in message
    offered = re.search(r'A wording that works is "(.+?)"\.', message)[1]
    assert grammar.read(offered, orchard).program == program_of('all(where(SHED, @walls, is, "timber"))')
