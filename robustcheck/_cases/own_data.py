"""The user's own data as the clean sample."""

from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument
from robustcheck._measures.sample import Sample, masses, points, take, with_points
from robustcheck._tasks.losses import LABELLED, require_task_sample

FAMILY = "your"
MAX_ROWS = 2_000_000
MAX_CELLS = 50_000_000
# Hundreds of fits go to random subsets of at most this many cells, and a few to the whole.
SEARCH_CELLS = 20_000


def require_size(rows: int, columns: int) -> None:
    """Refuse data past the limits, before anything is copied."""
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InvalidArgument(
            f"data has {rows:,} rows of {columns:,} columns, and the limits are {MAX_ROWS:,} rows "
            f"and {MAX_CELLS:,} cells; pass a random subset."
        )


def as_clean_sample(data: Any, task: str) -> Sample:
    """Read a Sample, an array or data frame X, or a pair (X, y), as a sample for `task`."""
    if not isinstance(data, Sample):
        pair = isinstance(data, tuple) and len(data) == 2
        if pair != (task in LABELLED):
            wanted = "(X, y)" if task in LABELLED else "X alone"
            raise InvalidArgument(f"data must be {wanted} for task={task!r}, or a Sample.")
        data = Sample(*data) if pair else Sample(data)
    require_size(data.rows, data.dim)
    if np.ptp(masses(data)):
        raise InvalidArgument(
            "data has weights, but outliers are counted in rows; repeat the rows."
        )
    return require_task_sample("data", Sample(data.X, data.y), task)


def subset(data: Sample, rows: int, rng: np.random.Generator) -> Sample:
    """Return `rows` of the rows at random, in their order."""
    return data if rows >= data.rows else take(data, np.sort(rng.choice(data.rows, rows, False)))


def without_ties(sample: Sample, task: str, rng: np.random.Generator) -> Sample:
    """Move each value by about 1% of its column's spread, for claims that ties would void."""
    table = points(sample)
    noise = (
        rng.normal(size=table.shape) * np.where(np.ptp(table, axis=0), table.std(axis=0), 1) / 128
    )
    if task == "classification":
        noise[:, -1] = 0
    return with_points(sample, table + noise)
