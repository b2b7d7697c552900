"""How far total variation can move a regression or a covariance, given bounded moments.

The propositions are those of Steinhardt, Zhu and Jiao's slides, "Generalized Resilience and Robust
Statistics" (2019). The constants and the smallness conditions are derived here. Each bound compares
two laws at distance e, so an estimator's error takes twice the corrupted fraction.

The functions of a sample use its own fourth moments. Their brackets hold up to rounding with
`lift=rounded`, and outright with `lift=precise`.
"""

import math
from fractions import Fraction

import numpy as np

from robustcheck._arguments import InvalidArgument, number, share
from robustcheck._bounds.classes import moment_constant
from robustcheck._bounds.spectral import fourth_moment, normalised, root_mean_square
from robustcheck._bounds.whitening import Whitened, design, product, whiten
from robustcheck._losses.model import Model, Moments
from robustcheck._measures.arithmetic import Array, Bracket, Lift, Number, norms, rounded
from robustcheck._measures.integers import outward
from robustcheck._measures.sample import Sample, labels, masses

_UNBOUNDED = Bracket(0.0, math.inf)  # all that floats can say once they have overflowed
_AT_LEAST_ONE = "no law has a higher moment below its second"


def regression_resilience(
    fraction: float | Fraction, *, tau: float, noise: float = 1.0, order: float = 4
) -> tuple[float, float]:
    """Return (rho1, rho2), with which least squares meets the down and up conditions.

    Let 2k be `order` and Z the least-squares residual. Suppose E|Z|^2k <= noise^2k, and
    E|<v, X>|^2k <= tau^2k (E<v, X>^2)^k for every v. If eta = tau^2 e^(1 - 1/k) is below 1, then
    for the excess squared loss

        rho1 = (tau noise)^2 e^(2 - 2/k) / ((1 - e) (1 - eta)),
        rho2 = 4 (tau noise)^2 e^(2 - 2/k) / (1 - eta)^2.

    Otherwise there is no bound, and InvalidArgument is raised.

    >>> [round(rho, 4) for rho in regression_resilience(0.04, tau=2**0.5)]
    [0.1389, 0.8889]
    """
    e, k = float(share("fraction", fraction, below=1)), number("order", order, above=2) / 2
    tau = number("tau", tau, at_least=1, hint=_AT_LEAST_ONE)
    eta, up = _regression(e, k, tau, number("noise", noise, at_least=0))
    if eta >= 1:
        raise InvalidArgument(
            f"fraction={e:g} is too large for tau={tau:g}: tau^2 e^(1 - 1/k) is {eta:.4g}, and "
            "from 1 on a deletion can empty a direction. "
            f"Keep it below {tau ** (2 * k / (1 - k)):.4g}."
        )
    return up * (1 - eta) / (4 * (1 - e)), up


def covariance_modulus(
    fraction: float | Fraction, *, sigma: float, order: float = 4
) -> tuple[float, float]:
    """Return how far apart the means and the covariances of two laws at distance e can be.

    Let 2k be `order`, and let both have whitened moments E|<v, X>|^2k <= sigma^2k for unit v. Put
    m = sigma c_2k(e) and g = sigma^2 e^(1 - 1/k) + (1 - e) m^2. If g is below 1, then

        ||Sigma^(-1/2) (mu - mu')|| <= m (1 + 1 / sqrt(1 - g)),
        ||I - Sigma^(-1/2) Sigma' Sigma^(-1/2)|| <= g / (1 - g).

    Otherwise InvalidArgument is raised.

    >>> [round(error, 4) for error in covariance_modulus(0.01, sigma=3**0.25)]
    [0.0883, 0.2121]
    """
    e, k = share("fraction", fraction, below=1), number("order", order, above=2) / 2
    sigma = number("sigma", sigma, at_least=1, hint=_AT_LEAST_ONE)
    bounds = _covariance(e, k, sigma, float)
    if bounds is None:
        raise InvalidArgument(
            f"fraction={float(e):g} is too large for sigma={sigma:g}: the bound needs "
            "g = sigma^2 e^(1 - 1/k) + (1 - e) m^2 below 1, so that no deletion takes all the "
            "variance in a direction. Pass a smaller fraction."
        )
    return bounds


def _regression(e: Number, k: Number, tau: Number, noise: Number) -> tuple[Number, Number]:
    """Return eta and rho2."""
    rate = e ** (1 - 1 / k)
    eta = tau * rate * tau
    root = 2 * tau * noise * rate / (1 - eta) if eta < 1 else math.inf
    return eta, root * root


def _covariance(e: Fraction, k: float, sigma: Number, lift: Lift) -> tuple[Number, Number] | None:
    shift = sigma * moment_constant(e, 2 * k, lift)
    lost = sigma * lift(e) ** (1 - 1 / k) * sigma + lift(1 - e) * shift * shift
    return (shift * (1 + (1 - lost) ** -0.5), lost / (1 - lost)) if lost < 1 else None


