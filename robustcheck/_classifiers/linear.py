"""Radii of linear models, in closed form."""

import math

import numpy as np

from robustcheck._classifiers.models import Network
from robustcheck._measures.arithmetic import Array, norms


def shortest_rise(slopes: Array, rise: Array, below: Array, above: Array, norm: float) -> Array:
    """Return for each row the shortest d with slopes . d >= rise and -below <= d <= above.

    It is infinite where there is none. In norm 1 the steepest columns move first. Otherwise all
    move together, at speeds 1 or |slope|, and each stops at its limit.
    """
    largest = np.abs(slopes).max(axis=1, keepdims=True)
    largest[largest == 0] = 1
    steep, rise = np.abs(slopes) / largest, np.maximum(rise, 0)[:, None] / largest
    room = np.where(steep > 0, np.where(slopes > 0, above, below), 0)
    speed = steep if norm == 2 else np.ones_like(steep)
    with np.errstate(divide="ignore", invalid="ignore"):
        order = np.argsort(-steep if norm == 1 else np.where(steep > 0, room / speed, 0), axis=1)
        steep, room, speed = (np.take_along_axis(each, order, 1) for each in (steep, room, speed))
        gained = np.cumsum(steep * room, axis=1)
        left = rise - np.column_stack([np.zeros(len(rise)), gained[:, :-1]])
        if norm == 1:
            steps = np.where(left > 0, np.minimum(left / steep, room), 0)
        else:
            # The rise is concave in time, so it is the least of the lines that extend its pieces.
            rates = np.cumsum((steep * speed)[:, ::-1], axis=1)[:, ::-1]
            time = np.where(rates > 0, left / rates, 0).max(axis=1, keepdims=True)
            steps = np.minimum(time * speed, room)
    moves = np.empty_like(steps)
    np.put_along_axis(moves, order, steps, 1)
    return np.where(gained[:, -1:] >= rise, np.sign(slopes) * moves, math.inf)


def linear_radii(
    model: Network, X: Array, labels: Array, norm: float, low: Array, high: Array
) -> tuple[Array, Array]:
    """Return lower bounds, and points a rounding error past the boundary, or NaN for none."""
    ((W, _),) = model.layers
    scores, rounding = model.scores(X), model.rounding(X)
    lower, upper = np.full((2, len(X)), math.inf)
    witnesses = np.full(X.shape, math.nan)
    for rival in range(len(W)):
        slopes, gaps = W[rival] - W[labels], scores[np.arange(len(X)), labels] - scores[:, rival]
        flat = ~slopes.any(axis=1)

        def reach(rise: Array, slopes: Array = slopes, flat: Array = flat) -> tuple[Array, Array]:
            moves = shortest_rise(slopes, rise, X - low, high - X, norm)
            found = np.isfinite(moves).all(axis=1) & ~flat
            moves[~found] = 0
            return np.clip(X + moves, low, high), np.where(found, norms(moves, norm), math.inf)

        edge, _ = reach(gaps)
        margin = np.maximum(rounding, model.rounding(edge))
        lower = np.minimum(lower, reach(gaps - margin)[1])
        points, lengths = reach(gaps + 2 * margin)
        # The box may end on the boundary, where the tie decides.
        tied = np.isinf(lengths) & (model.scores(edge).argmax(axis=1) != labels)
        points[tied], lengths[tied] = edge[tied], norms(edge - X, norm)[tied]
        witnesses[lengths < upper] = points[lengths < upper]
        upper = np.minimum(upper, lengths)
    return lower, witnesses
