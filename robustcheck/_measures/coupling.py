"""Proof that a corruption lies in its ball.

Attacks keep the order of the rows, so pairing row i with row i is a coupling. Checking it takes
one pass, where computing the distance would take a matching.
"""

import numpy as np

from robustcheck._measures.arithmetic import Array, norms, precise
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample, masses, points, with_points


def paired(clean: Sample, moved: Sample) -> bool:
    """Return whether the rows can be paired in order: the same shapes and the same weights."""
    same_shape = clean.X.shape == moved.X.shape and (clean.y is None) == (moved.y is None)
    return same_shape and np.array_equal(masses(clean), masses(moved))


def rows_beyond(clean: Sample, moved: Sample, ball: WInf) -> Array:
    """Return a mask of the rows that moved further than `ball` allows, decided exactly.

    A corruption lies within `ball` and then TV(e) if these rows weigh at most e.
    Pass `moves="features"` for class labels, which must travel with their points.
    """
    if clean.y is None or moved.y is None or ball.moves == "joint":
        return _beyond(points(clean), points(moved), ball.radius, ball.norm)
    label_radius = ball.radius if ball.moves == "separate" else 0.0
    mask: Array = _beyond(clean.X, moved.X, ball.radius, ball.norm)
    mask |= _beyond(clean.y[:, None], moved.y[:, None], label_radius, np.inf)
    return mask


def _beyond(start: Array, end: Array, radius: float, order: float) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        step = end - start
        # Knuth's two-sum: the rounding error of each subtraction, itself free of error.
        back = step - end
        error = (end - (step - back)) - (start + back)
        if order == np.inf:
            sizes, outward = np.abs(step), np.sign(error) * np.sign(step) > 0
            return ((sizes > radius) | (sizes == radius) & outward).any(axis=1)
        mask, doubtful = _compared(step, radius, order)
    doubtful &= error.any(axis=1) | (np.count_nonzero(step, axis=1) > 1)
    rows = np.flatnonzero(doubtful)
    if rows.size and order in (1, 2):
        # Where long doubles have more bits, they settle most rows without mpmath.
        mask[rows], doubtful = _compared(
            end[rows].astype(np.longdouble) - start[rows], radius, order
        )
        rows = rows[doubtful]
    if rows.size:
        mask[rows] = norms(precise(end[rows]) - precise(start[rows]), order) > radius
    return mask


def _compared(step: Array, radius: float, order: float) -> tuple[Array, Array]:
    """Return which rows are longer than `radius`, and for which of them rounding could matter."""
    lengths, grain = norms(step, order), np.spacing(step.dtype.type(radius))
    return ~(lengths <= radius), np.abs(lengths - radius) <= 4 * (step.shape[1] + 4) * grain


def pull_inside(clean: Sample, moved: Sample, ball: WInf) -> Sample:
    """Return `moved`, stepped back wherever rounding pushed a row out of `ball`."""
    start, end = points(clean), points(moved).copy()
    shrink = np.finfo(float).eps
    while (outside := rows_beyond(clean, moved, ball)).any():
        shorter = start[outside] + (end[outside] - start[outside]) * max(0.0, 1 - shrink)
        end[outside] = np.nextafter(shorter, start[outside])
        moved = with_points(clean, end)
        shrink *= 4
    return moved
