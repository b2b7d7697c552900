"""Continuous data in which one column repeats one value.

A grid of whole numbers would tie in more ways, and leave even an exact fit many answers.
"""

import numpy as np

from robustcheck._losses.labels import Labels, measured_columns
from robustcheck._measures.sample import Sample, points, with_points

NOT_TIED = "not tried: constant or collinear columns, or several tied values, where answers abound"


def with_ties(sample: Sample, share: float, column: int, rng: np.random.Generator) -> Sample:
    """Give `share` of the rows one value in this column of `points(sample)`."""
    table = points(sample).copy()
    values, rows = table[:, column], rng.permutation(sample.rows)
    # Zeros are the commonest ties, and a tie at the end of the range the most lopsided.
    zero = 0.0 if values.min() < 0 < values.max() else values[rows[0]]
    table[rows[: max(2, int(share * sample.rows))], column] = rng.choice(
        [values[rows[0]], zero, values.min()]
    )
    return with_points(sample, table)


def tied_rows(sample: Sample, kind: Labels) -> int:
    """Return how many rows share a value, if no other value repeats in any column, and else 0."""
    ordered = np.sort(measured_columns(sample, kind), axis=0)
    rows, columns = np.nonzero(ordered[1:] == ordered[:-1])
    if not len(rows) or np.ptp(columns) or np.ptp(ordered[rows, columns]):
        return 0
    return len(rows) + 1
