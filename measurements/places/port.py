"""A port, whose yards, tanks and railways have coded values and numeric ids."""

from pathlib import Path

import numpy as np
import shapely
import typer

from measurements.places import drawing
from measurements.places.drawing import Question, apart, area, each, layer, length, near, refs, top, union, yes

rng = np.random.default_rng(23)
yard = layer(
    drawing.plots(rng, 6, 4), "YardNo", "Y{:02}", Tenant=rng.choice(["Norline", "Baltic Bulk", "Port Authority"], 24),
    CargoType=rng.choice(["containers", "timber", "scrap", "vehicles"], 24), LeaseEnd=rng.integers(2027, 2045, 24),
    Bonded=rng.integers(0, 2, 24), ThroughputTonnes=rng.integers(500, 90_000, 24),
)  # fmt: skip
tank = layer(
    drawing.scattered(rng, yard.geom, 40, 14), "tank_ref", "TK{}",
    product=rng.choice(["diesel", "crude", "ethanol"], 40),
    volume_m3=rng.integers(200, 9000, 40), age_years=rng.integers(1, 60, 40), certified=rng.choice(["yes", "no"], 40),
)  # fmt: skip
crane = layer(
    drawing.scattered(rng, yard.geom, 20, 0), "crane_id", "C-{}", make=rng.choice(["Liebherr", "Kalmar", "ZPMC"], 20),
    swl_t=rng.choice([25, 40, 65, 100], 20), commissioned=rng.integers(1985, 2025, 20),
    state=rng.choice(["in service", "under repair", "retired"], 20),
)  # fmt: skip
siding = layer(
    drawing.lines(rng, 6), "code", "SD{}", name=[f"{side} Spur" for side in "Quay Mill Gas Ferry Dock Coal".split()],
    gauge=["standard", "narrow", "standard", "standard", "narrow", "standard"], electrified=[True, False] * 3,
    max_speed=[15, 10, 25, 20, 10, 30],
)  # fmt: skip
spill = layer(drawing.scattered(rng, yard.geom, 25, 26), "spill_id", "SP{}", severity=rng.choice(["low", "high"], 25))
zone = layer(np.array([shapely.Point(280, 300).buffer(210, 2)]), "zid", "EZ{}")

