"""Total variation, and the exact weights on which every distance rests."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from robustcheck._arguments import InvalidArgument, rational
from robustcheck._measures.arithmetic import Array, rounded
from robustcheck._measures.integers import integers
from robustcheck._measures.sample import Sample, masses, points, require_sample


def whole_weights(sample: Sample) -> Array:
    """Return Python integers in the proportions of the weights, reading 0.1 as a tenth."""
    values, index = np.unique(masses(sample), return_inverse=True)
    exact, common = [], 1
    for value in values.tolist():
        exact.append(rational(value))
        common = math.lcm(common, exact[-1].denominator)
        if common // (common & -common) > 2**256:
            # Such weights were never simple fractions, and their denominator would keep growing.
            binary: Array = integers(values)[0][index]
            return binary
    whole = np.array([int(value * common) for value in exact], dtype=object)
    return (whole // math.gcd(*whole))[index]


def require_comparable(named: Mapping[str, object]) -> list[Sample]:
    """Return the values if they are samples in one space, or raise naming the first that is not."""
    samples = {name: require_sample(name, value) for name, value in named.items()}
    first, model = next(iter(samples.items()))
    for name, sample in samples.items():
        if (sample.dim, sample.y is None) != (model.dim, model.y is None):
            raise InvalidArgument(
                f"{first}={model!r} and {name}={sample!r} lie in different spaces; "
                "give them the same columns, and labels to both or to neither."
            )
    return list(samples.values())


def common_weights(p: Sample, q: Sample) -> tuple[Array, Array]:
    """Return the weights of two comparable samples as integers with one total, or raise."""
    a, b = map(whole_weights, require_comparable({"p": p, "q": q}))
    total = math.lcm(a.sum(), b.sum())
    kind = np.int64 if total < 2**53 else object
    return (a * (total // a.sum())).astype(kind), (b * (total // b.sum())).astype(kind)


def distinct_points(samples: Sequence[Sample]) -> tuple[Array, Array]:
    """Return the distinct points of the samples, sorted, and the place of each row among them."""
    table, index = np.unique(np.vstack([points(s) for s in samples]), axis=0, return_inverse=True)
    return table, index.ravel()


def tabulate(weights: Sequence[Array], index: Array) -> Array:
    """Add up each sample's integer `weights` on the `distinct_points` that `index` refers to."""
    merged = np.zeros((len(weights), index.max() + 1), dtype=weights[0].dtype)
    owners = np.repeat(range(len(weights)), [len(own) for own in weights])
    np.add.at(merged, (owners, index), np.concatenate(weights))
    return merged


def aligned(p: Sample, q: Sample) -> tuple[Array, Array, Array]:
    """Return the distinct points of both laws, sorted, and each law's integer weights on them."""
    weights = common_weights(p, q)
    table, index = distinct_points([p, q])
    a, b = tabulate(weights, index)
    return table, a, b


def difference(p: Sample, q: Sample) -> tuple[Array, Array, int]:
    """Return the sorted points at which the laws differ, the numerators of p - q, and the total."""
    table, a, b = aligned(p, q)
    return table[a != b], (a - b)[a != b], int(a.sum())


def as_floats(weights: Array, total: int) -> Array:
    """Return floats in the proportions of integers up to `total`: the same numbers if they fit."""
    scaled: Array = rounded(weights if total < 2**53 else weights / total)
    return scaled


def exact_total_variation(p: Sample, q: Sample) -> Fraction:
    """Return `total_variation` as a fraction."""
    _, signed, total = difference(p, q)
    return Fraction(int(signed[signed > 0].sum()), total)


def total_variation(p: Sample, q: Sample) -> float:
    """Return the largest p(A) - q(A) over all sets A: the least weight to replace to get q from p.

    Labels count as a last column, and rows are the same point only if they are exactly equal.

    >>> total_variation(Sample([0, 1, 2, 3]), Sample([3, 2, 1, 9]))
    0.25
    """
    return float(exact_total_variation(p, q))
