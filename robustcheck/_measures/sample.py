"""A finite weighted sample."""

import math
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np
import xxhash
from numpy.typing import ArrayLike

from robustcheck._arguments import InvalidArgument, rational
from robustcheck._measures.arithmetic import Array, Lift, rounded

_F = TypeVar("_F", bound=Callable[..., Any])


class NotFinite(InvalidArgument):
    """An array has the `values` NaN or infinity. A masked entry counts as NaN."""

    values: Array


def _not_finite(message: str, values: Array) -> NotFinite:
    error = NotFinite(message)
    error.values = values
    return error


def finite_array(name: str, values: ArrayLike) -> Array:
    """Return a read-only float64 copy of `values`, or raise naming the first bad entry."""
    try:
        given = np.asarray(values)
        if given.dtype.kind == "c":
            raise TypeError("it has complex entries")
        array = np.array(given, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidArgument(
            f"{name}={reprlib.repr(values)} must be a rectangular array of real numbers: {error}"
        ) from None
    if given is not values and np.ma.is_masked(values):
        message = f"{name} must be a rectangular array of real numbers: it has masked entries"
        raise _not_finite(message, np.where(np.ma.asarray(values).mask, np.nan, array))
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0]
        where = index.tolist() if array.ndim else ""
        value = np.atleast_1d(array)[tuple(index)]
        raise _not_finite(f"{name}{where} is {value}; every value must be a finite number.", array)
    array.flags.writeable = False
    return array


def _per_row(name: str, values: ArrayLike, rows: int) -> Array:
    array = finite_array(name, values)
    if array.shape != (rows,):
        raise InvalidArgument(
            f"{name} has shape {array.shape}, but X has {rows} rows; pass one number for each row."
        )
    return array


def _checked_weights(weights: ArrayLike, rows: int) -> Array:
    masses = _per_row("weights", weights, rows)
    if masses.min() < 0:
        row = int(masses.argmin())
        raise InvalidArgument(f"weights[{row}] is {masses[row]}; weights cannot be negative.")
    if masses.max() == 0:
        raise InvalidArgument("weights are all 0; give at least one row a positive weight.")
    return masses


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Sample:
    """Rows `X`, optional labels `y`, and optional `weights`, read as a probability law.

    A one-dimensional `X` is one column. Weights may be on any scale, and are equal by default.
    The arrays are copied and read-only.

    >>> Sample([1.0, 2.0], weights=[3, 1]).weights
    array([0.75, 0.25])
    """

    X: Array
    y: Array | None
    _masses: Array  # the weights as given, since dividing by their sum rounds them

    def __init__(
        self, X: ArrayLike, y: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> None:
        points = finite_array("X", X)
        if points.ndim not in (1, 2) or points.size == 0:
            raise InvalidArgument(
                f"X has shape {points.shape}; pass a table of at least one row and one column."
            )
        rows = len(points)
        masses = np.ones(rows) if weights is None else _checked_weights(weights, rows)
        masses.flags.writeable = False
        object.__setattr__(self, "X", points.reshape(rows, -1))
        object.__setattr__(self, "y", None if y is None else _per_row("y", y, rows))
        object.__setattr__(self, "_masses", masses)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(self.X)

    @property
    def dim(self) -> int:
        """The number of columns of `X`."""
        return int(self.X.shape[1])

    @cached_property
    def weights(self) -> Array:
        """The probability of each row."""
        # A power of two keeps the sum from overflowing, and rounds nothing.
        relative = np.ldexp(self._masses, -math.frexp(self._masses.max())[1])
        weights: Array = relative / relative.sum()
        weights.flags.writeable = False
        return weights

    @cached_property
    def _digest(self) -> bytes:
        state = xxhash.xxh3_128(repr((self.X.shape, self.y is None)).encode())
        for array in (self.X, self.y, self._masses):
            state.update(b"" if array is None else array.data)
        return state.digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sample) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __repr__(self) -> str:
        labelled = "" if self.y is None else ", labelled"
        return f"<Sample: {self.rows} x {self.dim}{labelled}>"


