"""Statements that hold for every model. They test the loss code, and say nothing of robustness."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

from robustcheck._bounds.sandwich import probed_sandwich, sandwich
from robustcheck._bounds.strong_and_weak import candidates
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import composed_space
from robustcheck._claims.check import (
    Comparison,
    Context,
    bracket,
    is_estimator_with_loss,
    own_check,
    worst,
)
from robustcheck._claims.model_losses import loss_ends, rounding_reach, worst_found
from robustcheck._claims.rivals import rival
from robustcheck._claims.robust_erm import (
    declared,
    few_spaces,
    premise,
    rivals_of,
    rounding_floor,
)
from robustcheck._classifiers.fitted import Fitted
from robustcheck._losses.classification import margins
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Number
from robustcheck._measures.balls import TV, WInf
from robustcheck._measures.sample import Sample, masses, take
from robustcheck._subjects.subject import task_of

_FAILURE = "The loss code is wrong, whatever the estimator did. Please report it."


def _at_most(quantity: str, left: Number, right: Number) -> Comparison:
    # Many of these are equalities. The slack only spares them a recheck in high precision.
    return Comparison(quantity, bracket(left), bracket(right * (1 + 1e-9)))


def _most(case: Case, context: Context, sample: Sample, model: Any, *balls: WInf | TV) -> Number:
    """Return a bound above the loss. It goes on the right of a theorem."""
    return loss_ends(case, sample, model, *balls, lift=context.lift).upper


def _least(case: Case, context: Context, sample: Sample, model: Any, *balls: WInf | TV) -> Number:
    """Return a bound below the loss. It goes on the left of a theorem."""
    if isinstance(model, Fitted):  # the distance to a witness is rounded
        balls = tuple(_short(case, context, b) if isinstance(b, WInf) else b for b in balls)
    return loss_ends(case, sample, model, *balls, lift=context.lift).lower


def _short(case: Case, context: Context, ball: WInf) -> WInf:
    """Return a ball that the rows reach although they are floats, and stop short of the edge."""
    return case.ball(max(ball.radius * (1 - 1e-9) - rounding_reach(case, context), 0))


def _attained(case: Case, model: Any, context: Context) -> list[Comparison]:
    """Compare the robust loss with the plain loss after the worst move, which shares no formula.

    A loss that reaches too far, or not far enough, is that of another ball. It obeys every
    inequality between robust losses, and only this tells it apart.
    """
    ball, most = case.ball(case.test_radius), partial(_most, case, context)
    reached = robust = most(case.clean, model, ball)
    if case.task.labels == "class":
        short = _short(case, context, ball)
        ends = loss_ends(case, case.clean, model, *[short][: short.radius > 0], lift=context.lift)
        reached, ball = ends.lower, short if isinstance(model, Fitted) else ball
    attacked = most(worst_found(case, case.clean, model, ball), model)
    floor = rounding_floor(case, model, context)
    return [
        _at_most("plain loss after the worst move, against robust loss", attacked, robust),
        _at_most(
            "robust loss, against plain loss after the worst move",
            reached,
            attacked + floor * (2 * attacked**0.5 + floor),
        ),
    ]


def _judge_sandwich(case: Case, models: Sequence[Any], context: Context) -> Comparison:
    (model,), clean, comparisons = models, case.clean, []
    linear = isinstance(model, Model)
    right = margins(clean, model) > 0 if linear else model.predict(clean.X) == clean.y
    # On the rows that the model gets right the two ends meet, so there no slip can hide.
    right &= masses(clean) > 0
    samples = [clean, take(clean, right)] if right.any() and not right.all() else [clean]
    for sample, radius in itertools.product(samples, (case.test_radius, case.radius)):
        ball = case.ball(radius)
        if linear:
            ends = sandwich(sample, model, ball, context.lift)
        else:
            short = _short(case, context, ball)
            moved = worst_found(case, sample, model, short)
            ends = probed_sandwich(sample, model.predict, short, moved)
        least, most = (end(case, context, sample, model, ball) for end in (_least, _most))
        comparisons += [
            _at_most("robust loss, against error plus band mass", least, ends.upper),
            _at_most("the larger of error and band mass, against robust loss", ends.lower, most),
        ]
    return worst(comparisons)


def _judge_factor(case: Case, models: Sequence[Any], context: Context) -> Comparison:
    """R(P*, h, d2) <= F eta(2 d1 + d2) with F measured, multiplied out since eta can be 0."""
    (model,), train, test = models, case.ball(case.train_radius), case.ball(case.test_radius)
    least, most = (partial(end, case, context) for end in (_least, _most))
    among = rivals_of(model, context)
    on_clean, _ = rival(case, case.clean, case.radius + case.train_radius, model, among)
    on_given, _ = rival(case, case.sample, case.radius, model, among)
    # With the clean rival among its rivals, this is a theorem however poor our solver is.
    optimum = min(least(case.sample, each, train, test) for each in (on_given, on_clean))
    transfer = _at_most(
        "clean robust loss times the training optimum",
        least(case.clean, model, test) * optimum,
        most(case.sample, model, train, test) * most(case.clean, on_clean, train, train, test),
    )
    return worst([transfer, *_attained(case, model, context)])


def _judge_oracles(case: Case, models: Sequence[Any], context: Context) -> Comparison:
    (model,), move, test = models, case.ball(case.train_radius), case.ball(case.test_radius)
    least, most = (partial(end, case, context) for end in (_least, _most))
    train: tuple[WInf | TV, ...] = (move, TV(case.share))
    among = rivals_of(model, context)
    best, _ = rival(case, case.clean, case.radius + case.train_radius, model, among)
    planted = worst_found(case, case.sample, model, move)
    family = [
        case.clean,
        *candidates(case.sample, move, [case.sample, planted], task=case.task.name),
    ]
    # Lemma 30 for one output rests on this holding for the model and for its rival:
    # then a factor that the model meets on every candidate, it also meets weakly.
    comparisons = [
        _at_most(
            "strong loss on a candidate, against the weak loss",
            max(least(member, of, test) for member in family),
            most(case.sample, of, *train, test),
        )
        for of in (model, best)
    ]
    comparisons += [
        _at_most(
            "weak loss, against the strong loss with slack",
            least(case.sample, of, *train, test),
            most(case.clean, of, *train, *train, test),
        )
        for of in (model, best)
    ]
    return worst([*comparisons, *_attained(case, model, context)])


def _oracle_spaces(context: Context, setting: Setting) -> list[Space]:
    # Replaced rows make a squared loss infinite, so only a 0/1 loss says anything about them.
    if setting.task.labels != "class":
        return few_spaces(context, setting)
    return [
        *few_spaces(context, setting),
        composed_space(setting, declared(context).norms, fits=20),
    ]


SANDWICH = own_check(
    id="loss-sandwich",
    _kind="theorem",
    _source="Lemmas 5 and 7",
    statement="max(error, band mass) <= robust 0/1 loss <= error + band mass",
    _failure=_FAILURE,
    _applies=lambda subject, claim: (
        is_estimator_with_loss(subject, claim) and task_of(subject).labels == "class"
    ),
    _spaces=few_spaces,
    _premise=lambda case, context: True,
    judge=_judge_sandwich,
)
FACTOR_TRANSFER = own_check(
    id="factor-transfer",
    _kind="theorem",
    _source="Claim 17, measured factor",
    statement="the factor on the training data carries over to the clean data",
    _failure=_FAILURE,
    _applies=is_estimator_with_loss,
    _spaces=few_spaces,
    _premise=premise,
    judge=_judge_factor,
)
ORACLE_ORDER = own_check(
    id="oracle-order",
    _kind="theorem",
    _source="Theorem 33 (Lemma 30 for a fixed output, and Lemma 32)",
    statement="strong loss <= weak loss <= strong loss with slack",
    _failure=_FAILURE,
    _applies=is_estimator_with_loss,
    _spaces=_oracle_spaces,
    _premise=lambda case, context: case.task.labels == "class" or not case.replaced,
    judge=_judge_oracles,
)
CHECKED = (SANDWICH, FACTOR_TRANSFER, ORACLE_ORDER)
