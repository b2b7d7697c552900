"""Conformance vectors: small seeded inputs, each with proven bounds on the right answer.

No expected value rests on floating-point rounding or on a solver's word. Losses are evaluated in
high precision, optima come with their certificates, and the rest is enumerated.
"""

import itertools
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from robustcheck._arguments import InvalidArgument, integer
from robustcheck._cases.recipes import generator
from robustcheck._losses.classification import largest_change
from robustcheck._losses.labels import Labels
from robustcheck._losses.model import Model
from robustcheck._losses.robust import LOSSES, loss, robust_erm
from robustcheck._measures.arithmetic import Array, Bracket, Number, norms, precise
from robustcheck._measures.balls import MOVES, WInf
from robustcheck._measures.halfspace import halfspace_distance
from robustcheck._measures.integers import outward
from robustcheck._measures.sample import Sample, labels, masses
from robustcheck._measures.variation import exact_total_variation

VERSION = 1
MAX_COUNT = 2000
_NORMS = (1, 2, math.inf)
_FRACTIONS = (Fraction(1, 10), Fraction(1, 4), Fraction(9, 20), Fraction(3, 4), Fraction(0))
_UNITS = 7  # the total weight of each of two laws that are compared


@dataclass(frozen=True)
class _Source:
    """Draws numbers that are short in binary, so that a tie is a tie in any language."""

    rng: np.random.Generator
    dim: int
    steps: int  # to the unit: 2 gives many ties, and 2^30 more digits than float32 holds
    scale: float
    offset: float

    @classmethod
    def of(cls, rng: np.random.Generator) -> "_Source":
        steps = int(rng.choice([2, 2**30]))
        scale, offset = rng.choice([1, 1, 2.0**-12, 2.0**12]), rng.choice([0, 0, 0, 1024])
        return cls(rng, int(rng.integers(1, 5)), steps, float(scale), float(offset))

    def numbers(self, *shape: int) -> Array:
        return self.rng.integers(-2 * self.steps, 2 * self.steps + 1, shape) / self.steps

    def places(self, *shape: int) -> Array:
        return (self.numbers(*shape) + self.offset) * self.scale

    def sample(self, kind: Labels, most_rows: int) -> Sample:
        rows = int(self.rng.integers(2, most_rows + 1))
        weights = self.rng.integers(1, self.rng.choice([2, 5]), rows)
        y = {"real": self.places(rows), "class": self.rng.choice([-1, 1], rows)}
        return Sample(self.places(rows, self.dim), y.get(kind), weights=weights)

    def pair(self) -> tuple[Sample, Sample]:
        """Return two laws that may share points, with whole weights of one total."""
        table = self.places(9, self.dim)
        drawn = (np.unique(self.rng.integers(9, size=_UNITS), return_counts=True) for _ in "pq")
        p, q = (Sample(table[rows], weights=weights) for rows, weights in drawn)
        return p, q

    def problem(self, index: int) -> tuple[str, Sample, WInf]:
        """Return a task, a sample and a ball. Any 27 indices in a row meet every kind."""
        task, robust = list(LOSSES.items())[index % 3]
        moves = MOVES[index // 9 % 3] if robust.labels == "real" else "features"
        radius = self.rng.choice([0, 0.125, 0.25, 0.5, 0.5, 1]) * self.scale
        ball = WInf(radius, norm=_NORMS[index // 3 % 3], moves=moves)
        return task, self.sample(robust.labels, 12), ball


# The arguments of a function, and bounds on its value.
_Made: TypeAlias = tuple[dict[str, Any], Bracket]


def _robust_loss(source: _Source, index: int) -> _Made:
    task, sample, ball = source.problem(index)
    if sample.y is None:
        model = Model(source.places(source.dim))
    elif LOSSES[task].counts_errors and ball.norm != 2:
        # The first row can be moved exactly onto the boundary. So few bits make every sum exact.
        coef = np.rint(2 * source.numbers(source.dim)) / 2
        edge = labels(sample)[0] * largest_change(coef, ball) - sample.X[0] @ coef
        model = Model(coef, float(edge))
    else:
        coef = source.numbers(source.dim)
        # The intercept cancels the offset, or no row would lie near the fit.
        middle = source.offset * ((LOSSES[task].labels == "real") - coef.sum())
        model = Model(coef, float(middle + source.rng.integers(-1, 2) / 2) * source.scale)
    value = loss(task, sample, model, ball, lift=precise)
    return {"task": task, "sample": sample, "model": model, "ball": ball}, outward(value, value)


def _robust_erm(source: _Source, index: int) -> _Made:
    task, sample, ball = source.problem(index)
    intercept = sample.y is not None and bool(source.rng.integers(2))
    best = robust_erm(sample, ball, task=task, intercept=intercept)
    reached = loss(task, sample, Model(best.coef, best.intercept), ball, lift=precise)
    given = {"task": task, "sample": sample, "ball": ball, "intercept": intercept}
    return given, outward(best.lower, reached)


def _resilience(source: _Source, index: int) -> _Made:
    """The move is convex in the deletion, so it peaks where at most one row is deleted in part."""
    sample, norm, fraction = source.sample("none", 7), _NORMS[index % 3], _FRACTIONS[index % 5]
    weights = masses(sample).astype(int) * fraction.denominator
    total = int(weights.sum())
    keep = int(total * (1 - fraction))
    corners = set()
    for whole in itertools.product((0, 1), repeat=sample.rows):
        kept = weights * whole
        if (excess := kept.sum() - keep) >= 0:
            corners |= {tuple(row) for row in kept - excess * np.eye(len(kept), dtype=int)}
    changes = np.array([row for row in corners if min(row) >= 0]) * total - weights * keep
    value = norms(precise(changes) @ precise(sample.X), norm).max() / (total * keep)
    return {"sample": sample, "fraction": float(fraction), "norm": norm}, outward(value, value)


def _best_matching(
    p: Sample, q: Sample, norm: float, combine: Callable[[Number, Number], Number]
) -> Number:
    """Return the least combined length over all matchings of the units of weight.

    With whole weights, some optimal coupling is such a matching (Birkhoff's theorem).
    """
    left, right = (precise(np.repeat(s.X, masses(s).astype(int), axis=0)) for s in (p, q))
    best = {0: precise(0)}  # by the set of the units of q that are taken
    for lengths in norms(left[:, None] - right, norm):
        before, best = best, {}
        for (taken, so_far), unit in itertools.product(before.items(), range(_UNITS)):
            if (now := taken | 1 << unit) != taken:
                best[now] = min(best.get(now, math.inf), combine(so_far, lengths[unit]))
    return best[2**_UNITS - 1]


def _wasserstein(source: _Source, index: int) -> _Made:
    p, q = source.pair()
    value = _best_matching(p, q, 2, lambda total, length: total + length / _UNITS)
    return {"p": p, "q": q}, outward(value, value)


def _wasserstein_inf(source: _Source, index: int) -> _Made:
    (p, q), norm = source.pair(), _NORMS[index % 3]
    value = _best_matching(p, q, norm, max)
    return {"p": p, "q": q, "norm": norm}, outward(value, value)


def _total_variation(source: _Source, index: int) -> _Made:
    p, q = source.pair()
    value = exact_total_variation(p, q)
    return {"p": p, "q": q}, outward(value, value)


def _halfspace_distance(source: _Source, index: int) -> _Made:
    p, q = source.pair()
    found = halfspace_distance(p, q)  # on so few points, a ratio found in whole numbers
    return {"p": p, "q": q}, outward(found.lower, found.upper)


# For each function: its maker, the power of the data's scale in its value, and its tolerance.
_FUNCTIONS: dict[str, tuple[Callable[[_Source, int], _Made], int, float]] = {
    "robust_loss": (_robust_loss, 2, 1e-9),
    "robust_erm": (_robust_erm, 2, 1e-6),
    "resilience": (_resilience, 1, 1e-9),
    "total_variation": (_total_variation, 0, 1e-9),
    "wasserstein": (_wasserstein, 1, 1e-9),
    "wasserstein_inf": (_wasserstein_inf, 1, 1e-9),
    "halfspace_distance": (_halfspace_distance, 0, 1e-9),
}


def _plain(value: Any) -> Any:
    """Return an argument as JSON values."""
    if isinstance(value, Sample):
        value = {"X": value.X, "y": value.y, "weights": masses(value)}
    elif isinstance(value, Model | WInf):
        value = vars(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, np.ndarray):
        return value.tolist()
    return "inf" if value == math.inf else value


def _vector(function: str, seed: int, index: int) -> dict[str, Any]:
    make, power, tolerance = _FUNCTIONS[function]
    source = _Source.of(generator(seed, function, index))
    given, bounds = make(source, index)
    # A value of zero is reached only up to rounding, which follows the scale of the data.
    counted = "task" in given and LOSSES[given["task"]].counts_errors
    unit = 1.0 if counted else source.scale**power
    return {
        "id": f"{function}-{index}",
        "function": function,
        "input": _plain(given),
        "lower": bounds.lower,
        "upper": bounds.upper,
        "tolerance": float(f"{tolerance * max(bounds.upper, unit):.2g}"),
    }


def vectors_text(*, seed: int, count: int) -> str:
    """Return a file of `count` vectors for each function, one to a line. See docs/vectors.md."""
    seed, count = integer("seed", seed), integer("count", count, at_least=1)
    if count > MAX_COUNT:
        raise InvalidArgument(
            f"count={count} must be at most {MAX_COUNT}; for more, vary the seed."
        )
    vectors = (_vector(name, seed, index) for name in _FUNCTIONS for index in range(count))
    lines = ",\n".join(json.dumps(vector, allow_nan=False) for vector in vectors)
    head = f'"format": "robustcheck-vectors", "version": {VERSION}, "seed": {seed}'
    return f'{{{head}, "count": {count}, "vectors": [\n{lines}\n]}}\n'
