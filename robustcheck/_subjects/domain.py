"""The data on which an estimator makes its promises."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustcheck._arguments import flag, integer, number, one_of
from robustcheck._losses.labels import measured_columns
from robustcheck._measures.sample import Sample
from robustcheck._tasks.base import Task, unit_of
from robustcheck._tasks.degeneracy import DEGENERACIES, degeneracies, is_degenerate

ORDINARY_SCALE = 1e4
ORDINARY_OFFSET = 1e4
ORDINARY_DISTANCE = 1e12
# Least absolute deviations withstands k replaced labels while k hat diagonals sum to under a half.
_LEVERAGE = 0.45
VAST_CELLS = 2**17


@dataclass(frozen=True, kw_only=True)
class Domain:
    """The data on which a subject makes its promises. Nothing outside it can fail the subject.

    Parameters
    ----------
    min_rows, max_rows, min_dim, max_dim
        Limits on the rows and the columns.
    degenerate
        Whether it has degenerate data: "few-rows" (at most dim + 1), "flat-labels" (one class
        too), a "constant" feature, "ties" in half of a column's rows or weight, deficient "rank".
    refuses
        The kinds of degenerate data on which a ValueError is a refusal and no failure. None means
        all of them.
    extreme
        Ordinary data has scales from 1e-4 to 1e4, offsets up to 1e4 spreads and outliers up to
        1e12 spreads. This adds scales of 2^-90 and 2^90, offsets of 2^33 and outliers of 2^900, as
        far as the subject's precision can hold them.
    max_outlier
        How many spreads from the centre an outlier may lie, in place of those limits.
    leverage
        False admits only designs on which exact least absolute deviations provably withstands the
        replaced labels: their count times the largest diagonal of the hat matrix is at most 0.45.
    nonfinite
        Whether replaced rows may hold NaN and infinities, in one cell or in all.
    """

    min_rows: int = 3
    max_rows: int | None = None
    max_dim: int | None = None
    degenerate: bool = True
    extreme: bool = False
    min_dim: int = 1
    max_outlier: float | None = None
    leverage: bool = True
    refuses: tuple[str, ...] | None = None
    nonfinite: bool = False

    def __post_init__(self) -> None:
        for fewest, most in (("min_rows", "max_rows"), ("min_dim", "max_dim")):
            vars(self)[fewest] = floor = integer(fewest, getattr(self, fewest), at_least=1)
            if getattr(self, most) is not None:
                vars(self)[most] = integer(most, getattr(self, most), at_least=floor)
        for name in ("degenerate", "extreme", "leverage", "nonfinite"):
            flag(name, getattr(self, name))
        if self.max_outlier is not None:
            hint = "nearer outliers could not fail even the plain mean"
            number("max_outlier", self.max_outlier, at_least=1e4, at_most=2.0**900, hint=hint)
        if self.refuses is not None:
            several = isinstance(self.refuses, Iterable) and not isinstance(self.refuses, str)
            given: Any = self.refuses if several else [self.refuses]
            kinds = {one_of("refuses", kind, DEGENERACIES) for kind in given}
            vars(self)["refuses"] = tuple(kind for kind in DEGENERACIES if kind in kinds)


def far_end(domain: Domain, precision: str, unit: float) -> float:
    """Return how many spreads of `unit` from the centre the domain lets an outlier go."""
    held = (2.0**900 if precision == "float64" else 2.0**120) / unit
    if domain.max_outlier is None and domain.extreme:
        return min(held, 2.0**1000)
    return min(held, domain.max_outlier or ORDINARY_DISTANCE)


def at_any_scale(domain: Domain) -> Domain:
    """Widen a domain to the user's own data, which is ordinary whatever its scale and offset."""
    if domain.extreme:
        return domain
    return replace(domain, extreme=True, max_outlier=domain.max_outlier or ORDINARY_DISTANCE)


def most_replaced(domain: Domain, sample: Sample) -> int:
    """Return the most rows that may be replaced in a design as uneven as that of `sample`."""
    if domain.leverage:
        return sample.rows
    centred = sample.X - sample.X.mean(axis=0)
    basis, sizes, _ = np.linalg.svd(centred / np.abs(centred).max(axis=0).clip(1e-300), False)
    hat = 1 / sample.rows + (basis[:, sizes > 1e-12 * sizes[0]] ** 2).sum(axis=1)
    return int(_LEVERAGE / hat.max())


def contains(domain: Domain, clean: Sample, given: Sample, task: Task, replaced: int = 0) -> bool:
    """Return whether the `clean` sample and its corruption `given` both lie in `domain`."""
    if not domain.min_rows <= given.rows <= (domain.max_rows or given.rows):
        return False
    if not within_columns(domain, given.dim):
        return False
    if not (task._defined(clean) and task._defined(given)):
        return False
    if not _within_reach(domain, clean, given, task):
        return False
    if replaced and replaced > most_replaced(domain, given):
        return False
    return domain.degenerate or not (is_degenerate(clean, task) or is_degenerate(given, task))


def is_vast(domain: Domain) -> bool:
    """Return whether its tables are so large that only what is claimed is worth a fit."""
    return domain.min_rows * domain.min_dim > VAST_CELLS


def within_columns(domain: Domain, dim: int) -> bool:
    """Return whether the domain has tables of `dim` columns."""
    return domain.min_dim <= dim <= (domain.max_dim or dim)


def _within_reach(domain: Domain, clean: Sample, given: Sample, task: Task) -> bool:
    if domain.extreme and domain.max_outlier is None:
        return True
    table = measured_columns(clean, task.labels)
    centre, unit = table.mean(axis=0), unit_of(clean, task)
    ordinary = 1 / ORDINARY_SCALE <= unit <= ORDINARY_SCALE
    if not (domain.extreme or (ordinary and np.abs(centre).max() <= ORDINARY_OFFSET * unit)):
        return False
    other = measured_columns(given, task.labels)
    furthest = np.maximum(other.max(axis=0) - centre, centre - other.min(axis=0)).max()
    return bool(furthest <= (domain.max_outlier or ORDINARY_DISTANCE) * unit)


def excused(domain: Domain, sample: Sample, task: Task) -> tuple[str, ...]:
    """Return the kinds of degenerate data that let an estimator refuse `sample`."""
    kinds = degeneracies(sample, task)
    return tuple(kind for kind in kinds if domain.refuses is None or kind in domain.refuses)
