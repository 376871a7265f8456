"""A lakeside resort, whose questions are in the plain register of an everyday job."""

from pathlib import Path

import numpy as np
import shapely
import typer

from measurements.places import drawing
from measurements.places.drawing import Question, apart, area, each, layer, length, near, refs, top, union, yes

rng = np.random.default_rng(11)
site = layer(
    drawing.plots(rng, 7, 4), "ref", "S-{:02}", tenure=rng.choice(["freehold", "leasehold", "common"], 28),
    last_sold=rng.integers(1975, 2024, 28), sewered=rng.choice(["yes", "no"], 28),
    annual_tax=rng.integers(4, 90, 28) * 100,
)  # fmt: skip
lodge = layer(
    drawing.scattered(rng, site.geom, 40, 10), "ref", "L-{:02}", style=rng.choice(["chalet", "bungalow", "yurt"], 40),
    bedrooms=rng.integers(1, 6, 40), heating=rng.choice(["oil", "wood", "electric"], 40),
    ridge_height=rng.uniform(3, 10, 40).round(1),
)  # fmt: skip
palm = layer(drawing.scattered(rng, site.geom, 90, 12), "ref", "P{}", kind=rng.choice(["date", "fan", "coconut"], 90))
mast = layer(drawing.scattered(rng, site.geom, 9, 0), "ref", "M-{}")
canal = layer(
    drawing.lines(rng, 5), "ref", "C-{}", name=[f"{name} Cut" for name in "Otter Reed Swan Teal Pike".split()],
    lining=["earth", "concrete", "earth", "stone", "concrete"],
)  # fmt: skip
zone = layer(np.array([shapely.Point(330, 270).buffer(205, 2)]), "ref", "EA-{}")

