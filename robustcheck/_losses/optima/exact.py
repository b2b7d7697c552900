"""Linear algebra for the places where float64 would round the answer away."""

import math
import sys

import numpy as np

from robustcheck._measures.arithmetic import Array

EPS = float(np.finfo(float).eps)
GAP = 2e-8  # the relative gap at which no further solver is tried


def power_of_two(sizes: Array) -> Array:
    """Return the greatest power of two that is at most each size, to scale without rounding."""
    powers: Array = np.ldexp(0.5, np.frexp(sizes)[1])
    return powers


def product(A: Array, B: Array) -> tuple[Array, Array]:
    """Return A @ B with some 20 bits to spare for cancellation, and a bound on each entry's error.

    The leading bits of both factors are so few that their product is exact, so only the small
    remainder is rounded. The bound leaves out the last rounding of the result.

    References
    ----------
    Ozaki, Ogita, Oishi and Rump (2012), Error-free transformations of matrix multiplication.
    """
    inner = len(B)
    unit = power_of_two(np.abs(A).max(axis=0))
    A, B = A / unit, B * unit[:, None]
    grain = 2.0 ** -((51 - inner.bit_length()) // 2)
    across = power_of_two(np.abs(A).max(axis=1, keepdims=True)) * grain
    down = power_of_two(np.abs(B).max(axis=0, keepdims=True, initial=0)) * grain
    head_a, head_b = np.rint(A / across) * across, np.rint(B / down) * down
    tail_a, tail_b = A - head_a, B - head_b
    error = (inner + 1) * EPS * (np.abs(head_a) @ np.abs(tail_b) + np.abs(tail_a) @ np.abs(B))
    return head_a @ head_b + (head_a @ tail_b + tail_a @ B), error


def relations(vectors: list[list[int]]) -> list[list[int]]:
    """Return a basis of the integer combinations of `vectors` that are zero.

    Each ends at a different vector, the last with a nonzero coefficient, and they come in that
    order. Bareiss's elimination keeps the integers from growing faster than determinants do.
    """
    width = len(vectors[0])
    pivots: list[tuple[int, list[int]]] = []
    found = []
    for i, vector in enumerate(vectors):
        row, before = vector + [int(i == j) for j in range(len(vectors))], 1
        for column, pivot in pivots:
            lead, factor = pivot[column], row[column]
            row = [(lead * a - factor * b) // before for a, b in zip(row, pivot, strict=True)]
            before = lead
        if any(row[:width]):
            pivots.append((next(j for j, entry in enumerate(row) if entry), row))
        else:
            found.append([entry * (1 if before > 0 else -1) for entry in row[width:]])
    return found


def shaved(bound: float, terms: int) -> float:
    """Return a finite lower bound on a loss, allowing for the rounding in sums of `terms` terms."""
    if math.isnan(bound):
        return 0.0
    return float(min(max(bound, 0.0), sys.float_info.max) * (1 - 4 * (terms + 8) * EPS))
