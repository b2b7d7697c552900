"""What an estimator returns, and what an optimiser certifies."""

from dataclasses import dataclass
from typing import Any

from robustcheck._measures.arithmetic import Array


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted hypothesis. For the mean and covariance tasks `coef` is the location.

    `intercept` is None for a model through the origin, which is then compared with its own kind.
    """

    coef: Array
    intercept: float | None = None
    covariance: Array | None = None


@dataclass(frozen=True, eq=False)
class Optimum:
    """A minimiser of the robust loss, with bounds on the minimum.

    `upper` is the robust loss of (`coef`, `intercept`). No model has a loss below `lower`.
    """

    coef: Array
    intercept: float
    lower: float
    upper: float


def as_answer(model: Model) -> Any:
    """Return a model as users write it: an array, (coef, intercept) or (location, covariance)."""
    if model.covariance is not None:
        return model.coef, model.covariance
    return model.coef if model.intercept is None else (model.coef, model.intercept)


def describe_model(model: Model) -> str:
    """Return a model in a few characters."""

    def listed(values: Array) -> str:
        entries = [f"{float(value):.6g}" for value in values[:6]] + ["..."] * (len(values) > 6)
        return f"[{', '.join(entries)}]"

    if model.covariance is not None:
        return f"{listed(model.coef)} with covariance {listed(model.covariance.ravel())}"
    offset = "" if model.intercept is None else f" with intercept {float(model.intercept):.6g}"
    return listed(model.coef) + offset
