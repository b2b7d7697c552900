"""Resilience: how far deleting a fraction of the weight can move the mean."""

import functools
import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from robustcheck._arguments import norm_order, share
from robustcheck._bounds import resilience_cones, resilience_semidefinite
from robustcheck._bounds.classes import moment_constant
from robustcheck._bounds.resilience_tails import Progress, Tails, ascend, far_rows
from robustcheck._bounds.spectral import fourth_moment, normalised, root_mean_square, top_direction
from robustcheck._measures.arithmetic import Array, Bracket, Lift, Number, norms, rounded
from robustcheck._measures.integers import outward
from robustcheck._measures.limits import require_thin
from robustcheck._measures.sample import Sample, points, require_sample

# Budgets, in projections of one row on one direction.
_EXACT_BUDGET = 2**26
_CONE_BUDGET = 3 * 2**20
_QUICK_CONE_BUDGET = 2**19
_ASCENT_BUDGET = 2**16  # for one step
_MAX_FOURTH_DIM = 24
_BLOCK = 2**16  # products that are held at once


def resilience(sample: Sample, fraction: float | Fraction, *, norm: float = 2) -> Bracket:
    """Bound how far the mean can move when `fraction` of the weight is deleted.

    This is the largest ||mean(r) - mean(p)|| over laws r <= p / (1 - fraction), so a row may be
    deleted in part. Labels count as a last column.

    The two ends are equal, and exact up to rounding, in one column, for `norm=math.inf`, for
    `norm=2` in two columns, and for `norm=1` while rows * 2^columns is at most 2^26 or there are
    at most six columns. (Thousands of rows on a near-perfect circle can leave a narrow gap.)
    Elsewhere the lower end comes from a deletion that was found, and the upper end from a proof.
    The upper is then at most columns^(1 / norm) times the lower, and usually far closer.

    >>> round(resilience(Sample([0, 1, 2, 3, 10]), 0.2).upper, 9)
    1.7

    References
    ----------
    Steinhardt, Charikar and Valiant (2018), "Resilience: a criterion for learning in the presence
    of arbitrary outliers".
    """
    require_sample("sample", sample)
    e, order = share("fraction", fraction, below=1), norm_order("norm", norm)
    if not e:
        return Bracket(0.0, 0.0)
    tails = Tails.of(sample, e)
    lower, upper, _ = _reach(tails, order)
    return Bracket(lower * tails.factor, upper * tails.factor)


def worst_deletion(sample: Sample, fraction: float | Fraction, *, norm: float = 2) -> Sample:
    """Return the same rows, reweighted by the deletion that attains `resilience(...).lower`.

    >>> worst_deletion(Sample([0, 1, 2, 3, 10]), 0.2).weights
    array([0.25, 0.25, 0.25, 0.25, 0.  ])
    """
    require_sample("sample", sample)
    e, order = share("fraction", fraction, below=1), norm_order("norm", norm)
    if not e:
        return sample
    tails = Tails.of(sample, e)
    taken = tails.taken((tails.rows @ _reach(tails, order)[2])[None])[0]
    weights = np.zeros(sample.rows)
    # Past a half, the tail is the part that stays.
    weights[sample.weights > 0] = tails.weights - taken if e == tails.share else taken
    return Sample(sample.X, sample.y, weights=weights)


def column_resilience(sample: Sample, fraction: Fraction, lift: Lift = rounded) -> Array:
    """Return the exact resilience of each column on its own, in the arithmetic of `lift`."""
    if not fraction:
        zeros: Array = lift(np.zeros(points(sample).shape[1]))
        return zeros
    tails = Tails.of(sample, fraction, lift)
    values: Array = tails.two_sided(tails.rows.T) / tails.size * tails.factor
    return values


