"""Cone programs, handed straight to Clarabel: cvxpy takes longer to state one than to solve it."""

import copy
import functools
import math
from typing import Any

import numpy as np

from robustcheck._measures.arithmetic import Array


def solve(
    squares: Array, linear: Array, A: Any, b: Array, cones: list[Any], *, hasty: bool = False
) -> tuple[Array, Array]:
    """Minimise squares.x^2 / 2 + linear.x with b - A x in `cones`; return x and the multipliers.

    Both are finite, but nothing else is promised: the caller checks what they are worth.
    `hasty` halves the time of a small, well-scaled program, and makes a poor answer likelier.
    """
    import clarabel
    from scipy.sparse import csc_matrix

    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.direct_solve_method = "qdldl"
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-9
    if hasty:
        settings.equilibrate_enable = settings.iterative_refinement_enable = False
        settings.max_step_fraction = 0.999
    size = len(squares)
    P = refilled(_small_identity(size) if hasty else _identity(size), squares)
    if isinstance(A, np.ndarray):
        columns, rows = np.nonzero(A.T)
        starts = np.searchsorted(columns, np.arange(size + 1)).astype(np.int32)
        A = csc_matrix((A[rows, columns], rows.astype(np.int32), starts), shape=A.shape)
    # Clarabel reads its input an entry at a time, which is quicker from a list.
    solution = clarabel.DefaultSolver(P, linear.tolist(), A, b.tolist(), cones, settings).solve()
    x, multipliers = np.array(solution.x), np.array(solution.z)
    if math.isfinite(x.sum() + multipliers.sum()):
        return x, multipliers
    return np.zeros(size), np.zeros(len(b))


def refilled(pattern: Any, entries: Array) -> Any:
    """Return a sparse matrix like `pattern` with other entries, without SciPy's slow checks."""
    matrix = copy.copy(pattern)
    matrix.data = entries
    return matrix


def _identity(size: int) -> Any:
    from scipy.sparse import identity

    return identity(size, format="csc")


_small_identity = functools.lru_cache(maxsize=256)(_identity)


def norm_cone(size: int, order: float) -> tuple[Array, Array, list[Any]]:
    """Return V, T and cones such that ||v||_order <= t[0] just when some V v + T t is in them.

    The other entries of t, if any, are auxiliary.
    """
    import clarabel

    eye = np.eye(size)
    if order == 2:
        V, T = np.eye(size + 1, size, -1), np.eye(size + 1, 1)
        return V, T, [clarabel.SecondOrderConeT(size + 1)]
    if order == math.inf:
        V, T = np.concatenate([eye, -eye]), np.ones((2 * size, 1))
        return V, T, [clarabel.NonnegativeConeT(2 * size)]
    # Entry j gets a share t[j + 1] of t[0].
    step = 2 if order == 1 else 3
    V, T = np.zeros((1 + step * size, size)), np.zeros((1 + step * size, 1 + size))
    T[0, 0], T[0, 1:], T[1::step, 1:], V[step::step] = 1, -1, eye, eye
    if order == 1:
        T[2::2, 1:], V[1::2] = eye, -eye
        return V, T, [clarabel.NonnegativeConeT(len(V))]
    T[2::3, 0] = 1  # |v_j| <= share^(1/order) t^(1 - 1/order)
    return V, T, [clarabel.NonnegativeConeT(1), *[clarabel.PowerConeT(1 / order)] * size]
