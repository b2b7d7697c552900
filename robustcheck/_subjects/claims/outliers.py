"""Claims about outliers, and about other corruptions of small average cost."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self

from robustcheck._arguments import (
    InvalidArgument,
    flag,
    number,
    one_of,
)
from robustcheck._subjects.claim import (
    Claim,
    OutlierClaim,
    Share,
    positive_or_function,
    value_at,
)


@dataclass(frozen=True)
class Breakdown(OutlierClaim):
    """The fit stays bounded however far a `fraction` of the rows goes.

    It fails when the fit moves by more than `limit` standard deviations of the clean data, and
    that move grew tenfold as the outliers went 1,000 times further; or when a covariance turns
    singular. `where="y"` corrupts the labels only.
    """

    _: KW_ONLY
    where: str = "rows"
    limit: float = 1000

    _name = "breakdown"
    _tasks = ("mean", "regression", "covariance")

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("where", self.where, ("rows", "y"))
        number("limit", self.limit, above=0)

    def _fit_task(self, task: str) -> None:
        super()._fit_task(task)
        if self.where == "y" and task != "regression":
            raise InvalidArgument(
                f"Breakdown(where='y') corrupts labels, and task={task!r} has none; "
                "use where='rows'."
            )


@dataclass(frozen=True)
class Resilient(OutlierClaim):
    """With a share e of the rows replaced, the error is at most `factor` times rho(2e).

    rho is the clean sample's `resilience`. `factor=None` means 1 per coordinate or in one column,
    and otherwise 2, which is the projection estimator's bound.

    For regression and covariance the error is at most `factor`, by default 1, times what the
    clean sample's fourth moments allow at 2e. Those bounds exist only for small e.
    """

    _: KW_ONLY
    factor: float | None = None
    per_coordinate: bool = False

    _name = "resilient"
    _tasks = ("mean", "regression", "covariance")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.factor is not None:
            number("factor", self.factor, above=0)
        flag("per_coordinate", self.per_coordinate)

    def _fit_task(self, task: str) -> None:
        super()._fit_task(task)
        if self.per_coordinate and task != "mean":
            raise InvalidArgument(f"per_coordinate=True is for means, not task={task!r}; omit it.")


@dataclass(frozen=True)
class DimensionFree(OutlierClaim):
    """With a share e of the rows replaced, the error is at most `constant` * sigma * sqrt(e).

    sigma^2 is the largest eigenvalue of the clean covariance. `constant` may be a function of e.
    """

    _: KW_ONLY
    constant: float | Callable[[float], float]

    _name = "dimension-free"
    _tasks = ("mean",)

    def __post_init__(self) -> None:
        super().__post_init__()
        positive_or_function("constant", self.constant)

    def _evaluated(self, rows: int, dim: int, outliers: int) -> Self:
        constant = value_at("constant", self.constant, outliers / rows)
        return replace(super()._evaluated(rows, dim, outliers), constant=constant)


@dataclass(frozen=True)
class KappaRobust(OutlierClaim):
    """For every set H of all rows but `outliers`, ||fit - mean(H)||^2 <= kappa * trace Cov(H).

    This is the (f, kappa) criterion of Byzantine-robust aggregation (Allouah et al., 2023).
    `kappa` is a number or a function of (rows, outliers).
    """

    kappa: float | Callable[[int, int], float]
    fraction: Share = field(default=0.49, kw_only=True)

    _name = "kappa-robust"
    _tasks = ("mean",)

    def __post_init__(self) -> None:
        super().__post_init__()
        positive_or_function("kappa", self.kappa)

    def _evaluated(self, rows: int, dim: int, outliers: int) -> Self:
        kappa = value_at("kappa", self.kappa, rows, outliers)
        return replace(super()._evaluated(rows, dim, outliers), kappa=kappa)


@dataclass(frozen=True)
class TransportRobust(Claim):
    """The error stays small when the data is corrupted at a small average cost e <= `budget`.

    Let s be the root of the trace of the clean covariance. With `cost="l2"` (W1, measurement
    error) the rows move by e * s on average, and the error is at most `factor` * s * e. With
    `cost="l0"` (W0, corrupted cells) e cells change in the average row, and the error is at most
    `factor` * s * sqrt(e). `factor` may be a function of e.
    """

    factor: float | Callable[[float], float]
    _: KW_ONLY
    cost: str = "l2"
    budget: float = 0.25

    _name = "transport-robust"
    _tasks = ("mean",)

    def __post_init__(self) -> None:
        positive_or_function("factor", self.factor)
        if one_of("cost", self.cost, ("l2", "l0")) == "l0":
            hint = "half of one column could be replaced"
            number("budget", self.budget, above=0, below=0.5, hint=f"from 0.5 on, {hint}")
        number("budget", self.budget, above=0, at_most=1e6)
