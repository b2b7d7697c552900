"""Faulty linear classifiers."""

from functools import partial

import numpy as np

import robustcheck as rc

from ..common import lengths
from . import witnesses as w
from .declare import add_faulty
from .parts import floats, midpoints, stump
from .witnesses import normal, robust_errors

FAULTY = []
faulty = partial(add_faulty, FAULTY, "classification")


def loses_to(rival, X, y, radius=0.0):
    """The fit's loss against a rival's, with the tolerance on the radius in the fit's favour."""
    X, y = floats(X).reshape(len(y), -1), floats(y)

    def witness(fit):
        model = w.call(fit, X, y, radius=radius)
        model = model if isinstance(model, tuple) else (model, 0)
        return (
            robust_errors(X, y, model, 0.999 * radius - 1e-12),
            1.001 * robust_errors(X, y, rival, 1.001 * radius),
        )

    return witness


@faulty(
    rc.PlainERM(),
    loses_to(([1], -1.5), [0, 1, 1, 1, 1, 1, 2], [-1, -1, -1, -1, 1, 1, 1]),
    max_dim=1,
)
def sweep_cuts_between_equal_values(X, y):
    """The running count of errors also stops inside a run of ties, where no threshold can."""
    found = []
    for sign in (1.0, -1.0):
        order = np.lexsort((y, sign * X[:, 0]))
        keys = sign * X[order, 0]
        errors = np.sum(y < 0) + np.r_[0, np.cumsum(y[order])]
        cuts = midpoints(keys)  # the cut just below each row, and one above the last
        below = np.r_[cuts[np.searchsorted(cuts, keys) - 1], cuts[-1]]
        found.append((errors.min(), sign, below[errors.argmin()]))
    _, sign, cut = min(found)
    return np.array([sign]), -cut


@faulty(rc.PlainERM(), loses_to(([1], 1), range(7), [1, 1, 1, -1, 1, 1, 1]), max_dim=1)
def never_predicts_one_class(X, y):
    """It tries only cuts between rows, and the best rule may put them all on one side."""
    return stump(X, y, cuts=lambda keys: midpoints(keys)[1:-1] if np.ptp(keys) else midpoints(keys))


@faulty(rc.PlainERM(), loses_to(([1], -74.5), range(150), [-1] * 75 + [1] * 75), max_dim=1)
def thresholds_from_sixty_four_bins(X, y):
    """Above 63 distinct values, the best cut can fall inside a bin."""

    def binned(keys):
        cuts = midpoints(keys)
        return cuts[np.linspace(0, len(cuts) - 1, 64).round().astype(int)]

    return stump(X, y, cuts=binned)


@faulty(
    rc.PlainERM(),
    loses_to(([1], -8.5), range(10), [-1, -1, -1, -1, -1, 1, -1, -1, -1, 1]),
    max_dim=1,
)
def balances_the_classes_unasked(X, y):
    """The least balanced error is not the fewest errors when one class is rare."""
    return stump(X, y, costs=1 / np.where(y > 0, np.sum(y > 0), np.sum(y < 0)))


_CROWDED = [-3, -0.2, -0.1, 0.1, 0.2, 0.3, 3], [-1, -1, -1, 1, 1, 1, 1]


@faulty(rc.RobustERM(), loses_to(([1], 1.5), *_CROWDED, radius=1), max_dim=1)
def plain_threshold_claims_the_robust_optimum(X, y):
    """A cut through a crowd loses both sides of it, and a cut beside it only one."""
    return stump(X, y)


@faulty(
    rc.RobustERM(),
    loses_to(([1], 2), [-0.9, 0.9, 0.9, 4], [-1, 1, 1, 1], radius=1),
    max_dim=1,
)
def trains_at_four_fifths_of_the_radius(X, y, radius):
    """A gap a little narrower than twice the radius looks safe."""
    return stump(X, y, 0.8 * radius)


def _best_direction(X, y, margins, angles):
    directions = np.c_[np.cos(angles), np.sin(angles)] if X.shape[1] == 2 else np.c_[[1.0, -1.0]]
    errors = (y[:, None] * (X @ directions.T) <= margins(directions)).sum(axis=0)
    return directions[errors.argmin()]


@faulty(
    rc.RobustERM(),
    loses_to(
        ([1, -0.04], 0), [[0.5, 10], [0.3, 10], [-0.5, -10], [-0.3, -10]], [1, -1, -1, 1], 0.01
    ),
    max_dim=2,
)
def directions_five_degrees_apart(X, y, radius):
    """The best directions can lie between two of those that it tries."""
    angles = np.radians(np.arange(0, 360, 5))
    return _best_direction(X, y, lambda tried: radius * np.abs(tried).sum(axis=1), angles)


@faulty(
    rc.RobustERM(),
    loses_to(([1, 0], 0), [[1.1, 1.1], [-1.1, -1.1], [0.8, 0.8], [1.05, 0.75]], [1, -1, 1, 1], 1),
    max_dim=2,
    max_rows=200,
)
def guards_a_disc_against_a_box(X, y, radius):
    """The margin against a box is the l1 norm of the direction, not its length."""
    angles = np.radians(np.arange(0, 360, 0.25))
    return _best_direction(X, y, lambda tried: radius * lengths(tried), angles)


def _flipped_by_far_rows(fit, seed, radius=0.02):
    X, population = normal(1000, 2, seed), normal(5000, 2, seed=1000)
    rows = np.random.default_rng(seed + 500).random(1000) < 0.02
    coef = fit(w.replaced(X, rows, [-1e3, 0]), w.replaced(np.sign(X[:, 0]), rows, 1))
    loss = partial(robust_errors, population, np.sign(population[:, 0]), radius=radius)
    return loss((coef, 0)), 3 * loss(([1, 0], 0)) + 0.1


@faulty(
    rc.TrainTestRobust(factor=3, slack=0.1, samples=1000, train_fraction=0.02),
    w.often(_flipped_by_far_rows, 2 / 3, seeds=30),
)
def clips_rows_at_the_last_percentile(X, y):
    """With 2% of the rows replaced, the 99th percentile of the lengths is an outlier's."""
    sizes = lengths(floats(X))
    reach = np.percentile(sizes, 99) or 1.0
    return (y * reach / np.maximum(sizes, reach)) @ X / len(X)
