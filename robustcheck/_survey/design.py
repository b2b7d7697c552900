"""What the user chooses about a survey."""

import functools
import math
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from robustcheck._arguments import InvalidArgument, flag, integer, share, show
from robustcheck._subjects.domain import Domain
from robustcheck._subjects.subject import Subject
from robustcheck._survey.outliers import MOST_COLUMNS
from robustcheck._survey.results import Cell

FRACTIONS = (0, 0.05, 0.1, 0.2, 0.3, 0.4)
MOST_ROWS = 20_000
REPEATS = 3  # of a comparison


@dataclass(frozen=True, kw_only=True)
class Design:
    """The sizes, fractions and repeats of the measurements, as `compare` describes them.

    Surveys that share a design share their samples, and the cells of the naive and the reference
    estimator, so they must also share their options.
    """

    sizes: Sequence[Any] = ()  # each becomes (rows, columns or None)
    fractions: Sequence[float] = FRACTIONS
    repeats: int = 1
    keep_outliers: bool = False
    declare: bool = True
    domains: tuple[Domain, ...] = ()  # of all the subjects
    baselines: dict[object, list[Cell]] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        put = functools.partial(object.__setattr__, self)
        put("sizes", tuple(dict.fromkeys(map(_size, _listed("sizes", self.sizes)))))
        given = _listed("fractions", self.fractions) or FRACTIONS
        put("fractions", tuple(sorted({float(share("fractions", e, below=0.5)) for e in given})))
        put("repeats", integer("repeats", self.repeats, at_least=1))
        flag("keep_outliers", self.keep_outliers)
        flag("declare", self.declare)

    def among(self, subjects: Iterable[Subject]) -> Self:
        """Return a design whose usual sample suits all of `subjects`, if any does."""
        return replace(self, domains=tuple(each.domain for each in subjects), baselines={})

    def shapes(self, domain: Domain) -> Domain:
        """Return the rows and columns that all subjects take, or else those of `domain`."""
        every = (domain, *self.domains)
        limits: dict[str, Any] = {}
        for fewest, most in (("min_rows", "max_rows"), ("min_dim", "max_dim")):
            floor = max(getattr(each, fewest) for each in every)
            ceiling = min(getattr(each, most) or math.inf for each in every)
            if floor <= ceiling:
                limits |= {fewest: floor, most: None if ceiling == math.inf else ceiling}
        return replace(domain, **limits)


def _listed(name: str, values: Any) -> list[Any]:
    if values is None:
        return []
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InvalidArgument(f"{name}={show(values)} is not a list; pass [{show(values)}].")
    return list(values)


def _size(size: Any) -> tuple[int, int | None]:
    pair = (size, None) if isinstance(size, numbers.Number) else size
    if isinstance(pair, str) or not isinstance(pair, Iterable) or len(pair := tuple(pair)) != 2:
        raise InvalidArgument(f"sizes has {show(size)}; pass rows, or pairs such as (200, 5).")
    rows = integer("the rows of sizes", pair[0], at_least=8)
    dim = None if pair[1] is None else integer("the columns of sizes", pair[1], at_least=1)
    if rows > MOST_ROWS or (dim or 1) > min(MOST_COLUMNS, (rows - 6) / 2):
        raise InvalidArgument(
            f"sizes has {show(size)}; pass at most {MOST_ROWS:,} rows and {MOST_COLUMNS} columns, "
            "and at least 2 x columns + 6 rows."
        )
    return rows, dim
