"""The spectral filter: a mean whose error does not grow with the number of columns."""

import math

import numpy as np
from numpy.typing import ArrayLike

from robustcheck._arguments import number
from robustcheck._bounds.spectral import top_direction
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.limits import require_thin
from robustcheck.estimators._location import median, minority, with_headroom


def spectral_filter(X: ArrayLike, *, outliers: int, sigma: float | None = None) -> Array:
    """Return a weighted mean, after wearing down the rows that stretch the covariance.

    Each round scores every row by its squared distance from the weighted mean along the top
    eigenvector, and multiplies its weight by 1 - score / largest score. Rounds go on until twice
    the weight of `outliers` rows is gone, and the one with the least top eigenvalue gives the mean.

    With e = outliers / rows, the error is at most `filter_constant(e)` sigma sqrt(e), where sigma^2
    is the top eigenvalue of the clean covariance. Passing an upper bound on it as `sigma` stops
    the filter at an eigenvalue of 2 sigma^2 / (1 - 2e), which gives a smaller constant.

    >>> spectral_filter([[0, 1], [0, -1], [1, 0], [-1, 0], [1e9, 1e9]], outliers=1).round(6) + 0
    array([0., 0.])
    """
    table, unit = with_headroom(X)
    require_thin(table.shape, of="X")
    total = len(table)
    least_weight = total - 2 * minority(outliers, total)
    enough = 0.0 if sigma is None else number("sigma", sigma, at_least=0) / unit
    enough *= math.sqrt(2 * total / least_weight)
    # While the filter has work left, sigma is below the spread. Clean rows lie within sigma sqrt(n)
    # of their mean, and that within 2 spreads sqrt(2e / (1 - 2e)) of the weighted one. Dropping
    # what lies beyond keeps the proof, and saves a round for each far outlier.
    reach = math.sqrt(total) + 2 * math.sqrt(total / least_weight - 1)
    origin = median(table)
    rows, weights = table - origin, np.ones(total)
    best, least_spread = origin, math.inf
    while weights.sum() >= least_weight * (1 - 1e-12):
        shares = weights / weights.sum()
        mean = shares @ rows
        spread, scores, distances = _top_component(rows - mean, shares)
        if spread < least_spread:
            best, least_spread = origin + mean, spread
        if spread <= enough:
            break
        weights = weights * (1 - scores / scores.max())
        kept = (weights > 0) & (distances <= reach * spread)
        rows, weights = rows[kept], weights[kept]
    return best * unit


def filter_constant(fraction: float, *, known_sigma: bool = False) -> float:
    """Return the c for which `spectral_filter` errs by at most c sigma sqrt(e), at e = `fraction`.

    With B = sqrt(2e / (1 - 2e)) min(1 + 1 / sqrt(1 - e), sqrt((3 - 2e) / (1 - 2e))), it is
    (B + 2 sqrt(e) / (1 - 2e)) / sqrt(e), or B / sqrt(e) if the filter is given sigma.

    >>> round(filter_constant(0.1), 3), round(filter_constant(0.1, known_sigma=True), 3)
    (5.458, 2.958)
    """
    e = number("fraction", fraction, at_least=0, below=0.5, hint="for 10% pass 0.1")
    kept = 1 - 2 * e
    stopped = math.sqrt(2 / kept) * min(1 + 1 / math.sqrt(1 - e), math.sqrt((2 + kept) / kept))
    return stopped if known_sigma else stopped + 2 / kept


def _top_component(centred: Array, shares: Array) -> tuple[float, Array, Array]:
    """Return the top standard deviation, the rescaled squares along it, and the rows' norms."""
    # Rescaled in every round, since the squares of far and near rows share no float range.
    scale = max(centred.max(), -centred.min())
    if scale == 0:
        return 0.0, np.zeros(len(centred)), np.zeros(len(centred))
    centred = centred / scale
    squares = (centred @ top_direction(centred, shares)) ** 2
    distances = scale * np.sqrt(np.einsum("ij,ij->i", centred, centred))
    return scale * math.sqrt(shares @ squares), squares, distances
