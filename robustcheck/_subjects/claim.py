"""What all claims share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, Self, TypeAlias

from robustcheck._adapters.calling import Calling
from robustcheck._arguments import (
    InvalidArgument,
    blaming,
    number,
    rational,
)
from robustcheck._registry import Registry
from robustcheck._subjects.domain import Domain
from robustcheck._subjects.names import function_text
from robustcheck._tasks.base import TASKS, Task, lacking

Share: TypeAlias = float | Fraction | Callable[[int, int], int]


CLAIMS: "Registry[type[Claim]]" = Registry("claim", "_claims", "PROMISED")
CHECKS: Registry[Any] = Registry("check", "_claims", "CHECKED", key="id")


@dataclass(frozen=True)
class Claim:
    """A promise made for an estimator. Each kind is a frozen dataclass of JSON values.

    `name` stands for it on the command line and in files, and `needs` lists the optional members
    of a `Task` that its checks use. With a field `fraction`, it holds while at most that share of
    the rows is replaced.
    """

    name: ClassVar[str]
    needs: ClassVar[tuple[str, ...]] = ()
    _functions: ClassVar[tuple[str, ...]] = ()  # the fields that a command line may point to code
    _loads: ClassVar[bool] = False  # whether it takes those as module:name, and imports them

    def __post_init__(self) -> None:
        if hasattr(self, "fraction") and not callable(self.fraction):
            hint = "for 10% outliers pass 0.1, or pass a function (rows, dim) -> count"
            number("fraction", self.fraction, above=0, at_most=0.5, hint=hint)

    def checks(self, subject: Any) -> Sequence[Any]:
        """Return the registered checks that test this claim of `subject`."""
        mine = (check for check in CHECKS.values() if isinstance(self, check.claims))
        return [check for check in mine if check._applies(subject, self)]

    def _calling(self, task: Task) -> Calling | None:
        """Return how to call the subject, if this claim says that it is no estimator."""
        return None

    def _why_unasked(self, case: Any, subject: Any) -> str:
        """For such a claim, say why the subject need not answer `case`, if it need not."""
        return ""

    def _function_name(self, key: str) -> str | None:
        """Return the name under which a file holds a field that is code, or None for a value."""
        value = getattr(self, key)
        if isinstance(value, StoredFunction):
            return value.name
        return function_text(value) if callable(value) else None

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _lacking(self, task: Task) -> str:
        """Say why the claim means nothing for `task`, or return the empty string."""
        return lacking(task, self.needs)

    def _fit_task(self, task: Task) -> None:
        """Raise if the claim says nothing about `task`."""
        if reason := self._lacking(task):
            others = " or ".join(name for name, each in TASKS.items() if not self._lacking(each))
            raise InvalidArgument(
                f"{type(self).__name__} does not apply to task={task.name!r}, which {reason}; "
                f"it is a claim about {others or 'no registered task'}."
            )

    def _fit_keywords(self, keywords: frozenset[str]) -> None:
        """Raise if the claim needs a keyword that the fit does not name."""

    def _fit_domain(self, domain: Domain) -> None:
        """Raise if nothing within `domain` could fail the claim."""

    def _count(self, rows: int, dim: int, task: Task) -> int:
        """Return the most rows that may be replaced."""
        return max(0, min(self._asked(rows, dim), task.most_outliers(rows, dim)))

    def _asked(self, rows: int, dim: int) -> int:
        """Return the count that `fraction` gives. Formulas go negative on small samples."""
        fraction: Share = getattr(self, "fraction", 0)
        if not callable(fraction):
            return math.floor(rational(fraction) * rows)

        def value(rows: int) -> float:
            name = f"fraction({rows}, {dim})"
            return number(name, evaluate(name, fraction, rows, dim))

        if 0 < (count := value(rows)) < 1 and 0 < value(10**6) < 1:
            raise InvalidArgument(
                f"fraction({rows}, {dim}) is {count:g}, a share, but a function must return a "
                "count of rows; multiply by the rows, or pass the share as a number."
            )
        return math.floor(count)

    def _evaluated(self, case: Any) -> Self:
        """Return the claim with each function replaced by its value on `case`, for a file."""
        if not callable(getattr(self, "fraction", None)):
            return self
        values: dict[str, Any] = {"fraction": case.share}
        return replace(self, **values)


def evaluate(name: str, function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function that is part of a claim, and blame the claim if it raises."""
    way_out = "Correct it, or narrow the subject's Domain to the data that it can take."
    with blaming(f"The claim's {name}", way_out):
        return function(*arguments)


def positive_or_function(name: str, value: object) -> None:
    if not callable(value):
        number(name, value, above=0, hint="a function will do too")


def value_at(name: str, value: float | Callable[..., float], *arguments: float) -> float:
    """Return a claim's constant, which may be a function of `arguments`."""
    if not callable(value):
        return float(value)
    name = f"{name}({', '.join(f'{argument:g}' for argument in arguments)})"
    return number(name, evaluate(name, value, *arguments), above=0)


@dataclass(frozen=True)
class StoredFunction:
    """Stands in for a function of which a file holds only the name."""

    name: str

    def __call__(self, *arguments: object) -> float:
        raise InvalidArgument(f"the function {self.name} is not stored in the file")
