"""The tails of a sample: the parts of a given weight that a deletion may remove.

Deleting a tail of weight e and mean t moves the mean by -t e / (1 - e), if the rows are centred.
So resilience is a multiple of the *reach*: the largest norm of a tail's mean. Those means form a
polytope, whose support function takes one selection for each direction.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import numpy as np

from robustcheck._bounds.spectral import centred
from robustcheck._measures.arithmetic import Array, Lift, Number, dual, norms, rounded, steepest
from robustcheck._measures.sample import Sample

_BLOCK = 2**20  # the most projections that are held at once


@dataclass(frozen=True)
class Tails:
    """Centred rows, from which a tail takes `mass`: in floats, or exactly in Python integers.

    Reaches are measured in units of `size`, so that they agree between the two arithmetics.
    """

    rows: Array
    weights: Array
    mass: Number  # on the scale of `weights`
    size: Number  # the largest entry of `rows`
    share: Fraction  # `mass` over the total weight, at most a half
    factor: Number  # resilience over reach
    lift: Lift

    @classmethod
    def of(cls, sample: Sample, fraction: Fraction, lift: Lift = rounded) -> "Tails":
        """Return the tails of weight `fraction`, which lies strictly between 0 and 1."""
        rows, weights, unit = centred(sample, lift)
        # The sums of a tail and of the rest cancel, and the lighter one has less rounding.
        share = min(fraction, 1 - fraction)
        factor = unit * lift(share / (1 - fraction))
        if lift is rounded:
            return cls(rows, weights, float(share), 1.0, share, float(factor), lift)
        mass, size = weights.sum() * share.numerator, np.abs(rows).max()
        return cls(rows, weights * share.denominator, mass, size or 1, share, factor * size, lift)

    @cached_property
    def _count(self) -> float | None:
        """The number of rows in a tail, if selecting them will do in place of a sort."""
        equal = self.lift is rounded and (self.weights == self.weights[0]).all()
        return float(self.share * len(self.rows)) if equal else None

    def fixed(self, values: Array) -> tuple[Array, Number]:
        """Return numerators and a denominator, in our arithmetic, for floats of moderate size."""
        if self.lift is rounded:
            return values, 1.0
        return np.asarray(np.frompyfunc(int, 1, 1)(np.ldexp(values, 60))), 2**60

    def taken(self, scores: Array) -> Array:
        """Return, for each row of `scores`, the weights that make up its highest tail."""
        taken = np.zeros_like(scores, order="C")
        each = np.arange(len(scores))[:, None]
        if self._count is None:
            order = np.argsort(-scores, axis=1)
            weights = self.weights[order]
            before = np.zeros_like(weights)
            np.cumsum(weights[:, :-1], axis=1, out=before[:, 1:])
            taken[each, order] = np.minimum(weights, np.maximum(self.mass - before, 0))
        else:
            whole = int(self._count)
            order = np.argpartition(-scores, whole, axis=1)
            taken[each, order[:, :whole]] = self.weights[0]
            taken[each, order[:, [whole]]] = self.weights[0] * (self._count - whole)
        return taken

    def highest(self, scores: Array) -> Array:
        """Return the largest mean of each row of `scores` over a tail."""
        if self._count is None:
            sums: Array = self.lift((self.taken(scores) * scores).sum(axis=1)) / self.mass
            return sums
        whole = int(self._count)
        edge = scores.shape[1] - whole - 1
        split = np.partition(scores, edge, axis=1)
        inner = split[:, edge + 1 :].sum(axis=1) / self._count
        means: Array = inner + split[:, edge] * (1 - whole / self._count)
        return means

    def two_sided(self, scores: Array) -> Array:
        """Return the largest absolute mean of each row of `scores` over a tail."""
        sizes: Array = np.maximum(self.highest(scores), self.highest(-scores))
        return sizes

    def _in_blocks(self, function: Callable[[Array], Array], directions: Array) -> Array:
        blocks = np.array_split(directions, math.ceil(len(directions) * len(self.rows) / _BLOCK))
        return np.concatenate([function(block @ self.rows.T) for block in blocks if len(block)])

    def support(self, directions: Array) -> Array:
        """Return the largest <v, t> over the means t of tails, for each direction v."""
        numerators, denominator = self.fixed(directions)
        heights: Array = self._in_blocks(self.highest, numerators) / (denominator * self.size)
        return heights

    def means(self, directions: Array) -> Array:
        """Return the mean of the tail that lies furthest along each direction."""
        numerators, _ = self.fixed(directions)
        sums = self._in_blocks(lambda scores: self.taken(scores) @ self.rows, numerators)
        means: Array = self.lift(sums) / (self.mass * self.size)
        return means


# An upper bound on the l2 reach. It holds in whichever arithmetic it is given.
Proof: TypeAlias = Callable[[Tails], Number]


@dataclass(frozen=True)
class Progress:
    """What a search for the l2 reach has found, and how to check it."""

    lower: float
    direction: Array  # the tail along it reaches `lower`
    upper: float
    proof: Proof

    def with_tail(self, lower: float, direction: Array) -> "Progress":
        """Return the better of this and a tail that reaches `lower`."""
        return Progress(lower, direction, self.upper, self.proof) if lower > self.lower else self

    def with_proof(self, upper: float, proof: Proof) -> "Progress":
        """Return the better of this and a proof of `upper`."""
        return Progress(self.lower, self.direction, upper, proof) if upper < self.upper else self

    @property
    def closed(self) -> bool:
        """Whether the two ends agree up to rounding."""
        return self.upper <= self.lower * (1 + 1e-13)


def ascend(tails: Tails, directions: Array, *, steps: int, norm: float = 2) -> tuple[float, Array]:
    """Return a lower bound on the reach, and a direction whose tail attains it.

    Each step turns a direction towards its own tail's mean, which cannot shorten that mean.
    """
    best, found = -1.0, directions[0]
    reached = np.zeros(len(directions))
    for _ in range(steps):
        means = tails.means(directions)
        lengths = norms(means, norm)
        if lengths.max() > best:
            best, found = float(lengths.max()), directions[lengths.argmax()]
        leaders = np.argsort(-lengths)[: max(4, len(lengths) * 2 // 3)]
        rising = leaders[lengths[leaders] > reached[leaders]]
        if not len(rising):
            break
        directions, reached = steepest(means[rising], dual(norm)), lengths[rising]
    return best, found


def far_rows(tails: Tails, count: int, *, norm: float = 2) -> Array:
    """Return the directions of the `count` rows that are furthest out: good starts for ascent."""
    squares = np.einsum("ij,ij->i", tails.rows, tails.rows)
    return steepest(tails.rows[np.argsort(-squares)[:count]], dual(norm))
