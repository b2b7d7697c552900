"""What an estimator can promise. A claim is data; the checks give it meaning."""

import math
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, Self, TypeAlias

from robustcheck._arguments import (
    InvalidArgument,
    flag,
    norm_order,
    number,
    one_of,
    rational,
    show,
)
from robustcheck._measures.balls import MOVES

Share: TypeAlias = float | Fraction | Callable[[int, int], int]


@dataclass(frozen=True)
class Claim:
    """A promise made for an estimator."""

    _name: ClassVar[str]  # on the command line and in files
    _tasks: ClassVar[tuple[str, ...]]

    def _set(self, field: str, value: object) -> None:
        object.__setattr__(self, field, value)

    def _fit_task(self, task: str) -> None:
        """Raise if the claim says nothing about `task`."""
        if task not in self._tasks:
            raise InvalidArgument(
                f"{type(self).__name__} does not apply to task={task!r}; "
                f"it is a claim about {' or '.join(self._tasks)}."
            )

    def _evaluated(self, rows: int, dim: int, outliers: int) -> Self:
        """Return the claim with each function replaced by its value on one case."""
        return self


@dataclass(frozen=True)
class OutlierClaim(Claim):
    """A promise that holds while at most a `fraction` of the rows is replaced."""

    fraction: Share

    def __post_init__(self) -> None:
        if not callable(self.fraction):
            hint = "for 10% outliers pass 0.1, or pass a function (rows, dim) -> count"
            number("fraction", self.fraction, above=0, at_most=0.5, hint=hint)

    def _count(self, rows: int, dim: int, task: str) -> int:
        """Return the most rows that may be replaced."""
        if callable(self.fraction):
            name = f"fraction({rows}, {dim})"
            # Formulas such as (rows - dim - 1) // 2 go negative on small samples.
            count = math.floor(number(name, evaluate(name, self.fraction, rows, dim)))
        else:
            count = math.floor(rational(self.fraction) * rows)
        return max(0, min(count, most_outliers(rows, dim, task)))

    def _evaluated(self, rows: int, dim: int, outliers: int) -> Self:
        return replace(self, fraction=Fraction(outliers, rows)) if callable(self.fraction) else self


def most_outliers(rows: int, dim: int, task: str) -> int:
    """Return the count beyond which no equivariant estimator can tell outliers from the rest."""
    return (rows - 1 - (dim if task in ("regression", "covariance") else 0)) // 2


def evaluate(name: str, function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function that is part of a claim, and blame the claim if it raises."""
    try:
        return function(*arguments)
    except Exception as error:
        raise InvalidArgument(
            f"The claim's {name} raised {type(error).__name__}: {error}. "
            "Make it total, or narrow the subject's Domain."
        ) from error


@dataclass(frozen=True, kw_only=True)
class RobustERM(Claim):
    """The fit minimises the robust loss at `radius`, within `factor * (1 + rtol)`.

    `norms` are the attacker's norms that it supports, from 1, 2 and inf. `moves` says what the
    attacker moves in regression, as in `WInf`.
    """

    norms: tuple[float, ...] = (math.inf,)
    moves: str = "joint"
    factor: float = 1
    rtol: float = 1e-3

    _name = "robust-erm"
    _tasks = ("mean", "regression", "classification")

    def __post_init__(self) -> None:
        several = isinstance(self.norms, Iterable) and not isinstance(self.norms, str)
        given: Any = self.norms if several else [self.norms]
        orders = tuple(dict.fromkeys(attack_norm("norms", order) for order in given))
        if not orders:
            raise InvalidArgument("norms=() must hold at least one of 1, 2 and math.inf.")
        self._set("norms", orders)
        one_of("moves", self.moves, MOVES)
        number("factor", self.factor, at_least=1, hint="1 means the exact minimum")
        number("rtol", self.rtol, at_least=0, below=1)


def attack_norm(name: str, value: object) -> float:
    """Return one of the norms that the checks attack in."""
    order = norm_order(name, value)
    if order not in (1, 2, math.inf):
        raise InvalidArgument(
            f"{name} has {show(value)}, but the gate attacks in 1, 2 or math.inf."
        )
    return order if order == math.inf else int(order)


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
    """

    _: KW_ONLY
    factor: float | None = None
    per_coordinate: bool = False

    _name = "resilient"
    _tasks = ("mean",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.factor is not None:
            number("factor", self.factor, above=0)
        flag("per_coordinate", self.per_coordinate)


CLAIMS: dict[str, type[Claim]] = {claim._name: claim for claim in (RobustERM, Breakdown, Resilient)}
