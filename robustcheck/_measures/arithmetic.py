"""Two arithmetics for one set of formulas: float64 to search, and mpmath to confirm.

A formula takes a `lift`, passes each input through it, and from then on uses only operations
that NumPy defines on both float arrays and arrays of mpmath numbers.
"""

import functools
import math
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Number: TypeAlias = Any  # a float or an mpmath number
Lift: TypeAlias = Callable[[Any], Any]

# A product of two float64 values spans at most 4,196 bits, so sums of products are exact.
_BITS = 4400
_LARGE = 2**17  # cells
_spreads: dict[int, float] = {}
GRID = 2.0**-16


@dataclass(frozen=True)
class Bracket:
    """Bounds on a number. They are equal where the method is exact."""

    lower: float
    upper: float


@functools.cache
def _context() -> Any:
    import mpmath

    context = mpmath.MPContext()  # our own, so the user's mpmath precision stays as it is
    context.prec = _BITS
    return context


def rounded(values: Any) -> Any:
    """Lift a number or an array to float64."""
    return np.asarray(values, dtype=np.float64)[()]


def precise(values: Any) -> Any:
    """Lift a number or an array to mpmath, where sums and products of floats are exact."""
    mpf = _context().mpf

    def convert(value: Any) -> Any:
        if isinstance(value, Fraction):
            return mpf(value.numerator) / value.denominator
        return mpf(value)

    return np.frompyfunc(convert, 1, 1)(np.asarray(values))


def dual(order: float) -> float:
    """Return the order of the dual norm: 1/q + 1/q* = 1."""
    if order == 1:
        return math.inf
    return 1.0 if order == math.inf else order / (order - 1)


def norms(vectors: Array, order: float) -> Any:
    """Return the l_q norm along the last axis, with no overflow or underflow on the way."""
    sizes = np.abs(vectors)
    if order == 1:
        return sizes.sum(axis=-1)
    largest = sizes.max(axis=-1, keepdims=True)
    if order == math.inf:
        return largest[..., 0][()]
    if sizes.dtype == object:
        power = 2 if order == 2 else precise(order)
        return (sizes**power).sum(axis=-1) ** (1 / precise(order))
    relative = sizes / np.where(largest > 0, largest, 1)
    return largest[..., 0] * (relative**order).sum(axis=-1) ** (1 / order)


def steepest(vectors: Array, order: float) -> Array:
    """Return for each v along the last axis a z with ||z||_q = 1 and z.v = ||v||_q*."""
    signs = np.where(vectors < 0, -1.0, 1.0)
    if order == math.inf:
        return signs
    sizes = np.abs(vectors)
    if order == 1:
        first = np.argmax(sizes, axis=-1)[..., None]
        return np.where(np.arange(sizes.shape[-1]) == first, signs, 0.0)
    largest = sizes.max(axis=-1, keepdims=True)
    # Every direction is as good as any other for a zero vector.
    shape = np.divide(sizes, largest, out=np.ones_like(sizes), where=largest > 0)
    shape **= dual(order) - 1
    unit: Array = signs * shape / np.asarray(norms(shape, order))[..., None]
    return unit


def rms(values: Array) -> Number:
    """Return the root mean square of all the entries."""
    return norms(values.ravel(), 2) / values.size**0.5


def spread(table: Array) -> float:
    """Return the root-mean-square standard deviation of the columns."""
    if table.size < _LARGE or table.flags.writeable:
        return _spread(table)
    # A sample's table never changes, and each of its cases asks several times.
    if id(table) not in _spreads:
        _spreads[id(table)] = _spread(table)
        weakref.finalize(table, _spreads.pop, id(table))
    return _spreads[id(table)]


def _spread(table: Array) -> float:
    centred = table - table[0]  # makes the spread of identical rows exactly 0
    centred = centred.astype(np.result_type(centred, 1.0), copy=False)
    centred -= centred.mean(axis=0)
    centred = centred.ravel()
    if table.size >= _LARGE and 1e-200 < (squares := np.vdot(centred, centred)) < np.inf:
        return math.sqrt(squares / table.size)
    return float(norms(centred, 2) / np.sqrt(table.size))


def scale_of(table: Array) -> float:
    """Return the spread, or for identical rows their size, and never 0."""
    return spread(table) or float(np.abs(table).max()) or 1.0


def snapped(values: Array) -> Array:
    """Round to a binary grid on which moves, offsets and power-of-two scales round nothing."""
    steps: Array = np.rint(values * (1 / GRID))
    steps *= GRID
    steps += 0.0  # turns -0.0 into 0.0
    return steps
