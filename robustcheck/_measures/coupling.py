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
        lengths = norms(step, order)
        # Knuth's two-sum: the rounding error of each subtraction, itself free of error.
        back = step - end
        exact_step = ((end - (step - back)) - (start + back) == 0).all(axis=1)
        close = np.abs(lengths - radius) <= 4 * (step.shape[1] + 4) * np.spacing(radius)
    mask: Array = ~(lengths <= radius)
    settled = exact_step & ((order == np.inf) | (np.count_nonzero(step, axis=1) <= 1))
    doubtful = close & ~settled
    if doubtful.any():
        mask[doubtful] = norms(precise(end[doubtful]) - precise(start[doubtful]), order) > radius
    return mask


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
