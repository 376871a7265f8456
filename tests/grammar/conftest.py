import pytest

from deixis.program.catalogue import ColumnFacts, LayerFacts


def layer(noun, geometry, **columns):
    return LayerFacts(noun, [ColumnFacts(name, values.copy) for name, values in columns.items()], (), geometry)


@pytest.fixture(scope="session")
def orchard():
    """What the layers of a small farm hold."""
    return [
        layer(
            "plot",
            "polygon",
            PLOT_ID=["A-01", "A-02", "B-7"],
            VARIETY=["gala", "pink lady", "cox"],
            TENURE=["FREE", "LEAS"],
            yr_planted=[1998, 2015, None],
            netted=["Y", "N"],
            yield_t=[4.5, 12],
            land_value=[90_000, 250_000],
        ),
        layer("shed", "polygon", id=[1, 2, 14], walls=["timber", "steel"], roof=["steel", "slate"], height_ft=[9, 20]),
        layer(
            "drain", "line", name=["Mill Cut", "Long Ditch"], diam_mm=[150, 300], checked=["2021-03-04", "2024-11-30"]
        ),
        layer("tap", "point", status=["open", "seized"]),
        layer("frost zone", "polygon"),
    ]
