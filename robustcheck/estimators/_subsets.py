"""Regression and covariance on the most resilient subset, found by exact search.

Of n rows, k were replaced. Every subset H of n - k rows is scored by the most that deleting k more
can change its fit, and the one with the least score is fitted. The untouched rows form one such
subset, so the winner scores no more than they do, and the two share n - 2k rows: a midpoint.
That gives the bounds of `robustcheck._bounds.propositions` at 2k / n, with the clean sample's own
moments, although the estimator is not told them. It also keeps the fit bounded whenever any
n - 2k clean rows determine one. The price is a search that is exponential in k.

Those bounds speak of the fit to all the clean rows, and a score speaks of the subset's own fit.
What follows closes that gap. Among the clean rows, let R be those that were replaced, U the
untouched ones, D a deletion of k from U and M the rest. Let eps = 2k / n.

Regression. Let z be the residuals of the clean fit, and for a set A let G_A and b_A be the sums of
x x' and of z x over A. Take coordinates with G_M = I. By Hoelder's inequality, R and D together
hold at most the share eta = tau^2 sqrt(eps) of any direction, so G_R + G_D <= c I with
c = eta / (1 - eta). Since b_U = -b_R, the fit to U has on M the excess sum of squares
||b_D + G_D (I + G_D)^-1 b_R||^2. Take a unit v and u = (I + G_D)^-1 G_D v. By Cauchy-Schwarz,

    (v'b_D + u'b_R)^2 <= (v'G_D v + u'G_R u) * (the sum of z^2 over R and D).

With G_R <= c I - G_D, the first factor is at most the largest d + (c - d) d^2 / (1 + d)^2 over the
eigenvalues d of G_D, and so at most c. The second is at most n s^2 sqrt(eps). Their product is
(n - 2k) rho1.

Covariance. Let S_A be the scatter of A about its own mean, and S that of the clean rows. A deletion
of eps leaves S_M >= (1 - g) S, and S >= S_U, so U scores at most g. For the winner H and a midpoint
M, S_M lies between (1 - g) S and S, and between (1 - g) S_H and S_H. Take coordinates with S = n I.
The mean of M is within m of the clean one. If it is t from that of H, then (n - k) (n - 2k) t^2 / k
<= ||S_H - S_M|| <= g n / (1 - g). That gives t <= m / sqrt(1 - g) if sigma^2 eps^(3/2) / 2 <=
(1 - eps)^2 m^2, which holds for eps <= 1/2, as g < 1 requires.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from robustcheck._arguments import InvalidArgument, flag, integer
from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.limits import require_columns, require_thin
from robustcheck._measures.sample import Sample, labels, points
from robustcheck.estimators._location import median, with_headroom

_WORK = 2**24  # a few seconds if nothing can be pruned, and usually a hundred times less
_MAX_COVARIANCE_COLUMNS = 25_000  # the answer alone takes 5 GB


def searchable_outliers(rows: int, dim: int) -> int:
    """Return the most `outliers` that `resilient_regression` and `resilient_covariance` accept.

    It is (rows - dim - 1) // 2, the most that any affine-equivariant fit survives, or fewer if the
    search would be too long.

    >>> [searchable_outliers(rows, 2) for rows in (15, 20, 50, 1000, 2000)]
    [6, 3, 2, 1, 0]
    """
    rows, dim = integer("rows", rows, at_least=1), integer("dim", dim, at_least=1)
    count = 0
    while 2 * (more := count + 1) < rows - dim:
        if math.comb(rows, more) * max(math.comb(rows - more, more), rows) * (dim + 1) ** 2 > _WORK:
            break
        count = more
    return count


def resilient_regression(
    X: ArrayLike, y: ArrayLike, *, outliers: int, intercept: bool = True
) -> tuple[Array, float] | Array:
    """Return (coef, intercept), or coef alone, of least squares on the most resilient subset.

    A subset's score is the largest excess squared loss of its fit on what a deletion leaves. The
    untouched rows score at most rho1, as this module's docstring proves. So the winner's fit loses
    at most rho1 on a deletion of the clean sample, and on all of it at most
    rho2 = 4 tau^2 s^2 eps / (1 - tau^2 sqrt(eps))^2 at eps = 2 outliers / rows.
    `outliers` is limited by `searchable_outliers`.

    >>> coef, offset = resilient_regression([0, 1, 2, 3, 1000], [1, 3, 5, 7, 0], outliers=1)
    >>> coef.round(6), round(offset, 6)
    (array([2.]), 1.0)
    """
    sample = Sample(X, y)
    labels(sample)  # raises if there are none
    count = _searchable(outliers, sample)
    table, unit = with_headroom(points(sample))
    origin = median(table) if flag("intercept", intercept) else np.zeros(sample.dim + 1)
    table = np.column_stack([table - origin, np.ones((sample.rows, int(intercept)))])
    subsets = _choices(sample.rows, sample.rows - count)
    design, target = np.delete(table, sample.dim, axis=1)[subsets], table[subsets, sample.dim]
    bases, solve, scales = _orthonormal(design)
    with np.errstate(over="ignore", invalid="ignore"):  # a fit that overflows is never chosen
        coefs = np.einsum("sij,sj->si", solve, np.einsum("sri,sr->si", bases, target)) / scales
        residuals = target - np.einsum("sri,si->sr", design, coefs)
        sizes = np.nan_to_num(norms(residuals, 2), nan=np.inf, posinf=np.inf)
        pulls = np.nan_to_num(residuals / sizes[:, None], posinf=0, neginf=0)[..., None] * bases

    def score(subset: Array, deleted: Array) -> Array:
        """Return the root of the excess sum of squares, which the whole sum of squares bounds."""
        block = bases[subset[:, None], deleted]
        leverages, axes = np.linalg.eigh(_gram(block))
        force = np.einsum("si,sij->sj", pulls[subset[:, None], deleted].sum(axis=1), axes)
        excess = (force**2 / np.maximum(1 - leverages, 1e-8)).sum(axis=1)
        # Where the deleted rows carry a direction alone, rounding hides what the others say.
        known = (leverages[:, -1] < 1 - 1e-8) & np.isfinite(sizes[subset])
        result: Array = sizes[subset] * np.sqrt(np.where(known, np.minimum(excess, 1), 1))
        return result

    guesses = _likely_worst(pulls, count, signed=True)
    fitted = coefs[_least_worst(score, guesses, _choices(sample.rows - count, count), sizes)]
    if not np.isfinite(fitted).all():
        raise InvalidArgument("The coefficients overflow float64; rescale X or y.")
    coef: Array = fitted[: sample.dim]
    if not intercept:
        return coef
    return coef, float((fitted[-1] + (origin[-1] - origin[:-1] @ coef)) * unit)


def resilient_covariance(X: ArrayLike, *, outliers: int) -> tuple[Array, Array]:
    """Return the (location, covariance) of the most resilient subset.

    A subset's score is the largest share of its scatter, in any direction, that a deletion takes
    away. The untouched rows score at most g, so the relative error of the covariance is at most
    g / (1 - g) and the whitened error of the location at most m (1 + 1 / sqrt(1 - g)), both at
    eps = 2 outliers / rows. For that proof, the scatter is divided by the number of all rows.
    `outliers` is limited by `searchable_outliers`.

    >>> resilient_covariance([-1, -1, 1, 1, 1000], outliers=1)
    (array([0.]), array([[0.8]]))
    """
    sample = Sample(X)
    require_columns(_MAX_COVARIANCE_COLUMNS, sample.dim, of="X")
    count = _searchable(outliers, sample)
    table, unit = with_headroom(sample.X)
    origin = median(table)
    subsets = _choices(sample.rows, sample.rows - count)
    centred = (table - origin)[subsets]
    means = centred.mean(axis=1)
    centred -= means[:, None]
    bases, _, _ = _orthonormal(centred)

    def score(subset: Array, deleted: Array) -> Array:
        block = bases[subset[:, None], deleted]
        shift = block.sum(axis=1, keepdims=True)  # the mean moves too
        lost = _gram(block) + _gram(shift) / (sample.rows - 2 * count)
        # Shares that only rounding tells from 1 count as equal.
        share: Array = np.minimum(np.linalg.eigvalsh(lost)[:, -1], 1 - 1e-13)
        return share

    sizes = np.abs(centred).max(axis=(1, 2))
    guesses = _likely_worst(bases, count, signed=False)
    best = _least_worst(score, guesses, _choices(sample.rows - count, count), sizes)
    if sizes[best] > 2.0**500 / unit:
        raise InvalidArgument("The covariance overflows float64; rescale X or raise outliers.")
    return (origin + means[best]) * unit, _gram(centred[best] * unit) / sample.rows


def _searchable(outliers: int, sample: Sample) -> int:
    require_thin(sample.X.shape, of="X")
    count, most = integer("outliers", outliers), searchable_outliers(sample.rows, sample.dim)
    if count > most:
        raise InvalidArgument(
            f"outliers={count} is too many for an exact search of {sample.rows} rows in "
            f"{sample.dim} columns; pass at most {most}."
        )
    return count


def _choices(total: int, size: int) -> Array:
    """Return every subset of `size` indices, one to a row."""
    return np.array(list(itertools.combinations(range(total), size)), dtype=np.intp)


def _gram(tables: Array) -> Array:
    product: Array = np.swapaxes(tables, -1, -2) @ tables
    return product


def _orthonormal(tables: Array) -> tuple[Array, Array, Array]:
    """Return for each table A a basis Q of its columns, T and scales c with (A / c) T = Q.

    Where A lacks rank, Q has zero columns.
    """
    scales = np.abs(tables).max(axis=1)
    scales[scales == 0] = 1
    left, values, right = np.linalg.svd(tables / scales[:, None], full_matrices=False)
    real = values > 1e-14 * values[:, :1]
    inverse = np.divide(1, values, out=np.zeros_like(values), where=real)
    return left * real[:, None], np.swapaxes(right, 1, 2) * inverse[:, None], scales


def _likely_worst(vectors: Array, count: int, *, signed: bool) -> Iterator[Array]:
    """Guess each subset's worst deletion: the rows most in line with one of its longest vectors."""
    ranks = np.argsort(-np.einsum("sri,sri->sr", vectors, vectors), axis=1)
    for rank in ranks.T[: 1 if count < 2 else 4]:
        along = (vectors @ vectors[np.arange(len(vectors)), rank, :, None])[..., 0]
        yield np.argsort(-along if signed else -np.abs(along), axis=1)[:, :count]


def _least_worst(
    score: Callable[[Array, Array], Array], guesses: Iterable[Array], deletions: Array, sizes: Array
) -> int:
    """Return the subset whose worst deletion scores least; among equals, the one of least size.

    The score of a guessed deletion is a lower bound, which rules out most subsets.
    """
    floors = np.max([score(np.arange(len(sizes)), guess) for guess in guesses], axis=0)
    order = np.lexsort((sizes, floors))
    best, record = order[0], (math.inf, math.inf)
    for subset in order:
        if (floors[subset], sizes[subset]) >= record:
            break
        result = (score(np.full(len(deletions), subset), deletions).max(), sizes[subset])
        if result < record:
            best, record = subset, result
    return int(best)
