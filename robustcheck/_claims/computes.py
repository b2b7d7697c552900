"""Someone else's loss, attack, resilience or distance, against ours.

The function's answer reaches a judge as the `coef` of a model.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from robustcheck._arguments import InvalidArgument, rational
from robustcheck._bounds.resilience import column_resilience, resilience, resilience_against
from robustcheck._bounds.sandwich import sandwich
from robustcheck._cases.case import Case
from robustcheck._cases.questions import model_of, pair_of, question_space, require_askable
from robustcheck._cases.recipes import Setting, Space
from robustcheck._claims.check import (
    Check,
    Comparison,
    Judgement,
    NotApplicable,
    Terms,
    bracket,
    worst,
)
from robustcheck._losses.model import Model
from robustcheck._losses.robust import LOSS_TASKS, loss
from robustcheck._measures.arithmetic import Number, dual, norms, precise
from robustcheck._measures.bottleneck import wasserstein_inf
from robustcheck._measures.sample import Sample, labels, masses, points, with_points
from robustcheck._measures.variation import total_variation
from robustcheck._measures.wasserstein import wasserstein
from robustcheck._subjects.claims.computes import DISTANCES, Computes, computed
from robustcheck._subjects.subject import subject_keywords

_ALL_TIED = NotApplicable("the radius moves no score by more than rounding")


def spaces(terms: Terms, setting: Setting) -> list[Space]:
    """Return the cases for the subject's claim. All its checks share them, and so their fits."""
    claim = computed(terms.subject.claims)
    assert claim is not None
    intercept = "intercept" in subject_keywords(terms.subject)
    fits = (120 if claim.quantity == "resilience" else 240) * len(claim.norms)
    return [question_space(setting, claim, intercept=intercept, fits=fits)]


def premise(case: Case, terms: Terms) -> bool:
    """Return whether `case` asks something that the subject claims to answer."""
    try:
        require_askable(case, terms.subject)
    except InvalidArgument:
        return False
    return terms.claim is None or terms.claim.quantity == case.details["computes"]


def _rounding(case: Case, terms: Terms, size: Number) -> float:
    """Return the rounding in a sum over the rows and columns whose terms add up to `size`."""
    return terms.rounding(float(size), operations=16 + sum(case.sample.X.shape))


def _outside(name: str, answer: Model, lower: Number, upper: Number, slack: Number) -> Comparison:
    value, ends = answer.coef.item(), dict.fromkeys(f"{float(end):.9g}" for end in (lower, upper))
    return Comparison(
        f"distance from {name}",
        bracket(max(lower - value, value - upper, 0)),
        bracket(slack),
        f"it returned {value:.9g}, and the truth is {'from ' * (len(ends) > 1)}{' to '.join(ends)}",
    )


def _score_rounding(case: Case, terms: Terms) -> float:
    """Return how far rounding can move one row's score, residual or distance from the location."""
    model, sizes = model_of(case), np.abs(case.sample.X).max(axis=0) + case.radius
    if case.task == "mean":
        size = norms(sizes + np.abs(model.coef), 2)
    else:
        label = np.abs(labels(case.sample)).max() if case.task == "regression" else 0
        size = sizes @ np.abs(model.coef) + abs(model.intercept or 0) + label
    return terms.rounding(float(size), operations=16 + case.sample.dim)


def _squared_slack(case: Case, terms: Terms, value: Number) -> Number:
    floor = _score_rounding(case, terms)
    relative = terms.claim.rtol * value + _rounding(case, terms, value)
    return relative + 2 * floor * value**0.5 + floor**2


def _doubt(case: Case, terms: Terms) -> float:
    """Return the tolerance on the radius: a 0/1 loss jumps, and any rule for ties is forgiven."""
    slope = float(norms(model_of(case).coef, dual(case.norm)))
    lost = _score_rounding(case, terms) / slope if slope else math.inf
    return terms.claim.rtol * case.radius + lost


def _loss(case: Case, terms: Terms, radius: float, sample: Sample | None = None) -> Number:
    rows = sample or case.sample
    return loss(case.task, rows, model_of(case), case.ball(radius), lift=terms.lift)


def _judge_loss(case: Case, answers: Sequence[Model], terms: Terms) -> Judgement:
    if case.task != "classification":
        lower = upper = _loss(case, terms, case.radius)
        slack = _squared_slack(case, terms, upper)
    elif (doubt := _doubt(case, terms)) < case.radius:
        lower, upper = (_loss(case, terms, case.radius + step) for step in (-doubt, doubt))
        slack = _rounding(case, terms, 1)
    else:
        return _ALL_TIED
    return _outside("the robust loss", answers[0], lower, upper, slack)


def _judge_lemmas(case: Case, answers: Sequence[Model], terms: Terms) -> Judgement:
    if (doubt := _doubt(case, terms)) >= case.radius:
        return _ALL_TIED
    narrow, wide = (
        sandwich(case.sample, model_of(case), case.ball(case.radius + step), terms.lift)
        for step in (-doubt, doubt)
    )
    slack = _rounding(case, terms, 1)
    return _outside("the lemmas' range", answers[0], narrow.lower, wide.upper, slack)


