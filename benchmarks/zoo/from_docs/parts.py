"""The sound pieces from which both the faulty and the correct estimators are built."""

import math
from itertools import combinations

import numpy as np

from ..common import lengths


def floats(X):
    return np.asarray(X, dtype=float)


def weights_or_ones(X, weights):
    return np.ones(len(X)) if weights is None else floats(weights)


def subsets(rows, size):
    return np.array(list(combinations(range(rows), size)))


def trim(X, count):
    """Return each column's mean without its `count` lowest and highest values."""
    count = min(count, (len(X) - 1) // 2)
    return np.sort(floats(X), axis=0)[count : len(X) - count].mean(axis=0)


def lowest(scores, dropped):
    """Return the indices of all but the `dropped` highest scores."""
    return np.argsort(scores, kind="stable")[: len(scores) - dropped]


def clipped_mean(X, reach, weights=None):
    """Return the mean after clipping each column to within `reach` of its median."""
    centre = np.median(X, axis=0)
    return centre + np.average(np.clip(X - centre, -reach, reach), axis=0, weights=weights)


def weighted_median(X, weights, *, high):
    order = np.argsort(X, axis=0)
    share = np.cumsum(weights[order], axis=0) / weights.sum()
    index = np.argmax(share > 0.5 + (1e-12 if high else -1e-12), axis=0)
    return np.take_along_axis(floats(X), order, axis=0)[index, np.arange(X.shape[1])]


def weiszfeld(X, start, steps):
    point = start
    for _ in range(steps):
        gaps = np.linalg.norm(X - point, axis=1)
        if not gaps.any():
            break
        pull = 1 / np.maximum(gaps, 1e-15 * gaps.max())
        point = point + pull @ (X - point) / pull.sum()
    return point


def box_mean(X, radius):
    """Minimise mean (|x - t| + radius)^2 in each column.

    The slope t - mean + radius (2 F(t) - 1) changes sign at the median of the n values and the
    n + 1 points where one of its linear pieces vanishes.
    """
    roots = floats(X).mean(axis=0) + radius * np.linspace(-1, 1, len(X) + 1)[:, None]
    return np.median(np.vstack([X, roots]), axis=0)


def robust_units(X, outliers):
    """Return Z, centre and unit, where X = centre + unit * Z. No `outliers` rows blow either up."""
    centre = np.median(floats(X), axis=0)
    unit = np.sort(np.abs(X - centre), axis=0)[len(X) - outliers - 1]
    unit = np.where(unit > 0, unit, 1.0)
    return (X - centre) / unit, centre, unit


def central_rows(X, outliers):
    return lowest(lengths(robust_units(X, outliers)[0]), outliers)


def moments(X, weights=None):
    """Return the mean and the covariance of the rows, read as a law."""
    centre = np.average(floats(X), axis=0, weights=weights)
    share = weights_or_ones(X, weights)
    return centre, (X - centre).T * (share / share.sum()) @ (X - centre)


def least_squares(X, y, weights=None, ridge=0.0):
    """Return (coef, intercept), with the penalty `ridge` on the standardised coefficients."""
    share = weights_or_ones(X, weights)
    share = share / share.sum()
    origin = floats(X[share.argmax()])  # a constant column becomes exactly zero
    centre, level = share @ (X - origin), share @ y
    Z = (X - origin - centre) * np.sqrt(share)[:, None]
    unit = np.linalg.norm(Z, axis=0)
    unit[unit == 0] = 1
    design = np.vstack([Z / unit, math.sqrt(ridge) * np.eye(len(unit))])
    target = np.r_[(y - level) * np.sqrt(share), np.zeros(len(unit))]
    coef = np.linalg.lstsq(design, target, rcond=None)[0] / unit
    return coef, level - (origin + centre) @ coef


def residuals(X, y, model):
    return y - X @ model[0] - model[1]


def pair_slopes(X, y):
    """Return the slope through each two rows of one column, NaN where they share their x."""
    x, y = floats(X)[:, 0], floats(y)
    if x.min() == x.max():
        raise ValueError("the column is constant")
    run = x[:, None] - x
    return (y[:, None] - y) / np.where(run == 0, np.nan, run)


def repeated_median(X, y):
    slope = np.median(np.nanmedian(pair_slopes(X, y), axis=1), keepdims=True)
    return slope, np.median(y - X @ slope)


def robust_slope(X, y, radius, label_radius=0.0):
    """Minimise mean (|y - w x| + radius |w| + label_radius)^2 by bisection on its derivative."""
    x, y = floats(X)[:, 0], floats(y)
    high = 2 * lengths(np.abs(y) + label_radius) / (lengths(x) or math.inf)
    low = -high
    for _ in range(90):
        w = (low + high) / 2
        miss = w * x - y
        worst = np.abs(miss) + radius * abs(w) + label_radius
        rising = worst @ (np.sign(miss) * x + radius * np.sign(w)) > 0
        low, high = (low, w) if rising else (w, high)
    return np.array([(low + high) / 2])


def midpoints(keys):
    """Return a cut in every gap between the distinct keys, and one beyond each end."""
    keys = np.unique(keys)
    margin = np.abs(keys).max() or 1.0
    return np.r_[keys[0] - margin, (keys[1:] + keys[:-1]) / 2, keys[-1] + margin]


def stump(X, y, radius=0.0, cuts=midpoints, costs=None):
    """Return the threshold rule on one column with the fewest robust errors among `cuts`."""
    found = []
    for sign in (1.0, -1.0):
        keys = sign * X[:, 0] - radius * y
        tried = cuts(keys)
        errors = (y * (keys - tried[:, None]) <= 0) @ weights_or_ones(X, costs)
        found.append((errors.min(), sign, tried[errors.argmin()]))
    _, sign, cut = min(found)
    return np.array([sign]), -cut


def _coef_and_intercept(model):
    """Read a model in any of the forms that the manual gives."""
    if hasattr(model, "coef"):
        model = model.coef, model.intercept
    return (model[0], model[1] or 0.0) if isinstance(model, tuple) else (model, 0.0)


def mean_distance(sample, model):
    return lengths(sample.X - _coef_and_intercept(model)[0]).mean()


def mean_absolute_residual(sample, model):
    return np.abs(residuals(sample.X, sample.y, _coef_and_intercept(model))).mean()
