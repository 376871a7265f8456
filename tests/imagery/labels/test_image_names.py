"""Which image a label is for."""

from pathlib import Path

import pytest

from deixis.imagery.labels.image_names import ImageNames


@pytest.mark.parametrize(
    ("names", "image", "expected"),
    [
        (["A.txt", "a.txt"], "A.tif", "A.txt"),
        (["A.tif", "a.tif"], "a.tif", "a.tif"),
        (["A.TIF"], "a.tif", "A.TIF"),
        (["train/a.png", "val/a.png"], "val/a.png", "val/a.png"),
        (["154"], "000000000154.jpg", "154"),
        (["scene_0.5m", "scene_0.3m"], "scene_0.5m.tif", "scene_0.5m"),
        (["a.png.json"], "a.png", "a.png.json"),
        (["8a7b3c2d-a.png"], "a.png", "8a7b3c2d-a.png"),
        (["8a7b3c2d-a.png", "a.jpg"], "a.png", "a.jpg"),
        (["20240501-a.png"], "a.png", None),
        (["b.png"], "a.png", None),
    ],
)
def test_the_name_that_agrees_best(names, image, expected):
    assert ImageNames(Path("labels"), names, {}).of(Path(image)) == expected


def test_the_labels_of_one_image_are_not_lent_to_its_namesake():
    Path("A.tif").touch(), Path("a.tif").touch()
    if Path("A.tif").samefile("a.tif"):
        pytest.skip("this file system ignores letter case")
    assert ImageNames(Path("labels"), ["a.txt"], {}).of(Path("A.tif")) is None
