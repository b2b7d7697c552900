"""Linear classification with labels -1 and +1. A score of zero is always an error."""

import numpy as np

from robustcheck._arguments import InvalidArgument
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import (
    Array,
    Lift,
    Number,
    dual,
    norms,
    precise,
    rounded,
    steepest,
)
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample, labels, masses


def class_labels(sample: Sample) -> Array:
    """Return `y`, or raise if it holds anything but -1 and +1."""
    y = labels(sample)
    wrong = np.flatnonzero(np.abs(y) != 1)
    if wrong.size:
        raise InvalidArgument(
            f"y[{wrong[0]}] is {y[wrong[0]]:g}, but class labels must be -1 or +1; "
            "for labels 0 and 1 pass 2 * y - 1."
        )
    return y


def margins(sample: Sample, model: Model, lift: Lift = rounded) -> Array:
    """Return y (w.x + b) for each row."""
    scores = lift(sample.X) @ lift(model.coef) + lift(model.intercept or 0.0)
    result: Array = lift(class_labels(sample)) * scores
    return result


def largest_change(coef: Array, ball: WInf, lift: Lift = rounded) -> Number:
    """Return d ||w||_q*, the most by which a move within `ball` changes a score."""
    return lift(ball.radius) * norms(lift(coef), dual(ball.norm))


def errors(sample: Sample, model: Model, *balls: WInf) -> Array:
    """Return a mask of the rows with y (w.x + b) <= d ||w||_q*, with ties decided exactly."""
    with np.errstate(over="ignore", invalid="ignore"):
        needed = sum(largest_change(model.coef, ball) for ball in balls)
        spare = margins(sample, model) - needed
        size = np.abs(sample.X) @ np.abs(model.coef) + abs(model.intercept or 0.0) + needed
        near_tie = ~(np.abs(spare) > 4 * (sample.dim + 4) * np.spacing(size))
    wrong: Array = spare <= 0
    if near_tie.any():
        close = Sample(sample.X[near_tie], labels(sample)[near_tie])
        needed = sum(largest_change(model.coef, ball, precise) for ball in balls)
        wrong[near_tie] = margins(close, model, precise) <= needed
    return wrong


def loss(sample: Sample, model: Model, *balls: WInf, lift: Lift = rounded) -> Number:
    """Return the worst 0/1 loss when each row moves within each ball in turn.

    It is P[y (w.x + b) <= d ||w||_q*]. The paper prints a strict inequality, under which the
    zero classifier would be perfect.

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Claim 6.
    """
    weights = lift(masses(sample))
    return (weights * errors(sample, model, *balls)).sum() / weights.sum()


def worst_move(sample: Sample, model: Model, ball: WInf) -> Sample:
    """Return the sample that attains `loss`, up to rounding."""
    y = class_labels(sample)
    step = -ball.radius * np.outer(y, steepest(model.coef, ball.norm))
    return Sample(sample.X + step, y, weights=masses(sample))
