"""Coordinates in which every linear model is well conditioned.

A robust loss sees (w, b) only through the scores X w + b and the vector radius * w. Stack these
two maps and make the columns orthonormal, and no scale, offset or collinearity is left for a
solver to see.
"""

from dataclasses import dataclass

import numpy as np

from robustcheck._losses.optima.exact import EPS, power_of_two, product
from robustcheck._measures.arithmetic import Array

_MILD = 1e-6  # the least eigenvalue of a correlation matrix that is used as it stands
_NULL = 2.0**-47  # the relative singular value under which float64 models cannot use a direction


@dataclass(frozen=True, eq=False)
class Frame:
    """Coordinates z with E[scores(z)^2] + ||penalty @ z||^2 = ||z||^2.

    The scores are `table @ white @ z`. That product is left open, since `table` may be huge.
    """

    table: Array
    white: Array
    penalty: Array  # z -> radius * w
    basis: Array  # z -> w, followed by b if there is one
    error: float  # bounds the rounding in these maps, for a unit z
    lengths: Array  # bounds the root mean square of each column of the design

    def scores(self, z: Array) -> Array:
        """Return X w + b."""
        result: Array = self.table @ (self.white @ z)
        return result

    def pull(self, values: Array, index: Array | slice = slice(None)) -> Array:
        """Return the gradient of values.scores(z)[index]."""
        result: Array = values @ self.table[index] @ self.white
        return result

    def rows(self, index: Array | slice = slice(None)) -> Array:
        """Return the matrix of `scores` for some of the rows."""
        result: Array = self.table[index] @ self.white
        return result


def design(X: Array, intercept: bool) -> Array:
    """Return `X`, with a last column of ones if there is an intercept."""
    return np.column_stack([X, np.ones(len(X))]) if intercept else X


def whiten(table: Array, weights: Array, radius: float, dim: int) -> Frame:
    """Return the frame of a design `table`, whose first `dim` columns can be moved.

    Directions that change nothing beyond rounding are left out, so `basis` may not be square.
    """
    size = table.shape[1]
    basis, penalty, error = np.eye(size), radius * np.eye(dim, size), 0.0
    gram = _gram(table, weights, penalty)
    lengths = np.sqrt(gram.diagonal())
    in_range = 1e-140 < lengths.min() <= lengths.max() < 1e140
    values, vectors = np.linalg.eigh(gram / lengths / lengths[:, None] if in_range else 0 * basis)
    unit = lengths
    if values[0] < _MILD:
        roots = np.sqrt(weights)[:, None]
        basis = _rough_basis(np.concatenate([roots * table, penalty]))
        table, errors = product(table, basis)
        penalty, error = penalty @ basis, float(np.linalg.norm(roots * errors))
        values, vectors = np.linalg.eigh(_gram(table, weights, penalty))
        unit = np.ones(len(values))
    white = vectors / np.sqrt(values) / unit[:, None]
    error = (error + (len(table) + size) * EPS) / np.sqrt(values.min(initial=1))
    return Frame(table, white, penalty @ white, basis @ white, error, lengths + 1e-140)


def _gram(table: Array, weights: Array, penalty: Array) -> Array:
    if weights.min() == weights.max():
        gram: Array = weights[0] * (table.T @ table)
    else:
        scaled = np.sqrt(weights)[:, None] * table
        gram = scaled.T @ scaled
    gram += penalty.T @ penalty
    return gram


def _rough_basis(stacked: Array) -> Array:
    """Return a T that makes the columns of `stacked @ T` nearly orthonormal."""
    unit = power_of_two(np.maximum(np.abs(stacked).max(axis=0), 2.0**-900))
    _, values, vectors = np.linalg.svd(np.linalg.qr(stacked / unit, mode="r"), full_matrices=False)
    kept = values > _NULL * values[0]
    basis: Array = vectors[kept].T / values[kept] / unit[:, None]
    return basis
