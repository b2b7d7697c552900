"""Friendly perturbations: what takes the place of deletions when points are moved at a cost.

Fix a function f. A law r is an e-friendly perturbation of p if some coupling costs at most e and
moves each x to a y with f(y) between f(x) and E_r f.

A function f takes a table of points, with any labels as the last column, and returns one value for
each. A cost is as in `wasserstein`.

References
----------
Steinhardt, Zhu and Jiao (2019), "Generalized Resilience and Robust Statistics", slides.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from robustcheck._arguments import InvalidArgument, number, one_of
from robustcheck._measures.arithmetic import Array, rounded
from robustcheck._measures.limits import require_at_most
from robustcheck._measures.sample import Sample, finite_array
from robustcheck._measures.variation import aligned
from robustcheck._measures.wasserstein import COSTS, Cost, lengths, optimal_plan

Function: TypeAlias = Callable[[Array], ArrayLike]

_MAX_PAIRS, _MAX_ENTRIES = 100_000, 3 * 10**8
_RTOL = 1e-9


def evaluate(f: Function, table: Array) -> Array:
    """Return the values of `f` at the rows of `table`, or raise if they are not one number each."""
    values = finite_array("f(points)", f(table))
    if values.shape != (len(table),):
        raise InvalidArgument(
            f"f(points) has shape {values.shape}; return one number for each of {len(table)} rows."
        )
    return values


def last_true(holds: Callable[[Array], ArrayLike], start: ArrayLike, stop: ArrayLike) -> Array:
    """Bisect, entry by entry, between `start` where a condition holds and `stop` where it fails."""
    good, bad = rounded(start), rounded(stop)
    for _ in range(64):
        middle = good / 2 + bad / 2
        passed = holds(middle)
        good, bad = np.where(passed, middle, good), np.where(passed, bad, middle)
    return np.asarray(good)


def is_friendly(p: Sample, r: Sample, f: Function, budget: float, *, cost: Cost = "l2") -> bool:
    """Return whether r is a `budget`-friendly perturbation of p, to nine digits.

    >>> first = lambda points: points[:, 0]
    >>> [is_friendly(Sample([0, 4]), Sample(r), first, 1) for r in ([1, 3], [-1, 3], [1, 2])]
    [True, False, False]
    """
    limit = number("budget", budget, at_least=0)
    return friendly_cost(p, r, f, cost=cost) <= limit * (1 + _RTOL)


def friendly_cost(p: Sample, r: Sample, f: Function, *, cost: Cost = "l2") -> float:
    """Return the least cost of a friendly coupling from p to r, or infinity if there is none.

    It is a transport problem on the friendly pairs. The laws may have 100,000 pairs of points.
    """
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    table, a, b = aligned(p, r)
    sources, targets = np.flatnonzero(a), np.flatnonzero(b)
    if len(sources) * len(targets) > _MAX_PAIRS:
        raise InvalidArgument(
            f"p and r have {len(sources):,} x {len(targets):,} pairs of points to compare, "
            f"and the limit is {_MAX_PAIRS:,}; pass subsamples."
        )
    supply, demand = rounded(a[sources] / a.sum()), rounded(b[targets] / b.sum())
    values = evaluate(f, table)
    before, after = values[sources, None], values[targets]
    mean = demand @ after
    spread = np.maximum(np.abs(before - mean), np.abs(after - mean).max())
    slack = _RTOL * spread + 16 * np.spacing(np.abs(after).max())
    i, j = np.nonzero(
        (np.minimum(before, mean) - slack <= after) & (after <= np.maximum(before, mean) + slack)
    )
    size, measure = len(i) * table.shape[1], "friendly pairs * columns"
    require_at_most(_MAX_ENTRIES, size, measure, of="p and r", advice="pass subsamples")
    costs = _costs(table[sources[i]], table[targets[j]], cost)
    if not len(costs):
        return math.inf
    ends = np.append(i, len(supply) + j), np.tile(np.arange(len(i)), 2)
    solution = linprog(
        costs / (costs.max() or 1),
        A_eq=coo_array((np.ones(2 * len(i)), ends), shape=(len(supply) + len(demand), len(i))),
        b_eq=np.append(supply, demand),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    return math.fsum(np.maximum(solution.x, 0) * costs) if solution.success else math.inf


def _costs(start: Array, end: Array, cost: Cost) -> Array:
    if callable(cost):
        pairs = zip(start, end, strict=True)
        return np.array([number("cost(x, y)", cost(x, y), at_least=0) for x, y in pairs])
    if one_of("cost", cost, COSTS) == "l2":
        return lengths(start, end, 2) if len(start) else np.zeros(0)
    changed: Array = np.count_nonzero(start != end, axis=1)
    return changed if cost == "l0" else np.minimum(changed, 1)


def friendly_midpoint(p: Sample, q: Sample, f: Function, *, cost: Cost = "l2") -> Sample:
    """Return a law that is a friendly perturbation of both p and q, at their transport distance.

    Take an optimal coupling, and solve u = E clip(u; f(x), f(y)). Each pair goes to the point of
    its segment at which f has the clipped value. This needs a continuous f, and a cost that does
    not grow on the way along a segment, as is true of the named ones. On a discrete space there may
    be no midpoint.

    >>> friendly_midpoint(Sample([0, 4]), Sample([1, 6]), lambda points: points[:, 0]).X.ravel()
    array([1., 4.])
    """
    plan = optimal_plan(p, q, cost=cost)
    first, second = evaluate(f, plan.sources), evaluate(f, plan.targets)
    rising = (first <= second)[:, None]
    start = np.where(rising, plan.sources, plan.targets)
    end = np.where(rising, plan.targets, plan.sources)
    low, high = np.minimum(first, second), np.maximum(first, second)
    level = last_true(
        lambda u: plan.weights @ (np.clip(u, low, high) - u) > 0, low.min(), high.max()
    )

    def along(steps: Array) -> Array:
        moved: Array = start + steps[:, None] * (end - start)
        return moved

    steps = last_true(lambda t: evaluate(f, along(t)) <= level, 0 * low, 0 * low + 1)
    table = np.where((level <= low)[:, None], start, along(steps))
    table = np.where((level >= high)[:, None], end, table)
    return Sample(table[:, : p.dim], None if p.y is None else table[:, -1], weights=plan.weights)
