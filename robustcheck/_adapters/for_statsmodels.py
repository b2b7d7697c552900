"""statsmodels: its model classes as fits, and its results as answers."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from robustcheck._adapters.probing import NoOracle, departure
from robustcheck._arguments import InvalidArgument, one_of, signature_of
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import finite_array


def _derives_from(kind: object, name: str) -> bool:
    return isinstance(kind, type) and any(
        base.__name__ == name and base.__module__.startswith("statsmodels.")
        for base in kind.__mro__
    )


def model_class(fit: Any) -> Any:
    """Return the model class that `fit` is, or is a `functools.partial` of, or else None."""
    kind = fit.func if isinstance(fit, functools.partial) else fit
    return kind if _derives_from(kind, "Model") or is_unlabelled(fit) else None


def is_unlabelled(fit: Any) -> bool:
    """Return whether `fit` is a class that is built on a table alone, as `CovDetS` is."""
    kind = fit.func if isinstance(fit, functools.partial) else fit
    return any(_derives_from(kind, name) for name in ("CovM", "CovDetMCD", "CovDetS", "CovDetMM"))


def is_binary(fit: Any) -> bool:
    """Return whether a model class takes the labels 0 and 1."""
    family = type(getattr(fit, "keywords", {}).get("family"))
    return _derives_from(model_class(fit), "BinaryModel") or _derives_from(family, "Binomial")


def settings(fit: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Share the bound keywords out between the constructor and its `fit` method."""
    kind, given = model_class(fit), getattr(fit, "keywords", {})
    first, second = (_setting_names(kind, method) for method in ("__init__", "fit"))
    # Both take **kwargs, and would let a misspelt setting pass.
    for name in given:
        one_of(f"a setting of {kind.__name__}", name, dict.fromkeys(first + second))
    for name, each in list(signature_of(kind.fit).parameters.items())[1:]:
        if each.default is each.empty and _is_named(each) and name not in given:
            raise InvalidArgument(
                f"{kind.__name__}.fit needs {name}; bind it with functools.partial or --param."
            )
    return (
        {name: value for name, value in given.items() if name in first},
        {name: value for name, value in given.items() if name not in first},
    )


def _setting_names(kind: type, method: str) -> list[str]:
    """Return what a method names, and if it takes **kwargs, what its docstring lists for those."""
    function = getattr(kind, method)
    parameters = signature_of(function).parameters.values()
    names = [each.name for each in parameters if _is_named(each)]
    if method == "fit" and any(each.kind is each.VAR_KEYWORD for each in parameters):
        names += re.findall(r"^ *([a-z]\w*) : ", function.__doc__ or "", re.MULTILINE)
    return [name for name in names if name not in ("self", "endog", "exog", "data")]


def _is_named(parameter: inspect.Parameter) -> bool:
    return parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)


def as_function(fit: Any, *, constant: bool) -> Callable[..., Any]:
    """Return a model class as a function of the data."""
    kind, binary, (for_model, for_fit) = model_class(fit), is_binary(fit), settings(fit)
    if is_unlabelled(fit):
        return lambda X: kind(X, **for_model).fit(**for_fit)

    def function(X: Array, y: Array) -> Any:
        exog = np.insert(X, 0, 1, axis=1) if constant else X
        return kind((y > 0).astype(float) if binary else y, exog, **for_model).fit(**for_fit)

    return function


def is_results(answer: Any) -> bool:
    """Return whether `answer` is what the `fit` method of a model returns."""
    return hasattr(answer, "params") and _derives_from(type(getattr(answer, "model", 0)), "Model")


def read_results(results: Any, X: Array, classes: bool) -> Model:
    """Return the linear predictor of `results` in terms of the columns of `X`."""
    name, exog = type(results.model).__name__, np.asarray(results.model.exog, dtype=float)
    params = finite_array("params", results.params)
    if params.shape != exog.shape[1:]:
        raise NoOracle(f"the params of {name} are not one coefficient for each column")
    if not classes:
        predicted = np.asarray(results.model.predict(params, exog), dtype=float)
        if departure(Model(params), exog, predicted, exog, "float64"):
            raise NoOracle(f"the predictions of {name} are not linear in its columns")
    even = _even_odds(results.model) if classes else 0.0
    if _has_rows(X, exog):
        return Model(params, -even or None)
    # The ends come first: where X has a constant column too, ours is more likely there.
    for place in (0, len(params) - 1, *range(1, len(params) - 1)):
        column = exog[:, place]
        if np.ptp(column) == 0 and _has_rows(X, np.delete(exog, place, axis=1)):
            return Model(np.delete(params, place), float(params[place] * column[0]) - even)
    raise NoOracle(f"{name} was fitted to other columns than those of X and a constant")


def _even_odds(model: Any) -> float:
    """Return the linear predictor at which both labels are as likely, as -0.37 under cloglog."""
    family: Any = getattr(model, "family", None)
    even = float(family.link(0.5)) if _derives_from(type(family), "Binomial") else 0.0
    return even if abs(even) > 1e-12 else 0.0


def _has_rows(X: Array, table: Array) -> bool:
    """Return whether each row of `table` is one of `X`. A fit may drop, repeat or round rows."""
    if table.shape[1] != X.shape[1]:
        return False
    ours, theirs = X.astype(np.float32), table.astype(np.float32)
    return np.array_equal(ours, theirs) or set(map(bytes, theirs)) <= set(map(bytes, ours))
