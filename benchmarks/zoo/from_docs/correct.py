"""Estimators whose claims are theorems on their whole domain.

Below, n counts the rows, d the columns and k the outliers. Where several answers are equally good,
a symmetry holds for the set of them, which is how the manual reads it for tied answers.
"""

import math
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import robustcheck as rc

from ..common import DUAL, NORMS, lengths, mad
from . import parts
from .declare import add_correct
from .parts import floats, moments, subsets, weights_or_ones

CORRECT = []
correct = partial(add_correct, CORRECT)
ANY_ORDER = rc.Invariant("order", "dtype")
ANY_FORM = rc.Invariant("order", "dtype", "weights", "refit")
ANY_UNITS = rc.Equivariant("shift", "scale")
ANY_BASIS = rc.Equivariant("shift", "scale", "rotation", "affine")
HALF = rc.Breakdown(0.49), rc.ExactFit(0.49)


@correct("mean", *HALF, rc.KappaRobust(lambda n, k: n / (n - 2 * k)), ANY_UNITS, extreme=True)
def lower_middle_value(X):
    """n/2 - k honest values lie on each side of it, and Cantelli's inequality gives kappa."""
    return np.sort(floats(X), axis=0)[(len(X) - 1) // 2]


@correct("mean", *HALF, ANY_FORM, ANY_UNITS, extreme=True)
def upper_middle_value_by_weight(X, sample_weight=None):
    """A quantile depends on the law alone, and this one lies among the clean values."""
    return parts.weighted_median(X, weights_or_ones(X, sample_weight), high=True)


@correct("mean", rc.Breakdown(0.45), rc.Equivariant("shift", "rotation"), max_rows=200, max_dim=32)
def row_with_the_least_total_distance(X):
    """The medoid beats a clean row, so it is within 2(n - k)/(n - 2k) clean diameters of it."""
    return floats(X)[cdist(X, X).sum(axis=1).argmin()]


@correct(
    "mean",
    *HALF,
    rc.KappaRobust(lambda n, k: 6 * (n - k) / (n - 2 * k)),
    max_rows=200,
    max_dim=32,
)
def krum_over_all_but_the_outliers(X, outliers):
    """Its score is at most 2(n - k) variances, over n - 2k honest rows: kappa <= (1 + sqrt 2)^2 r.

    Here r = (n - k)/(n - 2k).
    """
    nearest = np.sort(cdist(X, X, "sqeuclidean"), axis=1)[:, : len(X) - outliers]
    return floats(X)[nearest.sum(axis=1).argmin()]


@correct("mean", *HALF, ANY_UNITS, ANY_ORDER)
def centre_of_the_shortest_half(X):
    """The shortest majority is no longer than the clean range, and holds a clean value."""
    ordered, size = np.sort(floats(X), axis=0), len(X) // 2 + 1
    low, high = ordered[: len(X) - size + 1], ordered[size - 1 :]
    return ((low + high) / 2)[(high - low).argmin(axis=0), np.arange(X.shape[1])]


@correct(
    "mean",
    rc.Resilient(0.25, per_coordinate=True),
    rc.KappaRobust(lambda n, k: k / (n - 2 * k)),
    *HALF,
)
def told_trim_with_tight_constants(X, outliers):
    """It lies between the means of the lowest and the highest n - 2k clean, or honest, values."""
    return parts.trim(X, outliers)


@correct("mean", rc.DimensionFree(0.25, constant=2), max_dim=1)
def scalar_trim_with_the_exact_constant(X, outliers):
    """Deleting a share 2e moves a mean by at most sigma sqrt(2e / (1 - 2e))."""
    return parts.trim(X, outliers)


@correct(
    "mean",
    rc.DimensionFree(0.4, constant=lambda e: ((1 - e) ** -0.5 + 2**0.5) / (1 - 2 * e) ** 0.5),
    rc.Breakdown(0.4),
    max_rows=12,
    max_dim=4,
)
def subset_with_the_least_top_variance(X, outliers):
    """Its variance is at most sigma^2 / (1 - e), and it shares n - 2k rows with the clean ones."""
    groups = floats(X)[subsets(len(X), len(X) - outliers)]
    centres = groups.mean(axis=1)
    return centres[np.linalg.norm(groups - centres[:, None], 2, axis=(1, 2)).argmin()]


@correct(
    "mean",
    rc.TransportRobust(1),
    rc.RobustERM(norms=NORMS, factor=2),
    rc.TrainTestRobust(factor=7, slack=0.01, samples=400),
    ANY_BASIS,
    ANY_FORM,
)
def weighted_average_of_all_rows(X, sample_weight=None):
    """It is linear, and a^2 + r^2 <= (a + r)^2 <= 2(a^2 + r^2).

    In units of the oracle's root loss, the true mean costs sqrt 2, the training moves 1, and
    sampling at most sqrt(10/400) nine times in ten, by Markov. The sum is below sqrt 7.
    """
    return np.average(floats(X), axis=0, weights=sample_weight)


@correct("mean", rc.RobustERM())
def exact_box_optimum_by_one_sort(X, radius):
    """The loss is convex and splits by column, and this is where its slope changes sign."""
    return parts.box_mean(X, radius)


@correct("mean", rc.Breakdown(0.4), ANY_UNITS)
def clips_at_a_hundred_thousand_mads(X):
    """Badly biased, but within 1e5 MADs of the median, and the clean range bounds both."""
    return parts.clipped_mean(floats(X), 1e5 * mad(floats(X)))


@correct("mean", rc.Breakdown(0.3), extreme=True)
def far_beyond_the_upper_quantile(X):
    """Absurdly biased, but a fixed sum of two order statistics that lie among the clean values."""
    ordered, count = np.sort(floats(X), axis=0), 3 * len(X) // 10
    return ordered[-count - 1] + 1e4 * (ordered[-count - 1] - ordered[count])


@correct("mean", rc.Breakdown(0.25), rc.ExactFit(0.25))
def one_row_at_random(X, seed):
    """The row is clean three times in four, and two in three are promised."""
    return np.random.default_rng(seed).choice(floats(X))


@correct("mean", rc.Breakdown(0.2), success=0.9)
def middle_of_five_draws_at_a_fifth(X, seed):
    """Three of five draws are outliers with probability 0.058."""
    return np.median(np.random.default_rng(seed).choice(floats(X), 5), axis=0)


@correct("mean", rc.Breakdown(0.3), rc.ExactFit(0.3))
def shuffled_blocks_with_a_clean_majority(X, outliers, seed):
    """Of 2k + 1 blocks, k + 1 are clean under every shuffle."""
    blocks = np.array_split(np.random.default_rng(seed).permutation(floats(X)), 2 * outliers + 1)
    return np.median([block.mean(axis=0) for block in blocks], axis=0)


@correct("regression", rc.Breakdown(0.3), max_dim=32)
def least_squares_on_the_middle_labels(X, y, outliers):
    """Badly biased, but the kept labels are bounded, and d + 1 of their rows are clean."""
    kept = parts.lowest(np.abs(y - np.median(y)), outliers)
    Z, centre, unit = parts.robust_units(X, outliers)
    level = np.median(y)
    solution = np.linalg.lstsq(np.c_[Z, np.ones(len(Z))][kept], y[kept] - level, rcond=None)[0]
    return solution[:-1] / unit, level + solution[-1] - centre @ (solution[:-1] / unit)


@correct(
    "regression", rc.Minimizes(parts.mean_absolute_residual), ANY_UNITS, max_dim=1, max_rows=40
)
def least_deviations_over_all_pairs(X, y):
    """The problem is a linear programme, so some optimal line passes through two rows."""
    x, y, slopes = floats(X)[:, 0], floats(y), parts.pair_slopes(X, y)
    misses = np.abs((y - y[:, None])[:, None] - slopes[..., None] * (x - x[:, None])[:, None])
    pair = np.unravel_index(np.nanargmin(misses.sum(axis=2)), slopes.shape)
    anchor = min(pair, key=lambda row: abs(x[row]))  # the intercept loses the fewest digits
    return np.array([slopes[pair]]), y[anchor] - slopes[pair] * x[anchor]


@correct(
    "regression",
    rc.Breakdown(0.25),
    rc.ExactFit(0.25),
    ANY_BASIS,
    max_dim=1,
    max_rows=14,
    degenerate=False,
)
def trimmed_squares_over_all_subsets(X, y):
    """The best three quarters fit as well as clean rows do, and hold two distinct clean ones."""
    groups = subsets(len(X), len(X) - len(X) // 4)
    x, y = floats(X)[groups, 0], floats(y)[groups]
    run, rise = (values - values.mean(axis=1, keepdims=True) for values in (x, y))
    slopes = (run * rise).sum(axis=1) / (run**2).sum(axis=1).clip(min=1e-300)
    offsets = y - slopes[:, None] * x
    best = offsets.var(axis=1).argmin()
    return slopes[[best]], offsets[best].mean()


@correct("regression", rc.Breakdown(0.45), ANY_BASIS, ANY_ORDER, max_dim=1, max_rows=200)
def siegel_slope_of_one_column(X, y):
    """Most slopes through a clean row are clean, and most rows are clean."""
    return parts.repeated_median(X, y)


@correct("regression", rc.ExactFit(), ANY_BASIS, ANY_FORM, max_dim=32, degenerate=False)
def weighted_projection_on_the_columns(X, y, sample_weight=None):
    """Least squares depends only on the law of the rows and the span of the columns."""
    return parts.least_squares(X, y, sample_weight)


@correct("regression", rc.RobustERM(norms=NORMS, moves="features"), max_dim=1)
def bisected_slope_against_moved_features(X, y, radius):
    """The loss is convex in the slope, and in one column all the norms agree."""
    return parts.robust_slope(X, y, radius)


@correct("covariance", rc.Breakdown(0.49), ANY_BASIS, max_rows=12, max_dim=2, degenerate=False)
def least_determinant_over_all_subsets(X):
    """Some (n + d + 1) // 2 rows are all clean, and any as many hold d + 1 clean ones."""
    groups = floats(X)[subsets(len(X), (len(X) + X.shape[1] + 1) // 2)]
    Z = groups / parts.robust_units(X, (len(X) - X.shape[1] - 1) // 2)[2]
    sizes = np.linalg.svd(Z - Z.mean(axis=1, keepdims=True), compute_uv=False)
    # Rounding must not make a far subset look flat.
    return moments(groups[np.maximum(sizes, 1e-15 * sizes[:, :1]).prod(axis=1).argmin()])


@correct("covariance", rc.Breakdown(0.3))
def scatter_of_the_central_rows(X, outliers):
    """The kept rows are no further out than a clean one, and d + 1 of them are clean."""
    return moments(X[parts.central_rows(X, outliers)])


@correct("covariance", rc.ExactFit(), ANY_BASIS, ANY_FORM)
def second_moments_of_the_law(X, sample_weight=None):
    """With the total weight as divisor, it depends on the law alone."""
    return moments(X, sample_weight)


@correct("classification", rc.PlainERM(), max_dim=1, max_rows=400)
def threshold_over_every_gap(X, y):
    """It tries both signs and every way to split the values."""
    return parts.stump(X, y)


@correct("classification", rc.RobustERM(norms=NORMS), max_dim=1, max_rows=400)
def threshold_over_every_gap_of_moved_rows(X, y, radius):
    """Given the sign, each row's worst move is known, which leaves a plain threshold problem."""
    return parts.stump(X, y, radius)


@correct("classification", rc.Computes("loss", norms=NORMS))
def margin_against_the_dual_norm(X, y, coef, radius, norm, intercept=0.0, sample_weight=None):
    """By Hölder's inequality, a move lowers a score by at most radius times the dual norm."""
    wrong = y * (X @ coef + intercept) <= radius * np.linalg.norm(coef, DUAL[norm])
    return np.average(wrong, weights=sample_weight)


@correct("mean", rc.Computes("attack", norms=(math.inf,)))
def pushes_every_cell_outwards(X, coef, radius):
    """The loss splits by cell, and a cell at the location may go either way."""
    return X + radius * np.where(coef <= X, 1.0, -1.0)


@correct("mean", rc.Computes("wasserstein", same_size=True))
def cheapest_matching_of_rows(P, Q):
    """Between equally many rows, some optimal plan is a permutation (Birkhoff)."""
    gaps = lengths(floats(P)[:, None] - Q)
    return gaps[linear_sum_assignment(gaps)].mean()
