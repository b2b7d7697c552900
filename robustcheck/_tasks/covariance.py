"""The covariance: a location and a scatter matrix for rows without labels."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from robustcheck._adapters.answers import Reading
from robustcheck._adapters.for_torch import as_arrays
from robustcheck._adapters.probing import NoOracle
from robustcheck._adapters.results import attribute, scatter
from robustcheck._arguments import InvalidArgument, show
from robustcheck._bounds.propositions import covariance_bounds, covariance_errors
from robustcheck._losses.model import Moments, as_model, listed
from robustcheck._measures.arithmetic import Array, Bracket, Lift, Number, rms, scale_of, spread
from robustcheck._measures.sample import Sample, finite_array
from robustcheck._tasks.base import MomentBounds, Task, Transform, Yardsticks, fewer_by_the_columns
from robustcheck._tasks.concentration import concentrated
from robustcheck._tasks.frames import Frame
from robustcheck._tasks.mean import not_one_point, one_point
from robustcheck._tasks.normal import (
    Truth,
    centre_errors,
    centre_names,
    correlated_rows,
    correlation_errors,
    correlation_names,
    true_scales,
)
from robustcheck._tasks.views import Entries, Loss, Opinion, by_pair, deviance, squared_distances

_READING = """\
if hasattr(answer, "covariance_"):
    answer = answer.location_, answer.covariance_
elif hasattr(answer, "cov"):
    answer = answer.mean, answer.cov
