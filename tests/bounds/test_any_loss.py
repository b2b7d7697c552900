"""The down and up conditions for a user's loss, their modulus lemma, and projection."""

import itertools
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.any_loss import (
    convex_loss,
    down_resilience,
    excess_risk,
    loss_modulus,
    loss_modulus_bound,
    loss_projection,
    unavoidable_loss,
    up_resilience,
)
from robustcheck._bounds.modulus import common_corruption
from robustcheck._bounds.resilience import resilience
from robustcheck._measures.sample import Sample

GRID = np.linspace(-2, 2, 9)
ROW_LOSSES = {
    "squared": lambda sample, theta: (sample.y - theta * sample.X[:, 0]) ** 2,
    "hinge": lambda sample, theta: np.maximum(1 - np.sign(sample.y) * theta * sample.X[:, 0], 0),
    "zero-one": lambda sample, theta: (sample.X[:, 0] > theta) != (sample.y > 0),
}
each_loss = pytest.mark.parametrize("name", ROW_LOSSES)


def mean_error(parameters):
    return convex_loss(lambda sample, t: [sample.X[:, 0] - t, t - sample.X[:, 0]], parameters)


def risks(name, sample):
    return np.array([ROW_LOSSES[name](sample, theta) for theta in GRID], dtype=float)


def neighbours(rng, count):
    """Return samples of 8 rows that differ from each other in their first two."""
    table = rng.normal(size=(8, 2))
    tables = (np.vstack([2 * rng.normal(size=(2, 2)), table[2:]]) for _ in range(count))
    return [Sample(*rows.T) for rows in tables]


@each_loss
def test_rho1_is_reached_on_a_subset_of_the_rows(name):
    for sample in neighbours(np.random.default_rng(0), 8):
        table = risks(name, sample)
        subsets = itertools.combinations(range(8), 6)
        means = np.array([table[:, list(rows)].mean(axis=1) for rows in subsets])
        loss = excess_risk(ROW_LOSSES[name], GRID)
        assert table[loss.best(sample)].mean() == pytest.approx(table.mean(axis=1).min())
        expected = (means[:, loss.best(sample)] - means.min(axis=1)).max()
        assert down_resilience(sample, 0.25, loss) == pytest.approx(expected)


@each_loss
def test_rho2_agrees_with_cvxpy(name):
    rng = np.random.default_rng(1)
    sample = Sample(*rng.normal(size=(2, 8)), weights=rng.uniform(1, 2, 8))
    table, r, own = risks(name, sample), cp.Variable(8, nonneg=True), cp.Parameter(8)
    deletion = [r <= sample.weights / 0.75, cp.sum(r) == 1]
    problem, least = cp.Problem(cp.Minimize(own @ r - cp.min(table @ r)), deletion), []
    for own.value in table:
        least.append(problem.solve())
    excess = table @ sample.weights - (table @ sample.weights).min()
    for down in (0.013, 0.11, 0.52, 1.3):
        found = up_resilience(sample, 0.25, excess_risk(ROW_LOSSES[name], GRID), down=down)
        assert found.lower == found.upper == pytest.approx(excess[np.array(least) <= down].max())


def test_rho2_needs_more_than_the_subsets():
    # Deleting half of each outer row gives the mean 0.5. No subset of 2 rows is within 0.1 of it.
    sample, loss = Sample([-3, 0, 3]), mean_error([0, 0.5])
    assert up_resilience(sample, 1 / 3, loss, down=0.1).lower == 0.5
    assert all(abs(sum(pair) / 2 - 0.5) > 0.1 for pair in itertools.combinations([-3, 0, 3], 2))


def test_for_the_mean_rho1_is_the_resilience_and_rho2_twice_that():
    sample = Sample(np.random.default_rng(2).exponential(size=12))
    rho = resilience(sample, 0.3).upper
    loss = mean_error(sample.X.mean() + rho * np.linspace(-3, 3, 13))
    assert down_resilience(sample, 0.3, loss) == pytest.approx(rho)
    assert up_resilience(sample, 0.3, loss, down=rho).upper == pytest.approx(2 * rho)


@each_loss
def test_the_modulus_is_at_most_rho2(name):
    rng, loss = np.random.default_rng(3), excess_risk(ROW_LOSSES[name], GRID)
    for _ in range(5):
        family = neighbours(rng, 3)
        means = np.array([risks(name, member).mean(axis=1) for member in family])
        thetas = [loss.best(member) for member in family]
        found = loss_modulus(family, 0.25, loss)
        assert found == pytest.approx((means[:, thetas] - means.min(axis=1)[:, None]).max())
        assert found <= loss_modulus_bound(family, 0.25, loss)
        assert loss_modulus(family, 0.2, loss) == 0


def test_the_modulus_lemma_and_projection_are_attained():
    family, loss = [Sample([0, 0, 4, 4]), Sample([0, 0, -4, -4])], mean_error(range(-6, 7))
    assert loss_modulus(family, 0.5, loss) == loss_modulus_bound(family, 0.5, loss) == 4
    theta = loss_projection(Sample([0, 0, 4, -4]), family, loss)
    assert max(abs(theta - member.X.mean()) for member in family) == 4
    assert unavoidable_loss(*family, loss) == 2


@each_loss
def test_projection_loses_at_most_the_modulus_at_twice_the_fraction(name):
    rng, loss = np.random.default_rng(4), excess_risk(ROW_LOSSES[name], GRID)
    for _ in range(10):
        family = neighbours(rng, 3) + neighbours(rng, 1)
        p, q = family[:2]
        corrupted = common_corruption(p, q)
        index = loss.parameters.index(loss_projection(corrupted, family, loss))
        worst = max(loss.values(p)[index], loss.values(q)[index])
        assert unavoidable_loss(p, q, loss) <= worst <= loss_modulus(family, Fraction(2, 8), loss)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: excess_risk(lambda sample, theta: 1.0, [0]), "each of the 2 rows"),
        (lambda: excess_risk(lambda sample, theta: [0, np.nan], [0]), "finite"),
        (lambda: convex_loss(lambda sample, theta: [0, 1], [0]), "for each function"),
        (lambda: mean_error([]), "at least one parameter"),
    ],
)
def test_a_bad_loss_is_refused(build, message):
    with pytest.raises(InvalidArgument, match=message):
        down_resilience(Sample([0, 1]), 0.1, build())
