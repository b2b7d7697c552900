"""Linear regression: a plane for real labels."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from robustcheck._adapters.answers import read_linear
from robustcheck._adapters.manners import Manners
from robustcheck._bounds.propositions import excess_loss, regression_bound
from robustcheck._losses.model import Model, describe_model
from robustcheck._losses.regression import residuals
from robustcheck._losses.robust import LOSSES
from robustcheck._measures.arithmetic import (
    Array,
    Bracket,
    Lift,
    Number,
    rms,
    rounded,
    scale_of,
    snapped,
    spread,
)
from robustcheck._measures.sample import Sample, labels, once_per_sample, points
from robustcheck._tasks.base import MomentBounds, Task, Yardsticks, fewer_by_the_columns
from robustcheck._tasks.linear import (
    LinearFrame,
    coefficients,
    least_squares,
    scores,
    transformed_plane,
    trimmed_squares,
)
from robustcheck._tasks.normal import Likelihood, Truth, correlated_rows, true_centres
from robustcheck._tasks.views import Loss, Opinion

_NOISE = 1.5


def _slope(answer: Any, X: Array) -> Any:
    """A function of a line that was given a table may broadcast it, and return many slopes."""
    return getattr(answer, "slope", 0.0)


def _draw_labels(X: Array, rng: np.random.Generator, *, noisy: bool) -> Array:
    rows, dim = X.shape
    coef = rng.choice([-2, -1, -0.5, 0.5, 1, 3], dim) * (rng.random(dim) < 0.8)
    noises = [
        rng.normal(size=rows),
        rng.normal(size=rows) / 8,
        rng.lognormal(size=rows) - 1,
        rng.normal(size=rows) * np.linspace(0.25, 3, rows),
        np.zeros(rows),
    ]
    noise = noises[rng.integers(len(noises) - noisy)]
    # Labels in other units than the features make every coefficient large.
    gain = 1 if noisy else rng.choice([1, 1, 1, 1, 1, 256])
    return gain * snapped(X @ coef + rng.choice([0, 0, 2]) + noise)


@once_per_sample
def _label_moments(clean: Sample) -> tuple[float, float]:
    return labels(clean).mean(), spread(labels(clean))


def _profile(clean: Sample, model: Model, lift: Lift) -> Array:
    centre, size = _label_moments(clean)
    return (scores(clean.X, model, lift) - centre) / (size or 1)


def _move(clean: Sample, start: Model, end: Model, lift: Lift) -> Number:
    """Return the root-mean-square change of the predictions at the clean rows."""
    shift = lift(end.intercept or 0.0) - lift(start.intercept or 0.0)
    changes = lift(clean.X) @ (lift(end.coef) - lift(start.coef)) + shift
    return rms(changes) / (_label_moments(clean)[1] or scale_of(labels(clean)))


def _on_a_plane(X: Array, rng: np.random.Generator, offset: bool) -> Sample:
    y = X @ rng.choice([-2, -1, 0.5, 1, 3], X.shape[1])
    return Sample(X, y + offset * 2.0 ** np.round(np.log2(spread(X) or 1)))


def _off_the_plane(clean: Sample, model: Model | None) -> str:
    through_origin = model is not None and model.intercept is None
    table = points(clean) - (0 if through_origin else points(clean)[0])
    X, y = table[:, :-1] / np.abs(table[:, :-1]).max(axis=0), table[:, -1]
    missed = y - X @ np.linalg.lstsq(X, y, rcond=None)[0]
    if np.abs(missed).max() <= 1e-6 * spread(y) + 1e-14 * np.abs(y).max():
        return ""
    if through_origin:
        return "the plane misses the origin, and the model has no intercept"
    return "the rows lie on no plane"


def _moment_errors(
    clean: Sample, model: Model, fraction: Fraction, rounding: Callable[[float], float], lift: Lift
) -> Iterator[tuple[str, "partial[Any]", Bracket]]:
    """Hold the excess squared loss on the clean sample to rho2."""
    intercept = model.intercept is not None
    if (rho := regression_bound(clean, fraction, intercept=intercept, lift=lift)) is None:
        return
    X, y = (values - intercept * values.mean(axis=0) for values in (clean.X, labels(clean)))
    slopes = np.abs(np.linalg.lstsq(X, y, rcond=None)[0])
    size = float(np.abs(clean.X).max(axis=0) @ slopes + np.abs(labels(clean)).max())
    # On an exact fit the bound is 0, and an iteration needs some room.
    floor = rounding(size) + 1e-6 * (spread(labels(clean)) or size or 1)
    bound = Bracket(*((end**0.5 + floor) ** 2 for end in (rho.lower, rho.upper)))
    yield "excess squared loss", partial(excess_loss, clean, model), bound


def _trimmed(sample: Sample, outliers: int) -> Model:
    return trimmed_squares(sample, outliers, table=points(sample))


def noise_of(clean: Sample, truth: Model) -> float:
    """Return the size of the residuals, or a small part of the labels' if the fit is exact."""
    return max(float(rms(residuals(clean, truth))), spread(labels(clean)) / 100)


