"""Cells and marks that can be read in two ways."""

import pytest

import robustcheck as rc


@pytest.mark.parametrize("two", [("+", "-"), ("None", "Severe")])
def test_a_class_may_have_the_name_of_a_missing_value(two, tmp_path):
    (tmp_path / "t.csv").write_text("a,g\n" + "".join(f"{n}.5,{two[n % 2]}\n" for n in range(6)))
    read = rc.read_data(tmp_path / "t.csv", task="classification", label="g")
    assert read.y.tolist() == [-1, 1] * 3


def test_beside_two_classes_it_is_missing(tmp_path):
    (tmp_path / "t.csv").write_text("a,g\n1.5,yes\n2.5,-\n3.5,no\n")
    with pytest.raises(rc.InvalidArgument, match="line 3 has a missing value"):
        rc.read_data(tmp_path / "t.csv", task="classification", label="g")


@pytest.mark.parametrize("header", ["", "area\n"])
def test_a_lone_column_of_decimal_commas(header, tmp_path):
    (tmp_path / "t.csv").write_text(f"{header}51,3\n48,7\n56,4\n")
    read = rc.read_data(tmp_path / "t.csv", task="mean", decimal=",")
    assert read.X.tolist() == [[51.3], [48.7], [56.4]]
