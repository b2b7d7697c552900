"""Small finite laws for the tests of distances and resilience, and slow ways to measure them."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.special import ndtri

from robustcheck._measures.sample import Sample, masses, points
from tests.reference import real


def seeds(count):
    return pytest.mark.parametrize("seed", range(count))


def law(given):
    """Read a law of the reference cases."""
    return Sample(given["points"], weights=real(given["weights"]))


def random_law(random, rows, dim, *, grid=None, weighted=True):
    """Return heavy-tailed rows, or rows on a small `grid`, which are full of ties."""
    X = random.integers(grid, size=(rows, dim)) if grid else random.standard_t(3, (rows, dim))
    return Sample(X, weights=random.integers(1, 6, rows) if weighted else None)


def mean(sample):
    return sample.weights @ points(sample)


def gap(p, q, norm=2):
    return np.linalg.norm(mean(p) - mean(q), norm)


def atoms(sample):
    """Return the law as a mapping from points to exact probabilities."""
    merged = {}
    total = sum(map(Fraction, masses(sample).tolist()))
    for point, mass in zip(points(sample).tolist(), masses(sample).tolist(), strict=True):
        merged[tuple(point)] = merged.get(tuple(point), 0) + Fraction(mass) / total
    return {point: weight for point, weight in merged.items() if weight}


def deletion_shifts(sample, fraction):
    """Yield the exact shift of the mean at each vertex of the polytope of deletions."""
    law = atoms(sample)
    X = np.array([[Fraction(x) for x in point] for point in law])
    w = np.array(list(law.values()))
    X = X - w @ X
    for size in range(len(w)):
        for whole in map(list, itertools.combinations(range(len(w)), size)):
            left = fraction - w[whole].sum()
            for last in set(range(len(w))) - set(whole):
                if 0 <= left <= w[last]:
                    yield -(w[whole] @ X[whole] + left * X[last]) / (1 - fraction)


def enumerated_resilience(sample, fraction, norm=2):
    shifts = np.array(list(deletion_shifts(sample, fraction)), dtype=float)
    return np.linalg.norm(shifts, norm, axis=1).max()


def two_points(weight, point):
    """Return the law with `weight` at `point` and the rest at the origin."""
    weight = Fraction(weight).limit_denominator(10**6)
    rest = weight.denominator - weight.numerator
    return Sample([np.zeros_like(point), point], weights=[rest, weight.numerator])


def normal_quantiles(rows):
    """Return a standard normal sample with no randomness in it."""
    return ndtri((np.arange(rows) + 0.5) / rows)


NORMS = pytest.mark.parametrize("norm", [1, 2, math.inf])
