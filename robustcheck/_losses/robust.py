"""The robust loss and the worst move of any task, with their arguments checked."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, count, one_of, rational, show
from robustcheck._losses import classification, mean, regression
from robustcheck._losses.model import Model, Optimum
from robustcheck._measures.arithmetic import Lift, Number, precise, rounded
from robustcheck._measures.balls import TV, WInf, require_ball
from robustcheck._measures.coupling import pull_inside
from robustcheck._measures.sample import Sample, finite_array, labels, require_sample

_MODULES = {"mean": mean, "regression": regression, "classification": classification}
LOSS_TASKS = tuple(_MODULES)
TASKS = (*LOSS_TASKS, "covariance")
LABELLED = ("regression", "classification")


def require_task_sample(name: str, value: object, task: str) -> Sample:
    """Return `value` if it is a Sample with the labels that `task` needs, or raise."""
    sample = require_sample(name, value)
    if task == "classification":
        classification.class_labels(sample)
    elif task == "regression":
        labels(sample)
    elif sample.y is not None:
        raise InvalidArgument(f"{name} has labels, but task={task!r} takes none; pass Sample(X).")
    return sample


def as_model(value: Any, dim: int, task: str) -> Model:
    """Read an array, a pair (coef, intercept) or an Optimum as a model for `dim` columns."""
    intercept = None
    if isinstance(value, Model | Optimum):
        value, intercept = value.coef, value.intercept
    elif task in LABELLED and isinstance(value, tuple) and len(value) == 2:
        value, intercept = value
    coef = finite_array("model", value)
    if coef.shape != (dim,) and (coef.shape, dim) != ((), 1):
        pair = ", or (coef, intercept)" if task in LABELLED else ""
        raise InvalidArgument(
            f"model has shape {coef.shape}, but the data has {count(dim, 'column')}; "
            f"it must be an array of shape ({dim},){pair}."
        )
    if intercept is None:
        return Model(coef.reshape(dim))
    if (offset := finite_array("intercept", intercept)).size != 1:
        raise InvalidArgument(f"intercept={show(intercept)} must be one number.")
    return Model(coef.reshape(dim), offset.item())


def task_ball(ball: WInf, task: str) -> WInf:
    """Return `ball` as it applies to `task`: only regression labels can move."""
    return ball if task == "regression" else replace(ball, moves="features")


def loss(
    task: str, sample: Sample, model: Model, *balls: WInf | TV, lift: Lift = rounded
) -> Number:
    """Return the worst loss after a corruption within each ball in turn.

    A TV ball adds its fraction to a 0/1 loss, and makes a squared loss infinite.
    """
    moves = [ball for ball in balls if isinstance(ball, WInf)]
    replaced = sum(rational(ball.fraction) for ball in balls if isinstance(ball, TV))
    value = _MODULES[task].loss(sample, model, *moves, lift=lift)
    if not replaced:
        return value
    return min(lift(1), value + lift(replaced)) if task == "classification" else math.inf


def robust_loss(sample: Sample, model: Any, ball: WInf | TV, *, task: str) -> float:
    """Return the worst loss of `model` over all corruptions of `sample` within `ball`.

    The loss is the squared distance for "mean", the squared error for "regression" and the 0/1
    loss for "classification", where a score of zero is an error. `model` is an array or
    `(coef, intercept)`. Exact up to rounding.

    >>> robust_loss(Sample([0.0, 2.0]), [1.0], WInf(0.5), task="mean")
    2.25

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Claim 6 and Lemmas 10 and 12.
    """
    one_of("task", task, LOSS_TASKS)
    require_task_sample("sample", sample, task)
    require_ball("ball", ball)
    fitted = as_model(model, sample.dim, task)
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
    one_of("task", task, LOSS_TASKS)
    require_task_sample("sample", sample, task)
    if not isinstance(ball, WInf):
        raise InvalidArgument(f"ball={show(ball)} must be WInf(radius).")
    moved = _MODULES[task].worst_move(sample, as_model(model, sample.dim, task), ball)
    return pull_inside(sample, moved, task_ball(ball, task))
