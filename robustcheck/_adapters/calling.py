"""How to call an estimator."""

import contextlib
import copy
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustcheck._adapters import for_sklearn, for_statsmodels
from robustcheck._adapters.answers import Reading
from robustcheck._adapters.manners import Adapted, stand_in
from robustcheck._arguments import InvalidArgument, show, signature_of
from robustcheck._measures.arithmetic import Array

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
COUNTS = "_counts"  # what each row reports as its number of examples; only `Federated` asks
COMPONENTS = ("components", "n_components")  # two names for one more, where a task has them


def is_estimator(fit: Any) -> bool:
    """Return whether `fit` is an object with a `fit` method, in scikit-learn's manner."""
    return callable(getattr(fit, "fit", None)) and not for_statsmodels.model_class(fit)


@dataclass(frozen=True)
class Calling:
    """What a subject's function is given, and how its answer is read."""

    arrays: tuple[str, ...]  # the names of its positional arguments
    keywords: tuple[str, ...]  # those that it may name
    read: Callable[[Any, tuple[Array, ...], Reading], Any]  # of the answer and those arrays
    answer: str = "model"  # what it returns, in a word
    # Turns a function that takes a column, a pair or an axis into one of those arrays.
    adapt: "functools.partial[Adapted] | None" = None


def named_keywords(fit: Any, calling: Calling, task: str) -> frozenset[str]:
    """Return the keywords that `fit` asks for, or raise if we could not call it."""
    if calling.answer != "model":
        return keywords_of(fit, task, calling.arrays, calling.keywords)
    if for_statsmodels.model_class(fit):
        for_statsmodels.settings(fit)  # refuses a misspelt one
        return frozenset()
    if is_estimator(fit):
        named = {"sample_weight"} if for_sklearn.weight_names(fit) else set()
        settings = {name for name in COMPONENTS if name in calling.keywords and hasattr(fit, name)}
        return frozenset(named | settings)
    if not callable(fit):
        raise InvalidArgument(f"fit={show(fit)} must be a function or a scikit-learn estimator.")
    if calling.adapt:
        fit = stand_in(fit, calling.adapt(fit))
    return keywords_of(fit, task, calling.arrays, calling.keywords)


def keywords_of(
    fit: Any, task: str, data: tuple[str, ...], offered: tuple[str, ...]
) -> frozenset[str]:
    """Return those of the `offered` keywords that a function of `data` names, or raise."""
    try:
        signature = signature_of(fit)
    except ValueError:  # some compiled functions have none
        return frozenset()
    except TypeError:
        raise InvalidArgument(f"fit={show(fit)} must be a function.") from None
    try:
        taken = set(signature.bind_partial(*data).arguments)
        if isinstance(fit, functools.partial):
            taken |= set(fit.keywords)
        names = frozenset([*offered, COUNTS]).intersection(signature.parameters) - taken
        signature.bind(*data, **dict.fromkeys(names))
    except TypeError as error:
        raise InvalidArgument(
            f"fit{signature} cannot be called as fit({', '.join(data)}) for task={task!r}: "
            f"{error}. It may also name {', '.join(offered)}; bind anything else with "
            "functools.partial or --param."
        ) from None
    return names


def overridden_defaults(fit: Any, keywords: frozenset[str]) -> dict[str, float]:
    """Return the radii and counts among `keywords` to which `fit` gives a default other than 0.

    Their author may have meant something else by the name, such as the radius of a clipping.
    """
    budgets = sorted(keywords - {"norm", "seed", "sample_weight", *COMPONENTS})
    defaults = {name: signature_of(fit).parameters[name].default for name in budgets}
    return {name: each for name, each in defaults.items() if isinstance(each, int | float) and each}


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
        for name in keywords.keys() & COMPONENTS:
            setattr(estimator, name, keywords[name])
        keywords = {k: v for k, v in keywords.items() if k not in COMPONENTS and np.any(v != 1)}
        if (weights := keywords.pop("sample_weight", None)) is not None:
            keywords |= dict.fromkeys(for_sklearn.weight_names(estimator), weights)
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


def library_kind(fit: Any) -> str | None:
    """Return what a library says that its estimator is, such as "regressor", or else None."""
    if hasattr(fit, "mahalanobis") or for_statsmodels.is_unlabelled(fit):
        return "covariance estimator"
    if for_statsmodels.model_class(fit):
        return "classifier" if for_statsmodels.is_binary(fit) else "regressor"
    if isinstance(fit, type) and is_estimator(fit):
        with contextlib.suppress(TypeError):  # it needs arguments
            fit = fit()
    kind = for_sklearn.kind_of(fit)
    if isinstance(fit, type):
        return kind
    if kind in (None, "transformer") and is_estimator(fit) and hasattr(fit, "transform"):
        if type(fit).__name__.endswith("Scaler"):
            return "scaler"
        return "decomposition" if hasattr(fit, "n_components") else "transformer"
    return kind
