"""The robust loss of a model on a population, with no sampling."""

import math
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from robustcheck._arguments import InvalidArgument, count, rational
from robustcheck._losses import mean
from robustcheck._losses.model import Model
from robustcheck._losses.populations.normal import (
    FAR,
    cdf,
    integral,
    joint_cdf,
    mean_size,
    root_pi,
    shortened,
    special,
)
from robustcheck._losses.regression import largest_change
from robustcheck._measures.arithmetic import Array, Lift, Number, dual, norms, precise, rounded
from robustcheck._measures.balls import TV, WInf
from robustcheck._measures.populations import (
    FiniteMean,
    GaussianHalfspace,
    GaussianMean,
    GaussianRegression,
    Population,
    halfspace_labels,
)


def population_loss(
    population: Population, model: Model, *balls: WInf | TV, lift: Lift = rounded
) -> Number:
    """Return the worst loss of `model` after a corruption within each ball in turn.

    The error is about 1e-13 in floats and 1e-30 with `lift=precise`: absolute for the 0/1 loss,
    and relative for a squared loss. A TV ball adds its fraction to the first, and makes the
    second infinite.

    >>> round(population_loss(GaussianHalfspace((1, 0)), Model(np.array([1.0, 1.0]))), 12)
    0.25

    References
    ----------
    Awasthi, Balakrishnan and Vijayaraghavan (2022), Claim 6 and Lemmas 10 and 12.
    """
    if model.coef.shape != (population.dim,):
        raise InvalidArgument(
            f"model has shape {model.coef.shape}, but the population has "
            f"{count(population.dim, 'column')}; it must be an array of shape ({population.dim},)."
        )
    moves = [ball for ball in balls if isinstance(ball, WInf) and ball.radius > 0]
    replaced = sum(rational(ball.fraction) for ball in balls if isinstance(ball, TV))
    if replaced and not isinstance(population, GaussianHalfspace):
        return math.inf
    with np.errstate(all="ignore"):
        value = loss_formula(population, model, *moves)(lift=lift)
        if isinstance(population, GaussianHalfspace):
            value = min(max(value + lift(replaced), lift(0)), lift(1))
    if lift is not rounded:
        return lift(value)
    # Floats may overflow on the way to an answer that they can hold.
    finite = math.isfinite(value)
    return float(value if finite else population_loss(population, model, *balls, lift=precise))


def loss_formula(population: Population, model: Model, *balls: WInf) -> "partial[Number]":
    """Return the loss as a function of `lift`, which checks nothing."""
    moves = [ball for ball in balls if ball.radius > 0]
    match population:
        case GaussianHalfspace():
            return partial(halfspace_loss, population, model, *moves)
        case GaussianRegression():
            return partial(gaussian_regression_loss, population, model, *moves)
        case GaussianMean():
            return partial(gaussian_mean_loss, population, model, *moves)
        case FiniteMean():
            return partial(mean.loss, population.atoms, model, *moves)


def threshold_loss(
    population: GaussianHalfspace, low: Any, high: Any, cosine: Any, sine: Any, lift: Lift = rounded
) -> Any:
    """Return P[y = +1, u.x <= high] + P[y = -1, u.x >= low], entry by entry.

    Here u is a unit vector at the given angle to the true direction. Between the ends of the
    flipped intervals P[y = +1] is constant, so each stretch adds a bivariate normal probability.
    """
    edges = np.unique(np.clip([0.0, *np.ravel(population.flips)], -FAR, FAR))
    # The label on each stretch is the label at its lower end.
    signs = halfspace_labels(population, np.append(-np.inf, edges))
    positive = (1 + lift(signs) * (1 - 2 * lift(population.noise))) / 2

    def positive_below(threshold: Any) -> Any:
        threshold = np.clip(threshold, lift(-FAR), lift(FAR))
        corners = joint_cdf(
            lift(edges), *(np.expand_dims(each, -1) for each in (threshold, cosine, sine))
        )
        return positive[-1] * cdf(threshold) - corners @ np.diff(positive)

    positives = positive[-1] - cdf(lift(edges)) @ np.diff(positive)
    return positive_below(high) + cdf(-low) - (positives - positive_below(low))