def resilience_against(
    sample: Sample, fraction: Fraction, threshold: float, lift: Lift = rounded
) -> Bracket:
    """Bound the l2 resilience, refining until `threshold` lies outside or the methods run out.

    The search is the same in both arithmetics. With `lift=precise` the deletion and the proof that
    it ended on are evaluated exactly, and both ends are rounded outward.
    """
    if not fraction:
        return Bracket(0.0, 0.0)
    tails = Tails.of(sample, fraction)
    for progress in _refinements(tails):
        lower, upper = progress.lower * tails.factor, progress.upper * tails.factor
        if progress.closed or not lower <= threshold <= upper:
            break
    if lift is rounded:
        return Bracket(lower, lower if progress.closed else upper)
    exact = Tails.of(sample, fraction, lift)
    reached = norms(exact.means(progress.direction[None])[0], 2)
    return outward(reached * exact.factor, progress.proof(exact) * exact.factor)


def _reach(tails: Tails, norm: float) -> tuple[float, float, Array]:
    """Return bounds on the reach in the l_q norm, and a direction that attains the lower one."""
    rows, dim = tails.rows.shape
    if dim == 1 or norm == math.inf:
        value, axis = _along_axes(tails)
        return value, value, axis
    if norm == 1 and (dim <= 6 or (rows + dim) * 2**dim <= _EXACT_BUDGET):
        return _over_signs(tails)
    require_thin(tails.rows.shape, of="sample")
    *_, progress = _cheap(tails)
    if dim <= resilience_cones.MAX_DIM and norm == 2:
        budget = _EXACT_BUDGET + 200 * rows if dim == 2 else _QUICK_CONE_BUDGET
        *_, progress = resilience_cones.cones(tails, progress, budget)
    lower, upper, direction = progress.lower, progress.upper, progress.direction
    if dim <= _MAX_FOURTH_DIM and not progress.closed:
        upper = min(upper, _quick_fourth(tails))
    if norm != 2:
        starts = np.vstack([direction, far_rows(tails, _starts(tails), norm=norm)])
        lower, direction = ascend(tails, starts, steps=20, norm=norm)
        upper = min(
            upper * dim ** max(0, 1 / norm - 1 / 2),
            float(norms(tails.two_sided(tails.rows.T), norm)),
            float(tails.highest(norms(tails.rows, norm)[None])[0]),
        )
    if upper > lower * dim ** (1 / norm):  # the worst column's own tail comes within that factor
        lower, direction = ascend(tails, _along_axes(tails)[1][None], steps=20, norm=norm)
    return lower, lower if upper <= lower * (1 + 1e-13) else upper, direction


def _along_axes(tails: Tails) -> tuple[float, Array]:
    """Return the largest reach in one column, and its direction."""
    dim = tails.rows.shape[1]
    heights = np.stack([tails.highest(tails.rows.T), tails.highest(-tails.rows.T)])
    side, axis = divmod(int(heights.argmax()), dim)
    return abs(float(heights[side, axis])), (np.arange(dim) == axis) * (1.0 - 2 * side)


def _over_signs(tails: Tails) -> tuple[float, float, Array]:
    """The support function is convex, so it peaks at a corner of the cube."""
    dim = tails.rows.shape[1]
    best, direction = 0.0, np.ones(dim)
    for start in range(0, 2**dim, 2**14):
        codes = np.arange(start, min(start + 2**14, 2**dim))
        signs = 1.0 - 2 * (codes[:, None] >> np.arange(dim) & 1)
        heights = tails.support(signs)
        if heights.max() > best:
            best, direction = float(heights.max()), signs[heights.argmax()]
    return best, best, direction


