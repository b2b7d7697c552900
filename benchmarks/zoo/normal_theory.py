"""Estimators that claim consistency or an efficiency at the normal, with the textbooks' values."""

from functools import partial

import numpy as np
from scipy import stats

import robustcheck as rc
from benchmarks.zoo.common import declarers, lengths, mad

correct, faulty = declarers("mean")
correct_line, faulty_line = declarers("regression")
correct_scatter, faulty_scatter = declarers("covariance")
correct_scale, faulty_scale = declarers("scale")
correct_pair, faulty_pair = declarers("correlation")
correct_axes, faulty_axes = declarers("subspace")
CONSISTENT = rc.Consistent()
USUAL = rc.Domain(min_rows=30, max_dim=4, degenerate=False)

median = partial(np.median, axis=0)


def _biweights(residuals, scale, c):
    return (1 - np.minimum(np.abs(residuals) / (c * scale), 1) ** 2) ** 2


def biweight(X, *, c=4.685, consistent_scale=True):
    centre, scale = median(X), np.maximum(mad(X), 1e-300) / (1 if consistent_scale else 1.4826)
    for _ in range(8):
        weights = _biweights(X - centre, scale, c)
        centre = centre + (weights * (X - centre)).sum(axis=0) / weights.sum(axis=0)
    return centre


def biweight_line(X, y, *, c=4.685, penalty=0.0):
    design, weights = np.column_stack([X - median(X), np.ones(len(X))]), np.ones(len(X))
    for _ in range(8):
        root = np.sqrt(weights)
        solution = np.linalg.lstsq(design * root[:, None], y * root, rcond=None)[0]
        residuals = y - design @ solution
        weights = _biweights(residuals, max(1.4826 * np.median(np.abs(residuals)), 1e-300), c)
    coef = solution[:-1] / (1 + penalty)
    return coef, solution[-1] - median(X) @ coef


def reweighted(X, *, corrected=True, cut=0.975, diagonal=False):
    """The moments of the rows within a quantile of their distance from a first fit."""
    dim, limit = X.shape[1], stats.chi2.ppf(cut, X.shape[1])
    centred = X - X.mean(axis=0)
    white = np.linalg.svd(centred, full_matrices=False)[0] * len(X) ** 0.5
    kept = X[(white**2).sum(axis=1) <= limit]
    scatter = np.cov(kept.T).reshape(dim, dim)
    scatter *= cut / stats.chi2.cdf(limit, dim + 2) if corrected else 1
    return kept.mean(axis=0), np.diag(np.diag(scatter)) if diagonal else scatter


def trims_one_side(X):
    return np.sort(X, axis=0)[: len(X) - len(X) // 50].mean(axis=0)


def half_of_the_rows(X):
    return X[::2].mean(axis=0)


def mean_deviation(X):
    return (np.pi / 2) ** 0.5 * np.abs(X - X.mean(axis=0)).mean(axis=0)


def quadrant(X, *, corrected=True):
    signs = np.sign(X - median(X))
    products = signs.T @ signs / len(X)
    return np.sin(np.pi / 2 * products) if corrected else products


def spherical_axes(X, components, *, centred=True, standardised=False):
    rows = (X - centred * median(X)) / (mad(X) + 1e-300 if standardised else 1)
    return np.linalg.svd(rows / (lengths(rows)[:, None] + 1e-300), False)[2][:components].T


CORRECT = (
    correct("normal_median", median, CONSISTENT, rc.Efficient(0.64)),
    correct("normal_biweight", biweight, CONSISTENT, rc.Efficient(0.95), domain=USUAL),
    correct_line(
        "normal_biweight_line", biweight_line, CONSISTENT, rc.Efficient(0.95), domain=USUAL
    ),
    correct_scatter("normal_reweighted", reweighted, CONSISTENT, domain=USUAL),
    correct_scale("normal_mad", mad, CONSISTENT, rc.Efficient(0.37)),
    correct_scale("normal_raw_iqr", stats.iqr, rc.Efficient(0.37)),
    correct_scale("normal_mean_deviation", mean_deviation, CONSISTENT, rc.Efficient(0.876)),
    correct_pair("normal_quadrant", quadrant, CONSISTENT),
    correct_axes("normal_spherical", spherical_axes, CONSISTENT, domain=USUAL),
)
FAULTY = (
    faulty_scale("normal_raw_mad", "it has no constant", stats.median_abs_deviation, CONSISTENT),
    faulty_scale("normal_mad_at_52", "its efficiency is 37%", mad, rc.Efficient(0.52)),
    faulty_pair(
        "normal_raw_quadrant", "it has no sine", partial(quadrant, corrected=False), CONSISTENT
    ),
    faulty_axes(
        "normal_uncentred_axes",
        "it does not centre",
        partial(spherical_axes, centred=False),
        CONSISTENT,
        domain=USUAL,
    ),
    faulty_axes(
        "normal_standardised_axes",
        "its axes are those of the standardised columns",
        partial(spherical_axes, standardised=True),
        CONSISTENT,
        domain=USUAL,
    ),
    faulty("normal_one_sided_trim", "it trims the top alone", trims_one_side, CONSISTENT),
    faulty("normal_shrunk_median", "it shrinks by 1%", lambda X: 0.99 * median(X), CONSISTENT),
    faulty_line(
        "normal_penalised_line",
        "its slopes shrink by 5%",
        partial(biweight_line, penalty=0.05),
        CONSISTENT,
        domain=USUAL,
    ),
    faulty_scatter(
        "normal_uncorrected",
        "the variance of the rows that survive the cut is not scaled back",
        partial(reweighted, corrected=False),
        CONSISTENT,
        domain=USUAL,
    ),
    faulty_scatter(
        "normal_diagonal",
        "it drops the correlations",
        partial(reweighted, diagonal=True),
        CONSISTENT,
        domain=USUAL,
    ),
    faulty("normal_median_at_79", "its efficiency is 64%", median, rc.Efficient(0.79)),
    faulty("normal_half_mean", "it skips every other row", half_of_the_rows, rc.Efficient(0.95)),
    faulty(
        "normal_biweight_344",
        "3.44 gives 85%",
        partial(biweight, c=3.44),
        rc.Efficient(0.95),
        domain=USUAL,
    ),
    faulty(
        "normal_biweight_raw_mad",
        "its scale has no constant",
        partial(biweight, consistent_scale=False),
        rc.Efficient(0.95),
        domain=USUAL,
    ),
    faulty_line(
        "normal_biweight_line_344",
        "3.44 gives 85%",
        partial(biweight_line, c=3.44),
        rc.Efficient(0.95),
        domain=USUAL,
    ),
)
