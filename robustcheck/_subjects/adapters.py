"""How to call an estimator, and how to read its answer as a model."""

import contextlib
import copy
import functools
import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, show
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import finite_array
from robustcheck._tasks.losses import LABELLED, as_model
from robustcheck._tasks.model import Model

KEYWORDS = (
    "radius",
    "train_radius",
    "test_radius",
    "norm",
    "outliers",
    "fraction",
    "seed",
    "sample_weight",
)


def is_estimator(fit: Any) -> bool:
    """Return whether `fit` is an object with a `fit` method, in scikit-learn's manner."""
    return callable(getattr(fit, "fit", None))


def named_keywords(fit: Any, task: str) -> frozenset[str]:
    """Return the keywords that `fit` asks for, or raise if we could not call it."""
    if is_estimator(fit):
        return frozenset({"sample_weight"}).intersection(inspect.signature(fit.fit).parameters)
    if not callable(fit):
        raise InvalidArgument(f"fit={show(fit)} must be a function or a scikit-learn estimator.")
    try:
        signature = inspect.signature(fit)
    except ValueError:  # some compiled functions have none
        return frozenset()
    data = ("X", "y") if task in LABELLED else ("X",)
    try:
        taken = set(signature.bind_partial(*data).arguments)
        if isinstance(fit, functools.partial):
            taken |= set(fit.keywords)
        names = frozenset(KEYWORDS).intersection(signature.parameters) - taken
        signature.bind(*data, **dict.fromkeys(names))
    except TypeError as error:
        raise InvalidArgument(
            f"fit{signature} cannot be called as fit({', '.join(data)}) for task={task!r}: "
            f"{error}. It may also name {', '.join(KEYWORDS)}; bind anything else with "
            "functools.partial or --param."
        ) from None
    return names


def call(
    fit: Any,
    data: tuple[Array, ...],
    keywords: Mapping[str, Any],
    seed: int,
    *,
    refit: bool = False,
) -> Any:
    """Fit a function, or a fresh and seeded copy of an estimator, and return its answer.

    With `refit`, the same function or copy is first fitted to other data of the same shape.
    """
    run = fit
    if is_estimator(fit):
        estimator = _seeded_copy(fit, seed)
        run = estimator.fit
        keywords = {key: value for key, value in keywords.items() if np.any(value != 1)}
    if refit:
        with contextlib.suppress(ValueError):
            run(3 * data[0][::-1] + data[0].std(), *(y.copy() for y in data[1:]), **keywords)
    answer = run(*data, **keywords)
    return estimator if answer is None and run is not fit else answer


def _seeded_copy(fit: Any, seed: int) -> Any:
    if hasattr(fit, "__sklearn_clone__"):
        estimator = fit.__sklearn_clone__()
        names = [name for name in estimator.get_params() if name.split("__")[-1] == "random_state"]
        estimator.set_params(**dict.fromkeys(names, seed))
    else:
        estimator = copy.deepcopy(fit)
    return estimator


def read_answer(answer: Any, dim: int, task: str, intercept: bool | None) -> Model:
    """Return the model in `answer`, or raise InvalidArgument saying what is wrong with it."""
    if answer is None:
        raise InvalidArgument("it is None.")
    if task == "covariance":
        return _location_and_covariance(answer, dim)
    if task == "mean":
        return as_model(getattr(answer, "location_", answer), dim, task)
    model = as_model(_linear_parts(answer), dim, task)
    if intercept is False and model.intercept:
        raise InvalidArgument(
            f"it has the intercept {model.intercept:g}, but the subject says intercept=False."
        )
    if intercept is None:
        return model
    return replace(model, intercept=(model.intercept or 0.0) if intercept else None)


def _linear_parts(answer: Any) -> Any:
    # RANSAC and the search classes keep their final model in an attribute.
    for wrapped in ("estimator_", "best_estimator_"):
        if not hasattr(answer, "coef_"):
            answer = getattr(answer, wrapped, answer)
    if not hasattr(answer, "coef_"):
        if is_estimator(answer):
            raise InvalidArgument(f"the fitted {type(answer).__name__} has no coef_.")
        return answer
    coef, offset = np.ravel(answer.coef_), getattr(answer, "intercept_", None)
    through_origin = not getattr(answer, "fit_intercept", True) and not np.any(offset)
    return coef if offset is None or through_origin else (coef, offset)


def _location_and_covariance(answer: Any, dim: int) -> Model:
    if hasattr(answer, "covariance_") and hasattr(answer, "location_"):
        answer = (answer.location_, answer.covariance_)
    if not (isinstance(answer, tuple) and len(answer) == 2):
        raise InvalidArgument(f"it is {show(answer)}, not a pair (location, covariance).")
    covariance = finite_array("covariance", answer[1])
    if covariance.shape != (dim, dim) and (covariance.size, dim) != (1, 1):
        raise InvalidArgument(f"covariance has shape {covariance.shape}, not ({dim}, {dim}).")
    return Model(as_model(answer[0], dim, "covariance").coef, None, covariance.reshape(dim, dim))


def guess_task(fit: Any) -> str | None:
    """Return the task of a scikit-learn estimator, or None for anything else."""
    if isinstance(fit, type) or not hasattr(fit, "__sklearn_tags__"):
        return None
    if hasattr(fit, "mahalanobis"):
        return "covariance"
    kinds = {"regressor": "regression", "classifier": "classification"}
    return kinds.get(fit.__sklearn_tags__().estimator_type)
