"""Explicit factors and slacks that the paper's theorems allow an estimator to declare.

Throughout, d1 and d2 are the train and test radii, `ratio` is d1 / d2, and eta(d) is the least
robust loss on the clean law at radius d.
"""

import math

from robustcheck._arguments import integer, number

# By the Dvoretzky-Kiefer-Wolfowitz inequality, m E[KS^2] <= (1 + ln 2) / 2 for the largest gap KS
# between a distribution function and that of m draws. This is twice the root of that bound.
_KOLMOGOROV = math.sqrt(2 + 2 * math.log(2))


def widening(ratio: float) -> float:
    """Return (2 d1 + d2) / d2.

    It is the factor of plain ERM under TV (Theorem 16, which prints 1 more), and the gamma with
    which the weak oracle's guarantee implies the strong one's (Lemma 32).

    >>> widening(2)
    5.0
    """
    return 1 + 2 * number("ratio", ratio, at_least=0)


def squared_loss_factor(ratio: float) -> float:
    """Return (1 + 2 d1 / d2)^2, the factor of Robust-ERM in Theorems 11 and 13.

    For the mean and for regression, eta(2 d1 + d2) is at most this many times eta(d2).
    For the 0/1 loss no such factor exists.

    >>> squared_loss_factor(1)
    9.0
    """
    return widening(ratio) ** 2


def mean_slack(
    dim: int,
    samples: int,
    *,
    sigma: float,
    train_radius: float,
    test_radius: float,
    success: float = 2 / 3,
) -> float:
    """Return the slack with which Robust-ERM for the mean meets Theorem 13, for the norm inf.

    If no clean column has a standard deviation above `sigma`, a fit on m rows exceeds the least
    robust loss of the training law by at most n (sigma + d1 + 1.8402 (d1 + d2))^2 / m on average
    (Theorem 27, corrected). Markov's inequality divides that by 1 - `success`.

    >>> round(mean_slack(20, 2000, sigma=1, train_radius=0, test_radius=0), 12)
    0.03
    """
    train = number("train_radius", train_radius, at_least=0)
    radius = train + number("test_radius", test_radius, at_least=0)
    spread = number("sigma", sigma, at_least=0) + train + _KOLMOGOROV * radius
    rate = integer("dim", dim, at_least=1) / integer("samples", samples, at_least=1)
    return rate * spread * spread / (1 - number("success", success, at_least=0, below=1))
