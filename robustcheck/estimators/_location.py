"""The trimmed mean and two medians. Below, e is the fraction of the rows that were replaced."""

import numpy as np
from numpy.typing import ArrayLike

from robustcheck._arguments import integer
from robustcheck._bounds.modulus import require_minority
from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.limits import require_thin
from robustcheck._measures.sample import Sample

_NEWTON_STEPS = 200  # a handful is usual


def with_headroom(X: ArrayLike) -> tuple[Array, float]:
    """Return the rows of `X` in units in which their sums cannot overflow, and that unit."""
    table = Sample(X).X
    return (table, 1.0) if np.abs(table).max() < 2.0**960 else (table / 2.0**64, 2.0**64)


def minority(outliers: int, rows: int) -> int:
    """Return `outliers` if it is a count below half of the rows, or raise."""
    count = integer("outliers", outliers)
    require_minority(count, rows)
    return count


def trimmed_mean(X: ArrayLike, *, outliers: int) -> Array:
    """Return the mean of each column without its `outliers` least and `outliers` largest values.

    In each column the error is at most the clean resilience at 2e, which no estimator improves.

    >>> trimmed_mean([1, 2, 3, 4, 1000], outliers=1)
    array([3.])
    """
    table, unit = with_headroom(X)
    cut = minority(outliers, len(table))
    kept = np.sort(table, axis=0)[cut : len(table) - cut]
    centre = kept[len(kept) // 2]  # summing differences keeps the digits under a large offset
    location: Array = (centre + (kept - centre).mean(axis=0)) * unit
    return location


def median(X: ArrayLike) -> Array:
    """Return the median of each column.

    In each column the error is at most the clean resilience at 1/2 + e.

    >>> median([[1, 10], [2, 30], [1000, 20]])
    array([ 2., 20.])
    """
    table = Sample(X).X
    return trimmed_mean(table, outliers=(len(table) - 1) // 2)


def geometric_median(X: ArrayLike) -> Array:
    """Return the point with the least sum of Euclidean distances to the rows.

    The squared error is at most tr(Sigma) (1 + 2e) / (1 - 2e). Newton's method finds the point.
    The sum has a kink at each row, so the nearest row is tried at every step, and a row that is
    the answer is returned exactly.

    >>> geometric_median([[0, 0], [1, 0.1], [-1000, 0.1]])
    array([0., 0.])
    """
    rows, unit = with_headroom(X)
    require_thin(rows.shape, of="X")
    # The point is held as the nearest row plus a shift, so that an offset costs it no digits.
    anchor, shift = median(rows), np.zeros(rows.shape[1])
    for _ in range(_NEWTON_STEPS):
        offsets = rows - anchor - shift
        lengths, bearings = _polar(offsets)
        nearest = lengths.argmin()
        anchor, shift = rows[nearest], -offsets[nearest]
        if lengths[nearest] > 0 and _gain(lengths, bearings @ bearings[nearest], lengths.min()) > 0:
            shift = np.zeros_like(shift)
            lengths, bearings = _polar(rows - anchor)
        step = _descent(lengths, bearings)
        shift = shift + step
        if np.abs(step).max() <= 4 * np.spacing(np.abs(shift).max()):
            break
    location: Array = (anchor + shift) * unit
    return location


def _polar(offsets: Array) -> tuple[Array, Array]:
    """Return the length and the unit vector of each row. A zero row stays zero."""
    with np.errstate(over="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    unsafe = (lengths < 1e-140) | (lengths > 1e140)
    lengths[unsafe] = norms(offsets[unsafe], 2)
    return lengths, offsets / np.where(lengths > 0, lengths, 1)[:, None]


def _gain(lengths: Array, cosines: Array, distance: float) -> float:
    """Return how much the sum of distances falls on going `distance` along a line.

    Each term is a difference of squares over a sum, so that far rows cannot drown near ones.
    """
    along = lengths * cosines
    after = np.hypot(along - distance, lengths * np.sqrt(np.maximum(1 - cosines**2, 0)))
    return float(distance * ((2 * along - distance) / (lengths + after)).sum())


def _descent(lengths: Array, bearings: Array) -> Array:
    """Return a step that lowers the sum of distances, or zero at its minimum."""
    pull, apart = bearings.sum(axis=0), lengths > 0
    excess = np.linalg.norm(pull) - np.count_nonzero(~apart)  # the least subgradient's norm
    if excess <= 1e-14 * len(lengths):
        return np.zeros(len(pull))
    closest = lengths[apart].min()
    curvatures = closest / lengths[apart]
    if apart.all():
        scaled = bearings * np.sqrt(curvatures)[:, None]
        # The small ridge keeps the Hessian invertible when the rows are collinear.
        newton = _solve(curvatures.sum() * (1 + 1e-13), scaled, pull)
        direction, size = newton / np.linalg.norm(newton), np.linalg.norm(newton)
    else:
        direction, size = pull / np.linalg.norm(pull), excess / curvatures.sum()
    cosines = bearings @ direction
    distance = min(float(size) * float(closest), lengths.max())
    if distance == 0:  # below the least float
        return np.zeros(len(pull))
    best = _gain(lengths, cosines, distance)
    for factor in (0.5, 2.0):
        while distance * factor > 0 and (gain := _gain(lengths, cosines, distance * factor)) > best:
            distance, best = distance * factor, gain
    step: Array = direction * distance
    return step


def _solve(diagonal: float, S: Array, b: Array) -> Array:
    """Solve (diagonal I - S'S) x = b. If S is wide, Woodbury's identity gives a smaller system."""
    rows, dim = S.shape
    if dim <= rows:
        return np.linalg.solve(diagonal * np.eye(dim) - S.T @ S, b)
    return (b + np.linalg.solve(diagonal * np.eye(rows) - S @ S.T, S @ b) @ S) / diagonal
