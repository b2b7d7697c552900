"""Iterative hinge-loss minimisation: Figures 1 and 2 of the train-and-test paper."""

import math
import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from robustcheck._arguments import InvalidArgument, number, one_of
from robustcheck._losses import classification
from robustcheck._losses.model import Model
from robustcheck._measures.arithmetic import Array, dual, norms, steepest
from robustcheck._measures.balls import WInf
from robustcheck._measures.limits import require_columns
from robustcheck._measures.populations import unit
from robustcheck._measures.sample import Sample
from robustcheck.estimators._outlier_removal import filter_weights, semidefinite_weights

_ROUNDS = 7
_MAX_COLUMNS = 5000
_FAR = 1e6  # in standard deviations; longer rows and radii are cut to this, so nothing overflows
_SMOOTHING = 0.25  # the corner of the hinge is rounded over this part of its margin


def iterative_hinge(
    X: ArrayLike,
    y: ArrayLike,
    *,
    train_radius: float,
    test_radius: float,
    norm: float = math.inf,
    outlier_removal: str = "filter",
) -> Array:
    """Return the unit normal of a halfspace through the origin that is train-and-test robust.

    Each round minimises the hinge loss on a narrower band around the last boundary, over nearby
    weights whose dual norm is at most kappa. Kappa is doubled through its whole range, and the run
    with the least robust loss at `train_radius + test_radius` wins. The guarantee is for isotropic
    Gaussian features of any one scale, and needs about 100 rows a column. The paper leaves its
    constants open; those here were chosen by measurement.

    `norm` is the attacker's: 1, 2 or inf. `outlier_removal` reweighs each band by the fast
    "filter" or the "semidefinite" program (Figure 2), or is "none" (Figure 1).

    >>> X = np.random.default_rng(0).standard_normal((500, 2))
    >>> coef = iterative_hinge(X, np.sign(X[:, 0]), train_radius=0, test_radius=0.05)
    >>> abs(coef.round(1))
    array([1., 0.])

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Figures 1 and 2, and Theorems 4 and 23.
    """
    sample = Sample(X, y)
    signs = classification.class_labels(sample)
    train = WInf(number("train_radius", train_radius, at_least=0), norm=norm)
    test = WInf(number("test_radius", test_radius, at_least=0), norm=norm)
    order, dim = train.norm, sample.dim
    if order not in (1, 2, math.inf):
        raise InvalidArgument(f"norm={norm!r} must be 1, 2 or inf.")
    one_of("outlier_removal", outlier_removal, ("filter", "semidefinite", "none"))
    require_columns(_MAX_COLUMNS, dim, of="X")
    # Every step sees a row only through y x.
    rows, radius = _standardise(sample.X * signs[:, None], train.radius)
    shift = radius * dim ** max(0, 1 / 2 - 1 / order)  # the longest move, in l_2

    def weigh(band: Array, sparsity: float) -> Array:
        bound = 1.5 * (1 + math.sqrt(dim / len(band)) + shift) ** 2
        if outlier_removal == "semidefinite":
            return semidefinite_weights(band, bound, sparsity=sparsity, norm=order)
        return filter_weights(band, bound) if outlier_removal == "filter" else np.ones(len(band))

    least, most = sorted([1, dim ** (1 / 2 - 1 / order)])  # the range of a unit vector's dual norm
    weights = weigh(rows, most)
    start = weights @ unit(rows)
    start = unit(start) if start.any() else steepest(start, 1)
    doublings = range(math.ceil(math.log2(most / least)))
    fits = [_descend(rows, weights, start, least * 2**k, order, radius, weigh) for k in doublings]
    # The last kappa rules out no unit vector, so its constraint is dropped.
    fits.append(_descend(rows, weights, start, 1, 2, most * radius, weigh))
    return min(fits, key=lambda coef: classification.loss(sample, Model(coef), train, test))


def _standardise(rows: Array, radius: float) -> tuple[Array, float]:
    """Divide the rows and the radius by a robust estimate of the features' standard deviation."""
    largest = float(np.abs(rows).max())
    if largest == 0:
        return rows, 0.0
    lengths, dim = norms(rows / largest, 2), rows.shape[1]
    # Wilson and Hilferty's approximation to the median of chi-squared.
    scale = float(np.median(lengths[lengths > 0])) / math.sqrt(dim * (1 - 2 / (9 * dim)) ** 3)
    lengths = np.minimum(lengths, _FAR * scale) / scale
    return unit(rows) * lengths[:, None], min(radius / largest / scale, _FAR)