def halfspace_loss(population: GaussianHalfspace, model: Model, *balls: WInf, lift: Lift) -> Number:
    offset = model.intercept or 0.0
    if not model.coef.any():
        # A constant score is wrong on one whole class, or on both if it is zero.
        low, high = (FAR if offset < 0 else -FAR), (-FAR if offset > 0 else FAR)
        return threshold_loss(population, lift(low), lift(high), lift(1), lift(0), lift)
    largest = lift(np.abs(model.coef).max())
    coef, truth = lift(model.coef) / largest, lift(population.direction)
    truth = truth / np.abs(truth).max()
    length = norms(coef, 2)
    u, v = coef / length, truth / norms(truth, 2)
    change = sum(lift(ball.radius) * norms(u, dual(ball.norm)) for ball in balls)
    shift, cosine = lift(offset) / largest / length, u @ v
    sine = norms(u - cosine * v, 2)
    return threshold_loss(population, -change - shift, change - shift, cosine, sine, lift)


def gaussian_regression_loss(
    population: GaussianRegression, model: Model, *balls: WInf, lift: Lift
) -> Number:
    """The residual is normal with mean b, so the loss is E(|N(b, S^2)| + d N(w))^2."""
    error = lift(model.coef) - lift(population.coef)
    spread = norms(np.append(error, lift(population.sigma)), 2)
    offset = lift(model.intercept or 0.0)
    change = sum(largest_change(model.coef, ball, lift) for ball in balls)
    size = mean_size(offset, spread) if spread > 0 else abs(offset)
    return spread**2 + offset**2 + 2 * change * size + change**2


def gaussian_mean_loss(population: GaussianMean, model: Model, *balls: WInf, lift: Lift) -> Number:
    """With v = x - w, the loss is E[||v||_2^2 + 2 d ||v||_q*] + k d^2, as on a sample."""
    orders = {ball.norm if population.dim > 1 else math.inf for ball in balls}
    if len(orders) > 1 or not orders <= {1, 2, math.inf}:
        raise InvalidArgument(
            f"The loss of a Gaussian mean has no exact form for the norms {sorted(orders)}; "
            "use one norm, which is 1, 2 or inf."
        )
    gaps, sigma = np.abs(lift(model.coef) - lift(population.mean)), lift(population.sigma)
    radius = sum(lift(ball.radius) for ball in balls)
    plain = (gaps**2 + sigma**2).sum()
    if orders <= {math.inf}:
        return plain + 2 * radius * mean_size(gaps, sigma).sum() + population.dim * radius**2
    scale = norms(np.append(gaps, sigma), 2)
    if not scale < math.inf:
        return scale
    # Equal columns are integrated once.
    counts = Counter(zip(shortened(gaps / scale), shortened(sigma / scale), strict=True))
    expected = _mean_length if orders == {2} else _mean_largest
    gaps, sigma = np.array(list(counts)).T
    size = expected(gaps, sigma, np.array(list(counts.values())))
    return plain + 2 * radius * scale * size + radius**2


def _mean_length(gaps: Array, sigma: Array, counts: Array) -> Number:
    """Return E||v||_2, which is the integral of E[1 - exp(-t^2 ||v||^2)] / (sqrt(pi) t^2)."""

    def rise(square: Number) -> Number:
        widening = sigma**2 * (2 * square)
        exponent = special("log1p", widening) / 2 + gaps**2 * square / (1 + widening)
        return -special("expm1", -(counts @ exponent))

    # The range beyond t = 1 is folded back by t -> 1 / t. A column then acts near t = its sigma.
    total = integral(lambda t: rise(t * t) / (t * t) + rise(1 / (t * t)), _breaks(sigma, 1), gaps)
    return total / root_pi(gaps)


def _mean_largest(gaps: Array, sigma: Array, counts: Array) -> Number:
    """Return E||v||_inf, which is the integral of P[some |v_j| > t]."""
    start = max((gaps - 13 * sigma).max(), 0)  # 13 sigma leaves a tail of 1e-38

    def beyond(t: Number) -> Number:
        inside = cdf(-(gaps - start - t) / sigma) - cdf(-(gaps + start + t) / sigma)
        return 1 - (inside**counts).prod()

    return start + integral(beyond, _breaks(sigma, 26 * float(sigma.max())), gaps)


def _breaks(sigma: Array, end: float) -> list[float]:
    """Split [0, end] ever more finely towards 0, down to the scale of the narrowest column."""
    finest = max(float(sigma.min()), 1e-32)
    steps = math.ceil(math.log(max(end / finest, 1), 4))
    return [0.0, *(end / 4**step for step in range(steps, -1, -1))]