dim = X.shape[1]
return np.array(answer[0], float).reshape(dim), np.array(answer[1], float).reshape(dim, dim)"""


def _read(answer: Any, X: Array, subject: Reading) -> Moments:
    dim = X.shape[1]
    if (matrix := scatter(answer)) is not None:
        if (location := attribute(answer, "location_", "mean")) is not answer:
            answer = as_arrays((location, matrix))
    elif hasattr(answer, "fit"):
        raise NoOracle(f"the fitted {type(answer).__name__} has no location_ and covariance_")
    if not (isinstance(answer, tuple) and len(answer) == 2):
        raise InvalidArgument(f"it is {show(answer)}, not a pair (location, covariance).")
    covariance = finite_array("covariance", answer[1])
    if covariance.shape != (dim, dim) and (covariance.size, dim) != (1, 1):
        raise InvalidArgument(f"covariance has shape {covariance.shape}, not ({dim}, {dim}).")
    return Moments(as_model(answer[0], dim, labelled=False).coef, covariance.reshape(dim, dim))


def _plain_fit(sample: Sample) -> Moments:
    centred = sample.X - (centre := sample.X.mean(axis=0))
    return Moments(centre, centred.T @ centred / sample.rows)


def _describe(model: Moments) -> str:
    return f"{listed(model.location)} with covariance {listed(model.covariance)}"


def _profile(clean: Sample, model: Moments, lift: Lift) -> Array:
    unit = spread(clean.X)
    place = (lift(model.location) - lift(clean.X.mean(axis=0))) / unit
    return np.append(place, lift(model.covariance).ravel() / unit**2)


def _move(clean: Sample, start: Moments, end: Moments, lift: Lift) -> Number:
    shift = rms(lift(end.location) - lift(start.location))
    stretch = rms(lift(end.covariance) - lift(start.covariance)) ** 0.5
    return max(shift, stretch) / scale_of(clean.X)


def _transformed(model: Moments, change: Transform, lift: Lift) -> Moments:
    matrix = lift(change.matrix)
    location = matrix @ lift(model.location) + lift(change.shift)
    return Moments(location, matrix @ lift(model.covariance) @ matrix.T)


def _thinnest(clean: Sample, model: Moments) -> Array:
    scales = clean.X.std(axis=0)
    matrix = model.covariance / (np.abs(model.covariance).max() or 1) / np.outer(scales, scales)
    values, vectors = np.linalg.eigh(matrix + matrix.T)
    return vectors[:, values.argmin()] / scales


def _on_a_flat(sample: Sample, model: Moments) -> bool:
    """Return whether the fit is singular, on a line or plane that most rows lie on and span.

    All such fits have the least determinant, which is 0.
    """
    values, vectors = np.linalg.eigh(model.covariance / (np.abs(model.covariance).max() or 1))
    thin = values <= 1e-12 * values[-1]
    if thin.all() or not thin.any():
        return False
    gaps = sample.X - model.location
    deviation = np.sqrt(np.abs(model.covariance).max())
    on = gaps[np.abs(gaps @ vectors[:, thin]).max(axis=1) <= 1e-6 * deviation]
    if 2 * len(on) <= sample.rows:
        return False
    return bool(np.linalg.matrix_rank(on - on[0], 1e-7 * deviation) >= (~thin).sum())


def _variance(model: Moments, axis: Array, lift: Lift) -> Number:
    return lift(axis) @ lift(model.covariance) @ lift(axis)


def _location_error(clean: Sample, model: Moments, lift: Lift) -> Bracket:
    return covariance_errors(clean, model, lift)[0]


def _scatter_error(clean: Sample, model: Moments, lift: Lift) -> Bracket:
    return covariance_errors(clean, model, lift)[1]


def _moment_errors(
    clean: Sample,
    model: Moments,
    fraction: Fraction,
    rounding: Callable[[float], float],
    lift: Lift,
) -> Iterator[tuple[str, "partial[Any]", Bracket]]:
    if (bounds := covariance_bounds(clean, fraction, lift)) is None:
        return
    deviations = np.linalg.svd(clean.X - clean.X.mean(axis=0), compute_uv=False) / clean.rows**0.5
    floor = rounding(float(np.abs(clean.X).max()) * clean.dim / deviations[-1])
    for quantity, error, bound, room in zip(
        ("whitened error of the location", "relative error of the covariance"),
        (_location_error, _scatter_error),
        bounds,
        (floor, 2 * floor * deviations[0] / deviations[-1]),
        strict=True,
    ):
        yield (
            quantity,
            partial(error, clean, model),
            Bracket(bound.lower + room, bound.upper + room),
        )


def least_determinant(sample: Sample, outliers: int, starts: int = 0) -> Moments:
    """Search for the minimum covariance determinant, with no correction for consistency."""

    def misfit(model: Moments) -> Array:
        gaps = sample.X - model.location
        return ((gaps @ np.linalg.pinv(model.covariance, hermitian=True)) * gaps).sum(axis=1)

    def objective(model: Moments, rows: Array) -> float:
        # Far rows can round a determinant to zero, and such a fit must not win.
        sizes = np.linalg.eigvalsh(model.covariance)
        return float(np.log(sizes.clip(1e-14 * sizes[-1] + 1e-300)).sum())

    return concentrated(sample, outliers, sample.X, _plain_fit, misfit, objective, starts)


def _error(clean: Sample, model: Moments) -> float:
    """Unlike `move`, this sees a spread that shrinks, which a curve of bias must show."""
    truth = _plain_fit(clean)
    whiten = np.linalg.inv(np.linalg.cholesky(truth.covariance))
    relative = np.nan_to_num(whiten @ model.covariance @ whiten.T).clip(-1e100, 1e100)
    ratios = np.sqrt(np.linalg.eigvalsh((relative + relative.T) / 2).clip(0))
    shift = np.linalg.norm(whiten @ (model.location - truth.location))
    return float(max(shift, ratios[-1] - 1, 1 / ratios[0] - 1))


def _parameter_errors(model: Moments, dim: int) -> Array:
    variances = np.diag(model.covariance)
    scales = np.sqrt(np.abs(variances)).clip(1e-150)
    correlations = correlation_errors(model.covariance / np.outer(scales, scales), dim)
    relative = variances / true_scales(dim) ** 2 - 1
    return np.concatenate([centre_errors(model.location), relative, correlations])


def _parameter_names(dim: int) -> list[str]:
    variances = [f"relative error of the variance of column {n}" for n in range(dim)]
    return [*centre_names(dim), *variances, *correlation_names(dim)]


class _Frame(Frame):
    """A covariance is held by a triangular root, so that every vector is a valid one."""

    def flatten(self, model: Moments) -> Array:
        values, vectors = np.linalg.eigh(model.covariance)
        root = np.linalg.qr((vectors * np.sqrt(values.clip(0))).T)[1]
        return np.append(model.location, root[np.triu_indices(len(root))])

    def vector(self, model: Moments) -> Array:
        scatter = model.covariance / np.outer(self.scales, self.scales)
        return self.flatten(Moments((model.location - self.centre) / self.scales, scatter))

    def model(self, vector: Array) -> Moments:
        dim = len(self.centre)
        root = np.zeros((dim, dim))
        root[np.triu_indices(dim)] = vector[dim:]
        root *= self.scales
        return Moments(self.centre + vector[:dim] * self.scales, root.T @ root)


def _entries(model: Moments, names: Sequence[str]) -> Entries:
    scales = np.sqrt(np.diag(model.covariance))
    pairs = by_pair(model.covariance / np.outer(scales, scales), names)
    return [
        *((f"location of {name}", model.location[n]) for n, name in enumerate(names)),
        *((f"deviation of {name}", scales[n]) for n, name in enumerate(names)),
        *((f"correlation of {pair}", value) for pair, value in pairs),
    ]


def _deviances(clean: Sample, model: Moments, rows: Sample) -> Array:
    units = clean.X.std(axis=0)
    return deviance((rows.X - model.location) / units, model.covariance / np.outer(units, units))


def _distances(model: Moments, X: Array) -> Array:
    return np.sqrt(squared_distances(X - model.location, model.covariance))


DEFINED = (
    Task(
        name="covariance",
        read_answer=_read,
        plain_fit=_plain_fit,
        describe=_describe,
        most_outliers=fewer_by_the_columns,
        move=_move,
        transformed=_transformed,
        _general=True,
        _profile=_profile,
        _exact_sample=one_point,
        _inexact=not_one_point,
        _on_a_flat=_on_a_flat,
        _thinnest=_thinnest,
        _variance=_variance,
        _truth=Truth(draw=correlated_rows, errors=_parameter_errors, names=_parameter_names),
        _frame=_Frame,
        # The smallness condition fails for Gaussian rows from 0.05, and sooner for others.
        _moment_bounds=MomentBounds((1 / 80, 1 / 30), _moment_errors),
        _reference_fit=least_determinant,
        _yardsticks=Yardsticks(
            error=_error,
            error_words="error of the location or relative error of the spread, in the worst "
            "direction",
            naive="sample covariance",
            reference="least determinant",
            entries=_entries,
            loss=Loss("normal deviance", _deviances, trimmed=0),
            opinion=Opinion("Mahalanobis distance", _distances, lambda clean: 1),
        ),
        _library_kind="covariance estimator",
        _reading=_READING,
        _first_claims='rc.Breakdown(0.1), rc.Equivariant("affine")',
    ),
)
