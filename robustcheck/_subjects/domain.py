"""The data on which an estimator makes its promises."""

from dataclasses import dataclass

import numpy as np

from robustcheck._arguments import flag, integer
from robustcheck._losses.labels import measured_columns
from robustcheck._measures.arithmetic import spread
from robustcheck._measures.sample import Sample
from robustcheck._tasks.base import Task

ORDINARY_SCALE = 1e4
ORDINARY_OFFSET = 1e4
ORDINARY_DISTANCE = 1e12


@dataclass(frozen=True, kw_only=True)
class Domain:
    """The data on which a subject makes its promises. Nothing outside it can fail the subject.

    Ordinary data has scales from 1e-4 to 1e4, offsets up to 1e4 spreads and outliers up to 1e12
    spreads. `extreme=True` adds scales of 2^-90 and 2^90, offsets of 2^33 and outliers of 2^900,
    as far as the subject's precision can hold them.

    Degenerate data has a constant column, a column in which half the values tie, deficient rank,
    one class, or at most dim + 1 rows. There a ValueError is a refusal and no failure.
    `degenerate=False` leaves such data out altogether.
    """

    min_rows: int = 3
    max_rows: int | None = None
    max_dim: int | None = None
    degenerate: bool = True
    extreme: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "min_rows", integer("min_rows", self.min_rows, at_least=1))
        if self.max_rows is not None:
            rows = integer("max_rows", self.max_rows, at_least=self.min_rows)
            object.__setattr__(self, "max_rows", rows)
        if self.max_dim is not None:
            object.__setattr__(self, "max_dim", integer("max_dim", self.max_dim, at_least=1))
        flag("degenerate", self.degenerate)
        flag("extreme", self.extreme)


def is_degenerate(sample: Sample, task: Task) -> bool:
    """Return whether an estimator may refuse `sample` with a ValueError."""
    if sample.rows <= sample.dim + 1:
        return True
    if task.labels == "class" and sample.y is not None and np.ptp(sample.y) == 0:
        return True
    ordered = np.sort(measured_columns(sample, task.labels), axis=0)
    half = (sample.rows + 1) // 2
    if (ordered[half - 1 :] == ordered[: sample.rows - half + 1]).any():
        return True
    # Scaled by columns and then by rows, so that a gross outlier does not pass for lost rank.
    centred = sample.X - np.median(sample.X, axis=0)
    design = np.column_stack([centred / np.median(np.abs(centred), axis=0), np.ones(sample.rows)])
    design /= np.abs(design).max(axis=1, keepdims=True)
    return bool(np.linalg.matrix_rank(design) <= sample.dim)


def contains(domain: Domain, clean: Sample, given: Sample, task: Task) -> bool:
    """Return whether the `clean` sample and its corruption `given` both lie in `domain`."""
    if not domain.min_rows <= given.rows <= (domain.max_rows or given.rows):
        return False
    if given.dim > (domain.max_dim or given.dim):
        return False
    if not domain.extreme and not _is_ordinary(clean, given, task):
        return False
    return domain.degenerate or not (is_degenerate(clean, task) or is_degenerate(given, task))


def _is_ordinary(clean: Sample, given: Sample, task: Task) -> bool:
    table = measured_columns(clean, task.labels)
    centre = table.mean(axis=0)
    unit = spread(table) or float(np.abs(centre).max()) or 1.0
    return bool(
        1 / ORDINARY_SCALE <= unit <= ORDINARY_SCALE
        and np.abs(centre).max() <= ORDINARY_OFFSET * unit
        and np.abs(measured_columns(given, task.labels) - centre).max() <= ORDINARY_DISTANCE * unit
    )
