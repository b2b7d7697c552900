"""The location estimators, and the error bounds that they keep on every sample."""

import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.resilience import column_resilience
from robustcheck._measures.sample import Sample
from robustcheck.estimators._filter import filter_constant, spectral_filter
from robustcheck.estimators._location import geometric_median, median, trimmed_mean
from tests.contamination import contaminated, covariance, error, top_variance, two_point

ordinary_and_hostile = pytest.mark.parametrize("hostile", [False, True])
FITS = [trimmed_mean, spectral_filter, median, geometric_median]


def fitted(fit, X, outliers):
    return fit(X, outliers=outliers) if fit in (trimmed_mean, spectral_filter) else fit(X)


def least_subgradient(X, point):
    offsets = X - point
    lengths = np.linalg.norm(offsets, axis=1)
    pull = (offsets[lengths > 0] / lengths[lengths > 0, None]).sum(axis=0)
    return max(np.linalg.norm(pull) - (lengths == 0).sum(), 0) / len(X)


def test_trimmed_mean_and_median_agree_with_scipy_and_numpy():
    from scipy.stats import trim_mean

    for X, _, k in contaminated(0, cases=60):
        expected = trim_mean(X, (k + 0.01) / len(X))
        assert trimmed_mean(X, outliers=k) == pytest.approx(expected, abs=1e-12)
        assert median(X) == pytest.approx(np.median(X, axis=0), abs=1e-12)


