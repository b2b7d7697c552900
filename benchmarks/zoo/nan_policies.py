"""Estimators that say what a NaN does to them."""

from functools import partial

import numpy as np
from scipy import stats

import robustcheck as rc
from benchmarks.zoo.common import declarers

correct, faulty = declarers("mean")
correct_line, faulty_line = declarers("regression")
correct_scatter, faulty_scatter = declarers("covariance")
correct_scale, faulty_scale = declarers("scale")
correct_pair, faulty_pair = declarers("correlation")
correct_scores, faulty_scores = declarers("scores")
OMIT, PROPAGATE, RAISE = map(rc.Missing, ("omit", "propagate", "raise"))


def trims_nan(X):
    cut = len(X) // 5
    return np.sort(X, axis=0)[cut : len(X) - cut].mean(axis=0)


def propagating_trim(X):
    return np.where(np.isnan(X).any(axis=0), np.nan, trims_nan(X))


def omitting_trim(X, *, counts_nan=False):
    present = np.sort(X[~np.isnan(X).any(axis=1)], axis=0)
    cut = min(len(X if counts_nan else present) // 5, (len(present) - 1) // 2)
    return present[cut : len(present) - cut].mean(axis=0)


def bootstrap_median(X):
    """It draws before it omits, so rows of NaN change its draws but hardly their law."""
    drawn = X[np.random.randint(len(X), size=50 * len(X))]
    return np.median(drawn[~np.isnan(drawn).any(axis=1)][: (~np.isnan(X[:, 0])).sum()], axis=0)


def checked_median(X, *, columns=None, error=ValueError):
    if np.isnan(X[:, :columns]).any():
        raise error("X has a NaN")
    return np.nanmedian(X, axis=0)


def checked_line(X, y, *, labels_too=True):
    if np.isnan(X).any() or (labels_too and np.isnan(y).any()):
        raise ValueError("the data has a NaN")
    design = np.column_stack([X - X.mean(axis=0), np.ones(len(X))])
    *coef, level = np.linalg.lstsq(design, np.nan_to_num(y), rcond=None)[0]
    return coef, level - X.mean(axis=0) @ coef


def omitting_moments(X, *, counts_nan=False):
    present = X[~np.isnan(X).any(axis=1)]
    centred = present - present.mean(axis=0)
    return present.mean(axis=0), centred.T @ centred / len(X if counts_nan else present)


def distances(X, *, dropped=False, centre=np.nanmedian):
    X = X[~np.isnan(X).any(axis=1)] if dropped else X
    return np.abs(X - centre(X, axis=0)).max(axis=1)


def ranks_nan(x, y):
    return np.corrcoef(*(np.searchsorted(np.sort(each), each) for each in (x, y)))[0, 1]


CORRECT = (
    correct("nan_median", partial(np.nanmedian, axis=0), OMIT),
    correct("nan_omitting_trim", omitting_trim, OMIT),
    correct("nan_bootstrap_median", bootstrap_median, OMIT, domain=rc.Domain(max_rows=200)),
    correct("nan_propagating_trim", propagating_trim, PROPAGATE),
    correct("nan_checked_median", checked_median, RAISE),
    correct_line("nan_checked_line", checked_line, RAISE),
    correct_scatter("nan_omitting_moments", omitting_moments, OMIT),
    correct_scale("nan_omitting_iqr", partial(stats.iqr, nan_policy="omit"), OMIT),
    correct_pair("nan_propagating_spearman", stats.spearmanr, PROPAGATE),
    correct_scores("nan_scored_as_nan", distances, OMIT, PROPAGATE),
    correct_scores("nan_not_scored", partial(distances, dropped=True), OMIT),
)
FAULTY = (
    faulty_pair("nan_ranked_last", "NaN gets a rank", ranks_nan, PROPAGATE),
    faulty_scores("nan_in_centre", "it propagates", partial(distances, centre=np.median), OMIT),
    faulty("nan_trimmed_away", "NaN sorts last, and is trimmed", trims_nan, PROPAGATE),
    faulty("nan_counted_in_trim", "NaN counts", partial(omitting_trim, counts_nan=True), OMIT),
    faulty("nan_as_zero", "NaN becomes 0", lambda X: np.median(np.nan_to_num(X), axis=0), OMIT),
    faulty("nan_not_omitted", "it propagates", partial(np.median, axis=0), OMIT),
    faulty("nan_first_column", "it checks one column", partial(checked_median, columns=1), RAISE),
    faulty("nan_asserted", "no ValueError", partial(checked_median, error=AssertionError), RAISE),
    faulty_line("nan_label", "y is not checked", partial(checked_line, labels_too=False), RAISE),
    faulty_scatter(
        "nan_in_divisor", "NaN counts", partial(omitting_moments, counts_nan=True), OMIT
    ),
)
