"""The mean: a location for rows without labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robustcheck._adapters.answers import Reading
from robustcheck._adapters.for_torch import as_arrays
from robustcheck._adapters.manners import Manners
from robustcheck._adapters.results import attribute, one_of_several
from robustcheck._losses.model import Model, as_model
from robustcheck._losses.robust import LOSSES
from robustcheck._measures.arithmetic import Array, Lift, Number, norms, rms, scale_of, spread
from robustcheck._measures.sample import Sample
from robustcheck._tasks.base import Task, Transform, Yardsticks
from robustcheck._tasks.frames import Frame
from robustcheck._tasks.normal import (
    Likelihood,
    Truth,
    centre_errors,
    centre_names,
    correlated_rows,
    unit_rows,
)
from robustcheck._tasks.views import Loss

_READING = """\
answer = getattr(answer, "location_", getattr(answer, "center_", answer))
answer = answer if callable(getattr(answer, "mean", len)) else answer.mean
if isinstance(answer, tuple) and np.size(answer[0]) == X.shape[1]:
    answer = answer[0]
return np.array(answer, float).reshape(X.shape[1])"""


def _unpacked(answer: Any, X: Array) -> Any:
    # Libraries put the location first: (location, scale), or (mean, median, deviation).
    return one_of_several(attribute(answer, "location_", "center_", "mean"), X.shape[1], 0)


def _by_column(fit: Any, X: Array, **keywords: Any) -> Any:
    return np.ravel([_unpacked(fit(column, **keywords), column[:, None]) for column in X.T])


def _read(answer: Any, X: Array, subject: Reading) -> Model:
    return as_model(as_arrays(_unpacked(answer, X)), X.shape[1], labelled=False)


def _plain_fit(sample: Sample) -> Model:
    return Model(sample.X.mean(axis=0))


def _profile(clean: Sample, model: Model, lift: Lift) -> Array:
    return (lift(model.coef) - lift(clean.X.mean(axis=0))) / spread(clean.X)


def _move(clean: Sample, start: Model, end: Model, lift: Lift) -> Number:
    return rms(lift(end.coef) - lift(start.coef)) / scale_of(clean.X)


def _transformed(model: Model, change: Transform, lift: Lift) -> Model:
    return Model(lift(change.matrix) @ lift(model.coef) + lift(change.shift))


def one_point(X: Array, rng: np.random.Generator, offset: bool) -> Sample:
    """Return rows that all agree."""
    return Sample(np.tile(X[0], (len(X), 1)))


def not_one_point(clean: Sample, model: Any) -> str:
    return "the rows differ" if spread(clean.X) else ""


def _filtered(sample: Sample, outliers: int) -> Model:
    from robustcheck.estimators import spectral_filter

    return Model(spectral_filter(sample.X, outliers=outliers))


def _error(clean: Sample, model: Model) -> float:
    # Each column counts in its own unit, since the user's may differ by orders of magnitude.
    return float(np.linalg.norm((model.coef - clean.X.mean(axis=0)) / clean.X.std(axis=0)))


def _location_errors(model: Model, dim: int) -> Array:
    return centre_errors(model.coef)


def _excess_over_mean(samples: Sequence[Sample], models: Sequence[Model]) -> float:
    return float(samples[0].rows * np.mean((models[0].coef - samples[0].X.mean(axis=0)) ** 2))


class _Frame(Frame):
    def flatten(self, model: Model) -> Array:
        return model.coef

    def vector(self, model: Model) -> Array:
        return (model.coef - self.centre) / self.scales

    def model(self, vector: Array) -> Model:
        return Model(self.centre + vector * self.scales)


def _distances(clean: Sample, model: Model, rows: Sample) -> Array:
    return norms((rows.X - model.coef) / clean.X.std(axis=0), 2)


DEFINED = (
    Task(
        name="mean",
        read_answer=_read,
        plain_fit=_plain_fit,
        move=_move,
        transformed=_transformed,
        _location=True,
        _robust=LOSSES["mean"],
        _profile=_profile,
        _exact_sample=one_point,
        _inexact=not_one_point,
        _truth=Truth(draw=correlated_rows, errors=_location_errors, names=centre_names),
        _likelihood=Likelihood(draw=unit_rows, excess=_excess_over_mean),
        _frame=_Frame,
        _manners=Manners(
            unpacked=_unpacked, size=lambda rows, dim: dim, axis=True, by_column=_by_column
        ),
        _reference_fit=_filtered,
        _yardsticks=Yardsticks(
            error=_error,
            error_words="distance from the clean mean, in standard deviations",
            naive="mean",
            reference="spectral filter",
            efficient=True,
            entries=lambda model, names: list(zip(names, model.coef, strict=True)),
            loss=Loss("distance from the location, in standard deviations", _distances),
        ),
        _reading=_READING,
        _first_claims='rc.Breakdown(0.1), rc.Equivariant("shift", "scale")',
    ),
)
