"""Pascal VOC and CVAT's XML."""

import math

import pytest

import deixis
from deixis.errors import InputError
from tests.imagery.labels.reading import area, edges, image, is_kept, objects, saved

BOX = '<box label="car" xtl="50" ytl="40" xbr="150" ybr="60" {}/>'
BNDBOX = "<bndbox><xmin>50</xmin><ymin>40</ymin><xmax>150</xmax><ymax>60</ymax></bndbox>"
TURNED = [[90, 0, 110, 100]]


def cvat(shapes, size='width="200" height="100"', meta=""):
    others = f'<image name="other.tif">{BOX.format("")}</image>'
    return saved(
        "annotations.xml", f'<annotations>{meta}<image name="a/i.tif" {size}>{shapes}</image>{others}</annotations>'
    )


def voc(shape, head="", name="i.xml"):
    return saved(name, f"<annotation>{head}<object><name>car</name>{shape}</object></annotation>")


def test_cvat_is_counted_as_a_file_and_in_its_folder():
    cvat("".join(f'<box label="car" xtl="{x}" ytl="20" xbr="{x + 20}" ybr="30"/>' for x in (10, 60, 110)))
    for given in ("annotations.xml", "."):
        assert deixis.segment(image(), "how many cars are there?", boxes=given, no_outlines=True).answer == 3


@pytest.mark.parametrize(
    ("shapes", "expected", "size"),
    [
        (BOX.format('rotation="90"'), TURNED, 2000),
        ('<polygon label="car" points="0,0;40,0;0,30"/>', [[0, 0, 40, 30]], 600),
        ('<ellipse label="car" cx="50" cy="50" rx="30" ry="10" rotation="90"/>', [[40, 20, 60, 80]], 300 * math.pi),
        ('<polyline label="car" points="10,5;90,5"/>', [[10, 5, 90, 5]], 0),
        ('<points label="car" points="1,2;3,4"/>', [[1, 2, 1, 2], [3, 4, 3, 4]], 0),
        ('<mask label="car" rle="1, 3, 2" left="10" top="20" width="3" height="2"/>', [[10, 20, 13, 22]], 3),
        (
            '<skeleton label="car"><points points="5,5"/><points points="9,8"/><points points="90,90" outside="1"/>'
            "</skeleton>" + BOX.format('outside="1"'),
            [[5, 5, 9, 8]],
            12,
        ),
        (
            '<polygon label="car" group_id="1" points="0,0;4,0;0,3"/><tag label="day"/>'
            '<polygon label="car" group_id="1" points="10,0;14,0;10,3"/>',
            [[0, 0, 14, 3]],
            12,
        ),
    ],
)
def test_each_of_cvats_shapes(shapes, expected, size):
    assert edges(cvat(shapes)) == expected
    assert sum(map(area, objects("annotations.xml"))) == pytest.approx(size, rel=1e-3)


def test_cvat_turns_clockwise():
    (box,) = objects(cvat(BOX.format('rotation="30"')))
    lowest = max(box.geometry.exterior.coords, key=lambda point: point[1])
    assert (lowest[0] > 100, is_kept(box)) == (True, False)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (BNDBOX + f"<part><name>wheel</name>{BNDBOX}</part>", [[49, 39, 150, 60]]),
        (BNDBOX + "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>", TURNED),
        (f"<robndbox><cx>100</cx><cy>50</cy><w>100</w><h>20</h><angle>{math.pi / 2}</angle></robndbox>", TURNED),
        (
            "<robndbox><x_left_top>90</x_left_top><y_left_top>0</y_left_top><x_right_top>110</x_right_top>"
            "<y_right_top>0</y_right_top><x_right_bottom>110</x_right_bottom><y_right_bottom>100</y_right_bottom>"
            "<x_left_bottom>90</x_left_bottom><y_left_bottom>100</y_left_bottom></robndbox><angle>90</angle>",
            TURNED,
        ),
        (
            "<polygon><pt><x>1</x><y>2</y></pt><pt><x>9</x><y>2</y></pt><pt><x>1</x><y>8</y></pt></polygon>",
            [[1, 2, 9, 8]],
        ),
        (BNDBOX + "<deleted>1</deleted>", []),
    ],
)
def test_each_of_vocs_shapes(shape, expected):
    assert edges(voc(shape)) == expected


def test_voc_is_for_the_image_that_it_names():
    voc(BNDBOX, "<filename>i.tif</filename>", "labels/0001.xml")
    assert len(objects("labels")) == len(objects("labels/0001.xml")) == 1
    with pytest.raises(InputError, match=r"does not list the image b\.tif"):
        deixis.segment(image("b.tif"), "how many cars are there?", boxes="labels/0001.xml")
    assert len(objects(voc(BNDBOX, "<filename>renamed.tif</filename>"))) == 1
    with pytest.raises(InputError, match=r"states that it is for b\.tif"):
        objects(voc(BNDBOX, "<filename>b.tif</filename>"))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: voc(BNDBOX, "<size><width>400</width><height>200</height></size>"), "400 x 200"),
        (lambda: cvat(BOX.format(""), 'width="400" height="200"'), "400 x 200"),
        (lambda: voc(BNDBOX + "<angle>30</angle>"), "unit is not known"),
        (lambda: voc("<point><x>1</x></point>"), "has no <bndbox>"),
        (lambda: voc(BNDBOX * 2), "more than one"),
        (lambda: saved("a.xml", f"<annotation>{BOX.format('')}</annotation>"), "XML with <box>"),
        (lambda: cvat('<cuboid label="car"/>'), "<cuboid>"),
        (lambda: saved("a.xml", '<annotations><image name="i.tif"><tag label="car"/></image></annotations>'), "tags"),
        (lambda: saved("a.xml", '<annotations><track label="car"><box/></track></annotations>'), "CVAT for video"),
        (lambda: saved("a.xml", "<annotations><object/></annotations>"), "not CVAT's XML"),
        (
            lambda: saved("a.xml", "<annotation><objects><object><possibleresult/></object></objects></annotation>"),
            "FAIR1M",
        ),
        (lambda: saved("a.xml", "<HRSC_Image><HRSC_Objects/></HRSC_Image>"), "<hrsc_image>"),
        (lambda: saved("x/i.xml", "<dataset><images/></dataset>")[0], "<dataset>"),
        (lambda: saved("a.xml", "<dataset><images/></dataset>"), "<dataset>"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(make, cause):
    with pytest.raises(InputError, match=cause):
        objects(make())
