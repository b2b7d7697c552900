"""Second implementations that claim the answers of a first."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import stats

import robustcheck as rc
from benchmarks.zoo.common import declarers, mad

correct, faulty = declarers("mean")
correct_line, faulty_line = declarers("regression")
correct_scale, faulty_scale = declarers("scale")
correct_pair, faulty_pair = declarers("correlation")
correct_axes, faulty_axes = declarers("subspace")
correct_scores, faulty_scores = declarers("scores")
correct_any, faulty_any = declarers("statistic")
ONE_COLUMN = rc.Domain(max_dim=1, max_rows=200)


def middle(X, *, lower=False, dtype=float):
    ordered = np.sort(X.astype(dtype), axis=0)
    low, high = ordered[(len(X) - 1) // 2], ordered[len(X) // 2]
    return low if lower else low / 2 + high / 2


def trimmed(X, *, whole=int):
    cut = whole(0.2 * len(X))
    return np.sort(X, axis=0)[cut : len(X) - cut].mean(axis=0)


def median_of_distinct(X):
    return np.array([np.median(np.unique(column)) for column in X.T])


def huber(X, *, k=1.345, steps=500, stop=1e-13):
    """Iterate the mean of the clipped residuals."""
    centre, scale = np.median(X, axis=0), mad(X)
    for _ in range(steps):
        step = np.clip(X - centre, -k * scale, k * scale).mean(axis=0)
        centre = centre + step
        if (np.abs(step) <= stop * scale).all():
            break
    return centre


def huber_by_bisection(X):
    width = 1.345 * mad(X)
    low, high = np.median(X, axis=0) - width, np.median(X, axis=0) + width
    for _ in range(60):
        centre = low / 2 + high / 2
        above = np.clip(X - centre, -width, width).sum(axis=0) > 0
        low, high = np.where(above, centre, low), np.where(above, high, centre)
    return centre


def huber_by_knots(X):
    """The sum of the clipped residuals is linear between the places where one starts to clip."""

    def root(column, width):
        knots = np.sort(np.append(column - width, column + width))
        sums = np.clip(knots[:, None] - column, -width, width).sum(axis=1)
        return np.interp(0, sums, knots) if width else np.median(column)

    return np.array(list(map(root, X.T, 1.345 * mad(X))))


def scipy_line(X, y):
    if not np.ptp(X):
        raise ValueError("all x are equal")
    slope, intercept, *_ = stats.theilslopes(y, X[:, 0])
    return [slope], intercept


def theil_sen(X, y, *, joint=False):
    x = X[:, 0]
    left, right = np.nonzero(x[:, None] < x)
    if not len(left):
        raise ValueError("all x are equal")
    slope = np.median((y[right] - y[left]) / (x[right] - x[left]))
    return [slope], np.median(y - slope * x) if joint else np.median(y) - slope * np.median(x)


def subsampled_median(X, *, stream):
    rng = np.random.default_rng([stream, np.random.randint(2**31)])
    return np.median(X[rng.integers(len(X), size=len(X))], axis=0)


def deviation(x, *, middle=np.median):
    return middle(np.abs(x - np.median(x)))


def rank_correlation(x, y, *, ties="average"):
    first, second = (stats.rankdata(each, ties) - (len(x) + 1) / 2 for each in (x, y))
    return first @ second / np.sqrt((first @ first) * (second @ second))


def axes_by_svd(X, components):
    return np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2][:components].T


def axes_by_qr(X, components):
    """Another basis of the same subspace, by another route."""
    triangle = np.linalg.qr(X[::-1] - X.mean(axis=0), mode="r")
    return -np.linalg.svd(triangle.T)[0][:, :components][:, ::-1]


def furthest_cell(X, *, median=middle):
    return np.abs(X - median(X)).max(axis=1)


def quartiles(x, *, shift=0):
    places = np.arange(len(x)) + shift
    return np.interp(np.array([0.25, 0.75]) * (len(x) - 1 + 2 * shift), places, np.sort(x))


DEVIATION = rc.Matches(stats.median_abs_deviation)
SPEARMAN = rc.Matches(stats.spearmanr)
FURTHEST = rc.Matches(partial(furthest_cell, median=partial(np.median, axis=0)))
QUARTILES = rc.Matches(partial(np.quantile, q=[0.25, 0.75]))
MEDIAN = rc.Matches(partial(np.median, axis=0))
TRIMMED = rc.Matches(partial(stats.trim_mean, proportiontocut=0.2))
HUBER = rc.Matches(huber_by_bisection)
LINE = rc.Matches(scipy_line)

CORRECT = (
    correct("ported_median", middle, MEDIAN),
    correct("ported_median_float32", partial(middle, dtype="f4"), MEDIAN, precision="float32"),
    correct("ported_trimmed_mean", trimmed, TRIMMED),
    correct("ported_huber", huber_by_knots, HUBER, domain=rc.Domain(max_rows=200, max_dim=8)),
    correct_line("ported_theil_sen", theil_sen, LINE, domain=ONE_COLUMN),
    correct(
        "ported_with_other_draws",
        partial(subsampled_median, stream=1),
        rc.Matches(partial(subsampled_median, stream=2)),
    ),
    correct_scale("ported_deviation", deviation, DEVIATION),
    correct_pair("ported_spearman", rank_correlation, SPEARMAN),
    correct_axes("ported_axes", axes_by_qr, rc.Matches(axes_by_svd)),
    correct_scores("ported_furthest_cell", furthest_cell, FURTHEST),
    correct_any("ported_quartiles", quartiles, QUARTILES, domain=rc.Domain(max_dim=8)),
)
FAULTY = (
    faulty_scale(
        "ported_mean_deviation",
        "it takes their mean",
        partial(deviation, middle=np.mean),
        DEVIATION,
    ),
    faulty_pair(
        "ported_ordinal_ranks",
        "ties break by position",
        partial(rank_correlation, ties="ordinal"),
        SPEARMAN,
    ),
    faulty_scores(
        "ported_from_lower_median",
        "an even count has two",
        partial(furthest_cell, median=partial(middle, lower=True)),
        FURTHEST,
    ),
    faulty_any("ported_other_quartiles", "another rule", partial(quartiles, shift=1), QUARTILES),
    faulty("ported_lower_median", "an even count has two", partial(middle, lower=True), MEDIAN),
    faulty("ported_distinct_median", "ties count once", median_of_distinct, MEDIAN),
    faulty(
        "ported_secret_float32",
        "it rounds its input",
        partial(middle, dtype="f4"),
        replace(MEDIAN, rtol=1e-9),
    ),
    faulty("ported_rounded_trim", "the count is rounded", partial(trimmed, whole=round), TRIMMED),
    faulty("ported_huber_constant", "1.35 is not 1.345", partial(huber, k=1.35), HUBER),
    faulty("ported_huber_ten_steps", "it stops early", partial(huber, steps=10), HUBER),
    faulty_line(
        "ported_joint_intercept",
        "it takes the median of the residuals",
        partial(theil_sen, joint=True),
        LINE,
        domain=ONE_COLUMN,
    ),
)
