"""Branch and bound on the l2 reach, over cones of directions. Practical up to five columns.

The support function T is convex and homogeneous. So if <a, v> >= T(v) on the generators of a cone,
the same holds throughout it, and T <= ||a|| on its unit vectors. Once a cone is so narrow that all
its generators pick one tail, a is that tail's mean and the bound is exact.

The generators lie on the l1 sphere and have short binary expansions. Midpoints are therefore free
of rounding, and the cones cover every direction exactly.
"""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from robustcheck._bounds.resilience_tails import Progress, Tails
from robustcheck._bounds.spectral import units
from robustcheck._measures.arithmetic import Array, Number, norms

MAX_DIM = 5
_FINEST = 2.0**-48
_CONE_COST = 100  # one cone, in projections of a row


def cones(tails: Tails, progress: Progress, budget: float) -> Iterator[Progress]:
    """Split the worst cones, round by round, for at most about `budget` projections of a row."""
    rows, dim = tails.rows.shape
    generators = np.vstack([np.eye(dim), -np.eye(dim)])
    heights = tails.support(generators)
    fresh = np.array(list(itertools.product(*[(axis, axis + dim) for axis in range(dim)])))
    corners, apexes = fresh[:0], np.empty((0, dim))
    while True:
        corners = np.vstack([corners, fresh])
        apexes = np.vstack([apexes, _apexes(generators[fresh], heights[fresh])])
        bounds = np.linalg.norm(apexes, axis=1)
        proof = functools.partial(_proved, generators, corners, apexes)
        yield (progress := progress.with_proof(float(bounds.max()), proof))
        if progress.closed:
            return

        worst = bounds >= min(bounds.max(), 0.75 * progress.lower + 0.25 * bounds.max())
        fresh, middles = _split(generators, corners[worst])
        budget -= len(middles) * rows + len(fresh) * _CONE_COST
        if budget < 0 or np.fmod(middles, _FINEST).any():
            return
        corners, apexes = corners[~worst], apexes[~worst]
        means = tails.means(middles)
        lengths = norms(means, 2)
        progress = progress.with_tail(float(lengths.max()), middles[lengths.argmax()])
        generators = np.vstack([generators, middles])
        heights = np.concatenate([heights, (means * middles).sum(axis=1)])


def _apexes(spans: Array, heights: Array) -> Array:
    """Return for each cone a short a with <a, v> >= T(v) on its generators v.

    It starts from equality on all of them, and frees those whose multiplier is negative.
    """
    duals = np.linalg.inv(spans).swapaxes(1, 2)
    duals /= np.abs(duals).max(axis=2, keepdims=True)
    free = np.zeros(heights.shape, dtype=bool)
    apexes, active = np.empty_like(heights), np.arange(len(spans))
    while len(active):
        system = np.where(free[active, :, None], duals[active], spans[active])
        solved = np.linalg.solve(system, (heights * ~free)[active, :, None])
        apexes[active] = solved[..., 0]
        multipliers = np.where(free[active], 0, (duals[active] @ solved)[..., 0])
        negative = multipliers.min(axis=1) < 0
        active = active[negative]
        free[active, multipliers[negative].argmin(axis=1)] = True
    # The orthant's sign vector has product 1 with each generator, so it makes up any shortfall.
    short = (heights - (spans @ apexes[..., None])[..., 0]).max(axis=1, keepdims=True)
    feasible: Array = apexes + short.clip(min=0) * np.sign(spans.sum(axis=1))
    return feasible


def _split(generators: Array, corners: Array) -> tuple[Array, Array]:
    """Halve each cone's widest angle. Return the halves, and the generators to append for them."""
    each = np.arange(len(corners))
    i, j = np.triu_indices(corners.shape[1], 1)
    spans = units(generators[corners])
    widest = ((spans[:, i] - spans[:, j]) ** 2).sum(axis=2).argmax(axis=1)
    ends = np.sort([corners[each, i[widest]], corners[each, j[widest]]], axis=0)
    edges, index = np.unique(ends[0] * len(generators) + ends[1], return_inverse=True)
    first, second = np.divmod(edges, len(generators))
    halves = np.stack([corners, corners])
    halves[0, each, i[widest]] = halves[1, each, j[widest]] = len(generators) + index
    return np.concatenate(halves), (generators[first] + generators[second]) / 2


def _proved(generators: Array, corners: Array, apexes: Array, tails: Tails) -> Number:
    """Return the bound that the apexes prove.

    If <a, v> falls short of T(v) by s on the generators, it does by s ||v||_1 within their cone.
    """
    (spans, one), (points, _) = tails.fixed(generators), tails.fixed(apexes)
    lowest = np.full(len(generators), np.inf, dtype=points.dtype)
    np.minimum.at(lowest, corners, (spans[corners] * points[:, None]).sum(axis=2))
    excess = max(0, (tails.support(generators) - tails.lift(lowest) / one**2).max())
    longest = tails.lift((points**2).sum(axis=1).max()) ** 0.5 / one
    return longest + excess * tails.lift(corners.shape[1]) ** 0.5
