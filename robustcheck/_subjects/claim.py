"""What all claims share."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, Self, TypeAlias

from robustcheck._arguments import (
    InvalidArgument,
    number,
    rational,
)

Share: TypeAlias = float | Fraction | Callable[[int, int], int]


@dataclass(frozen=True)
class Claim:
    """A promise made for an estimator."""

    _name: ClassVar[str]  # on the command line and in files
    _tasks: ClassVar[tuple[str, ...]]

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _fit_task(self, task: str) -> None:
        """Raise if the claim says nothing about `task`."""
        if task not in self._tasks:
            raise InvalidArgument(
                f"{type(self).__name__} does not apply to task={task!r}; "
                f"it is a claim about {' or '.join(self._tasks)}."
            )

    def _fit_keywords(self, keywords: frozenset[str]) -> None:
        """Raise if the claim needs a keyword that the fit does not name."""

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
            "Correct it, or narrow the subject's Domain to the data that it can take."
        ) from error


def positive_or_function(name: str, value: object) -> None:
    if not callable(value):
        number(name, value, above=0, hint="a function will do too")


def value_at(name: str, value: float | Callable[..., float], *arguments: float) -> float:
    """Return a claim's constant, which may be a function of `arguments`."""
    if not callable(value):
        return float(value)
    name = f"{name}({', '.join(f'{argument:g}' for argument in arguments)})"
    return number(name, evaluate(name, value, *arguments), above=0)
