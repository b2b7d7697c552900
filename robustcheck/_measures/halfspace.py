"""The halfspace distance: total variation, tested on halfspaces only."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from robustcheck._arguments import integer, number
from robustcheck._measures.arithmetic import Array, Bracket, rounded
from robustcheck._measures.integers import integers
from robustcheck._measures.limits import require_at_most, require_thin
from robustcheck._measures.sample import Sample
from robustcheck._measures.variation import difference

_MAX_PLANAR = 1000
_MAX_HYPERPLANES = 3500
_MAX_SOLID = 28
_MAX_TERMS = 2 * 10**8


def halfspace_distance(p: Sample, q: Sample) -> Bracket:
    """Bound the largest |p(A) - q(A)| over halfspaces A. Labels count as a last column.

    The ends are equal in one column, where this is the Kolmogorov-Smirnov distance. They are also
    equal if the laws differ on at most 1,000 points in two columns, 28 in three, or 14 in any
    number. Beyond that, the lower end is the best halfspace that a search finds, and the upper end
    is the total variation.

    >>> halfspace_distance(Sample([0, 2, 4, 6]), Sample([1, 3, 5, 7]))
    Bracket(lower=0.25, upper=0.25)

    References
    ----------
    Zhu, Jiao and Steinhardt (2019), "Generalized resilience and robust statistics".
    """
    table, signed, total = difference(p, q)
    count, dim = table.shape
    if not count:
        return Bracket(0.0, 0.0)
    if dim == 1:
        lower = upper = np.abs(np.cumsum(signed)).max()
    elif dim == 2 and count <= _MAX_PLANAR:
        lower = upper = _planar(integers(table)[0], signed)
    elif count <= _MAX_SOLID and math.comb(count, min(dim, count // 2)) <= _MAX_HYPERPLANES:
        lower = upper = _solid(integers(table)[0], signed)
    else:
        require_thin(table.shape, of="the points at which p and q differ")
        lower, upper = _search(table, signed, total), signed[signed > 0].sum()
    return Bracket(int(lower) / total, int(upper) / total)


def halfspace_rate(rows: int, dim: int, *, failure: float) -> float:
    """Bound the halfspace distance from any law to `rows` draws from it, but for chance `failure`.

    In one column this is sqrt(ln(2 / failure) / 2n), by Massart's form of the Dvoretzky-Kiefer-
    Wolfowitz inequality. Otherwise it is sqrt(2 ln(H) / n) + sqrt(ln(1 / failure) / 2n), where
    H = 2 sum_{i <= dim} binom(2n - 1, i) counts the ways in which halfspaces can split 2n points.

    >>> round(halfspace_rate(2000, 2, failure=1e-6), 2)
    0.19
    """
    from scipy.special import gammaln, logsumexp

    n, d = integer("rows", rows, at_least=1), integer("dim", dim, at_least=1)
    surprise = -math.log(number("failure", failure, above=0, below=1))
    if d == 1:
        return min(1.0, math.sqrt((math.log(2) + surprise) / (2 * n)))
    if d >= n:
        return 1.0
    require_at_most(_MAX_TERMS, d, "dim", of="a sum of that many terms", advice="pass a lower dim")
    # The logarithms of the binomials, from the ratio of each to the one before.
    i = np.arange(d + 1)
    falling = np.concatenate([[0], np.cumsum(np.log(2.0 * n - i[1:]))])
    patterns = math.log(2) + logsumexp(falling - gammaln(i + 1))
    return min(1.0, math.sqrt(2 * patterns / n) + math.sqrt(surprise / (2 * n)))


def _planar(table: Array, signed: Array) -> int:
    """Turn a line about each point, and weigh what lies above it between every two slopes."""
    # Distinct slopes differ by at least 1 / width^2, so this many bits tell them apart.
    bits = 2 * int(table[:, 0].max() - table[:, 0].min()).bit_length()
    best = 0
    for pivot in table:
        run, rise = (table - pivot).T
        right, sloped = run > 0, run != 0
        start = signed[right | (~sloped & (rise > 0))].sum()
        slopes = (rise[sloped] << bits) // run[sloped]
        order = np.argsort(slopes, kind="stable")
        above = start + np.cumsum(np.where(right, -signed, signed)[sloped][order])
        between = np.ones(len(order), dtype=bool)
        between[:-1] = np.diff(slopes[order]) != 0
        best = max(best, abs(start), np.abs(above[between]).max(initial=0))
    return best


def _solid(table: Array, signed: Array) -> int:
    """Return the heaviest halfspace in any dimension, from the hyperplanes that points span.

    A halfspace can be moved until its boundary is such a hyperplane. Tilting it slightly then
    takes in any halfspace of the points that lie on it.
    """
    lifted = np.column_stack([table, np.ones(len(table), dtype=object)])

    @functools.cache
    def heaviest(members: tuple[int, ...]) -> int:
        index = np.array(members)
        vectors, weights = _spanning_columns(lifted[index]), signed[index]
        if len(index) == vectors.shape[1]:  # independent points can be split in every way
            return int(weights[weights > 0].sum())
        best = 0
        for heights in _hyperplanes(vectors, 0, 1):
            side = max(weights[heights > 0].sum(), weights[heights < 0].sum())
            on = heights == 0
            if side + weights[on & (weights > 0)].sum() > best:
                best = max(best, side + heaviest(tuple(index[on])))
        return best

    return heaviest(tuple(range(len(table))))


def _eliminate(vectors: Array, row: int, divisor: int) -> tuple[Array, int, int]:
    """Take the vectors modulo one of them, by a step of Bareiss's method. Also return the pivot."""
    column = int(np.flatnonzero(vectors[row])[0])
    pivot = vectors[row, column]
    return (vectors * pivot - np.outer(vectors[:, column], vectors[row])) // divisor, column, pivot


