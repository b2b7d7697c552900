"""The user's own data as the clean sample."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, count
from robustcheck._cases.cells import Cells
from robustcheck._losses.labels import Labels, require_labels
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample, digest, masses, points, take, with_points
from robustcheck._tasks.base import Task

FAMILY = "your"
EARLIER = "an earlier run's"  # the family of a saved case from other data
MAX_ROWS = 2_000_000
MAX_CELLS = 50_000_000
# Hundreds of fits go to random subsets of at most this many cells, and a few to the whole.
SEARCH_CELLS = 20_000


def require_size(rows: int, columns: int) -> None:
    """Refuse data past the limits, before anything is copied."""
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InvalidArgument(
            f"data has at least {rows:,} rows of {columns:,} columns, and the limits are "
            f"{MAX_ROWS:,} rows and {MAX_CELLS:,} cells; pass a random subset."
        )


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What was taken from the user's table, and what was not."""

    source: str
    rows: int
    features: tuple[str, ...]
    label: str | None = None
    left_out: tuple[str, ...] = ()
    caution: str | None = None
    outliers: str | None = None  # a warning of those that it already holds

    def facts(self) -> dict[str, str]:
        """Return what a report says about the data."""
        facts = {
            "data": f"{self.source}, {count(self.rows, 'row')}",
            "features": shortened(self.features, 40),
            "label": self.label,
            "left out": shortened(self.left_out, 40) or "nothing",
            "caution": self.caution,
            "outliers": self.outliers,
        }
        return {key: fact for key, fact in facts.items() if fact is not None}


def shortened(names: Sequence[str], most: int) -> str:
    """List the first few of `names`."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


class Table(Sample):
    """The user's sample, which knows where it came from."""

    reading: Reading
    unit: str  # what `places` counts: "line" or "row"
    places: Any  # where each row stood in the source

    def __init__(self, X: Array, y: Array | None, reading: Reading, unit: str, places: Any) -> None:
        super().__init__(X, y)
        vars(self).update(reading=reading, unit=unit, places=places)

    def __str__(self) -> str:
        return "\n".join(f"{key:<10}{fact}" for key, fact in self.reading.facts().items())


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


def as_clean_sample(data: Any, task: Task, *, private: bool = False) -> Table:
    """Read a Sample, an array or data frame X, or a pair (X, y), as a sample for `task`.

    Rows are matched by position. With `private`, no message quotes a value.
    """
    if isinstance(data, str | os.PathLike):
        raise InvalidArgument(
            f"data is a {type(data).__name__}; for a file, pass rc.read_data(path, task=...)."
        )
    if isinstance(data, Sample):
        require_size(data.rows, data.dim)
        if np.ptp(masses(data)):
            raise InvalidArgument(
                "data has weights, but outliers are counted in rows; repeat the rows."
            )
        if private and task.labels == "class" and data.y is not None and (abs(data.y) != 1).any():
            raise InvalidArgument(
                "y has class labels other than -1 and +1; for 0 and 1 pass 2 * y - 1."
            )
        sample = require_labels("data", Sample(data.X, data.y), task.name, task.labels)
        if isinstance(data, Table):
            return Table(sample.X, sample.y, data.reading, data.unit, data.places)
        return _table(sample.X, sample.y, range(sample.dim), "y")
    pair = isinstance(data, tuple) and len(data) == 2
    if pair != (task.labels != "none"):
        wanted = "X alone" if pair else "(X, y)"
        raise InvalidArgument(f"data must be {wanted} for task={task.name!r}, or a Sample.")
    frame = as_frame("X", data[0] if pair else data)
    X = Cells("X", private).features(frame)
    if not pair:
        return _table(X, None, frame.columns, None)
    y = as_frame("y", data[1])
    if y.shape != (len(X), 1):
        raise InvalidArgument(
            f"y has shape {y.shape}, but X has {len(X)} rows; pass one label for each row."
        )
    labels = Cells("y", private).labels(y.iloc[:, 0], task.labels)
    return _table(X, labels, frame.columns, str(y.columns[0] or "y"))


def _table(X: Array, y: Array | None, names: Iterable[Any], label: str | None) -> Table:
    reading = Reading(
        source="your data",
        rows=len(X),
        features=tuple(map(str, names)),
        label=None if y is None else label,
    )
    return Table(X, y, reading, "row", np.arange(len(X)))


def fingerprint(data: Sample | None) -> str:
    """Return a text that tells one table from another, and is too short to give a value away."""
    return "" if data is None else digest(data)[:4].hex()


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
