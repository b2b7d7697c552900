"""The user's own data as the clean sample."""

import math
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from robustcheck._arguments import InvalidArgument, show
from robustcheck._losses.labels import Labels, require_labels
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample, masses, points, take, with_points
from robustcheck._tasks.base import Task

FAMILY = "your"
MAX_ROWS = 2_000_000
MAX_CELLS = 50_000_000
# Hundreds of fits go to random subsets of at most this many cells, and a few to the whole.
SEARCH_CELLS = 20_000
_MISSING = ("", "-", "?", "#n/a", "n/a", "na", "nan", "null")


def require_size(rows: int, columns: int) -> None:
    """Refuse data past the limits, before anything is copied."""
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InvalidArgument(
            f"data has at least {rows:,} rows of {columns:,} columns, and the limits are "
            f"{MAX_ROWS:,} rows and {MAX_CELLS:,} cells; pass a random subset."
        )


@dataclass(frozen=True)
class Cells:
    """Turns the columns of a data frame into numbers, or says which cell is in the way."""

    source: str
    private: bool  # whether messages must leave the values out
    row: str = "row"  # what the frame's index counts
    decimal: str = "."

    def features(self, frame: Any) -> Array:
        """Return the columns of `frame` as one array."""
        if not frame.size:
            rows, columns = frame.shape
            raise InvalidArgument(f"{self.source} has {rows} rows and {columns} feature columns.")
        return np.column_stack([self._numbers(column) for _, column in frame.items()])

    def labels(self, column: Any, kind: Labels) -> Array:
        """Return the labels. Of two classes, the one that sorts first becomes -1."""
        if kind != "class":
            return self._numbers(column)
        self._refuse_missing(column)
        if np.isnan(self._parse(column)).all():
            values = column.astype(str).str.strip().str.casefold().to_numpy(dtype=object)
        else:
            values = self._numbers(column)
        _, firsts, classes = np.unique(values, return_index=True, return_inverse=True)
        if len(firsts) > 2:
            self._refuse(column, np.sort(firsts)[2], "a third class", "a classifier takes two")
        if len(firsts) < 2:
            raise InvalidArgument(
                f"{self.source}, column {_name(column)} has one class; a classifier takes two."
            )
        return 2.0 * classes - 1

    def _numbers(self, column: Any) -> Array:
        values = self._parse(column)
        if not np.isfinite(values).all():
            self._refuse_missing(column)
            first = int(np.isfinite(values).argmin())
            if np.isinf(values[first]):
                self._refuse(column, first, "an infinite value", "drop the row or correct it")
            plain = f"write plain numbers such as -1234{self.decimal}5, or drop the row or column"
            self._refuse(column, first, "no real number", plain)
        return values

    def _parse(self, column: Any) -> Array:
        """Return the values, with NaN for each cell that is no real number."""
        if column.dtype.kind in "biuf":
            return column.to_numpy(dtype=float, na_value=np.nan)
        swap = str.maketrans(f".{self.decimal}_", f"{self.decimal}.?")  # float reads 1_0 as 10

        def parse(cell: Any) -> float:
            try:
                return float(cell.translate(swap) if isinstance(cell, str) else cell)
            except (TypeError, ValueError, OverflowError):
                return np.nan

        return np.array([parse(cell) for cell in column.tolist()])

    def _refuse_missing(self, column: Any) -> None:
        missing = column.isna().to_numpy()
        if not missing.any() and column.dtype.kind == "O":
            missing = column.astype(str).str.strip().str.casefold().isin(_MISSING).to_numpy()
        if missing.any():
            self._refuse(column, missing.argmax(), "a missing value", "fill it or drop the row")

    def _refuse(self, column: Any, position: Any, what: str, way_out: str) -> NoReturn:
        (cell,), (name,) = (each.take([position]).tolist() for each in (column, column.index))
        # An index of names or dates is data too.
        named = not self.private or self.row != "row"
        place = f"{self.row} {show(name) if named else position}"
        value = "" if self.private or column.isna().iloc[position] else f" ({show(cell)})"
        raise InvalidArgument(
            f"{self.source}, column {_name(column)}, {place} has {what}{value}; {way_out}."
        )


def _name(column: Any) -> str:
    name = column.name
    return show(name.item() if isinstance(name, np.generic) else name)


def as_frame(name: str, values: Any) -> Any:
    """Return an array, a data frame or nested lists as a pandas frame within the limits."""
    import pandas as pd

    try:
        table = values if hasattr(values, "iloc") else np.asanyarray(values)
    except (TypeError, ValueError):
        raise InvalidArgument(f"{name} is no table: its rows differ in length.") from None
    if table.ndim not in (1, 2):
        way_out = "pass a table with one row for each observation"
        raise InvalidArgument(
            f"{name} is a {type(values).__name__} of shape {table.shape}; {way_out}."
        )
    require_size(len(table), math.prod(table.shape[1:]))
    if isinstance(table, np.ndarray):  # pandas takes only this machine's byte order
        table = table.astype(table.dtype.newbyteorder("="), copy=False)
        return pd.DataFrame(table, columns=getattr(values, "columns", None))
    return pd.DataFrame(table)


def as_clean_sample(data: Any, task: Task, *, private: bool = False) -> Sample:
    """Read a Sample, an array or data frame X, or a pair (X, y), as a sample for `task`.

    Rows are matched by position. With `private`, no message quotes a value.
    """
    if isinstance(data, Sample):
        require_size(data.rows, data.dim)
        if np.ptp(masses(data)):
            raise InvalidArgument(
                "data has weights, but outliers are counted in rows; repeat the rows."
            )
        return require_labels("data", Sample(data.X, data.y), task.name, task.labels)
    pair = isinstance(data, tuple) and len(data) == 2
    if pair != (task.labels != "none"):
        wanted = "X alone" if pair else "(X, y)"
        raise InvalidArgument(f"data must be {wanted} for task={task.name!r}, or a Sample.")
    X = Cells("X", private).features(as_frame("X", data[0] if pair else data))
    if not pair:
        return Sample(X)
    y = as_frame("y", data[1])
    if y.shape != (len(X), 1):
        raise InvalidArgument(
            f"y has shape {y.shape}, but X has {len(X)} rows; pass one label for each row."
        )
    return Sample(X, Cells("y", private).labels(y.iloc[:, 0], task.labels))


def subset(data: Sample, rows: int, rng: np.random.Generator) -> Sample:
    """Return `rows` of the rows at random, in their order."""
    return data if rows >= data.rows else take(data, np.sort(rng.choice(data.rows, rows, False)))


def without_ties(sample: Sample, kind: Labels, rng: np.random.Generator) -> Sample:
    """Move each value by about 1% of its column's spread, for claims that ties would void."""
    table = points(sample)
    noise = (
        rng.normal(size=table.shape) * np.where(np.ptp(table, axis=0), table.std(axis=0), 1) / 128
    )
    if kind == "class":
        noise[:, -1] = 0
    return with_points(sample, table + noise)
