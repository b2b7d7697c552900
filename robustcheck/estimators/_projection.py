"""Projection estimators: find the most plausible clean law near the data, and answer with that.

They show what is possible in principle, with no regard for speed.

References
----------
Zhu, Jiao and Steinhardt (2019), "Generalized resilience and robust statistics".
"""

import itertools
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from robustcheck._arguments import InvalidArgument, integer, one_of
from robustcheck._bounds.modulus import require_family, require_minority
from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.halfspace import halfspace_distance
from robustcheck._measures.limits import require_at_most, require_few_comparisons
from robustcheck._measures.sample import Sample, require_sample
from robustcheck._measures.variation import exact_total_variation

_MAX_SUBSETS, _MAX_ENTRIES = 35_000, 3 * 10**8
_MAX_DIM = 3
_STEPS = 12  # of the net of directions, across one face of the cube


def project(sample: Sample, family: Iterable[Sample], *, distance: str = "tv") -> Sample:
    """Return the first member of a finite family that is nearest to `sample`.

    If `sample` is within e of some member, the answer is within 2e of that member, so their means
    differ by at most the modulus at 2e. `distance` is "tv" or "halfspace". Where the halfspace
    distance is only bracketed its upper end is used, which keeps that promise for TV corruptions.

    >>> project(Sample([0, 0, 9]), [Sample([0]), Sample([9])]).X
    array([[0.]])
    """
    require_sample("sample", sample)
    members = require_family(family)
    require_few_comparisons(members, sample)
    if one_of("distance", distance, ("tv", "halfspace")) == "tv":
        return min(members, key=lambda member: exact_total_variation(sample, member))
    return min(members, key=lambda member: halfspace_distance(sample, member).upper)


def tv_projection(X: ArrayLike, *, outliers: int) -> Array:
    """Return the centre of the most resilient set of all but `outliers` rows.

    With k = `outliers`, each set of n - k rows gets the smallest ball that holds the mean of every
    n - 2k of them, and the centre of the smallest ball wins. Let rho be the clean sample's
    resilience at 2k / n. The untouched rows have a radius of at most rho, and share n - 2k rows
    with the winner. So the error is at most 2 rho, in any dimension, up to the solver's tolerance.

    The limit is binom(n, k) binom(n - k, k) <= 35,000, which allows any k for up to 12 rows.

    >>> tv_projection([0, 1, 2, 100], outliers=1).round(6)
    array([1.])
    """
    table, k = _rows_and_count(X, outliers)
    n = len(table)
    if k > 5 or math.comb(n, k) * math.comb(n - k, k) > _MAX_SUBSETS:
        raise InvalidArgument(
            f"outliers={k} among {n} rows gives more than {_MAX_SUBSETS:,} subsets to compare; "
            "use at most 12 rows, or spectral_filter."
        )
    size = math.comb(n, k) * math.comb(n - k, k) * table.shape[1]
    advice = "pass fewer columns, or use spectral_filter"
    require_at_most(_MAX_ENTRIES, size, "subsets * columns", of="X", advice=advice)
    middle = np.median(table, axis=0)
    sets = np.array(list(itertools.combinations(range(n), n - k)))
    dropped = itertools.combinations(range(n - k), k)
    parts = np.array([np.isin(np.arange(n - k), rows, invert=True) for rows in dropped])
    means = parts / (n - 2 * k) @ (table - middle)[sets]
    # Half the distance between two points is a floor under the radius, and spares most solves.
    outermost = norms(means - means.mean(axis=1, keepdims=True), 2).argmax(axis=1)
    floors = norms(means - means[np.arange(len(sets)), outermost][:, None], 2).max(axis=1) / 2
    best, centre = math.inf, np.zeros_like(middle)
    for index in np.argsort(floors, kind="stable"):
        if floors[index] >= best:
            break
        candidate = _ball_centre(means[index])
        if (radius := norms(means[index] - candidate, 2).max()) < best:
            best, centre = radius, candidate
    location: Array = middle + centre
    return location


def _ball_centre(cloud: Array) -> Array:
    """Return the centre of the smallest ball around the rows of `cloud`."""
    from scipy.optimize import minimize

    origin: Array = cloud.mean(axis=0)
    size = norms(cloud - origin, 2).max()
    if not size:
        return origin
    left, spreads, axes = np.linalg.svd((cloud - origin) / size, full_matrices=False)
    spanned = spreads > 1e-13
    rows = (left * spreads)[:, spanned]
    # The variables are c and t = radius^2 - ||c||^2, in which the constraints are linear.
    slopes, squares = np.column_stack([2 * rows, np.ones(len(rows))]), (rows**2).sum(axis=1)
    solution = minimize(
        lambda z: (z[:-1] @ z[:-1] + z[-1], np.append(2 * z[:-1], 1)),
        np.append(np.zeros(rows.shape[1]), 1),
        jac=True,
        method="SLSQP",
        constraints={
            "type": "ineq",
            "fun": lambda z: slopes @ z - squares,
            "jac": lambda _: slopes,
        },
        options={"ftol": 1e-14},
    )
    centre: Array = origin + size * (solution.x[:-1] @ axes[spanned])
    return centre


def halfspace_projection(X: ArrayLike, *, outliers: int) -> Array:
    """Return the point that agrees best with the data's trimmed mean in every direction.

    Let the data be within k / n of a clean sample in the halfspace distance, with k = `outliers`,
    and let rho be that sample's resilience at 2k / n. Then in each direction the mean without the
    k highest and k lowest rows is within rho of the clean mean. The point whose largest
    disagreement with those trimmed means is least therefore errs by at most 2 rho.

    Only a net of directions is used, which costs under 1%. A short step towards the coordinatewise
    trimmed mean, which errs by at most sqrt(columns) rho, wins that back. Any number of rows will
    do, and at most three columns.

    >>> halfspace_projection([0, 1, 2, 100], outliers=1)
    array([1.5])
    """
    from scipy.optimize import linprog

    table, k = _rows_and_count(X, outliers)
    n, dim = table.shape
    if dim > _MAX_DIM:
        raise InvalidArgument(
            f"X has {dim} columns, and the limit is {_MAX_DIM}; for more, use spectral_filter."
        )

    def trimmed(values: Array) -> Array:
        means: Array = np.sort(values, axis=0)[k : n - k].mean(axis=0)
        return means

    start = trimmed(table)
    face = np.array(list(itertools.product(np.linspace(-1, 1, _STEPS + 1), repeat=dim - 1)))
    net = np.vstack([np.insert(face, axis, 1, axis=1) for axis in range(dim)])
    net /= norms(net, 2)[:, None]
    rows = table - start
    targets = np.array([trimmed(rows @ direction) for direction in net])
    size = np.abs(targets).max()
    if dim == 1 or not size:
        return start
    solution = linprog(
        np.append(np.zeros(dim), 1),
        A_ub=np.column_stack([np.vstack([net, -net]), -np.ones(2 * len(net))]),
        b_ub=np.concatenate([targets, -targets]) / size,
        bounds=(None, None),
    )
    # Every direction is within an angle of sine sqrt(dim - 1) / steps of the net. The 1e-4 is room
    # for the solver's tolerance.
    factor = 2 / math.sqrt(1 - (dim - 1) / _STEPS**2) + 1e-4
    location: Array = start + solution.x[:dim] * size * (2 - dim**0.5) / (factor - dim**0.5)
    return location


def _rows_and_count(X: ArrayLike, outliers: int) -> tuple[Array, int]:
    table, count = Sample(X).X, integer("outliers", outliers)
    require_minority(count, len(table))
    return table, count
