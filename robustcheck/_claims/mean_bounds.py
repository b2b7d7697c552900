"""Bounds on the error of a mean in terms of the clean sample's variance."""

import math
import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from robustcheck._bounds.spectral import sigma
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import replaced_space, widest_space
from robustcheck._claims.check import RTOL, Check, Comparison, Terms, bracket, worst
from robustcheck._claims.resilient import location_error, premise
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array, norms, rounded
from robustcheck._measures.sample import Sample
from robustcheck._subjects.claim import value_at
from robustcheck._subjects.claims.outliers import DimensionFree, KappaRobust
from robustcheck._subjects.domain import spread


def _judge_dimension_free(case: Case, models: Sequence[Model], terms: Terms) -> Comparison:
    errors, floor = location_error(case.clean, models[0], terms)
    constant = value_at("constant", terms.claim.constant, float(case.share))
    scale = sigma(case.clean, terms.lift)
    slope, floor = constant * float(case.share) ** 0.5 * (1 + RTOL), floor * case.clean.dim**0.5
    return Comparison(
        "error",
        bracket(norms(errors, 2)),
        bracket(slope * scale.lower + floor, slope * scale.upper + floor),
        f"{constant:.4g} x sigma x sqrt({case.share}), where sigma is {scale.upper:.6g}",
    )


def _dimension_free_spaces(terms: Terms, setting: Setting) -> list[Space]:
    # Errors that grow as sqrt(dim) stay under any provable constant until there are many columns.
    return [
        replaced_space(setting, terms.outliers, fits=300),
        widest_space(setting, terms.outliers, fits=80),
    ]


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


def _judge_kappa(case: Case, models: Sequence[Model], terms: Terms) -> Comparison:
    rows, dim = case.sample.X.shape
    kappa = value_at("kappa", terms.claim.kappa, rows, len(case.replaced))

    def compare(kept: Array, terms: Terms) -> Comparison:
        honest = Sample(case.sample.X[kept])
        errors, floor = location_error(honest, models[0], terms)
        # Where the honest rows agree the bound is 0, and an iteration needs some room.
        floor += RTOL**2 * spread(case.clean.X)
        table = terms.lift(honest.X)
        root_trace = norms((table - table.mean(axis=0)).ravel(), 2) / honest.rows**0.5
        left_out = np.delete(np.arange(rows), kept).tolist()
        return Comparison(
            "distance from the honest mean",
            bracket(norms(errors, 2)),
            bracket(kappa**0.5 * (1 + RTOL) * root_trace + floor * dim**0.5),
            f"kappa is {kappa:.4g}, and all rows are honest but {reprlib.repr(left_out)}",
        )

    sets = list(_honest_sets(case, models[0].coef))
    estimates = [compare(kept, replace(terms, lift=rounded)) for kept in sets]
    hardest = worst(estimates)
    return hardest if terms.lift is rounded else compare(sets[estimates.index(hardest)], terms)


def _kappa_spaces(terms: Terms, setting: Setting) -> list[Space]:
    def few(rows: int, dim: int) -> int:
        return math.ceil(terms.outliers(rows, dim) / 6)

    # A typical kappa is huge near half the rows, so only few outliers put it to a hard test.
    return [
        replaced_space(setting, count, fits=400, most_columns=32) for count in (terms.outliers, few)
    ]


DIMENSION_FREE = Check(
    id="dimension-free",
    kind="claim",
    claims=(DimensionFree,),
    source="Resilience under bounded covariance",
    statement="replacing a share e of the rows costs at most a constant x sigma x sqrt(e)",
    failure="The error exceeds the declared constant, often because it grows with the dimension.",
    tasks=DimensionFree._tasks,
    spaces=_dimension_free_spaces,
    premise=premise,
    judge=_judge_dimension_free,
)
KAPPA_ROBUST = Check(
    id="kappa-robust",
    kind="claim",
    claims=(KappaRobust,),
    source="Allouah et al. 2023",
    statement="the squared distance from any honest set's mean is at most kappa x its variance",
    failure="Some set of rows could be the honest ones, and the fit is too far from their mean.",
    tasks=KappaRobust._tasks,
    spaces=_kappa_spaces,
    premise=premise,
    judge=_judge_kappa,
)
