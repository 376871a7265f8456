"""A forest, whose stands and roads have cryptic columns, dates and empty cells."""

from pathlib import Path

import numpy as np
import shapely
import typer

from measurements.places import drawing
from measurements.places.drawing import Question, apart, area, each, layer, length, near, refs, top, union, yes

rng = np.random.default_rng(5)
stand = layer(
    drawing.plots(rng, 6, 5), "stand_no", "ST-{:02}", SPP=rng.choice(["spruce", "larch", "beech", "mixed"], 30),
    PLNT_YR=rng.choice(np.array([*range(1950, 2015, 3), None]), 30), thinned=rng.choice(["Y", "N"], 30),
    timber_value=rng.integers(20, 400, 30) * 1000, tenure=rng.choice(["state", "private"], 30),
)  # fmt: skip
hut = layer(
    drawing.scattered(rng, stand.geom, 36, 11), "hut_id", "HT{}", purpose=rng.choice(["shelter", "store", "hide"], 36),
    bunks=rng.integers(0, 9, 36), material=rng.choice(["log", "stone", "tin"], 36), elev_m=rng.integers(300, 900, 36),
)  # fmt: skip
gap = layer(
    drawing.scattered(rng, stand.geom, 70, 19), "gap_id", "G-{}", cause=rng.choice(["wind", "fire", "beetle"], 70)
)
spring = layer(drawing.scattered(rng, stand.geom, 11, 0), "tag", "SP-{}", flow_lps=rng.uniform(0.1, 9, 11).round(1))
ride = layer(
    drawing.lines(rng, 5), "ride_id", "R{}", name=[f"{name} Ride" for name in "Badger Heron Kiln Moss Crow".split()],
    grade=["primary", "secondary", "primary", "skid", "secondary"],
    surveyed=["2019-04-02", "2022-08-15", "2023-01-09", "2020-11-30", "2024-06-21"],
)  # fmt: skip
zone = layer(np.array([shapely.Point(250, 330).buffer(200, 2)]), "code", "HZ-{}")