def _starts(tails: Tails) -> int:
    return max(4, min(48, _ASCENT_BUDGET // len(tails.rows)))


def _cheap(tails: Tails) -> Iterator[Progress]:
    """Yield ever narrower brackets on the l2 reach, at the cost of a few covariance matrices."""
    progress = Progress(*ascend(tails, far_rows(tails, 4), steps=3), float(_radial(tails)), _radial)
    yield progress
    yield (progress := progress.with_proof(float(_spectral(tails)), _spectral))
    axis = top_direction(tails.rows, tails.weights)
    progress = progress.with_tail(*ascend(tails, np.stack([axis, -axis]), steps=10))
    proof = functools.partial(_principal, axis)
    yield (progress := progress.with_proof(float(proof(tails)), proof))
    progress = progress.with_tail(*ascend(tails, far_rows(tails, _starts(tails)), steps=20))
    yield progress.with_proof(float(_by_column(tails)), _by_column)


def _refinements(tails: Tails) -> Iterator[Progress]:
    """Yield ever narrower brackets on the l2 reach, cheapest first."""
    rows, dim = tails.rows.shape
    for progress in _cheap(tails):
        yield progress
    if dim <= _MAX_FOURTH_DIM:
        yield (progress := progress.with_proof(float(_fourth(tails)), _fourth))
    if dim <= resilience_cones.MAX_DIM:
        rounds = resilience_cones.cones(tails, progress, _CONE_BUDGET + 50 * rows)
        for progress in rounds:
            yield progress
    # Cones stall on symmetric samples, but leave time for only a small semidefinite program.
    if rows <= resilience_semidefinite.MAX_ROWS // (4 if dim <= resilience_cones.MAX_DIM else 1):
        yield from resilience_semidefinite.semidefinite(tails, progress)


def _radial(tails: Tails) -> Number:
    """The norm of a mean is at most the mean of the norms."""
    lengths = tails.lift((tails.rows * tails.rows).sum(axis=1)) ** 0.5
    return tails.highest(lengths[None])[0] / tails.size


def _by_column(tails: Tails) -> Number:
    """No tail goes further in a column than that column's own worst tail."""
    return norms(tails.two_sided(tails.rows.T), 2) / tails.size


def _spectral(tails: Tails) -> Number:
    """Cauchy-Schwarz: the reach is at most sigma sqrt((1 - e) / e)."""
    return _spectral_of(tails.rows, tails) / tails.size


def _spectral_of(rows: Array, tails: Tails) -> Number:
    table, size = normalised(rows)
    spread = root_mean_square(table, tails.weights, tails.lift).upper * tails.lift(size)
    return spread * tails.lift(1 / tails.share - 1) ** 0.5


def _principal(axis: Array, tails: Tails) -> Number:
    """Pythagoras: the exact reach along `axis`, and the spectral bound across it."""
    along, one = tails.fixed(axis)
    scores, length = tails.rows @ along, along @ along or one
    across = _spectral_of(tails.rows * length - np.outer(scores, along), tails) / length
    return (tails.two_sided(scores[None])[0] ** 2 / length + across**2) ** 0.5 / tails.size


def _fourth(tails: Tails) -> Number:
    """The bound of the class of laws with the same fourth moment."""
    lift, e = tails.lift, tails.share
    moment = fourth_moment(rounded(tails.rows / tails.size), tails.weights, lift).upper
    return lift(moment) ** 0.25 * moment_constant(e, 4, lift) * lift(1 / e - 1)


def _quick_fourth(tails: Tails) -> float:
    """The same in floats alone, for any number of rows.

    E<v, x>^4 is (E<v, x>^2)^2 plus the variance of <v v', x x'>, and v v' has Frobenius norm 1.
    """
    rows, weights, e = tails.rows, tails.weights, tails.share
    i, j = np.triu_indices(rows.shape[1])
    second, scatter = (rows.T * weights) @ rows, np.zeros((len(i), len(i)))
    step = _BLOCK // len(i)
    for first in range(0, len(rows), step):
        block = rows[first : first + step].T.copy()
        products = (block[i] * block[j] - second[i, j, None]) * weights[first : first + step] ** 0.5
        scatter += products @ products.T
    counts = np.where(i == j, 1, 2**0.5)  # an entry off the diagonal stands for two
    variance = np.linalg.eigvalsh(scatter * counts * counts[:, None])[-1]
    moment = np.linalg.eigvalsh(second)[-1] ** 2 + variance + 1e-280  # for what has underflowed
    return float(moment**0.25 * moment_constant(e, 4) * rounded(1 / e - 1))
