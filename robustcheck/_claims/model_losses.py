"""The robust loss of any fit. It is exact for a linear model, and bracketed for the others."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from robustcheck._cases.case import Case
from robustcheck._claims.check import Context
from robustcheck._classifiers.fitted import Fitted, attack
from robustcheck._losses.robust import loss, worst_move
from robustcheck._measures.arithmetic import Bracket, Lift, Number, norms, rounded
from robustcheck._measures.balls import TV, WInf
from robustcheck._measures.coupling import pull_inside
from robustcheck._measures.sample import Sample, labels, masses
from robustcheck._tasks.base import member


def loss_ends(
    case: Case, sample: Sample, model: Any, *balls: WInf | TV, lift: Lift = rounded
) -> Bracket:
    """Return bounds on the worst loss after a corruption within each ball in turn."""
    if not isinstance(model, Fitted):
        value = loss(case.task.name, sample, model, *balls, lift=lift)
        return Bracket(value, value)
    ends, _ = attack(model, sample, case.ball(_radius(balls)))
    replaced = float(sum(ball.fraction for ball in balls if isinstance(ball, TV)))
    return Bracket(min(1, ends.lower + replaced), min(1, ends.upper + replaced))


def _radius(balls: Sequence[WInf | TV]) -> float:
    return sum(ball.radius for ball in balls if isinstance(ball, WInf))


def loss_formula(case: Case, sample: Sample, model: Any, ball: WInf) -> "partial[Any]":
    """Return the lower end of `loss_ends`, in a form that a stand-alone script can repeat."""
    if isinstance(model, Fitted):
        return partial(mislabelled, attack(model, sample, ball)[1], model)
    return partial(member(case.task._robust).value, sample, model, ball)


def mislabelled(moved: Sample, model: Any, lift: Lift) -> Number:
    """Return the share of the moved rows on which the model's own prediction is wrong."""
    weights = lift(masses(moved))
    return (weights * (model.predict(moved.X) != labels(moved))).sum() / weights.sum()


def worst_found(case: Case, sample: Sample, model: Any, ball: WInf) -> Sample:
    """Return the most harmful move that we know of, which is checked to lie within `ball`."""
    if not isinstance(model, Fitted):
        return worst_move(sample, model, ball, task=case.task.name)
    return pull_inside(sample, attack(model, sample, ball)[1], replace(ball, moves="features"))


def rounding_reach(case: Case, context: Context, model: Any = None) -> float:
    """Return how far rounding can move a row, in the subject or in its fitted model."""
    size = float(norms(case.sample.X, case.norm).max())
    own = model.eps * float(np.abs(case.sample.X).max()) if isinstance(model, Fitted) else 0
    return max(context.rounding(size), own)
