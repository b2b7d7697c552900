"""The resilience of whole classes of laws, in closed form.

These describe populations. A finite sample from such a law usually has a larger resilience.
"""

import math
from fractions import Fraction
from statistics import NormalDist

from robustcheck._arguments import number, share
from robustcheck._measures.arithmetic import Lift, Number, rounded


def gaussian_resilience(fraction: float | Fraction, *, sigma: float = 1.0) -> float:
    """Return the resilience of N(mu, sigma^2 I) in any dimension: sigma phi(Q(e)) / (1 - e).

    phi is the standard normal density and Q its quantile function.

    >>> round(gaussian_resilience(0.1), 4)
    0.195
    """
    e, normal = share("fraction", fraction, below=1), NormalDist()
    scale = number("sigma", sigma, at_least=0)
    return scale * normal.pdf(normal.inv_cdf(float(min(e, 1 - e)))) / float(1 - e) if e else 0.0


def subgaussian_resilience(fraction: float | Fraction, *, sigma: float = 1.0) -> float:
    """Return the largest resilience of a law with E exp<v, X - mu> <= exp(sigma^2 ||v||^2 / 2).

    It is sigma e sqrt(2 ln((1 - e) / e) / (1 - 2e)). Two points of weights e and 1 - e attain it.

    >>> subgaussian_resilience(0.5)
    1.0
    """
    e = share("fraction", fraction, below=1)
    scale = number("sigma", sigma, at_least=0)
    if e in (0, 0.5):
        return scale * float(2 * e)
    gap = abs(1 - 2 * e)
    return scale * float(e) * math.sqrt(2 * math.log1p(gap / min(e, 1 - e)) / gap)


def moment_resilience(fraction: float | Fraction, *, order: float = 2, sigma: float = 1.0) -> float:
    """Return the largest resilience of a law with E|<v, X - mu>|^k <= sigma^k for every unit v.

    It is sigma c_k(e), where k is `order`. For bounded covariance c_2(e) = sqrt(e / (1 - e)).

    >>> round(moment_resilience(0.1), 4)
    0.3333
    """
    e, k = share("fraction", fraction, below=1), number("order", order, at_least=1)
    return number("sigma", sigma, at_least=0) * float(moment_constant(e, k))


def moment_constant(fraction: Fraction, order: float, lift: Lift = rounded) -> Number:
    """Return c_k(e) = (1 - e + (1 - e)^k e^(1 - k))^(-1/k), where k is `order`.

    Replacing the deleted and the kept part by their means lowers every convex moment, so the worst
    law has two points, of weights e and 1 - e.
    """
    # Arranged so that the only base raised to k is at most 1, and nothing overflows.
    small, large, k = (
        lift(min(fraction, 1 - fraction)),
        lift(max(fraction, 1 - fraction)),
        lift(order),
    )
    if not fraction:
        return small
    tail = small ** (1 - 1 / k) / (1 + (small / large) ** (k - 1)) ** (1 / k)
    return tail / large * lift(fraction) / small
