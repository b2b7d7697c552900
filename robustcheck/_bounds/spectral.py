"""The largest second and fourth moments of a sample over all directions.

With `lift=rounded` the brackets hold up to rounding. With `lift=precise` they hold outright:
floats only propose a certificate, which is then checked in integers.
"""

import math

import numpy as np

from robustcheck._measures.arithmetic import Array, Bracket, Lift, Number, norms, precise, rounded
from robustcheck._measures.integers import gram, integers, outward
from robustcheck._measures.sample import Sample, masses, points

_GRID = 2**44  # coarse enough that the few roundings before it cost under half a step
_MAX_PRODUCTS = 600_000  # rows times pairs of columns, in the sharper fourth-moment bound


def centred(sample: Sample, lift: Lift = rounded) -> tuple[Array, Array, Number]:
    """Return `rows, weights, unit`, where `rows * unit` are the points less their mean.

    Rows of no weight are dropped. `rounded` gives floats: rows that reach 1 in size unless all
    are 0, and weights that sum to 1. `precise` gives Python integers, with no rounding at all.
    """
    table, weights = points(sample), sample.weights if lift is rounded else masses(sample)
    if not weights.all():
        table, weights = table[weights > 0], weights[weights > 0]
    if lift is not rounded:
        (whole, exponent), (counts, _) = integers(table), integers(weights)
        counts //= math.gcd(*counts)
        total = counts.sum()
        return whole * total - counts @ whole, counts, lift(2) ** exponent / total
    rows = table / 4  # so that no difference overflows
    # The clip makes a constant column exactly 0, and the second pass undoes the first's rounding.
    rows -= np.clip(weights @ rows, rows.min(axis=0), rows.max(axis=0))
    rows -= weights @ rows
    size = float(np.abs(rows).max())
    return (rows / size, weights, 4 * size) if size else (rows, weights, 0.0)


def normalised(values: Array) -> tuple[Array, Number]:
    """Return `values` over their largest size, each rounded once to a float, and that size."""
    size = np.abs(values).max()
    return rounded(values / (size or 1)), size


def top_direction(rows: Array, weights: Array) -> Array:
    """Return a unit vector v that maximises E<v, x>^2, for rows of moderate size."""
    scaled = rows * np.sqrt(weights)[:, None]
    if len(rows) >= rows.shape[1]:
        return np.linalg.eigh(scaled.T @ scaled)[1][:, -1]
    return units(np.linalg.eigh(scaled @ scaled.T)[1][:, -1] @ scaled)


def units(vectors: Array) -> Array:
    """Return the vectors along the last axis at length 1. Zero vectors stay as they are."""
    lengths = np.asarray(norms(vectors, 2))[..., None]
    scaled: Array = vectors / np.where(lengths > 0, lengths, 1)
    return scaled


def root_mean_square(rows: Array, weights: Array, lift: Lift = rounded) -> Bracket:
    """Bound the largest sqrt(E<v, x>^2) over unit v. Nothing is centred.

    The arrays may hold floats, integers or mpmath numbers, and the weights any total.
    """
    table, size = normalised(rows)
    shares, _ = normalised(weights)
    table, shrink = normalised(table * np.sqrt(shares / math.fsum(shares))[:, None])
    if not shrink:
        return Bracket(0.0, 0.0)
    if len(table) < table.shape[1]:
        table = table.T  # the same singular values, from the smaller product
    if lift is rounded:
        value = float(size) * float(shrink * math.sqrt(np.linalg.eigvalsh(table.T @ table)[-1]))
        return Bracket(value, value)
    lower, upper = _top_eigenvalue(gram(np.rint(table * _GRID)))
    # Each entry is within one step of its true value, and the Frobenius norm bounds the effect.
    slack, step = precise(table.size) ** 0.5, precise(size) * precise(shrink) / _GRID
    return outward((lower**0.5 - slack) * step, (upper**0.5 + slack) * step)


