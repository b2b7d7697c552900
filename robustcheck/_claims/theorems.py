"""Statements that hold for every model. They test the loss code, and say nothing of robustness."""

from collections.abc import Sequence

from robustcheck._bounds.sandwich import sandwich
from robustcheck._bounds.strong_and_weak import candidates
from robustcheck._cases.case import Case
from robustcheck._cases.recipes import Setting, Space
from robustcheck._cases.spaces import composed_space
from robustcheck._claims.check import Check, Comparison, Terms, bracket, worst
from robustcheck._claims.robust_erm import declared, few_spaces, premise, rival
from robustcheck._losses.model import Model
from robustcheck._losses.robust import LOSS_TASKS, loss, worst_move
from robustcheck._measures.arithmetic import Number
from robustcheck._measures.balls import TV, WInf
from robustcheck._measures.sample import Sample

_FAILURE = "The loss code is wrong, whatever the estimator did. Please report it."


def _at_most(quantity: str, left: Number, right: Number) -> Comparison:
    # Many of these are equalities. The slack only spares them a recheck in high precision.
    return Comparison(quantity, bracket(left), bracket(right * (1 + 1e-9)))


def _judge_sandwich(case: Case, models: Sequence[Model], terms: Terms) -> Comparison:
    ball = case.ball(case.test_radius)
    ends = sandwich(case.clean, models[0], ball, terms.lift)
    robust = loss(case.task, case.clean, models[0], ball, lift=terms.lift)
    return worst(
        [
            _at_most("robust loss, against error plus band mass", robust, ends.upper),
            _at_most("the larger of error and band mass, against robust loss", ends.lower, robust),
        ]
    )


def _judge_factor(case: Case, models: Sequence[Model], terms: Terms) -> Comparison:
    """R(P*, h, d2) <= F eta(2 d1 + d2) with F measured, multiplied out since eta can be 0."""
    (model,), train, test = models, case.ball(case.train_radius), case.ball(case.test_radius)
    on_clean, _ = rival(case, case.clean, case.radius + case.train_radius, model)
    on_given, _ = rival(case, case.sample, case.radius, model)

    def risk(sample: Sample, of: Model, *balls: WInf) -> Number:
        return loss(case.task, sample, of, *balls, lift=terms.lift)

    # With the clean rival among its rivals, this is a theorem however poor our solver is.
    optimum = min(risk(case.sample, each, train, test) for each in (on_given, on_clean))
    return _at_most(
        "clean robust loss times the training optimum",
        risk(case.clean, model, test) * optimum,
        risk(case.sample, model, train, test) * risk(case.clean, on_clean, train, train, test),
    )


def _judge_oracles(case: Case, models: Sequence[Model], terms: Terms) -> Comparison:
    (model,), move, test = models, case.ball(case.train_radius), case.ball(case.test_radius)
    train: tuple[WInf | TV, ...] = (move, TV(case.share))
    best, _ = rival(case, case.clean, case.radius + case.train_radius, model)
    planted = worst_move(case.sample, model, move, task=case.task)
    family = [case.clean, *candidates(case.sample, move, [case.sample, planted], task=case.task)]

    def strong(sample: Sample, of: Model, *balls: WInf | TV) -> Number:
        return loss(case.task, sample, of, *balls, test, lift=terms.lift)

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
    return worst(comparisons)


def _oracle_spaces(terms: Terms, setting: Setting) -> list[Space]:
    # Replaced rows make a squared loss infinite, so only a 0/1 loss says anything about them.
    if setting.task != "classification":
        return few_spaces(terms, setting)
    return [*few_spaces(terms, setting), composed_space(setting, declared(terms).norms, fits=20)]


SANDWICH = Check(
    id="loss-sandwich",
    kind="theorem",
    source="Lemmas 5 and 7",
    statement="max(error, band mass) <= robust 0/1 loss <= error + band mass",
    failure=_FAILURE,
    tasks=("classification",),
    spaces=few_spaces,
    judge=_judge_sandwich,
)
FACTOR_TRANSFER = Check(
    id="factor-transfer",
    kind="theorem",
    source="Claim 17, measured factor",
    statement="the factor on the training data carries over to the clean data",
    failure=_FAILURE,
    tasks=LOSS_TASKS,
    spaces=few_spaces,
    premise=premise,
    judge=_judge_factor,
)
ORACLE_ORDER = Check(
    id="oracle-order",
    kind="theorem",
    source="Theorem 33 (Lemma 30 for a fixed output, and Lemma 32)",
    statement="strong loss <= weak loss <= strong loss with slack",
    failure=_FAILURE,
    tasks=LOSS_TASKS,
    spaces=_oracle_spaces,
    premise=lambda case, terms: case.task == "classification" or not case.replaced,
    judge=_judge_oracles,
)
