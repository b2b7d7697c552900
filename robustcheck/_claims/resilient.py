"""Resilience: replacing a share e of the rows costs no more than deleting 2e of them could."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, flag, number
from robustcheck._bounds.resilience import column_resilience, resilience_against
from robustcheck._cases.case import Case
from robustcheck._cases.clean import MOST_ROWS
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import long_spaces, replaced_space
from robustcheck._claims.check import (
    RTOL,
    Context,
    Judgement,
    NotApplicable,
    compared,
    own_check,
    worst,
)
from robustcheck._claims.location import (
    column_errors,
    has_outliers,
    location_error,
    rounding_of_mean,
)
from robustcheck._claims.rivals import too_large
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Bracket, Lift, Number
from robustcheck._measures.sample import Sample
from robustcheck._subjects.claim import Claim, Share
from robustcheck._subjects.subject import task_of
from robustcheck._tasks.base import Task, member

_MOMENT_COLUMNS = 3


@dataclass(frozen=True)
class Resilient(Claim):
    """With a share e of the rows replaced, the error is at most `factor` times rho(2e).

    rho is the clean sample's `resilience`. `factor=None` means 1 per coordinate or in one column,
    and otherwise 2, which is the projection estimator's bound.

    For regression and covariance the error is at most `factor`, by default 1, times what the
    clean sample's fourth moments allow at 2e. Those bounds exist only for small e.
    """

    fraction: Share
    _: KW_ONLY
    factor: float | None = None
    per_coordinate: bool = False

    name = "resilient"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.factor is not None:
            number("factor", self.factor, above=0)
        flag("per_coordinate", self.per_coordinate)

    def _lacking(self, task: Task) -> str:
        return "" if task._location or task._moment_bounds else "has no bound on what deletions do"

    def _fit_task(self, task: Task) -> None:
        super()._fit_task(task)
        if self.per_coordinate and not task._location:
            raise InvalidArgument(
                f"per_coordinate=True is for means, not task={task.name!r}; omit it."
            )


def _spaces(context: Context, setting: Setting) -> list[Space]:
    if (bounds := setting.task._moment_bounds) is None:
        return [
            replaced_space(setting, context.outliers, fits=385),
            *long_spaces(setting, context.outliers),
        ]

    def space(share: float, fits: int) -> Space:
        def count(rows: int, dim: int) -> int:
            return min(context.outliers(rows, dim), int(share * rows))

        return replaced_space(setting, count, fits=fits, most_columns=_MOMENT_COLUMNS)

    # So few outliers that a bound exists, and then all that are claimed.
    return [*(space(share, 130) for share in bounds.shares), space(1, 40)]


def _not_tried(context: Context) -> Iterator[str]:
    if task_of(context.subject)._moment_bounds:
        yield from too_large(context, MOST_ROWS, _MOMENT_COLUMNS, "the bound from fourth moments")


def _judge_moments(case: Case, model: Any, context: Context) -> Judgement:
    factor, fraction = context.claim.factor or 1, 2 * case.share
    rounding = partial(context.rounding, operations=16 + case.clean.rows)
    errors = member(case.task._moment_bounds).errors
    comparisons = [
        compared(
            context,
            quantity,
            formula,
            Bracket(*(factor * (1 + RTOL) * end for end in (bound.lower, bound.upper))),
            f"{factor:g} x the bound from the clean fourth moments at {fraction}",
        )
        for quantity, formula, bound in errors(case.clean, model, fraction, rounding, context.lift)
    ]
    reason = (
        "the clean sample is singular, or its fourth moments bound nothing at that many outliers"
    )
    return worst(comparisons) if comparisons else NotApplicable(reason)


def _column_error(clean: Sample, model: Model, column: int, lift: Lift) -> Number:
    return column_errors(clean, model, lift)[column]


def _judge(case: Case, models: Sequence[Any], context: Context) -> Judgement:
    (model,), lift = models, context.lift
    if not case.task._location:
        return _judge_moments(case, model, context)
    claim, clean, fraction = context.claim, case.clean, 2 * case.share
    floor = rounding_of_mean(clean, context)
    by_column = claim.per_coordinate or clean.dim == 1
    factor = claim.factor or (1 if by_column else 2)
    slope = factor * (1 + RTOL)
    if by_column:
        rho = column_resilience(clean, fraction, lift)
        allowed = slope * rho + floor
        column = int(np.argmax(column_errors(clean, model, lift) / allowed))
        return compared(
            context,
            "error" if clean.dim == 1 else f"error in column {column}",
            partial(_column_error, clean, model, column),
            allowed[column],
            f"{factor:g} x the clean resilience at {fraction}, which is {float(rho[column]):.6g}",
        )
    error, floor = partial(location_error, clean, model), floor * clean.dim**0.5
    bounds = resilience_against(clean, fraction, float((error(lift) - floor) / slope), lift)
    return compared(
        context,
        "error",
        error,
        Bracket(slope * bounds.lower + floor, slope * bounds.upper + floor),
        f"{factor:g} x the clean resilience at {fraction}, which is at most {bounds.upper:.6g}",
    )


RESILIENT = own_check(
    id="resilient",
    claims=(Resilient,),
    _source="Resilience and the projection lemma",
    statement="replacing a share e of the rows costs at most a factor times the resilience at 2e",
    _failure="Outliers move the fit further than deleting twice as many clean rows could.",
    _spaces=_spaces,
    _not_tried=_not_tried,
    _premise=has_outliers,
    _climbs=True,
    _forgeable=True,
    judge=_judge,
)
PROMISED = (Resilient,)
CHECKED = (RESILIENT,)
