"""The modulus of continuity of the mean, and the errors that no estimator can avoid.

An estimator that sees a law within e of the truth cannot tell apart two members of a family that
are within 2e of each other. So the modulus at 2e bounds its error: projection achieves it, and
nothing achieves less than half of it.

References
----------
Zhu, Jiao and Steinhardt (2019), "Generalized resilience and robust statistics".
"""

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from robustcheck._arguments import InvalidArgument, flag, integer, norm_order, number, share
from robustcheck._bounds.resilience import resilience
from robustcheck._measures.arithmetic import Array, norms, rounded
from robustcheck._measures.sample import Sample, finite_array
from robustcheck._measures.variation import (
    aligned,
    as_floats,
    distinct_points,
    require_comparable,
    tabulate,
    whole_weights,
)

MAX_MEMBERS = 300
MAX_WORK = 20_000_000


def require_family(family: Iterable[Sample]) -> list[Sample]:
    """Return the members of a finite family of samples in one space, or raise."""
    if not isinstance(family, Iterable):
        raise InvalidArgument(f"family is a {type(family).__name__}; pass a list of Samples.")
    named = {f"family[{i}]": member for i, member in enumerate(family)}
    if not named:
        raise InvalidArgument("family is empty; pass a list of at least one Sample.")
    return require_comparable(named)


def modulus(family: Iterable[Sample], fraction: float | Fraction, *, norm: float = 2) -> float:
    """Return the largest distance between the means of two members within `fraction` in TV.

    Every pair is compared, so there may be at most 300 members, and members^2 * distinct points may
    be at most 20 million. Labels count as a last column.

    >>> modulus([Sample([0, 0, 0, 4]), Sample([0, 0, 0, -4]), Sample([9])], 0.25)
    2.0
    """
    members = require_family(family)
    e, order = share("fraction", fraction), norm_order("norm", norm)
    table, index = distinct_points(members)
    if len(members) > MAX_MEMBERS or len(members) ** 2 * len(table) > MAX_WORK:
        raise InvalidArgument(
            f"family has {len(members):,} members on {len(table):,} distinct points, and the "
            f"limits are {MAX_MEMBERS} members and {MAX_WORK:,} for members^2 * points; "
            "pass fewer, or bound the modulus by twice the largest resilience."
        )
    weights = tabulate([whole_weights(member) for member in members], index)
    totals = weights.sum(axis=1, keepdims=True)
    largest = 0.0
    for i, own in enumerate(weights):
        # Each pair has its own denominator, since a common one would grow with the family.
        signed, total = weights[:i] * totals[i] - own * totals[:i], totals[:i] * totals[i]
        near = np.abs(signed).sum(axis=1) <= 2 * e * total[:, 0]
        # Each difference sums to 0, so a common offset can be taken out before any rounding.
        rows = table / 2 - np.median(table[own > 0] / 2, axis=0)
        halves = rounded(signed[near] / total[near]) @ rows
        largest = max(largest, 2 * float(norms(halves, order).max(initial=0)))
    return largest


def modulus_bound(
    family: Iterable[Sample], fraction: float | Fraction, *, norm: float = 2
) -> float:
    """Return twice the largest resilience, which bounds the modulus at the same `fraction`.

    Two members within e have a `midpoint`, which is a deletion of e from both. The same bound
    holds if e limits only their halfspace distance.
    """
    return 2 * max(resilience(p, fraction, norm=norm).upper for p in require_family(family))


def midpoint(p: Sample, q: Sample) -> Sample:
    """Return min(p, q) / (1 - TV): a deletion of weight TV(p, q) from p, and from q as well.

    >>> midpoint(Sample([0, 1, 2]), Sample([1, 2, 3])).X.ravel()
    array([1., 2.])
    """
    table, a, b = aligned(p, q)
    shared = np.minimum(a, b)
    if not shared.any():
        raise InvalidArgument(
            "p and q share no point, so they have no midpoint; TV must be below 1."
        )
    return _law(p, table, shared)


