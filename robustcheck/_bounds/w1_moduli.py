"""How far a small mean displacement (W1) can move second moments and a regression.

The rates are those of Steinhardt, Zhu and Jiao's slides, "Generalized Resilience and Robust
Statistics" (2019), with j = k + 1. The constants are derived here. Each bound compares two laws
that both meet its conditions, so an estimator's error takes twice the corruption's cost.
"""

from robustcheck._arguments import number


def second_moment_modulus(distance: float, *, sigma: float, order: float = 4) -> float:
    """Bound ||E XX' - E YY'|| in operator norm, for laws within W1 = `distance` of each other.

    Let j be `order`, and let both have E|<v, X>|^j <= sigma^j for unit v. Then the bound is

        Delta(e) = (2 / j)^(1 / (j - 1)) (2 - 2 / j) sigma^(j / (j - 1)) e^((j - 2) / (j - 1)),

    which small distances attain. Lowering a = |<v, x>| by t loses t (2a - t), at most a constant
    times t^(1 - h) a^(1 + h) with h = 1 / (j - 1), and Hoelder's inequality sums the losses.
    For laws within e in the relaxed transport distance, pass 2e.

    >>> round(second_moment_modulus(0.001, sigma=1), 4)
    0.0119
    """
    e, j = number("distance", distance, at_least=0), number("order", order, above=2)
    scale, h = number("sigma", sigma, at_least=0), 1 / (j - 1)
    return float((2 / j) ** h * (2 - 2 / j) * scale**h * e ** (1 - h) * scale)


def regression_modulus(
    distance: float, *, sigma: float, max_norm: float, order: float = 4, least_eigenvalue: float = 0
) -> float:
    """Bound the excess squared loss, on one law, of the least-squares fit to another.

    The rows (x, y) of both meet the conditions of `second_moment_modulus`, and both fits have a
    norm of at most R = `max_norm`. The bound is 2 (1 + R^2) Delta. If E XX' has no eigenvalue below
    `least_eigenvalue` under the first law, (1 + R^2) Delta^2 / `least_eigenvalue` holds too.
    Without R there is no bound: flipping x on the rows +-(e / 2, 1) costs e and loses 4.

    >>> round(regression_modulus(0.001, sigma=1, max_norm=1), 4)
    0.0476
    """
    delta = second_moment_modulus(distance, sigma=sigma, order=order)
    size = number("max_norm", max_norm, at_least=0)
    least = number("least_eigenvalue", least_eigenvalue, at_least=0)
    return delta * (1 + size * size) * (min(2, delta / least) if least else 2)
