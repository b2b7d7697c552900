"""The criterion of Byzantine-robust aggregation."""

import math
import reprlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from robustcheck._cases.case import Case, nonfinite_cells, reported_counts
from robustcheck._cases.forgery import HONEST_COUNT
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import long_spaces, replaced_space, wide_spaces
from robustcheck._claims.check import RTOL, Comparison, Context, compared, own_check
from robustcheck._claims.location import has_outliers, location_error
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array, Lift, Number, norms, rounded, spread
from robustcheck._measures.sample import Sample
from robustcheck._subjects.claim import Claim, Share, positive_or_function, value_at

_RUNS = 9  # of sorted rows: all of them for up to 8 outliers
_ROUNDS = 4


@dataclass(frozen=True)
class KappaRobust(Claim):
    """For every set H of all rows but `outliers`, ||fit - mean(H)||^2 <= kappa * trace Cov(H).

    This is the (f, kappa) criterion of Byzantine-robust aggregation (Allouah et al., 2023).
    `kappa` is a number or a function of (rows, outliers).
    """

    fraction: Share = field(default=0.49, kw_only=True)
    kappa: float | Callable[[int, int], float]

    name = "kappa-robust"
    needs = ("_location",)

    def __post_init__(self) -> None:
        super().__post_init__()
        positive_or_function("kappa", self.kappa)

    def _evaluated(self, case: Case) -> Self:
        kappa = value_at("kappa", self.kappa, case.sample.rows, len(case.replaced))
        return replace(super()._evaluated(case), kappa=kappa)


def _hardest_set(case: Case, answer: Array, share_of: Callable[[Array], float]) -> Array:
    """Search the sets of rows that could be the honest ones for the largest share of the bound.

    With m the mean of a set less the answer, and v the trace of its covariance, no set has a larger
    |m|^2 / v than the best of those that lie nearest to answer + m (1 + v / |m|^2). In one column
    that is a run of the sorted rows. Honest rows are finite, and report one count.
    """
    finite = ~nonfinite_cells(case).any(axis=1)
    rows = np.flatnonzero(finite & np.equal(reported_counts(case), HONEST_COUNT))
    gaps, size = case.sample.X[rows] - answer, case.sample.rows - len(case.replaced)
    outliers, honest = len(rows) - size, np.flatnonzero(~np.isin(rows, case.replaced))

    def share(kept: Array) -> float:
        return share_of(rows[kept])

    away = gaps[honest].mean(axis=0)
    order = np.argsort(
        gaps @ (away / np.abs(away).max() if away.any() else away + 1), kind="stable"
    )
    runs = np.unique(np.linspace(0, outliers, _RUNS if gaps.shape[1] == 1 else 3).astype(int))
    outermost = np.argsort(norms(gaps, 2), kind="stable")[outliers:]
    best = max([honest, outermost, *(order[start : start + size] for start in runs)], key=share)
    for _ in range(_ROUNDS):
        mean = gaps[best].mean(axis=0)
        target = mean * (1 + (_root_trace(gaps[best]) / norms(mean, 2)) ** 2)
        nearest = np.argsort(norms(gaps - target, 2), kind="stable")[:size]
        if not share(nearest) > share(best) * (1 + 1e-9):
            break
        best = nearest
    return rows[np.sort(best)]


def _root_trace(table: Array) -> Number:
    return norms((table - table.mean(axis=0)).ravel(), 2) / len(table) ** 0.5


def _judge(case: Case, models: Sequence[Model], context: Context) -> Comparison:
    X, (rows, dim), answer = case.sample.X, case.sample.X.shape, models[0].coef
    kappa = value_at("kappa", context.claim.kappa, rows, len(case.replaced))
    # Where the honest rows agree the bound is 0, and an iteration needs some room.
    room, grain = RTOL**2 * spread(case.clean.X), 16 + rows - len(case.replaced)

    def allowed(table: Array, lift: Lift) -> Number:
        floor = context.rounding(float(np.abs(table).max()), operations=grain) + room
        return kappa**0.5 * (1 + RTOL) * _root_trace(lift(table)) + floor * dim**0.5

    def share(kept: Array) -> float:
        table = X[kept]
        return float(norms(table.mean(axis=0) - answer, 2) / allowed(table, rounded))

    kept = _hardest_set(case, answer, share)
    left_out = np.delete(np.arange(rows), kept).tolist()
    return compared(
        context,
        "distance from the honest mean",
        partial(location_error, Sample(X[kept]), models[0]),
        allowed(X[kept], context.lift),
        f"kappa is {kappa:.4g}, and all rows are honest but {reprlib.repr(left_out)}",
    )


def _spaces(context: Context, setting: Setting) -> list[Space]:
    def few(rows: int, dim: int) -> int:
        return math.ceil(context.outliers(rows, dim) / 6)

    # A typical kappa is huge near half the rows, so only few outliers put it to a hard test.
    counts = (context.outliers, few)
    usual = [replaced_space(setting, count, fits=390, most_columns=32) for count in counts]
    wide = wide_spaces(setting, lambda its: replaced_space(its, context.outliers, fits=0), fits=40)
    return [*usual, *long_spaces(setting, context.outliers), *wide]


KAPPA_ROBUST = own_check(
    id="kappa-robust",
    claims=(KappaRobust,),
    _source="Allouah et al. 2023",
    statement="the squared distance from any honest set's mean is at most kappa x its variance",
    _failure="Some set of rows could be the honest ones, and the fit is too far from their mean.",
    _spaces=_spaces,
    _premise=has_outliers,
    _climbs=True,
    _forgeable=True,
    judge=_judge,
)
PROMISED = (KappaRobust,)
CHECKED = (KAPPA_ROBUST,)
