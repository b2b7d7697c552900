"""The least robust 0/1 loss among stumps, and among all classifiers of the labels -1 and +1."""

import math
from typing import NamedTuple

import numpy as np

from robustcheck._arguments import InvalidArgument
from robustcheck._classifiers.models import Classifier, Neighbours, stump
from robustcheck._losses.classification import class_labels
from robustcheck._measures.arithmetic import Array
from robustcheck._measures.balls import WInf
from robustcheck._measures.sample import Sample, masses

MOST_PAIRS = 10**9  # of opposite rows
MOST_CONFLICTS = 10**7


class Best(NamedTuple):
    """A classifier that loses at most `upper`. None of its kind loses less than `lower`."""

    model: Classifier
    lower: float
    upper: float


def best_stump(sample: Sample, ball: WInf) -> Best:
    """Return the best threshold on one column, or constant, by sorting each column.

    In every norm one value can move by the whole radius d. So a row that belongs below the
    threshold t is safe if x + d <= t, and one that belongs above it if x - d > t. Of equally good
    thresholds, the one with the most room on both sides is taken.
    """
    y, weights = class_labels(sample), masses(sample) / masses(sample).max()
    constants = [(weights[y != label].sum(), -math.inf, 0, 0.0, label, label) for label in (1, -1)]
    cuts = []
    for column, values in enumerate(sample.X.T):
        for above in (1, -1):
            up = y == above
            edges = values - np.where(up, ball.radius, -ball.radius)
            order = np.argsort(edges)
            edges, lost = edges[order], weights[order] * up[order]
            gained = weights[order] - lost
            errors = np.cumsum(lost)[:-1] + np.cumsum(gained[::-1])[-2::-1]
            room = edges[1:] / 2 - edges[:-1] / 2
            if (between := np.flatnonzero(edges[1:] > edges[:-1])).size:
                at = between[np.lexsort((-room[between], errors[between]))[0]]
                threshold = min(edges[at] + room[at], np.nextafter(edges[at + 1], -math.inf))
                cuts.append((errors[at], -room[at], column, threshold, -above, above))
    least, _, *rule = min(constants + cuts)
    loss = float(least / weights.sum())
    return Best(stump(sample.dim, *rule), loss, loss)


def best_of_all(sample: Sample, ball: WInf) -> Best:
    """Return the nearest-neighbour rule on the rows that a lightest vertex cover leaves.

    Two rows of opposite labels conflict if their balls meet. No classifier is safe on both, so the
    rows that it loses cover the conflicts. Once a cover is dropped, every point in the ball of a
    row is nearer to it than to any opposite row.

    References
    ----------
    Yang, Rashtchian, Wang and Chaudhuri (2020), Robustness for non-parametric classification.
    """
    counted = masses(sample) > 0
    X, y = sample.X[counted], class_labels(sample)[counted].astype(int)
    weights = masses(sample)[counted]
    weights = np.ldexp(weights, -math.frexp(weights.max())[1])
    dropped, least = lightest_cover(*conflicts(X, y, ball), weights)
    lower, upper = (float(mass / weights.sum()) for mass in (least, weights[dropped].sum()))
    return Best(Neighbours(X[~dropped], y[~dropped], ball.norm), min(lower, upper), upper)


def conflicts(X: Array, y: Array, ball: WInf) -> tuple[Array, Array]:
    """Return the positive and the negative row of each pair at most two radii apart."""
    plus, minus = np.flatnonzero(y > 0), np.flatnonzero(y < 0)
    if (pairs := len(plus) * len(minus)) > MOST_PAIRS:
        raise InvalidArgument(
            f"X has {pairs:,} pairs of rows with opposite labels, and the limit is "
            f"{MOST_PAIRS:,}; pass fewer rows."
        )
    # In units near the radius, a square overflows or vanishes only where that decides nothing.
    power = max(math.frexp(ball.radius)[1], math.frexp(np.abs(X).max())[1] - 1000)
    X, reach = np.ldexp(X, -power), math.ldexp(ball.radius, 1 - power)
    negatives = Neighbours(X[minus], y[minus], ball.norm if ball.radius else math.inf)
    found, total = [np.zeros((2, 0), dtype=int)], 0
    for block in np.array_split(plus, 1 + pairs // 2**22) if pairs else ():
        ours, theirs = np.nonzero(negatives.distances(X[block]) <= reach)
        found.append(np.array([block[ours], minus[theirs]]))
        if (total := total + len(ours)) > MOST_CONFLICTS:
            raise InvalidArgument(
                f"At radius={ball.radius:g}, over {MOST_CONFLICTS:,} pairs of rows conflict; "
                "pass a smaller radius or fewer rows."
            )
    first, second = np.hstack(found)
    return first, second


def lightest_cover(left: Array, right: Array, weights: Array) -> tuple[Array, float]:
    """Return a mask that holds an end of each edge, and a weight that no such mask is below.

    The graph is bipartite, so the lightest cover is a least cut, and any flow is a bound on it.
    SciPy's flows are 32-bit integers, so each weight is rounded down to 2^-29 of the total.
    """
    from scipy.sparse import csgraph, csr_array

    source, sink = len(weights), len(weights) + 1
    starts, ends = np.unique(left), np.unique(right)
    power = 30 - math.frexp(weights.sum())[1]
    units = np.floor(np.ldexp(weights, power))
    tails = np.concatenate([np.full(len(starts), source), left, ends]).astype(np.int32)
    heads = np.concatenate([starts, right, np.full(len(ends), sink)]).astype(np.int32)
    limits = np.concatenate([units[starts], np.full(len(left), 2**30), units[ends]])
    graph = csr_array((limits.astype(np.int32), (tails, heads)), shape=(sink + 1, sink + 1))
    flow = csgraph.maximum_flow(graph, source, sink)
    reached = np.zeros(sink + 1, dtype=bool)
    reached[csgraph.breadth_first_order(graph > flow.flow, source)[0]] = True
    cover = np.zeros(len(weights), dtype=bool)
    cover[starts], cover[ends] = ~reached[starts], reached[ends]
    return cover, math.ldexp(flow.flow_value, -power)