def _top_eigenvalue(matrix: Array) -> tuple[Number, Number]:
    """Bound the largest eigenvalue of a symmetric matrix G of large integers.

    A Rayleigh quotient lies below it. Adding any L L' can only raise it, and L is chosen to make
    the sum nearly a multiple of the identity, where Gershgorin's bound is tight.
    """
    values, vectors = np.linalg.eigh(rounded(matrix))
    top, _ = integers(vectors[:, -1])
    filled = matrix + gram(np.rint(vectors * np.sqrt(values[-1] - values)).T)
    return precise(top @ matrix @ top) / (top @ top), precise(np.abs(filled).sum(axis=1).max())


def sigma(sample: Sample, lift: Lift = rounded) -> Bracket:
    """Bound the square root of the largest eigenvalue of the covariance (divided by n, not n - 1).

    Labels count as a last column. With `lift=precise` the ends are about 1e-10 apart, relatively.

    >>> round(sigma(Sample([[0, 0], [6, 8]])).upper, 9)
    5.0
    """
    rows, weights, unit = centred(sample, lift)
    table, size = normalised(rows)
    spread, scale = root_mean_square(table, weights, lift), lift(size) * unit
    lower, upper = spread.lower * scale, spread.upper * scale
    return Bracket(float(lower), float(upper)) if lift is rounded else outward(lower, upper)


def fourth_moment(rows: Array, weights: Array, lift: Lift = rounded) -> Bracket:
    """Bound the largest E<v, x>^4 over unit v. Nothing is centred.

    Ascent gives the lower end. The upper end is the lesser of the largest E ||x||^2 <v, x>^2 and,
    for up to 600,000 products of two entries of a row, the largest (E<v, x>^2)^2 plus the largest
    variance of <V, x x'> over matrices V of Frobenius norm 1. That is 3 for the standard normal.

    >>> round(fourth_moment(np.array([[3.0, 4.0], [0.0, 0.0]]), np.ones(2)).upper, 6)
    312.5
    """
    table, size = normalised(rows[weights > 0])
    shares, _ = normalised(weights[weights > 0])
    shares = shares / math.fsum(shares)
    if not size:
        return Bracket(0.0, 0.0)
    count, dim = table.shape
    upper = root_mean_square(table * norms(table, 2)[:, None], shares, lift).upper ** 2
    if count * math.comb(dim + 1, 2) <= _MAX_PRODUCTS:
        i, j = np.triu_indices(dim)
        products = Sample(table[:, i] * table[:, j] * np.where(i == j, 1, 2**0.5), weights=shares)
        split = root_mean_square(table, shares, lift).upper ** 4 + sigma(products, lift).upper ** 2
        upper = min(upper, split)
    direction = _heaviest_direction(table, shares)
    if lift is rounded:
        lower = min(float(shares @ (table @ direction) ** 4), upper)
        square = float(size) * float(size)  # a power would raise where this overflows
        return Bracket(lower * square * square, upper * square * square)
    (whole, exponent), (along, _) = integers(table), integers(direction)
    lengths = precise(whole @ along) * precise(2) ** exponent / precise(along @ along) ** 0.5
    # Rounding moved each entry, weight and product by a few parts in 2^53, which moves the
    # moment by as many parts of E||x||^4. That is at most dim^2 times the moment itself.
    slack, scale = precise(dim**2) / _GRID, precise(size) ** 4
    return outward(precise(shares) @ lengths**4 * (1 - slack) * scale, upper * (1 + slack) * scale)


def _heaviest_direction(rows: Array, weights: Array) -> Array:
    """Climb E<v, x>^4, which is convex, so that no step to its gradient can lower it."""
    longest = np.argsort(weights * norms(rows, 2) ** 4)[-8:]
    directions = units(np.vstack([top_direction(rows, weights), rows[longest]]))
    for _ in range(20):
        along = directions @ rows.T
        directions = units((along * along * along * weights) @ rows)
    best: Array = directions[np.argmax((directions @ rows.T) ** 4 @ weights)]
    return best
