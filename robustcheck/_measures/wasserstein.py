"""Optimal transport: the least mean cost of moving one law onto another."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from robustcheck._arguments import InvalidArgument, number, one_of
from robustcheck._measures.arithmetic import Array, norms, rounded
from robustcheck._measures.limits import require_at_most
from robustcheck._measures.sample import Sample
from robustcheck._measures.variation import aligned

Cost: TypeAlias = str | Callable[[Array, Array], float]

COSTS = ("indicator", "l2", "l0")
MAX_PAIRS = 25_000_000
MAX_CALLS = 1_000_000
MAX_WORK = 5 * 10**11  # pairs times columns
_MAX_UNITS = 256  # up to here an assignment takes a few milliseconds at worst
_METRICS = {1.0: "cityblock", 2.0: "euclidean", math.inf: "chebyshev"}


@dataclass(frozen=True)
class Plan:
    """A coupling: `weights[i]` goes from `sources[i]` to `targets[i]`, at `costs[i]` a unit."""

    sources: Array
    targets: Array
    weights: Array
    costs: Array


def wasserstein(p: Sample, q: Sample, *, cost: Cost = "l2") -> float:
    """Return the least E cost(x, y) over couplings of p and q. Labels count as a last column.

    `cost` is "l2" (the distance, not its square: W1), "indicator" (total variation), "l0" (the
    number of entries that differ), or a function of two points that returns a number of at least 0.

    The indicator cost, and the named costs in one column, work at any size. Otherwise the limit is
    25 million pairs of distinct points, or a million for a function, and 5e11 for pairs * columns.
    Weights are then resolved to one part in 2^52.

    >>> wasserstein(Sample([0, 1, 2, 3]), Sample([1, 2, 3, 9]))
    2.25
    """
    plan = optimal_plan(p, q, cost=cost)
    return math.fsum(plan.weights * plan.costs)


def optimal_plan(p: Sample, q: Sample, *, cost: Cost = "l2") -> Plan:
    """Return a coupling that attains `wasserstein`, between points laid out as by `points`."""
    if not callable(cost):
        one_of("cost", cost, COSTS)
    table, a, b = aligned(p, q)
    total = int(a.sum())
    # The named costs are metrics, so the weight that both laws share need not move.
    shared = 0 * a if callable(cost) else np.minimum(a, b)
    a, b = a - shared, b - shared
    sources, targets, a, b = table[a > 0], table[b > 0], a[a > 0], b[b > 0]
    if not callable(cost) and (cost == "indicator" or table.shape[1] == 1 or not len(a)):
        i, j, moved = in_order(a, b)
        weights = rounded(moved / total)
        costs = lengths(sources[i], targets[j], 2) if cost == "l2" else np.ones(len(i))
    else:
        matrix = _cost_matrix(sources, targets, cost)
        flows = _cheapest(_balanced(a), _balanced(b), matrix)
        i, j = np.nonzero(flows)
        weights, costs = flows[i, j] / flows.sum() * (int(a.sum()) / total), matrix[i, j]
    stay = shared > 0
    return Plan(
        np.vstack([table[stay], sources[i]]),
        np.vstack([table[stay], targets[j]]),
        np.concatenate([rounded(shared[stay] / total), weights]),
        np.concatenate([np.zeros(stay.sum()), costs]),
    )


def in_order(a: Array, b: Array) -> tuple[Array, Array, Array]:
    """Pair off positive integer weights of one total, first to first: indices and amounts."""
    left, right = np.cumsum(a), np.cumsum(b)
    ends = np.union1d(left, right)
    return np.searchsorted(left, ends), np.searchsorted(right, ends), np.diff(ends, prepend=0)


def lengths(start: Array, end: Array, order: float) -> Array:
    """Return the l_q distances between matching points, or raise if floats cannot hold them."""
    with np.errstate(over="ignore", invalid="ignore"):
        result: Array = norms(end - start, order)
    if not np.isfinite(result).all():
        raise InvalidArgument("p and q hold points more than 1e308 apart; scale both down.")
    return result


def moderate(left: Array, right: Array) -> bool:
    """Return whether the squares of all differences stay within the range of floats."""
    return bool(np.abs(np.frexp(np.vstack([left, right]))[1]).max() < 400)


def distances(left: Array, right: Array, order: float) -> Array:
    """Return the l_q distance from each row of `left` to each row of `right`, at any scale."""
    from scipy.spatial.distance import cdist

    if order in _METRICS and moderate(left, right):
        matrix: Array = cdist(left, right, _METRICS[order])
        return matrix
    return np.array([lengths(row, right, order) for row in left])


def _cost_matrix(sources: Array, targets: Array, cost: Cost) -> Array:
    from scipy.spatial.distance import cdist

    limit = MAX_CALLS if callable(cost) else MAX_PAIRS
    if len(sources) * len(targets) > limit:
        raise InvalidArgument(
            f"p and q have {len(sources):,} x {len(targets):,} pairs of points to compare, "
            f"and the limit for this cost is {limit:,}; pass subsamples."
        )
    work = len(sources) * targets.size
    require_at_most(MAX_WORK, work, "pairs * columns", of="p and q", advice="pass subsamples")
    if callable(cost):
        sources.flags.writeable = targets.flags.writeable = False
        return np.array(
            [[number("cost(x, y)", cost(x, y), at_least=0) for y in targets] for x in sources]
        )
    if cost == "l2":
        return distances(sources, targets, 2)
    counts: Array = np.rint(cdist(sources, targets, "hamming") * sources.shape[1])
    return counts


def _balanced(weights: Array) -> Array:
    """Return integer weights as floats that stay exact when POT rescales them by their total.

    Any rounding there can make it report an infeasible problem.
    """
    total = int(weights.sum())
    if total > 2**26:
        weights = np.diff((np.cumsum(weights.astype(object)) << 52) // total, prepend=0)
    return weights.astype(np.float64)


def _cheapest(a: Array, b: Array, costs: Array) -> Array:
    """Return an optimal flow, even where some costs dwarf those that matter.

    The solver resolves costs only relative to the largest. So far pairs that it left unused are
    made cheaper and it runs again: a flow that still avoids them is optimal for the true costs.
    """
    cap, flows = costs.max() or 1.0, None
    while True:
        found = _solve(a, b, np.minimum(costs, cap) / cap)
        used = costs[found > 0].max()
        if flows is not None and used > cap:
            return flows
        if not 0 < used < cap / 2**20:
            return found
        cap, flows = used * 2**15, found


def _solve(a: Array, b: Array, costs: Array) -> Array:
    """Return an optimal flow between whole weights, by an assignment if they make few units.

    That spares most small problems the import of POT, which loads torch, JAX and TensorFlow where
    they are installed. POT's switches for them would also hold for the user's own calls.
    """
    from scipy.optimize import linear_sum_assignment

    unit = np.gcd.reduce(np.append(a, b).astype(np.int64))
    if a.sum() > _MAX_UNITS * unit:
        import ot

        return np.asarray(ot.emd(a, b, costs, numItermax=2**31 - 1))
    i, j = (np.repeat(np.arange(len(side)), (side // unit).astype(np.intp)) for side in (a, b))
    first, second = linear_sum_assignment(costs[np.ix_(i, j)])
    flows = np.zeros_like(costs)
    np.add.at(flows, (i[first], j[second]), unit)
    return flows
