"""The kinds of data on which an estimator may have no answer."""

from collections.abc import Iterator

import numpy as np

from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample, labels, masses, take
from robustcheck._tasks.base import Task

DEGENERACIES = ("few-rows", "flat-labels", "constant", "ties", "rank")


def degeneracies(sample: Sample, task: Task) -> Iterator[str]:
    """Yield each kind of degenerate data that `sample` is. A row without weight does not count."""
    if not masses(sample).all():
        sample = take(sample, masses(sample) > 0)
    if sample.rows <= sample.dim + 1:
        yield "few-rows"
    flat = sample.y is not None and np.ptp(sample.y) == 0
    # Labels that mostly tie are nearly flat, and a tied column too.
    tied_labels = task.labels == "real" and not flat and _half_tied(labels(sample)[:, None], sample)
    if flat or tied_labels:
        yield "flat-labels"
    constant = not np.ptp(sample.X, axis=0).all()
    if constant:
        yield "constant"
    if constant or tied_labels or _half_tied(sample.X, sample):
        yield "ties"
    if constant or sample.rows <= sample.dim or _rank(sample.X) <= sample.dim:
        yield "rank"


def is_degenerate(sample: Sample, task: Task) -> bool:
    """Return whether `sample` is of any of those kinds."""
    return any(degeneracies(sample, task))


def _half_tied(table: Array, sample: Sample) -> bool:
    """Return whether one value has half the rows, or half the weight, of some column."""
    order = np.argsort(table, axis=0)
    ordered, rows, weights = np.take_along_axis(table, order, axis=0), len(table), masses(sample)
    half = max(2, (rows + 1) // 2)
    if (ordered[half - 1 :] == ordered[: rows - half + 1]).any():
        return True
    if not np.ptp(weights):
        return False
    # Such a value is a weighted median, at one end or the other of the range of those.
    below = np.cumsum(weights[order], axis=0)
    middles = [
        (side(below, weights.sum() / 2)).argmax(axis=0) for side in (np.greater, np.greater_equal)
    ]
    medians = np.take_along_axis(ordered, np.array(middles), axis=0)
    return any((2 * weights @ (table == median) >= weights.sum()).any() for median in medians)


def _rank(X: Array) -> int:
    # Scaled by columns and then by rows, so that a gross outlier does not pass for lost rank.
    centred = X - np.median(X, axis=0)
    typical = np.median(np.abs(centred), axis=0)
    scales = np.where(typical > 0, typical, np.where(centred, np.abs(centred), np.inf).min(axis=0))
    with np.errstate(over="ignore"):
        design = np.column_stack([(centred / scales).clip(-1e300, 1e300), np.ones(len(X))])
    return int(np.linalg.matrix_rank(design / np.abs(design).max(axis=1, keepdims=True)))
