"""Bounds on the least robust loss of any model on a population.

On isotropic Gaussian features, the loss of a linear model depends on its weights through two
numbers only: how far they lie from the true weights, and their dual norm. It grows with the
second. Every z with ||z||_q <= 1 gives ||w||_q* >= z.w, which bounds the second by the first.
What is left is a search in one or two variables, done by branch and bound.
"""

import functools
import itertools
import math
from collections.abc import Callable

import numpy as np

from robustcheck._arguments import flag
from robustcheck._losses.model import Model, Optimum
from robustcheck._losses.optima.mean import best_location
from robustcheck._losses.populations.losses import population_loss, threshold_loss
from robustcheck._measures.arithmetic import Array, dual, norms, precise, steepest
from robustcheck._measures.balls import TV, WInf, require_ball
from robustcheck._measures.populations import (
    FiniteMean,
    GaussianHalfspace,
    GaussianMean,
    GaussianRegression,
    Population,
    across,
    unit,
)
from robustcheck._measures.sample import masses, take

_ROUNDING = 1e-12  # more than the error of any float formula here
_CELLS = 12_000  # where the loss is flat, the search stops here with a wider bracket
_OFFSET = 8  # past this intercept, a unit classifier errs on all but 1e-15 of one class


@functools.lru_cache(maxsize=1024)
def population_optimum(population: Population, ball: WInf | TV, *, intercept: bool) -> Optimum:
    """Return a model that nearly minimises the robust loss, and a bound that no model is below.

    >>> best = population_optimum(GaussianHalfspace((1, 0), noise=0.1), WInf(0), intercept=False)
    >>> round(best.lower, 3), round(best.upper, 3)
    (0.1, 0.1)
    """
    require_ball("ball", ball)
    flag("intercept", intercept)
    if isinstance(ball, TV):
        plain = population_optimum(population, WInf(0), intercept=intercept)
        model, lower = Model(plain.coef, plain.intercept), plain.lower
        if ball.fraction and isinstance(population, GaussianHalfspace):
            lower = min(1.0, lower + float(ball.fraction) - _ROUNDING)
        elif ball.fraction:
            return Optimum(plain.coef, plain.intercept, math.inf, math.inf)
    else:
        with np.errstate(over="ignore"):
            model, lower = _search(population, ball, intercept)
    model.coef.flags.writeable = False  # every caller gets the same array
    value = population_loss(population, model, ball, lift=precise)
    upper = float(value) if float(value) >= value else math.nextafter(float(value), math.inf)
    return Optimum(model.coef, model.intercept or 0.0, max(lower, 0.0), upper)


def _search(population: Population, ball: WInf, intercept: bool) -> tuple[Model, float]:
    match population:
        case GaussianHalfspace():
            return _halfspace_optimum(population, ball, intercept)
        case GaussianRegression():
            return _regression_optimum(population, ball)
        case GaussianMean():
            # The loss is convex, and symmetric about the mean.
            model = Model(np.array(population.mean))
            return model, population_loss(population, model, ball) * (1 - _ROUNDING)
        case FiniteMean():
            atoms = population.atoms
            with np.errstate(all="ignore"):
                best = best_location(take(atoms, masses(atoms) > 0), ball)
            return Model(best.coef), best.lower


def _halfspace_optimum(
    population: GaussianHalfspace, ball: WInf, intercept: bool
) -> tuple[Model, float]:
    truth, order = unit(population.direction), dual(ball.norm)
    shapes = _shapes(truth, ball.norm)
    probes = shapes / norms(shapes, ball.norm)[:, None]
    along = probes @ truth
    aside = norms(probes - np.outer(along, truth), 2)
    # Of all unit vectors, an axis or a diagonal has the least dual norm.
    flattest = steepest(truth, 1) if ball.norm >= 2 else unit(steepest(truth, math.inf))

    def bound(centres: Array, radii: Array) -> Array:
        angle, offset = centres.T
        widest = np.minimum(np.minimum(angle, np.pi - angle) + radii[0], np.pi / 2)
        widest, index = np.unique(widest, return_inverse=True)
        size = (np.outer(np.cos(widest), along) - np.outer(np.sin(widest), aside)).max(axis=1)
        change = ball.radius * np.maximum(size, norms(flattest, order))[index] - radii[1]
        value = threshold_loss(
            population, -change - offset, change - offset, np.cos(angle), np.sin(angle)
        )
        # Turning by an angle t takes a mass of at most t / (2 pi) out of each class's error set.
        # However far it turns, no classifier predicts the random flips.
        unavoidable = min(population.noise, 1 - population.noise)
        return np.asarray(np.maximum(value - radii[0] / np.pi, unavoidable))

    angles, turn = _cells(0, np.pi, 16) if population.dim > 1 else (np.array([0, np.pi]), 0.0)
    offsets, slide = _cells(-_OFFSET, _OFFSET, 128) if intercept else (np.zeros(1), 0.0)
    lower, (angle, offset) = _minimise(bound, [angles, offsets], [turn, slide], rtol=2e-4)

    turns = np.append(np.linspace(0, np.pi / 2, 512), min(angle, np.pi - angle))[:, None]
    arcs = [
        np.cos(turns) * truth + np.sin(turns) * side
        for side in (across(truth), unit(flattest - (flattest @ truth) * truth))
    ]
    rivals = unit(np.vstack([truth, flattest, shapes, *arcs]))
    rivals = np.vstack([rivals, -rivals])
    change, cosine = ball.radius * norms(rivals, order), rivals @ truth
    sine = norms(rivals - np.outer(cosine, truth), 2)
    values = threshold_loss(population, -change - offset, change - offset, cosine, sine)
    models = [Model(truth), Model(rivals[values.argmin()], float(offset))]
    if intercept:
        constants = [Model(np.zeros(population.dim), sign) for sign in (1.0, -1.0)]
        lower = min(lower, *(population_loss(population, each) for each in constants))
        models += constants
    return min(models, key=lambda each: population_loss(population, each, ball)), lower - _ROUNDING


