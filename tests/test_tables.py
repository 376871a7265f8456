"""CSV files as programs and spreadsheets save them."""

import pytest

from deixis.errors import InputError
from deixis.tables import read_table


def numbers(tmp_path, text):
    (path := tmp_path / "t.csv").write_bytes(text.encode())
    table = read_table(path, lambda names: {"x", "y"} <= set(names))
    return table.numbers([table.names.index("x"), table.names.index("y")])


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,2\n3,\n",
        "\ufeffsep=;\r\nx;y\r\n1,5;2\r\n;\r\n3\r\n",
        "Trees, by place\n\nx\ty\n1,5\t2\n3\t\n",
        '"name, short",x,y\na,"1,5",2\n"name, short",X,Y\nb, 3 ,\n',
        "\tx\ty\n0\t15e-1\t2\n1\t3\tNA\n",
    ],
)
def test_each_way_of_saving_gives_the_same_numbers(tmp_path, text):
    assert numbers(tmp_path, text) == [[1.5, 2], [3, None]]


@pytest.mark.parametrize(
    "row", ["500,020.5;4,999,900", "500.020,5;4.999.900", "500 020,5;4 999 900", "500020,5;4999900"]
)
def test_marks_between_the_thousands(tmp_path, row):
    assert numbers(tmp_path, f"x;y\n{row}") == [[500_020.5, 4_999_900]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('x,y\n1,2\n"1,234",5\n', 'line 3: x is "1,234"'),
        ("title\nx;y\n1.5;5,5\n", 'line 3: y is "5,5"'),
        ("x,y\n1,inf\n", 'y is "inf"'),
        ("x,y\n1,5,2,5\n", "line 2 has more cells"),
    ],
)
def test_a_number_that_could_be_read_in_two_ways_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        numbers(tmp_path, text)
