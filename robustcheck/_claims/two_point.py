"""Data that several clean samples explain equally well. No estimator is near all their means."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robustcheck._bounds.modulus import two_point_instance
from robustcheck._cases.case import Case
from robustcheck._cases.clean import choose_shape
from robustcheck._cases.recipes import Recipe, Setting, Space, generator
from robustcheck._claims.check import Comparison, Context, Judgement, own_check
from robustcheck._claims.dimension_free import DIMENSION_FREE
from robustcheck._claims.kappa_robust import KAPPA_ROBUST
from robustcheck._claims.location import has_outliers
from robustcheck._claims.resilient import RESILIENT
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample
from robustcheck._subjects.subject import task_of

_OWN_CHECKS = {check.claims[0]: check for check in (RESILIENT, DIMENSION_FREE, KAPPA_ROBUST)}
_SIMPLEX = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], dtype=float)


def _two_points(rows: int, outliers: int, *, blur: bool) -> tuple[Array, list[Array]]:
    seen, high, low = (each.X for each in two_point_instance(rows, outliers, 1.0))
    if not blur:
        return seen, [high, low]
    # Break the ties, and keep the data symmetric about 0.
    steps = np.arange(1, outliers + 1)[:, None] / outliers / 1024
    middle = np.linspace(-1, 1, rows - 2 * outliers)[:, None] / 1024 * (rows > 2 * outliers + 1)
    noise = np.vstack([steps, -steps, middle])
    return seen + noise, [high + noise, low + noise]


def _simplex(rows: int, outliers: int) -> tuple[Array, list[Array]]:
    """Any one corner may have come from the opposite side. This refutes a factor of 1."""
    corner = np.arange(rows) // outliers
    seen = np.vstack([_SIMPLEX, np.zeros(3)])[np.minimum(corner, 4)]
    return seen, [np.where((corner == n)[:, None], -3 * seen, seen) for n in range(4)]


def _spaces(context: Context, setting: Setting) -> list[Space]:
    def build(recipe: Recipe) -> list[Case]:
        dim = 3 if recipe.family == "simplex" else 1
        rows, _ = choose_shape(
            replace(recipe, family="gaussian"),
            replace(setting, data=None),
            most_columns=dim,
            count=context.outliers,
        )
        most = (
            context.outliers(rows, dim) if dim == 1 else min(context.outliers(rows, 3), rows // 4)
        )
        if not (outliers := most if recipe.attack == "all-outliers" else min(most, 1)):
            return []
        if dim == 1:
            # An estimator may refuse tied data, so some of these cases have no ties.
            blur = not setting.domain.degenerate or recipe.variant % 2 == 1
            seen, cleans = _two_points(rows, outliers, blur=blur)
        else:
            seen, cleans = _simplex(rows, outliers)
        seed = int(generator(setting.seed, rows, outliers).integers(2**31))
        return [
            Case(
                task=setting.task,
                clean=Sample(clean),
                sample=Sample(seen),
                replaced=tuple(np.flatnonzero((clean != seen).any(axis=1)).tolist()),
                seed=seed,
                family=recipe.family,
                attack=recipe.attack,
            )
            for clean in cleans
        ]

    return [Space(("two-point", "simplex"), ("all-outliers", "one-outlier"), build, 24)]


def _judge(case: Case, models: Sequence[Model], context: Context) -> Judgement:
    judge = next(
        own for kind, own in _OWN_CHECKS.items() if isinstance(context.claim, kind)
    )._judged
    verdict = judge(case, models, context)
    if not (isinstance(verdict, Comparison) and verdict.violated):
        return verdict
    # By symmetry the centre is the best answer. If even that fails, every answer does.
    best = judge(case, [Model(np.zeros(case.sample.dim))], context)
    if not (isinstance(best, Comparison) and best.violated):
        return verdict
    note = "no estimator could meet this claim: the same data arises from mirror images of the "
    note += f"clean sample, and any answer is {best.observed.lower:.4g} or more from one of them"
    return replace(verdict, note=f"{verdict.note}; {note}")


TWO_POINT = own_check(
    id="two-point-bound",
    claims=tuple(_OWN_CHECKS),
    _source="The modulus as a lower bound",
    statement="the claim holds on data that several clean samples explain equally well",
    _failure="The claim is false there. The message says if it is false for every estimator.",
    _applies=lambda subject, claim: task_of(subject)._location,
    _spaces=_spaces,
    _premise=has_outliers,
    judge=_judge,
    _reducible=False,
)
CHECKED = (TWO_POINT,)
