"""Recovers a linear model from its scores alone, and verifies that it is one."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from robustcheck._arguments import InvalidArgument
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import finite_array

Scores: TypeAlias = Callable[[Array], Array]

_MOST_ROWS = 32


class NoOracle(InvalidArgument):
    """The answer may well be right, but it is of a kind whose robust loss we cannot compute."""


def probe(scores: Scores, X: Array) -> Model:
    """Return the linear model with the same scores at the origin and far out on each axis.

    A difference of scores carries the rounding of the intercept. Steps that dwarf the data and
    its offset make that negligible, and as powers of two they divide exactly.
    """
    sizes = np.abs(X).max(axis=0)
    sizes = np.ldexp(1.0, np.frexp(np.where(sizes > 0, sizes, sizes.max()))[1])
    for steps in (sizes * 2.0**20, np.minimum(sizes, 1)):  # the second cannot overflow
        values = scores(np.vstack([np.diag(steps), -np.diag(steps), np.zeros_like(steps)]))
        ahead, behind = values[:-1].reshape(2, -1)
        coef = (ahead / 2 - behind / 2) / steps
        if np.isfinite(coef).all() and np.isfinite(values[-1]):
            return Model(coef, float(values[-1]) or None)
    finite_array("its predictions", values)
    raise InvalidArgument("its predictions are not finite.")


def trial_points(X: Array) -> Array:
    """Return rows of `X`, and points between and beyond them that lie on no axis."""
    rng = np.random.default_rng(0)
    rows = X[rng.permutation(len(X))[:_MOST_ROWS]]
    centre = np.median(X, axis=0)
    widths = np.median(np.abs(X - centre), axis=0)
    widths = np.where(widths > 0, widths, np.abs(X).max() or 1.0)
    reach = np.repeat([1, 16], 8)[:, None]
    return np.vstack([rows, centre + reach * widths * rng.normal(size=(len(reach), X.shape[1]))])


def forgiven(model: Model, at: Array, X: Array, *, single: bool) -> Array:
    """Return how far rounding may move the score of each row of `at`: inf where terms overflow.

    Half the digits are forgiven, since a pipeline or an ensemble cancels terms that we never see.
    Those can be as large as anything in the training rows `X`.
    """
    limits = np.finfo(np.float32 if single else np.float64)
    sizes = (np.abs(at) + np.abs(X).max(axis=0)) @ np.abs(model.coef) + abs(model.intercept or 0.0)
    return np.where(sizes < limits.max, np.sqrt(limits.eps) * sizes + limits.tiny, np.inf)


def is_single(values: Array, precision: str) -> bool:
    """Return whether these scores were, or may be, computed in single precision."""
    return precision == "float32" or np.array_equal(values.astype(np.float32), values)


def departure(model: Model, at: Array, values: Array, X: Array, precision: str) -> float:
    """Return the largest gap between `values` and the model's scores, or 0 if it is rounding."""
    room = forgiven(model, at, X, single=is_single(values, precision))
    gaps = np.abs(at @ model.coef + (model.intercept or 0.0) - values)
    return float(gaps[~(gaps <= room) & (room < np.inf)].max(initial=0))
