"""Corrections to the slides on generalised resilience: as printed each fails, and then holds."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.any_loss import down_resilience, excess_risk
from robustcheck._bounds.modulus import gaussian_modulus, midpoint, modulus
from robustcheck._bounds.propositions import covariance_modulus, excess_loss, regression_resilience
from robustcheck._bounds.resilience import resilience
from robustcheck._losses.model import Model
from robustcheck._measures.sample import Sample
from robustcheck._measures.variation import total_variation
from robustcheck.estimators._projection import project


def test_a_deletion_is_capped_by_p_and_not_by_rho():
    e, rho = 0.1, 0.25
    family = [Sample([0, 100], weights=weights) for weights in ([5, 5], [4, 6])]
    # Every law on these two points gives one of them 1/2 or more, so none is below rho / (1 - e).
    # As printed, both members would be resilient for want of a deletion.
    assert rho / (1 - e) < 1 / 2
    assert modulus(family, e) > 2 * rho
    assert modulus(family, e) <= 2 * max(resilience(p, e).upper for p in family)


def test_the_midpoint_is_the_minimum_of_the_laws_and_not_of_rho():
    a, b = np.array([0.5, 0.4, 0.1, 0]), np.array([0.5, 0.4, 0, 0.1])
    p, q = Sample(range(4), weights=a), Sample(range(4), weights=b)
    e = total_variation(p, q)
    printed = np.full(4, min(resilience(p, e).upper, resilience(q, e).upper) / (1 - e))
    assert printed.sum() != pytest.approx(1)
    assert (printed > a / (1 - e)).any()
    r = midpoint(p, q)
    weights = np.bincount(r.X[:, 0].astype(int), r.weights, minlength=4)
    assert weights.sum() == pytest.approx(1)
    assert (weights <= np.minimum(a, b) / (1 - e) + 1e-15).all()


def test_the_b_in_the_general_proof_is_the_loss():
    def squared(sample, theta):
        return (sample.X[:, 0] - theta) ** 2

    p, q, loss = Sample([-5, 5, 0, 4]), Sample([-5, 5, 0, -4]), excess_risk(squared, range(-3, 4))
    r, best, down = midpoint(p, q), loss.best(q), down_resilience(q, 0.25, loss)
    assert r.weights @ squared(r, loss.parameters[best]) > down  # B as the plain risk
    assert loss.values(r)[best] <= down


def test_the_covariance_rate_needs_sigma_squared():
    ratios = []
    for e in (1e-2, 1e-6, 1e-10):
        far = 1 / (2 * math.sqrt(e))
        second, fourth = (1 - e + e * far**power for power in (2, 4))
        sigma = (fourth / second**2) ** 0.25
        # The law on +-1 has a smaller sigma, and is e away. So both are in the class.
        assert 1 - 1 / second == pytest.approx(0.2, abs=0.01)
        assert second - 1 <= covariance_modulus(e, sigma=sigma)[1]
        # Whatever variance is returned, its relative error on one of the two is at least this.
        ratios.append((second - 1) / (second + 1) / (sigma * math.sqrt(e)))
    assert all(later > 9 * earlier for earlier, later in itertools.pairwise(ratios))


def test_regression_needs_a_smallness_condition():
    e, slope = 0.01, 1e6
    p, q = (Sample([0, 1], [0, y], weights=[1 - e, e]) for y in (0, slope))
    tau = (e / e**2) ** 0.25  # the same for both, and neither has any noise
    assert total_variation(p, q) == e
    assert excess_loss(p, Model(np.array([slope]))).lower > 1e9 * tau**2 * e
    with pytest.raises(InvalidArgument, match="too large"):
        regression_resilience(e, tau=tau)
    # With twice the weight at x = 1, eta is below 1. Half of it can be relabelled, which moves
    # the slope as far as noise <= 1 allows.
    y = (2 * e) ** -0.25
    p = Sample([0, 1], [0, 0], weights=[1 - 2 * e, 2 * e])
    bound = regression_resilience(e, tau=(2 * e) ** -0.25)[1]
    assert excess_loss(p, Model(np.array([y]))).upper <= bound


def test_projection_needs_resilience_at_twice_the_fraction():
    e = Fraction(1, 10)
    family = [Sample([0] * 8 + [at] * 2) for at in (1, -1)]
    corrupted = Sample([0] * 8 + [1, -1])
    assert all(total_variation(p, corrupted) == float(e) for p in family)
    error = max(abs(project(corrupted, family).X.mean() - p.X.mean()) for p in family)
    assert error > 2 * max(resilience(p, e).upper for p in family)
    assert error == pytest.approx(2 * max(resilience(p, 2 * e).upper for p in family))


def test_the_gaussian_modulus_is_root_two_pi_times_the_fraction():
    def apart(distance):
        return quad(lambda x: norm.pdf(x) - norm.pdf(x - distance), -np.inf, distance / 2)[0]

    e = 0.01
    assert apart(2 * e) < e  # so means twice the printed distance apart are still within e
    assert apart(gaussian_modulus(e)) == pytest.approx(e)
    assert gaussian_modulus(e) == pytest.approx(2.507 * e, rel=1e-3)
