"""Faults that no recipe shows: they need the fit, a climb on the data, or a long table."""

import math
import os

import numpy as np
import pytest

import robustcheck as rc
from robustcheck.estimators import filter_constant, trimmed_mean
from tests.claims.test_breakdown import median, widest_axis_in_rounds
from tests.inline import run_check

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1)))
# By Cantelli's inequality, as (n/2 - f) of the n - f honest rows lie on either side of a median.
MEDIANS_KAPPA = rc.KappaRobust(lambda n, f: n / (n - 2 * f))
# The median lies between the clean quantiles at 1/2 - e and 1/2 + e.
CELLS = rc.TransportRobust(lambda e: math.sqrt((1 + 2 * e) / (1 - 2 * e) / e), cost="l0")


def result(fit, claim, seed=0, profile="ci", **settings):
    subject = rc.Subject(fit, task="mean", claims=[claim], success=1, **settings)
    return run_check(subject, claim.name, seed=seed, profile=profile)


def median_of_small_norms(X, outliers):
    return median(X[np.argsort(np.linalg.norm(X, axis=1), kind="stable")[: len(X) - outliers]])


def median_of_pairs(X):
    return median(np.array([X[row : row + 2].mean(axis=0) for row in range(0, len(X), 2)]))


def median_of_every_kth(X):
    return median(X[:: math.ceil(len(X) / 200)])


def median_of_the_first(X):
    return median(X[:1000])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("fit", "claim"),
    [
        (median_of_small_norms, MEDIANS_KAPPA),
        (median_of_pairs, rc.KappaRobust(MEDIANS_KAPPA.kappa, fraction=0.2)),
        (median_of_every_kth, CELLS),
        (median_of_the_first, MEDIANS_KAPPA),
        (widest_axis_in_rounds, rc.DimensionFree(0.25, constant=filter_constant)),
    ],
)
def test_a_near_miss_fails(fit, claim, seed):
    assert result(fit, claim, seed).counterexample.kind == "violation"


@pytest.mark.parametrize("seed", SEEDS)
def test_the_median_passes_near_the_bound(seed):
    found = result(median, MEDIANS_KAPPA, seed)
    assert found.verdict == "passed"
    assert found.closest > 0.95  # the bound is approached only as the rows grow
    assert result(median, CELLS, seed).verdict == "passed"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_cut_that_is_rounded_up_passes(seed):
    def fit(X, fraction):
        return trimmed_mean(X, outliers=min(math.ceil(fraction * len(X)), (len(X) - 1) // 2))

    assert result(fit, rc.Resilient(0.25, per_coordinate=True), seed, "quick").verdict == "passed"


def test_the_same_seed_gives_the_same_fits():
    def tables(seed):
        seen = []

        def fit(X):
            seen.append(X.tobytes())
            return median(X)

        result(fit, MEDIANS_KAPPA, seed, "quick", domain=rc.Domain(max_rows=20, max_dim=2))
        return seen

    assert tables(0) == tables(0) != tables(1)
