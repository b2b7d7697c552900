"""Coordinates in which a sample's second moments are the identity, with a bound on their error.

Floats propose the change of coordinates. With `lift=precise` it is then applied exactly, so no
digit is lost to cancellation, and what it misses is measured.
"""

from dataclasses import dataclass

import numpy as np

from robustcheck._measures.arithmetic import Array, Lift, rounded
from robustcheck._measures.integers import integers
from robustcheck._measures.sample import Sample, masses

_MAX_CONDITION = 1e12  # of the scaled columns; beyond it they count as dependent


@dataclass(frozen=True, eq=False)
class Whitened:
    """The rows of positive weight as (x - origin) @ transform.

    With an intercept, x starts with a 1. The first coordinate is then constant, and the others
    have mean 0. A root moment or norm taken in these coordinates is within a factor of 1 +- `blur`
    of its true value, and a mean or second moment is within `blur` of its own.
    """

    origin: Array
    transform: Array
    rows: Array
    weights: Array
    blur: float


def design(clean: Sample, *, intercept: bool) -> Array:
    """Return the rows of positive weight, after a column of ones if there is an intercept."""
    return np.column_stack([np.ones((clean.rows, int(intercept))), clean.X])[masses(clean) > 0]


def whiten(clean: Sample, lift: Lift, *, intercept: bool) -> Whitened | None:
    """Return whitened coordinates for `clean.X`, or None if its columns are dependent."""
    table, weights = design(clean, intercept=intercept), clean.weights[masses(clean) > 0]
    count, dim = table.shape
    origin = np.append(0.0, weights @ table[:, 1:]) if intercept else np.zeros(dim)
    halves = (table / 2 - origin / 2) * np.sqrt(weights)[:, None]  # no difference overflows
    scales = np.abs(halves).max(axis=0)
    if count < dim or scales.min() < 1e-290:
        return None
    triangle = np.linalg.qr(halves / scales, mode="r")
    values = np.linalg.svd(triangle, compute_uv=False)
    if values[-1] * _MAX_CONDITION < values[0]:
        return None
    transform = np.triu(np.linalg.inv(triangle)) / 2 / scales[:, None]
    rows = rounded(product(lift, table, transform, origin=origin))
    defect = np.linalg.norm((rows.T * weights) @ rows - np.eye(dim))
    # A sum of n products errs by at most n roundings of the sum of their sizes.
    rounding = (count + dim + 8) * dim * np.finfo(float).eps
    blur = 4 * float(defect + rounding)
    return Whitened(origin, transform, rows, weights, blur) if blur < 0.1 else None


def product(lift: Lift, table: Array, *factors: Array, origin: Array | float = 0.0) -> Array:
    """Return (table - origin) @ factors[0] @ ..., lifted. It is exact with `lift=precise`.

    In floats, what overflows is infinite.
    """
    if lift is rounded:
        with np.errstate(over="ignore", invalid="ignore"):
            result = table - origin
            for factor in factors:
                result = result @ factor
        return np.where(np.isfinite(result), result, np.inf)
    whole, exponent = integers(np.vstack([table, np.broadcast_to(origin, table.shape[1])]))
    whole = whole[:-1] - whole[-1]
    for digits, shift in map(integers, factors):
        whole, exponent = whole @ digits, exponent + shift
    lifted: Array = lift(whole) * lift(2) ** exponent
    return lifted
