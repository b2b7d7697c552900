"""The robust 0/1 loss lies between two functions of the plain error and the mass of a band."""

from collections.abc import Callable

import numpy as np

from robustcheck._losses.classification import class_labels
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import (
    Array,
    Bracket,
    Lift,
    dual,
    norms,
    precise,
    rounded,
    steepest,
)
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample, masses


def sandwich(sample: Sample, model: Model, ball: WInf, lift: Lift = rounded) -> Bracket:
    """Return max(err, band) and min(1, err + band), which bound the robust 0/1 loss.

    Here err = P[y (w.x + b) <= 0] and band = P[|w.x + b| <= d ||w||_q*]. A row is lost exactly
    when it is wrong or in the band, so the bounds hold for any law and neither can be improved.
    Ties are decided exactly. No code is shared with the robust loss, which this is meant to check.

    >>> sample = Sample([0.5, 2.0, 3.0, -4.0], [1, 1, 1, 1])
    >>> ends = sandwich(sample, Model(np.ones(1)), WInf(2))
    >>> float(ends.lower), float(ends.upper)
    (0.5, 0.75)

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Lemmas 5 and 7, in their tight form.
    """
    y, offset = class_labels(sample), model.intercept or 0.0

    def measure(X: Array, lift: Lift) -> tuple[Array, Array]:
        width = lift(ball.radius) * norms(lift(model.coef), dual(ball.norm))
        return lift(X) @ lift(model.coef) + lift(offset), width

    with np.errstate(over="ignore", invalid="ignore"):
        scores, width = measure(sample.X, rounded)
        size = np.abs(sample.X) @ np.abs(model.coef) + abs(offset) + width
        nearest_tie = np.minimum(np.abs(scores), np.abs(np.abs(scores) - width))
        near_tie = ~(nearest_tie > 4 * (sample.dim + 4) * np.spacing(size))
        wrong, inside = y * scores <= 0, np.abs(scores) <= width
    if near_tie.any():
        scores, width = measure(sample.X[near_tie], precise)
        wrong[near_tie], inside[near_tie] = y[near_tie] * scores <= 0, np.abs(scores) <= width
    weights = lift(masses(sample))
    error, band, total = (weights * wrong).sum(), (weights * inside).sum(), weights.sum()
    return Bracket(max(error, band) / total, min(total, error + band) / total)


def probed_sandwich(
    sample: Sample, predict: Callable[[Array], Array], ball: WInf, moved: Sample
) -> Bracket:
    """Return the same two ends for any classifier, from its predictions alone.

    The band holds the rows whose prediction is seen to change within `ball`: along an axis, at
    some corners, or at their place in `moved`. So the lower end is at most the robust loss, and
    the upper end at least the plain loss of `moved`.
    """
    X, rng = sample.X, np.random.default_rng(0)
    axes = np.eye(min(sample.dim, 16), sample.dim)
    ways = np.vstack([axes, steepest(rng.normal(size=(8, sample.dim)), ball.norm)])
    around = X + ball.radius * np.vstack([0 * X[0], ways, -ways])[:, None]
    seen = predict(np.vstack([*around, moved.X])).reshape(-1, sample.rows)
    wrong, inside = seen[0] != class_labels(sample), (seen != seen[0]).any(axis=0)
    error, band = (float(np.average(rows, weights=masses(sample))) for rows in (wrong, inside))
    return Bracket(max(error, band), min(1, error + band))
