"""The criterion of Byzantine-robust aggregation."""

import math
import reprlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import replaced_space
from robustcheck._claims.check import RTOL, Comparison, Context, compared, own_check, worst
from robustcheck._claims.location import has_outliers, location_error, rounding_of_mean
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array, norms, rounded, spread
from robustcheck._measures.sample import Sample
from robustcheck._subjects.claim import Claim, Share, positive_or_function, value_at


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


def _honest_sets(case: Case, answer: Array) -> Iterator[Array]:
    """Yield sets of rows that could be the honest ones: the true one, and those furthest away."""
    X, outliers = case.sample.X, len(case.replaced)
    honest = np.delete(np.arange(len(X)), case.replaced)
    yield honest
    gaps = X - answer
    away = gaps[honest].mean(axis=0)
    heights = gaps @ (away / (np.abs(away).max() or 1))
    for scores in (heights, -heights, norms(gaps, 2)):
        yield np.sort(np.argsort(scores, kind="stable")[outliers:])


def _judge(case: Case, models: Sequence[Model], context: Context) -> Comparison:
    rows, dim = case.sample.X.shape
    kappa = value_at("kappa", context.claim.kappa, rows, len(case.replaced))

    def compare(kept: Array, context: Context) -> Comparison:
        honest = Sample(case.sample.X[kept])
        # Where the honest rows agree the bound is 0, and an iteration needs some room.
        floor = rounding_of_mean(honest, context) + RTOL**2 * spread(case.clean.X)
        table = context.lift(honest.X)
        root_trace = norms((table - table.mean(axis=0)).ravel(), 2) / honest.rows**0.5
        left_out = np.delete(np.arange(rows), kept).tolist()
        return compared(
            context,
            "distance from the honest mean",
            partial(location_error, honest, models[0]),
            kappa**0.5 * (1 + RTOL) * root_trace + floor * dim**0.5,
            f"kappa is {kappa:.4g}, and all rows are honest but {reprlib.repr(left_out)}",
        )

    sets = list(_honest_sets(case, models[0].coef))
    estimates = [compare(kept, replace(context, lift=rounded)) for kept in sets]
    hardest = worst(estimates)
    return hardest if context.lift is rounded else compare(sets[estimates.index(hardest)], context)


def _spaces(context: Context, setting: Setting) -> list[Space]:
    def few(rows: int, dim: int) -> int:
        return math.ceil(context.outliers(rows, dim) / 6)

    # A typical kappa is huge near half the rows, so only few outliers put it to a hard test.
    return [
        replaced_space(setting, count, fits=400, most_columns=32)
        for count in (context.outliers, few)
    ]


KAPPA_ROBUST = own_check(
    id="kappa-robust",
    claims=(KappaRobust,),
    _source="Allouah et al. 2023",
    statement="the squared distance from any honest set's mean is at most kappa x its variance",
    _failure="Some set of rows could be the honest ones, and the fit is too far from their mean.",
    _spaces=_spaces,
    _premise=has_outliers,
    judge=_judge,
)
PROMISED = (KappaRobust,)
CHECKED = (KAPPA_ROBUST,)
