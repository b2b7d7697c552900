"""The claims about outliers and transport: right code passes, and near misses fail."""

import math

import numpy as np
import pytest

import robustcheck as rc
from robustcheck import estimators
from robustcheck._cases.case import Case
from robustcheck._claims.catalog import plan
from robustcheck._losses.model import Model
from robustcheck._tasks.base import TASKS
from robustcheck.estimators import filter_constant, geometric_median, median, trimmed_mean
from tests.running import fails, passes, results

pytestmark = pytest.mark.usefixtures("trusted")


def mean(fit, claim, **settings):
    return rc.Subject(fit, task="mean", claims=[claim], **settings)


def plain_mean(X):
    return X.mean(axis=0)


def trims_one_too_few(X, outliers):
    return trimmed_mean(X, outliers=max(outliers - 1, 0))


def trims_one_too_many(X, outliers):
    return trimmed_mean(X, outliers=min(outliers + 1, (len(X) - 1) // 2))


def least_squares(X, y):
    coef = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=None)[0]
    return coef, y.mean() - X.mean(axis=0) @ coef


def test_breakdown_of_a_mean():
    passes(mean(median, rc.Breakdown(0.49), domain=rc.Domain(extreme=True)), "breakdown")
    for wrong in (plain_mean, trims_one_too_few):
        for result in fails(mean(wrong, rc.Breakdown(0.25)), "breakdown"):
            assert result.counterexample.sample.X.shape == (4, 1)


def test_a_large_but_bounded_move_is_no_breakdown():
    def jumps(X):
        """Any repeated value sends the fit a million spreads away, however far the outliers are."""
        centre = np.median(X, axis=0)
        repeats = len(np.unique(X)) < X.size
        return centre + repeats * 1e6 * np.median(np.abs(X - centre))

    clean = rc.Sample([0.0, 1, 2, 3, 4, 5, 6, 7])
    case = Case(
        task=TASKS["mean"],
        clean=clean,
        sample=rc.Sample([1e9, 1e9, *clean.X[2:, 0]]),
        replaced=(0, 1),
    )
    check, context = plan(mean(jumps, rc.Breakdown(0.25)))[1]

    def judged(fit):
        return check.judge(
            case, [Model(fit(each.sample.X)) for each in check._fits(case, context)], context
        )

    assert judged(jumps).observed.lower > 1000
    assert judged(jumps).holds
    assert judged(plain_mean).violated


def test_a_fault_at_extreme_distances_shows_only_in_the_extreme_domain():
    def fit(X):
        return X.mean(axis=0) if np.abs(X).max() > 1e30 else np.median(X, axis=0)

    passes(mean(fit, rc.Breakdown(0.25)), "breakdown")
    fails(mean(fit, rc.Breakdown(0.25), domain=rc.Domain(extreme=True)), "breakdown")


def one_too_few(fit):
    return lambda X, y=None, *, outliers: fit(*[X, y][: 1 + (y is not None)], outliers=outliers - 1)


SMALL = rc.Domain(max_rows=14, max_dim=2)


@pytest.mark.parametrize("where", ["rows", "y"])
def test_breakdown_of_a_regression(where):
    def declared(fit):
        claim = rc.Breakdown(0.2, where=where)
        return rc.Subject(fit, task="regression", claims=[claim], domain=SMALL)

    passes(declared(estimators.resilient_regression), "breakdown")
    for wrong in (least_squares, one_too_few(estimators.resilient_regression)):
        for result in fails(declared(wrong), "breakdown"):
            example = result.counterexample
            assert where == "rows" or np.array_equal(example.sample.X, example.clean.X)


def test_breakdown_of_a_covariance_by_explosion_and_by_collapse():
    def declared(fit):
        return rc.Subject(fit, task="covariance", claims=[rc.Breakdown(0.3)], domain=SMALL)

    def tightest_third(X):
        gaps = np.linalg.norm(X[:, None] - X, axis=2)
        count = len(X) // 3 + 1
        rows = X[np.argsort(gaps[np.sort(gaps)[:, count - 1].argmin()])[:count]]
        return rows.mean(axis=0), np.atleast_2d(np.cov(rows.T, bias=True))

    passes(declared(estimators.resilient_covariance), "breakdown")
    fails(declared(lambda X: (np.median(X, axis=0), np.cov(X.T))), "breakdown")
    for result in fails(declared(tightest_third), "breakdown"):
        assert "singular" in result.counterexample.message


def test_resilience_per_coordinate_is_met_exactly_by_one_cut_only():
    claim = rc.Resilient(0.25, per_coordinate=True)
    for result in passes(mean(trimmed_mean, claim), "resilient"):
        assert result.closest > 0.99
    for wrong in (trims_one_too_few, trims_one_too_many, median, plain_mean):
        fails(mean(wrong, claim), "resilient")


def test_resilience_in_the_euclidean_norm():
    right = mean(
        estimators.halfspace_projection,
        rc.Resilient(0.25),
        domain=rc.Domain(max_dim=2, max_rows=50),
    )
    passes(right, "resilient", range(2))
    fails(mean(trimmed_mean, rc.Resilient(0.25)), "resilient")


@pytest.mark.parametrize("task", ["regression", "covariance"])
def test_resilience_from_fourth_moments(task):
    def declared(fit):
        domain = rc.Domain(max_rows=60, max_dim=2)
        return rc.Subject(fit, task=task, claims=[rc.Resilient(lambda n, d: 1)], domain=domain)

    right = getattr(estimators, f"resilient_{task}")

    def biased(X, y=None, *, outliers):
        first, second = right(*[X, y][: 1 + (y is not None)], outliers=outliers)
        return (first * 0.8, second) if task == "regression" else (first, second * 3)

    passes(declared(right), "resilient", range(2))
    fails(declared(biased), "resilient")


def test_a_bound_that_needs_fewer_outliers_is_not_applicable_and_not_green():
    claim, domain = rc.Resilient(0.25), rc.Domain(max_rows=8, degenerate=False)
    subject = rc.Subject(
        estimators.resilient_covariance, task="covariance", claims=[claim], domain=domain
    )
    (result,) = results(subject, "resilient", [0], "quick")
    assert (result.verdict, result.ok) == ("not-applicable", False)
    assert "fourth moments" in result.note


DIMENSION_FREE = rc.DimensionFree(0.25, constant=filter_constant)


def drops_the_farthest(X, outliers):
    distances = np.linalg.norm(X - np.median(X, axis=0), axis=1)
    return X[np.argsort(distances)[: len(X) - outliers]].mean(axis=0)


def test_the_filter_is_dimension_free():
    passes(mean(estimators.spectral_filter, DIMENSION_FREE), "dimension-free")


@pytest.mark.parametrize("fit", [median, trimmed_mean, drops_the_farthest])
def test_errors_that_grow_with_the_dimension_are_caught(fit):
    fails(mean(fit, DIMENSION_FREE), "dimension-free", range(2))


def test_kappa():
    def tight(rows, outliers):
        return outliers / (rows - 2 * outliers)

    passes(mean(trimmed_mean, rc.KappaRobust(tight)), "kappa-robust")
    passes(mean(geometric_median, rc.KappaRobust(lambda n, f: n / (n - 2 * f))), "kappa-robust")
    fails(mean(trims_one_too_many, rc.KappaRobust(tight)), "kappa-robust")


@pytest.mark.parametrize(
    "claim",
    [
        rc.Resilient(0.25, factor=0.99, per_coordinate=True),
        rc.Resilient(0.25, factor=1),  # possible in one column, but not in three
        rc.DimensionFree(0.25, constant=1.4),
        rc.KappaRobust(lambda rows, outliers: 0.95 * outliers / (rows - 2 * outliers)),
    ],
)
def test_a_claim_that_nobody_could_meet_is_refuted_as_such(claim):
    for result in fails(mean(trimmed_mean, claim), "two-point-bound"):
        assert "no estimator could meet this claim" in result.counterexample.message


def test_a_possible_claim_is_not_called_impossible():
    claim = rc.Resilient(0.25, per_coordinate=True)
    passes(mean(trimmed_mean, claim, domain=rc.Domain(degenerate=False)), "two-point-bound")
    for result in fails(mean(lambda X: X.max(axis=0), claim), "two-point-bound"):
        assert "no estimator" not in result.counterexample.message


def test_contracts_do_not_transfer_between_costs():
    noise = rc.TransportRobust(1)
    cells = rc.TransportRobust(lambda e: math.sqrt(2 / (1 - 2 * e)), cost="l0")
    passes(mean(plain_mean, noise), "transport-robust")
    passes(mean(trimmed_mean, cells), "transport-robust")
    fails(mean(median, noise), "transport-robust")
    fails(mean(trims_one_too_few, cells), "transport-robust")
