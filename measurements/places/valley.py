"""A farming valley, with columns named as a shapefile's often are."""

from pathlib import Path

import numpy as np
import shapely
import typer

from measurements.places import drawing
from measurements.places.drawing import Question, apart, area, each, layer, length, near, refs, top, union, yes

rng = np.random.default_rng(7)
field = layer(
    drawing.plots(rng, 6, 5),
    "FIELD_ID",
    "F{}",
    CROP=rng.choice(["wheat", "barley", "sugar beet", "fallow"], 30),
    ORGANIC=rng.choice(["Y", "N"], 30),
    OWNER=rng.choice(["Hill Farm", "Mere Estate", "Parish"], 30),
    YR_SOWN=rng.integers(2015, 2026, 30),
    YIELD_T=rng.uniform(2, 90, 30).round(1),
    irrigated=rng.random(30) < 0.4,
)
barn = layer(
    drawing.scattered(rng, field.geom, 26, 12),
    "code",
    "BN-{:02}",
    material=rng.choice(["timber", "steel", "brick"], 26),
    capacity=rng.integers(20, 400, 26),
    condition=rng.choice(["good", "fair", "poor"], 26),
)
well = layer(
    drawing.scattered(rng, field.geom, 18, 0),
    "well_no",
    "W{}",
    depth_m=rng.uniform(5, 80, 18).round(1),
    status=rng.choice(["active", "capped", "dry"], 18),
)
pond = layer(drawing.scattered(rng, field.geom, 12, 20), "pond_id", "PD{}")
stream = layer(drawing.lines(rng, 4), "sid", "S{}", name=["Cold Brook", "Long Drain", "Otter Beck", "North Cut"])
track = layer(
    drawing.lines(rng, 7),
    "tid",
    "T{}",
    surface=["gravel", "dirt", "paved", "gravel", "dirt", "dirt", "paved"],
    width_m=[3, 2.5, 5, 4, 2, 3.5, 6],
)
reserve = layer(np.array([shapely.Point(230, 330).buffer(190, 3)]), "rid", "NR{}")