year, inside, open_ = stand.PLNT_YR.astype(float), area(stand, zone) / area(stand), area(stand, gap) / area(stand)
larch, hides, burnt = stand[stand.SPP == "larch"], hut[hut.purpose == "hide"], gap[gap.cause == "fire"]
s8, s15, h4, kiln = stand.iloc[7:8], stand.iloc[14:15], hut.iloc[3:4], ride.iloc[2:3]
huts, gaps, springs = near(stand, hut), near(stand, gap), near(stand, spring)
QUESTIONS: list[Question] = [
    ("How many stands are dominated by larch?", len(larch), "count"),
    ("stands planted no later than 1980", refs(stand[year <= 1980])),
    ("get huts with bunks <= 2", refs(hut[hut.bunks <= 2])),
    ("Which stands have never been thinned?", refs(stand[stand.thinned == "N"])),
    ("what is all the privately held timber worth", stand.timber_value[stand.tenure == "private"].sum()),
    ("average elevation of huts made from stone", hut.elev_m[hut.material == "stone"].mean()),
    ("number of gaps caused by wind or by beetles", (gap.cause != "fire").sum(), "count"),
    ("Heron Ride: length?", length(ride).iloc[1], "m"),
    ("I want every hut that isn't a store", refs(hut[hut.purpose != "store"])),
    ("count of huts above 600 m elevation", (hut.elev_m > 600).sum(), "count"),
    ("SPP = 'beech' AND thinned = 'N' -- count", ((stand.SPP == "beech") & (stand.thinned == "N")).sum(), "count"),
    ("Which stand is the most valuable?", refs(top(stand, stand.timber_value))),
    ("thinned stands planted from 1960 through 1990", refs(stand[year.between(1960, 1990) & (stand.thinned == "Y")])),
    ("summed floor area of the huts with no bunks", area(hut[hut.bunks == 0]).sum(), "m2"),
    ("Have we got any tin shelters?", yes(((hut.material == "tin") & (hut.purpose == "shelter")).any())),
    ("how many stands carry timber valued under 100k", (stand.timber_value < 1e5).sum(), "count"),
    ("stands whose planting year is unknown", refs(stand[year.isna()])),
    ("rides last surveyed before 2022", refs(ride[ride.surveyed < "2022"])),
    ("How many hectares of stand lie within the hazard zone?", area(stand, zone).sum() / 1e4, "ha"),
    ("stands lying 100% inside the hazard zone", refs(stand[inside > 0.999999])),
    ("how many huts fall at least in part within the hazard zone", (apart(hut, zone) == 0).sum(), "count"),
    ("Which stands does the edge of the hazard zone cut across?", refs(stand[(inside > 0) & (inside < 0.999999)])),
    ("share of larch forest in the hazard zone, by area", 100 * area(larch, zone).sum() / area(larch).sum(), "%"),
    ("total metres of ride passing through the hazard zone", length(ride, zone).sum(), "m"),
    ("How much of stand ST-08 is left outside the hazard zone, in m²?", (area(s8) - area(s8, zone)).sum(), "m2"),
    ("which stands share a border with ST-15?", refs(stand[(apart(stand, s15) == 0) & (stand.index != 14)])),
    ("distance of hut HT4 to the hazard zone's boundary", union(zone).boundary.distance(union(h4)), "m"),
    ("By how many square metres do gaps and huts overlap?", area(hut, gap).sum(), "m2"),
    ("what length of Kiln Ride falls outside the hazard zone", (length(kiln) - length(kiln, zone)).sum(), "m"),
    ("huts sited within 6 m of their stand's edge", refs(hut[drawing.from_edges(hut, stand) <= 6])),
    ("Is Moss Ride anywhere inside the hazard zone?", yes(apart(ride, zone).iloc[3] == 0)),
    ("larch stand area less the gaps", (area(larch) - area(larch, gap)).sum(), "m2"),
    ("What per cent of the hazard zone consists of gaps?", 100 * area(zone, gap).sum() / area(zone).sum(), "%"),
    ("count the huts that are nowhere in the hazard zone", (apart(hut, zone) > 0).sum(), "count"),
    ("huts that a gap overlaps", refs(hut[area(hut, gap) > 0])),
    ("Give me the gap count for every stand.", each(stand, gaps), "count"),
    ("for each hut, metres to the closest spring", each(hut, apart(hut, spring)), "m"),
    ("gap percentage by stand", each(stand, 100 * open_), "%"),
    ("Work out how much of every stand's area is within the hazard zone (m2).", each(stand, area(stand, zone)), "m2"),
    ("how much of each stand do gaps account for, in %", each(stand, 100 * open_), "%"),
    ("per spring: distance to nearest hut", each(spring, apart(spring, hut)), "m"),
    ("size of each gap", each(gap, area(gap)), "m2"),
    ("number of fire gaps in each of the stands", each(stand, near(stand, burnt)), "count"),
    ("how many huts lie within 80 m of every spring, spring by spring", each(spring, near(spring, hut, 80)), "count"),
    ("each ride's length within the hazard zone", each(ride, length(ride, zone)), "m"),
    ("How far from Kiln Ride is each hide?", each(hides, apart(hides, kiln)), "m"),
    ("for larch stands, total gap area in each", each(larch, area(larch, gap)), "m2"),
    ("distance from each spring to the next closest spring", each(spring, drawing.from_peers(spring)), "m"),
    ("stands where gaps exceed 8% of the area", refs(stand[open_ > 0.08])),
    ("Which stand holds the greatest area of gaps?", refs(top(stand, area(stand, gap)))),
    ("number of stands with not a single hut", (huts == 0).sum(), "count"),
    ("stands having four or more gaps in them", refs(stand[gaps >= 4])),
    ("stands with less than a quarter of their area in the hazard zone", refs(stand[inside < 0.25])),
    ("the hut that is the longest way from a spring", refs(top(hut, apart(hut, spring)))),
    ("3 stands with the highest share of gaps", refs(top(stand, open_, 3))),
    ("How many state stands contain a spring?", ((stand.tenure == "state") & (springs > 0)).sum(), "count"),
    ("which ride spends the most distance inside the hazard zone", refs(top(ride, length(ride, zone)))),
    ("stands with a spring that haven't been thinned", refs(stand[(springs > 0) & (stand.thinned == "N")])),
    ("stand with the lowest timber value per hectare", refs(top(stand, -stand.timber_value / area(stand)))),
    ("how many stands have upwards of 0.3 ha in the hazard zone", (area(stand, zone) > 3000).sum(), "count"),
    ("Does any stand have gap cover above 20%?", yes((open_ > 0.2).any())),
    ("timber value of stands over half in the hazard zone, summed", stand.timber_value[inside > 0.5].sum()),
    ("huts?  how many", len(hut), "count"),
    ("What do the gaps add up to in area?", area(gap).sum(), "m2"),
    ("length of all rides together", length(ride).sum(), "m"),
    ("spring nearest to the smallest hut", refs(top(spring, -apart(spring, top(hut, -area(hut)))))),
    ("How large is the largest gap?", area(gap).max(), "m2"),
    ("huts beyond 70 m of any spring", refs(hut[apart(hut, spring) > 70])),
    ("number of gaps under 400 square meters", (area(gap) < 400).sum(), "count"),
    ("Is any spring less than 10 m from a ride?", yes((apart(spring, ride) < 10).any())),
    ("circumference of the hazard zone", length(zone).sum(), "m"),
    ("How many huts are locked?", None),
    ("stands with a felling licence", None),
    ("total length of gated rides", None),
    ("which springs have dried up", None),
    ("count replanted gaps within 30 m of a ride", None),
    ("how many huts have a stove", None),
    ("oak stands that touch the hazard zone", None),
]


def main(folder: Path) -> None:
    """Write the place into a folder."""
    layers = {"stand": stand, "hut": hut, "gap": gap, "spring": spring, "ride": ride, "hazard_zone": zone}
    drawing.write(folder, layers, QUESTIONS)


if __name__ == "__main__":
    typer.run(main)
