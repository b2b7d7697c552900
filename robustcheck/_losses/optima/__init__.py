"""Robust-ERM: a minimiser of each task's robust loss, with bounds on the minimum.

Solvers only suggest. The upper bound is the loss of the model that they return, and the lower
bound comes from a dual point that is made feasible and evaluated here.
"""

from fractions import Fraction

import numpy as np

from robustcheck._arguments import InvalidArgument, flag, one_of, rational
from robustcheck._losses.model import Optimum
from robustcheck._losses.optima.classification import best_classifier
from robustcheck._losses.optima.mean import best_location
from robustcheck._losses.optima.regression import best_regression
from robustcheck._losses.robust import LOSS_TASKS, require_task_sample
from robustcheck._measures.balls import TV, WInf, require_ball
from robustcheck._measures.sample import Sample, masses, take

__all__ = ["robust_erm"]


def robust_erm(sample: Sample, ball: WInf | TV, *, task: str, intercept: bool = False) -> Optimum:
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
    one_of("task", task, LOSS_TASKS)
    require_task_sample("sample", sample, task)
    ball = require_ball("ball", ball)
    if flag("intercept", intercept) and task == "mean":
        raise InvalidArgument("intercept=True does not apply to task='mean'; leave it out.")
    replaced = Fraction(0)
    if isinstance(ball, TV):
        replaced, ball = rational(ball.fraction), WInf(0.0, norm=2)
    if replaced and task != "classification":
        raise InvalidArgument(
            f"ball=TV({float(replaced):g}) makes the squared loss of every model infinite, so "
            f"task={task!r} has no optimum; pass WInf(radius)."
        )
    if not masses(sample).all():
        sample = take(sample, masses(sample) > 0)
    # Overflow costs a solver its answer at worst, and every answer is checked.
    with np.errstate(all="ignore"):
        if task == "mean":
            return best_location(sample, ball)
        if task == "regression":
            return best_regression(sample, ball, intercept)
        best = best_classifier(sample, ball, intercept)
    lower, upper = (min(1.0, bound + float(replaced)) for bound in (best.lower, best.upper))
    return Optimum(best.coef, best.intercept, lower, upper)
