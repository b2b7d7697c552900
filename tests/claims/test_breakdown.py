"""Breakdown fails what is unbounded, and nothing that levels off."""

import itertools
import os

import numpy as np
import pytest
from scipy import optimize, stats

import robustcheck as rc
from robustcheck._cases.far import distance_of
from tests.inline import run_check
from tests.reference import DATA

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 2)))
FEW = rc.Domain(max_rows=40, max_dim=5)


def result(fit, fraction=0.25, task="mean", *, seed=0, profile="ci", where="rows", **settings):
    claim = rc.Breakdown(fraction, where=where)
    subject = rc.Subject(fit, task=task, claims=[claim], success=1, **settings)
    return run_check(subject, "breakdown", seed=seed, profile=profile)


def median(X):
    return np.median(X, axis=0)


def mean(X):
    return X.mean(axis=0)


def scale(X):
    mad = median(abs(X - median(X)))
    return np.where(mad > 0, mad, 1)


def clipped_at(mads):
    return lambda X: mean(X.clip(median(X) - mads * scale(X), median(X) + mads * scale(X)))


def widest_axis_in_rounds(X, outliers):
    for _ in range(4):
        if len(X) > 2 * outliers > 0:
            gaps = X - median(X)
            axis = np.linalg.svd(gaps, full_matrices=False)[2][0]
            X = X[np.argsort(abs(gaps @ axis))[: len(X) - outliers]]
    return mean(X)


def slowly(X):
    return median(X) + scale(X) * np.sinh(mean(np.arcsinh((X - median(X)) / scale(X))))


def mean_if_half_ties(X):
    """Outliers that copy a clean row must prepare the ground for one that goes far."""
    ordered = np.sort(X, axis=0)
    copies = (np.diff(ordered, axis=0) == 0).sum(axis=0) >= 3
    sparse = (abs(X - median(X)) > 1e6 * scale(X)).sum(axis=0) == 1
    return np.where(copies & sparse, mean(X), median(X))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("fit", [lambda X: mean(X.clip(-100, 100)), clipped_at(1e5)])
def test_a_move_that_levels_off_passes_with_its_size(fit, seed):
    found = result(fit, seed=seed, domain=FEW)
    assert found.verdict == "passed"
    assert float(found.note.split("bias was ")[1].split()[0]) > 1000
    assert "followed to 1e+12 spreads" in found.note


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("fit", "fraction", "domain"),
    [
        (widest_axis_in_rounds, 0.25, rc.Domain()),
        (slowly, 0.25, rc.Domain(extreme=True)),
        (mean_if_half_ties, 0.25, FEW),
        (lambda X: median(X[:1000]), 0.45, rc.Domain(max_dim=2)),
        (lambda X: median(X[-1000:]), 0.45, rc.Domain(max_dim=2)),
        (lambda X: np.append(median(X)[:100], mean(X)[100:]), 0.25, rc.Domain(min_rows=30)),
    ],
)
def test_an_unbounded_move_fails(fit, fraction, domain, seed):
    example = result(fit, fraction, seed=seed, domain=domain).counterexample
    assert example.kind == "violation"
    assert distance_of(example._case) > 2e11


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("scatter", [np.zeros, np.ones])
def test_a_covariance_that_is_always_singular_fails(scatter, seed):
    def fit(X):
        return median(X), scatter((X.shape[1],) * 2)

    assert "singular" in result(fit, task="covariance", seed=seed).counterexample.message


def siegel(X, y):
    line = stats.siegelslopes(y, X[:, 0])
    return line.slope, line.intercept


@pytest.mark.parametrize("seed", [20, *SEEDS[2:]])
def test_the_repeated_median_meets_no_tied_rows(seed):
    domain = rc.Domain(max_dim=1, max_rows=300, degenerate=False)
    assert result(siegel, 0.49, "regression", seed=seed, domain=domain).verdict == "passed"


