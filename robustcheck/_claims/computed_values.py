"""The judges of `Computes`, for coefficients, resilience and distances."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from robustcheck._arguments import rational
from robustcheck._bounds.resilience import column_resilience, resilience, resilience_against
from robustcheck._bounds.sandwich import sandwich
from robustcheck._cases.case import Case, arguments
from robustcheck._claims.check import (
    Comparison,
    Context,
    Judgement,
    NotApplicable,
    bracket,
    compared,
    worst,
)
from robustcheck._claims.questions import (
    Deletion,
    WithModel,
)
from robustcheck._losses.model import Model
from robustcheck._losses.robust import loss
from robustcheck._measures.arithmetic import Array, Lift, Number, dual, norms, precise
from robustcheck._measures.balls import WInf
from robustcheck._measures.bottleneck import wasserstein_inf
from robustcheck._measures.sample import Sample, labels, masses, points
from robustcheck._measures.variation import total_variation
from robustcheck._measures.wasserstein import wasserstein
from robustcheck._tasks.base import member

_ALL_TIED = NotApplicable("the radius moves no score by more than rounding")
_LOOSENESS = "on average its gap to {name} was {{mean:.0%}} of the larger of the two"


def _model_of(case: Case) -> Model:
    assert isinstance(case.details, WithModel)
    return case.details.model


def rounding_in_sum(case: Case, context: Context, size: Number) -> float:
    """Return the rounding in a sum over the rows and columns whose terms add up to `size`."""
    return context.rounding(float(size), operations=16 + sum(case.sample.X.shape))


def excess(value: float, lower: Number, upper: Number, side: str | None, lift: Lift) -> Number:
    # The truth lies between `lower` and `upper`, and a bound may err to its own side.
    below, above = (0 if side == "lower" else lower - value), value - upper
    return max(below, 0 if side == "upper" else above, 0)


def outside(
    context: Context, name: str, value: float, lower: Number, upper: Number, slack: Number
) -> Comparison:
    """Compare a returned value with the range in which the truth lies."""
    truth = " to ".join(ends := dict.fromkeys(f"{float(end):.9g}" for end in (lower, upper)))
    note = f"it returned {value:.9g}, and the truth is {'from ' if len(ends) > 1 else ''}{truth}"
    formula = partial(excess, value, lower, upper, context.claim.side)
    sides = compared(context, f"distance from {name}", formula, slack, note)
    if context.claim.side is None:
        return sides
    gap = excess(value, lower, upper, None, context.lift) / (max(abs(value), upper) or 1)
    return replace(sides, measure=(float(gap), _LOOSENESS.format(name=name)))


def _score_rounding(case: Case, context: Context) -> float:
    """Return how far rounding can move one row's score, residual or distance from the location."""
    model, sizes = _model_of(case), np.abs(case.sample.X).max(axis=0) + case.radius
    if case.sample.y is None:
        size = norms(sizes + np.abs(model.coef), 2)
    else:
        label = np.abs(labels(case.sample)).max() if case.task.labels == "real" else 0
        size = sizes @ np.abs(model.coef) + abs(model.intercept or 0) + label
    return context.rounding(float(size), operations=16 + case.sample.dim)


def _squared_slack(case: Case, context: Context, value: Number) -> Number:
    floor = _score_rounding(case, context)
    relative = context.claim.rtol * value + rounding_in_sum(case, context, value)
    return relative + 2 * floor * value**0.5 + floor**2


def _leeway(case: Case, context: Context) -> float:
    """Return the tolerance on the radius: a 0/1 loss jumps, and any rule for ties is forgiven."""
    slope = float(norms(_model_of(case).coef, dual(case.norm)))
    lost = _score_rounding(case, context) / slope if slope else math.inf
    return context.claim.rtol * case.radius + lost


def _loss(case: Case, context: Context, radius: float) -> Number:
    return loss(case.task.name, case.sample, _model_of(case), case.ball(radius), lift=context.lift)


def judge_loss(case: Case, answers: Sequence[float], context: Context) -> Judgement:
    if case.task.labels != "class":
        lower = upper = _loss(case, context, case.radius)
        slack = _squared_slack(case, context, upper)
    elif (leeway := _leeway(case, context)) < case.radius:
        lower, upper = (_loss(case, context, case.radius + step) for step in (-leeway, leeway))
        slack = rounding_in_sum(case, context, 1)
    else:
        return _ALL_TIED
    return outside(context, "the robust loss", answers[0], lower, upper, slack)


