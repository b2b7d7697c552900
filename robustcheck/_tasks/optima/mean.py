"""The location with the least robust squared loss."""

import math

import numpy as np

from robustcheck._measures.arithmetic import Array, dual, norms
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample
from robustcheck._tasks import mean
from robustcheck._tasks.model import Model, Optimum
from robustcheck._tasks.optima import cones
from robustcheck._tasks.optima.exact import shaved


def best_location(sample: Sample, ball: WInf) -> Optimum:
    """Minimise the robust loss of a location.

    The loss is ||w||^2 plus a convex function. So a quadratic with that curvature which lies
    under it, with value f and slope 2 g at w, proves that the minimum is at least f - ||g||^2.
    """
    X, weights, radius = sample.X, sample.weights, ball.radius
    order = mean.exact_order(ball, sample.dim)
    # Measuring from a row keeps the offset out of the sum.
    centre = X[weights.argmax()] / 2
    centre = 2 * (centre + weights @ (X / 2 - centre))
    if order > 2:
        location, steps = _by_medians(X, weights, centre, radius, order)
        gaps = X - location
        slope = weights @ (gaps + steps * np.sign(gaps))
        # A row that sits on the location may move either way.
        excess = (np.maximum(np.abs(slope) - weights @ (steps * (gaps == 0)), 0) ** 2).sum()
    else:
        location, units = _by_clarabel(X, weights, centre, radius, order)
        gaps = X - location
        units /= np.maximum(norms(units, order), 1)[:, None]
        missed = weights @ (norms(gaps, dual(order)) - (units * gaps).sum(axis=1))
        excess = 2 * radius * missed + ((weights @ (gaps + radius * units)) ** 2).sum()
    upper = float(mean.loss(sample, Model(location), ball))
    return Optimum(location, 0.0, shaved(upper - max(excess, 0), sample.rows + sample.dim), upper)


def _by_medians(
    X: Array, weights: Array, centre: Array, radius: float, order: float
) -> tuple[Array, Array | float]:
    """Return the optimum for q > 2, and how far the worst move then takes each coordinate.

    In a box every coordinate moves by the radius. Otherwise the steps change with the location,
    at a rate of at most 1 / (q - 2), and this is a proximal gradient method.
    """
    if order == math.inf:
        return _median(X, radius * weights[:, None], centre), radius
    location, pace = centre, (order - 2) / (order - 1)
    for _ in range(min(200, math.ceil(25 / math.log(order - 1)) + 2)):
        pulls = pace * weights[:, None] * mean.outward(np.abs(X - location), radius, order)
        location, before = _median(X, pulls, location + pace * (centre - location)), location
        if np.abs(location - before).max() <= 1e-9 * radius:
            break
    return location, mean.outward(np.abs(X - location), radius, order)


def _median(X: Array, pulls: Array, centre: Array) -> Array:
    """Minimise (w - centre)^2 + 2 sum_i pulls_i |x_i - w| in each column.

    Between two neighbouring values the slope is zero at the centre, plus the pulls from above,
    minus those from below. The minimiser is the median of these n + 1 points and the n values.
    """
    rows = len(X)
    if (pulls != pulls[0]).any():
        pulls = np.take_along_axis(np.broadcast_to(pulls, X.shape), X.argsort(axis=0), axis=0)
    below = np.cumsum(pulls, axis=0)
    pool = np.empty((X.shape[1], 2 * rows + 1))
    pool[:, :rows], pool[:, rows] = X.T, centre + below[-1]
    pool[:, rows + 1 :] = centre[:, None] + (below[-1] - 2 * below).T
    pool.partition(rows)
    return pool[:, rows].copy()


def _by_clarabel(
    X: Array, weights: Array, centre: Array, radius: float, order: float
) -> tuple[Array, Array]:
    """Return the optimum for q = 1 or 2, and the direction of each row's worst move."""
    from scipy import sparse

    rows, dim = X.shape
    gaps = X - centre
    # The optimum is within the radius of the centre, so the loss changes by at most about this.
    scale = radius + weights @ norms(gaps, dual(order))
    V, T, norm_cones = cones.norm_cone(dim, dual(order))
    A = sparse.hstack(
        [sparse.kron(np.ones((rows, 1)), sparse.csc_matrix(V)), sparse.kron(sparse.eye(rows), -T)],
        format="csc",
    )
    squares = np.append(np.full(dim, scale / radius), np.zeros(rows))
    linear = np.append(np.zeros(dim), weights)
    x, multipliers = cones.solve(
        squares, linear, A, (gaps @ V.T).ravel() / scale, norm_cones * rows
    )
    return centre + scale * x[:dim], -multipliers.reshape(rows, -1) @ V / weights[:, None]
