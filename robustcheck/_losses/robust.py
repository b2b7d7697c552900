"""The robust loss, the worst move and the optimum of any task, with their arguments checked."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, flag, one_of, rational, show
from robustcheck._losses import classification, mean, regression, tight
from robustcheck._losses.labels import Labels, ball_for, require_labels
from robustcheck._losses.model import Model, Optimum, as_model
from robustcheck._losses.optima.classification import best_classifier
from robustcheck._losses.optima.mean import best_location
from robustcheck._losses.optima.regression import best_regression
from robustcheck._losses.populations.defaults import (
    halfspace_populations,
    mean_populations,
    regression_populations,
)
from robustcheck._losses.populations.losses import population_loss
from robustcheck._losses.populations.optima import population_optimum
from robustcheck._measures.arithmetic import Lift, Number, precise, rounded
from robustcheck._measures.balls import TV, WInf, require_ball
from robustcheck._measures.coupling import move_rows
from robustcheck._measures.populations import Population
from robustcheck._measures.sample import Sample, masses, require_sample, take


@dataclass(frozen=True, kw_only=True)
class RobustLoss:
    """A loss whose worst case under small moves of every row is known exactly."""

    labels: Labels
    value: Callable[..., Number]  # (sample, model, *balls, lift)
    worst_move: Callable[[Sample, Model, WInf], Sample]
    optimum: Callable[..., Optimum]  # (sample, ball), and with labels also (intercept)
    tight: tuple[tight.Instance, ...]
    populations: Callable[[int], dict[str, Population]]  # by the number of columns
    test_radii: tuple[float, ...]  # that suit those populations

    @property
    def counts_errors(self) -> bool:
        """Whether it is the 0/1 loss, which jumps and is at most 1, and not a squared one."""
        return self.labels == "class"


LOSSES = {
    "mean": RobustLoss(
        labels="none",
        value=mean.loss,
        worst_move=mean.worst_move,
        optimum=best_location,
        tight=tight.MEANS,
        populations=mean_populations,
        test_radii=(0.1, 0.25, 0.5, 1),
    ),
    "regression": RobustLoss(
        labels="real",
        value=regression.loss,
        worst_move=regression.worst_move,
        optimum=best_regression,
        tight=tight.REGRESSIONS,
        populations=regression_populations,
        test_radii=(0.05, 0.1, 0.25, 0.5),
    ),
    "classification": RobustLoss(
        labels="class",
        value=classification.loss,
        worst_move=classification.worst_move,
        optimum=best_classifier,
        tight=tight.CLASSIFIERS,
        populations=halfspace_populations,
        test_radii=(0.02, 0.02, 0.05, 0.1),
    ),
}


def loss_for(task: str, name: str, sample: object) -> RobustLoss:
    """Return the loss of `task`, once the argument `name` is seen to be a law for it."""
    robust = LOSSES[one_of("task", task, LOSSES)]
    if not isinstance(sample, Population):
        require_labels(name, sample, task, robust.labels)
    elif sample.task != task:
        raise InvalidArgument(
            f"{name} is a {type(sample).__name__}, but task={task!r}; pass task={sample.task!r}."
        )
    return robust


def loss(
    task: str, sample: Sample | Population, model: Model, *balls: WInf | TV, lift: Lift = rounded
) -> Number:
    """Return the worst loss after a corruption within each ball in turn.

    A TV ball adds its fraction to a 0/1 loss, and makes a squared loss infinite.
    """
    if isinstance(sample, Population):
        return population_loss(sample, model, *balls, lift=lift)
    moves = [ball for ball in balls if isinstance(ball, WInf)]
    replaced = sum(rational(ball.fraction) for ball in balls if isinstance(ball, TV))
    value = LOSSES[task].value(sample, model, *moves, lift=lift)
    if not replaced:
        return value
    return min(lift(1), value + lift(replaced)) if LOSSES[task].counts_errors else math.inf


def robust_loss(sample: Sample | Population, model: Any, ball: WInf | TV, *, task: str) -> float:
    """Return the worst loss of `model` over all corruptions of `sample` within `ball`.

    The loss is the squared distance for "mean", the squared error for "regression" and the 0/1
    loss for "classification", where a score of zero is an error. `model` is an array or
    `(coef, intercept)`, and `sample` may be one of `populations`. Exact up to rounding.

    >>> robust_loss(Sample([0.0, 2.0]), [1.0], WInf(0.5), task="mean")
    2.25

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Claim 6 and Lemmas 10 and 12.
    """
    robust = loss_for(task, "sample", sample)
    require_ball("ball", ball)
    fitted = as_model(model, sample.dim, labelled=robust.labels != "none")
    with np.errstate(over="ignore", invalid="ignore"):
        value = float(loss(task, sample, fitted, ball))
    # Floats overflow on the way even when, say, the far row has no weight.
    return value if math.isfinite(value) else float(loss(task, sample, fitted, ball, lift=precise))


def worst_move(sample: Sample, model: Any, ball: WInf, *, task: str) -> Sample:
    """Return the corruption within `ball` on which `model` has its `robust_loss`.

    Row i of the result is the moved row i, and lies in the ball exactly. Where the true worst
    point is not a float, the row stops just short of it.

    >>> worst_move(Sample([0.0, 2.0]), [1.0], WInf(0.5), task="mean").X.ravel()
    array([-0.5,  2.5])
    """
    robust = loss_for(task, "sample", require_sample("sample", sample))
    if not isinstance(ball, WInf):
        raise InvalidArgument(f"ball={show(ball)} must be WInf(radius).")
    fitted = as_model(model, sample.dim, labelled=robust.labels != "none")
    movable = ball_for(ball, robust.labels)
    return move_rows(sample, lambda rows: robust.worst_move(rows, fitted, ball), movable)


def robust_erm(
    sample: Sample | Population, ball: WInf | TV, *, task: str, intercept: bool = False
) -> Optimum:
    """Return a model that minimises `robust_loss`, with bounds on the minimum.

    For "mean" and "regression" the bounds usually agree to seven digits or more. For
    "classification" they are equal on small samples, and the classifier has the widest margin on
    the rows that it gets right. That problem is NP-hard, so the search stops after a fixed number
    of steps. Whenever a solver falls short, the bounds are further apart and still true.

    >>> best = robust_erm(Sample([0.0, 10.0], weights=[9, 1]), WInf(2.0), task="mean")
    >>> best.coef, round(best.lower, 9), best.upper
    (array([0.]), 18.0, 18.0)

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Claim 3 and equations 11 and 12.
    """
    robust = loss_for(task, "sample", sample)
    ball = require_ball("ball", ball)
    if flag("intercept", intercept) and robust.labels == "none":
        raise InvalidArgument(f"intercept=True does not apply to task={task!r}; leave it out.")
    replaced = rational(ball.fraction) if isinstance(ball, TV) else Fraction(0)
    if replaced and not robust.counts_errors:
        raise InvalidArgument(
            f"ball=TV({float(replaced):g}) makes the squared loss of every model infinite, so "
            f"task={task!r} has no optimum; pass WInf(radius)."
        )
    if isinstance(sample, Population):
        best = population_optimum(sample, ball, intercept=intercept)
        return replace(best, coef=best.coef.copy())
    ball = WInf(0.0, norm=2) if isinstance(ball, TV) else ball
    if not masses(sample).all():
        sample = take(sample, masses(sample) > 0)
    # Overflow costs a solver its answer at worst, and every answer is checked.
    with np.errstate(all="ignore"):
        if robust.labels == "none":
            return robust.optimum(sample, ball)
        best = robust.optimum(sample, ball, intercept)
    if not replaced:
        return best
    lower, upper = (min(1.0, bound + float(replaced)) for bound in (best.lower, best.upper))
    return Optimum(best.coef, best.intercept, lower, upper)
