"""Bounds on a ReLU network's units over a ball, by intervals and by linear relaxation.

References
----------
Zhang, Weng, Chen, Hsieh and Daniel (2018), Efficient neural network robustness certification
with general activation functions.
"""

import math

import numpy as np

from robustcheck._classifiers.models import Layers
from robustcheck._classifiers.query import Query
from robustcheck._measures.arithmetic import Array, dual, norms


def unit_bounds(layers: Layers, query: Query, radius: float) -> list[tuple[Array, Array]]:
    """Return the least and greatest output of each layer, before its ReLU, within `radius`."""
    below, above = np.minimum(query.x - query.low, radius), np.minimum(query.high - query.x, radius)
    bounds: list[tuple[Array, Array]] = []
    # For each ReLU: the slope of a line below it, and the slope and height of one above.
    lines: list[tuple[Array, Array, Array]] = []
    for depth, (W, b) in enumerate(layers):
        A, c = np.vstack([W, -W]), np.append(b, -b)
        top = np.full(len(c), math.inf)
        if bounds:
            least, greatest = np.maximum(bounds[-1], 0)
            top = np.maximum(A, 0) @ greatest + np.minimum(A, 0) @ least + c
        for (V, a), (under, over, height) in zip(layers[:depth][::-1], lines[::-1], strict=True):
            c = c + np.maximum(A, 0) @ height
            A = A * np.where(A > 0, over, under)
            A, c = A @ V, c + A @ a
        rise = np.maximum(A, 0) @ above - np.minimum(A, 0) @ below
        if query.norm != math.inf:
            rise = np.minimum(rise, radius * norms(A, dual(query.norm)))
        top = np.minimum(top, A @ query.x + c + rise)
        least, greatest = -top[len(b) :], top[: len(b)]
        bounds.append((least, greatest))
        unstable = (least < 0) & (greatest > 0)
        over = np.where(unstable, greatest / np.where(unstable, greatest - least, 1), least >= 0)
        lines.append((greatest > -least, over, -over * least * unstable))
    return bounds


def greatest_anywhere(layers: Layers, query: Query) -> Array:
    """Return a bound on each last output over the whole box, which may have no ends."""

    def greatest(W: Array, low: Array, high: Array) -> Array:
        return (W * np.where(W > 0, high, np.where(W < 0, low, 0))).sum(axis=1)

    low, high = query.low, query.high
    for W, b in layers:
        least, most = b - greatest(-W, low, high), b + greatest(W, low, high)
        low, high = np.maximum(least, 0), np.maximum(most, 0)
    return most
