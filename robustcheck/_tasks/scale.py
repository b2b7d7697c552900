"""The scale: how widely each column is spread."""

from collections.abc import Sequence
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np

from robustcheck._adapters.answers import Reading
from robustcheck._adapters.manners import Manners
from robustcheck._adapters.results import attribute, one_of_several, scatter
from robustcheck._arguments import InvalidArgument
from robustcheck._measures.arithmetic import Array, Lift, Number, scale_of
from robustcheck._measures.sample import Sample, finite_array
from robustcheck._tasks.base import Breaking, Harm, Task, Transform, Yardsticks
from robustcheck._tasks.normal import Likelihood, Truth, correlated_rows, true_scales, unit_rows
from robustcheck._tasks.views import Loss, standardised


def _unpacked(answer: Any, X: Array) -> Any:
    if (matrix := scatter(answer)) is not None and not hasattr(answer, "scale_"):
        return np.sqrt(np.diag(matrix))
    # MinMaxScaler's `scale_` is the factor that it multiplies by, so its range comes first.
    answer = attribute(answer, "data_range_", "scale_", "scale", "statistic")
    # Libraries put the scale last: (location, scale), or (mean, median, deviation).
    return one_of_several(answer, X.shape[1], -1)


def _by_column(fit: Any, X: Array, **keywords: Any) -> Any:
    return [_unpacked(fit(column, **keywords), column[:, None]) for column in X.T]


def _read(answer: Any, X: Array, subject: Reading) -> Array:
    scales, dim = finite_array("scale", _unpacked(answer, X)), X.shape[1]
    if scales.size != dim or scales.squeeze().ndim > 1:
        raise InvalidArgument(
            f"it has shape {scales.shape}, not ({dim},), a scale for each column. A function of "
            "one column is called on each, unless its argument is named X."
        )
    if scales.min() < 0:
        raise InvalidArgument(
            f"it gives {scales.min():g} for column {scales.argmin()}; a scale cannot be negative."
        )
    return scales.reshape(dim)


def _plain_fit(sample: Sample) -> Array:
    deviations: Array = sample.X.std(axis=0)
    return deviations


def _move(clean: Sample, start: Array, end: Array, lift: Lift) -> Number:
    units = np.array([scale_of(column[:, None]) for column in clean.X.T])
    return (abs(lift(end) - lift(start)) / units).max()


def _transformed(scales: Array, change: Transform, lift: Lift) -> Array:
    stretched: Array = lift(abs(change.matrix.diagonal())) * lift(scales)
    return stretched


def _least_gaps(clean: Sample) -> Array:
    gaps: Array = np.diff(np.sort(clean.X, axis=0), axis=0).min(axis=0, initial=np.inf)
    return gaps


def _least_gap(clean: Sample, column: int, lift: Lift) -> Number:
    return np.diff(lift(np.sort(clean.X[:, column]))).min()


def _allowed_gap(scales: Array, column: int, limit: float, lift: Lift) -> Number:
    return limit * lift(scales[column])


def _implosion(clean: Sample, replaced: Sequence[int], scales: Array, limit: float) -> Harm:
    """Any half of the values holds two clean ones, so a scale of it cannot be far below a gap."""
    column = int((scales / _least_gaps(clean)).argmin())
    return Harm(
        "least gap between clean values",
        partial(_least_gap, clean, column),
        partial(_allowed_gap, scales, column, limit),
        f"the scale of column {column} imploded to {scales[column]:.3g}",
    )


def _median_deviation(sample: Sample, outliers: int) -> Array:
    gaps = np.abs(sample.X - np.median(sample.X, axis=0))
    deviations: Array = np.median(gaps, axis=0) / NormalDist().inv_cdf(0.75)
    return deviations


def _error(clean: Sample, scales: Array) -> float:
    """Unlike `move`, this counts a scale that halves like one that doubles."""
    ratios = scales / _plain_fit(clean)
    return float(np.maximum(ratios, 1 / ratios).max() - 1)


def _scale_errors(scales: Array, dim: int) -> Array:
    return scales / true_scales(dim) - 1


def _scale_names(dim: int) -> list[str]:
    return [f"relative error of the scale of column {n}" for n in range(dim)]


def _excess_over_deviation(samples: Sequence[Sample], models: Sequence[Array]) -> float:
    """Compare two samples, so that a constant factor in the scale cancels."""
    first, second = (np.log(models[n] / samples[n].X.std(axis=0)) for n in (0, 1))
    return float(samples[0].rows * np.mean((first - second) ** 2))


def _deviances(clean: Sample, scales: Array, rows: Sample) -> Array:
    """Return `deviance` for a diagonal matrix, which a wide table has no room to build."""
    variances = (scales / _plain_fit(clean)) ** 2
    cells = standardised(clean, rows) ** 2 / variances + np.log(2 * np.pi * variances)
    return np.asarray(cells.sum(axis=1))


DEFINED = (
    Task(
        name="scale",
        read_answer=_read,
        plain_fit=_plain_fit,
        # One more could tie with a clean value in half of the rows.
        most_outliers=lambda rows, dim: (rows - 2) // 2,
        move=_move,
        transformed=_transformed,
        _changes=("shift", "scale"),
        _factors=(-1,),
        _breaking=Breaking(
            attacks="implosion",
            corruption="tied values",
            suits=lambda clean: bool(_least_gaps(clean).all()),
            harm=_implosion,
            outliers="followed",
        ),
        _manners=Manners(
            unpacked=_unpacked,
            size=lambda rows, dim: dim,
            axis=True,
            by_column=_by_column,
            columns_first=True,
        ),
        _truth=Truth(draw=correlated_rows, errors=_scale_errors, names=_scale_names),
        _likelihood=Likelihood(draw=unit_rows, excess=_excess_over_deviation, samples=2),
        _reference_fit=_median_deviation,
        _yardsticks=Yardsticks(
            error=_error,
            error_words="relative error against the clean standard deviation, up or down",
            naive="standard deviation",
            reference="median absolute deviation",
            harm="carries the scale away, or makes it implode",
            efficient=True,
            median_bound=False,
            entries=lambda scales, names: list(zip(names, scales, strict=True)),
            loss=Loss("normal deviance", _deviances, trimmed=0),
        ),
        _library_kind="scaler",
        _first_claims='rc.Breakdown(0.1), rc.Equivariant("shift", "scale")',
    ),
)
