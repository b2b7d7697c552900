"""Claims that hold only with some probability."""

import math
import os
from collections import defaultdict
from functools import partial

import numpy as np
import pytest

import robustcheck as rc
from robustcheck import estimators, populations
from robustcheck._engine import sequential
from robustcheck._report.text import coverage
from tests.inline import run_check
from tests.running import fails, passes, results

pytestmark = pytest.mark.usefixtures("trusted")

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1)))
CHECK = "train-test-robust"


def chance_of_refutation(truth, promised, level):
    """Sum over every sequence of outcomes, by the count of successes so far."""
    open_paths, refuted = {0: 1.0}, 0.0
    for trials in range(1, sequential.most_trials(promised) + 1):
        step = defaultdict(float)
        for successes, chance in open_paths.items():
            step[successes + 1] += chance * truth
            step[successes] += chance * (1 - truth)
        against = {s: sequential.evidence(s, trials - s, promised) for s in step}
        refuted += sum(chance for s, chance in step.items() if against[s] >= 1 / level)
        open_paths = {s: chance for s, chance in step.items() if 1e-3 < against[s] < 1 / level}
    return refuted


@pytest.mark.parametrize("promised", [0.3, 2 / 3, 0.95])
def test_the_level_of_the_test_by_exact_calculation(promised):
    level = sequential.confirmation_level(0)
    assert level / 100 < chance_of_refutation(promised, promised, level) <= level
    assert chance_of_refutation((1 + promised) / 2, promised, level) < level / 100


def test_its_power_by_exact_calculation():
    assert chance_of_refutation(0.3, 2 / 3, sequential.confirmation_level(0)) > 0.9999


@pytest.mark.parametrize("promised", [0.6, 2 / 3, 0.9, 0.95])
def test_twice_the_promised_failure_rate_is_refuted(promised):
    assert chance_of_refutation(2 * promised - 1, promised, sequential.confirmation_level(0)) > 0.99


@pytest.mark.parametrize("seed", range(max(3, len(SEEDS))))
def test_a_rare_failure_is_confirmed_or_else_reported(seed):
    def result(rate):
        def fit(X, seed):
            unlucky = np.random.default_rng(seed).random() < rate
            return X.mean(axis=0) if unlucky else np.median(X, axis=0)

        claims, small = [rc.Breakdown(0.25)], rc.Domain(max_rows=40, max_dim=4)
        subject = rc.Subject(fit, task="mean", claims=claims, success=0.9, domain=small)
        return run_check(subject, "breakdown", seed=seed)

    example = result(0.2).counterexample
    assert (example.evidence, example.sample.dim) == ("statistical", 1)
    allowed = result(0.04)
    failed, runs = allowed.failed_runs
    assert allowed.verdict == "passed"
    assert 0 < failed < runs / 5
    assert f"failed {failed} of {runs:,} runs" in coverage(allowed)


def test_a_thousand_checks_stay_within_the_budget_of_a_run():
    assert 1000 * math.fsum(map(sequential.confirmation_level, range(10**5))) <= 1e-6


def test_the_test_stops_where_its_evidence_says():
    level = sequential.confirmation_level(0)
    needed = math.ceil(math.log(3 / level, 3))
    assert sequential.refutes([False] * needed, 2 / 3, level=level, give_up_at=1e-3) is True
    assert sequential.refutes([False] * (needed - 2), 2 / 3, level=level, give_up_at=1e-3) is None
    assert sequential.refutes([True] * 99, 2 / 3, level=level, give_up_at=1e-3) is False


def lucky_mean(X, seed, chance):
    return X.mean(axis=0) + 100 * (np.random.default_rng(seed).random() >= chance)


def lucky(chance):
    law = populations.GaussianMean([0.0])
    claim = rc.TrainTestRobust(factor=9, slack=1, samples=10, populations=[law])
    return rc.Subject(partial(lucky_mean, chance=chance), task="mean", claims=[claim])


def test_success_of_two_thirds_is_never_failed_in_200_runs():
    found = passes(lucky(2 / 3), CHECK, range(200))
    assert {result.evidence for result in found} == {"statistical"}


