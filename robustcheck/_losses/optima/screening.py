"""Robust regression on many rows, of which only those with the smallest residuals are solved for.

Fix the sign of a row's residual and its loss is a quadratic, and never more than before. So all
such rows sum to one small quadratic, and a minimiser with no wrong sign is the optimum.
"""

import numpy as np

from robustcheck._losses.optima.interior import by_interior_point
from robustcheck._losses.optima.program import Program, Solution
from robustcheck._measures.arithmetic import Array

_WARM_UPS = 8


def by_screening(program: Program) -> Solution:
    """Solve `program`, with as few rows left free as will do."""
    rows = len(program.y)
    count = 200 + 12 * program.B.shape[1] + rows // 200
    if rows < 4 * count:
        return by_interior_point(program)
    fixed = _Fixed(program)
    residuals = _warm_up(program, fixed, count)
    free = np.zeros(rows, dtype=bool)
    free[_smallest(residuals, count)] = True
    while (index := np.flatnonzero(free)).size < rows / 2:
        part = by_interior_point(program, index, fixed.quadratic(index))
        residuals = program.y - program.frame.scores(part.z)
        wrong = (fixed.signs * residuals < 0) & ~free
        if not wrong.any():
            s = np.abs(residuals) + program.reach(part.z)
            u = fixed.signs * s
            u[index], s[index] = part.u, part.s
            return Solution(part.z, u, s, part.g)
        count *= 2
        free |= wrong
        free[_smallest(residuals, count)] = True
    return by_interior_point(program)


class _Fixed:
    """The sums over all rows that make up the quadratic, kept up to date as signs change."""

    def __init__(self, program: Program) -> None:
        self.program, frame = program, program.frame
        self.signs = np.where(program.y < 0, -1.0, 1.0)
        self.gram = np.eye(program.B.shape[1]) - frame.penalty.T @ frame.penalty
        self.by_label, self.by_sign = frame.pull(program.weights * [program.y, self.signs])

    def follow(self, residuals: Array) -> int:
        """Take the signs of `residuals`, and return how many changed."""
        index = np.flatnonzero(self.signs * residuals < 0)
        self.signs[index] *= -1
        frame, weights = self.program.frame, self.program.weights
        if len(index) > len(weights) / 8:  # one pass over all rows is faster than picking these
            self.by_sign = frame.pull(weights * self.signs)
        else:
            self.by_sign += 2 * frame.pull(weights[index] * self.signs[index], index)
        return len(index)

    def quadratic(self, free: Array) -> tuple[Array, Array]:
        """Return H and h of E (sign * residual + t + floor)^2 / 2 over the rows not in `free`."""
        program, X = self.program, self.program.frame.rows(free)
        weighted = program.weights[free] * X.T
        by_sign = self.by_sign - weighted @ self.signs[free]
        by_label = self.by_label - weighted @ program.y[free]
        weights = program.weights.copy()
        weights[free] = 0
        H = np.block([[self.gram - weighted @ X, -by_sign[:, None]], [-by_sign, weights.sum()]])
        h = np.append(-by_label, weights @ (self.signs * program.y))
        return H, h + program.floor * H[-1]


def _warm_up(program: Program, fixed: _Fixed, count: int) -> Array:
    """Return the residuals near the optimum, found by Newton steps on the smoothed loss."""
    z, residuals = np.zeros(program.B.shape[1]), program.y
    none, loss = np.arange(0), program.loss(z, residuals)
    for _ in range(_WARM_UPS):
        # The kinks of the rows about to change sign add up to this much curvature.
        near = _smallest(residuals, 2 * count)
        X, width = program.frame.rows(near), np.abs(residuals[near]).max()
        if not width > 1e-9:
            break
        curvature = program.reach(z) / width * (program.weights[near] * X.T) @ X
        H, h = fixed.quadratic(none)
        H[:-1, :-1] += curvature
        h[:-1] -= curvature @ z
        step = by_interior_point(program, none, (H, h), gap=1e-7).z - z
        change = program.frame.scores(step)
        for length in 0.25 ** np.arange(6):
            if (after := program.loss(z + length * step, residuals - length * change)) < loss:
                z, residuals, loss = z + length * step, residuals - length * change, after
                break
        if fixed.follow(residuals) < count / 6:
            break
    return residuals


def _smallest(residuals: Array, count: int) -> Array:
    """Return about `count` rows with the smallest residuals, judging the cut-off from a few."""
    sizes, stride = np.abs(residuals), 1 + count // 500
    few = sizes[::stride]
    rank = min(count // stride, len(few) - 1)
    return np.flatnonzero(sizes <= np.partition(few, rank)[rank])
