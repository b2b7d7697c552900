"""Classification of the labels -1 and +1: by a halfspace, or by any model with a `predict`."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from robustcheck._adapters.answers import read_classes
from robustcheck._losses.model import Model, describe_model
from robustcheck._losses.robust import LOSSES
from robustcheck._measures.arithmetic import Array, Lift, Number, rms, spread
from robustcheck._measures.sample import Sample, labels
from robustcheck._tasks.base import Task, Transform, Yardsticks
from robustcheck._tasks.linear import (
    LinearFrame,
    coefficients,
    least_squares,
    scores,
    transformed_plane,
    trimmed_squares,
)
from robustcheck._tasks.views import Loss, Opinion


def _draw_labels(X: Array, rng: np.random.Generator, *, noisy: bool) -> Array:
    rows = len(X)
    centred = (X - np.median(X, axis=0)) if rng.random() < 0.5 else X
    y = np.where(centred @ rng.normal(size=X.shape[1]) > 0, 1.0, -1.0)
    # Few flips on long samples keep the exact optimum within reach.
    y[rng.permutation(rows)[: rng.integers(min(rows // 3, 3) + 1)]] *= -1
    if np.ptp(y) == 0 and rows > 1:
        y[rng.integers(rows)] *= -1
    return y


def _profile(clean: Sample, model: Model, lift: Lift) -> Array:
    """Only the direction of a classifier matters, and scores that are all but 0 have none."""
    values = scores(clean.X, model, lift)
    return values / size if (size := rms(values)) > 1e-9 * min(1, spread(clean.X)) else 0 * values


def _predictions(model: Any, X: Array) -> Array:
    return model.predict(X) if hasattr(model, "predict") else np.sign(scores(X, model))


def _relabelled(clean: Sample, start: Any, end: Any) -> float:
    """Return the share of points among the rows that the two label differently.

    The rows themselves would not do, since a deep tree repeats their labels whatever else it does.
    """
    rng = np.random.default_rng(0)
    first, second, third = clean.X[rng.integers(clean.rows, size=(3, 512))]
    along, across = rng.uniform(-0.25, 0.75, size=(2, 512, 1))
    points = first + along * (second - first) + across * (third - first)
    return float(np.mean(_predictions(start, points) != _predictions(end, points)))


def _transformed(model: Any, change: Transform, lift: Lift) -> Any:
    if not hasattr(model, "predict"):
        return transformed_plane(model, change, lift)
    back = np.linalg.inv(change.matrix).T
    return SimpleNamespace(predict=lambda X: model.predict((X - change.shift) @ back), fit=model)


def _describe(model: Any) -> str:
    if isinstance(model, SimpleNamespace):
        return f"the image of {model.fit}"
    return describe_model(model) if isinstance(model, Model) else str(model)


def _move(clean: Sample, start: Any, end: Any, lift: Lift) -> Number:
    if hasattr(start, "predict") or hasattr(end, "predict"):
        return _relabelled(clean, start, end)
    return rms(_profile(clean, end, lift) - _profile(clean, start, lift))


def _trimmed(sample: Sample, outliers: int) -> Model:
    return trimmed_squares(sample, outliers, table=sample.X)


def _error(clean: Sample, model: Any) -> float:
    return float(_mistakes(clean, model, clean).mean())


def _mistakes(clean: Sample, model: Any, rows: Sample) -> Array:
    return np.asarray(_predictions(model, rows.X) != labels(rows), dtype=float)


DEFINED = (
    Task(
        name="classification",
        labels="class",
        read_answer=read_classes,
        plain_fit=least_squares,
        describe=_describe,
        draw_labels=_draw_labels,
        move=_move,
        transformed=_transformed,
        _robust=LOSSES["classification"],
        _frame=LinearFrame,
        _reference_fit=_trimmed,
        _yardsticks=Yardsticks(
            harm="takes its error halfway to a coin's",
            error=_error,
            error_words="share of the clean rows that are misclassified",
            naive="least squares",
            reference="trimmed squares",
            entries=coefficients,
            loss=Loss("number of mistakes for each row", _mistakes, trimmed=None),
            opinion=Opinion("label", _predictions, lambda clean: 0),
        ),
        _library_kind="classifier",
        _first_claims='rc.Invariant("order", "refit")',
    ),
)
