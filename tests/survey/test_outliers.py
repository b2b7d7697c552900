import os

import numpy as np
import pytest

import robustcheck as rc
from robustcheck._survey.outliers import outlying_rows

SEEDS = int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", "1"))


def found(X, y=None, kind=None):
    return np.flatnonzero(outlying_rows(rc.Sample(X, y), kind or ("none" if y is None else "real")))


def table(seed, rows=100, dim=3, reach=2.5):
    """Normal rows, whose noise is clipped so that none is an outlier by chance."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, dim))
    return X, X.sum(axis=1) + rng.normal(size=rows).clip(-reach, reach)


def test_clean_tables_are_seldom_suspected():
    tables = [table(seed, 40, 2, np.inf) for seed in range(10 * SEEDS)]
    alarms = [bool(len(found(*given))) for X, y in tables for given in ((X,), (X, y))]
    assert np.mean(alarms) <= 0.1


@pytest.mark.parametrize("share", [1, 35])
@pytest.mark.parametrize("far", [12, 1e200])
def test_a_cluster_is_found_though_it_masks_itself(share, far):
    X, y = table(0)
    X[:share] += far
    assert found(X).tolist() == found(X, y).tolist() == list(range(share))
    assert found(X * [1e-9, 1, 1e9] + [0, 1e6, 0], y * 1e-20).tolist() == list(range(share))


def test_a_far_row_on_the_plane_is_no_outlier_of_a_regression():
    X, y = table(0)
    X[0], y[0] = 30, 90
    assert not len(found(X, y))


def test_a_row_against_the_correlation_is_found_though_no_cell_is_odd():
    X, _ = table(0, dim=2)
    X[:, 1] = X[:, 0] + X[:, 1] / 10
    X[7] = 1, -1
    assert found(X).tolist() == [7]


def test_indicators_and_repeated_values_are_no_outliers():
    X, y = table(0)
    rare, half = np.arange(100) < 8, np.arange(100) % 2
    wide = np.column_stack([X, rare, half, 1 - half, np.ones(100), X[:, 0]])
    assert not len(found(wide))
    assert not len(found(wide, y + 20 * rare))
    assert not len(found(X, y * (np.arange(100) < 30)))
    assert not len(found(X, X.sum(axis=1)))


def test_each_class_has_its_own_centre():
    X, _ = table(0)
    y = np.where(np.arange(100) < 25, 1, -1)
    X += 20 * y[:, None]
    X[3] = X[-1] + 0.1
    assert found(X, y, "class").tolist() == [3]


@pytest.mark.parametrize(("rows", "dim"), [(25, 5000), (30_000, 2)])
def test_wide_and_long_tables(rows, dim):
    X, _ = table(0, rows, dim)
    X[[2, -1]] += 9
    assert found(X).tolist() == [2, rows - 1]


@pytest.mark.parametrize("rows", [1, 3, 7])
def test_a_few_rows_say_nothing(rows):
    X, y = table(0, rows)
    assert not len(found(X)) + len(found(X, y))
