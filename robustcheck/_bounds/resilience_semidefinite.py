"""A semidefinite bound on the l2 reach: within a few per cent in any dimension, for few rows.

Let u in [0, 1]^n be the part of each row that a tail takes, and x = (1, u). The squared reach is
the largest x'Cx with <c, x> = 0, where C holds the products of the weighted rows and c fixes the
tail's weight. For any L and a, that is at most x'(C + LL' + ca' + ac')x, which can be bounded
entry by entry. The solver only proposes L and a, so it need not converge.
"""

import functools
from collections.abc import Iterator

import numpy as np

from robustcheck._bounds.resilience_tails import Progress, Tails, ascend
from robustcheck._measures.arithmetic import Array, Number
from robustcheck._measures.integers import gram

MAX_ROWS = 160
_STEPS = 20  # between two certificates


def semidefinite(tails: Tails, progress: Progress) -> Iterator[Progress]:
    """Solve the doubly non-negative relaxation by alternating directions, for under a second."""
    rows, normal = _lifted(tails)
    objective = rows @ rows.T / tails.mass**2
    penalty = 0.5 * np.linalg.norm(objective) / (1 + len(tails.rows) * tails.mass)
    unit = normal / np.linalg.norm(normal)
    plane = np.linalg.svd(unit[None])[2][1:].T  # an orthonormal basis of <c, x> = 0
    boxed, price = np.zeros_like(objective), np.zeros_like(objective)
    for _ in range(min(30, 250_000 // len(rows) ** 2)):
        for _ in range(_STEPS):
            root = _positive_root(boxed + price, plane)
            moments = root @ root.T
            boxed = _into_box(moments - price + objective / penalty)
            price += 1.6 * (boxed - moments)
        factor = _positive_root(-penalty * price, plane)
        shift = penalty * (unit * (unit @ price @ unit) / 2 - price @ unit) / np.linalg.norm(normal)
        proof = functools.partial(_proved, factor, shift)
        # The relaxation's leading directions often round to a better tail.
        progress = progress.with_tail(*ascend(tails, _leading(root.T @ rows), steps=3))
        yield (progress := progress.with_proof(float(proof(tails)), proof))


def _leading(vectors: Array) -> Array:
    directions = np.linalg.svd(vectors, full_matrices=False)[2][:3]
    return np.vstack([directions, -directions])


def _lifted(tails: Tails) -> tuple[Array, Array]:
    """Return the table whose product with x is a tail's sum, and c."""
    rows = tails.rows * tails.weights[:, None]
    return np.vstack([0 * rows[:1], rows]), np.array([-tails.mass, *tails.weights], rows.dtype)


def _positive_root(matrix: Array, plane: Array) -> Array:
    """Return R such that RR' is the positive part of `matrix` on `plane`."""
    values, vectors = np.linalg.eigh(plane.T @ matrix @ plane)
    kept = values >= min(0, values[-1])
    root: Array = plane @ (vectors[:, kept] * np.sqrt(values[kept].clip(min=0)))
    return root


def _into_box(moments: Array) -> Array:
    """Project on what xx' must satisfy: entries in [0, 1], a corner of 1, and u_i^2 <= u_i."""
    linear, squares = moments[0].copy(), moments.diagonal().copy()
    pooled = (2 * linear + squares) / 3
    moments[0] = moments[:, 0] = np.maximum(linear, pooled)
    np.fill_diagonal(moments, np.minimum(squares, pooled))
    moments[0, 0] = 1
    boxed: Array = moments.clip(0, 1)
    return boxed


def _proved(factor: Array, shift: Array, tails: Tails) -> Number:
    """Return the bound that L = `factor` and a = `shift` prove."""
    rows, normal = _lifted(tails)
    shift, one = tails.fixed(shift)
    squares = factor @ factor.T if rows.dtype != object else gram(np.rint(factor.T * float(one)))
    # Everything is brought over the denominator (one * scale)^2.
    scale, total = tails.mass * tails.size, tails.weights.sum()
    cross = np.outer(normal, shift) * one
    form = (rows @ rows.T) * (one**2 * total) + (squares * total + cross + cross.T) * scale**2
    inner = np.maximum(form[1:, 1:], 0)
    own = np.maximum(2 * form[0, 1:] + inner.diagonal(), 0)
    value = form[0, 0] + own.sum() + inner[~np.eye(len(inner), dtype=bool)].sum()
    return (tails.lift(max(value, 0)) / total) ** 0.5 / (one * scale)