def test_success_of_three_tenths_is_failed_in_19_of_20_runs():
    found = results(lucky(0.3), CHECK, range(20))
    assert sum(result.verdict == "failed" for result in found) >= 19


@pytest.mark.parametrize("source", ["seed", "global", "entropy"])
def test_other_claims_allow_for_an_unlucky_seed(source):
    def fit(X, seed, chance):
        draw = {
            "seed": np.random.default_rng(seed),
            "global": np.random,
            "entropy": np.random.default_rng(),
        }
        return np.median(X, axis=0) if draw[source].random() < chance else X.mean(axis=0)

    def declared(chance, **settings):
        claims, domain = [rc.Breakdown(0.25)], rc.Domain(max_rows=20, max_dim=2)
        return rc.Subject(
            partial(fit, chance=chance), task="mean", claims=claims, domain=domain, **settings
        )

    passes(declared(0.8), "breakdown", [0])
    if source != "entropy":
        (result,) = fails(declared(0.2), "breakdown", [0])
        assert result.evidence == "statistical"
        fails(declared(0.8, success=0.99), "breakdown", [0])


def test_the_hinge_algorithm_passes_where_logistic_regression_fails():
    from sklearn.linear_model import LogisticRegression  # workers import this module too

    claim = rc.TrainTestRobust(factor=2, slack=0.02, samples=2000, train_fraction=0.02)
    passes(rc.Subject(estimators.iterative_hinge, task="classification", claims=[claim]), CHECK)
    fails(rc.Subject(LogisticRegression(), task="classification", claims=[claim]), CHECK)


def declared_mean(fit, **settings):
    claim = rc.TrainTestRobust(**{"factor": 1, "slack": 0.1, "samples": 400} | settings)
    return rc.Subject(fit, task="mean", claims=[claim])


def test_robust_erm_is_the_weak_oracle_and_the_strong_one_only_with_slack():
    fit = estimators.robust_erm_mean
    fails(declared_mean(fit), CHECK)
    passes(declared_mean(fit, gamma=3), CHECK)
    passes(declared_mean(fit, oracle="weak"), CHECK)
    fails(declared_mean(lambda X: X.mean(axis=0), oracle="weak"), CHECK)


def test_train_and_test_norms_may_differ():
    fit, norms = estimators.robust_erm_regression, {"train_norm": 2, "test_norm": math.inf}
    for oracle in ("strong", "weak"):
        claim = rc.TrainTestRobust(factor=9, slack=0.05, samples=300, oracle=oracle, **norms)
        passes(rc.Subject(fit, task="regression", claims=[claim]), CHECK)
        fails(rc.Subject(lambda X, y: 9 + X[0], task="regression", claims=[claim]), CHECK, [0])
    passes(declared_mean(estimators.robust_erm_mean, factor=9, **norms), CHECK)
    with pytest.raises(rc.InvalidArgument, match="two norms"):
        declared_mean(estimators.robust_erm_mean, oracle="weak", **norms)


@pytest.mark.parametrize("seed", SEEDS)
def test_logistic_regression_breaks_theorem_4_with_no_outlier(seed):
    from sklearn.linear_model import LogisticRegression

    claim = rc.TrainTestRobust(factor=2, slack=0.02, samples=1000)
    plane = rc.Domain(max_dim=2)
    subject = rc.Subject(LogisticRegression(), task="classification", claims=[claim], domain=plane)
    assert run_check(subject, CHECK, seed=seed).counterexample.kind == "violation"


def test_the_default_populations_follow_the_fewest_columns():
    claim = rc.TrainTestRobust(factor=9, slack=5, samples=200)
    subject = rc.Subject(
        estimators.robust_erm_mean, task="mean", claims=[claim], domain=rc.Domain(min_dim=7)
    )
    result = run_check(subject, CHECK, profile="quick")
    assert (result.verdict, result.covered.columns) == ("passed", (7, 7))
    assert "not tried: over 7 columns" in result.note
