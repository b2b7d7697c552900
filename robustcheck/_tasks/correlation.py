"""The correlation: a number from -1 to 1 for each pair of columns."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from robustcheck._adapters.answers import Reading
from robustcheck._adapters.manners import Manners
from robustcheck._adapters.results import attribute, scatter
from robustcheck._arguments import InvalidArgument
from robustcheck._losses.model import listed
from robustcheck._measures.arithmetic import Array, Lift, Number
from robustcheck._measures.sample import Sample, finite_array, masses
from robustcheck._tasks.base import (
    Breaking,
    Harm,
    Task,
    Yardsticks,
    fewer_by_the_columns,
    unmoved,
)
from robustcheck._tasks.normal import Truth, correlated_rows, correlation_errors, correlation_names
from robustcheck._tasks.views import Loss, by_pair, deviance, standardised

_ROUNDING = 1e-5  # of a correlation, even in float32
_NOISE = 1e-3  # of the spacing of the clean rows on their line


def _unpacked(answer: Any, X: Array) -> Any:
    if (matrix := scatter(answer)) is not None:
        deviations = np.sqrt(np.diag(matrix))
        return matrix / np.outer(deviations, deviations)
    answer = attribute(answer, "statistic", "correlation_", "correlation")
    # A pair is (correlation, p-value), unless it holds the two rows of a matrix.
    if isinstance(answer, tuple) and len(answer) == 2 and np.ndim(answer[0]) != 1:
        answer = answer[0]
    if X.shape[1] == 2 and np.size(answer) == 1:
        number = np.ma.filled(answer, np.nan).item()
        return [[1, number], [number, 1]]
    return answer


def _by_two_columns(fit: Any, X: Array, **keywords: Any) -> Array:
    matrix = np.eye(X.shape[1])
    for i, j in zip(*np.triu_indices(len(matrix), 1), strict=True):
        pair = X[:, i : j + 1 : j - i]  # a view, so that a change to it is noticed
        answer = np.asarray(_unpacked(fit(pair, **keywords), pair), float)
        if answer.shape != (2, 2):
            return answer  # for the contract to say what is wrong
        matrix[i, j] = matrix[j, i] = answer[0, 1]
    return matrix


def _by_pair(fit: Any, X: Array, **keywords: Any) -> Array:
    return _by_two_columns(lambda pair: fit(*pair.T, **keywords), X)


def _read(answer: Any, X: Array, subject: Reading) -> Array:
    matrix, dim = finite_array("correlation", _unpacked(answer, X)), X.shape[1]
    if matrix.shape != (dim, dim):
        raise InvalidArgument(
            f"it has shape {matrix.shape}, not ({dim}, {dim}), a correlation for each two columns."
        )
    i, j = divmod(int(abs(matrix).argmax()), dim)
    if abs(matrix[i, j]) > 1 + _ROUNDING:
        raise InvalidArgument(
            f"it gives {matrix[i, j]:g} for columns {i} and {j}; a correlation lies from -1 to 1."
        )
    return matrix


def _pearson(X: Array) -> Array:
    centred = X - X.mean(axis=0)
    centred /= np.abs(centred).max(axis=0)  # far outliers must not overflow
    return np.corrcoef(centred, rowvar=False)


def _quadrant(sample: Sample, outliers: int) -> Array:
    """Return the correlation of the signs about the medians, made consistent for normal data."""
    signs = np.sign(sample.X - np.median(sample.X, axis=0))
    matrix: Array = np.sin(np.pi / 2 * _pearson(signs))
    return matrix


def _move(clean: Sample, start: Array, end: Array, lift: Lift) -> Number:
    return abs(lift(end) - lift(start)).max()


def _on_a_line(rng: np.random.Generator, rows: int, dim: int, asked: bool) -> Array:
    places = rng.permutation(rows) + rng.uniform(-0.05, 0.05, rows)
    table = (places[:, None] + _NOISE * rng.normal(size=(rows, dim))) / rows - 0.5
    slopes = rng.choice([-4, 4], dim) * 2.0 ** rng.integers(-1, 2, dim)
    line: Array = table * slopes + rng.integers(-2, 3, dim)
    return line


def _is_on_a_line(clean: Sample) -> bool:
    """Return whether the rows are about evenly spaced on a line, with about the usual noise."""
    ordered = clean.X[clean.X[:, 0].argsort()]
    if clean.rows < 3 or not (ordered[-1] - ordered[0]).all():
        return False
    places = (ordered - ordered[0]) / (ordered[-1] - ordered[0]) * (clean.rows - 1)
    noise = np.abs(places - places[:, :1]).max(axis=0)[1:] / _NOISE
    even = np.abs(np.diff(places[:, 0]) - 1).max() <= 0.25
    return bool(even and noise.min() >= 0.1 and noise.max() <= 16)


def _against(matrix: Array, i: int, j: int, sign: float, lift: Lift) -> Number:
    return 1 - sign * lift(matrix[i, j])


def _turned_sign(clean: Sample, replaced: Sequence[int], matrix: Array, limit: float) -> Harm:
    signs = np.sign(_pearson(clean.X))
    i, j = divmod(int((signs * matrix + 2 * np.eye(clean.dim)).argmin()), clean.dim)
    return Harm(
        "distance from the clean correlation",
        partial(_against, matrix, i, j, float(signs[i, j])),
        1 + _ROUNDING,
        f"columns {i} and {j} have a clean correlation of {signs[i, j]:+g}, and with outliers it "
        f"gave {matrix[i, j]:.3g}",
    )


DEFINED = (
    Task(
        name="correlation",
        read_answer=_read,
        plain_fit=lambda sample: _pearson(sample.X),
        describe=lambda matrix: listed(matrix[np.triu_indices(len(matrix), 1)]),
        most_outliers=fewer_by_the_columns,
        move=_move,
        transformed=unmoved,
        _changes=("shift", "scale"),
        _settled_on_ties=True,
        _factors=(1, 8),
        # The pairs grow with the square of the columns, and each may be a call of its own.
        _columns=(2, 4),
        _defined=lambda sample: bool(np.ptp(sample.X[masses(sample) > 0], axis=0).all()),
        _breaking=Breaking(
            attacks="sign",
            corruption="discordant rows",
            suits=_is_on_a_line,
            harm=_turned_sign,
            outliers="anywhere",
            draw=_on_a_line,
        ),
        _manners=Manners(
            unpacked=_unpacked,
            size=lambda rows, dim: dim**2,
            by_pair=_by_pair,
            by_two_columns=_by_two_columns,
        ),
        _truth=Truth(draw=correlated_rows, errors=correlation_errors, names=correlation_names),
        _reference_fit=_quadrant,
        _yardsticks=Yardsticks(
            error_words="difference from Pearson's correlation of the clean rows",
            naive="Pearson's correlation",
            reference="quadrant correlation",
            shaped=lambda X: X + 0.5 * X.sum(axis=1, keepdims=True),
            harm="turns the sign, where the clean rows lie on a line",
            entries=by_pair,
            loss=Loss(
                "normal deviance",
                lambda clean, matrix, rows: deviance(standardised(clean, rows), matrix),
                trimmed=0,
            ),
        ),
        _first_claims='rc.Breakdown(0.1), rc.Equivariant("shift", "scale"), rc.Invariant("order")',
    ),
)