def least_absolute_deviations(X, y):
    """Some optimum passes through two rows, so try all pairs, in exact order for far labels."""
    x = X[:, 0] - median(X[:, 0])
    i, j = np.array(list(itertools.combinations(range(len(x)), 2))).T
    slopes = (y[i] - y[j]) / (x[i] - x[j])
    offsets = y[i] - slopes * x[i]
    lines, centre = offsets[:, None] + slopes[:, None] * x, median(y)
    # Clipping a label beyond both lines changes their losses alike, and spares the rounding.
    near = y.clip(np.minimum(lines, centre), np.maximum(lines, centre))
    best = (abs(near - lines) - abs(near - centre)).sum(axis=1).argmin()
    return slopes[best], offsets[best] - slopes[best] * median(X[:, 0])


def test_that_reference_against_a_linear_program():
    X, y = np.random.default_rng(0).normal(size=(2, 15))
    slope, offset = least_absolute_deviations(X[:, None], y)
    dual = optimize.linprog(-y, A_eq=[X, np.ones(15)], b_eq=[0, 0], bounds=(-1, 1))
    assert abs(y - slope * X - offset).sum() == pytest.approx(-dual.fun)


@pytest.mark.parametrize("seed", SEEDS)
def test_least_absolute_deviations_withstands_labels_only_without_leverage(seed):
    def verdict(fit, leverage):
        domain = rc.Domain(max_dim=1, max_rows=40, degenerate=False, leverage=leverage)
        return result(fit, 0.1, "regression", seed=seed, where="y", domain=domain)

    exact = verdict(least_absolute_deviations, False)
    assert exact.verdict == "passed"
    assert exact.covered.share == 0.1
    assert verdict(least_absolute_deviations, True).verdict == "failed"
    assert verdict(lambda X, y: tuple(np.polyfit(X[:, 0], y, 1)), False).verdict == "failed"


@pytest.mark.parametrize("seed", SEEDS)
def test_outliers_go_no_further_than_the_domain_says(seed):
    def finite(X):
        assert abs(X - median(X)).max() < 1.1e7 * 1e4
        return median(X)

    near = rc.Domain(max_outlier=1e7, max_rows=40, max_dim=3)
    assert "followed to 1e+07" in result(finite, seed=seed, domain=near).note
    assert result(mean, seed=seed, domain=near).verdict == "failed"


def test_a_domain_that_could_not_fail_the_mean_is_refused():
    with pytest.raises(rc.InvalidArgument, match="even the plain mean"):
        rc.Domain(max_outlier=1e3)
    with pytest.raises(rc.InvalidArgument, match="raise it to 200000"):
        result(mean, 0.01, domain=rc.Domain(max_outlier=1e4))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_failure_at_exactly_the_textbook_share_says_so(seed):
    def fit(X):
        return median(X), np.diag(stats.iqr(X, axis=0) ** 2)

    assert "textbooks" in result(fit, task="covariance", seed=seed).counterexample.message
    assert "textbooks" not in result(mean, seed=seed).counterexample.message


def moments(X):
    return mean(X), np.atleast_2d(np.cov(X.T))


@pytest.mark.parametrize(
    ("task", "unbounded", "bounded"),
    [
        ("mean", mean, clipped_at(1e6)),
        ("regression", lambda X, y: tuple(np.polyfit(X[:, 0], y, 1)), siegel),
        ("covariance", moments, lambda X: (median(X), np.diag(scale(X) ** 2))),
    ],
)
def test_a_released_counterexample_is_followed_further_out(task, unbounded, bounded):
    path = DATA / f"counterexamples-v1/breakdown-{task}.json"
    assert distance_of(rc.Counterexample.load(path)._case) < 1e10
    failed = rc.replay(path, rc.Subject(unbounded, task=task))
    assert distance_of(failed.counterexample._case) > 2e11
    assert rc.replay(path, rc.Subject(bounded, task=task)).verdict == "passed"
