"""A table that is yet to be measured, and the intervals of its cells."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # it loads `special` when that is first used

from robustcheck._measures.arithmetic import Array
from robustcheck._survey.baselines import Fitting
from robustcheck._survey.results import Cell, Gap, Interval, Value

TAIL = 0.025  # on each side of an interval


@dataclass(frozen=True)
class Point:
    """One cell of a table. `bound` is what no estimator beats there."""

    tick: str
    measure: Callable[[Fitting], Cell]
    bound: Value = Gap.UNKNOWN
    position: float | None = None


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """A table that is yet to be filled in. The point at `headline` is measured first."""

    key: str
    title: str
    meaning: str
    axis: str
    unit: str
    shape: tuple[int, ...]  # of its samples, with 0 for columns that vary
    points: Sequence[Point]
    headline: int = 0
    better: str = "lower"
    reference: tuple[str, Fitting] | None = None  # in place of the task's usual one
    alone: bool = False  # whether the naive and the reference estimator would add nothing


def repeated(measures: Sequence[Callable[[Fitting], Cell]]) -> Callable[[Fitting], Cell]:
    """Return the median of these measurements, with the least and the most as its interval."""

    def measure(fit: Fitting) -> Cell:
        cells = sorted((each(fit) for each in measures), key=lambda cell: float(cell.value))
        ends = float(cells[0].value), float(cells[-1].value)
        return cells[len(cells) // 2]._replace(interval=ends if cells[1:] else None)

    return measure


def ratio_of_means(above: Array, below: Array | float = 1.0) -> tuple[float, Interval | None]:
    """Return the ratio of the means of paired terms that are never negative, and a 95% interval.

    It is Student's interval for the logarithm, by the delta method, which suits skewed terms.
    """
    ratio = float((np.mean(above) + 1e-300) / (np.mean(below) + 1e-300))
    shares = above / np.mean(above) - below / np.mean(below)
    width = (
        -scipy.special.stdtrit(len(above) - 1, TAIL) * shares.std(ddof=1) / math.sqrt(len(above))
    )
    if not math.isfinite(width):
        return ratio, None
    return ratio, (ratio * math.exp(-width), ratio * math.exp(width))


def median_of(values: Array) -> Cell:
    """Return the median, between the order statistics that hold the true one 95% of the time."""
    ordered, size = np.sort(values), len(values)
    outside = int((scipy.special.bdtr(np.arange(size), size, 0.5) <= TAIL).sum()) - 1
    return Cell(float(np.median(ordered)), (float(ordered[outside]), float(ordered[~outside])))
