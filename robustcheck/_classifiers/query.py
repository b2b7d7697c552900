"""The question about one row, and what is known of its answer."""

import math
from dataclasses import dataclass

import numpy as np

from robustcheck._measures.arithmetic import Array, norms


@dataclass(eq=False)
class Query:
    """How far is `x` from a point between `low` and `high` that does not get class `label`?

    A search raises `lower` and offers witnesses. With `radius`, all that is asked is on which side
    of it the answer lies.
    """

    x: Array
    label: int  # a position in the model's classes
    norm: float
    low: Array
    high: Array
    radius: float | None = None
    lower: float = 0.0
    upper: float = math.inf
    witness: Array | None = None

    def distance(self, points: Array) -> Array:
        return norms(points - self.x, self.norm)

    def clipped(self, points: Array) -> Array:
        return np.minimum(np.maximum(points, self.low), self.high)

    def offer(self, points: Array) -> None:
        """Keep the nearest of `points`, all of which have another label, if it is the best yet."""
        if len(points) and (lengths := self.distance(points)).min() < self.upper:
            self.upper, self.witness = float(lengths.min()), points[lengths.argmin()]

    def prove(self, lower: float) -> None:
        """Record that no point nearer than `lower` has another label."""
        self.lower = max(self.lower, float(lower))

    def settled(self, rtol: float = 0.0) -> bool:
        """Return whether the question is answered, or the bracket is within `rtol`."""
        if self.radius is not None:
            return not self.lower <= self.radius < self.upper
        return self.lower >= self.upper * (1 - rtol)