def common_corruption(p: Sample, q: Sample, *, added: bool = False) -> Sample:
    """Return the law that the least corruption of either p or q can produce.

    It is (p + q) / 2, which replaces TV / 2 of each. If weight may only be `added`, it is max(p, q)
    normalised, of which TV / (1 + TV) is new to each.
    """
    table, a, b = aligned(p, q)
    return _law(p, table, np.maximum(a, b) if flag("added", added) else a + b)


def _law(like: Sample, table: Array, weights: Array) -> Sample:
    table, weights = table[weights > 0], weights[weights > 0]
    y = None if like.y is None else table[:, -1]
    return Sample(table[:, : like.dim], y, weights=as_floats(weights, int(weights.sum())))


def unavoidable_error(
    family: Iterable[Sample], fraction: float | Fraction, *, norm: float = 2, added: bool = False
) -> float:
    """Return an error that every estimator makes on some member, with `fraction` corrupted.

    It is half the modulus at 2e, or at e / (1 - e) if weight may only be `added`. The witness is
    the `common_corruption` of the pair that attains the modulus.
    """
    e = min(share("fraction", fraction), Fraction(1, 2))
    return modulus(family, e / (1 - e) if flag("added", added) else 2 * e, norm=norm) / 2


def two_point_instance(rows: int, outliers: int, point: ArrayLike) -> tuple[Sample, Sample, Sample]:
    """Return a corrupted sample, and two clean ones from which `outliers` replacements lead to it.

    It has k = `outliers` rows at `point`, k at its negative, and zeros. The clean samples have all
    2k at one or the other, in the same rows. With e = k / rows, any answer is at least 2e ||point||
    from one of their means. That is their resilience at 2e, and `two_point_bound` times sigma.

    >>> [sample.X.ravel().tolist() for sample in two_point_instance(3, 1, 6)]
    [[6.0, -6.0, 0.0], [6.0, 6.0, 0.0], [-6.0, -6.0, 0.0]]
    """
    n, k = integer("rows", rows, at_least=1), integer("outliers", outliers)
    require_minority(k, n)
    far = finite_array("point", point).ravel()

    def sample(first: int, second: int) -> Sample:
        return Sample(np.outer(np.repeat([first, second, 0], [k, k, n - 2 * k]), far) + 0.0)

    return sample(1, -1), sample(1, 1), sample(-1, -1)


def require_minority(outliers: int, rows: int) -> None:
    """Raise unless the outliers are fewer than half the rows."""
    if 2 * outliers >= rows:
        raise InvalidArgument(
            f"outliers={outliers} must be under half of the {rows} rows; "
            f"pass at most {(rows - 1) // 2}."
        )


def two_point_bound(fraction: float | Fraction) -> float:
    """Return sqrt(2e / (1 - 2e)): no estimator's error is below that many sigma on all samples.

    So for every estimator, a promise of c sigma sqrt(e) is false if c <= sqrt(2). On the same
    instance, so are c times the resilience at 2e if c < 1, and at e if c < 2.

    >>> two_point_bound(0.1)
    0.5
    """
    e = share("fraction", fraction, below=0.5)
    return math.sqrt(2 * e / (1 - 2 * e))


def gaussian_total_variation(distance: float, *, sigma: float = 1.0) -> float:
    """Return 2 Phi(distance / 2 sigma) - 1: the TV between two N(., sigma^2 I) that far apart.

    It is their halfspace distance too.
    """
    apart = number("distance", distance, at_least=0) / number("sigma", sigma, above=0)
    return math.erf(apart / math.sqrt(8))


def gaussian_modulus(fraction: float | Fraction, *, sigma: float = 1.0) -> float:
    """Return 2 sigma Q((1 + e) / 2), about 2.507 sigma e: the modulus of the N(., sigma^2 I).

    Projection under the halfspace distance errs by at most its value at 2e + 2 `halfspace_rate`.

    >>> round(gaussian_modulus(0.01), 5)
    0.02507
    """
    from scipy.special import erfinv

    e = share("fraction", fraction, below=1)
    return number("sigma", sigma, at_least=0) * math.sqrt(8) * float(erfinv(float(e)))
