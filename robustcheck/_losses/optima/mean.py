"""The location with the least robust squared loss."""

import math
from collections.abc import Iterator

import numpy as np

from robustcheck._losses import mean
from robustcheck._losses.model import Model, Optimum
from robustcheck._losses.optima import cones
from robustcheck._losses.optima.exact import GAP, shaved
from robustcheck._measures.arithmetic import Array, dual, norms, steepest
from robustcheck._measures.balls import WInf
from robustcheck._measures.limits import require_columns
from robustcheck._measures.sample import Sample

_TALL = 3000  # rows from which it pays to take the columns one at a time
_MAX_CONE_COLUMNS = 15_000


def best_location(sample: Sample, ball: WInf) -> Optimum:
    """Minimise the robust loss of a location.

    The loss is ||w||^2 plus a convex function. So a quadratic with that curvature which lies
    under it, with value f and slope 2 g at w, proves that the minimum is at least f - ||g||^2.
    """
    X, weights, radius = sample.X, sample.weights, ball.radius
    order = mean.exact_order(ball, sample.dim)
    if order == 1:
        require_columns(_MAX_CONE_COLUMNS, sample.dim, of="sample with norm=1")
    # Measuring from a row keeps the offset out of the sum.
    centre = X[weights.argmax()]
    centre = centre + weights @ (X - centre)
    if not np.isfinite(centre).all():
        centre = weights @ X
    for location, excess in _attempts(X, weights, centre, radius, order):
        upper = float(mean.loss(sample, Model(location), ball))
        if excess <= GAP * upper:
            break
    # One square can overflow when the mean of the squares does not.
    lower = upper - max(excess, 0) if upper < math.inf else 0.0
    return Optimum(location, 0.0, shaved(lower, sample.rows + sample.dim), upper)


def _attempts(
    X: Array, weights: Array, centre: Array, radius: float, order: float
) -> Iterator[tuple[Array, float]]:
    """Yield locations by ever slower methods, each with a bound on its excess loss."""
    if order > 2:
        location, steps = _by_medians(X, weights, centre, radius, order)
        gaps = X - location
        gaps += 0.0  # no negative zeros
        slope, on = weights @ gaps, gaps == 0
        slope += weights @ np.copysign(steps, gaps, out=gaps)
        grip = weights @ np.multiply(steps, on, out=gaps)
        # A row that sits on the location may move either way, and was counted as moving up.
        yield location, (np.maximum(np.abs(slope - grip) - grip, 0) ** 2).sum()
        return
    methods = [_by_weiszfeld] if order == 2 else []
    if X.shape[1] <= _MAX_CONE_COLUMNS:
        methods.append(_by_clarabel)
    for method in methods:
        location, units = method(X, weights, centre, radius, order)
        gaps = X - location
        units /= np.maximum(norms(units, order), 1)[:, None]
        missed = weights @ (norms(gaps, dual(order)) - (units * gaps).sum(axis=1))
        yield location, 2 * radius * missed + ((weights @ (gaps + radius * units)) ** 2).sum()


def _by_medians(
    X: Array, weights: Array, centre: Array, radius: float, order: float
) -> tuple[Array, Array | float]:
    """Return the optimum for q > 2, and how far the worst move then takes each coordinate.

    In a box every coordinate moves by the radius. Otherwise the steps change with the location,
    at a rate of at most 1 / (q - 2), and this is a proximal gradient method.
    """
    if order == math.inf:
        if len(X) < _TALL:
            return _median(X, radius * weights[:, None], centre), radius
        pulls, columns = radius * weights, zip(X.T, centre, strict=True)
        return np.array([_near_median(x, pulls, c) for x, c in columns]), radius
    location, pace = centre, (order - 2) / (order - 1)
    for _ in range(min(200, math.ceil(25 / math.log(order - 1)) + 2)):
        pulls = pace * weights[:, None] * mean.outward(np.abs(X - location), radius, order)
        location, before = _median(X, pulls, location + pace * (centre - location)), location
        if np.abs(location - before).max() <= 1e-9 * radius:
            break
    return location, mean.outward(np.abs(X - location), radius, order)