def _descend(
    rows: Array,
    weights: Array,
    start: Array,
    kappa: float,
    order: float,
    radius: float,
    weigh: Callable[[Array, float], Array],
) -> Array:
    """Run the rounds for one kappa. The first uses all the rows, with the given weights."""
    coef, band = _sparsify(start, kappa, order), rows
    for k in range(1, _ROUNDS + 1):
        width, reach = 2.0 ** (1 - k) + kappa * radius, 2.0**-k + kappa * radius
        if k > 1:
            band = rows[np.abs(rows @ coef) <= width]
            if len(band) < 2 * len(coef):
                break
            weights = weigh(band, 2 * kappa / reach)
        found = _minimise_hinge(band / (width / 4), weights, coef, min(reach, 2), kappa, order)
        if found is None:
            break
        coef = unit(found)
    return coef


def _sparsify(coef: Array, kappa: float, order: float) -> Array:
    """Return a unit vector near the unit vector `coef` whose dual norm is at most `kappa`."""
    if norms(coef, dual(order)) <= kappa or order == 2:
        return coef
    sizes = np.abs(coef)
    clipped = np.minimum(sizes, np.linspace(0, sizes.max(), 66)[1:-1, None])
    if order == 1:
        path = np.vstack([clipped[::-1], np.ones_like(coef)])
    else:
        path = np.vstack([sizes - clipped, steepest(sizes, 1)])
    path = unit(path) * steepest(coef, math.inf)
    allowed = norms(path, dual(order)) <= kappa
    allowed[-1] = True  # the least dual norm of all, up to rounding
    sparse: Array = path[allowed.argmax()]
    return sparse


def _project(coef: Array, kappa: float, order: float) -> Array:
    """Return the point nearest the unit vector `coef` whose dual norm is at most `kappa`."""
    if order != math.inf:
        return np.clip(coef, -kappa, kappa)
    totals = np.cumsum(np.sort(np.abs(coef))[::-1])
    level = max(0, ((totals - kappa) / np.arange(1, len(coef) + 1)).max())
    nearest: Array = coef - np.clip(coef, -level, level)
    return nearest


def _minimise_hinge(
    rows: Array, weights: Array, centre: Array, reach: float, kappa: float, order: float
) -> Array | None:
    """Minimise the weighted mean of max(0, 1 - v.x). Return None if no v is found.

    The constraints are ||v - centre||_2 <= reach, ||v||_2 <= 1 and ||v||_q* <= kappa.
    """
    from scipy.optimize import minimize

    first = _project(centre, kappa, order)
    if not weights.any() or norms(first - centre, 2) >= reach:
        return None
    weights, dim = weights / weights.sum(), len(centre)
    # The unknowns are in units of `reach`, where the curvature is about 1 in every round. An l_1
    # bound is linear once v is split into its positive and negative parts.
    split = order == math.inf
    basis = reach * (np.hstack([np.eye(dim), -np.eye(dim)]) if split else np.eye(dim))
    first = np.maximum(np.append(first, -first), 0) if split else first
    limits = (0, None) if split else (-kappa / reach, kappa / reach) if order == 1 else (None, None)

    def hinge(z: Array) -> tuple[float, Array]:
        gaps = 1 + _SMOOTHING / 2 - rows @ (basis @ z)
        ramp = np.minimum(np.maximum(gaps, 0), _SMOOTHING)
        slopes = weights * ramp / _SMOOTHING
        return slopes @ (gaps - ramp / 2), -(slopes @ rows) @ basis

    def room(z: Array) -> Array:
        v = basis @ z
        step = (v - centre) / reach
        return np.array(
            [1 - step @ step, (1 - v @ v) / reach, kappa / reach - z.sum()][: 2 + split]
        )

    def room_slopes(z: Array) -> Array:
        v = basis @ z
        slopes = [(centre - v) @ basis * (2 / reach**2), v @ basis * (-2 / reach), -np.ones_like(z)]
        return np.array(slopes[: 2 + split])

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # SLSQP may step an ulp past a bound
        z = minimize(
            hinge,
            first / reach,
            jac=True,
            method="SLSQP",
            bounds=[limits] * len(first),
            constraints={"type": "ineq", "fun": room, "jac": room_slopes},
            options={"ftol": 1e-3, "maxiter": 30},
        ).x
    found: Array = basis @ z
    return found if (room(z) >= -0.05).all() and found.any() else None
