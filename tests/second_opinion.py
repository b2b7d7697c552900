"""Each optimum, stated in the plainest way and with none of the package's own code."""

import itertools
import math

import cvxpy as cp
import numpy as np


def dual(q):
    return math.inf if q == 1 else 1 if q == math.inf else q / (q - 1)


def mean_optimum(X, weights, radius, q):
    """Equation 12, for q = 1, 2 and inf. Returns the minimum and the location."""
    w = cp.Variable((1, X.shape[1]))
    gaps = X - np.ones((len(X), 1)) @ w
    # E ||x - w||^2 is the variance plus the squared bias.
    centre = weights @ X
    plain = weights @ ((X - centre) ** 2).sum(axis=1) + cp.sum_squares(w[0] - centre)
    attack = 2 * radius * weights @ cp.norm(gaps, dual(q), axis=1)
    constant = radius**2 * (X.shape[1] if q == math.inf else 1)
    return cp.Problem(cp.Minimize(plain + attack + constant)).solve(cp.CLARABEL), w.value[0]


def regression_optimum(X, y, weights, radius, q, moves="joint", intercept=False):
    """Equation 11. Returns the minimum and (w, b)."""
    w, b = cp.Variable(X.shape[1]), cp.Variable() if intercept else cp.Constant(0)
    size = cp.norm(cp.hstack([w, 1]) if moves == "joint" else w, dual(q)) + (moves == "separate")
    worst = cp.abs(y - X @ w - b) + radius * size
    return cp.Problem(cp.Minimize(cp.sum_squares(cp.multiply(np.sqrt(weights), worst)))).solve(
        cp.CLARABEL
    ), (w.value, b.value)


def widest_margin(X, y, q, intercept):
    """The largest radius that the rows survive, or 0. It is capped, for one class alone."""
    w, b, margin = cp.Variable(X.shape[1]), cp.Variable() if intercept else 0, cp.Variable()
    limits = [cp.multiply(y, X @ w + b) >= margin, cp.norm(w, dual(q)) <= 1, margin <= 1e3]
    return cp.Problem(cp.Maximize(margin), limits).solve(cp.CLARABEL)


def classification_optimum(X, y, weights, radius, q, intercept):
    """Try every set of rows, heaviest first. For data whose margins tie or differ clearly."""
    masks = [np.array(mask) for mask in itertools.product([True, False], repeat=len(X))]
    for kept in sorted(masks, key=lambda mask: -weights @ mask)[:-1]:
        if widest_margin(X[kept], y[kept], q, intercept) > radius + 1e-6:
            return weights @ ~kept
    return 1.0
