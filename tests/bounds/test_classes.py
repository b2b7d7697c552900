from fractions import Fraction

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.special import logsumexp

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.classes import (
    gaussian_resilience,
    moment_constant,
    moment_resilience,
    subgaussian_resilience,
)
from robustcheck._bounds.resilience import resilience
from robustcheck._measures.arithmetic import precise
from robustcheck._measures.sample import Sample
from tests.laws import mean, normal_quantiles, random_law, seeds, two_points
from tests.reference import cases

FRACTIONS = pytest.mark.parametrize("fraction", [0.01, 0.1, 0.5, 0.8])
ORDERS = pytest.mark.parametrize("order", [1, 2, 3, 4.5, 8])


def moment_scale(sample, order):
    return (sample.weights @ np.abs(sample.X - mean(sample))[:, 0] ** order) ** (1 / order)


def variance_proxy(sample):
    """Return the least sub-Gaussian sigma of one column, by a scan of its generating function."""
    t = np.outer([-1, 1], np.geomspace(1e-2, 100, 2000)).ravel()
    logs = logsumexp(np.outer(t, sample.X - mean(sample)), b=sample.weights, axis=1)
    return np.sqrt((2 * logs / t**2).max())


@cases("gaussian_resilience")
def test_gaussian_reference_values(given, expected):
    found = gaussian_resilience(Fraction(given["eps"]), sigma=given["sigma"])
    assert found == pytest.approx(expected["value"], rel=1e-13)


@cases("subgaussian_class_resilience")
def test_subgaussian_reference_values(given, expected):
    found = subgaussian_resilience(Fraction(given["eps"]), sigma=given["sigma"])
    assert found == pytest.approx(expected["value"], rel=1e-13)


@cases("moment_class_resilience")
def test_moment_reference_values(given, expected):
    fraction = Fraction(given["eps"])
    found = moment_resilience(fraction, order=given["k"], sigma=given["sigma"])
    assert found == pytest.approx(expected["value"], rel=1e-13)
    exact = moment_constant(fraction, given["k"], precise) * given["sigma"]
    assert abs(exact - precise(Fraction(expected["digits"]))) < 1e-28


@FRACTIONS
def test_normal_quantiles_attain_the_gaussian_form(fraction):
    found = resilience(Sample(normal_quantiles(20_000)), fraction).upper
    assert found == pytest.approx(gaussian_resilience(fraction), rel=1e-3)
    assert found < subgaussian_resilience(fraction)


@seeds(20)
def test_every_law_obeys_the_bounds_of_its_classes(seed):
    random = default_rng(seed)
    sample, e = random_law(random, 6, 1), random.uniform(0, 1)
    found = resilience(sample, e).upper
    assert found <= subgaussian_resilience(e, sigma=variance_proxy(sample))
    for k in (1, 2, 3, 8):
        assert found <= moment_resilience(e, order=k, sigma=moment_scale(sample, k)) * (1 + 1e-12)
        assert moment_resilience(e, order=k) <= e ** (1 - 1 / k) / (1 - e)


@FRACTIONS
@ORDERS
def test_two_points_attain_the_moment_bound(fraction, order):
    scale = moment_scale(two_points(fraction, [1.0]), order)
    assert moment_resilience(fraction, order=order, sigma=scale) == pytest.approx(fraction)


@FRACTIONS
def test_two_points_attain_the_subgaussian_bound(fraction):
    scale = variance_proxy(two_points(fraction, [1.0]))
    assert subgaussian_resilience(fraction, sigma=scale) == pytest.approx(fraction, rel=1e-4)


def test_limits():
    assert moment_resilience(0.1, order=1e6) == pytest.approx(1 / 9, rel=1e-5)
    assert subgaussian_resilience(0.5 - 1e-12) == pytest.approx(1, rel=1e-10)


@pytest.mark.parametrize("form", [gaussian_resilience, subgaussian_resilience, moment_resilience])
def test_the_ends_of_the_range(form):
    assert form(0) == 0
    with pytest.raises(InvalidArgument, match="fraction=1 "):
        form(1)
    with pytest.raises(InvalidArgument, match="sigma=-1"):
        form(0.1, sigma=-1)
