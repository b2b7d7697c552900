"""The atlas's findings in ByzFL, each shown with ByzFL alone."""

from unittest import mock

import numpy as np
import pytest

rules = pytest.importorskip("examples.atlas.byzfl_rules").aggregators


def clients(*values):
    return np.array(values, float)[:, None]


def test_caf_returns_none_with_no_faulty_client():
    assert rules.CAF()(clients(1, 2, 3)) is None


def test_caf_never_ends_beside_a_far_client():
    def run(faulty):
        # Each turn of its loop draws one starting vector. Five clients should need five at most.
        with mock.patch("numpy.random.randn", side_effect=[np.ones(1)] * 10_000):
            return rules.CAF(f=2)(clients(1, 2, 4, faulty, faulty))

    assert 1 <= run(10) <= 4
    with pytest.raises(StopIteration):
        run(1e12)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_smea_never_chooses_equal_vectors():
    with pytest.raises(IndexError):
        rules.SMEA(f=1)(clients(2, 2, 2))
    assert rules.SMEA(f=1)(clients(1e12, 1, 2)) == 1.5
    assert rules.SMEA(f=1)(clients(1e12, 1, 1)) > 1e11


def test_three_steps_fall_short_of_the_geometric_median():
    vectors = clients(1.3e6, 8192.5, 8188.75)
    assert abs(rules.GeometricMedian()(vectors) - 8192.5) > 100
    assert abs(rules.GeometricMedian(T=100)(vectors) - 8192.5) < 1


def test_one_nan_gets_through():
    assert np.isnan(rules.Median()(clients(np.nan, 2, 1, 4)))
    assert np.isnan(rules.Krum(f=1)(clients(np.nan, 2, 1, 4)))
    assert rules.Meamed(f=2)(clients(1e12, -1e12, 3, 3, 1, 2, 1, 3)) < 3
    assert rules.Meamed(f=2)(clients(np.nan, -1e12, 3, 3, 1, 2, 1, 3)) < -1e10
