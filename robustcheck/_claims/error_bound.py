"""A theorem of the user's own: an error, and a bound on it."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np

from robustcheck._arguments import InvalidArgument, count, number, show
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import generator
from robustcheck._claims.check import (
    RTOL,
    Check,
    Context,
    Judgement,
    NotApplicable,
    bracket,
    compared,
)
from robustcheck._losses.labels import measured_columns
from robustcheck._losses.model import flattened, refilled
from robustcheck._measures.arithmetic import Array, Lift, Number, norms, scale_of
from robustcheck._measures.sample import Sample, points, with_points
from robustcheck._subjects.claim import Claim, Share, evaluate
from robustcheck._tasks.base import plain_like

_Bound: TypeAlias = Callable[[Sample, int], float]


@dataclass(frozen=True)
class ErrorBound(Claim):
    """With up to a `fraction` of the rows replaced, error(clean, model) <= bound(clean, outliers).

    `clean` is a `Sample`, and `outliers` the count of rows that were replaced. `model` is an array,
    `(coef, intercept)` or `(location, covariance)`. The default error is the Euclidean distance of
    all its numbers from those of the plain fit to the clean rows. `bound` may be a number, and
    where it is infinite the theorem says nothing. It gets 0.1% more room, and room for rounding.

    >>> claim = ErrorBound(0.25, lambda clean, outliers: np.ptp(clean.X) * clean.dim**0.5)
    """

    fraction: Share
    bound: float | _Bound
    _: KW_ONLY
    error: Callable[[Sample, Any], float] | None = None

    name = "error-bound"
    _functions = ("bound", "error")

    def __post_init__(self) -> None:
        if self.fraction != 0:
            super().__post_init__()
        if not callable(self.bound):
            hint = "or pass a function (clean, outliers) -> number"
            number("bound", self.bound, at_least=0, hint=hint)
        if not (self.error is None or callable(self.error)):
            raise InvalidArgument(f"error={show(self.error)} must be a function of (clean, model).")

    def _evaluated(self, case: Case) -> Self:
        return replace(super()._evaluated(case), bound=_bound(self, case))


def _one_number(name: str, function: Callable[..., Any], clean: Sample, second: Any) -> float:
    with warnings.catch_warnings(action="ignore"):
        value = evaluate(name, function, clean, second)
    try:
        result = math.nan if np.ma.is_masked(value) else float(np.asarray(value).item())
    except (TypeError, ValueError):
        result = math.nan
    if math.isnan(result):
        raise InvalidArgument(
            f"The claim's {name} returned {show(value)} on {count(clean.rows, 'row')} and "
            f"{count(clean.dim, 'column')}; it must return one number that is not NaN. Where the "
            "theorem says nothing, let the bound return math.inf, or narrow the subject's Domain."
        )
    return result


def _bound(claim: ErrorBound, case: Case) -> float:
    if not callable(claim.bound):
        return float(claim.bound)
    bound = _one_number("bound", claim.bound, case.clean, len(case.replaced))
    if bound < 0:
        raise InvalidArgument(f"The claim's bound returned {bound:g}; it must be at least 0.")
    return bound


def _own_error(
    error: Callable[..., Any], shown: Callable[..., Any], clean: Sample, model: Any, lift: Lift
) -> float:
    return float(np.asarray(error(clean, shown(model))).item())


def _distance(truth: Array, model: Any, lift: Lift) -> Number:
    # `truth` holds the numbers of the plain fit to the clean rows.
    return norms(lift(flattened(model)) - lift(truth), 2)


def _rounding(case: Case, model: Any, context: Context) -> list[Any]:
    """Return `model` with all its numbers moved, either way, by what rounding can do to them.

    That is as far as the plain fit moves when the data is rounded, and a little more.
    """
    clean, grain = case.clean, context.rounding(1, operations=16 + case.clean.rows)
    if case.task.plain_fit is None:
        step = grain * (np.abs(flattened(model)) + np.abs(clean.X).max())
        return [refilled(model, flattened(model) + sign * step) for sign in (1, -1)]
    plain = flattened(plain_like(case.task, clean, model))
    table, moves = points(clean).copy(), []
    measured = measured_columns(clean, case.task.labels)
    # A bound may be 0, as where the clean rows agree, and an iteration needs some room there.
    sizes = grain * np.abs(measured).max(axis=0) + RTOL**2 * scale_of(measured)
    for shake in (1, *generator(case.seed).choice([-1, 1], (4, *measured.shape))):
        table[:, : measured.shape[1]] = measured + shake * sizes
        moves.append(flattened(plain_like(case.task, with_points(clean, table), model)) - plain)
    step = np.abs(moves).max(axis=0) + grain * np.abs(plain)
    return [refilled(model, flattened(model) + sign * step) for sign in (1, -1)]


def _fits(case: Case, context: Context) -> list[Case]:
    """Without a plain fit, the default error is from the subject's own answer on the clean rows."""
    own = context.claim.error is None and case.task.plain_fit is None
    return [case, replace(case, sample=case.clean)] if own else [case]


def _judge(case: Case, models: Sequence[Any], context: Context) -> Judgement:
    model, claim, clean, shown = models[0], context.claim, case.clean, case.task._as_answer
    if (bound := _bound(claim, case)) == math.inf:
        return NotApplicable("the bound is infinite")
    if claim.error is None:
        truth = plain_like(case.task, clean, model) if case.task.plain_fit else models[1]
        if flattened(truth).size != flattened(model).size:
            return NotApplicable("the two answers differ in size")
        if case.task.labels != "none" and np.linalg.matrix_rank(clean.X - clean.X[0]) < clean.dim:
            return NotApplicable("the clean rows have no one plain fit")
        formula = partial(_distance, flattened(truth), model)
    else:
        _one_number("error", claim.error, clean, shown(model))
        formula = partial(_own_error, claim.error, shown, clean, model)
    note = f"the bound is {bound:.6g}, and it gave {case.task.describe(model)}"
    with warnings.catch_warnings(action="ignore"):
        comparison = compared(context, "error", formula, bound * (1 + RTOL), note)
        if not comparison.violated:
            return comparison
        nearby = _rounding(case, model, context)
        if claim.error is None:
            room = norms(flattened(nearby[0]) - flattened(model), 2)
        else:
            errors = [_one_number("error", claim.error, clean, shown(m)) for m in nearby]
            changes = [abs(error - comparison.observed.lower) for error in errors]
            room = max(filter(math.isfinite, changes), default=0)
    return replace(comparison, allowed=bracket(bound * (1 + RTOL) + room))


PROMISED = (ErrorBound,)
CHECKED = (
    Check(
        id="error-bound",
        _linear_only=True,
        claims=(ErrorBound,),
        statement="the error is within your own bound",
        _forgeable=True,
        judge=_judge,
        _climbs=True,
        _fits=_fits,
        _failure="The theorem is false, or the code is not the estimator that it is about.",
        _recheck="the bound is your own function's value",
    ),
)
