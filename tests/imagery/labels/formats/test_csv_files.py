"""Tables of boxes, points and geometries."""

import datetime
from pathlib import Path

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from PIL import Image

import deixis
from deixis.errors import InputError
from tests.helpers import boxes_of
from tests.imagery.labels.reading import area, edges, image, is_kept, objects, saved
from tests.imagery.layers import on_map

POINTS = shapely.points([(20, 20), (150, 40), (160, 90)])
RIGHT = shapely.bounds(POINTS).tolist()


def table(header, crs=None, row="{x},{y}", points=POINTS):
    placed = on_map(points, crs) if crs else points
    return header + "\n" + "".join(row.format(x=each.x, y=each.y, wkb=each.wkb_hex) + "\n" for each in placed)


@pytest.mark.parametrize(
    "text",
    [
        table("x,y"),
        table("X,Y", "EPSG:4326"),
        table("X [m],Y [m]", "EPSG:32631"),
        table("lon,lat", "EPSG:32631"),
        table("image,x,y", "EPSG:4326", "i.tif,{x},{y}"),
        table("Northing,Easting", "EPSG:32631", "{y},{x}"),
        table("Trees of 2024\n\nLatitude;Longitude", "EPSG:4326", "{y};{x}").replace(".", ","),
        table("sep=;\nPOINT_X;POINT_Y", "EPSG:4326", "{x};{y}").replace(".", ","),
        table("WKT,n", "EPSG:4326", '"POINT ({x} {y})",1'),
        table("n\tgeometry", "EPSG:32631", "1\tPOINT ({x} {y})"),
        table("geom", "EPSG:3857", "SRID=3857;POINT({x} {y})"),
        table("the_geom", "EPSG:4326", "{wkb}"),
        table(".geo", "EPSG:4326", '"{{""type"":""Point"",""coordinates"":[{x},{y}]}}"'),
        table("shape,x,y", None, "round,{x},{y}"),
        'geometry\n"MULTIPOINT (20 20, 150 40, 160 90)"',
    ],
)
def test_points_lie_where_their_coordinates_say(text):
    assert edges(saved("trees.csv", text), option="layers") == RIGHT


def test_sidecars_give_the_crs_the_columns_and_their_types():
    saved("t.prj", pyproj.CRS(3857).to_wkt("WKT1_ESRI")), saved("t.csvt", "CoordX,CoordY,String")
    found = objects(saved("t.csv", table("ost,nord,plot", "EPSG:3857", "{x},{y},1.10")))
    assert ([np.round(box.xyxy, 1).tolist() for box in found], found[0].columns["plot"]) == (RIGHT, "1.10")


def test_columns_keep_their_values():
    header, row = "lon;lat;id;code;height;seen;long_id", "{x};{y};622236750694711295;007;1,5;2024-05-01T10:00:00+02:00;"
    saved("t.csv", table(header, "EPSG:4326", row + "9" * 20) + table("", "EPSG:4326", "{x};{y}"))
    seen = datetime.datetime.fromisoformat("2024-05-01T10:00:00+02:00")
    first, *_, last = (list(box.columns.values())[2:] for box in objects("t.csv"))
    assert (first, last) == ([622236750694711295, "007", 1.5, seen, "9" * 20], [None] * 5)
    assert first[3].utcoffset() == seen.utcoffset()


