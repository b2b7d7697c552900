"""Radii of a nearest-neighbour classifier.

Under Euclid's metric, the points nearer to one rival row than to all rows of the label form a
polyhedron, and the radius is the distance to the nearest of those (Wang, Liu, Yi, Zhou and Hsieh
2019). Under any metric, a move of r changes each distance by at most r.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from robustcheck._classifiers.models import Neighbours
from robustcheck._classifiers.programs import shortest_move
from robustcheck._classifiers.query import Query
from robustcheck._measures.arithmetic import Array, dual, norms

MOST_PROGRAMS = 400  # for one row
_FEW = 16  # rows that are looked at first


def neighbour_search(model: Neighbours) -> Callable[[Query], None]:
    """Return a function that answers a query about `model`."""
    return partial(_search, model, np.unique(model.y, return_inverse=True)[1])


def _search(model: Neighbours, labels: Array, query: Query) -> None:
    own = labels == query.label
    if own.all():
        query.prove(math.inf)
        return
    away = model.distances(query.x[None])[0]
    order = np.argsort(away, kind="stable")
    friends, rivals = order[own[order]], order[~own[order]]
    stretch = model.dim ** max(0, 1 / model.norm - 1 / query.norm)
    gap = away[rivals[0]] * (1 - 4 * model.dim * model.eps) - away[friends[0]]
    query.prove(gap / 2 / stretch)
    if query.settled():
        return

    def wins(points: Array) -> Array:
        distances = model.distances(points)
        return distances[:, rivals].min(axis=1) < distances[:, friends].min(axis=1) * (1 - 1e-12)

    targets = model.X[rivals[:_FEW]]
    if model.norm != 2:  # corners of the ball, away from the nearest friend or towards a rival
        lengths = 2 * away[rivals[:_FEW], None]
        signs = np.sign(targets - model.X[friends[0]]), np.sign(targets - query.x)
        targets = np.vstack([targets, *(query.x + lengths * each for each in signs)])
    _bisect(query, query.clipped(targets), wins, 40 if model.norm != 2 else 4)
    if model.norm == 2 and not query.settled():
        _polyhedra(model, query, model.X[friends] - query.x, model.X[rivals] - query.x, wins)


def _bisect(query: Query, ends: Array, wins: Callable[[Array], Array], steps: int) -> None:
    """Offer the nearest winning points that bisection finds on the way to each of `ends`."""
    far = ends[wins(ends)]
    near = np.broadcast_to(query.x, far.shape)
    for _ in range(steps if len(far) else 0):
        won = wins(middle := (near + far) / 2)[:, None]
        near, far = np.where(won, near, middle), np.where(won, middle, far)
    query.offer(far)


def _polyhedra(
    model: Neighbours, query: Query, friends: Array, rivals: Array, wins: Callable[[Array], Array]
) -> None:
    """Solve for the rivals in the order of a cheap bound. Rows are relative to the query's."""
    heights, rival_heights = (friends**2).sum(axis=1) / 2, (rivals**2).sum(axis=1) / 2
    # Libraries expand the square of a distance, and so round by the size of the rows themselves.
    rounding = 4 * model.eps * ((query.x**2).sum() + 2 * rival_heights)
    bounds = np.zeros(len(rivals))
    for friend, height in zip(friends[:_FEW], heights, strict=False):
        slopes = norms(rivals - friend, dual(query.norm))
        rises = rival_heights - height - rounding
        bounds = np.maximum(bounds, rises / np.where(slopes > 0, slopes, math.inf))
    limits, budget = (query.low - query.x, query.high - query.x), MOST_PROGRAMS
    for rival in np.argsort(bounds):
        if budget <= 0 or bounds[rival] >= query.upper:
            break
        if query.radius is not None and not bounds[rival] <= query.radius < query.upper:
            break
        A, b = rivals[rival] - friends, rival_heights[rival] - heights
        if (twins := ~A.any(axis=1)).any():
            # The same point has both labels, and `predict` takes one. Ours may not be its choice.
            A, b = A[~twins], b[~twins]
        active = np.arange(len(b)) < _FEW
        while budget > 0:  # add the friends that the last answer came too near
            move, bound, _ = shortest_move(
                A[active], b[active] - rounding[rival], *limits, query.norm
            )
            bounds[rival], budget = max(bounds[rival], bound * (1 - 1e-9)), budget - 1
            if move is None or bounds[rival] >= query.upper:
                break
            short = np.where(active, 0, b - rounding[rival] - A @ move)
            if (short <= 0).all():
                margin = 2 * rounding[rival] + 1e-9 * rival_heights[rival]
                move = shortest_move(A[active], b[active] + margin, *limits, query.norm).point
                if move is not None:
                    shares = np.append(0, np.logspace(-9, -1, 5))[:, None]
                    points = query.clipped(query.x + move + shares * (rivals[rival] - move))
                    query.offer(points[wins(points)])
                break
            active[np.argsort(-short)[: min(_FEW, (short > 0).sum())]] = True
    query.prove(min(bounds.min(), query.upper))
