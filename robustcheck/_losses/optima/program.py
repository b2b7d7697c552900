"""Robust regression as a cone program, and the dual bound that certifies a solution."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustcheck._losses.optima import cones
from robustcheck._losses.optima.frame import Frame
from robustcheck._measures.arithmetic import Array, dual, norms


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise E (|y - scores(z)| + reach(z))^2, where reach(z) = ||c + B z||_order + floor."""

    frame: Frame
    weights: Array
    y: Array
    B: Array
    c: Array
    order: float
    floor: float

    def reach(self, z: Array) -> float:
        """Return the most by which a move changes a residual."""
        return float(norms(self.c + self.B @ z, self.order)) + self.floor

    def loss(self, z: Array, residuals: Array) -> float:
        """Return the objective at `z`, given its residuals."""
        return float(self.weights @ (np.abs(residuals) + self.reach(z)) ** 2)


@dataclass(frozen=True, eq=False)
class Solution:
    """A point `z` and multipliers, none of which need be feasible.

    At the optimum, s is each row's worst absolute residual, u is s times the residual's sign (or
    less, where the residual is 0), and g is E[s] times a subgradient of the norm.
    """

    z: Array
    u: Array
    s: Array
    g: Array


def dual_bound(program: Program, solution: Solution) -> float:
    """Return a lower bound on the square root of the minimum.

    Let s >= |u|, ||g||_q <= E s, and let (u, g) be orthogonal to all that z can change. Then by
    Cauchy-Schwarz and Hoelder, sqrt(E s^2 * loss(z)) >= E[u y] + g.c + floor E s for every z.
    """
    frame, weights = program.frame, program.weights
    stray = frame.pull(weights * solution.u) - solution.g @ program.B
    u, g = solution.u - frame.scores(stray), solution.g + program.B @ stray
    s = np.maximum(solution.s, np.abs(u))
    s += max(0.0, norms(g, dual(program.order)) - weights @ s)
    value = weights @ (u * program.y + program.floor * s) + g @ program.c
    return float(value / np.sqrt(weights @ s**2)) if value > 0 else 0.0


def by_clarabel(program: Program, *, hasty: bool = False) -> Solution:
    """Minimise E e^2 / 2 subject to e >= t + floor +- residuals and t >= ||c + B z||.

    `hasty` is for tiny programs: see `cones.solve`.
    """
    X, y, weights = program.frame.rows(), program.y, program.weights
    rows, size = X.shape
    shape = rows, size, len(program.c), program.order
    pattern, V, every_cone = _small_constraints(*shape) if hasty else _constraints(*shape)
    height, width = pattern.shape
    of_z = np.concatenate([-X, X, -V @ program.B])
    A = cones.refilled(pattern, np.concatenate([of_z.T.ravel(), pattern.data[size * height :]]))
    squares = np.concatenate([np.zeros(width - rows), weights])
    b = np.concatenate([-y - program.floor, y - program.floor, V @ program.c])
    x, multipliers = cones.solve(squares, np.zeros(width), A, b, every_cone, hasty=hasty)
    above, below = multipliers[:rows] / weights, multipliers[rows : 2 * rows] / weights
    return Solution(x[:size], above - below, above + below, -multipliers[2 * rows :] @ V)


def _constraints(rows: int, size: int, parts: int, order: float) -> tuple[Any, Array, list[Any]]:
    """Return the matrix, V and the cones, for z of length `size` and c of length `parts`.

    Only the first columns, those of z, depend on the data. They are filled with ones.
    """
    import clarabel
    from scipy.sparse import csc_matrix

    V, T, norm_cones = cones.norm_cone(parts, order)
    dense = np.zeros((2 * rows + len(V), size + T.shape[1]))
    dense[:, :size] = 1
    dense[: 2 * rows, size], dense[2 * rows :, size:] = 1, -T
    # After the columns of z and t comes one for each e_i, with a -1 in both of its constraints.
    columns, places = np.nonzero(dense.T)
    starts = np.searchsorted(columns, np.arange(dense.shape[1]))
    entries = np.concatenate([dense[places, columns], np.full(2 * rows, -1.0)])
    places = np.concatenate([places, np.arange(2 * rows).reshape(2, rows).T.ravel()])
    starts = np.concatenate([starts, len(columns) + 2 * np.arange(rows + 1)])
    layout = places.astype(np.int32), starts.astype(np.int32)  # or SciPy scans them to convert
    matrix = csc_matrix((entries, *layout), shape=(len(dense), len(starts) - 1))
    matrix.sum_duplicates()  # there are none, and now no copy has to look for them
    return matrix, V, [clarabel.NonnegativeConeT(2 * rows), *norm_cones]


_small_constraints = functools.lru_cache(maxsize=256)(_constraints)
