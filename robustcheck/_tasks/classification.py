"""Linear classification: a halfspace for the labels -1 and +1."""

from functools import partial

import numpy as np

from robustcheck._adapters.answers import read_linear
from robustcheck._losses.classification import margins
from robustcheck._losses.model import Model, describe_model
from robustcheck._losses.robust import LOSSES
from robustcheck._measures.arithmetic import Array, Lift, Number, rms, spread
from robustcheck._measures.sample import Sample
from robustcheck._tasks.base import Task, Yardsticks
from robustcheck._tasks.linear import (
    LinearFrame,
    least_squares,
    scores,
    transformed_plane,
    trimmed_squares,
)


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


def _move(clean: Sample, start: Model, end: Model, lift: Lift) -> Number:
    return rms(_profile(clean, end, lift) - _profile(clean, start, lift))


def _trimmed(sample: Sample, outliers: int) -> Model:
    return trimmed_squares(sample, outliers, table=sample.X)


def _error(clean: Sample, model: Model) -> float:
    return float(np.mean(~(margins(clean, model) > 0)))


DEFINED = (
    Task(
        name="classification",
        labels="class",
        read_answer=partial(read_linear, classes=True),
        plain_fit=least_squares,
        describe=describe_model,
        draw_labels=_draw_labels,
        move=_move,
        transformed=transformed_plane,
        _robust=LOSSES["classification"],
        _profile=_profile,
        _frame=LinearFrame,
        _reference_fit=_trimmed,
        _yardsticks=Yardsticks(
            harm="takes its error halfway to a coin's",
            error=_error,
            error_words="share of the clean rows that are misclassified",
            naive="least squares",
            reference="trimmed squares",
        ),
        _library_kind="classifier",
        _first_claims='rc.Invariant("order", "refit")',
    ),
)
