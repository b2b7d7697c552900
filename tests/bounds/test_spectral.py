from fractions import Fraction

import mpmath
import numpy as np
import pytest
from numpy.random import default_rng

from robustcheck._bounds.spectral import fourth_moment, root_mean_square, sigma
from robustcheck._measures.arithmetic import Bracket, precise, rounded
from robustcheck._measures.integers import gram, integers
from robustcheck._measures.sample import Sample, masses
from tests.laws import random_law, seeds

LIFTS = pytest.mark.parametrize("lift", [rounded, precise])


def test_integers_and_their_products_are_exact():
    values = np.array([0.1, -1e300, 5e-324, 0.0])
    whole, exponent = integers(values)
    assert [x * Fraction(2) ** exponent for x in whole] == list(map(Fraction, values))
    table = np.rint(default_rng(0).normal(size=(500, 4)) * 2.0**55)
    exact = np.frompyfunc(int, 1, 1)(table)
    assert (gram(table) == exact.T @ exact).all()


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (2.0**-600, 2**33), (2.0**600, 2**33)])
@pytest.mark.parametrize(("rows", "dim"), [(2, 1), (20, 4), (3, 6)])
def test_sigma_brackets_the_eigenvalue_found_by_mpmath(rows, dim, scale, offset):
    base = random_law(default_rng(rows), rows, dim)
    sample = Sample((base.X + offset) * scale, weights=masses(base))
    with mpmath.workdps(60):
        X = np.frompyfunc(mpmath.mpf, 1, 1)(sample.X)
        w = masses(sample) / mpmath.mpf(masses(sample).sum())
        X = X - w @ X
        true = mpmath.sqrt(max(mpmath.eigsy(mpmath.matrix(((X.T * w) @ X).tolist()))[0]))
        found = sigma(sample, precise)
        assert found.lower <= true <= found.upper <= found.lower * (1 + 1e-10)
    assert sigma(sample).upper == pytest.approx(float(true), rel=1e-12, abs=0)


def test_sigma_stays_tight_on_a_whitened_table_and_with_a_light_outlier():
    X = np.linalg.qr(default_rng(0).normal(size=(128, 64)))[0]
    white = sigma(Sample(np.vstack([X, -X])), precise)
    assert (white.lower, white.upper) == pytest.approx((128**-0.5, 128**-0.5), rel=1e-10)
    light = sigma(Sample([-1, 1, 1e30], weights=[1, 1, 2e-60]), precise)
    assert (light.lower, light.upper) == pytest.approx((2**0.5, 2**0.5), rel=1e-10)


@LIFTS
def test_nothing_varies(lift):
    assert sigma(Sample(np.full((7, 2), 0.1)), lift) == Bracket(0, 0)
    assert fourth_moment(np.zeros((3, 2)), np.ones(3), lift) == Bracket(0, 0)


@LIFTS
def test_raw_moments_are_not_centred_and_take_lifted_arrays(lift):
    rows, weights = lift(np.array([[3.0, 4.0], [3.0, 4.0], [1e9, 0]])), lift(np.array([2, 5, 0]))
    assert root_mean_square(rows, weights, lift).upper == pytest.approx(5)
    found = fourth_moment(rows, weights, lift)
    assert (found.lower, found.upper) == pytest.approx((625, 625))


@LIFTS
@seeds(8)
def test_fourth_moment_brackets_a_scan_of_the_circle(seed, lift):
    sample = random_law(default_rng(seed), 12, 2)
    angles = np.linspace(0, np.pi, 5000)
    scanned = (sample.weights @ (sample.X @ [np.cos(angles), np.sin(angles)]) ** 4).max()
    found = fourth_moment(sample.X, masses(sample), lift)
    assert found.lower <= scanned * (1 + 1e-6)
    assert scanned <= found.upper <= 1.5 * found.lower


def test_fourth_moment_of_a_large_normal_sample_is_near_three():
    found = fourth_moment(default_rng(0).normal(size=(20_000, 5)), np.ones(20_000))
    assert 3 < found.lower < found.upper < 3.4


def test_fourth_moment_of_a_wide_table_is_still_bounded():
    found = fourth_moment(np.eye(200), np.ones(200), precise)
    assert found.lower <= 1 / 200 <= found.upper == pytest.approx(found.lower)
