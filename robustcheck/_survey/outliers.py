"""Finds the outliers that the user's data already holds, so that they are not taken for clean."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy  # it loads `special` when that is first used

from robustcheck._arguments import count
from robustcheck._cases.own_data import Reading, Table, shortened
from robustcheck._losses.labels import Labels
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample, labels, once_per_sample, points
from robustcheck._tasks.covariance import least_determinant
from robustcheck._tasks.linear import scores, trimmed_squares
from robustcheck._tasks.views import squared_distances

MOST_COLUMNS = 64  # beyond this a robust fit would take minutes
_LEVEL = 0.025  # for all rows together; on a small table the true level is about twice that
_MOST_FITTED, _ROUNDS, _RIDGE = 5000, 20, 1e-12

# (fitted, rows): the chance that a new normal row lies as far from the plain fit to
# `fitted` as each of `rows`, and each row's share of the level.
_Chances = Callable[[Array, Array], tuple[Array, Array | float]]


def has_room(rows: int, dim: int) -> bool:
    """Return whether a table has rows enough, and few enough columns, for a robust fit."""
    return dim <= min(MOST_COLUMNS, (rows - 6) / 2)


@once_per_sample
def outlying_rows(data: Sample, kind: Labels) -> Array:
    """Return which rows lie too far from a high-breakdown fit to have come from its normal law.

    Real labels are judged by their residuals from least trimmed squares, and features by their
    distances under the minimum covariance determinant, within each class if there are classes.
    """
    with np.errstate(all="ignore"):
        if kind == "real" and has_room(data.rows, data.dim):
            return _far_labels(data)
        table = data.X if kind == "class" else points(data)
        groups = labels(data) if kind == "class" else np.zeros(data.rows)
        found = np.zeros(data.rows, bool)
        for group in np.unique(groups):
            found[groups == group] = _far_rows(table[groups == group])
        return found


def with_caution(data: Table, kind: Labels, *, private: bool) -> Reading:
    """Return what was read of `data`, with a warning of its outliers."""
    places = data.places[outlying_rows(data, kind)]
    if not len(places):
        return data.reading
    words = f"{count(len(places), 'row')} of {data.rows:,} far from a robust fit to the rest"
    if not private:
        origin = ", counting from 0" if data.unit == "row" and data.places[0] == 0 else ""
        plural = "s" if len(places) > 1 else ""
        words += f": {data.unit}{plural} {shortened([str(n) for n in places], 30)}{origin}"
    return replace(data.reading, outliers=words)


def _far_labels(data: Sample) -> Array:
    table, units = _standard(points(data))
    if not units[-1]:  # most labels are one value, which is no reason to suspect the others
        return np.zeros(data.rows, bool)
    part = _some(table)
    sample = Sample(part[:, :-1], part[:, -1])
    model = trimmed_squares(
        sample, (len(part) - data.dim - 2) // 2, table=part, starts=_starts(part)
    )
    return _screened(table, (scores(sample.X, model) - part[:, -1]) ** 2, _label_chances, 1)


def _far_rows(X: Array) -> Array:
    table, units = _standard(X)
    # A column of few values, such as an indicator, would let half of the rows lie in a plane.
    values = (np.diff(np.sort(_some(table), axis=0), axis=0) != 0).sum(axis=0) + 1
    table = table[:, (units > 0) & (values > 5)]
    if not table.size or not has_room(len(X), 1):
        return np.zeros(len(X), bool)
    if not has_room(*table.shape):  # judge each row by its length alone
        lengths = np.log(np.mean(table**2, axis=1, keepdims=True).clip(1e-300))
        return np.asarray(_far_rows(lengths) & (lengths[:, 0] > np.median(lengths)))
    part, dim = _some(table), table.shape[1]
    centre, matrix = least_determinant(Sample(part), (len(part) - dim - 1) // 2, _starts(part))
    misfit = squared_distances(part - centre, matrix + _RIDGE * np.eye(dim))
    return _screened(table, misfit, _row_chances, dim)


def _standard(table: Array) -> tuple[Array, Array]:
    """Return the table in median deviations from its medians, and those deviations."""
    gaps = table - np.median(part := _some(table), axis=0)
    units = np.median(abs(part - np.median(part, axis=0)), axis=0)
    gaps /= np.where(units > 0, units, abs(gaps).max(axis=0).clip(1e-300))
    return gaps.clip(-1e100, 1e100, out=gaps), units


def _some(table: Array) -> Array:
    """Return the rows that a fit is made to. They are the same for every seed."""
    if len(table) <= _MOST_FITTED:
        return table
    return table[np.random.default_rng(0).choice(len(table), _MOST_FITTED, replace=False)]


def _starts(table: Array) -> int:
    return min(60, 1_000_000 // table.size)


def _screened(table: Array, misfit: Array, chances: _Chances, dim: int) -> Array:
    """Start from the half that fits best, admit every row that it predicts, and name the rest."""
    part = _some(table)
    half = np.sort(misfit)[(len(part) + table.shape[1]) // 2]
    # The usual reweighting: squared misfits are chi-squared, on a scale that their middle gives.
    kept = misfit <= (half + _RIDGE) * scipy.special.chdtri(dim, 0.025) / scipy.special.chdtri(
        dim, 0.5
    )

    def unlikely(rows: Array) -> Array:
        chance, share = chances(part[kept], rows)
        return np.asarray(chance <= _LEVEL * share * len(rows) / len(table))

    for _ in range(_ROUNDS):
        admitted = ~kept & ~unlikely(part)
        if not admitted.any():
            break
        kept |= admitted
    return unlikely(table)


def _leverages(fitted: Array, rows: Array) -> Array:
    gaps = fitted - fitted.mean(axis=0)
    moments = gaps.T @ gaps
    ridge = _RIDGE * np.diag(moments.diagonal() + 1)
    return squared_distances(rows - fitted.mean(axis=0), moments + ridge)


def _label_chances(fitted: Array, rows: Array) -> tuple[Array, Array | float]:
    """A residual over its standard error of prediction follows Student's t.

    Half of the level goes by leverage, since those rows do the most harm and are predicted worst.
    """
    centre, freedom = fitted.mean(axis=0), len(fitted) - fitted.shape[1]
    gaps = fitted - centre
    plane = np.append(-np.linalg.lstsq(gaps[:, :-1], gaps[:, -1], rcond=None)[0], 1)
    variance = ((gaps @ plane) ** 2).sum() / freedom + _RIDGE
    leverages = 1 / len(fitted) + _leverages(fitted[:, :-1], rows[:, :-1])
    weights = leverages.clip(max=1)
    t = abs((rows - centre) @ plane) / np.sqrt(variance * (1 + leverages))
    return 2 * scipy.special.stdtr(freedom, -t), (1 / len(rows) + weights / weights.sum()) / 2


def _row_chances(fitted: Array, rows: Array) -> tuple[Array, Array | float]:
    """A new row's squared Mahalanobis distance is Hotelling's, a multiple of Fisher's F."""
    n, dim = fitted.shape
    statistic = _leverages(fitted, rows) * n / (n + 1) * (n - dim) / dim
    return scipy.special.fdtrc(dim, n - dim, statistic), 1 / len(rows)
