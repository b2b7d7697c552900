"""Means that break a symmetry, or miss the optimum that they claim."""

from functools import partial

import numpy as np

import robustcheck as rc

from ..common import lengths, mad
from . import witnesses as w
from .declare import add_faulty
from .parts import (
    box_mean,
    clipped_mean,
    floats,
    mean_distance,
    trim,
    weighted_median,
    weights_or_ones,
    weiszfeld,
)
from .witnesses import TOLERANCE, mean_gap, normal, skewed, two_values

FAULTY = []
faulty = partial(add_faulty, FAULTY, "mean")


def commutes(X, change):
    return lambda fit: (mean_gap(change(X), fit(change(X)), change(fit(X))), TOLERANCE)


def ignores(X, change):
    return lambda fit: (mean_gap(X, fit(change(X)), fit(X)), TOLERANCE)


def repeats(X, counts):
    repeated = np.repeat(X, counts, axis=0)
    return lambda fit: (mean_gap(repeated, fit(X, floats(counts)), fit(repeated)), TOLERANCE)


def rotated(X):
    turn = np.linalg.qr(normal(X.shape[-1], X.shape[-1], seed=1))[0]
    turn[:, 0] *= np.linalg.det(turn)
    return X @ turn


@faulty(rc.Equivariant("rotation"), commutes(skewed(15, 3) * [1, 5, 25], rotated), max_dim=32)
def spatial_centre_of_standardised_columns(X):
    """Scaling each column first ties the fit to the axes."""
    unit = np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    return unit * weiszfeld(X / unit, (X / unit).mean(axis=0), 30)


@faulty(rc.Equivariant("rotation"), commutes(skewed(20, 80), rotated))
def spatial_centre_with_a_wide_shortcut(X):
    """Above 64 columns it takes the median of each column instead."""
    return np.median(X, axis=0) if X.shape[1] > 64 else weiszfeld(X, X.mean(axis=0), 20)


@faulty(rc.Equivariant("scale"), commutes(skewed(40, 1), lambda X: 2e-4 * X))
def clip_scale_with_an_added_epsilon(X):
    """The 1e-3 that guards against a zero MAD is the whole scale of small data."""
    return clipped_mean(X, 1.345 * (mad(X) + 1e-3))


@faulty(rc.Equivariant("shift"), commutes(w.replaced(skewed(30, 1), range(9), 0), lambda X: X + 5))
def reads_zeros_as_missing(X):
    """A cell that is exactly zero is skipped, until a shift makes it count."""
    return np.ma.median(np.ma.masked_equal(floats(X), 0), axis=0).filled(0)


@faulty(rc.Invariant("order"), ignores(normal(1200, 1), lambda X: np.sort(X, axis=0)))
def reads_the_first_thousand_rows(X):
    """The head of a long table is no random sample of it."""
    return np.median(X[:1000], axis=0)


@faulty(rc.Invariant("order"), ignores(np.arange(10.0)[:, None], np.flipud))
def even_counts_drop_the_last_row(X):
    """To have one middle value it drops a row, and which one depends on the order."""
    return np.median(X if len(X) % 2 else X[:-1], axis=0)


