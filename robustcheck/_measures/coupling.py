"""Proof that a corruption lies in its ball.

Attacks keep the order of the rows, so pairing row i with row i is a coupling. Checking it takes
one pass, where computing the distance would take a matching.
"""

from collections.abc import Callable

import numpy as np

from robustcheck._measures.arithmetic import Array, norms, precise
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample, masses, points, with_points

_BLOCK = 2**14  # entries, so that the temporaries stay in the cache


def paired(clean: Sample, moved: Sample) -> bool:
    """Return whether the rows can be paired in order: the same shapes and the same weights."""
    same_shape = clean.X.shape == moved.X.shape and (clean.y is None) == (moved.y is None)
    return same_shape and np.array_equal(masses(clean), masses(moved))


def rows_beyond(clean: Sample, moved: Sample, ball: WInf) -> Array:
    """Return a mask of the rows that moved further than `ball` allows, decided exactly.

    A corruption lies within `ball` and then TV(e) if these rows weigh at most e.
    Pass `moves="features"` for class labels, which must travel with their points.
    """
    return _outside(points(clean), points(moved), clean.dim, ball, exact=True)


def _outside(start: Array, end: Array, dim: int, ball: WInf, *, exact: bool) -> Array:
    """Do the same for points with `dim` features. Unless `exact`, a close call counts as beyond."""
    if start.shape[1] == dim or ball.moves == "joint":
        return _beyond(start, end, ball.radius, ball.norm, exact)
    label_radius = ball.radius if ball.moves == "separate" else 0.0
    mask: Array = _beyond(start[:, :dim], end[:, :dim], ball.radius, ball.norm, exact)
    mask |= _beyond(start[:, dim:], end[:, dim:], label_radius, np.inf, exact)
    return mask


def _beyond(start: Array, end: Array, radius: float, order: float, exact: bool) -> Array:
    if radius == 0:
        changed: Array = (start != end).any(axis=1)
        return changed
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
    if not exact:
        return mask | doubtful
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
    # In other norms a close call takes mpmath a millisecond, and stepping back costs a few ulps.
    exact = ball.norm in (1, 2, np.inf)
    rows = np.flatnonzero(_outside(start, end, clean.dim, ball, exact=exact))
    if not rows.size:
        return moved
    shrink = np.finfo(float).eps
    while rows.size:
        origin = start[rows]
        shorter = np.nextafter(origin + (end[rows] - origin) * max(0.0, 1 - shrink), origin)
        end[rows] = shorter
        rows = rows[_outside(origin, shorter, clean.dim, ball, exact=exact)]
        shrink *= 4
    return with_points(clean, end)


def move_rows(clean: Sample, move: Callable[[Sample], Sample], ball: WInf) -> Sample:
    """Return `move(clean)`, pulled inside `ball`, for a `move` that treats each row on its own.

    It goes a block at a time, so that only the result is as large as the data.
    """
    step = max(1, _BLOCK // clean.dim)
    if clean.rows <= step:
        return pull_inside(clean, move(clean), ball)
    table = np.empty((clean.rows, clean.dim + (clean.y is not None)))
    for first in range(0, clean.rows, step):
        rows = slice(first, first + step)
        block = Sample(clean.X[rows], None if clean.y is None else clean.y[rows])
        table[rows] = points(pull_inside(block, move(block), ball))
    return with_points(clean, table)
