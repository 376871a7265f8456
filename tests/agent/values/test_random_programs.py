"""Random programs over a random place, against shapely and pandas.

Each maker gives a program's text with a plain function that works it out. Some features cross the image's edge, and
some lie off it: those are anchors, but never answers.
"""

import operator
import os
import random

import numpy as np
import pandas as pd
import pytest
import shapely

import deixis
from tests.imagery.layers import blank, save_layer

FRAME, METRES = shapely.box(0, 0, 400, 400), 0.5
TESTS = {"over": operator.gt, "under": operator.lt, "at_least": operator.ge, "at_most": operator.le}
SOLID, NOUNS = ("plot", "pond", "shed"), ("plot", "pond", "shed", "pipe", "well")
SUMMARIES = {"total": "sum", "mean": "mean", "median": "median", "smallest": "min", "largest": "max"}
PLACES, PROGRAMS = int(os.environ.get("DEIXIS_PLACES", 2)), 40


def place(seed):
    rng = np.random.default_rng(seed)

    def points(count):
        return shapely.points(rng.uniform(-40, 440, (count, 2)))

    cells = shapely.voronoi_polygons(shapely.multipoints(points(14)))
    shapes = {
        "plot": shapely.get_parts(cells) & shapely.box(-60, -60, 460, 460),
        "pond": shapely.buffer(points(4), rng.uniform(50, 110, 4), quad_segs=50) - shapely.buffer(points(4), 30),
        "shed": shapely.buffer(points(30), rng.uniform(4, 22, 30), quad_segs=1),
        "pipe": shapely.linestrings(
            rng.uniform(-60, 460, (5, 1, 2))
            + rng.normal(0, 9, (5, 150, 2)).cumsum(axis=1) * [1, 0]
            + np.arange(150)[:, None] * [0, 1.1]
        ),
        "well": points(16),
    }
    tables = {}
    for noun, some in shapes.items():
        ages = np.where(rng.random(len(some)) < 0.2, np.nan, rng.integers(1, 12, len(some)))
        columns = {"ref": [f"{noun}-{n}" for n in range(len(some))], "age": ages}
        columns["tenure"] = rng.choice(["Free", "lease", "common"], len(some)).tolist()
        save_layer(f"{noun}.gpkg", some, **columns)
        tables[noun] = pd.DataFrame({**columns, "shape": some, "on": shapely.intersects(some, FRAME)})
    return tables


def size(shape):
    return shape.area * METRES**2 or shape.length * METRES or len(shapely.get_parts(shape)) * (not shape.is_empty)


def others(row, table):
    return table["shape"][table.ref != row.ref].to_numpy()


def each(work):
    return lambda table: pd.Series(
        [work(row) for row in table.rename(columns={"shape": "at"}).itertuples()], table.index, float
    )


