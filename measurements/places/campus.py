"""A campus with its pipes and lamps. The questions are terse, chatty or like SQL."""

from pathlib import Path

import numpy as np
import shapely
import typer

from measurements.places import drawing
from measurements.places.drawing import Question, apart, area, each, layer, length, near, refs, top, union, yes

rng = np.random.default_rng(11)
block = layer(
    drawing.plots(rng, 5, 5),
    "block_code",
    "BK-{}",
    land_use=rng.choice(["teaching", "housing", "sports", "open space"], 25),
    manager=rng.choice(["Estates", "Athletics Dept", "North Trust"], 25),
    annual_rent=rng.integers(10, 400, 25) * 500,
    leased=rng.choice(["true", "false"], 25),
)
hall = layer(
    drawing.scattered(rng, block.geom, 34, 20),
    "hall_id",
    "H{:03}",
    floors=rng.integers(1, 9, 34),
    heating=rng.choice(["gas", "electric", "heat pump"], 34),
    built=rng.integers(1890, 2024, 34),
    occupants=rng.integers(0, 600, 34),
    has_lift=rng.random(34) < 0.5,
    energy_rating=rng.choice(list("ABCD"), 34),
)
lamp = layer(
    drawing.scattered(rng, block.geom, 60, 0),
    "asset",
    "L-{}",
    bulb=rng.choice(["LED", "sodium", "halogen"], 60),
    watts=rng.choice([35, 70, 150], 60),
    working=rng.choice(["yes", "no"], 60, p=[0.8, 0.2]),
    last_inspected=[f"{year}-0{month}-15" for year, month in rng.integers((2018, 1), (2026, 10), (60, 2))],
)
pipe = layer(
    drawing.lines(rng, 9),
    "pipe_id",
    "WP{}",
    material=["cast iron", "PVC", "steel"] * 3,
    diameter_mm=[100, 150, 300, 200, 450, 150, 250, 100, 600],
    install_year=rng.integers(1930, 2020, 9),
)
path = layer(drawing.lines(rng, 3), "path_id", "FP{}", name=["Scholars Walk", "The Broadway", "Lime Avenue"])
shrub = layer(drawing.scattered(rng, block.geom, 70, 11), "tag", "SH{}", genus=rng.choice(["holly", "yew", "box"], 70))
zone = layer(np.array([shapely.Point(360, 260).buffer(200, 2)]), "zone_id", "CA{}")