inside, scrap, diesel = (
    area(yard, zone) / area(yard),
    yard[yard.CargoType == "scrap"],
    tank[tank["product"] == "diesel"],
)
y9, y2, tk5 = yard[yard.YardNo == "Y09"], yard[yard.YardNo == "Y02"], tank[tank.tank_ref == "TK5"]
quay, tanks, cranes, fouled = siding.iloc[:1], near(yard, tank), near(yard, crane), area(yard, spill) / area(yard)
norline, working = yard[yard.Tenant == "Norline"], crane[crane.state == "in service"]
QUESTIONS: list[Question] = [
    ("How many tanks hold diesel?", len(diesel), "count"),
    ("yards leased to Norline", refs(norline)),
    ("cranes commissioned in or after 2010", refs(crane[crane.commissioned >= 2010])),
    ("Which tanks are uncertified?", refs(tank[tank.certified == "no"])),
    ("tanks more than 30 years old", refs(tank[tank.age_years > 30])),
    ("total volume of the crude and ethanol tanks", tank[tank["product"] != "diesel"].volume_m3.sum()),
    (
        "tanks where volume_m3 < 2000 or certified = 'no'",
        refs(tank[(tank.volume_m3 < 2000) | (tank.certified == "no")]),
    ),
    ("how many cranes are under repair", (crane.state == "under repair").sum(), "count"),
    (
        "List every Kalmar crane with an SWL of 65 t or more.",
        refs(crane[(crane.make == "Kalmar") & (crane.swl_t >= 65)]),
    ),
    ("median age of the diesel tanks", diesel.age_years.median()),
    ("yards whose lease ends before 2032", refs(yard[yard.LeaseEnd < 2032])),
    ("bonded yards that handle containers", refs(yard[(yard.Bonded == 1) & (yard.CargoType == "containers")])),
    ("what's the length of Gas Spur?", length(siding).iloc[2], "m"),
    ("km of electrified siding", length(siding[siding.electrified]).sum() / 1000, "km"),
    ("narrow gauge sidings", refs(siding[siding.gauge == "narrow"])),
    ("sidings with a speed limit of 20 or above", refs(siding[siding.max_speed >= 20])),
    ("Which yard has the greatest throughput?", refs(top(yard, yard.ThroughputTonnes))),
    ("who is the tenant of Y09?", y9.Tenant.iloc[0]),
    ("Are any ethanol tanks older than 50 years?", yes(((tank["product"] == "ethanol") & (tank.age_years > 50)).any())),
    ("cranes, excluding the retired ones", refs(crane[crane.state != "retired"])),
    ("number of high severity spills", (spill.severity == "high").sum(), "count"),
    ("area occupied by scrap yards, hectares", area(scrap).sum() / 1e4, "ha"),
    ("yards fully contained by the exclusion zone", refs(yard[inside > 0.999999])),
    ("How many yards overlap the exclusion zone at least partially?", (inside > 0).sum(), "count"),
    (
        "yards that are partly inside and partly outside the exclusion zone",
        refs(yard[(inside > 0) & (inside < 0.999999)]),
    ),
    ("tanks lying completely outside of the exclusion zone", refs(tank[apart(tank, zone) > 0])),
    ("What length of siding runs through the exclusion zone?", length(siding, zone).sum(), "m"),
    ("how many metres of Quay Spur lie beyond the exclusion zone", (length(quay) - length(quay, zone)).sum(), "m"),
    (
        "how much of Norline's land is in the exclusion zone, as a percent",
        100 * area(norline, zone).sum() / area(norline).sum(),
        "%",
    ),
    ("square metres of spill inside scrap yards", area(spill, scrap).sum(), "m2"),
    ("Area of yard Y09 once the tanks are subtracted", (area(y9) - area(y9, tank)).sum(), "m2"),
    ("total area where spills and tanks overlap", area(tank, spill).sum(), "m2"),
    ("yards neighbouring Y09", refs(yard[(apart(yard, y9) == 0) & (yard.YardNo != "Y09")])),
    ("which yards does Quay Spur pass through?", refs(yard[apart(yard, quay) == 0])),
    ("Does Y02 touch Y09?", yes(apart(y2, y9).sum() == 0)),
    ("how far is TK5 from the boundary of the exclusion zone", union(zone).boundary.distance(union(tk5)), "m"),
    (
        "tanks standing closer than 5 m to the fence line of their own yard",
        refs(tank[drawing.from_edges(tank, yard) < 5]),
    ),
    ("tanks within 4 metres of the boundary of the yard they are in", refs(tank[drawing.from_edges(tank, yard) <= 4])),
    ("tanks affected by a spill", refs(tank[apart(tank, spill) == 0])),
    ("What percentage of the exclusion zone do tanks take up?", 100 * area(zone, tank).sum() / area(zone).sum(), "%"),
    ("how many tanks are on each yard", each(yard, tanks), "count"),
    ("cranes by yard", each(yard, cranes), "count"),
    (
        "For each tank, find the distance to the nearest crane that is in service.",
        each(tank, apart(tank, working)),
        "m",
    ),
    ("spill area per yard", each(yard, area(yard, spill)), "m2"),
    ("what fraction of each yard is covered in spills?", each(yard, 100 * fouled), "%"),
    ("length of siding within each yard", each(yard, drawing.lines_in(yard, siding)), "m"),
    ("per siding, the metres inside the exclusion zone", each(siding, length(siding, zone)), "m"),
    ("distance from every crane to the closest other crane", each(crane, drawing.from_peers(crane)), "m"),
    ("For every crane, count tanks in a 75 m radius", each(crane, near(crane, tank, 75)), "count"),
    ("sum of tank volume by yard", each(yard, drawing.total_in(yard, tank, "volume_m3"))),
    ("report each diesel tank's footprint", each(diesel, area(diesel)), "m2"),
    ("How far away is the nearest siding from each diesel tank?", each(diesel, apart(diesel, siding)), "m"),
    ("throughput per hectare, for each yard", each(yard, yard.ThroughputTonnes / area(yard) * 1e4)),
    ("how many yards does each siding cross?", each(siding, near(siding, yard)), "count"),
    ("yards with no cranes", refs(yard[cranes == 0])),
    ("yards holding exactly two tanks", refs(yard[tanks == 2])),
    ("Find the yards in which spills make up over 10% of the surface", refs(yard[fouled > 0.1])),
    ("yards with under 5% spill coverage", refs(yard[fouled < 0.05])),
    ("yards that have both a crane and a diesel tank", refs(yard[(cranes > 0) & (near(yard, diesel) > 0)])),
    ("Which yard contains the largest tank?", refs(yard[apart(yard, top(tank, area(tank))) == 0])),
    ("the 4 yards with the largest spill area", refs(top(yard, area(yard, spill), 4))),
    ("yards at least three-quarters inside the exclusion zone", refs(yard[inside >= 0.75])),
    ("siding with the longest section inside the exclusion zone", refs(top(siding, length(siding, zone)))),
    ("which tank is the farthest away from any crane", refs(top(tank, apart(tank, crane)))),
    (
        "yards storing more than 10,000 m3 of tank volume",
        refs(yard[drawing.total_in(yard, tank, "volume_m3") > 10_000]),
    ),
    ("yards whose total tank volume exceeds 10000", refs(yard[drawing.total_in(yard, tank, "volume_m3") > 10_000])),
    ("combined throughput of yards with 2 or more tanks", yard.ThroughputTonnes[tanks >= 2].sum()),
    (
        "count yards having more than 0.5 ha outside the exclusion zone",
        (area(yard) - area(yard, zone) > 5000).sum(),
        "count",
    ),
    ("Is any yard more than 20% covered by spills?", yes((fouled > 0.2).any())),
    ("what is the maximum distance from a tank to its nearest crane", apart(tank, crane).max(), "m"),
    ("how many tanks altogether?", len(tank), "count"),
    ("overall siding length", length(siding).sum(), "m"),
    ("how large is the smallest yard", area(yard).min(), "m2"),
    ("tanks that are not within 40 m of any siding", refs(tank[apart(tank, siding) > 40])),
    ("the two cranes nearest to TK5", refs(top(crane, -apart(crane, tk5), 2))),
    ("mean spill size", area(spill).mean(), "m2"),
    ("How long is the boundary of the exclusion zone?", length(zone).sum(), "m"),
    ("how many tanks are empty", None),
    ("cranes that need painting", None),
    ("yards with CCTV", None),
    ("total area of fenced yards", None),
    ("rusty tanks within 20 m of a siding", None),
    ("spills reported in 2021", None),
    ("how many petrol tanks are there", None),
    ("average crane height", None),
]


def main(folder: Path) -> None:
    """Write the place into a folder."""
    layers = {"yard": yard, "tank": tank, "crane": crane, "siding": siding, "spill": spill, "exclusion_zone": zone}
    drawing.write(folder, layers, QUESTIONS)


if __name__ == "__main__":
    typer.run(main)