@once_per_sample
def _truth(clean: Sample, intercept: bool) -> tuple[Model, float]:
    truth = least_squares(clean, intercept=intercept)
    return truth, noise_of(clean, truth)


def _error(clean: Sample, model: Model) -> float:
    truth, noise = _truth(clean, model.intercept is not None)
    return _move(clean, truth, model, rounded) * _label_moments(clean)[1] / noise


def _true_plane(dim: int, like: Model | None) -> tuple[Array, float]:
    """Return slopes and an intercept, which is 0 for a subject that fits none."""
    return np.resize([1.5, -4.0], dim), 0.0 if like and like.intercept is None else 2.0


def _noisy_plane(rng: np.random.Generator, rows: int, dim: int, like: Model | None) -> Sample:
    X, (slopes, intercept) = correlated_rows(rng, rows, dim, like).X, _true_plane(dim, like)
    return Sample(X, X @ slopes + intercept + _NOISE * rng.normal(size=rows))


def _unit_plane(rng: np.random.Generator, rows: int, dim: int, like: Model | None) -> Sample:
    X, (slopes, intercept) = rng.normal(size=(rows, dim)), _true_plane(dim, like)
    # With centred columns, least squares has the same slopes with and without an intercept.
    X = X - X.mean(axis=0)
    return Sample(X, X @ slopes + intercept + rng.normal(size=rows))


def _plane_errors(model: Model, dim: int) -> Array:
    slopes, intercept = _true_plane(dim, model)
    central = (model.coef - slopes) @ true_centres(dim) + (model.intercept or 0.0) - intercept
    return np.append(model.coef / slopes - 1, central / _NOISE)


def _plane_names(dim: int) -> list[str]:
    slopes = [f"relative error of the slope of column {n}" for n in range(dim)]
    return [*slopes, "error of the central prediction in standard deviations of the noise"]


def _excess_over_squares(samples: Sequence[Sample], models: Sequence[Model]) -> float:
    X, y = samples[0].X, labels(samples[0])
    best = np.linalg.lstsq(X, y - y.mean(), rcond=None)[0]
    return float(np.sum((X @ (models[0].coef - best)) ** 2) / len(best))


DEFINED = (
    Task(
        name="regression",
        labels="real",
        read_answer=partial(read_linear, classes=False),
        plain_fit=least_squares,
        describe=describe_model,
        most_outliers=fewer_by_the_columns,
        draw_labels=_draw_labels,
        move=_move,
        transformed=transformed_plane,
        _general=True,
        _robust=LOSSES["regression"],
        _profile=_profile,
        _manners=Manners(unpacked=_slope, size=lambda rows, dim: 1, labelled=True),
        _exact_sample=_on_a_plane,
        _inexact=_off_the_plane,
        _truth=Truth(draw=_noisy_plane, errors=_plane_errors, names=_plane_names),
        _likelihood=Likelihood(draw=_unit_plane, excess=_excess_over_squares),
        _frame=LinearFrame,
        # The smallness condition fails for Gaussian rows from 1/6, and sooner for others.
        _moment_bounds=MomentBounds((1 / 40, 1 / 12), _moment_errors),
        _reference_fit=_trimmed,
        _yardsticks=Yardsticks(
            error=_error,
            error_words="error of the predictions, in standard deviations of the noise",
            naive="least squares",
            reference="trimmed squares",
            efficient=True,
            entries=coefficients,
            loss=Loss(
                "absolute error of the prediction",
                lambda clean, model, rows: abs(residuals(rows, model)),
            ),
            opinion=Opinion(
                "prediction",
                lambda model, X: scores(X, model),
                lambda clean: _truth(clean, True)[1],
            ),
        ),
        _library_kind="regressor",
        _first_claims='rc.Breakdown(0.1, where="y"), rc.Equivariant("shift", "scale")',
    ),
)
