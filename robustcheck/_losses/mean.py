"""Mean estimation: the loss of a location w on a row x is ||x - w||_2^2."""

import math

import numpy as np

from robustcheck._arguments import InvalidArgument
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array, Lift, Number, norms, rounded, steepest
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample, average, masses


def loss(sample: Sample, model: Model, *balls: WInf, lift: Lift = rounded) -> Number:
    """Return the worst mean squared distance when each row moves within each ball in turn.

    For one ball with q = 1, 2 or inf this is E[||v||_2^2 + 2 d ||v||_q*] + k d^2, where
    v = x - w, and k is the number of columns for q = inf and otherwise 1.

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Lemma 12, which covers q = inf.
    """
    gaps = lift(sample.X) - lift(model.coef)
    np.abs(gaps, out=gaps)  # in place, since fresh memory costs more than the arithmetic
    radii: dict[float, Number] = {}
    for ball in balls:
        order = exact_order(ball, sample.dim)
        radii[order] = radii.get(order, 0) + lift(ball.radius)
    # A box moves every coordinate outward whatever follows, and an l2 ball adds its radius to
    # whatever came before. So greedy moves are the worst ones, in this order.
    gaps += radii.pop(math.inf, 0)
    last = radii.pop(2, 0)
    if len(radii) > 1:
        raise InvalidArgument(
            f"The mean's loss has no exact form for the norms {sorted(radii)} together; "
            "make them equal, or make one of them 2 or inf."
        )
    for order, radius in radii.items():
        if order == 1:
            gaps[np.arange(sample.rows), gaps.argmax(axis=1)] += radius
        else:
            # Found in floats: any move inside the ball gives a lower bound.
            gaps = gaps + lift(outward(rounded(gaps), float(radius), order))
    squares = (norms(gaps, 2) + last) ** 2 if last else np.einsum("ij,ij->i", gaps, gaps)
    return average(sample, squares, lift)


def worst_move(sample: Sample, model: Model, ball: WInf) -> Sample:
    """Return the sample that attains `loss`, up to rounding."""
    gaps = sample.X - model.coef
    order = exact_order(ball, sample.dim)
    if order in (1, 2, math.inf):
        step = ball.radius * steepest(gaps, order)
    else:
        step = np.where(gaps < 0, -1, 1) * outward(np.abs(gaps), ball.radius, order)
    return Sample(sample.X + step, weights=masses(sample))


def exact_order(ball: WInf, dim: int) -> float:
    """Return the norm that decides the loss, or raise if it has no exact form."""
    if dim == 1 or ball.radius == 0:
        return math.inf  # all norms agree
    if 1 < ball.norm < 2:
        raise InvalidArgument(
            f"norm={ball.norm!r} has no exact form for the mean, where the worst move is a "
            "nonconvex problem; use norm=1 or a norm of at least 2."
        )
    return ball.norm


def outward(gaps: Array, radius: float, order: float) -> Array:
    """Maximise ||gaps + z||_2 over ||z||_q <= radius in each row, for 2 < q < inf.

    The problem is concave in z^q. Its optimality condition says that z is the steepest unit
    vector for gaps + z, and that map contracts by 1/(q - 1) or better in Hilbert's metric.
    """
    step = np.full_like(gaps, radius * gaps.shape[1] ** (-1 / order))
    for _ in range(min(100_000, math.ceil(40 / math.log(order - 1)) + 2)):
        step, before = radius * steepest(gaps + step, order), step
        if np.abs(step - before).max() <= radius * 1e-15:
            break
    return step