def _regression_optimum(population: GaussianRegression, ball: WInf) -> tuple[Model, float]:
    """The loss is convex and even in the intercept, so the best intercept is 0."""
    truth, order = np.array(population.coef), dual(ball.norm)
    if not truth.any():
        return Model(truth), population_loss(population, Model(truth), ball) * (1 - _ROUNDING)
    shapes = _shapes(truth, ball.norm)
    probes = shapes / norms(shapes, ball.norm)[:, None]
    along, lengths = probes @ truth * (1 - _ROUNDING), norms(probes, 2)

    def loss(distance: Array, size: Array) -> Array:
        spread = np.hypot(distance, population.sigma)
        padded = np.column_stack([size, np.full_like(size, ball.moves == "joint")])
        change = ball.radius * (norms(padded, order) + (ball.moves == "separate"))
        return np.asarray(spread**2 + change * (math.sqrt(8 / math.pi) * spread + change))

    def sizes(distance: Array) -> Array:
        return np.asarray(along - np.outer(distance, lengths))

    def bound(centres: Array, radii: Array) -> Array:
        size = np.maximum(sizes(centres[:, 0] + radii[0]).max(axis=1), 0)
        return loss(np.maximum(centres[:, 0] - radii[0], 0), size)

    # Weights further off than zero is are worse than zero in both respects.
    distances, step = _cells(0, norms(truth, 2), 16)
    lower, distance = _minimise(bound, [distances], [step], rtol=2e-5)
    nearest = truth - distance * unit(probes[sizes(distance).argmax()])
    rivals = np.vstack([truth, 0 * truth, nearest, shapes])
    values = loss(norms(rivals - truth, 2), norms(rivals, order))
    return Model(rivals[values.argmin()]), lower * (1 - _ROUNDING)


def _shapes(truth: Array, order: float) -> Array:
    """Return nonzero vectors that trade nearness to `truth` against their l_q or dual norm.

    Soft thresholding is the best such trade for l_1, and clipping for l_inf. Powers of the
    entries come close for the norms between.
    """
    sizes = np.abs(truth)
    knots = np.unique(np.append(sizes, 0))
    levels = np.interp(np.linspace(0, len(knots) - 1, 129), np.arange(len(knots)), knots)
    clipped = np.minimum(sizes, levels[:, None])
    shapes = [clipped, sizes - clipped]
    if 1 < order < math.inf:
        powers = np.geomspace(min(order, dual(order)) - 1, max(order, dual(order)) - 1, 65)
        shapes.append(sizes.max() * (sizes / sizes.max()) ** powers[:, None])
    stacked: Array = np.vstack(shapes) * np.sign(truth)
    return np.compress(stacked.any(axis=1), stacked, axis=0)


def _cells(low: float, high: float, count: int) -> tuple[Array, float]:
    radius = (high - low) / (2 * count)
    return low + radius * np.arange(1, 2 * count, 2), radius


def _minimise(
    bound: Callable[[Array, Array], Array], axes: list[Array], widths: list[float], *, rtol: float
) -> tuple[float, Array]:
    """Return a lower bound on a function over a grid of boxes, and the best point seen.

    `bound(centres, radii)` is below the function throughout each box, and equal to it at radii 0.
    """
    centres, radii = np.array(list(itertools.product(*axes))), np.array(widths)
    corners = np.array(list(itertools.product(*([-1, 1] if width else [0] for width in widths))))
    least, best, settled = math.inf, centres[0], math.inf
    for _ in range(40):
        bounds = bound(centres, radii)
        promising = centres[np.argsort(bounds)[:256]]
        values = bound(promising, 0 * radii)
        if values.min() < least:
            least, best = values.min(), promising[values.argmin()]
        unsettled = bounds < least * (1 - rtol)
        lower = min(settled, bounds.min())
        if not 0 < unsettled.sum() * len(corners) <= _CELLS:
            break
        settled = min(settled, bounds[~unsettled].min(initial=math.inf))
        radii = radii / 2
        centres = (centres[unsettled, None] + corners * radii).reshape(-1, len(axes))
    return float(lower), best
