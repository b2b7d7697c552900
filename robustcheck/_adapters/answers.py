"""Reads an answer. InvalidArgument says what is wrong with it, and NoOracle why we cannot say."""

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np

from robustcheck._adapters import for_statsmodels, for_torch
from robustcheck._adapters.for_torch import as_arrays
from robustcheck._adapters.probing import NoOracle, Scores, departure, probe, trial_points
from robustcheck._arguments import InvalidArgument, show
from robustcheck._losses.model import Model
from robustcheck._losses.robust import LABELLED, as_model
from robustcheck._measures.arithmetic import Array, rounded
from robustcheck._measures.sample import finite_array


def read_answer(
    answer: Any,
    dim: int,
    task: str,
    intercept: bool | None,
    *,
    X: Array | None = None,
    precision: str = "float64",
    tensors: bool = False,
) -> Model:
    """Return the model in `answer`.

    `X` is what it was fitted to: statsmodels results need it, and probes are placed around it.
    With `tensors`, its methods take tensors.
    """
    if answer is None:
        raise InvalidArgument("it is None.")
    if task not in LABELLED:
        return _moments(as_arrays(answer), dim, task)
    X = np.eye(dim) if X is None else rounded(X)
    with np.errstate(all="ignore"):
        model = _linear(as_arrays(answer), X, task, precision, tensors)
    if intercept is False and model.intercept:
        raise InvalidArgument(
            f"it has the intercept {model.intercept:g}, but the subject says intercept=False."
        )
    if intercept is None:
        return model
    return replace(model, intercept=(model.intercept or 0.0) if intercept else None)


def _linear(answer: Any, X: Array, task: str, precision: str, tensors: bool) -> Model:
    dim, name = X.shape[1], type(answer).__name__
    if for_statsmodels.is_results(answer):
        return for_statsmodels.read_results(answer, X, task)
    if for_torch.is_module(answer) and type(answer) is for_torch.loaded().nn.Linear:
        return as_model(for_torch.linear_parts(answer, task), dim, task)
    final = _final_model(answer)
    scores = _scores(answer, task, tensors, labels_too=not hasattr(final, "coef_"))
    # A linear kernel is scored through sums that cancel, so its coef_ is the more accurate.
    if hasattr(final, "coef_") and (scores is None or getattr(final, "kernel", "") == "linear"):
        return _from_attributes(final, dim, task)
    if scores is None:
        if hasattr(answer, "fit"):
            raise NoOracle(f"the fitted {name} has no coef_, predict or decision_function")
        return as_model(answer, dim, task)
    at = trial_points(X)
    values = scores(at)
    # coef_ may refer to centred or selected columns, or pass through a link. The scores decide.
    with contextlib.suppress(AttributeError, InvalidArgument):
        model = _from_attributes(final, dim, task)
        if not departure(model, at, values, X, precision):
            return model
    only_predicts = hasattr(answer, "predict") and not hasattr(answer, "decision_function")
    if task == "classification" and only_predicts and np.isin(values, (-1, 0, 1)).all():
        raise NoOracle(f"the fitted {name} gives only labels, and has no decision_function")
    model = probe(scores, X)
    if gap := departure(model, at, values, X, precision):
        finite_array("its predictions", values)
        raise NoOracle(f"the fitted {name} is not linear: its scores leave a plane by {gap:.3g}")
    return model


def _final_model(answer: Any) -> Any:
    # RANSAC and the search classes keep their final model in an attribute.
    for wrapped in ("best_estimator_", "estimator_"):
        if not hasattr(answer, "coef_"):
            answer = getattr(answer, wrapped, answer)
    return answer


def _from_attributes(fitted: Any, dim: int, task: str) -> Model:
    coef, offset = as_arrays((fitted.coef_, getattr(fitted, "intercept_", None)))
    through_origin = not getattr(fitted, "fit_intercept", True) and not np.any(offset)
    return as_model((np.ravel(coef), None if through_origin else offset), dim, task)


def _scores(answer: Any, task: str, tensors: bool, *, labels_too: bool) -> Scores | None:
    """Return the answer's own way to score rows. A classifier's `predict` is the last resort."""
    names = ["decision_function"] * (task == "classification")
    names += ["predict"] * (task == "regression" or labels_too)
    method = next((getattr(answer, name) for name in names if hasattr(answer, name)), answer)
    if for_torch.is_module(method):
        method, tensors = for_torch.forward(method), False
    if not callable(method):
        return None

    def scores(X: Array) -> Array:
        values = rounded(as_arrays(method(for_torch.as_tensor(X) if tensors else X.copy())))
        if task == "classification" and np.shape(values) == (len(X), 2):
            values = np.diff(values)
        if np.shape(values) not in ((len(X),), (len(X), 1)):
            raise InvalidArgument(f"its scores for {len(X)} rows have shape {np.shape(values)}.")
        return values.ravel()

    return scores


def _moments(answer: Any, dim: int, task: str) -> Model:
    names = ("location_",) if task == "mean" else ("location_", "covariance_")
    if all(hasattr(answer, name) for name in names):
        parts = as_arrays(tuple(getattr(answer, name) for name in names))
        answer = parts[0] if task == "mean" else parts
    elif hasattr(answer, "fit"):
        raise NoOracle(f"the fitted {type(answer).__name__} has no {' and '.join(names)}")
    if task == "mean":
        return as_model(answer, dim, task)
    if not (isinstance(answer, tuple) and len(answer) == 2):
        raise InvalidArgument(f"it is {show(answer)}, not a pair (location, covariance).")
    covariance = finite_array("covariance", answer[1])
    if covariance.shape != (dim, dim) and (covariance.size, dim) != (1, 1):
        raise InvalidArgument(f"covariance has shape {covariance.shape}, not ({dim}, {dim}).")
    return Model(as_model(answer[0], dim, "covariance").coef, None, covariance.reshape(dim, dim))


def read_computed(answer: Any, quantity: str, data: tuple[Array, ...]) -> Model:
    """Return, as a model's `coef`, the number that was computed or the points of an attack."""
    if answer is None:
        raise InvalidArgument("it is None.")
    answer = as_arrays(answer)
    if quantity != "attack":
        value = finite_array("the value", answer)
        if value.size != 1:
            raise InvalidArgument(f"it has shape {value.shape}, but must be one number.")
        return Model(value.reshape(1))
    given = data[:-1]  # X, and y if there is one
    pair = len(given) == 2 and isinstance(answer, tuple) and len(answer) == 2
    moved = answer if pair else (answer, *given[1:])
    arrays = [finite_array(name, part) for name, part in zip("Xy", moved, strict=False)]
    for name, array, before in zip("Xy", arrays, given, strict=False):
        if array.shape != before.shape:
            raise InvalidArgument(f"the moved {name} has shape {array.shape}, not {before.shape}.")
    return Model(np.column_stack(arrays))
