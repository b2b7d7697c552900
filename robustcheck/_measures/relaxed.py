"""The relaxed transport distance: W1, tested on linear functions and hinges only.

It stands to W1 as the halfspace distance does to total variation. It still controls means and
second moments, and a sample approaches its law at a rate that does not worsen with the dimension.
The choice of hinges, and the constants in the rate, are this project's own.
"""

import math

import numpy as np

from robustcheck._arguments import integer, number
from robustcheck._measures.arithmetic import Array, Bracket, norms, rounded
from robustcheck._measures.sample import Sample
from robustcheck._measures.variation import difference
from robustcheck._measures.wasserstein import wasserstein


def relaxed_wasserstein(p: Sample, q: Sample) -> Bracket:
    """Bound the largest |E_p u - E_q u| over u(x) = <v, x> and max(0, <v, x> - b), ||v|| <= 1.

    Labels count as a last column. In one column the ends are equal. Otherwise the lower end is the
    best hinge that a search finds and the upper end is W1, with the size limit of `wasserstein`.

    >>> relaxed_wasserstein(Sample([-1, 1]), Sample([0]))
    Bracket(lower=0.5, upper=0.5)
    """
    table, signed, total = difference(p, q)
    if not len(table):
        return Bracket(0.0, 0.0)
    dim = table.shape[1]
    rows = table / 4 - np.median(table / 4, axis=0)
    if dim == 1:
        value = 4 * max(_best_hinge(side * rows[:, 0], signed, total)[0] for side in (1, -1))
        return Bracket(value, value)
    upper = wasserstein(p, q)
    shares = rounded(signed / total)
    far = rows[np.argsort(np.abs(shares) * norms(rows, 2))[-4:]]
    starts = np.vstack([shares @ rows, far, np.random.default_rng(0).normal(size=(8, dim))])
    lower = max(_climb(rows, signed, total, start) for start in np.vstack([starts, -starts]))
    return Bracket(min(4 * lower, upper), upper)


def relaxed_rate(rows: int, *, trace: float, third_moment: float) -> float:
    """Bound the expected relaxed distance from a law to `rows` draws from it.

    It is 5 sqrt(trace / n) + (4 third_moment / n)^(1/3), where `trace` is that of the covariance
    and `third_moment` bounds E|<v, X - mu>|^3 for every unit v.

    >>> round(relaxed_rate(4000, trace=10, third_moment=1), 2)
    0.35
    """
    n = integer("rows", rows, at_least=1)
    near = 5 * math.sqrt(number("trace", trace, at_least=0) / n)
    return near + math.cbrt(4 * (number("third_moment", third_moment, at_least=0) / n))


def _best_hinge(heights: Array, signed: Array, total: int) -> tuple[float, Array]:
    """Return the largest gap for a hinge that rises with `heights`, and the points down to it.

    The gap is piecewise linear in b, so it peaks at a point. At the lowest, the hinge is linear.
    """
    order = np.argsort(-heights)
    gaps = np.abs(
        np.cumsum(rounded(np.cumsum(signed[order])[:-1] / total) * -np.diff(heights[order]))
    )
    return float(gaps.max()), order[: gaps.argmax() + 2]


def _climb(rows: Array, signed: Array, total: int, step: Array) -> float:
    """Turn towards the gradient of the gap, halving any step that overshoots a kink."""
    best, direction = 0.0, np.zeros_like(step)
    for _ in range(24):
        length = norms(direction + step, 2)
        if not length:
            break
        trial = (direction + step) / length
        gap, active = _best_hinge(rows @ trial, signed, total)
        if gap > best:
            gradient = rounded(signed[active] / total) @ (rows[active] - rows[active[-1]])
            best, direction = gap, trial
            step = gradient * np.sign(gradient @ trial) / (norms(gradient, 2) or 1) - trial
        else:
            step = step / 2
    return best
