"""Regression and covariance on the most resilient subset."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from scipy.linalg import eigh

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds.propositions import (
    covariance_bounds,
    covariance_errors,
    excess_loss,
    regression_bound,
    regression_resilience,
)
from robustcheck._losses.model import Model, Moments
from robustcheck._measures.sample import Sample
from robustcheck.estimators._subsets import (
    resilient_covariance,
    resilient_regression,
    searchable_outliers,
)
from tests.contamination import clean_rows, contaminated, covariance, replace


def without(rows, count):
    return [
        np.delete(rows, gone, axis=0) for gone in itertools.combinations(range(len(rows)), count)
    ]


def model_of(table, outliers, intercept):
    fit = resilient_regression(table[:, :-1], table[:, -1], outliers=outliers, intercept=intercept)
    return Model(*fit) if intercept else Model(fit)


@pytest.mark.parametrize(("seed", "k"), [(0, 0), (1, 1), (2, 2), (3, 2)])
def test_both_searches_agree_with_brute_force(seed, k):
    table = np.random.default_rng(seed).standard_t(3, size=(9, 2))

    def line(rows):
        return np.polyfit(*rows.T, 1)

    def worst_excess(rows):
        fit = line(rows)
        return max((np.polyval(fit - line(r), r[:, 0]) ** 2).sum() for r in without(rows, k))

    def worst_loss_of_scatter(rows):
        return -min(eigh(covariance(r), covariance(rows))[0][0] for r in without(rows, k))

    model = model_of(table, k, True)
    expected = line(min(without(table, k), key=worst_excess))
    assert [*model.coef, model.intercept] == pytest.approx(expected)
    best = min(without(table, k), key=worst_loss_of_scatter)
    location, scatter = resilient_covariance(table, outliers=k)
    assert location == pytest.approx(best.mean(axis=0))
    assert scatter == pytest.approx(covariance(best) * (9 - k) / 9)


def test_the_untouched_rows_score_at_most_rho1_with_their_own_fit():
    rng, ratios = np.random.default_rng(0), []
    angles = np.linspace(0, np.pi, 500)
    for _ in range(400):
        n, k, dim = int(rng.integers(12, 60)), int(rng.integers(1, 4)), int(rng.integers(1, 3))
        X = rng.choice([-1.0, 1.0], size=(n, dim)) + rng.choice([0, 0.3]) * rng.normal(
            size=(n, dim)
        )
        # R and D are the first k rows and the next k. They hold the leverage and the noise.
        X[: 2 * k] *= rng.uniform(0, 3, size=(2 * k, 1))
        y = rng.normal(size=n) * np.where(np.arange(n) < 2 * k, 1, rng.choice([0, 0.1]))
        clean, own, rest = (np.linalg.lstsq(X[i:], y[i:], rcond=None)[0] for i in (0, k, 2 * k))
        score, z = ((X[2 * k :] @ (own - rest)) ** 2).sum(), y - X @ clean

        white = np.linalg.qr(X)[0]
        share = np.linalg.norm(white[: 2 * k], 2) ** 2
        step = share / (1 - share) * (z[: 2 * k] ** 2).sum()
        assert score <= step * (1 + 1e-9)

        along = n**0.5 * white @ np.array([np.cos(angles), np.sin(angles)])[:dim]
        tau, noise = max(1, (along**4).mean(axis=0).max() ** 0.25), (z**4).mean() ** 0.25
        if tau**4 * 2 * k < n:
            rho1, _ = regression_resilience(Fraction(2 * k, n), tau=tau, noise=noise)
            assert step <= (n - 2 * k) * rho1
            ratios.append(score / step)
    assert len(ratios) > 200
    assert max(ratios) > 0.9  # the step has little to spare


def small_corruptions(seed, columns):
    """Yield light-tailed or spiked samples, at any scale, with few enough rows replaced."""
    rng = np.random.default_rng(seed)
    for _ in range(150):
        n, dim = int(rng.integers(12, 31)), rng.choice(columns)
        k = int(rng.integers(1, 2 + (n > 20)))
        X = rng.choice([-1.0, 1.0], size=(n, dim)) + rng.choice([0.01, 0.5]) * clean_rows(
            rng, n, dim
        )
        X[: 2 * k] = np.abs(X[: 2 * k]) * rng.choice([1, 2, 3])
        X = (X + rng.choice([0, 0, 2.0**33])) * 2.0 ** rng.choice([-90, 0, 90])
        yield X, replace(rng, X, k, far=rng.choice([0, 0, 0, 2.0**900])), k


@pytest.mark.parametrize("intercept", [False, True])
def test_regression_meets_the_bound_at_the_clean_samples_own_moments(intercept):
    ratios = []
    for X, corrupted, k in small_corruptions(0, (2, 3)):
        clean = Sample(X[:, :-1], X[:, -1])
        if bound := regression_bound(clean, Fraction(2 * k, len(X)), intercept=intercept):
            ratios.append(excess_loss(clean, model_of(corrupted, k, intercept)).upper / bound.lower)
    assert len(ratios) > 90
    assert max(ratios) <= 1


def test_covariance_meets_both_bounds_at_the_clean_samples_own_moments():
    ratios = []
    for X, corrupted, k in small_corruptions(1, (1, 2)):
        if bounds := covariance_bounds(Sample(X), Fraction(2 * k, len(X))):
            location, scatter = resilient_covariance(corrupted, outliers=k)
            errors = covariance_errors(Sample(X), Moments(location, scatter))
            ratios.append([a.upper / b.lower for a, b in zip(errors, bounds, strict=True)])
    assert len(ratios) > 90
    assert np.max(ratios) <= 1


def attacks(rng, X, k, distance):
    """Yield outliers at a point, in the last column, scattered, and on a line through a row."""
    dim, steps = X.shape[1], np.arange(1, k + 1)[:, None]
    last, direction = np.eye(dim)[-1], rng.normal(size=dim)
    for outliers in (
        distance * direction + 0 * steps,
        X[:k] + distance * last,
        distance * rng.normal(size=(k, dim)),
        X[-1] + steps * (distance * last + direction),
        X[-1] + steps * direction / distance,
    ):
        yield np.vstack([outliers, X[k:]])


@pytest.mark.parametrize("distance", [1e4, 1e8, 1e16, 2.0**900])
@pytest.mark.parametrize(("n", "dim"), [(8, 1), (9, 2), (10, 3)])
def test_neither_breaks_with_the_most_outliers_possible(n, dim, distance):
    rng, k = np.random.default_rng(n), (n - dim - 1) // 2
    table = rng.normal(size=(n, dim + 1))
    for corrupted, intercept in itertools.product(attacks(rng, table, k, distance), [False, True]):
        assert np.abs(model_of(corrupted, k, intercept).coef).max() < 100
    for corrupted in attacks(rng, table[:, :dim], k, distance):
        variances = np.linalg.eigvalsh(resilient_covariance(corrupted, outliers=k)[1])
        assert 1e-4 < variances[0] <= variances[-1] < 100


def test_degenerate_and_hostile_data_give_finite_answers():
    for X, _, _ in contaminated(2, cases=120, dims=(2, 3), max_rows=9, hostile=True):
        k = searchable_outliers(*X.shape)
        corrupted = replace(np.random.default_rng(0), X, k, far=2.0**900)
        model = model_of(corrupted, k, True)
        assert np.isfinite([*model.coef, model.intercept]).all()
        assert np.abs(resilient_covariance(corrupted, outliers=k)[1]).max() <= np.ptp(X) ** 2


def test_a_search_that_would_not_finish_is_refused():
    X = np.random.default_rng(0).normal(size=(1200, 128))
    with pytest.raises(InvalidArgument, match="pass at most 0"):
        resilient_covariance(X, outliers=300)
    with pytest.raises(InvalidArgument, match="pass at most 2"):
        resilient_regression(X[:50, :2], X[:50, 2], outliers=3)
    assert resilient_covariance(X, outliers=0)[1] == pytest.approx(covariance(X))


def test_an_answer_that_floats_cannot_hold_is_refused():
    with pytest.raises(InvalidArgument, match="overflow"):
        resilient_covariance([0, 1e200, -1e200], outliers=0)
    with pytest.raises(InvalidArgument, match="overflow"):
        resilient_regression([0, 1e-200], [0, 1e200], outliers=0)
