"""Means that break a bound on their error."""

from functools import partial

import numpy as np

import robustcheck as rc

from ..common import lengths, mad
from . import witnesses as w
from .declare import add_faulty
from .parts import clipped_mean, floats, lowest, moments, trim, weiszfeld
from .witnesses import mean_runs, normal, skewed, two_values

FAULTY = []
faulty = partial(add_faulty, FAULTY, "mean")


@faulty(rc.Breakdown(0.29), mean_runs(normal(100, 1), range(29), 1))
def trim_count_from_a_float_product(X):
    """0.29 * 100 is just below 29, so at 100, 200, 400 and 800 rows it trims one too few."""
    return trim(X, int(0.29 * len(X)))


@faulty(rc.Breakdown(0.2), mean_runs(normal(40, 2), range(0, 40, 10), 1))
def block_means_one_block_short(X, outliers):
    """With 2k blocks, outliers in k different blocks reach one of the two middle means."""
    blocks = np.array_split(X, max(2 * outliers, 1))
    return np.median([block.mean(axis=0) for block in blocks], axis=0)


@faulty(rc.Breakdown(0.4), mean_runs(normal(1000, 1), range(400), 1))
def remedian_of_long_tables(X):
    """Above 600 rows it takes a median of four medians, and a quarter of the rows own two."""
    chunks = np.array_split(X, 4 if len(X) > 600 else 1)
    return np.median([np.median(chunk, axis=0) for chunk in chunks], axis=0)


@faulty(rc.Breakdown(0.3), mean_runs(normal(30, 70), range(3), np.eye(70)[-1]))
def column_tiles_forget_the_remainder(X):
    """Columns after the last whole tile of 48 keep the plain mean that they started from."""
    location, tile = X.mean(axis=0), min(48, X.shape[1])
    for start in range(0, X.shape[1] - tile + 1, tile):
        location[start : start + tile] = np.median(X[:, start : start + tile], axis=0)
    return location


@faulty(rc.Breakdown(0.33), mean_runs(normal(100, 1), range(33), 1), max_rows=150, max_dim=8)
def walsh_averages_claim_a_third(X):
    """Hodges and Lehmann's estimator withstands 1 - 1/sqrt(2) of the rows, which is 29%."""
    first, second = np.triu_indices(len(X))
    return np.median((floats(X)[first] + X[second]) / 2, axis=0)


@faulty(rc.Breakdown(0.2), mean_runs(normal(20, 1), range(2), np.array([[1], [0.05]])))
def drops_rows_far_from_the_average(X, outliers):
    """A very far outlier drags the average to a nearer one, which then looks central."""
    return X[lowest(lengths(X - X.mean(axis=0)), outliers)].mean(axis=0)


def _gaps_on_the_top_axis(X):
    along = X @ np.linalg.eigh(moments(X)[1])[1][:, -1]
    return np.abs(along - np.median(along))


@faulty(
    rc.Breakdown(0.2),
    mean_runs(normal(40, 2), range(3), np.array([[1, 0], [-1, 0], [0, 0.5]])),
    max_dim=32,
)
def filters_one_principal_axis(X, outliers):
    """Outliers at both ends of one axis hide a group that lies square to it."""
    return X[lowest(_gaps_on_the_top_axis(X), outliers)].mean(axis=0)


@faulty(rc.Breakdown(0.25), mean_runs(normal(40, 2), range(4), 1))
def clips_at_a_blend_of_two_scales(X):
    """The geometric mean of the MAD and the deviation grows as the root of the distance."""
    return clipped_mean(X, 2 * np.sqrt(mad(X) * X.std(axis=0)))


@faulty(rc.Breakdown(0.25), mean_runs(normal(40, 2), range(10), 1))
def clip_scale_leaks_the_range(X):
    """The range enters the scale to the power 0.4, so the fit diverges, if slowly."""
    return clipped_mean(X, mad(X) ** 0.6 * np.ptp(floats(X), axis=0) ** 0.4)


@faulty(rc.Breakdown(0.1), mean_runs(w.replaced(normal(40, 1), range(16, 40), 0), range(4), 1))
def zero_mad_falls_back_to_deviation(X):
    """Where over half of a column ties, its scale is one that the outliers control."""
    return clipped_mean(X, 2 * np.where(mad(X) > 0, mad(X), X.std(axis=0)))


@faulty(rc.Breakdown(0.25), mean_runs(normal(24, 1), range(6), 1))
def trimean_of_interpolated_quartiles(X):
    """When four divides the row count, a quartile is interpolated towards the first outlier."""
    return np.array([0.25, 0.5, 0.25]) @ np.percentile(X, [25, 50, 75], axis=0)


@faulty(rc.Breakdown(0.4), mean_runs(normal(50, 3), range(20), 1), max_dim=32)
def thirty_weiszfeld_steps_from_the_average(X):
    """Each step removes only a fixed share of the starting error, which has no bound."""
    return weiszfeld(X, X.mean(axis=0), 30)


@faulty(rc.Breakdown(0.3), w.often(mean_runs(normal(50, 1), range(15), 1), 0.95), success=0.95)
def middle_of_five_random_rows(X, seed):
    """Three of the five are outliers 16% of the time, not 5%."""
    return np.median(np.random.default_rng(seed).choice(X, 5), axis=0)


_PER_COLUMN = rc.Resilient(0.2, per_coordinate=True)