def regression_bound(
    clean: Sample, fraction: Fraction, *, intercept: bool, lift: Lift = rounded
) -> Bracket | None:
    """Bound rho2 of `regression_resilience` at the sample's own fourth moments.

    Return None if the design is singular, or the smallness condition is not proved.
    """
    y = labels(clean)[masses(clean) > 0]
    white = whiten(clean, lift, intercept=intercept)
    if white is None:
        return None
    taus = _root_kurtosis(white.rows, white, lift)
    table = np.column_stack([design(clean, intercept=intercept), y])
    origin = np.append(white.origin, white.weights @ y if intercept else 0.0)
    factor = np.eye(len(origin))[:, -1:]  # the negated coefficients, and then a 1 for y
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(4):  # each pass refits what the last one missed
            left = product(rounded, table, factor, origin=origin)[:, 0]
            factor[:-1, 0] -= white.transform @ (white.weights * left @ white.rows)
    if not np.isfinite(factor).all():
        return None
    residuals = product(lift, table, factor, origin=origin)[:, 0]
    # These are the residuals of a float solution. The true ones differ by a linear function,
    # whose fourth moment tau bounds by its second.
    missed = taus[1] * _explained(residuals, white, lift)[1]
    shape, size = normalised(residuals)
    noise = _number(lift, size) * float(white.weights @ shape**4) ** 0.25
    noises = max(noise * (1 - white.blur) - missed, 0), noise * (1 + white.blur) + missed
    e = _number(lift, fraction)
    (_, lower), (eta, upper) = (_regression(e, 2, *end) for end in zip(taus, noises, strict=True))
    return _bracket(lower, upper, lift) if eta < 1 else None


def excess_loss(clean: Sample, model: Model, lift: Lift = rounded) -> Bracket:
    """Bound by how much the mean squared error of `model` exceeds the least of its kind."""
    intercept = model.intercept is not None
    white = _require_white(clean, lift, intercept=intercept)
    table = np.column_stack([design(clean, intercept=intercept), labels(clean)[masses(clean) > 0]])
    factor = np.concatenate([[model.intercept or 0.0][:intercept], model.coef, [-1.0]])
    residuals = product(lift, table, factor[:, None])[:, 0]
    if math.inf in residuals:
        return _UNBOUNDED
    lower, upper = _explained(residuals, white, lift)
    return _bracket(lower * lower, upper * upper, lift)


def covariance_bounds(
    clean: Sample, fraction: Fraction, lift: Lift = rounded
) -> tuple[Bracket, Bracket] | None:
    """Bound both values of `covariance_modulus` at the sample's own whitened fourth moment.

    Return None if the covariance is singular, or the smallness condition is not proved.
    """
    white = whiten(clean, lift, intercept=True)
    if white is None:
        return None
    sigmas = _root_kurtosis(white.rows[:, 1:], white, lift)
    lower, upper = (_covariance(fraction, 2, sigma, lift) for sigma in sigmas)
    if lower is None or upper is None:
        return None
    return _bracket(lower[0], upper[0], lift), _bracket(lower[1], upper[1], lift)


def covariance_errors(
    clean: Sample, model: Moments, lift: Lift = rounded
) -> tuple[Bracket, Bracket]:
    """Bound ||Sigma^(-1/2) (location - mu)|| and ||I - Sigma^(-1/2) covariance Sigma^(-1/2)||.

    Sigma is the sample's covariance, divided by n and not by n - 1.
    """
    white = _require_white(clean, lift, intercept=True)
    location = np.append(1.0, model.location)[None]
    shift = product(lift, location, white.transform[:, 1:], origin=white.origin)
    axes = white.transform[1:, 1:]
    stretch = product(lift, axes.T, model.covariance, axes) - np.eye(clean.dim)
    return _operator_norm(shift, white.blur, lift), _operator_norm(stretch, white.blur, lift)


def _require_white(clean: Sample, lift: Lift, *, intercept: bool) -> Whitened:
    white = whiten(clean, lift, intercept=intercept)
    if white is None:
        raise InvalidArgument(
            "The columns of the clean sample are constant or linearly dependent, so no error can "
            "be measured against its covariance; drop the redundant ones."
        )
    return white


def _number(lift: Lift, value: Number) -> Number:
    """Lift a number. Python's floats overflow to infinity quietly, where NumPy's would warn."""
    return float(value) if lift is rounded else lift(value)


def _bracket(lower: Number, upper: Number, lift: Lift) -> Bracket:
    return Bracket(float(lower), float(upper)) if lift is rounded else outward(lower, upper)


def _root_kurtosis(rows: Array, white: Whitened, lift: Lift) -> tuple[Number, Number]:
    """Bound the largest (E<v, x>^4)^(1/4) over unit v, for some of the whitened columns."""
    moment = fourth_moment(rows, white.weights, lift)
    lower, upper = (_number(lift, end) ** 0.25 for end in (moment.lower, moment.upper))
    return lower * (1 - white.blur), upper * (1 + white.blur)


def _explained(residuals: Array, white: Whitened, lift: Lift) -> tuple[Number, Number]:
    """Bound the root mean square of the part of `residuals` that is linear in the design."""
    shape, size = normalised(residuals)
    length = float(norms(white.weights * shape @ white.rows, 2))
    doubt = white.blur * math.sqrt(white.weights @ shape**2)
    return _number(lift, size) * max(length - doubt, 0), _number(lift, size) * (length + doubt)


def _operator_norm(matrix: Array, blur: float, lift: Lift) -> Bracket:
    """Bound the norm that `matrix` would have if the coordinates were exactly white."""
    if math.inf in matrix:
        return _UNBOUNDED
    root = root_mean_square(matrix, np.ones(len(matrix)), lift)
    lower, upper = (end * _number(lift, len(matrix)) ** 0.5 for end in (root.lower, root.upper))
    return _bracket(max(lower - blur, 0) * (1 - blur), (upper + blur) * (1 + blur), lift)
