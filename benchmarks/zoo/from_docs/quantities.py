"""Faulty losses, attacks and distances. Each witness is small enough to work out on paper."""

import math
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import robustcheck as rc

from ..common import DUAL, NORMS
from .declare import add_faulty
from .parts import floats, weights_or_ones

FAULTY = []
faulty = partial(add_faulty, FAULTY)


def should_be(truth, *arrays, read=float, **keywords):
    """The relative error of the value, against the default `rtol`."""
    return lambda f: (abs(read(f(*map(floats, arrays), **keywords)) / truth - 1), 1e-3)


@faulty(
    "classification",
    rc.Computes("loss", norms=NORMS),
    should_be(0.5, [[0], [-3]], [1, 1], [1], intercept=2, radius=1, norm=math.inf),
)
def margin_counts_the_intercept(X, y, coef, radius, norm, intercept=0.0):
    """The attacker cannot move the constant column, so the intercept is no part of the norm."""
    margin = radius * np.linalg.norm(np.r_[coef, intercept], DUAL[norm])
    return np.mean(y * (X @ coef + intercept) <= margin)


@faulty(
    "regression",
    rc.Computes("loss", norms=(2, math.inf)),
    should_be(2, [[1]] * 3, [1] * 3, [1], radius=1, norm=2),
)
def joint_loss_adds_the_label_outside_the_norm(X, y, coef, radius, norm):
    """The dual norm of (coef, -1) is that of coef plus 1 only for the box."""
    return np.mean((np.abs(y - X @ coef) + radius * (np.linalg.norm(coef, DUAL[norm]) + 1)) ** 2)


@faulty(
    "mean",
    rc.Computes("loss", norms=(2,)),
    should_be(7, [[0], [2]], [0], radius=1, sample_weight=[1, 3]),
)
def cross_term_ignores_the_weights(X, coef, radius, sample_weight=None):
    """Of the three terms of (d + r)^2, the middle one is averaged without the weights."""
    gaps = np.linalg.norm(X - coef, axis=1)
    squares = np.average(gaps**2, weights=weights_or_ones(X, sample_weight))
    return squares + 2 * radius * gaps.mean() + radius**2


@faulty(
    "regression",
    rc.Computes("attack", moves="features"),
    should_be(2.5, [[1], [2]], [1, 3], [1], radius=1, read=lambda X: np.mean((X.T - [1, 3]) ** 2)),
)
def gradient_sign_leaves_fitted_rows(X, y, coef, radius):
    """A row with no residual has no gradient, yet either move would raise its loss."""
    return X + radius * np.outer(np.sign(X @ coef - y), np.sign(coef))


def _leaves_the_ball(attack):
    moved = attack(np.zeros((3, 2)), np.ones(3), np.array([1.0, -1.0]), radius=1.0)
    return np.abs(moved).sum(axis=1).max(), 1.0


@faulty("classification", rc.Computes("attack", norms=(1,)), _leaves_the_ball)
def spends_the_budget_on_every_largest_weight(X, y, coef, radius):
    """When coefficients tie for the largest size, each gets the whole radius."""
    return X - radius * np.outer(y, np.sign(coef) * (np.abs(coef) == np.abs(coef).max()))


def _tail_shifts(values, fraction):
    """Return how far deleting the lowest, and the highest, values moves each column's mean."""
    ordered = np.sort(values - values.mean(axis=0), axis=0)
    kept = len(values) - round(fraction * len(values))
    return ordered[-kept:].mean(axis=0), -ordered[:kept].mean(axis=0)


@faulty(
    "mean",
    rc.Computes("resilience", norms=(math.inf,)),
    should_be(2, [[0], [-1], [-2], [-9]], fraction=0.25),
)
def deletes_only_the_upper_tail(X, fraction):
    """On data skewed to the left, the lower tail moves the mean further."""
    return _tail_shifts(X, fraction)[1].max()


@faulty(
    "mean",
    rc.Computes("resilience"),
    should_be(5 / 3, [[3, 4], [-3, -4], [4.5, 0], [-4.5, 0]], fraction=0.25),
)
def deletes_along_principal_axes(X, fraction):
    """The worst direction need not be an eigenvector of the covariance."""
    axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2]
    return np.max(_tail_shifts(X @ axes.T, fraction))


@faulty("mean", rc.Computes("total-variation"), should_be(1 / 3, [[0], [0], [1]], [[0], [1], [1]]))
def overlap_ignores_multiplicity(P, Q):
    """A row that both samples hold counts as shared, however often each holds it."""
    equal = (P[:, None] == Q).all(axis=2)
    return 1 - min(equal.any(axis=1).mean(), equal.any(axis=0).mean())


@faulty(
    "mean",
    rc.Computes("wasserstein", same_size=True),
    should_be(math.sqrt(80) / 2, [[0, 0], [4, 0]], [[0, 0], [-4, 4]]),
)
def matches_by_squared_distance(P, Q):
    """The matching that is best for W2 need not be best for W1, beyond one column."""
    gaps = cdist(P, Q)
    return gaps[linear_sum_assignment(gaps**2)].mean()


@faulty(
    "mean",
    rc.Computes("wasserstein-inf", norms=(2,), same_size=True),
    should_be(5, [[0, 0], [5, 0]], [[0, 0], [0, 5]]),
)
def longest_edge_of_the_cheapest_matching(P, Q):
    """The least sum of moves can hold a longer move than the least largest one."""
    gaps = cdist(P, Q)
    return gaps[linear_sum_assignment(gaps)].max()
