"""Weights that bound the second moment of a sample: Figure 3 of the train-and-test paper."""

import contextlib
import warnings

import numpy as np

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.spectral import top_direction
from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.limits import require_thin

_MAX_COLUMNS, _MAX_ENTRIES = 40, 4_000_000  # past either, one program takes minutes


def filter_weights(X: Array, bound: float) -> Array:
    """Return weights p in [0, 1] with lambda_max(mean of p x x') <= `bound`.

    Each pass lowers the weights in proportion to the squared projection on the top eigenvector.
    It gives up, with the bound unmet, once half the weight is gone.

    >>> filter_weights(np.array([[1.0], [-1.0], [100.0]]), 1).round(3)
    array([1., 1., 0.])
    """
    require_thin(X.shape, of="X")
    weights = np.ones(len(X))
    while weights.mean() >= 0.5:
        scores = np.where(weights > 0, X @ top_direction(X, weights / len(X)), 0) ** 2
        if weights @ scores / len(X) <= bound:
            break
        weights *= 1 - scores / scores.max()
    return weights


def semidefinite_weights(X: Array, bound: float, *, sparsity: float, norm: float) -> Array:
    """Return the heaviest weights p in [0, 1] that provably bound the sparse second moments.

    With M the mean of p x x', they meet lambda_max(M - Z) + s^2 ||Z||_q <= `bound` for some
    symmetric Z, whose norm is taken entrywise. So u'Mu <= `bound` for every u with ||u||_2 <= 1
    and ||u||_q* <= s = `sparsity`. The condition is rechecked on the solver's answer.

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Figure 3, with a bound on the trace added.
    """
    rows, dim = X.shape
    require_thin(X.shape, of="X")
    if np.linalg.eigvalsh((X.T @ X if dim <= rows else X @ X.T) / rows)[-1] <= bound:
        return np.ones(rows)
    if dim > _MAX_COLUMNS or rows * dim**2 > _MAX_ENTRIES:
        raise InvalidArgument(
            f"The semidefinite program takes at most {_MAX_COLUMNS} columns and {_MAX_ENTRIES:,} "
            f"for rows * columns^2, not {rows} x {dim}; use outlier_removal='filter'."
        )
    import cvxpy as cp

    # A far row can keep only a tiny weight. Solving for a multiple of it keeps the data near 1.
    caps = 1 / np.maximum(1, (X**2).sum(axis=1) / (rows * bound))
    squares = np.einsum("i,ij,ik->jki", caps / (rows * bound), X, X).reshape(dim * dim, rows)
    shares, top = cp.Variable(rows, nonneg=True), cp.Variable(nonneg=True)
    Z = cp.Variable((dim, dim), symmetric=True)
    problem = cp.Problem(
        cp.Maximize(caps @ shares / rows),
        [
            cp.multiply(caps, shares) <= 1,
            cp.reshape(squares @ shares, (dim, dim), order="C") - Z << top * np.eye(dim),
            top + sparsity**2 * cp.norm(cp.vec(Z, order="C"), norm) <= 1,
        ],
    )
    with warnings.catch_warnings(), contextlib.suppress(cp.SolverError):
        warnings.simplefilter("ignore")  # an inaccurate answer is repaired below
        problem.solve(solver=cp.CLARABEL)
    if shares.value is None:
        weights, excused = filter_weights(X, bound), np.zeros((dim, dim))
    else:
        weights, excused = np.clip(caps * shares.value, 0, 1), bound * Z.value
    spectral = np.linalg.eigvalsh((X.T * weights) @ X / rows - excused)[-1]
    proved = max(spectral, 0) + sparsity**2 * norms(excused.ravel(), norm)
    repaired: Array = weights * (bound / max(proved, bound))
    return repaired
