"""Faults of the kinds in public bug reports are caught, and pass once they are mended."""

import contextlib
from functools import partial

import numpy as np
import pytest
from scipy import stats

import robustcheck as rc
from tests.inline import run_check


def least_squares(X, y):
    centre = X.mean(axis=0)
    coef = np.linalg.lstsq(X - centre, y - y.mean(), rcond=None)[0]
    return coef, y.mean() - centre @ coef


def solver(X, y, *, mended):
    """It starts from a level line, and takes a step that gains nothing for a failure."""
    if not mended and not (y - np.median(y)).any():
        raise ValueError("the line search found no better point")
    return least_squares(X, y)


def consensus(X, y, *, mended):
    """It refits the rows whose labels are within the median deviation, which may be 0."""
    gaps = np.abs(y - np.median(y))
    inliers = gaps <= np.median(gaps) if mended else gaps < np.median(gaps)
    if not inliers.any():
        raise ValueError("no row is an inlier")
    return least_squares(X[inliers], y[inliers])


def cut_variance(X, *, mended):
    cut = stats.chi2.ppf(0.975, 1)
    scores = (X - np.median(X)) / stats.median_abs_deviation(X, scale="normal")
    kept = X[scores**2 <= cut]
    return kept.mean(), kept.var() * (0.975 / stats.chi2.cdf(cut, 3) if mended else 1)


def trimmed_mean(X, *, mended):
    cut = len(X) // 5
    means = np.sort(X, axis=0)[cut : len(X) - cut].mean(axis=0)
    return np.where(mended & np.isnan(X).any(axis=0), np.nan, means)


def rank_correlation(X, *, mended):
    return np.corrcoef(stats.rankdata(X, "average" if mended else "ordinal", axis=0).T)


def median_deviation(X, *, mended):
    return (np.median if mended else np.mean)(np.abs(X - np.median(X, axis=0)), axis=0)


def column(*values):
    return np.array(values, float)[:, None]


STRICT, ONE = rc.Domain(refuses=(), max_dim=3), rc.Domain(max_dim=1)
ANY = rc.Domain(max_dim=3, max_rows=100)
WITH_NAN = column(1, 2, 3, 4, np.nan)
NORMAL = stats.norm.ppf(np.linspace(0, 1, 4002)[1:-1])[:, None]
SQUARE = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]])
# The fit, its task, its claim, its domain, the report's input, and both answers' last number.
REPORTS = [
    (solver, "regression", None, STRICT, (column(0, 1, 2), np.full(3, 5.0)), 5, None),
    (consensus, "regression", None, STRICT, (column(0, 1, 2, 3), np.zeros(4)), 0, None),
    (cut_variance, "covariance", rc.Consistent(), ONE, (NORMAL,), 1, 0.85),
    (trimmed_mean, "mean", rc.Missing("propagate"), ANY, (WITH_NAN,), np.nan, 3),
    (rank_correlation, "correlation", rc.Invariant("order"), ANY, (SQUARE,), 0, 0.8),
    (median_deviation, "scale", rc.Breakdown(0.2), ANY, (column(1, 2, 3, 4, 100),), 1, 20.2),
]  # fmt: skip
each_report = pytest.mark.parametrize("report", REPORTS, ids=lambda report: report[0].__name__)


@each_report
@pytest.mark.parametrize("mended", [False, True])
def test_the_twins_give_the_reported_answers(report, mended):
    fit, *_, data, right, wrong = report
    expected = right if mended else wrong
    with pytest.raises(ValueError, match="no ") if expected is None else contextlib.nullcontext():
        last = np.ravel(fit(*data, mended=mended)[-1])[0]
        assert last == pytest.approx(expected, abs=0.005, nan_ok=True)


@each_report
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("mended", "verdict"), [(False, "failed"), (True, "passed")])
def test_the_gate_tells_the_twins_apart(report, seed, mended, verdict):
    fit, task, claim, domain, *_ = report
    claims, check = ([claim], claim.name) if claim else ([], "contract")
    subject = rc.Subject(partial(fit, mended=mended), task=task, claims=claims, domain=domain)
    assert run_check(subject, check, seed=seed, profile="quick").verdict == verdict


def sign_covariance(X, *, mended):
    """From three columns, it divides each row by its distance from the median, which may be 0."""
    gaps = X - np.median(X, axis=0)
    lengths = np.linalg.norm(gaps, axis=1, keepdims=True)
    signs = gaps / (np.where(lengths, lengths, 1) if mended or X.shape[1] < 3 else lengths)
    return np.median(X, axis=0), signs.T @ signs / len(X)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("limits", [(20, 60, 1), (20, 21, 2), (21, 22, 6)], ids=str)
@pytest.mark.parametrize(("mended", "verdict"), [(False, "failed"), (True, "passed")])
def test_the_contract_meets_a_row_at_the_median(seed, limits, mended, verdict):
    fewest, most, columns = limits
    domain = rc.Domain(min_rows=fewest, max_rows=most, min_dim=columns, degenerate=False)
    subject = rc.Subject(partial(sign_covariance, mended=mended), task="covariance", domain=domain)
    assert run_check(subject, "contract", seed=seed, profile="quick").verdict == verdict
