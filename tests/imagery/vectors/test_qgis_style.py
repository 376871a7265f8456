"""The style that QGIS loads with the zones."""

import datetime
from xml.etree import ElementTree

import pytest

from deixis.imagery.vectors.qgis_style import answer_style


@pytest.mark.parametrize(
    ("answers", "kind"),
    [([1.5, None, 4], "graduated"), ([1.5, "none"], "categorized"), ([datetime.date(2024, 5, 1)], "categorized")],
)
def test_zones_are_shaded_by_the_column_that_is_named(answers, kind):
    renderer = ElementTree.fromstring(answer_style(answers, "roof area")).find("renderer-v2")
    assert renderer.attrib == {"type": f"{kind}Symbol", "attr": '"roof area"'}