def _judge_ball(case: Case, answers: Sequence[Model], terms: Terms) -> Comparison:
    before, dim, moves = points(case.sample), case.sample.dim, case.ball(case.radius).moves
    steps = terms.lift(answers[0].coef) - terms.lift(before)

    def within(name: str, columns: slice, radius: float) -> Comparison:
        lengths = norms(steps[:, columns], case.norm)
        size = float(norms(before[:, columns], case.norm).max()) + radius
        allowed = radius + terms.rounding(size, operations=16 + dim)
        row = int(lengths.argmax())
        moved = ", ".join(f"{value:.9g}" for value in answers[0].coef[row][:6])
        note = f"row {row} went to {moved}{', ...' * (before.shape[1] > 6)}"
        return Comparison(f"move of {name}", bracket(lengths[row]), bracket(allowed), note)

    if case.task == "mean" or moves == "joint":
        return within("a row", slice(None), case.radius)
    return worst(
        [
            within("a row's features", slice(dim), case.radius),
            within("a label", slice(dim, None), case.radius * (moves == "separate")),
        ]
    )


def _judge_reach(case: Case, answers: Sequence[Model], terms: Terms) -> Judgement:
    moved = with_points(case.sample, answers[0].coef)
    if case.task != "classification":
        possible, reached = _loss(case, terms, case.radius), _loss(case, terms, 0, moved)
        slack = _squared_slack(case, terms, possible)
    elif (doubt := _doubt(case, terms)) < case.radius:
        moved = Sample(moved.X, case.sample.y, weights=masses(moved))
        possible = _loss(case, terms, case.radius - doubt)
        reached, slack = _loss(case, terms, doubt, moved), _rounding(case, terms, 1)
    else:
        return _ALL_TIED
    return Comparison(
        "loss that the attack leaves out",
        bracket(max(possible - reached, 0)),
        bracket(slack),
        f"it reaches {float(reached):.9g}, and the worst case is {float(possible):.9g}",
    )


def _length_slack(case: Case, terms: Terms, value: Number) -> Number:
    size = norms(case.sample.X, case.norm).max()
    return terms.claim.rtol * value + _rounding(case, terms, size + value)


_resilience = functools.lru_cache(maxsize=256)(resilience)


def _judge_resilience(case: Case, answers: Sequence[Model], terms: Terms) -> Comparison:
    sample, fraction = case.sample, rational(case.details["fraction"])
    if sample.dim == 1 or case.norm == math.inf:
        ends = bracket(column_resilience(sample, fraction, terms.lift).max())
    elif case.norm == 2 and terms.lift is precise:
        ends = resilience_against(sample, fraction, answers[0].coef.item(), precise)
    else:
        ends = _resilience(sample, fraction, norm=case.norm)
    slack = _length_slack(case, terms, ends.upper)
    return _outside("the resilience", answers[0], ends.lower, ends.upper, slack)


def _judge_distance(case: Case, answers: Sequence[Model], terms: Terms) -> Comparison:
    (p, q), quantity = map(Sample, pair_of(case)), terms.claim.quantity
    if quantity == "total-variation":
        value = total_variation(p, q)
        slack = terms.claim.rtol * value + _rounding(case, terms, 1)
        return _outside("the total variation", answers[0], value, value, slack)
    if quantity == "wasserstein-inf":
        value = wasserstein_inf(p, q, norm=case.norm)
    else:
        value = wasserstein(p, q, cost=lambda x, y: norms(x - y, case.norm))
    slack = _length_slack(case, terms, value)
    return _outside("the least transport cost", answers[0], value, value, slack)


def _computing(*quantities: str) -> Callable[[Terms], bool]:
    return lambda terms: terms.claim.quantity in quantities


LOSS = Check(
    id="loss-value",
    kind="claim",
    claims=(Computes,),
    source="Claim 6; Lemmas 10 and 12",
    statement="the function returns the worst loss over the ball",
    failure="The loss code is wrong.",
    tasks=LOSS_TASKS,
    applies=_computing("loss"),
    spaces=spaces,
    premise=premise,
    judge=_judge_loss,
)
LEMMAS = replace(
    LOSS,
    id="loss-bounds",
    kind="theorem",
    source="Lemmas 5 and 7",
    statement="max(error, band mass) <= the function's robust 0/1 loss <= error + band mass",
    tasks=("classification",),
    judge=_judge_lemmas,
)
IN_BALL = replace(
    LOSS,
    id="attack-in-ball",
    source="",
    statement="no row moves further than the radius",
    failure="The attack oversteps its budget, so models look less robust than they are.",
    applies=_computing("attack"),
    judge=_judge_ball,
)
WORST_CASE = replace(
    IN_BALL,
    id="attack-worst-case",
    source=LOSS.source,
    statement="the moved rows have the worst loss over the ball",
    failure="A stronger attack exists, so models look more robust than they are.",
    judge=_judge_reach,
)
RESILIENCE = replace(
    LOSS,
    id="resilience-value",
    source="",
    statement="the function returns how far deleting a fraction of the rows can move their mean",
    failure="The value lies below a deletion that was found, or above a proved bound.",
    tasks=("mean",),
    applies=_computing("resilience"),
    judge=_judge_resilience,
    recheck="rechecked in high precision, or for norm 1 by trying every vector of signs",
)
DISTANCE = replace(
    RESILIENCE,
    id="distance-value",
    statement="the function returns the distance between the two samples",
    failure="The distance code is wrong.",
    applies=_computing(*DISTANCES),
    judge=_judge_distance,
    recheck="against an optimal coupling with exact weights",
)
