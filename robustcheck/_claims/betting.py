"""Sequential tests of "these independent terms, none below 0, have a mean of at most m".

A gambler who stakes a share s on each term z multiplies their wealth by 1 + s (z / m - 1). Under
the claim that wealth, averaged over a few stakes, is a supermartingale that starts at 1. By Ville's
inequality it ever reaches 1 / level with probability at most level, whenever the test is stopped.

References
----------
Waudby-Smith and Ramdas (2024), Estimating means of bounded random variables by betting.
"""

import math

import numpy as np

from robustcheck._measures.arithmetic import Array

_STAKES = (0.03, 0.08, 0.2, 0.5, 0.95)


def refutes_mean(terms: Array, most: float, level: float) -> bool:
    """Return whether the terms show, at this level, that their mean exceeds `most`."""
    logs = np.log1p(np.outer(_STAKES, np.asarray(terms) / most - 1)).sum(axis=1)
    return bool(np.logaddexp.reduce(logs) >= math.log(len(_STAKES) / level))


def mean_above(terms: Array, level: float) -> float:
    """Return a lower confidence bound on the mean: the largest one that the terms refute."""
    low, high = 0.0, float(np.mean(terms))
    for _ in range(60 if high > 1e-200 else 0):
        middle = (low * high) ** 0.5 if low else high / 1024
        low, high = (middle, high) if refutes_mean(terms, middle, level) else (low, middle)
    return low


def refutes_median(above: int, rest: int, level: float) -> bool:
    """Return whether so many draws above a value show that the median lies above it."""
    return refutes_mean(np.repeat([1.0, 0.0], [above, rest]), 0.5, level)


def median_above(draws: Array, level: float) -> Array:
    """Return a lower confidence bound on the median of each column, or -inf from too few rows."""
    rows = len(draws)
    needed = next((n for n in range(rows // 2, rows + 1) if refutes_median(n, rows - n, level)), 0)
    return np.sort(draws, axis=0)[-needed] if needed else np.full(draws.shape[1], -np.inf)