def _median(X: Array, pulls: Array, centre: Array) -> Array:
    """Minimise (w - centre)^2 + 2 sum_i pulls_i |x_i - w| in each column.

    Between two neighbouring values the slope is zero at the centre, plus the pulls from above,
    minus those from below. The minimiser is the median of these n + 1 points and the n values.
    """
    if (pulls != pulls[:1]).any():
        pulls = np.take_along_axis(np.broadcast_to(pulls, X.shape), X.argsort(axis=0), axis=0)
    rows, columns = len(X), np.arange(X.shape[1])
    values = np.full((len(columns), rows + 1), math.inf)
    values[:, :rows] = X.T
    values.sort()
    net = np.zeros((pulls.shape[1], rows + 1))
    net[:, 1:] = -2 * pulls.T.cumsum(axis=1)
    levels = centre[:, None] + (net - net[:, -1:] / 2)
    passed = (values[:, :-1] < levels[:, 1:]).sum(axis=1)
    result: Array = np.minimum(values[columns, passed], levels[columns, passed])
    return result


def _near_median(x: Array, pulls: Array, centre: float) -> float:
    """Return `_median` of one column, sorting only the values that the minimiser can reach."""
    gaps, reach = x - centre, pulls.sum()
    near = np.flatnonzero(np.abs(gaps) <= reach)
    centre += pulls @ (gaps > reach) - pulls @ (gaps < -reach)
    return float(_median(x[near, None], pulls[near, None], np.array([centre]))[0])


def _by_weiszfeld(
    X: Array, weights: Array, centre: Array, radius: float, order: float
) -> tuple[Array, Array]:
    """Return the optimum for q = 2, and the direction of each row's worst move.

    Each step bounds the distance to every row by a quadratic, except to the nearest. That one is
    kept exact, or the steps would stall beside it.
    """
    location = centre
    for _ in range(100):
        gaps = X - location
        lengths = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
        nearest = lengths.argmin()
        tied = (X[nearest] == X).all(axis=1)
        pulls = np.where(tied, 0, radius * weights / lengths)
        stiffness, grip = 1 + pulls.sum(), radius * (weights @ tied)
        force = centre - location + pulls @ gaps - stiffness * gaps[nearest]
        strength = max(np.sqrt(force @ force), grip)
        location, before = X[nearest] + force * (1 - grip / strength) / stiffness, location
        if not stiffness * np.abs(location - before).max() > 1e-8 * radius:
            break
    units = steepest(X - location, order)
    units[tied] = -force / strength
    return location, units


def _by_clarabel(
    X: Array, weights: Array, centre: Array, radius: float, order: float
) -> tuple[Array, Array]:
    """Return the optimum for q = 1 or 2, and the direction of each row's worst move."""
    import clarabel
    from scipy.sparse import csc_matrix

    rows, dim = X.shape
    V, T, norm_cones = cones.norm_cone(dim, dual(order))
    reaches = norms(X - centre, dual(order))
    b = (X - centre) @ V.T
    if order == 1:
        # The optimum is within the radius of the centre, so few coordinates can be the largest.
        row, side = np.nonzero(b + reaches[:, None] <= 2 * radius)
        norm_cones = [clarabel.NonnegativeConeT(len(row))]
    else:
        row, side = np.divmod(np.arange(b.size), len(V))
        norm_cones *= rows
    # The variables are the changes in the location and in each row's distance, in this unit.
    unit = min(radius, reaches.max()) or radius
    entries = np.append(V.sum(axis=1)[side], -T[side, 0])
    places = np.tile(np.arange(len(row)), 2), np.append(np.abs(V).argmax(axis=1)[side], dim + row)
    x, multipliers = cones.solve(
        np.append(np.full(dim, unit / radius), np.zeros(rows)),
        np.append(np.zeros(dim), weights),
        csc_matrix((entries, places), shape=(len(row), dim + rows)),
        (b[row, side] + T[side, 0] * reaches[row]) / unit,
        norm_cones,
    )
    prices = np.zeros_like(b)
    prices[row, side] = multipliers
    # A row's multipliers should add up to its weight, and dividing by their sum is more accurate.
    return centre + unit * x[:dim], -prices @ V / np.maximum(prices @ T, 1e-300)
