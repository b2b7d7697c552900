"""Every oracle whose cost outgrows its input refuses past the limit that docs/api.md states."""

import math

import numpy as np
import pytest

import robustcheck as rc
from robustcheck import bounds, estimators
from robustcheck._bounds import friendly
from robustcheck._measures import limits, wasserstein


def table(rows, dim, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, dim))


def erm(task, rows, dim, radius=0.1, norm=math.inf):
    sample = rc.Sample(table(rows, dim), None if task == "mean" else np.resize([1, -1], rows))
    return rc.robust_erm(sample, rc.WInf(radius, norm=norm), task=task)


def squared(count):
    return bounds.excess_risk(lambda sample, theta: (sample.X[:, 0] - theta) ** 2, range(count))


def line(rows):
    return rc.Sample(np.arange(rows))


def first(points):
    return points[:, 0]


# Each call is just past its limit, and would take minutes if it were let through.
PAST = {
    "regression": (8000, lambda: erm("regression", 2, 8001)),
    "least squares": (15_000, lambda: erm("regression", 2, 15_001, radius=0)),
    "regression in l3": (10**10, lambda: erm("regression", 2, 2154, norm=3)),
    "classification": (4000, lambda: erm("classification", 2, 4001)),
    "mean in l1": (15_000, lambda: erm("mean", 2, 15_001, norm=1)),
    "robust_erm_mean": (
        15_000,
        lambda: estimators.robust_erm_mean(table(2, 15_001), radius=1, norm=1),
    ),
    "robust_erm_regression": (
        8000,
        lambda: estimators.robust_erm_regression(table(2, 8001), [0, 1], radius=1),
    ),
    "plain_erm": (4000, lambda: estimators.plain_erm(table(2, 4001), [1, -1])),
    "iterative_hinge": (
        5000,
        lambda: estimators.iterative_hinge(table(2, 5001), [1, -1], train_radius=0, test_radius=0),
    ),
    "resilient_covariance": (
        25_000,
        lambda: estimators.resilient_covariance(table(2, 25_001), outliers=0),
    ),
    "tv_projection": (3 * 10**8, lambda: estimators.tv_projection(table(12, 8659), outliers=4)),
    "project": (3 * 10**9, lambda: estimators.project(line(10**6), [line(2)] * 3001)),
    "weak_loss": (
        3 * 10**9,
        lambda: rc.weak_loss(
            line(10**6), [0], rc.TV(0.1), rc.WInf(1), task="mean", family=[line(2)] * 3001
        ),
    ),
    "loss_projection": (
        3 * 10**9,
        lambda: bounds.loss_projection(line(10**6), [line(2)] * 3001, squared(2)),
    ),
    "loss_modulus": (3 * 10**9, lambda: bounds.loss_modulus([line(33_334)] * 300, 0, squared(2))),
    "down_resilience": (3 * 10**11, lambda: bounds.down_resilience(line(3001), 0, squared(10**4))),
    "up_resilience": (
        3 * 10**11,
        lambda: bounds.up_resilience(line(3001), 0, squared(10**4), down=0),
    ),
    "unavoidable_loss": (
        3 * 10**11,
        lambda: bounds.unavoidable_loss(line(3001), line(2), squared(10**4)),
    ),
    "halfspace_rate": (2 * 10**8, lambda: bounds.halfspace_rate(10**9, 2 * 10**8 + 1, failure=0.1)),
}


@pytest.mark.parametrize("name", PAST)
def test_a_call_past_its_limit_is_refused(name):
    limit, call = PAST[name]
    with pytest.raises(rc.InvalidArgument, match=f"the limit is {limit:,}; (pass|use) "):
        call()


DECOMPOSING = {
    "resilience": lambda X: rc.resilience(rc.Sample(X), 0.1),
    "worst_deletion": lambda X: bounds.worst_deletion(rc.Sample(X), 0.1),
    "modulus_bound": lambda X: bounds.modulus_bound([rc.Sample(X)], 0.1),
    "halfspace_distance": lambda X: rc.halfspace_distance(rc.Sample(X[:9]), rc.Sample(X[9:])),
    "geometric_median": estimators.geometric_median,
    "spectral_filter": lambda X: estimators.spectral_filter(X, outliers=1),
    "filter_weights": lambda X: estimators.filter_weights(X, 1),
    "semidefinite_weights": lambda X: estimators.semidefinite_weights(X, 99, sparsity=1, norm=2),
    "resilient_regression": lambda X: estimators.resilient_regression(X, X[:, 0], outliers=0),
    "resilient_covariance": lambda X: estimators.resilient_covariance(X, outliers=0),
}


@pytest.mark.parametrize("name", DECOMPOSING)
def test_only_a_table_that_is_both_long_and_wide_is_refused(name, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SIDE", 20)  # the true limit needs 800 MB of input
    DECOMPOSING[name](table(20, 40))
    DECOMPOSING[name](table(40, 20))
    with pytest.raises(rc.InvalidArgument, match="lesser of rows and columns is 21"):
        DECOMPOSING[name](table(21, 21))


@pytest.mark.parametrize(
    ("module", "limit", "call"),
    [
        (wasserstein, "MAX_WORK", rc.wasserstein),
        (wasserstein, "MAX_WORK", bounds.relaxed_wasserstein),
        (wasserstein, "MAX_WORK", lambda p, q: bounds.friendly_midpoint(p, q, first)),
        (friendly, "_MAX_ENTRIES", lambda p, q: bounds.is_friendly(p, q, lambda x: 0 * x[:, 0], 1)),
    ],
)
def test_columns_count_towards_the_limit_on_pairs(module, limit, call, monkeypatch):
    monkeypatch.setattr(module, limit, 4 * 4 * 3)
    call(rc.Sample(table(4, 3)), rc.Sample(table(4, 3, seed=1)))
    with pytest.raises(rc.InvalidArgument, match=r"pairs \* columns is 64"):
        call(rc.Sample(table(4, 4)), rc.Sample(table(4, 4, seed=1)))


@pytest.mark.parametrize(
    "fit",
    [
        estimators.geometric_median,
        lambda X: estimators.spectral_filter(X, outliers=2),
        lambda X: estimators.filter_weights(X, 3) @ X,
        lambda X: estimators.robust_erm_mean(X, radius=0.1, norm=2),
    ],
)
def test_few_rows_in_very_many_columns_give_the_fit_within_their_span(fit):
    X = table(12, 3) * np.append([9, 9], np.ones(10))[:, None]
    axes = np.linalg.qr(table(100_000, 3))[0].T
    assert fit(X @ axes) @ axes.T == pytest.approx(fit(X), abs=1e-6)
