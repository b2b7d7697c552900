"""Follows a classifier's `predict` where it does not cut the scores at 0."""

import numpy as np

from robustcheck._adapters.probing import NoOracle, Scores, forgiven, is_single, trial_points
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array

_LADDER = 2.0 ** np.arange(-60, 61, 2)
_CUTS, _ROUNDS = 64, 10  # of the search for the threshold, which then has all its digits


def as_predicted(
    model: Model, predict: Scores, scores: Scores | None, X: Array, precision: str
) -> Model:
    """Return the halfspace that `predict` labels by, given the linear `model` of its `scores`."""
    at = trial_points(X)
    single = is_single(scores(at) if scores else _scored(model, at), precision)

    def agrees(plane: Model, own: Scores | None) -> bool:
        points = np.vstack([at, *_either_side(plane, at[:4], X, single)])
        labels = predict(points)
        if not np.isin(labels, (-1, 0, 1)).all():  # it gives scores or probabilities
            return True
        values = own(points) if own else _scored(plane, points)
        clear = np.abs(values) > forgiven(plane, points, X, single=single)
        return np.array_equal(labels[clear] > 0, values[clear] > 0)

    if agrees(model, scores):
        return model
    found = _at_threshold(model, predict, X)
    if not agrees(found, None):
        raise NoOracle("its predict is no threshold on its linear scores")
    return found


def _scored(model: Model, at: Array) -> Array:
    return at @ model.coef + (model.intercept or 0.0)


def _either_side(model: Model, at: Array, X: Array, single: bool) -> list[Array]:
    """Return these rows, moved along one axis until they are just clear of the model's plane."""
    step = _unit_step(model, X)
    on = at - np.outer(_scored(model, at), step)
    off = np.outer(2 * forgiven(model, on, X, single=single), step)
    # Estimators refuse rows that their precision cannot hold.
    most = np.finfo(np.float32 if single else np.float64).max ** 0.5
    return [each[(np.abs(each) < most).all(axis=1)] for each in (on + off, on - off)]


def _unit_step(model: Model, X: Array) -> Array:
    """Return the move that adds 1 to the score, along the axis that counts most. It may be 0."""
    slopes, step = np.abs(model.coef), np.zeros(X.shape[1])
    if slopes.any():
        axis = np.lexsort([slopes, slopes * np.abs(X).max(axis=0)])[-1]
        step[axis] = 1 / model.coef[axis]
    return step


def _at_threshold(model: Model, predict: Scores, X: Array) -> Model:
    """Find where the label changes, on the line through the origin along which the score grows."""
    step = _unit_step(model, X)
    unit = max(1.0, abs(model.intercept or 0.0), float(np.abs(X @ model.coef).max()))
    values = unit * np.concatenate([-_LADDER[::-1], _LADDER])
    positive = predict(np.outer(values, step)) > 0
    sign = 1.0 if positive[-1] else -1.0
    if positive[0] == positive[-1]:
        return Model(0 * step, sign)
    for _ in range(_ROUNDS):
        change = max(1, int(np.argmax(positive == (sign > 0))))
        values = np.linspace(values[change - 1], values[change], _CUTS + 1)
        positive = predict(np.outer(values, step)) > 0
    return Model(sign * model.coef, -sign * float(values[_CUTS // 2]))
