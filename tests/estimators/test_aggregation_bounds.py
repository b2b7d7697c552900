"""The (f, kappa) constants and the breakdown points of well-known rules."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from robustcheck._bounds.resilience import resilience
from robustcheck._measures.sample import Sample
from robustcheck.estimators._location import geometric_median, median, trimmed_mean
from tests.contamination import contaminated, covariance, error, top_variance, two_point


def subsets(rows, size):
    return [rows[list(chosen)] for chosen in itertools.combinations(range(len(rows)), size)]


def squared_distances(X):
    return ((X[:, None] - X) ** 2).sum(axis=2)


def krum(X, neighbours):
    """Return the row that is closest to its `neighbours` nearest rows, itself included."""
    return X[np.sort(squared_distances(X), axis=1)[:, :neighbours].sum(axis=1).argmin()]


def mixed(X, f):
    return X[np.argsort(squared_distances(X), axis=1)[:, : len(X) - f]].mean(axis=1)


RULES = {
    "trimmed": (lambda X, f: trimmed_mean(X, outliers=f), lambda n, f: f / (n - 2 * f)),
    "trimmed more": (
        lambda X, f: trimmed_mean(X, outliers=f + 1),
        lambda n, f: (f + 1) / (n - 2 * f - 1),
    ),
    "median": (lambda X, f: median(X), lambda n, f: n / (n - 2 * f)),
    "geometric median": (lambda X, f: geometric_median(X), lambda n, f: n / (n - 2 * f)),
    "krum": (
        lambda X, f: krum(X, len(X) - f),
        lambda n, f: ((2 * (n - f)) ** 0.5 + f**0.5) ** 2 / (n - 2 * f),
    ),
    "krum on others": (
        lambda X, f: krum(X, len(X) - f - 1),
        lambda n, f: ((2 * (n - f)) ** 0.5 + (f + 1) ** 0.5) ** 2 / (n - 2 * f - 1),
    ),
    "mixing, then median": (
        lambda X, f: median(mixed(X, f)),
        lambda n, f: 8 * f * (n / (n - 2 * f) + 1) / (n - f),
    ),
}


@pytest.mark.parametrize("name", RULES)
def test_each_rule_keeps_its_kappa_on_every_honest_set(name):
    rule, kappa = RULES[name]
    for _, X, f in contaminated(0, cases=100, max_rows=9):
        if len(X) > 2 * f + 2 or (name == "trimmed" and len(X) > 2 * f):
            answer = rule(X, f)
            for honest in subsets(X, len(X) - f):
                assert error(answer, honest) ** 2 <= kappa(len(X), f) * covariance(honest).trace()


def test_the_subset_of_least_top_variance_keeps_its_kappa_without_the_trace():
    for _, X, f in contaminated(1, cases=60, max_rows=8):
        honest_sets = subsets(X, len(X) - f)
        answer = min(honest_sets, key=top_variance).mean(axis=0)
        for honest in honest_sets:
            assert error(answer, honest) ** 2 <= 4 * f / (len(X) - 2 * f) * top_variance(honest)


@pytest.mark.parametrize("cut", [3, 5])
def test_trimming_attains_its_kappa(cut):
    n, f = 20, 3
    X = two_point(n, cut)
    reached = error(trimmed_mean(X, outliers=cut), X[: n - f]) ** 2 / X[: n - f].var()
    assert reached == pytest.approx(cut / (n - f - cut))


def test_no_answer_has_a_kappa_below_that_of_trimming():
    n, f = 20, 3
    X = two_point(n, f)
    # The last n - f rows are equal, which forces the answer 0 on any rule with a finite kappa.
    assert X[f:].var() == 0
    assert error(np.zeros(1), X[: n - f]) ** 2 / X[: n - f].var() == pytest.approx(f / (n - 2 * f))


def test_resilience_gives_the_least_kappa_with_the_top_variance_for_the_trace():
    for X, _, f in contaminated(2, cases=60, dims=(1, 2)):
        n, honest = len(X), X[f:]
        rho = resilience(Sample(honest), Fraction(f, n - f)).upper
        assert rho**2 <= top_variance(honest) * f / (n - 2 * f) * (1 + 1e-9)


def test_the_published_kappas_allow_over_twice_the_error():
    for n, f in itertools.product(range(3, 60), range(1, 30)):
        if 2 * f < n:
            assert 6 * f * (n - f) / (n - 2 * f) ** 2 >= 2.4**2 * RULES["trimmed"][1](n, f)
            assert 4 * (n - f) ** 2 / (n - 2 * f) ** 2 >= 2**2 * RULES["median"][1](n, f)


def least_breaking_count(breaks, X):
    return next(count for count in range(1, len(X) + 1) if breaks(X.copy(), count))


@pytest.mark.parametrize("n", [9, 10])
@pytest.mark.parametrize(
    ("fit", "point"),
    [
        (lambda X: trimmed_mean(X, outliers=0), lambda n: 1),
        (lambda X: trimmed_mean(X, outliers=2), lambda n: 3),
        (median, lambda n: math.ceil(n / 2)),
        (geometric_median, lambda n: math.ceil(n / 2)),
    ],
)
def test_breakdown_points_of_location(fit, point, n):
    def breaks(X, count):
        X[:count] += 1e12
        return np.linalg.norm(fit(X)) > 1e3

    assert least_breaking_count(breaks, np.random.default_rng(0).normal(size=(n, 2))) == point(n)


@pytest.mark.parametrize("fit", [median, geometric_median, lambda X: trimmed_mean(X, outliers=4)])
def test_a_shift_equivariant_rule_breaks_on_one_of_two_half_corruptions(fit):
    X = np.random.default_rng(1).normal(size=(9, 2))
    first = np.arange(9)[:, None] < 5
    # The two corruptions are shifts of each other, so the answers are as far apart.
    apart = fit(X + 1e6 * first) - fit(X - 1e6 * ~first)
    assert apart == pytest.approx([1e6, 1e6])


def least_trimmed_squares(table, size):
    def solve(rows):
        design = np.column_stack([np.ones(size), rows[:, 0]])
        coef = np.linalg.lstsq(design, rows[:, 1], rcond=None)[0]
        return ((design @ coef - rows[:, 1]) ** 2).sum(), tuple(coef)

    return np.array(min(map(solve, subsets(table, size)))[1])


@pytest.mark.parametrize("size", [4, 5, 7])
def test_breakdown_point_of_least_trimmed_squares(size):
    def breaks(table, count):
        far, steep = table.copy(), table.copy()
        far[:count, 1] += 1e7 * np.arange(1, count + 1) ** 2
        steep[:count] = table[-1] + np.outer(np.arange(1, count + 1), [1e-3, 1e4])
        return any(np.abs(least_trimmed_squares(t, size)).max() > 1e4 for t in (far, steep))

    table = np.random.default_rng(0).normal(size=(8, 2))
    assert least_breaking_count(breaks, table) == min(8 - size + 1, size - 2 + 1)


@pytest.mark.parametrize("size", [4, 5, 7])
def test_breakdown_point_of_the_minimum_covariance_determinant(size):
    def scatter(X):
        best = min(map(covariance, subsets(X, size)), key=np.linalg.det)
        return np.linalg.eigvalsh(best)

    def breaks(X, count):
        far, flat = X.copy(), X.copy()
        far[:count] *= 1e4
        flat[:count] = X[-1] + np.outer(np.arange(2, count + 2), X[-2] - X[-1])
        return scatter(far)[-1] > 1e4 or scatter(flat)[0] < 1e-12

    X = np.random.default_rng(0).normal(size=(8, 2))
    assert least_breaking_count(breaks, X) == min(8 - size + 1, size - 2)


def test_one_leverage_point_breaks_huber_regression():
    from scipy.optimize import minimize_scalar
    from scipy.special import huber

    x, y = np.random.default_rng(0).normal(size=(2, 100))
    x[0], y[0] = 1e3, 1e5
    assert minimize_scalar(lambda w: huber(1.345, y - w * x).sum()).x == pytest.approx(
        100, rel=1e-3
    )
