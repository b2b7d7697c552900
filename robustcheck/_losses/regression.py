"""Linear regression: the loss of (w, b) on a row is (y - w.x - b)^2."""

import numpy as np

from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array, Lift, Number, dual, norms, rounded, steepest
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample, average, labels, points, with_points


def residuals(sample: Sample, model: Model, lift: Lift = rounded) -> Array:
    """Return y - w.x - b for each row."""
    fitted = lift(sample.X) @ lift(model.coef) + lift(model.intercept or 0.0)
    result: Array = lift(labels(sample)) - fitted
    return result


def largest_change(coef: Array, ball: WInf, lift: Lift = rounded) -> Number:
    """Return d N(w), the most by which a move within `ball` changes a residual.

    N is ||(w, 1)||_q* for joint moves, ||w||_q* for features only, and 1 + ||w||_q* for separate
    budgets. The intercept never enters it.
    """
    size = norms(lift(np.append(coef, float(ball.moves == "joint"))), dual(ball.norm))
    return lift(ball.radius) * (size + int(ball.moves == "separate"))


def loss(sample: Sample, model: Model, *balls: WInf, lift: Lift = rounded) -> Number:
    """Return the worst mean squared error when each row moves within each ball in turn.

    Each row is attacked alone, giving E (|y - w.x - b| + d N(w))^2.

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Lemma 10.
    """
    extra = sum(largest_change(model.coef, ball, lift) for ball in balls)
    return average(sample, (np.abs(residuals(sample, model, lift)) + extra) ** 2, lift)


def worst_move(sample: Sample, model: Model, ball: WInf) -> Sample:
    """Return the sample that attains `loss`, up to rounding."""
    if ball.moves == "joint":
        direction = steepest(np.append(-model.coef, 1.0), ball.norm)
    else:
        direction = np.append(steepest(-model.coef, ball.norm), float(ball.moves == "separate"))
    signs = np.where(residuals(sample, model) < 0, -1.0, 1.0)
    return with_points(sample, points(sample) + ball.radius * np.outer(signs, direction))
