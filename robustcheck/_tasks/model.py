"""What an estimator returns, and what an optimiser certifies."""

from dataclasses import dataclass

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