def judge_lemmas(case: Case, answers: Sequence[float], context: Context) -> Judgement:
    if (leeway := _leeway(case, context)) >= case.radius:
        return _ALL_TIED
    narrow, wide = (
        sandwich(case.sample, _model_of(case), case.ball(case.radius + step), context.lift)
        for step in (-leeway, leeway)
    )
    slack = rounding_in_sum(case, context, 1)
    return outside(context, "the lemmas' range", answers[0], narrow.lower, wide.upper, slack)


def _moves(sample: Sample, moved: Array, first: int, last: int, norm: float, lift: Lift) -> Array:
    return norms((lift(moved) - lift(points(sample)))[:, first:last], norm)


def _longest(
    sample: Sample, moved: Array, first: int, last: int, norm: float, lift: Lift
) -> Number:
    return _moves(sample, moved, first, last, norm, lift).max()


def judge_ball(case: Case, answers: Sequence[Array], context: Context) -> Comparison:
    before, dim, moves = points(case.sample), case.sample.dim, case.ball(case.radius).moves

    def within(name: str, first: int, last: int, radius: float) -> Comparison:
        given = case.sample, answers[0], first, last, case.norm
        size = float(norms(before[:, first:last], case.norm).max()) + radius
        allowed = radius + context.rounding(size, operations=16 + dim)
        row = int(_moves(*given, context.lift).argmax())
        values = [f"{value:.9g}" for value in answers[0][row]]
        note = f"row {row} went to {', '.join([*values[:6], '...'] if values[6:] else values)}"
        return compared(context, f"move of {name}", partial(_longest, *given), allowed, note)

    if case.sample.y is None or moves == "joint":
        return within("a row", 0, dim + 1, case.radius)
    label_radius = case.radius if moves == "separate" else 0
    return worst(
        [
            within("a row's features", 0, dim, case.radius),
            within("a label", dim, dim + 1, label_radius),
        ]
    )


def _attained(
    loss: Callable[..., Number], sample: Sample, moved: Array, classes: bool, lift: Lift
) -> Number:
    y = sample.y if classes or sample.y is None else moved[:, -1]
    return loss(Sample(moved[:, : sample.dim], y, weights=masses(sample)), lift=lift)


def left_out(possible: Number, attained: Callable[..., Number], lift: Lift) -> Number:
    return max(possible - attained(lift=lift), 0)


def _at(
    value: Callable[..., Number], model: Model, ball: WInf, sample: Sample, lift: Lift
) -> Number:
    return value(sample, model, ball, lift=lift)


def judge_strength(case: Case, answers: Sequence[Array], context: Context) -> Judgement:
    classes = case.task.labels == "class"
    leeway = _leeway(case, context) if classes else 0
    if classes and leeway >= case.radius:
        return _ALL_TIED
    possible = _loss(case, context, case.radius - leeway)
    loss = partial(_at, member(case.task._robust).value, _model_of(case), case.ball(leeway))
    attained = partial(_attained, loss, case.sample, answers[0], classes)
    reached = float(attained(lift=context.lift))
    return compared(
        context,
        "loss that the attack leaves out",
        partial(left_out, possible, attained),
        rounding_in_sum(case, context, 1) if classes else _squared_slack(case, context, possible),
        f"it reaches {reached:.9g}, and the worst case is {float(possible):.9g}",
    )


def _length_slack(case: Case, context: Context, value: Number) -> Number:
    size = norms(case.sample.X, case.norm).max()
    return context.claim.rtol * value + rounding_in_sum(case, context, size + value)


_resilience = functools.lru_cache(maxsize=256)(resilience)


def judge_resilience(case: Case, answers: Sequence[float], context: Context) -> Comparison:
    assert isinstance(case.details, Deletion)
    sample, fraction = case.sample, rational(case.details.fraction)
    if sample.dim == 1 or case.norm == math.inf:
        ends = bracket(column_resilience(sample, fraction, context.lift).max())
    elif case.norm == 2 and context.lift is precise:
        ends = resilience_against(sample, fraction, answers[0], precise)
    else:
        ends = _resilience(sample, fraction, norm=case.norm)
    slack = _length_slack(case, context, ends.upper)
    return outside(context, "the resilience", answers[0], ends.lower, ends.upper, slack)


def judge_distance(case: Case, answers: Sequence[float], context: Context) -> Comparison:
    (p, q), quantity = map(Sample, arguments(case)[0]), context.claim.quantity
    if quantity == "total-variation":
        value = total_variation(p, q)
        slack = context.claim.rtol * value + rounding_in_sum(case, context, 1)
        return outside(context, "the total variation", answers[0], value, value, slack)
    if quantity == "wasserstein-inf":
        value = wasserstein_inf(p, q, norm=case.norm)
    else:
        value = wasserstein(p, q, cost=lambda x, y: norms(x - y, case.norm))
    slack = _length_slack(case, context, value)
    return outside(context, "the least transport cost", answers[0], value, value, slack)
