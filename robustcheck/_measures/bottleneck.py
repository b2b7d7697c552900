"""The W-infinity distance: the least radius within which one law can be moved onto another.

A full flow exists within a radius unless some set S of sources outweighs the targets that it can
reach (Hall's theorem). A maximum flow either completes or reveals such a set, and the radius then
rises to the least one that S needs. Every radius tried is a lower bound, so the first that works
is the answer. Pairs join the network only as such sets call for them, which keeps it sparse.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, norm_order
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.sample import Sample, points
from robustcheck._measures.variation import common_weights
from robustcheck._measures.wasserstein import distances, in_order, lengths, moderate

MAX_WORK = 10**10  # pairs of rows times columns
_BLOCK = 2**22  # the most distances that are held at once
_DEGREE = 12  # about how many pairs a point adds to the network in one round
_TREE_ROWS, _TREE_COLUMNS = 1000, 16  # with fewer rows or more columns, a k-d tree may not pay
_ROUGH = 2  # a tree's neighbour may be 1 + this times as far as the true one
_BITS = 29  # SciPy's capacities are 32-bit, and a residual can be the sum of two


def wasserstein_inf(p: Sample, q: Sample, *, norm: float = math.inf) -> float:
    """Return the least r such that q is p with every bit of weight moved by at most r.

    Distances are in the l_q norm with q = `norm`, and labels count as a last column. The result
    jumps with the weights, so they are handled exactly, with 0.1 read as a tenth.

    One column works at any size. Otherwise rows * rows * (columns + 4) may be at most 1e10.

    >>> wasserstein_inf(Sample([0, 1, 5]), Sample([6, 0, 2]))
    1.0
    """
    a, b = common_weights(p, q)
    order = norm_order("norm", norm)
    left, right, a, b = points(p)[a > 0], points(q)[b > 0], a[a > 0], b[b > 0]
    if left.shape[1] == 1:
        first, second = left[:, 0].argsort(), right[:, 0].argsort()
        i, j, _ = in_order(a[first], b[second])
        return float(lengths(left[first[i]], right[second[j]], math.inf).max())
    if len(left) * len(right) * (left.shape[1] + 4) > MAX_WORK:
        raise InvalidArgument(
            f"p={p!r} and q={q!r} are past the limit of {MAX_WORK:.0e} for "
            "rows * rows * (columns + 4); pass subsamples."
        )
    return _least_radius(_Pairs(left, right, order), a, b)


class _Pairs:
    """The distances from sources to targets: kept if they are few, and otherwise recomputed."""

    def __init__(self, left: Array, right: Array, order: float) -> None:
        self._left, self._right, self._order = left, right, order
        self._kept = distances(left, right, order) if len(left) * len(right) <= _BLOCK else None
        self._random = np.random.default_rng(0)  # affects the route, never the answer

    def blocks(self, sources: Array, targets: Array) -> Iterator[tuple[Array, Array]]:
        """Yield some of the sources at a time, with their distances to the targets."""
        if self._kept is None:
            step = max(1, _BLOCK // len(targets))
            for rows in np.split(sources, range(step, len(sources), step)):
                yield rows, distances(self._left[rows], self._right[targets], self._order)
        elif len(sources) * len(targets) == self._kept.size:
            yield sources, self._kept
        else:
            yield sources, self._kept[np.ix_(sources, targets)]

    def suggested(self) -> tuple[float, Array] | None:
        """Return the answer of `_by_trees`, if the points suit it."""
        left, right = self._left, self._right
        tall = min(len(left), len(right)) >= _TREE_ROWS and left.shape[1] <= _TREE_COLUMNS
        if self._kept is None and tall and moderate(left, right):
            return _by_trees(left, right, self._order)
        return None

    def nearest(self, sources: Array, targets: Array) -> tuple[float, Array]:
        """Return the largest gap from a source to the targets, and each target's to the sources."""
        widest, gaps = 0.0, np.full(len(targets), np.inf)
        for _, block in self.blocks(sources, targets):
            widest, gaps = max(widest, block.min(axis=1).max()), np.minimum(gaps, block.min(axis=0))
        return widest, gaps

    def within(self, sources: Array, targets: Array, radius: float) -> Array:
        """Return pairs at most `radius` apart, thinned at random where both ends have many."""
        found = []
        for rows, block in self.blocks(sources, targets):
            i, j = np.divmod(np.flatnonzero(block <= radius), len(targets))
            degree = np.minimum(np.bincount(i)[i], np.bincount(j)[j] * (len(sources) / len(rows)))
            chosen = self._random.random(len(i)) * degree < _DEGREE
            found.append(np.stack([rows[i[chosen]], targets[j[chosen]]]))
        return np.hstack(found)