@faulty(rc.Invariant("dtype"), ignores(two_values(9, 11), lambda X: X.astype(int)))
def result_buffer_takes_the_input_dtype(X):
    """For integer rows the answer is truncated."""
    location = np.empty_like(X[0])
    location[:] = trim(X, len(X) // 10)
    return location


@faulty(rc.Invariant("dtype"), ignores(np.round(2e4 * skewed(21, 1)), lambda X: X.astype("int32")))
def squares_gaps_in_the_input_dtype(X):
    """In 32-bit integers the square of a gap above 46,340 wraps round, and a far row looks near."""
    gaps = ((X - np.sort(X, axis=0)[len(X) // 2]) ** 2).sum(axis=1)
    return X[gaps <= np.sort(gaps)[3 * len(X) // 4]].mean(axis=0)


@faulty(rc.Invariant("weights"), repeats(np.arange(4.0)[:, None], [2, 1, 1, 2]))
def weighted_path_takes_the_lower_middle(X, sample_weight=None):
    """When the weight splits exactly in half, only the unweighted path averages the two values."""
    if sample_weight is None or np.ptp(sample_weight) == 0:
        return np.median(X, axis=0)
    return weighted_median(X, floats(sample_weight), high=False)


@faulty(rc.Invariant("weights"), repeats(np.sort(skewed(20, 1), axis=0), [0] * 8 + [1] * 12))
def clip_bounds_ignore_the_weights(X, sample_weight=None):
    """The average is weighted, but rows of weight zero still set where it clips."""
    return clipped_mean(X, 3 * mad(X), weights_or_ones(X, sample_weight))


_LAST_SCALE = {}


def _after_other_data(fit):
    X = skewed(30, 2)
    _LAST_SCALE.clear()
    fresh = fit(X)
    fit(100 * X)
    again = fit(X)
    _LAST_SCALE.clear()
    return mean_gap(X, fresh, again), TOLERANCE


@faulty(rc.Invariant("refit"), _after_other_data)
def smooths_its_scale_across_calls(X):
    """A tenth of the scale comes from the last table that was as wide."""
    scale = 0.9 * mad(X) + 0.1 * _LAST_SCALE.get(X.shape[1], mad(X))
    _LAST_SCALE[X.shape[1]] = mad(X)
    return clipped_mean(X, 1.345 * scale)


@faulty(
    rc.Minimizes(mean_distance),
    w.minimises(mean_distance, lambda X: X.mean(axis=0), np.array([[0.0, 0], [4, 1], [1, 4]])),
    max_rows=200,
    max_dim=16,
)
def weiszfeld_stuck_on_its_starting_row(X):
    """It starts at the best row, whose own weight is then so large that it never leaves."""
    X = floats(X)
    return weiszfeld(X, X[lengths(X[:, None] - X).sum(axis=1).argmin()], 10)


def box_optimal(factor, X, radius):
    least = min(w.box_loss(X, location, radius) for location in np.linspace(0, 1, 51))
    return lambda fit: w.excess(
        w.box_loss(X, w.call(fit, X, radius=radius), radius), factor * least
    )


@faulty(rc.RobustERM(), box_optimal(1, two_values(15, 5), 0.5))
def box_loss_halves_its_cross_term(X, radius):
    """It expands (|d| + r)^2 with r|d| for 2r|d|, and so solves for half the radius."""
    return box_mean(X, radius / 2)


@faulty(rc.RobustERM(factor=1.05), box_optimal(1.05, two_values(18, 2), 0.45))
def average_claims_a_near_optimal_box_loss(X):
    """On skewed data, at a radius near the deviation, its loss is 16% above the least."""
    return X.mean(axis=0)


def box_generalises(factor, slack, radius, corrupt):
    """Train on 1,000 standard normal draws. The loss is taken on 20,000 others."""
    population = normal(20_000, 1, seed=1000)
    allowed = factor * w.box_loss(population, 0, radius) + slack

    def single(fit, seed):
        X = corrupt(normal(1000, 1, seed), np.random.default_rng(seed + 500))
        return w.box_loss(population, fit(X), radius), allowed

    return w.often(single, 2 / 3, seeds=40)


@faulty(
    rc.TrainTestRobust(factor=1.25, slack=0.05, samples=1000),
    box_generalises(1.25, 0.05, 1.0, lambda X, rng: X + 1),
)
def average_underrates_a_training_shift(X):
    """A shift of every row by a radius of 1 costs a factor of 1.48."""
    return X.mean(axis=0)


@faulty(
    rc.TrainTestRobust(factor=4, slack=0.5, samples=1000, train_fraction=0.05),
    box_generalises(4, 0.5, 0.1, lambda X, rng: w.replaced(X, rng.random(len(X)) < 0.05, 1e6)),
)
def trims_four_percent_of_five(X):
    """Nine times in ten, more rows are replaced than one tail loses."""
    return trim(X, len(X) // 25)