def require_sample(name: str, value: object) -> Sample:
    """Return `value` if it is a Sample, or raise."""
    if not isinstance(value, Sample):
        raise InvalidArgument(
            f"{name} is a {type(value).__name__}, not a Sample; pass Sample(X) or Sample(X, y)."
        )
    return value


def digest(sample: Sample) -> bytes:
    """Return a fingerprint of the arrays that is the same in every process."""
    return sample._digest


def masses(sample: Sample) -> Array:
    """Return the weights as they were given: all ones if none were."""
    return sample._masses


def rational_weights(sample: Sample) -> list[Fraction]:
    """Return the probabilities as exact fractions, reading 0.1 as a tenth."""
    values, index = np.unique(masses(sample), return_inverse=True)
    exact = [rational(value) for value in values.tolist()]
    total = sum(
        value * count for value, count in zip(exact, np.bincount(index).tolist(), strict=True)
    )
    shares = [value / total for value in exact]
    return [shares[i] for i in index.tolist()]


def average(sample: Sample, values: Array, lift: Lift = rounded) -> Any:
    """Return the weighted mean of `values`, which holds one lifted entry or vector per row."""
    if lift is rounded:
        return sample.weights @ values
    lifted = lift(masses(sample))
    return lifted @ values / lifted.sum()


def labels(sample: Sample) -> Array:
    """Return `y`, or raise if the sample has none."""
    if sample.y is None:
        raise InvalidArgument("The sample has no labels, which this task needs; pass Sample(X, y).")
    return sample.y


def points(sample: Sample) -> Array:
    """Return the rows as points, with the label, if there is one, as the last column."""
    return sample.X if sample.y is None else np.concatenate([sample.X, sample.y[:, None]], axis=1)


def known_of(sample: Sample) -> dict[object, Any]:
    """Return the place for small results about a sample, which never changes."""
    known: dict[object, Any] = vars(sample).setdefault("_known", {})
    return known


def once_per_sample(function: _F) -> _F:
    """Keep the small results of `function(sample, *rest)` with the sample."""

    @wraps(function)
    def wrapper(sample: Sample, *rest: Any) -> Any:
        known, key = known_of(sample), (function.__qualname__, *rest)
        if key not in known:
            known[key] = function(sample, *rest)
        return known[key]

    return cast(_F, wrapper)


@once_per_sample
def medians(sample: Sample) -> Array:
    """Return the median of each column of the points, whatever the weights."""
    ordered, rows = (
        np.sort(points(sample), axis=0),
        sample.rows,
    )  # faster than np.median's selection
    middle: Array = ordered[(rows - 1) // 2 : rows // 2 + 1].mean(axis=0)
    middle.flags.writeable = False
    return middle


def with_points(sample: Sample, table: Array) -> Sample:
    """Return `sample` with its rows moved to `table`, which is laid out as by `points`."""
    if sample.y is None:
        return Sample(table, weights=masses(sample))
    return Sample(table[:, :-1], table[:, -1], weights=masses(sample))


def with_rows(sample: Sample, rows: Any, values: Array) -> Sample:
    """Return `sample` with `values` as the points of these `rows`. Only they are checked."""
    table = points(sample).copy()
    table[rows] = values
    if sample.y is not None or not np.isfinite(values).all():
        return with_points(sample, table)
    table.flags.writeable = False
    return with_any_points(sample, table)


def with_any_points(sample: Sample, table: Array) -> Sample:
    """Return the same with no check and no copy, so that `table` may hold NaN and infinities."""
    X, y = (table, None) if sample.y is None else (table[:, :-1].copy(), table[:, -1].copy())
    unchecked = object.__new__(Sample)
    vars(unchecked).update(X=X, y=y, _masses=masses(sample))
    return unchecked


def take(sample: Sample, rows: Any = slice(None), columns: Any = slice(None)) -> Sample:
    """Return the given rows and columns."""
    y = None if sample.y is None else sample.y[rows]
    return Sample(sample.X[rows][:, columns], y, weights=masses(sample)[rows])