def test_degrees_far_from_the_image_are_not_pixels():
    saved("trees.csv", "X,Y\n20.51234,45.12345\n20.51334,45.12445\n")
    result = deixis.segment(image(), "how many trees are there?", layers="trees.csv")
    assert (result.answer, result.confidence <= 0.5, "No feature" in " ".join(result.warnings)) == (0, True, True)


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\nxmin;ymin;xmax;ymax;score\n50,0;40,0;150,0;60,0;0,5",
        "Left,Top,Width,Height\n50,40,100,20",
        "x_center,y_center,w,h\n100,50,100,20",
        "x1,y1,x2,y2,x3,y3,x4,y4\n50,50,100,40,150,50,100,60",
        "ImageID,XMin,XMax,YMin,YMax\ni,0.25,0.75,0.4,0.6\nj,0.1,0.2,0.1,0.2",
        "Photo,xmin,ymin,xmax,ymax\nC:\\set\\i.tif,50,40,150,60\nj.tif,1,1,9,9",
        "filename,width,height,xmin,ymin,xmax,ymax\ni.tif,200,100,50,40,150,60",
        "filename,width,height,xmin,ymin,xmax,ymax\ni.tif,100,20,50,40,150,60",
        'image_path,geometry\ni.tif,"POLYGON ((50 40, 150 40, 150 60, 50 60, 50 40))"\nj.tif,POINT (1 1)',
        "xmin,ymin,xmax,ymax\n500025,4999970,500075,4999980",
    ],
)
def test_each_way_of_giving_a_box(text):
    assert (edges(saved("car.csv", text)), is_kept(*objects("car.csv"))) == ([[50, 40, 150, 60]], False)


def test_deepforests_outline_comes_before_its_box_unless_it_is_on_the_map():
    header, crown = "image_path,xmin,ymin,xmax,ymax,geometry\n", shapely.Polygon([(50, 40), (150, 40), (50, 60)])
    assert area(*objects(saved("t.csv", f'{header}i.tif,50,40,150,60,"{crown.wkt}"'))) == 1000
    rows = (f'{name},50,40,150,60,"{on_map(crown).wkt}"\n' for name in ("i.tif", "j.tif"))
    assert edges(saved("t.csv", header + "".join(rows))) == [[50, 40, 150, 60]]


def test_boxes_in_degrees_and_zones_in_pixels():
    box = on_map(shapely.box(50, 40, 150, 60), "EPSG:4326").bounds
    trees = saved("trees.csv", "image,xmin,ymin,xmax,ymax\ni.tif," + ",".join(map(str, box)))
    zones = saved("z.csv", 'WKT\n"POLYGON ((0 0, 190 0, 190 90, 0 90, 0 0))"')
    result = deixis.segment(image(), "how many trees are there?", layers=trees, zones=zones)
    assert (boxes_of(result), [row["answer"] for row in result.zones]) == ([[50, 40, 150, 60]], [1])


def test_a_tab_separated_text_file_is_a_table():
    assert edges(saved("trees.txt", table("x\ty", None, "{x}\t{y}"))) == RIGHT


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,width,height\n50,40,100,20", "corner or its centre"),
        ("cx,cy,w,h,angle\n100,50,100,20,0.5", '"angle"'),
        ("image,image_width,image_height,xmin,ymin,xmax,ymax\ni.tif,400,200,5,4,15,6", "400 x 200"),
        ("image,x,y\ni.tif,5,4\n,6,7", "line 3 names no image"),
        ("x,y\n5,\n", "line 2 has no y"),
        ("x,y,n\n,,1\n", "No row"),
        ("WKT\nPOINT (1 2)\nPOINT (oops)", "line 3 has a geometry"),
        ("X,Y\n1.12345,40.12345\n20.12345,50.12345", "degrees or pixels"),
        ("X,Y\n112.12345,49.12345", "pixels or degrees"),
        ("name,height\noak,12", "holds no shapes"),
    ],
)
def test_what_may_mean_two_things_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        objects(saved("t.csv", text))


def test_on_a_local_grid_the_columns_names_decide():
    image("local.tif", transform=rasterio.Affine(1, 0, 0, 0, -1, 100))
    with pytest.raises(InputError, match="pixels or the image's own"):
        objects(saved("t.csv", table("x,y")), "local.tif")
    assert edges(saved("t.csv", table("pixel_x,pixel_y")), "local.tif") == RIGHT
    assert edges(saved("t.csv", "easting,northing\n20,80"), "local.tif") == RIGHT[:1]


def test_over_a_plain_photograph_degrees_are_refused_and_qgis_pixels_are_read():
    Image.new("RGB", (200, 100)).save(photo := Path("p.png"))
    with pytest.raises(InputError, match="seems to be in degrees"):
        objects(saved("t.csv", table("X,Y", "EPSG:4326")), photo)
    assert edges(saved("t.csv", table("X,Y", None, "{x},-{y}")), photo) == RIGHT