@ordinary_and_hostile
def test_trimming_errs_by_at_most_the_resilience_and_so_by_the_trace(hostile):
    rng = np.random.default_rng(0)
    for X, corrupted, k in contaminated(1, cases=150, hostile=hostile):
        n = len(X)
        for cut in (k, int(rng.integers(k, (n + 1) // 2)), (n - 1) // 2):
            rho = column_resilience(Sample(X), Fraction(cut + k, n))
            location = trimmed_mean(corrupted, outliers=cut)
            assert all(error(location[[j]], X[:, [j]]) <= rho[j] for j in range(X.shape[1]))
            assert rho @ rho <= np.trace(covariance(X)) * (cut + k) / (n - cut - k) * (1 + 1e-9)


@pytest.mark.parametrize(("cut", "dim"), [(3, 1), (5, 1), (10, 1), (3, 4), (10, 4)])
def test_trimming_attains_the_resilience_and_the_trace_bound(cut, dim):
    n, k = 21, 3
    X, corrupted = two_point(n, cut + k, dim), two_point(n, cut, dim)
    reached = error(trimmed_mean(corrupted, outliers=cut), X)
    rho = column_resilience(Sample(X), Fraction(cut + k, n))
    assert reached == pytest.approx(np.linalg.norm(rho))
    assert reached**2 == pytest.approx(np.trace(covariance(X)) * (cut + k) / (n - cut - k))


def test_the_median_errs_by_sigma_with_no_outlier_at_all():
    X = two_point(1001, 500)
    assert error(median(X), X) > 0.99 * X.std()


@pytest.mark.parametrize("seed", range(4))
def test_geometric_median_agrees_with_cvxpy(seed):
    X = np.random.default_rng(seed).standard_t(2, size=(15, 3))
    point = cp.Variable((1, 3))
    cp.Problem(cp.Minimize(cp.sum(cp.norm(X - np.ones((15, 1)) @ point, axis=1)))).solve()
    assert geometric_median(X) == pytest.approx(point.value[0], abs=1e-3)


def test_geometric_median_is_stationary():
    for _, corrupted, _ in contaminated(2, cases=200):
        point = geometric_median(corrupted)
        lengths = np.linalg.norm(corrupted - point, axis=1)
        # Rounding the point turns the bearing of the nearest row by this much.
        turn = 4 * np.spacing(np.abs(point).max()) / lengths[lengths > 0].min(initial=np.inf)
        assert least_subgradient(corrupted, point) <= 1e-12 + turn


@pytest.mark.parametrize("degrees", [119, 119.9999, 120.0001, 150])
def test_geometric_median_of_a_triangle_is_its_fermat_point(degrees):
    half, turn = math.radians(degrees / 2), np.array([[0.6, 0.8], [-0.8, 0.6]])
    X = np.array([[0, 0], [math.cos(half), math.sin(half)], [math.cos(half), -math.sin(half)]])
    along = max(math.cos(half) - math.sin(half) / math.sqrt(3), 0)
    assert geometric_median(X @ turn) == pytest.approx([along, 0] @ turn, rel=1e-6, abs=0)


@ordinary_and_hostile
def test_geometric_median_keeps_its_trace_bound(hostile):
    for X, corrupted, k in contaminated(3, cases=200, hostile=hostile):
        bound = np.trace(covariance(X)) * (len(X) + 2 * k) / (len(X) - 2 * k)
        assert error(geometric_median(corrupted), X) ** 2 <= bound


def test_any_point_keeps_the_trace_bound_at_its_own_subgradient():
    rng = np.random.default_rng(0)
    for X, corrupted, k in contaminated(4, cases=200):
        point = median(corrupted) + X.std() * rng.normal(size=X.shape[1])
        e = 2 * k / len(X) + least_subgradient(corrupted, point) + 1e-12
        assert error(point, X) ** 2 * (1 - e) <= np.trace(covariance(X)) * (1 + e)


def test_geometric_median_attains_its_trace_bound():
    n, k = 1001, 100
    X = two_point(n, 500 + k, dim=2)
    bound = np.trace(covariance(X)) * (n + 2 * k) / (n - 2 * k)
    assert error(geometric_median(two_point(n, 500, dim=2)), X) ** 2 > 0.99 * bound


@ordinary_and_hostile
@pytest.mark.parametrize("known", [False, True])
def test_filter_keeps_its_bound(known, hostile):
    for X, corrupted, k in contaminated(5, cases=200, dims=(1, 2, 5, 30), hostile=hostile):
        sigma, e = math.sqrt(top_variance(X)), k / len(X)
        location = spectral_filter(corrupted, outliers=k, sigma=sigma if known else None)
        assert error(location, X) <= filter_constant(e, known_sigma=known) * sigma * math.sqrt(e)


def test_filter_constant_is_the_stated_formula():
    for e in (1e-6, 0.1, 0.25, 0.49):
        least = min(1 + 1 / math.sqrt(1 - e), math.sqrt((3 - 2 * e) / (1 - 2 * e)))
        b = math.sqrt(2 * e / (1 - 2 * e)) * least
        assert filter_constant(e) == pytest.approx((b + 2 * e**0.5 / (1 - 2 * e)) / e**0.5)
    assert filter_constant(0.1, known_sigma=True) * 0.1**0.5 == pytest.approx(0.935, abs=5e-4)
    assert filter_constant(0, known_sigma=True) == pytest.approx(2.45, abs=5e-3)


def test_only_the_filter_is_unmoved_by_outliers_of_ordinary_norm_in_many_columns():
    X = np.random.default_rng(0).normal(size=(1200, 128))
    corrupted = np.vstack([np.full((300, 128), 1.5), X[300:]])
    assert error(spectral_filter(corrupted, outliers=300), X) < 0.5
    assert error(median(corrupted), X) > 4
    assert error(geometric_median(corrupted), X) > 4


@pytest.mark.parametrize("fit", FITS)
def test_the_ends_of_the_float_range_do_not_overflow(fit):
    X = np.array([[1.7e308, -1.7e308]] * 3 + [[-1.7e308, 1.7e308]])
    before = X.copy()
    assert fitted(fit, X, 1) == pytest.approx(X[0])
    assert (before == X).all()


@pytest.mark.parametrize("fit", [trimmed_mean, spectral_filter])
@pytest.mark.parametrize("outliers", [-1, 0.5, 2])
def test_a_bad_count_is_refused(fit, outliers):
    with pytest.raises(InvalidArgument, match=f"outliers={outliers}"):
        fit([1, 2, 3, 4], outliers=outliers)


@pytest.mark.parametrize("fit", FITS)
def test_a_missing_value_is_refused(fit):
    with pytest.raises(InvalidArgument, match="finite"):
        fitted(fit, [1, math.nan, 3], 1)