def _by_trees(left: Array, right: Array, order: float) -> tuple[float, Array]:
    """Return a radius that is needed and some pairs within it, without looking at every pair.

    The trees only suggest neighbours. The radius is the exact gap from some point to the other
    side, and a pair that they miss is found later, if a set of sources calls for it.
    """
    from scipy.spatial import KDTree

    metric = order if order in (1, 2) else math.inf  # never more than the true distance
    sides = [(left, right, KDTree(right)), (right, left, KDTree(left))]
    radius, guesses, found = 0.0, [], []
    for own, other, tree in sides:
        guesses.append(tree.query(own, eps=_ROUGH, p=metric)[1])
        radius = _loneliest(own, other, guesses[-1], order, radius)
    bound = radius * (1 + 1e-9) + 1e-150  # a tree's bound is strict, and it may be squared
    for (own, other, tree), guess in zip(sides, guesses, strict=True):
        more = tree.query(own, _DEGREE, eps=_ROUGH, p=metric, distance_upper_bound=bound)[1]
        near = np.column_stack([guess, more])
        i, rank = np.nonzero(near < len(other))  # a missing neighbour has the index past the end
        j = near[i, rank]
        found.append(np.stack([i, j])[:, lengths(own[i], other[j], order) <= radius])
    i, j = np.hstack([found[0], found[1][::-1]])
    return radius, np.stack(np.divmod(np.unique(i * len(right) + j), len(right)))


def _loneliest(own: Array, other: Array, guess: Array, order: float, radius: float) -> float:
    """Raise `radius` to the gaps from points to `other`, trying those with the farthest guess."""
    bounds = lengths(own, other[guess], order)
    suspects = np.argsort(-bounds)[: len(own) // 16 + 1]
    step = max(1, _BLOCK // 16 // len(other))
    for rows in np.split(suspects, range(step, len(suspects), step)):
        if bounds[rows[0]] <= radius:
            break
        radius = max(radius, distances(own[rows], other, order).min(axis=1).max())
    return radius


def _opening(pairs: _Pairs, a: Array, b: Array) -> tuple[float, "_Network"]:
    """Return a radius that some point needs to reach the other side, and a network within it."""
    if suggested := pairs.suggested():
        network = _Network(a, b, suggested[1])
        network.saturate()
        # If much of the weight must pass its neighbours by, their pairs only slow every round.
        if 4 * network.unplaced() <= a.sum():
            return suggested[0], network
    sources, targets = np.arange(len(a)), np.arange(len(b))
    widest, gaps = pairs.nearest(sources, targets)
    radius = max(widest, gaps.max())
    return radius, _Network(a, b, pairs.within(sources, targets, radius))


def _least_radius(pairs: _Pairs, a: Array, b: Array) -> float:
    radius, network = _opening(pairs, a, b)
    while True:
        stuck, reached = network.saturate()
        if not stuck.any():
            return float(radius)
        sources, targets = np.flatnonzero(stuck), np.flatnonzero(~reached)
        _, gaps = pairs.nearest(sources, targets)
        closest = gaps.argsort()
        enough = np.searchsorted(np.cumsum(b[targets[closest]]), a[stuck].sum() - b[reached].sum())
        radius = max(radius, gaps[closest[enough]])
        network.connect(pairs.within(sources, targets, radius))


class _Network:
    """A flow from sources to targets along a growing set of pairs, in integers of any size."""

    def __init__(self, a: Array, b: Array, pairs: Array) -> None:
        self._supply, self._demand = a.copy(), b.copy()
        self._pairs, self._flow = pairs, np.zeros(pairs.shape[1], dtype=a.dtype)

    def unplaced(self) -> int:
        """Return the weight that has not yet reached a target."""
        return int(self._supply.sum())

    def connect(self, pairs: Array) -> None:
        """Add pairs that are not in the network yet."""
        self._pairs = np.hstack([self._pairs, pairs])
        self._flow = np.concatenate([self._flow, np.zeros(pairs.shape[1], dtype=self._flow.dtype)])

    def saturate(self) -> tuple[Array, Array]:
        """Make the flow maximal. Return masks of the sources and targets that spare weight reaches.

        Large weights go through a few bits at a time, from the highest down.
        """
        from scipy.sparse.csgraph import breadth_first_order, maximum_flow

        rows, start = len(self._supply), len(self._supply) + len(self._demand)
        i, j = self._pairs
        spare = self.unplaced()  # no more than this can still flow
        while spare and len(i):
            shift = max(0, spare.bit_length() - _BITS)
            result = maximum_flow(self._residual(shift), start, start + 1)
            moved = np.ravel(result.flow[i, rows + j]).astype(self._flow.dtype) << shift
            self._flow += moved
            np.subtract.at(self._supply, i, moved)
            np.subtract.at(self._demand, j, moved)
            # Each arc across the narrowest cut has less than one unit left.
            arcs = start + int(np.count_nonzero(self._flow))
            spare = min(self.unplaced(), arcs * (2**shift - 1))
        reached = np.zeros(start + 2, dtype=bool)
        reached[breadth_first_order(self._residual(0), start, return_predecessors=False)] = True
        return reached[:rows], reached[rows:start]

    def _residual(self, shift: int) -> Any:
        """Return the capacities that are left, in units of 2^shift.

        The nodes are the sources, the targets, a start and an end.
        """
        from scipy.sparse import csr_matrix

        rows, columns = len(self._supply), len(self._demand)
        i, j, start = self._pairs[0], rows + self._pairs[1], rows + columns
        tails = np.concatenate([np.full(rows, start), np.arange(rows, start), j, i])
        heads = np.concatenate([np.arange(rows), np.full(columns, start + 1), i, j])
        limited = np.concatenate([self._supply, self._demand, self._flow]) >> shift
        room = np.concatenate([np.minimum(limited, 2**_BITS), np.full(len(i), 2**_BITS)])
        usable = room > 0
        entries = room[usable].astype(np.int32), (tails[usable], heads[usable])
        return csr_matrix(entries, shape=(start + 2, start + 2))
