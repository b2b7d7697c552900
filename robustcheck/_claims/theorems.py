"""Statements that hold for every model. They test the loss code, and say nothing of robustness."""

import itertools
from collections.abc import Sequence

from robustcheck._bounds.sandwich import sandwich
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
from robustcheck._claims.rivals import rival
from robustcheck._claims.robust_erm import (
    declared,
    few_spaces,
    premise,
    rounding_floor,
    rounding_reach,
)
from robustcheck._losses.classification import margins
from robustcheck._losses.model import Model
from robustcheck._losses.robust import loss, worst_move
from robustcheck._measures.arithmetic import Number
from robustcheck._measures.balls import TV, WInf
from robustcheck._measures.sample import Sample, masses, take
from robustcheck._subjects.subject import task_of

_FAILURE = "The loss code is wrong, whatever the estimator did. Please report it."


def _at_most(quantity: str, left: Number, right: Number) -> Comparison:
    # Many of these are equalities. The slack only spares them a recheck in high precision.
    return Comparison(quantity, bracket(left), bracket(right * (1 + 1e-9)))


def _attained(case: Case, model: Model, context: Context) -> list[Comparison]:
    """Compare the robust loss with the plain loss after the worst move, which shares no formula.

    A loss that reaches too far, or not far enough, is that of another ball. It obeys every
    inequality between robust losses, and only this tells it apart.
    """
    ball, task = case.ball(case.test_radius), case.task.name
    moved = worst_move(case.clean, model, ball, task=task)
    attacked, robust = (
        loss(task, sample, model, *balls, lift=context.lift)
        for sample, balls in ((moved, []), (case.clean, [ball]))
    )
    # The moved rows are floats, and stop short of the edge.
    reached, floor = robust, rounding_floor(case, model, context)
    if case.task.labels == "class":
        short = case.ball(max(ball.radius * (1 - 1e-9) - rounding_reach(case, context), 0))
        reached = loss(task, case.clean, model, *[short][: short.radius > 0], lift=context.lift)
    return [
        _at_most("plain loss after the worst move, against robust loss", attacked, robust),
        _at_most(
            "robust loss, against plain loss after the worst move",
            reached,
            attacked + floor * (2 * attacked**0.5 + floor),
        ),
    ]


def _judge_sandwich(case: Case, models: Sequence[Model], context: Context) -> Comparison:
    (model,), comparisons = models, []
    # On the rows that the model gets right the two ends meet, so there no slip can hide.
    right = margins(case.clean, model) * masses(case.clean) > 0
    samples = [case.clean, take(case.clean, right)] if right.any() else [case.clean]
    for sample, radius in itertools.product(samples, (case.test_radius, case.radius)):
        ends = sandwich(sample, model, ball := case.ball(radius), context.lift)
        robust = loss(case.task.name, sample, model, ball, lift=context.lift)
        comparisons += [
            _at_most("robust loss, against error plus band mass", robust, ends.upper),
            _at_most("the larger of error and band mass, against robust loss", ends.lower, robust),
        ]
    return worst(comparisons)


def _judge_factor(case: Case, models: Sequence[Model], context: Context) -> Comparison:
    """R(P*, h, d2) <= F eta(2 d1 + d2) with F measured, multiplied out since eta can be 0."""
    (model,), train, test = models, case.ball(case.train_radius), case.ball(case.test_radius)
    on_clean, _ = rival(case, case.clean, case.radius + case.train_radius, model)
    on_given, _ = rival(case, case.sample, case.radius, model)

    def risk(sample: Sample, of: Model, *balls: WInf) -> Number:
        return loss(case.task.name, sample, of, *balls, lift=context.lift)

    # With the clean rival among its rivals, this is a theorem however poor our solver is.
    optimum = min(risk(case.sample, each, train, test) for each in (on_given, on_clean))
    transfer = _at_most(
        "clean robust loss times the training optimum",
        risk(case.clean, model, test) * optimum,
        risk(case.sample, model, train, test) * risk(case.clean, on_clean, train, train, test),
    )
    return worst([transfer, *_attained(case, model, context)])


def _judge_oracles(case: Case, models: Sequence[Model], context: Context) -> Comparison:
    (model,), move, test = models, case.ball(case.train_radius), case.ball(case.test_radius)
    train: tuple[WInf | TV, ...] = (move, TV(case.share))
    best, _ = rival(case, case.clean, case.radius + case.train_radius, model)
    planted = worst_move(case.sample, model, move, task=case.task.name)
    family = [
        case.clean,
        *candidates(case.sample, move, [case.sample, planted], task=case.task.name),
    ]

    def strong(sample: Sample, of: Model, *balls: WInf | TV) -> Number:
        return loss(case.task.name, sample, of, *balls, test, lift=context.lift)

    def weak(of: Model) -> Number:
        return strong(case.sample, of, *train)

    # Lemma 30 for one output rests on this holding for the model and for its rival:
    # then a factor that the model meets on every candidate, it also meets weakly.
    quantity = "strong loss on a candidate, against the weak loss"
    comparisons = [
        _at_most(quantity, max(strong(member, of) for member in family), weak(of))
        for of in (model, best)
    ]
    quantity = "weak loss, against the strong loss with slack"
    comparisons += [
        _at_most(quantity, weak(of), strong(case.clean, of, *train, *train)) for of in (model, best)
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
