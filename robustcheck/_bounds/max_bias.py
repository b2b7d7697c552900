"""The most that outliers can move a median or a trimmed mean, at the normal law and on a sample.

Outliers are "added" if the law is (1 - e) N + e anything, and "replaced" if it is within total
variation e of N. Replacing rows is the second model. Q is the normal quantile function.
"""

import math
from fractions import Fraction
from statistics import NormalDist

import numpy as np

from robustcheck._arguments import InvalidArgument, integer, one_of, share
from robustcheck._measures.arithmetic import Array, Lift, rounded
from robustcheck._measures.sample import Sample, masses, require_sample


def median_max_bias(fraction: float | Fraction, *, model: str = "replaced") -> float:
    """Return the largest |median| at N(0, 1): Q(1/2 + e), or Q(1 / (2 (1 - e))) if added.

    No estimator has a smaller worst case over the normal laws.

    >>> round(median_max_bias(0.1), 4), round(median_max_bias(0.1, model="added"), 4)
    (0.2533, 0.1397)
    """
    e = share("fraction", fraction, below=1)
    return _quantile(1 / (2 * (1 - e)) if _added(model) else Fraction(1, 2) + e)


def trimmed_max_bias(
    fraction: float | Fraction, *, trim: float | Fraction, model: str = "replaced"
) -> float:
    """Return the largest |mean| at N(0, 1), after the share `trim` is cut from each end.

    With a = `trim` and J(u, v) the integral of Q from u to v, over 1 - 2a, it is
    J(a + e, 1 - a + e), or (1 - e) J(a / (1 - e), (1 - a) / (1 - e)) if added. It is infinite
    for e above a.

    >>> round(trimmed_max_bias(0.1, trim=0.25), 4)
    0.2745
    """
    e, a = share("fraction", fraction, below=1), share("trim", trim, below=0.5)
    if _added(model):
        weight, ends = 1 - e, (a / (1 - e), (1 - a) / (1 - e))
    else:
        weight, ends = Fraction(1), (a + e, 1 - a + e)
    start, stop = (NormalDist().pdf(_quantile(end)) for end in ends)
    return math.inf if e > a else (start - stop) * float(weight / (1 - 2 * a))


def tukey_max_bias(fraction: float | Fraction, *, model: str = "replaced") -> float:
    """Bound the norm of the Tukey median at N(0, I), in two or more dimensions.

    The bound is Q(1/2 + 2e), or Q((1 + e) / (2 (1 - e))) if added. It is infinite from e = 1/4,
    or from 1/3 if added.

    >>> round(tukey_max_bias(0.1, model="added"), 4)
    0.2822
    """
    e = share("fraction", fraction, below=1)
    return _quantile((1 + e) / (2 * (1 - e)) if _added(model) else Fraction(1, 2) + 2 * e)


def trimmed_envelope(
    clean: Sample, *, cut: int, outliers: int, lift: Lift = rounded
) -> tuple[Array, Array]:
    """Return the least and largest trimmed mean of each column once `outliers` rows are replaced.

    `cut` rows go from each end, and (rows - 1) // 2 gives the median. Replacing k rows shifts each
    order statistic by at most k places, and sending them all to one side does just that.

    >>> trimmed_envelope(Sample([0, 1, 2, 3, 4, 5, 20]), cut=1, outliers=1)
    (array([2.]), array([6.8]))
    """
    rows = require_sample("clean", clean).rows
    count, cut = integer("outliers", outliers), integer("cut", cut)
    if not count <= cut < rows / 2:
        raise InvalidArgument(
            f"cut={cut} must be at least outliers={count}, or the trimmed mean is unbounded, "
            f"and fewer than half of the {rows} rows."
        )
    if np.ptp(masses(clean)):
        raise InvalidArgument("clean has unequal weights, but rows are counted; repeat the rows.")
    ordered, kept = lift(np.sort(clean.X, axis=0)), rows - 2 * cut
    lowest, highest = (ordered[start : start + kept] for start in (cut - count, cut + count))
    return lowest.sum(axis=0) / kept, highest.sum(axis=0) / kept


def trimmed_worst_error(clean: Sample, *, cut: int, outliers: int, lift: Lift = rounded) -> Array:
    """Return for each column how far `trimmed_envelope` reaches from the clean mean.

    >>> trimmed_worst_error(Sample([0, 1, 2, 3, 4, 5, 20]), cut=1, outliers=1)
    array([3.])
    """
    lowest, highest = trimmed_envelope(clean, cut=cut, outliers=outliers, lift=lift)
    mean = lift(clean.X).sum(axis=0) / clean.rows
    error: Array = np.maximum(highest - mean, mean - lowest)
    return error


def _added(model: str) -> bool:
    return one_of("model", model, ("replaced", "added")) == "added"


def _quantile(level: Fraction) -> float:
    tail = float(min(level, 1 - level))
    size = -NormalDist().inv_cdf(tail) if tail > 0 else math.inf
    return math.copysign(size, level - Fraction(1, 2))