class Maker:
    def __init__(self, tables, seed):
        self.tables, self.random = tables, random.Random(seed)

    def value(self, noun, depth):
        pick, solid = self.random.choice, noun in SOLID
        kinds = ["age", "distance", "edge", "own", "touching", "share", "near", "among"]
        kinds += ["size", "count", "area", "length", "mean"] * solid + ["size", "length"] * (noun == "pipe")
        kind = pick([*kinds, "per"] if depth else kinds)
        if kind == "age":
            return 'column("age")', lambda table: table.age
        if kind == "size":
            return f"size({'area' if solid else 'length'})", each(lambda row: size(row.at))
        if kind == "per":
            (one, above), (other, below) = self.value(noun, 0), self.value(noun, 0)
            return f"combine({one}, per, {other})", lambda table: above(table) / below(table).mask(lambda s: s < 1e-6)
        nouns = SOLID if kind in ("edge", "own", "share", "area") or (kind == "length" and not solid) else NOUNS
        text, found = self.set("pipe" if kind == "length" and solid else pick(nouns), depth - 1, anchor=True)
        return self.against(kind, text, found, solid)

    def against(self, kind, text, found, solid):
        side, middles = self.random.choice(["inside", "outside"]), shapely.centroid(found["shape"].to_numpy())

        def nearest(row, shapes):
            return min(shapely.distance(row.at, shapes), default=np.nan) * METRES

        def part(row):
            anchors = shapely.union_all(others(row, found))
            left = size(piece := row.at & anchors if side == "inside" else row.at - anchors)
            return left if shapely.get_dimensions(piece) == shapely.get_dimensions(row.at) else 0

        def held(row):
            return found[shapely.contains(row.at, middles) & (found.ref != row.ref)]

        def own(row):
            around = found[shapely.contains(found["shape"].to_numpy(), row.at.centroid) & (found.ref != row.ref)]
            return around.age.iloc[shapely.area(around["shape"].to_numpy()).argmin()] if len(around) else np.nan

        def within(row, reach):
            return np.sum(shapely.distance(row.at, others(row, found)) <= reach)

        name, work = {
            "distance": (f"distance_to({text})", lambda row: nearest(row, others(row, found))),
            "edge": (f"distance_to({text}, edge)", lambda row: nearest(row, shapely.boundary(others(row, found)))),
            "own": (f'own({text}, column("age"))', own),
            "among": (f'among({text}, median, column("age"))', lambda row: found[found.on].age.median()),
            "touching": (f"count_of({text}, touching)", lambda row: within(row, 1e-3)),
            "near": (f"in_it(count({text}), 30)", lambda row: within(row, 60)),
            "count": (f"count_of({text})", lambda row: len(held(row))),
            "mean": (f'in_it(summary({text}, mean, column("age")))', lambda row: held(row).age.mean()),
            "share": (f"overlap({text}, share, {side})", lambda row: 100 * part(row) / size(row.at)),
            "area": (f"overlap({text}, area, {side})", part),
            "length": (
                f"overlap({text}, length)",
                lambda row: sum(shapely.length(row.at & others(row, found))) * METRES,
            ),
        }[kind]
        return (
            (f"overlap({text}, length, {side})", each(part)) if kind == "length" and not solid else (name, each(work))
        )

    def set(self, noun, depth, *, anchor=False):
        pick = self.random.choice
        if depth <= 0:
            return f'select("{noun}")', self.tables[noun]
        text, table = self.set(noun, depth - 1, anchor=anchor)
        kind = pick(["text", "null", "value", "value", "lying", "lying", "within", "or", "not"])
        if kind == "text":
            test, same = pick(["is", "is_not"]), table.tenure == "Free"
            return f'where({text}, column("tenure"), {test}, "free")', table[same == (test == "is")]
        if kind == "null":
            return f'where({text}, column("AGE"), not_empty)', table[table.age.notna()]
        if kind == "value":
            (value, work), test = self.value(noun, 0), pick(list(TESTS))
            bar = round(np.nan_to_num((found := work(table)).mean()) + 0.013, 3)
            return f"where({text}, {value}, {test}, {bar})", table[TESTS[test](found, bar)]
        if kind in ("or", "not"):
            other, more = self.set(noun, 1, anchor=anchor)
            if kind == "not":
                return f"and({text}, not({other}))", table[~table.ref.isin(more.ref)]
            return f"or({text}, {other})", pd.concat([table, more]).drop_duplicates("ref")
        other, anchors = self.set(pick(SOLID), pick([0, 1]) if depth == 1 and not anchor else 0, anchor=True)
        if kind == "within":
            apart = each(lambda row: min(shapely.distance(row.at, others(row, anchors)), default=np.inf))(table)
            return f"within({text}, 12, {other})", table[apart <= 24]

        def share(row):
            piece = row.at & shapely.union_all(others(row, anchors))
            return size(piece) / size(row.at) * (shapely.get_dimensions(piece) == shapely.get_dimensions(row.at))

        shares = each(share)(table).round(7)
        ways = {
            "wholly_inside": shares == 1,
            "partly_inside": (shares > 0) & (shares < 1),
            "wholly_outside": shares == 0,
        }
        return f"lying({text}, {(way := pick(list(ways)))}, {other})", table[ways[way]]

    def program(self):
        """A program, and its answer: a number, a set of refs, or a value for each ref."""
        pick = self.random.choice
        text, table = self.set(noun := pick(NOUNS), pick([0, 1, 1, 2]))
        kind, table = pick(["all", "count", "summary", "each", "each", "top", "cut", "grouped"]), table[table.on]
        if kind == "all":
            return f"all({text})", set(table.ref)
        if kind == "count":
            return f"count({text})", len(table)
        if kind == "grouped":
            return f'grouped(count({text}), column("tenure"))', table.groupby("tenure").size().to_dict()
        if kind == "cut" and noun in SOLID:
            (other, anchors), side = (
                self.set(pick([each for each in SOLID if each != noun]), 1),
                pick(["inside", "outside"]),
            )
            ours, theirs = (shapely.union_all(some["shape"].to_numpy()) for some in (table, anchors))
            return f"area(cut({text}, {side}, {other}), m2)", (
                ours & theirs if side == "inside" else ours - theirs
            ).area / 4
        value, work = self.value(noun, 2)
        found = work(table)
        if kind == "top":
            ranks = found.round(5).rank(method="min", ascending=(end := pick(["highest", "lowest"])) == "lowest")
            return f"top({text}, 3, {end}, {value})", set(table.ref[ranks <= 3])
        if kind == "each":
            return f"summary({text}, each, {value})", dict(zip(table.ref, found, strict=True))
        summary = pick(list(SUMMARIES))
        return f"summary({text}, {summary}, {value})", found.agg(SUMMARIES[summary]) if found.count() or not len(
            found
        ) else np.nan


def answer_of(result, wanted):
    def number(value):
        return np.nan if value is None else value

    if isinstance(wanted, set):
        return {feature["properties"]["ref"] for feature in result.__geo_interface__["features"]}
    if isinstance(wanted, dict):
        return {row.get("ref") or row["tenure"]: number(row["answer"]) for row in result.zones}
    return number(result.answer)


@pytest.mark.parametrize("seed", range(PLACES))
def test_a_random_program_gives_what_shapely_and_pandas_give(seed):
    maker = Maker(place(seed), seed)
    session = deixis.open(blank(), layers={noun: f"{noun}.gpkg" for noun in NOUNS})
    for _ in range(PROGRAMS):
        program, wanted = maker.program()
        found = answer_of(session.ask("a question", program=program), wanted)
        assert found == (wanted if isinstance(wanted, set) else pytest.approx(wanted, 1e-5, 1e-3, nan_ok=True)), program
