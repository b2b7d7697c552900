"""Robust-ERM among stumps, and among all classifiers."""

import math

from numpy.typing import ArrayLike

from robustcheck._arguments import attack_norm
from robustcheck._classifiers.models import Classifier
from robustcheck._classifiers.optima import best_of_all, best_stump
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample


def robust_stump(
    X: ArrayLike, y: ArrayLike, *, radius: float, sample_weight: ArrayLike | None = None
) -> Classifier:
    """Return the stump with the fewest errors when each row moves by `radius`, in any norm.

    A stump compares one column with a threshold, or is constant. Labels are -1 and +1. The result
    has `predict`, and goes in `robust_radius` and `robust_loss`. It takes one sort of each column.

    >>> stump = robust_stump([0.0, 4.0, 4.5, 5.0, 9.0], [-1, -1, 1, 1, 1], radius=1.0)
    >>> stump.predict([[2.0], [3.0]])
    array([-1,  1])
    """
    return best_stump(Sample(X, y, weights=sample_weight), WInf(radius)).model


def adversarial_pruning(
    X: ArrayLike,
    y: ArrayLike,
    *,
    radius: float,
    norm: float = math.inf,
    sample_weight: ArrayLike | None = None,
) -> Classifier:
    """Return a classifier with the fewest errors of all when each row moves by `radius`.

    It drops the lightest set of rows that leaves opposite labels over 2 `radius` apart, and
    predicts by the nearest row left, in `norm`. Labels are -1 and +1. The result has `predict`,
    and goes in `robust_radius` and `robust_loss`. Time grows with the pairs of opposite rows.
    Weights count to 2^-29 of their total, so whole numbers with a smaller sum than 2^30 are exact.

    >>> pruned = adversarial_pruning([0.0, 0.2, 0.4, 5.0], [-1, 1, -1, 1], radius=1.0)
    >>> pruned.predict([[0.2], [4.0]])
    array([-1,  1])

    References
    ----------
    Yang, Rashtchian, Wang and Chaudhuri (2020), Robustness for non-parametric classification.
    """
    ball = WInf(radius, norm=attack_norm("norm", norm))
    return best_of_all(Sample(X, y, weights=sample_weight), ball).model
