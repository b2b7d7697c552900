"""Robust-ERM for each task, as plain fit functions."""

import math

from numpy.typing import ArrayLike

from robustcheck._losses.robust import robust_erm
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample


def robust_erm_mean(
    X: ArrayLike, *, radius: float, norm: float = math.inf, sample_weight: ArrayLike | None = None
) -> Array:
    """Return the location with the least mean squared distance when each row moves by `radius`.

    >>> robust_erm_mean([0.0, 0.0, 0.0, 8.0], radius=1.0)
    array([1.5])

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), equation 12.
    """
    return robust_erm(Sample(X, weights=sample_weight), WInf(radius, norm=norm), task="mean").coef


def robust_erm_regression(
    X: ArrayLike,
    y: ArrayLike,
    *,
    radius: float,
    norm: float = math.inf,
    moves: str = "joint",
    intercept: bool = False,
    sample_weight: ArrayLike | None = None,
) -> Array | tuple[Array, float]:
    """Return the regression with the least mean squared error when each row moves by `radius`.

    The result is `coef`, or `(coef, intercept)` if `intercept` is true. `moves` is as in `WInf`.

    >>> robust_erm_regression([1.0, 2.0], [2.0, 4.0], radius=0.1).round(6)
    array([2.])

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), equation 11.
    """
    sample, ball = Sample(X, y, weights=sample_weight), WInf(radius, norm=norm, moves=moves)
    best = robust_erm(sample, ball, task="regression", intercept=intercept)
    return (best.coef, best.intercept) if intercept else best.coef


def robust_erm_classifier(
    X: ArrayLike,
    y: ArrayLike,
    *,
    radius: float,
    norm: float = math.inf,
    intercept: bool = False,
    sample_weight: ArrayLike | None = None,
) -> Array | tuple[Array, float]:
    """Return the linear classifier with the fewest errors when each row moves by `radius`.

    Labels are -1 and +1. The result is `coef`, or `(coef, intercept)` if `intercept` is true.
    The problem is NP-hard, so beyond a few dozen noisy rows this is the best classifier found in
    a fixed number of steps; `robust_erm` tells how far from optimal it can be.

    >>> robust_erm_classifier([-2.0, 0.1, 2.0], [-1, -1, 1], radius=0.5).round(6)
    array([0.5])

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Claims 3 and 6.
    """
    sample, ball = Sample(X, y, weights=sample_weight), WInf(radius, norm=norm)
    best = robust_erm(sample, ball, task="classification", intercept=intercept)
    return (best.coef, best.intercept) if intercept else best.coef
