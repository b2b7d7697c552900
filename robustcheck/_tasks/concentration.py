"""The local search behind least trimmed squares and the minimum covariance determinant."""

from collections.abc import Callable
from typing import Any

import numpy as np

from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample, take

_STEPS = 10


def concentrated(
    sample: Sample,
    outliers: int,
    table: Array,
    fit: Callable[[Sample], Any],
    misfit: Callable[[Any], Array],
    objective: Callable[[Any, Array], float],
    starts: int = 0,
) -> Any:
    """Refit on the rows that fit best until they settle, and return the best of three starts.

    Further `starts` are from a few random rows each, as in Rousseeuw and Van Driessen (1999).
    """
    if outliers <= 0:
        return fit(sample)
    gaps = np.abs(table - np.median(table, axis=0))
    gaps /= np.median(gaps, axis=0) + 1e-12 * gaps.max(axis=0) + 1e-300
    # Start from the central half, by all columns and by the last alone, and from every row.
    halves = [np.argsort(each)[: len(table) // 2 + 1] for each in ((gaps**2).sum(1), gaps[:, -1])]
    size, ends = table.shape[1] + 1, {}
    few = (np.random.default_rng(n).choice(len(table), size, False) for n in range(starts))
    steps: dict[bytes, tuple[Any, Array]] = {}  # the starts soon run into each other
    for rows in (*halves, np.arange(len(table)), *few):
        for _ in range(_STEPS):
            if (key := rows.tobytes()) not in steps:
                model = fit(take(sample, rows))
                steps[key] = model, np.sort(np.argsort(misfit(model))[: sample.rows - outliers])
            model, rows = steps[key]
            if rows.tobytes() == key:
                break
        ends[key] = model, rows
    return min(ends.values(), key=lambda end: objective(*end))[0]