def _spanning_columns(vectors: Array) -> Array:
    """Return as many of the columns as are independent."""
    rest, pivot, columns = vectors, 1, []
    for row in range(len(vectors)):
        if rest[row].any():
            rest, column, pivot = _eliminate(rest, row, pivot)
            columns.append(column)
    return vectors[:, columns]


def _hyperplanes(vectors: Array, first: int, divisor: int) -> Iterator[Array]:
    """Yield every vector's height over each hyperplane spanned by those from `first` on."""
    if vectors.shape[1] == 1:
        yield vectors[:, 0]
        return
    for row in range(first, len(vectors) - vectors.shape[1] + 2):
        if vectors[row].any():
            rest, column, pivot = _eliminate(vectors, row, divisor)
            yield from _hyperplanes(np.delete(rest, column, axis=1), row + 1, pivot)


def _search(table: Array, signed: Array, total: int) -> int:
    """Return the weight of a heavy halfspace: the best of several starts, then a random climb."""
    rows = np.ldexp(table, -np.frexp(np.abs(table).max(axis=0))[1])
    rows -= np.median(rows, axis=0)
    # A far outlier must not decide the starts, or the size of the steps.
    sizes = np.quantile(np.abs(rows), 0.75, axis=0)
    sizes = np.where(sizes > 2.0**-1000, sizes, 1)
    tame, shares = np.clip(rows / sizes, -8, 8), rounded(signed / total)
    design = np.column_stack([tame, np.ones(len(rows))])
    fitted = np.linalg.lstsq(design, np.sign(shares), rcond=None)[0][:-1]
    random, dim = np.random.default_rng(0), rows.shape[1]
    starts = [fitted, shares @ tame, *np.eye(min(dim, 16), dim), *random.normal(size=(16, dim))]
    weights = [_best_cut(rows, signed, start / sizes) for start in starts]
    best, direction = max(weights), starts[int(np.argmax(weights))]
    for step in np.geomspace(0.5, 0.01, min(200, 2_000_000 // len(rows))):
        trial = direction + step * np.abs(direction).max() * random.normal(size=dim) / dim**0.5
        if (weight := _best_cut(rows, signed, trial / sizes)) >= best:
            best, direction = weight, trial
    return best


def _best_cut(rows: Array, signed: Array, direction: Array) -> int:
    """Return the heaviest cut across `direction`, among those that rounding cannot have made up."""
    direction = direction / (np.abs(direction).max() or 1)
    heights = rows @ direction
    doubt = np.abs(rows) @ np.abs(direction) * (len(direction) + 4) * 2.0**-52 + 2.0**-1050
    order = heights.argsort()
    below = np.maximum.accumulate((heights + doubt)[order])
    above = np.minimum.accumulate((heights - doubt)[order][::-1])[::-1]
    return int(np.abs(np.cumsum(signed[order])[:-1][below[:-1] < above[1:]]).max(initial=0))
