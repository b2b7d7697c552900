"""Floats as Python integers: exact like mpmath, and fast enough for whole tables."""

import math
from typing import Any

import numpy as np

from robustcheck._measures.arithmetic import Array, Bracket, Number


def integers(values: Array) -> tuple[Array, int]:
    """Return Python integers and an exponent e such that `values` = integers * 2^e exactly.

    >>> whole, exponent = integers(np.array([0.5, -3.0]))
    >>> (whole * 2.0**exponent).tolist()
    [0.5, -3.0]
    """
    mantissas, exponents = np.frexp(values)
    least = int(exponents.min())
    whole = np.ldexp(mantissas, 53).astype(np.int64).astype(object)
    return whole << (exponents - least).astype(object), least - 53


def gram(table: Array) -> Array:
    """Return `table.T @ table` in Python integers, for floats that hold whole numbers.

    The entries are cut into digits so short that every sum of products stays below 2^53.
    Floating-point products of such matrices are exact, in any order of summation.
    """
    base = 2 ** ((53 - len(table).bit_length()) // 2)
    digits = []
    while table.any():
        digits.append(np.fmod(table, base))
        table = (table - digits[-1]) / base
    total = np.zeros((table.shape[1],) * 2, dtype=object)
    for i, left in enumerate(digits):
        for j, right in enumerate(digits[: i + 1]):
            product = (left.T @ right).astype(np.int64)
            total += (product if i == j else product + product.T).astype(object) * base ** (i + j)
    return total


def outward(lower: Number, upper: Number) -> Bracket:
    """Return the floats just outside bounds on a non-negative number, given in mpmath."""

    def step(value: Any, towards: float) -> float:
        return math.nextafter(float(value), towards) if value > 0 else 0.0

    return Bracket(step(lower, 0.0), step(upper, math.inf))