wheat, organic, active = field[field.CROP == "wheat"], field[field.ORGANIC == "Y"], well[well.status == "active"]
inside, otter = area(field, reserve) / area(field), stream[stream.name == "Otter Beck"]
f8, f9, gravel = field[field.FIELD_ID == "F8"], field[field.FIELD_ID == "F9"], track[track.surface == "gravel"]
QUESTIONS: list[Question] = [
    ("how many wheat fields do we have?", len(wheat), "count"),
    ("fields growing sugar beet", refs(field[field.CROP == "sugar beet"])),
    ("CROP = 'barley' AND YIELD_T > 40", refs(field[(field.CROP == "barley") & (field.YIELD_T > 40)])),
    ("select * from well where depth_m between 20 and 50", refs(well[well.depth_m.between(20, 50)])),
    ("Could you list the organic fields that aren't irrigated?", refs(organic[~organic.irrigated])),
    ("number of non-organic fields", len(field) - len(organic), "count"),
    ("wells deeper than 40 metres", refs(well[well.depth_m > 40])),
    ("What's the deepest well?", refs(top(well, well.depth_m))),
    ("avg depth of active wells", active.depth_m.mean(), "m"),
    ("total yield of fields owned by Hill Farm", field[field.OWNER == "Hill Farm"].YIELD_T.sum()),
    ("fields sown since 2022", refs(field[field.YR_SOWN >= 2022])),
    ("barns in poor condition", refs(barn[barn.condition == "poor"])),
    ("how many barns are made of steel or brick", (barn.material != "timber").sum(), "count"),
    ("barns with a capacity of at least 250", refs(barn[barn.capacity >= 250])),
    ("max capacity among timber barns", barn[barn.material == "timber"].capacity.max()),
    ("length of Otter Beck in km", length(otter).sum() / 1000, "km"),
    ("km of gravel track", length(gravel).sum() / 1000, "km"),
    ("tracks wider than 3 m", refs(track[track.width_m > 3])),
    ("hectares of wheat", area(wheat).sum() / 1e4, "ha"),
    ("is any well dry?", yes((well.status == "dry").any())),
    (
        "fields where crop is not fallow and owner is Parish",
        refs(field[(field.CROP != "fallow") & (field.OWNER == "Parish")]),
    ),
    ("wells with status in ('capped', 'dry')", refs(well[well.status != "active"])),
    ("what percentage of the fields are organic?", 100 * len(organic) / len(field), "%"),
    ("the three highest-yielding fields", refs(top(field, field.YIELD_T, 3))),
    ("fields lying entirely inside the reserve", refs(field[inside > 0.999999])),
    ("Which fields straddle the reserve boundary?", refs(field[(inside > 0) & (inside < 0.999999)])),
    ("how many fields don't touch the reserve at all", (inside == 0).sum(), "count"),
    ("How many hectares of wheat are inside the reserve?", area(wheat, reserve).sum() / 1e4, "ha"),
    ("stream length within the reserve", length(stream, reserve).sum(), "m"),
    ("how much track lies outside the reserve, in metres?", (length(track) - length(track, reserve)).sum(), "m"),
    ("fields bordering F8", refs(field[(apart(field, f8) == 0) & (field.FIELD_ID != "F8")])),
    ("fields that Otter Beck runs through", refs(field[apart(field, otter) == 0])),
    ("fields crossed by a paved track", refs(field[apart(field, track[track.surface == "paved"]) == 0])),
    (
        "what fraction of the reserve is wheat, as a percentage",
        100 * area(reserve, wheat).sum() / area(reserve).sum(),
        "%",
    ),
    ("intersection area of ponds and the reserve", area(pond, reserve).sum(), "m2"),
    ("area of the reserve excluding ponds", (area(reserve) - area(reserve, pond)).sum(), "m2"),
    ("distance from W3 to the reserve boundary", union(reserve).boundary.distance(well.geom[2]), "m"),
    ("Is F9 completely within the reserve?", yes(union(reserve).contains(union(f9)))),
    ("does Cold Brook intersect any pond", yes(union(pond).intersects(stream.geom[0]))),
    (
        "barns within 10 m of the edge of their field",
        refs(barn[drawing.from_edges(barn, field) <= 10]),
    ),
    ("which field is W5 in?", refs(field[shapely.contains(field.geom, well.geom[4])])),
    ("wells per field", each(field, near(field, well)), "count"),
    ("For each barn give me the distance to the closest active well", each(barn, apart(barn, active)), "m"),
    ("pond area by field", each(field, area(field, pond)), "m2"),
    ("percentage of every field that falls within the reserve", each(field, 100 * inside), "%"),
    (
        "how many metres of stream run through each field?",
        each(field, drawing.lines_in(field, stream)),
        "m",
    ),
    ("yield per hectare for each wheat field", each(wheat, wheat.YIELD_T / area(wheat) * 1e4)),
    ("perimeter of each pond", each(pond, length(pond)), "m"),
    ("count the barns within 100 m of each well", each(well, near(well, barn, 100)), "count"),
    (
        "total barn capacity per field",
        each(field, drawing.total_in(field, barn, "capacity")),
    ),
    ("list each track's length inside the reserve", each(track, length(track, reserve)), "m"),
    ("how far is every pond from its nearest stream", each(pond, apart(pond, stream)), "m"),
    ("fields with no well", refs(field[near(field, well) == 0])),
    ("fields having two or more barns", refs(field[near(field, barn) >= 2])),
    (
        "organic fields with a pond but without a barn",
        refs(organic[(near(organic, pond) > 0) & (near(organic, barn) == 0)]),
    ),
    ("fields where ponds cover more than 5% of the area", refs(field[area(field, pond) / area(field) > 0.05])),
    ("fields that are less than 25% inside the reserve", refs(field[inside < 0.25])),
    ("which stream has the most length inside the reserve?", refs(top(stream, length(stream, reserve)))),
    ("top 3 fields by yield per hectare", refs(top(field, field.YIELD_T / area(field), 3))),
    ("the well furthest from a stream", refs(top(well, apart(well, stream)))),
    ("mean distance from barns to the nearest track", apart(barn, track).mean(), "m"),
    ("How many active wells are within 50 m of a wheat field?", (apart(active, wheat) <= 50).sum(), "count"),
    ("barns with no well within 80 m", refs(barn[apart(barn, well) > 80])),
    ("fields over 1 ha with a yield below 30", refs(field[(area(field) > 1e4) & (field.YIELD_T < 30)])),
    ("median field size in acres", area(field).median() / 4046.856, "acre"),
    ("smallest organic field", refs(top(organic, -area(organic)))),
    ("what is the yield of the largest field?", top(field, area(field)).YIELD_T.sum()),
    ("Are there more wheat fields than barley fields?", yes(len(wheat) > (field.CROP == "barley").sum())),
    ("how many barns are insured?", None),
    ("contaminated wells near a stream", None),
    ("fields with a drainage plan", None),
    ("total length of private tracks", None),
    ("area of maize fields", None),
    ("barns built before 1950", None),
    ("average rent per field", None),
]


def main(folder: Path) -> None:
    """Write the place into a folder."""
    layers = {
        "field": field,
        "barn": barn,
        "well": well,
        "pond": pond,
        "stream": stream,
        "track": track,
        "reserve": reserve,
    }
    drawing.write(folder, layers, QUESTIONS)


if __name__ == "__main__":
    typer.run(main)
