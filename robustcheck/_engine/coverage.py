"""What the decided cases of a check were like."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from robustcheck._arguments import count, kept
from robustcheck._cases.case import Case
from robustcheck._tasks.degeneracy import DEGENERACIES


@dataclass(frozen=True)
class Coverage:
    """The fewest and the most `rows`, `columns` and `outliers` in a result's decided cases.

    `share` is the largest share of replaced rows. `data` and `attacks` name the families of clean
    data and the attacks that were met.
    """

    rows: tuple[int, int]
    columns: tuple[int, int]
    outliers: tuple[int, int]
    share: float
    data: tuple[str, ...]
    attacks: tuple[str, ...]

    def __str__(self) -> str:
        def span(ends: tuple[int, int], noun: str) -> str:
            return (f"{ends[0]:,} to " if ends[0] < ends[1] else "") + count(ends[1], noun)

        outliers = f"{span(self.outliers, 'outlier')} (up to {self.share:.1%})"
        parts = [
            span(self.rows, "row"),
            span(self.columns, "column"),
            *kept({outliers: self.share}),
        ]
        return f"{', '.join(parts)} and {count(len(self.data), 'kind')} of data"


def coverage_of(case: Case) -> Coverage:
    """Return the coverage of one case."""
    (rows, dim), outliers = case.sample.X.shape, case.outliers
    names = (tuple(filter(None, [name])) for name in (case.family, case.attack))
    return Coverage((rows, rows), (dim, dim), (outliers, outliers), outliers / rows, *names)


def joined(first: Coverage | None, second: Coverage | None) -> Coverage | None:
    """Return what the two cover together."""
    if first is None or second is None:
        return first or second

    def span(a: tuple[int, int], b: tuple[int, int]) -> tuple[int, int]:
        return min(a[0], b[0]), max(a[1], b[1])

    return Coverage(
        span(first.rows, second.rows),
        span(first.columns, second.columns),
        span(first.outliers, second.outliers),
        max(first.share, second.share),
        tuple(sorted({*first.data, *second.data})),
        tuple(sorted({*first.attacks, *second.attacks})),
    )


@dataclass(frozen=True)
class Refusal:
    """How many `cases` of these `kinds` of degenerate data were refused, and the first message."""

    kinds: tuple[str, ...]
    cases: int
    message: str


def merged(refusals: Iterable[Refusal]) -> tuple[Refusal, ...]:
    """Return one entry for each set of kinds."""
    found: dict[tuple[str, ...], Refusal] = {}
    for each in refusals:
        first = found.get(each.kinds, replace(each, cases=0))
        found[each.kinds] = replace(first, cases=first.cases + each.cases)
    return tuple(found.values())


def refused_kinds(refusals: Iterable[Refusal]) -> tuple[str, ...]:
    """Return few kinds that excuse all of `refusals`, for `Domain(refuses=...)`."""
    chosen: set[str] = set()
    for each in sorted(refusals, key=lambda each: len(each.kinds)):
        if chosen.isdisjoint(each.kinds):
            chosen.add(each.kinds[0])  # the narrowest comes first
    return tuple(kind for kind in DEGENERACIES if kind in chosen)