@faulty(_PER_COLUMN, w.resilient(two_values(38, 2), range(4), 9))
def winsorises_instead_of_trimming(X, outliers):
    """The outliers become copies of the largest clean value, which trimming would count once."""
    ordered = np.sort(X, axis=0)
    return np.clip(X, ordered[outliers], ordered[-outliers - 1]).mean(axis=0)


@faulty(_PER_COLUMN, w.resilient(two_values(75, 25), range(90, 100), -9))
def trims_half_as_much_again(X, outliers):
    """The safety margin costs a bias that no deletion of twice the outliers explains."""
    return trim(X, outliers + outliers // 2)


@faulty(_PER_COLUMN, w.resilient(w.replaced(skewed(60, 1), range(25), 0), range(58, 60), 99))
def merges_repeated_rows_then_trims(X, outliers):
    """Honest rows that tie lose their weight too."""
    return trim(np.unique(X, axis=0), outliers)


@faulty(
    rc.DimensionFree(0.3, constant=4),
    w.dimension_free(4, np.sign(normal(1200, 128)), range(360), 1),
)
def averages_inside_a_ball(X, outliers):
    """Outliers just inside the shell of the clean rows move it by e sqrt(dim)."""
    return X[lowest(lengths(X - trim(X, outliers)), outliers)].mean(axis=0)


@faulty(
    rc.DimensionFree(0.1, constant=10),
    w.dimension_free(10, normal(100, 6), range(5), np.eye(6)[:5] * np.logspace(8, 4, 5)[:, None]),
    max_dim=32,
)
def filter_stops_after_three_rounds(X, outliers):
    """Each round removes the furthest group, so four groups at different distances outlast it."""
    for _ in range(3):
        gaps = _gaps_on_the_top_axis(X)
        X = X[lowest(gaps, min(outliers, np.sum(gaps > gaps.max() / 2)))]
    return X.mean(axis=0)


@faulty(
    rc.DimensionFree(0.25, constant=1.7),
    w.dimension_free(1.7, two_values(100, 100), range(50), 9),
    max_dim=1,
)
def scalar_trim_with_a_hopeful_constant(X, outliers):
    """The constant is sqrt(2 / (1 - 2e)), which is 2 at a quarter."""
    return trim(X, outliers)


def _hopeful(rows, outliers):
    return outliers / (rows - outliers)


@faulty(
    rc.KappaRobust(_hopeful, fraction=0.2),
    w.kappa_robust(_hopeful, two_values(10, 30), np.full((10, 1), 9.0)),
)
def kappa_with_the_wrong_denominator(X, outliers):
    """The trimmed mean's kappa is f / (n - 2f), and f / (n - f) is up to a quarter less."""
    return trim(X, outliers)


def _generous(rows, outliers):
    return 12 * ((rows - outliers) / (rows - 2 * outliers)) ** 2


@faulty(
    rc.KappaRobust(_generous, fraction=0.3),
    w.kappa_robust(_generous, 2e-4 * normal(14, 1), np.ones((6, 1))),
)
def centred_clipping_with_a_floor(X):
    """The radius never falls below 0.01, which is wide once the gradients are small."""
    centre = np.median(X, axis=0)
    gaps = lengths(X - centre)
    reach = max(np.median(gaps), 0.01)
    return centre + (reach / np.maximum(gaps, reach)) @ (X - centre) / len(X)


@faulty(
    rc.KappaRobust(_generous, fraction=0.3),
    w.kappa_robust(_generous, 500 + normal(14, 1), np.full((6, 1), -450.0)),
)
def eliminates_the_longest_gradients(X, outliers):
    """Length is measured from the origin, so a reversed gradient of the usual length stays."""
    return X[lowest(lengths(floats(X)), outliers)].mean(axis=0)


@faulty(rc.TransportRobust(0.85), w.transported(0.85, normal(30, 2), np.full((30, 2), 0.1)))
def average_claims_to_damp_moves(X):
    """Moves that all point one way do not cancel: the factor is 1."""
    return X.mean(axis=0)


@faulty(rc.TransportRobust(1.5), w.transported(1.5, two_values(98, 2), np.full((100, 1), -1e-3)))
def clips_at_four_deviations(X):
    """On heavy tails the clipping is a bias, which does not shrink with the moves."""
    return clipped_mean(X, 4 * X.std(axis=0))


def _cells_in_one_column(fit):
    X = normal(100, 4)
    corrupted = w.replaced(X, (slice(24), 0), 1e3)
    return np.linalg.norm(fit(corrupted) - X.mean(axis=0)), 8 * w.spread(X) * np.sqrt(0.24)


@faulty(rc.TransportRobust(8, cost="l0"), _cells_in_one_column)
def expects_bad_cells_to_spread_evenly(X):
    """It trims each column's even share of the budget, but one column can take all of it."""
    return trim(X, int(np.ceil(0.25 * len(X) / X.shape[1])))


def _on_a_point(fit):
    X = w.replaced(np.ones((20, 1)), range(6), 5)
    return np.abs(fit(X) - 1).max(), w.ROUNDING


@faulty(rc.ExactFit(0.3), _on_a_point)
def clips_at_the_quartile_range(X):
    """Over a quarter of the rows on one side open the range, though the others agree."""
    return clipped_mean(X, np.ptp(np.percentile(X, [25, 75], axis=0), axis=0))