inside, shade = area(site, zone) / area(site), area(site, palm) / area(site)
leased, yurts, fans = site[site.tenure == "leasehold"], lodge[lodge["style"] == "yurt"], palm[palm.kind == "fan"]
s9, s17, l6, reed = site.iloc[8:9], site.iloc[16:17], lodge.iloc[5:6], canal.iloc[1:2]
lodges, palms, masts = near(site, lodge), near(site, palm), near(site, mast)
QUESTIONS: list[Question] = [
    ("Count the sites held as freehold", (site.tenure == "freehold").sum(), "count"),
    ("sites last sold after 2005", refs(site[site.last_sold > 2005])),
    ("find lodges where bedrooms < 3", refs(lodge[lodge.bedrooms < 3])),
    ("Which sites are not on the sewer?", refs(site[site.sewered == "no"])),
    ("how much annual tax comes from leasehold sites", leased.annual_tax.sum()),
    ("Average ridge height for lodges heated with oil?", lodge.ridge_height[lodge.heating == "oil"].mean()),
    ("how many palms are date or coconut palms", (palm.kind != "fan").sum(), "count"),
    ("what's the full length of Swan Cut", length(canal).iloc[2], "m"),
    ("List every lodge except the chalets.", refs(lodge[lodge["style"] != "chalet"])),
    ("how many lodges stand higher than 8 m", (lodge.ridge_height > 8).sum(), "count"),
    (
        "number of sites with tenure = 'common' and sewered = 'yes'",
        ((site.tenure == "common") & (site.sewered == "yes")).sum(),
    ),
    ("Which site pays the most tax?", refs(top(site, site.annual_tax))),
    (
        "unsewered sites sold between 1990 and 2010",
        refs(site[site.last_sold.between(1990, 2010) & (site.sewered == "no")]),
    ),
    ("ground area of all three-bedroom lodges", area(lodge[lodge.bedrooms == 3]).sum(), "m2"),
    ("is there a yurt with wood heating?", yes((yurts.heating == "wood").any())),
    ("how many sites are taxed at less than €2,500 a year", (site.annual_tax < 2500).sum(), "count"),
    ("total length of concrete-lined canals", length(canal[canal.lining == "concrete"]).sum(), "m"),
    ("What area of the sites is inside the erosion area?", area(site, zone).sum(), "m2"),
    ("sites that fall wholly in the erosion area", refs(site[inside > 0.999999])),
    ("number of lodges touching the erosion area", (apart(lodge, zone) == 0).sum(), "count"),
    ("sites the erosion area boundary passes through", refs(site[(inside > 0) & (inside < 0.999999)])),
    ("percent of leasehold ground lying in the erosion area", 100 * area(leased, zone).sum() / area(leased).sum(), "%"),
    ("how many km of canal are within the erosion area", length(canal, zone).sum() / 1000, "km"),
    ("How many square metres of site S-09 are clear of the erosion area?", (area(s9) - area(s9, zone)).sum(), "m2"),
    ("which sites adjoin site S-17?", refs(site[(apart(site, s17) == 0) & (site.index != 16)])),
    ("distance from lodge L-06 to the erosion area's outline", union(zone).boundary.distance(union(l6)), "m"),
    ("how much lodge footprint is overlapped by palms", area(lodge, palm).sum(), "m2"),
    ("length of Reed Cut lying beyond the erosion area", (length(reed) - length(reed, zone)).sum(), "m"),
    ("lodges built closer than 4 m to their own site's boundary", refs(lodge[drawing.from_edges(lodge, site) < 4])),
    ("Does Teal Cut run through the erosion area at all?", yes(apart(canal, zone).iloc[3] == 0)),
    ("unbuilt area of the leasehold sites (site minus lodges)", (area(leased) - area(leased, lodge)).sum(), "m2"),
    ("what share of the erosion area is under palms", 100 * area(zone, palm).sum() / area(zone).sum(), "%"),
    ("lodges that a palm hangs over", refs(lodge[area(lodge, palm) > 0])),
    ("palm count for each site", each(site, palms), "count"),
    ("How far is it from every lodge to its closest mast?", each(lodge, apart(lodge, mast)), "m"),
    ("palm canopy % by site", each(site, 100 * shade), "%"),
    ("For each site, how many m2 are in the erosion area?", each(site, area(site, zone)), "m2"),
    ("lodge coverage of every site, as a percentage", each(site, 100 * area(site, lodge) / area(site)), "%"),
    ("give me the length of every canal", each(canal, length(canal)), "m"),
    ("fan palms per site", each(site, near(site, fans)), "count"),
    ("for each mast, how many lodges are no more than 60 m away", each(mast, near(mast, lodge, 60)), "count"),
    ("per canal, length inside the erosion area", each(canal, length(canal, zone)), "m"),
    ("distance to Reed Cut from each yurt", each(yurts, apart(yurts, reed)), "m"),
    ("total lodge footprint on each leasehold site", each(leased, area(leased, lodge)), "m2"),
    ("how far is each mast from the next nearest mast", each(mast, drawing.from_peers(mast)), "m"),
    ("sites where palm canopy is above 8 percent", refs(site[shade > 0.08])),
    ("site with the greatest palm area", refs(top(site, area(site, palm)))),
    ("count the sites that are still without a lodge", (lodges == 0).sum(), "count"),
    ("sites having 5 or more palms", refs(site[palms >= 5])),
    ("which sites have over two thirds of their area in the erosion area", refs(site[inside > 2 / 3])),
    ("the lodge with the longest distance to a mast", refs(top(lodge, apart(lodge, mast)))),
    ("4 sites with the highest palm cover", refs(top(site, shade, 4))),
    ("sites with a mast that are not sewered", refs(site[(masts > 0) & (site.sewered == "no")])),
    ("which site has the lowest tax per hectare", refs(top(site, -site.annual_tax / area(site)))),
    ("sum of annual tax for sites at least 40% inside the erosion area", site.annual_tax[inside >= 0.4].sum()),
    ("how many palms in all", len(palm), "count"),
    ("mean lodge size", area(lodge).mean(), "m2"),
    ("mast closest to the biggest lodge", refs(top(mast, -apart(mast, top(lodge, area(lodge)))))),
    ("lodges over 100 m away from any mast", refs(lodge[apart(lodge, mast) > 100])),
    ("any masts within 15 m of a canal?", yes((apart(mast, canal) <= 15).any())),
    ("How many lodges are uninsured?", None),
    ("sites with an outstanding mortgage", None),
    ("length of navigable canals", None),
    ("which masts are faulty", None),
    ("how many lodges have a cellar", None),
    ("rented sites that touch the erosion area", None),
]


def main(folder: Path) -> None:
    """Write the place into a folder."""
    layers = {"site": site, "lodge": lodge, "palm": palm, "mast": mast, "canal": canal, "erosion_area": zone}
    drawing.write(folder, layers, QUESTIONS)


if __name__ == "__main__":
    typer.run(main)
