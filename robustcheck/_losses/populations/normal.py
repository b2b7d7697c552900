"""Normal probabilities and moments, for floats and for mpmath numbers alike.

Each function works entry by entry, and answers in the arithmetic of its arguments.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from robustcheck._measures.arithmetic import Number

FAR = 40  # a normal tail beyond this weighs less than any float


@functools.cache
def _context() -> Any:
    import mpmath

    context = mpmath.MPContext()
    context.dps = 36  # quadrature at the length of `precise` numbers would take minutes
    return context


def _is_precise(values: Any) -> bool:
    return bool(np.asarray(values).dtype == object)


def _each(function: Callable[..., Any], *arrays: Any) -> Any:
    def apply(*values: Any) -> Any:
        return function(*map(_context().mpf, values))

    return np.frompyfunc(apply, len(arrays), 1)(*arrays)


def shortened(values: Any) -> Any:
    """Return floats as they are, and mpmath numbers at the length that is used here."""
    return _each(lambda value: value, values) if _is_precise(values) else values


def special(name: str, values: Any) -> Any:
    """Apply the function that NumPy and mpmath both call `name`."""
    if _is_precise(values):
        return _each(getattr(_context(), name), values)
    return getattr(np, name)(values)


def root_pi(like: Any) -> Number:
    """Return the square root of pi in the arithmetic of `like`."""
    return _context().sqrt(_context().pi) if _is_precise(like) else math.sqrt(math.pi)


def cdf(x: Any) -> Any:
    """Return Phi(x)."""
    if _is_precise(x):
        return _each(lambda each: _context().ncdf(min(max(each, -FAR), FAR)), x)
    from scipy.special import ndtr

    return ndtr(x)


def mean_size(mean: Any, sigma: Any) -> Any:
    """Return E|N(mean, sigma^2)|, for sigma > 0."""
    z = np.minimum(np.abs(mean), FAR * sigma) / sigma
    peak = special("sqrt", 2 * special("exp", -z * z)) / root_pi(z)
    return sigma * peak + np.abs(mean) * (2 * cdf(z) - 1)


def joint_cdf(h: Any, k: Any, cosine: Any, sine: Any) -> Any:
    """Return P[u.x <= h, v.x <= k] for standard normal x and unit u, v at the given angle.

    The sine is passed too, since the cosine alone cannot tell a small angle from none.

    References
    ----------
    Owen (1956), Tables for computing bivariate normal probabilities.
    """
    obtuse = cosine < 0
    k = np.where(obtuse, -k, k)
    slant = sine / (1 + np.abs(cosine))  # the tangent of half the angle
    divisor = np.where(sine > 0, sine, 1)
    # Both zero is the limit along h = k.
    origin = (h == 0) & (k == 0)
    run_h, run_k = np.where(origin, 1, h), np.where(origin, 1, k)
    first = _owen(h, run_h, (k - h) / divisor + run_h * slant)
    second = _owen(k, run_k, (h - k) / divisor + run_k * slant)
    below_h, below_k = cdf(h), cdf(k)
    acute = (below_h + below_k - ((h < 0) != (k < 0))) / 2 - first - second
    acute = np.where(sine > 0, acute, np.minimum(below_h, below_k))
    return np.where(obtuse, below_h - acute, acute)


def _owen(h: Any, run: Any, rise: Any) -> Any:
    """Return Owen's T(h, rise / run), where a run of zero counts as positive."""
    if _is_precise(rise):
        return _each(_precise_owen, h, run, rise)
    from scipy.special import owens_t

    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        return owens_t(h, np.where(run == 0, np.copysign(np.inf, rise), rise / run))


def _precise_owen(h: Any, run: Any, rise: Any) -> Any:
    mp = _context()
    if run == 0:
        return mp.sign(rise) / 4
    h, slope = abs(h), abs(rise / run)
    if slope > 1:  # swap the two legs, so that the range of integration stays short
        near, far = mp.ncdf(h), mp.ncdf(min(h * slope, FAR))
        value = (near + far) / 2 - near * far - _precise_owen(h * slope, slope, mp.one)
    elif h < FAR and slope > 0:
        value = mp.quad(
            lambda t: mp.exp(-h * h * (1 + t * t) / 2) / (1 + t * t),
            [0, slope],
            method="gauss-legendre",
        ) / (2 * mp.pi)
    else:
        value = 0
    return mp.sign(rise / run) * value


def integral(function: Callable[[Any], Any], breaks: Sequence[float], like: Any) -> Number:
    """Integrate a function of size about 1 that is smooth between consecutive `breaks`."""
    if _is_precise(like):
        return _context().quad(function, breaks, method="gauss-legendre")
    from scipy.integrate import quad

    # With full_output, quad returns its remarks instead of warning.
    return sum(
        quad(function, low, high, epsabs=1e-14, epsrel=1e-13, full_output=True)[0]
        for low, high in itertools.pairwise(breaks)
    )
