"""An interior-point method for robust regression that takes O(rows * dim^2) a step.

It solves the cone program of `by_clarabel` by Mehrotra's predictor-corrector method. Each row's
own variable is eliminated by hand, which leaves one small dense system.

References
----------
Vandenberghe (2010), The CVXOPT linear and quadratic cone program solvers.
"""

import math

import numpy as np

from robustcheck._losses.optima.cones import norm_cone
from robustcheck._losses.optima.program import Program, Solution
from robustcheck._measures.arithmetic import Array, norms

ORDERS = (1, 2, math.inf)
_STEPS = 50


class _Orthant:
    """Nonnegative slacks and their multipliers.

    In either cone, a step that changes the slacks by ds takes the multipliers to aim - weigh(ds).
    """

    def __init__(self, slack: Array, price: Array) -> None:
        self.slack, self.price, self.ratio = slack, price, price / slack

    def weigh(self, change: Array) -> Array:
        result: Array = self.ratio * change
        return result

    def aim(self, goal: float | Array, ds: Array, dp: Array) -> Array:
        result: Array = (goal - ds * dp) / self.slack
        return result

    def haste(self, ds: Array, dp: Array) -> float:
        """Return 1 over the step length that reaches the boundary."""
        return -float(np.minimum(ds / self.slack, dp / self.price).min(initial=0))


class _Lorentz:
    """The same for a second-order cone, with the scaling of Nesterov and Todd."""

    def __init__(self, slack: Array, price: Array) -> None:
        self.slack, self.price = slack, price
        self.flip = flip = np.append(1.0, np.full(len(slack) - 1, -1.0))
        self.sizes = s, p = np.sqrt([slack @ (flip * slack), price @ (flip * price)])
        middle = flip * slack / s + price / p
        middle /= np.sqrt(2 + 2 * (slack @ price) / (s * p))
        middle[0] += 1
        self.shrink = np.sqrt(p / s) * (middle[:, None] * (middle / middle[0]) - np.diag(flip))
        self.point = self.shrink @ slack

    def weigh(self, change: Array) -> Array:
        result: Array = change @ self.shrink @ self.shrink
        return result

    def aim(self, goal: float, ds: Array, dp: Array) -> Array:
        (s, p), point = self.sizes, self.point
        a, b = self.shrink @ ds, s / p * self.flip * (self.shrink @ (self.flip * dp))
        wanted = -a[0] * b - b[0] * a
        wanted[0] = goal - a @ b
        first = wanted @ (self.flip * point) / (s * p)
        quotient = (wanted - first * point) / point[0]
        quotient[0] = first
        result: Array = self.shrink @ quotient
        return result

    def haste(self, ds: Array, dp: Array) -> float:
        worst = 0.0
        for x, dx, size in zip((self.slack, self.price), (ds, dp), self.sizes**2, strict=True):
            flipped = self.flip * dx / size
            along = x @ flipped
            worst = max(worst, math.sqrt(max(along * along - dx @ flipped, 0)) - along)
        return worst


def by_interior_point(
    program: Program,
    index: Array | slice = slice(None),
    extra: tuple[Array, Array] | None = None,
    *,
    gap: float = 1e-10,
) -> Solution:
    """Minimise half the loss on the rows `index`, plus x.H x / 2 + h.x if `extra` is (H, h).

    Here x is z followed by the norm t. The loss is taken to be of order 1.
    """
    from scipy.linalg.lapack import dpotrf, dpotrs

    X, y, weights = program.frame.rows(index), program.y[index], program.weights[index]
    size = X.shape[1]
    V, T, _ = norm_cone(len(program.c), program.order)
    G = np.hstack([V @ program.B, T])
    H, h = np.zeros((G.shape[1], G.shape[1])), np.zeros(G.shape[1])
    if extra is not None:
        H[: size + 1, : size + 1], h[: size + 1] = extra
    curved = program.order == 2
    degree = len(weights) and 2.0
    degree += 1 if curved else len(G)

    # Start strictly feasible, with the multipliers near the central path.
    x = np.zeros(G.shape[1])
    x[size + 1 :] = np.abs(program.c[: T.shape[1] - 1]) + 0.3 / len(program.c)
    x[size] = norms(program.c, program.order) + 0.6
    worst = np.abs(y) * 1.3 + x[size] + program.floor + 0.3
    slacks = worst - x[size] - program.floor + np.array([-y, y])
    prices = weights * worst * slacks[::-1] / slacks.sum(axis=0)
    slack = V @ program.c + G @ x
    price = np.eye(len(G))[0] if curved else 0.5 / len(program.c) / slack
    shares = weights / weights.sum()  # of the gap, so that a light row is solved as well as any

    for _ in range(_STEPS):
        left = np.vdot(slacks, prices) + slack @ price
        rows, cone = _Orthant(slacks, prices), (_Lorentz if curved else _Orthant)(slack, price)
        above, below = rows.ratio
        total, tilt = above + below, above - below
        pivot = weights + total
        system = H + cone.weigh(G.T) @ G
        scaled = X * np.sqrt((weights * total + 4 * above * below) / pivot)[:, None]
        system[:size, :size] += scaled.T @ scaled
        system[size, :size] -= (weights * tilt / pivot) @ X
        system[size, size] += weights @ (total / pivot)
        factor, failed = dpotrf(system, lower=True)
        if failed or not left > gap:
            break
        slope = H @ x + h
        aims, aim = np.zeros_like(slacks), np.zeros_like(slack)
        for corrector in (False, True):
            push = (aims[0] + aims[1] - weights * worst) / pivot
            right = aim @ G - slope
            right[:size] += (aims[0] - aims[1] - tilt * push) @ X
            right[size] -= weights @ (worst + push)
            dx = dpotrs(factor, right, lower=True)[0]
            moved = X @ dx[:size]
            spare = push - (tilt * moved + weights * dx[size]) / pivot
            dslacks, dslack = spare + np.array([moved, -moved]), G @ dx
            dprices, dprice = aims - rows.weigh(dslacks) - prices, aim - cone.weigh(dslack) - price
            step = 1 / max(
                1, rows.haste(dslacks, dprices) / 0.99, cone.haste(dslack, dprice) / 0.99
            )
            if not corrector:
                goal = max(1 - step, 0.01) ** 3 * left / degree
                aims, aim = (
                    rows.aim(goal * shares, dslacks, dprices),
                    cone.aim(goal, dslack, dprice),
                )
        x, worst = x + step * dx, worst + step * (spare + dx[size])
        slacks, prices = slacks + step * dslacks, prices + step * dprices
        slack, price = slack + step * dslack, price + step * dprice
    above, below = prices / weights
    return Solution(x[:size], above - below, above + below, -price @ V)
