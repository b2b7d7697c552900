"""What an estimator returns, and what an optimiser certifies."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from robustcheck._arguments import InvalidArgument, count, show
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import finite_array


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted hypothesis. Without labels, `coef` is the location.

    `intercept` is None for a model through the origin, which is then compared with its own kind.
    """

    coef: Array
    intercept: float | None = None


class Moments(NamedTuple):
    """A fitted location and covariance."""

    location: Array
    covariance: Array


@dataclass(frozen=True, eq=False)
class Optimum:
    """A minimiser of the robust loss, with bounds on the minimum.

    `upper` is the robust loss of (`coef`, `intercept`). No model has a loss below `lower`.
    """

    coef: Array
    intercept: float
    lower: float
    upper: float


def as_model(value: Any, dim: int, *, labelled: bool) -> Model:
    """Read an array, a pair (coef, intercept) or an Optimum as a model for `dim` columns."""
    intercept = None
    if isinstance(value, Model | Optimum):
        value, intercept = value.coef, value.intercept
    elif labelled and isinstance(value, tuple) and len(value) == 2:
        value, intercept = value
    coef = finite_array("model", value)
    if coef.shape != (dim,) and (coef.shape, dim) != ((), 1):
        pair = ", or (coef, intercept)" if labelled else ""
        raise InvalidArgument(
            f"model has shape {coef.shape}, but the data has {count(dim, 'column')}; "
            f"it must be an array of shape ({dim},){pair}."
        )
    if intercept is None:
        return Model(coef.reshape(dim))
    if (offset := finite_array("intercept", intercept)).size != 1:
        raise InvalidArgument(f"intercept={show(intercept)} must be one number.")
    return Model(coef.reshape(dim), offset.item())


def as_answer(model: Any) -> Any:
    """Return any task's model as users write it. A `Model` is an array or (coef, intercept)."""
    if not isinstance(model, Model):
        return model
    return model.coef if model.intercept is None else (model.coef, model.intercept)


def flattened(model: Any) -> Array:
    """Return all the numbers of any task's model."""
    answer = getattr(model, "numbers", as_answer(model))  # a tree or a network lists its own
    parts = answer if isinstance(answer, tuple) else [answer]
    return np.concatenate([np.ravel(part) for part in parts])


def refilled(model: Any, values: Array) -> Any:
    """Return a model of the same kind and shape as `model`, whose `flattened` is `values`."""
    if isinstance(model, Model):
        dim = len(model.coef)
        return Model(values[:dim], None if model.intercept is None else float(values[dim]))
    if not isinstance(model, tuple):
        return values.reshape(np.shape(model))
    parts = np.split(values, np.cumsum([np.size(part) for part in model])[:-1])
    return getattr(model, "_make", tuple)(map(refilled, model, parts))


def listed(model: Any, digits: int = 6) -> str:
    """Return the first few numbers of any task's model."""
    values = flattened(model)
    entries = [f"{float(value):.{digits}g}" for value in values[:6]]
    return f"[{', '.join([*entries, '...'] if len(values) > 6 else entries)}]"


def describe_model(model: Model) -> str:
    """Return a model in a few characters."""
    offset = "" if model.intercept is None else f" with intercept {float(model.intercept):.6g}"
    return listed(model.coef) + offset