inside, housing = area(block, zone) / area(block), block[block.land_use == "housing"]
iron, broken, gas = pipe[pipe.material == "cast iron"], lamp[lamp.working == "no"], hall[hall.heating == "gas"]
h7, b13, walk = hall[hall.hall_id == "H007"], block[block.block_code == "BK-13"], path[path.name == "Scholars Walk"]
shrubs, halls = area(block, shrub) / area(block), near(block, hall)
QUESTIONS: list[Question] = [
    ("How many halls use gas heating?", len(gas), "count"),
    ("halls with 5+ floors", refs(hall[hall.floors >= 5])),
    ("I need all the lamps that are not working", refs(broken)),
    ("pipes installed prior to 1970 made of cast iron", refs(iron[iron.install_year < 1970])),
    ("diameter_mm >= 250 and material <> 'PVC'", refs(pipe[(pipe.diameter_mm >= 250) & (pipe.material != "PVC")])),
    ("What's the total annual rent for the housing blocks?", housing.annual_rent.sum()),
    ("sum of occupants in halls without a lift", hall[~hall.has_lift].occupants.sum()),
    ("Which hall is the oldest?", refs(hall[hall.built == hall.built.min()])),
    ("halls rated A or B", refs(hall[hall.energy_rating.isin(["A", "B"])])),
    ("count of LED lamps over 50 watts", ((lamp.bulb == "LED") & (lamp.watts > 50)).sum(), "count"),
    ("lamps last inspected before 2020", refs(lamp[lamp.last_inspected < "2020"])),
    ("Give me the average pipe diameter.", pipe.diameter_mm.mean()),
    (
        "blocks managed by North Trust that aren't leased",
        refs(block[(block.manager == "North Trust") & (block.leased == "false")]),
    ),
    ("how many metres of 150 mm pipe are there", length(pipe[pipe.diameter_mm == 150]).sum(), "m"),
    ("halls dating from the 1960s", refs(hall[hall.built.between(1960, 1969)])),
    ("Do any of the halls have more than 500 occupants?", yes((hall.occupants > 500).any())),
    ("what's the heating in H007", h7.heating.iloc[0]),
    ("blocks whose rent is under 50k", refs(block[block.annual_rent < 50_000])),
    ("all blocks apart from the sports ones", refs(block[block.land_use != "sports"])),
    ("electrically heated halls", refs(hall[hall.heating == "electric"])),
    ("the 5 halls with the most occupants", refs(top(hall, hall.occupants, 5))),
    ("Of the cast iron pipes, how many predate 1980?", (iron.install_year < 1980).sum(), "count"),
    ("Blocks falling wholly inside the conservation area, please", refs(block[inside > 0.999999])),
    ("how many blocks have some part in the conservation area", (inside > 0).sum(), "count"),
    ("blocks cut by the conservation area boundary", refs(block[(inside > 0) & (inside < 0.999999)])),
    ("blocks with no overlap with the conservation area", refs(block[inside == 0])),
    ("total pipe length falling outside the conservation area", (length(pipe) - length(pipe, zone)).sum(), "m"),
    ("How much of Scholars Walk, in metres, is within the conservation area?", length(walk, zone).sum(), "m"),
    (
        "what percent of the pipe network is inside the conservation area",
        100 * length(pipe, zone).sum() / length(pipe).sum(),
        "%",
    ),
    ("clip the housing blocks to the conservation area and give me the area", area(housing, zone).sum(), "m2"),
    ("area of BK-13 not covered by halls", (area(b13) - area(b13, hall)).sum(), "m2"),
    ("which blocks share an edge with BK-13?", refs(block[(apart(block, b13) == 0) & (block.block_code != "BK-13")])),
    ("pipes that pass under a hall", refs(pipe[apart(pipe, hall) == 0])),
    ("Which pipes cross Scholars Walk?", refs(pipe[apart(pipe, walk) == 0])),
    ("shrub/hall overlap area", area(shrub, hall).sum(), "m2"),
    ("how close does hall H007 get to the conservation area boundary", union(zone).boundary.distance(union(h7)), "m"),
    (
        "halls set back less than 3 m from their block's edge",
        refs(hall[drawing.from_edges(hall, block) < 3]),
    ),
    ("is BK-13 entirely inside the conservation area or not", yes(union(zone).contains(union(b13)))),
    ("How much of the conservation area is housing (%)?", 100 * area(zone, housing).sum() / area(zone).sum(), "%"),
    (
        "hectares of open space outside the conservation area",
        (area(block) - area(block, zone))[block.land_use == "open space"].sum() / 1e4,
        "ha",
    ),
    ("lamps inside a 25 m buffer around the paths", refs(lamp[apart(lamp, path) <= 25])),
    ("halls on housing blocks", refs(hall[apart(hall, housing) == 0])),
    ("lamp count for every block", each(block, near(block, lamp)), "count"),
    ("Per block, how many halls?", each(block, halls), "count"),
    ("shrub cover % by block", each(block, 100 * shrubs), "%"),
    ("each hall's distance to the nearest working lamp", each(hall, apart(hall, lamp[lamp.working == "yes"])), "m"),
    ("give me a table of pipe lengths", each(pipe, length(pipe)), "m"),
    ("for all blocks, the percentage lying within the conservation area", each(block, 100 * inside), "%"),
    ("how many lamps does each hall have within 40 m?", each(hall, near(hall, lamp, 40)), "count"),
    ("Break down the number of yews by block", each(block, near(block, shrub[shrub.genus == "yew"])), "count"),
    ("rent per square metre of each block", each(block, block.annual_rent / area(block))),
    (
        "how much of each pipe is outside the conservation area, in metres",
        each(pipe, length(pipe) - length(pipe, zone)),
        "m",
    ),
    ("hall footprint as a percentage of each block", each(block, 100 * area(block, hall) / area(block)), "%"),
    ("distance to closest pipe, per hall", each(hall, apart(hall, pipe)), "m"),
    (
        "total occupants in each block",
        each(block, drawing.total_in(block, hall, "occupants")),
    ),
    (
        "size of every sports block in hectares",
        each(block[block.land_use == "sports"], area(block[block.land_use == "sports"]) / 1e4),
        "ha",
    ),
    ("blocks where shrubs cover at least 5 percent", refs(block[shrubs >= 0.05])),
    ("blocks that have zero halls", refs(block[halls == 0])),
    ("Which block has the highest lamp density?", refs(top(block, near(block, lamp) / area(block)))),
    ("blocks with between 2 and 3 halls", refs(block[halls.between(2, 3)])),
    ("blocks with more lamps than shrubs", refs(block[near(block, lamp) > near(block, shrub)])),
    ("blocks mostly outside the conservation area", refs(block[inside < 0.5])),
    ("halls whose nearest lamp is more than 50 m away", refs(hall[apart(hall, lamp) > 50])),
    ("the block with the least shrub cover among the housing blocks", refs(top(housing, -shrubs[housing.index]))),
    ("rank blocks by hall area and keep the top 3", refs(top(block, area(block, hall), 3))),
    ("which pipe runs the furthest inside the conservation area", refs(top(pipe, length(pipe, zone)))),
    ("average number of lamps per block", near(block, lamp).mean()),
    (
        "how many leased blocks contain at least one gas-heated hall",
        ((block.leased == "true") & (near(block, gas) > 0)).sum(),
        "count",
    ),
    ("rent total for blocks more than half in the conservation area", block.annual_rent[inside > 0.5].sum()),
    ("is there any block without a single lamp?", yes((near(block, lamp) == 0).any())),
    ("halls having at least three lamps within 60 metres", refs(hall[near(hall, lamp, 60) >= 3])),
    (
        "the most isolated lamp",
        refs(top(lamp, drawing.from_peers(lamp))),
    ),
    ("# of shrubs", len(shrub), "count"),
    ("how long is the whole pipe network?", length(pipe).sum(), "m"),
    ("What's the combined footprint of all halls in sq ft?", area(hall).sum() / 0.3048**2, "ft2"),
    ("second biggest hall", refs(top(hall, area(hall), 2).iloc[1:])),
    ("nearest lamp to H007", refs(top(lamp, -apart(lamp, h7)))),
    ("shortest pipe", refs(top(pipe, -length(pipe)))),
    ("halls bigger than 600 square metres", refs(hall[area(hall) > 600])),
    ("gap between H007 and Scholars Walk", apart(h7, walk).sum(), "m"),
    ("shrubs no further than 15 m from a path", refs(shrub[apart(shrub, path) <= 15])),
    ("leaking pipes", None),
    ("how many halls have asbestos", None),
    ("lamps that are solar powered", None),
    ("listed halls within the conservation area", None),
    ("area of blocks that flooded last year", None),
    ("copper pipes longer than 100 m", None),
    ("tallest shrub", None),
    ("halls with more than 20 classrooms", None),
]


def main(folder: Path) -> None:
    """Write the place into a folder."""
    layers = {
        "block": block,
        "hall": hall,
        "lamp": lamp,
        "pipe": pipe,
        "path": path,
        "shrub": shrub,
        "conservation_area": zone,
    }
    drawing.write(folder, layers, QUESTIONS)


if __name__ == "__main__":
    typer.run(main)
