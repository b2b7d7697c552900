"""Resilience under total variation for a loss of your own, over a finite set of parameters.

A deletion of p is a law r <= p / (1 - e), and theta*(p) is the first parameter of least loss.

- Down: L(r, theta*(p)) <= rho1 for every deletion r.
- Up: if L(r, theta) <= rho1 for some deletion r, then L(p, theta) <= rho2.

Two laws within e share a deletion. So if all members of a family meet both conditions, its modulus
at e is at most rho2, and projection errs by at most the modulus at twice the corrupted fraction.

References
----------
Steinhardt, Zhu and Jiao (2019), "Generalized Resilience and Robust Statistics", slides.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustcheck._arguments import InvalidArgument, number, share
from robustcheck._bounds.modulus import require_family
from robustcheck._measures.arithmetic import Array, Bracket
from robustcheck._measures.limits import require_at_most, require_few_comparisons
from robustcheck._measures.sample import Sample, finite_array, require_sample
from robustcheck._measures.variation import exact_total_variation

_MAX_MEMBERS = 300
_MAX_DIFFERENCES = 3 * 10**11


@dataclass(frozen=True)
class Loss:
    """A loss that is convex in the law: L(p, theta) is the largest E_p f over some functions f.

    `tables(sample)` yields an array for each parameter, with a row of values for each f.
    Build one with `excess_risk` or `convex_loss`.
    """

    parameters: tuple[Any, ...]
    tables: Callable[[Sample], Iterator[Array]]

    def values(self, sample: Sample) -> Array:
        """Return L(sample, theta) for each parameter."""
        weights = require_sample("sample", sample).weights
        return np.array([(table @ weights).max() for table in self.tables(sample)])

    def best(self, sample: Sample) -> int:
        """Return the position of theta*(sample) among the parameters."""
        return int(self.values(sample).argmin())


def excess_risk(loss: Callable[[Sample, Any], ArrayLike], parameters: Iterable[Any]) -> Loss:
    """Return the mean of `loss(sample, theta)`, one number a row, less its least over `parameters`.

    >>> absolute = excess_risk(lambda sample, theta: abs(sample.X[:, 0] - theta), [0, 1, 2])
    >>> absolute.values(Sample([0, 1, 1, 2]))
    array([0.5, 0. , 0.5])
    """
    thetas = require_parameters(parameters)

    def tables(sample: Sample) -> Iterator[Array]:
        size, advice = len(thetas) ** 2 * sample.rows, "pass fewer parameters, or a subsample"
        require_at_most(_MAX_DIFFERENCES, size, "parameters^2 * rows", of="loss", advice=advice)
        losses = np.vstack([_table("loss", [loss(sample, theta)], sample) for theta in thetas])
        return (own - losses for own in losses)

    return Loss(thetas, tables)


def convex_loss(functions: Callable[[Sample, Any], ArrayLike], parameters: Iterable[Any]) -> Loss:
    """Return the loss max_f E f, where `functions(sample, theta)` has a row of values for each f.

    For the error of a mean in one column, the rows are x - theta and theta - x.
    """
    thetas = require_parameters(parameters)

    def tables(sample: Sample) -> Iterator[Array]:
        return (_table("functions", functions(sample, theta), sample) for theta in thetas)

    return Loss(thetas, tables)


def require_parameters(parameters: Iterable[Any]) -> tuple[Any, ...]:
    """Return a finite parameter set as a tuple, or raise if it is empty."""
    thetas = tuple(parameters) if isinstance(parameters, Iterable) else ()
    if not thetas:
        raise InvalidArgument(f"parameters={parameters!r} must list at least one parameter.")
    return thetas


def _table(name: str, values: Any, sample: Sample) -> Array:
    table = finite_array(f"{name}(sample, theta)", values)
    if table.ndim != 2 or table.shape[1] != sample.rows or not len(table):
        wanted = "one number" if name == "loss" else "for each function, one number"
        raise InvalidArgument(
            f"{name}(sample, theta) has the wrong shape; return {wanted} for each of the "
            f"{sample.rows} rows."
        )
    return table


def highest_means(table: Array, weights: Array, fraction: Fraction) -> Array:
    """Return the largest mean of each row of `table` over the deletions of `fraction`."""
    order = np.argsort(-table, axis=1)
    filled = np.minimum(np.cumsum(weights[order], axis=1) / float(1 - fraction), 1)
    shares = np.diff(filled, axis=1, prepend=0)
    means: Array = (shares * np.take_along_axis(table, order, axis=1)).sum(axis=1)
    return means


def down_resilience(sample: Sample, fraction: float | Fraction, loss: Loss) -> float:
    """Return the least rho1 with which `sample` meets the down condition. Exact up to rounding.

    >>> squared = excess_risk(lambda sample, theta: (sample.X[:, 0] - theta) ** 2, range(5))
    >>> down_resilience(Sample([0, 0, 0, 4]), 0.25, squared)
    1.0
    """
    e = share("fraction", fraction, below=1)
    table = next(itertools.islice(loss.tables(sample), loss.best(sample), None))
    return float(highest_means(table, sample.weights, e).max())


def up_resilience(
    sample: Sample, fraction: float | Fraction, loss: Loss, *, down: float
) -> Bracket:
    """Bound the least rho2 with which `sample` meets the up condition at rho1 = `down`.

    Each parameter takes at most one linear program. The ends differ only if some parameter's least
    loss over the deletions is too near `down` to tell. They are -inf if no parameter reaches it.

    >>> squared = excess_risk(lambda sample, theta: (sample.X[:, 0] - theta) ** 2, range(5))
    >>> up_resilience(Sample([0, 0, 0, 4]), 0.25, squared, down=1)
    Bracket(lower=1.0, upper=1.0)
    """
    e, level = share("fraction", fraction, below=1), number("down", down)
    values = loss.values(sample)
    lower = upper = values[values <= level].max(initial=-math.inf)  # p is a deletion of itself
    for value, table in zip(values, loss.tables(sample), strict=True):
        if value > lower:
            least = _least_loss(table, sample.weights, e, level)
            lower = value if least.upper <= level else lower
            upper = max(upper, value) if least.lower <= level else upper
    return Bracket(float(lower), float(upper))


def _least_loss(table: Array, weights: Array, fraction: Fraction, level: float) -> Bracket:
    """Bound min_r max_f E_r f, as far as is needed to compare it with `level`.

    Any deletion gives an upper bound, and any mixture of the functions a lower one.
    """
    from scipy.optimize import linprog

    (count, rows), size = table.shape, np.abs(table).max() or 1.0
    rounding = 4 * (rows + count) * np.spacing(size) / float(1 - fraction)
    lower = -highest_means(-table, weights, fraction).min() - rounding
    if lower > level:
        return Bracket(lower, math.inf)
    limits = weights / float(1 - fraction)
    solution = linprog(
        np.append(np.zeros(rows), 1),
        A_ub=np.column_stack([table / size, -np.ones(count)]),
        b_ub=np.zeros(count),
        A_eq=[np.append(np.ones(rows), 0)],
        b_eq=[1],
        bounds=[*((0, limit) for limit in limits), (None, None)],
    )
    if not solution.success:
        return Bracket(lower, math.inf)
    deletion = np.clip(solution.x[:-1], 0, limits)
    mixture = np.maximum(-solution.ineqlin.marginals, 0)
    mixed = -highest_means(-(mixture / mixture.sum() @ table)[None], weights, fraction)[0]
    # Weight that the solver left over, or left out, could be worth up to `size` a unit.
    upper = (table @ deletion).max() + abs(1 - deletion.sum()) * size + rounding
    return Bracket(max(lower, mixed - rounding), upper)


def loss_modulus(family: Iterable[Sample], fraction: float | Fraction, loss: Loss) -> float:
    """Return the largest L(p, theta*(q)) over members p and q within `fraction` in TV.

    Every pair is compared, so the family may have at most 300 members.
    """
    e, members = share("fraction", fraction), require_family(family)
    if len(members) > _MAX_MEMBERS:
        raise InvalidArgument(
            f"family has {len(members):,} members, and the limit is {_MAX_MEMBERS}; "
            "pass fewer, or use loss_modulus_bound."
        )
    require_few_comparisons(members, *members)
    values = np.array([loss.values(member) for member in members])
    crossed = values[:, values.argmin(axis=1)]
    pairs = itertools.combinations_with_replacement(range(len(members)), 2)
    near = ((i, j) for i, j in pairs if exact_total_variation(members[i], members[j]) <= e)
    return float(max(max(crossed[i, j], crossed[j, i]) for i, j in near))


def loss_modulus_bound(family: Iterable[Sample], fraction: float | Fraction, loss: Loss) -> float:
    """Return a rho2 that all members meet at their largest rho1. It bounds `loss_modulus`."""
    members = require_family(family)
    down = max(down_resilience(member, fraction, loss) for member in members)
    return max(up_resilience(member, fraction, loss, down=down).upper for member in members)


def loss_projection(sample: Sample, family: Iterable[Sample], loss: Loss) -> Any:
    """Return theta* of the first member that is nearest to `sample` in TV.

    If `sample` is within e of a member, the loss on that member is at most the modulus at 2e.
    """
    members = require_family(family)
    require_few_comparisons(members, require_sample("sample", sample))
    nearest = min(members, key=lambda member: exact_total_variation(sample, member))
    return loss.parameters[loss.best(nearest)]


def unavoidable_loss(p: Sample, q: Sample, loss: Loss) -> float:
    """Return min over theta of max(L(p, theta), L(q, theta)).

    Corrupting TV(p, q) / 2 turns either law into their average, so every estimator loses this much.
    """
    return float(np.maximum(loss.values(p), loss.values(q)).min())
