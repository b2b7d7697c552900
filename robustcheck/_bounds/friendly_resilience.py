"""Resilience to friendly perturbations: for one function, and then for any convex loss.

By the Fenchel-Moreau theorem, a loss that is convex in the law is L(p, theta) = max E_p f - L*(f)
over a family of functions f that depends on theta. Here each f has its L* subtracted already.

- Down: E_r f <= rho1 for every f at theta*(p), and every r that is friendly for f.
- Up: if every f at theta has a friendly r with E_r f <= rho1, then L(p, theta) <= rho2.

One friendly midpoint for each f shows that if p and q are within the budget, q meets the down
condition and p the up condition, then L(p, theta*(q)) <= rho2.

References
----------
Steinhardt, Zhu and Jiao (2019), "Generalized Resilience and Robust Statistics", slides.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from robustcheck._arguments import InvalidArgument, number, one_of, share
from robustcheck._bounds.any_loss import highest_means, require_parameters
from robustcheck._bounds.friendly import Function, evaluate, last_true
from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.sample import Sample, finite_array, points, require_sample

Family: TypeAlias = Callable[[Any], Iterable[Function]]


@dataclass(frozen=True, eq=False)
class Linear:
    """The function <v, x> - offset, where v is `direction`."""

    direction: ArrayLike
    _: KW_ONLY
    offset: float = 0.0

    def __call__(self, table: Array) -> Array:
        return _heights(self.direction, table) - self.offset


@dataclass(frozen=True, eq=False)
class Square:
    """The function factor (<v, x>^2 - offset), where v is `direction`."""

    direction: ArrayLike
    _: KW_ONLY
    offset: float = 0.0
    factor: float = 1.0

    def __call__(self, table: Array) -> Array:
        values: Array = self.factor * (_heights(self.direction, table) ** 2 - self.offset)
        return values


def _vector(direction: ArrayLike) -> Array:
    return finite_array("direction", direction).ravel()


def _heights(direction: ArrayLike, table: Array) -> Array:
    vector = _vector(direction)
    if len(vector) != table.shape[1]:
        raise InvalidArgument(
            f"direction has {len(vector)} entries; pass one for each of {table.shape[1]} columns."
        )
    heights: Array = table @ vector
    return heights


def friendly_range(
    sample: Sample, f: Function, budget: float, *, cost: str = "l2"
) -> tuple[float, float]:
    """Return the least and the largest E_r f over the `budget`-friendly perturbations r.

    With the "indicator" cost, f is any continuous function, and the ends are those of deleting
    `budget` of the weight. With "l2", f must be a `Linear` or a `Square`. Exact up to rounding.

    >>> friendly_range(Sample([3]), Square([1]), 1)
    (4.0, 16.0)
    """
    table, weights = points(require_sample("sample", sample)), sample.weights
    values = evaluate(f, table)
    if one_of("cost", cost, ("l2", "indicator")) == "indicator":
        e = share("budget", budget, below=1)
        negated, highest = highest_means(np.array([-values, values]), weights, e)
        return float(-negated), float(highest)
    if not isinstance(f, Linear | Square):
        raise InvalidArgument(
            f"f={f!r} has no exact range under the l2 cost; pass a Linear or a Square, "
            "or cost='indicator'."
        )
    reach = number("budget", budget, at_least=0) * float(norms(_vector(f.direction), 2))
    if isinstance(f, Linear):
        return float(weights @ values - reach), float(weights @ values + reach)
    sizes = np.abs(_heights(f.direction, table))[weights > 0]
    order = np.argsort(-sizes)
    ends = _square_range(sizes[order], weights[weights > 0][order], reach)
    lowest, highest = sorted(float(f.factor * (end - f.offset)) for end in ends)
    return lowest, highest


def _square_range(sizes: Array, weights: Array, budget: float) -> tuple[float, float]:
    """Return the range of E a^2 for descending sizes a >= 0, moved by `budget` on average."""
    # Downwards, the largest are cut to one level.
    level = ((np.cumsum(weights * sizes) - budget) / np.cumsum(weights)).max(initial=0)
    lowest = weights @ np.minimum(sizes, level) ** 2
    if weights @ sizes + budget >= sizes[0]:  # all can rise together
        return lowest, (weights @ sizes + budget) ** 2

    def reaches(root: Array) -> bool:
        """Whether E a^2 gets to root^2. No a may pass root, and the largest below it gain most."""
        spent = np.minimum(np.cumsum(weights * np.maximum(root - sizes, 0)), budget)
        return bool(weights @ sizes**2 + np.diff(spent, prepend=0) @ (root + sizes) >= root**2)

    return lowest, float(last_true(reaches, math.sqrt(weights @ sizes**2), sizes[0])) ** 2


def friendly_resilience(sample: Sample, f: Function, budget: float, *, cost: str = "l2") -> float:
    """Return the largest |E_r f - E_p f| over the `budget`-friendly perturbations r of `sample`.

    >>> friendly_resilience(Sample([0, 10]), Linear([1]), 0.5)
    0.5
    """
    lowest, highest = friendly_range(sample, f, budget, cost=cost)
    mean = _mean(sample, f)
    return max(highest - mean, mean - lowest)


def friendly_loss(sample: Sample, family: Family, theta: Any) -> float:
    """Return L(sample, theta): the largest mean of a function in `family(theta)`.

    >>> error = lambda theta: [Linear([v], offset=v * theta) for v in (1, -1)]
    >>> friendly_loss(Sample([0, 10]), error, 7)
    2.0
    """
    return max(_mean(require_sample("sample", sample), f) for f in _functions(family, theta))


def friendly_down(
    sample: Sample, budget: float, family: Family, parameters: Iterable[Any], *, cost: str = "l2"
) -> float:
    """Return the least rho1 with which `sample` meets the down condition.

    theta* is the first of `parameters` with the least loss.
    """
    thetas = require_parameters(parameters)
    best = min(thetas, key=lambda theta: friendly_loss(sample, family, theta))
    return max(friendly_range(sample, f, budget, cost=cost)[1] for f in _functions(family, best))


def friendly_up(
    sample: Sample,
    budget: float,
    family: Family,
    parameters: Iterable[Any],
    *,
    down: float,
    cost: str = "l2",
) -> float:
    """Return a rho2 with which `sample` meets the up condition at rho1 = `down`.

    It is the least one, except that a parameter which misses `down` only by rounding is counted.
    It is -inf if no parameter reaches `down`.

    >>> error = lambda theta: [Linear([v], offset=v * theta) for v in (1, -1)]
    >>> friendly_up(Sample([0, 10]), 1, error, range(11), down=1)
    2.0
    """
    level, table = number("down", down), points(require_sample("sample", sample))

    def reaches(f: Function) -> bool:
        rounding = 1e-12 * (abs(level) + np.abs(evaluate(f, table)).max())
        return bool(friendly_range(sample, f, budget, cost=cost)[0] <= level + rounding)

    thetas = require_parameters(parameters)
    near = (theta for theta in thetas if all(map(reaches, _functions(family, theta))))
    return max((friendly_loss(sample, family, theta) for theta in near), default=-math.inf)


def _functions(family: Family, theta: Any) -> list[Function]:
    functions = list(family(theta))
    if not functions:
        raise InvalidArgument(f"family({theta!r}) is empty; return at least one function.")
    return functions


def _mean(sample: Sample, f: Function) -> float:
    return float(sample.weights @ evaluate(f, points(sample)))
