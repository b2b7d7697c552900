"""Robust-ERM, Claims 3 and 17, Theorem 16 and the theorems: right code passes, near misses fail."""

import os
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import FixedThresholdClassifier

import robustcheck as rc
from robustcheck import estimators
from robustcheck._losses.robust import LOSSES
from tests.inline import run_check
from tests.running import fails, passes, results

pytestmark = pytest.mark.usefixtures("trusted")

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1)))
ERM = {
    "mean": estimators.robust_erm_mean,
    "regression": estimators.robust_erm_regression,
    "classification": estimators.robust_erm_classifier,
}


def subject(task, fit, *, precision="float64", **claim):
    return rc.Subject(fit, task=task, claims=[rc.RobustERM(**claim)], precision=precision)


def plain(X, y=None):
    return X.mean(axis=0) if y is None else np.linalg.lstsq(X, y, rcond=None)[0]


def wrong_norm(X, y=None, *, radius, task):
    return ERM[task](*(X, y)[: 1 + (y is not None)], radius=radius, norm=2)


def half_radius(X, y=None, *, radius, task):
    return ERM[task](*(X, y)[: 1 + (y is not None)], radius=radius / 2)


def descent(X, y=None, *, radius, task, steps):
    """Subgradient descent from the plain fit, which keeps its best iterate."""
    sample, ball = rc.Sample(X, y), rc.WInf(radius)
    best = point = plain(X, y)
    for step in range(1, steps + 1):
        worst = rc.worst_move(sample, point, ball, task=task)
        point = point + (plain(worst.X, worst.y) - point) / (1 + step)
        best = min(best, point, key=lambda w: rc.robust_loss(sample, w, ball, task=task))
    return best


def in_float32(X, y=None, *, radius, task):
    data = [array.astype(np.float32) for array in (X, y) if array is not None]
    return ERM[task](*data, radius=float(np.float32(radius))).astype(np.float32)


def loose(X, y=None, *, radius, task):
    """Walk from the minimiser towards the plain fit for as long as a gap of 5e-4 allows."""
    sample, ball = rc.Sample(X, y), rc.WInf(radius)
    best = rc.robust_erm(sample, ball, task=task)
    step = plain(X, y) - best.coef
    while rc.robust_loss(sample, best.coef + step, ball, task=task) > best.upper * 1.0005:
        step /= 2
    return best.coef + step


@pytest.mark.parametrize("task", ["mean", "regression"])
@pytest.mark.parametrize("fault", [wrong_norm, half_radius, partial(descent, steps=3)])
def test_a_near_miss_is_caught_on_ten_seeds(task, fault):
    found = fails(subject(task, partial(fault, task=task)), "robust-erm-optimal", range(10))
    assert np.median([result.counterexample.sample.rows for result in found]) <= 6


@pytest.mark.parametrize("task", ["mean", "regression"])
@pytest.mark.parametrize(("fit", "precision"), [(in_float32, "float32"), (loose, "float64")])
def test_rounding_and_a_loose_tolerance_pass(task, fit, precision):
    right = subject(task, partial(fit, task=task), precision=precision)
    passes(right, "robust-erm-optimal", range(2), "ci")


@pytest.mark.parametrize("moves", ["features", "separate"])
def test_the_declared_moves_are_the_ones_checked(moves):
    fit = partial(ERM["regression"], moves=moves)
    passes(subject("regression", fit, moves=moves, norms=[2]), "robust-erm-optimal")
    fails(subject("regression", fit, moves="joint", norms=[2]), "robust-erm-optimal")


def test_a_classifier_must_use_the_whole_radius():
    right = subject("classification", partial(ERM["classification"], intercept=True))
    passes(right, "robust-erm-optimal")
    halved = subject("classification", partial(half_radius, task="classification"))
    fails(halved, "robust-erm-optimal")


def test_ignoring_the_weights_is_caught():
    def fit(X, radius, sample_weight):
        return ERM["mean"](X, radius=radius)

    fails(subject("mean", fit), "robust-erm-optimal")


@pytest.mark.parametrize("check", ["robust-erm-transfer", "robust-erm-factor"])
@pytest.mark.parametrize("task", ERM)
def test_the_plain_fits_break_claims_3_and_17(task, check):
    passes(subject(task, ERM[task]), check)
    fails(subject(task, estimators.plain_erm if task == "classification" else plain), check)


def test_a_declared_factor_binds_and_claim_3_is_then_only_measured():
    # The sample mean's worst factor is about 1.159.
    fails(subject("mean", plain, factor=1.1), "robust-erm-optimal")
    report = rc.audit(subject("mean", plain, factor=1.2), profile="quick")
    measured = {r.check: r.closest for r in report.results if r.verdict == "measured"}
    assert report.ok
    assert "robust-erm-transfer" not in [result.check for result in report.results]
    assert 1.1 < measured["optimality-ratio"] < 1.16
    assert 1 < measured["transfer-ratio"] < measured["optimality-ratio"]


def test_theorem_16_needs_the_fewest_errors():
    def declared(fit):
        return rc.Subject(fit, task="classification", claims=[rc.PlainERM()])

    passes(declared(estimators.plain_erm), "plain-erm")
    fails(declared(plain), "plain-erm")


THEOREMS = [
    ("classification", "loss-sandwich"),
    *((task, check) for task in ERM for check in ("factor-transfer", "oracle-order")),
]


@pytest.mark.parametrize(("task", "check"), THEOREMS)
def test_theorems_hold_for_any_output_and_catch_wrong_loss_code(task, check, monkeypatch):
    def arbitrary(X, y=None):
        return np.cos(X[0] + 1)

    anything = rc.Subject(plain if check == "factor-transfer" else arbitrary, task=task)
    passes(anything, check)
    right = LOSSES[task].value

    def wrong(sample, model, *balls, lift=np.asarray):
        """Spend a single radius four times, and only the last of several."""
        return right(sample, model, *(balls * 4 if len(balls) == 1 else balls[-1:]), lift=lift)

    monkeypatch.setitem(vars(LOSSES[task]), "value", wrong)
    assert [result.verdict for result in results(anything, check)] == ["failed"] * 3


def threshold(X, y):
    """The best cut of one column, where a row on the cut is negative or positive by its side."""
    rules = [(sign, -sign * cut) for sign in (1, -1) for cut in X[:, 0]] + [(0, 1), (0, -1)]
    return min(rules, key=lambda rule: np.sum((rule[0] * X[:, 0] + rule[1] > 0) != (y > 0)))


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_on_the_boundary_count_for_a_plain_erm(seed):
    def declared(fit):
        line = rc.Domain(max_dim=1, max_rows=40)
        return rc.Subject(fit, task="classification", claims=[rc.PlainERM()], domain=line)

    assert run_check(declared(threshold), "plain-erm", seed=seed).verdict == "passed"
    assert run_check(declared(lambda X, y: (0, 0)), "plain-erm", seed=seed).verdict == "failed"


class FewestErrors(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_, self.rule_ = np.array([-1, 1]), estimators.plain_erm(X, y, intercept=True)
        return self

    def decision_function(self, X):
        return X @ self.rule_[0] + self.rule_[1]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("cut", "verdict"), [(0, "passed"), (-1e30, "failed")])
def test_a_wrapper_is_judged_by_what_it_predicts(cut, verdict, seed):
    fit = FixedThresholdClassifier(FewestErrors(), threshold=cut)
    line = rc.Domain(max_dim=1, max_rows=12, degenerate=False)
    declared = rc.Subject(fit, task="classification", claims=[rc.PlainERM()], domain=line)
    (result,) = results(declared, "plain-erm", [seed], "quick")
    assert result.verdict == verdict, result.counterexample
    assert result.ok or result.counterexample.kind == "violation"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("claim", [rc.PlainERM(), rc.RobustERM()])
def test_a_classifier_that_reads_four_columns_fails_on_a_wide_table(claim, seed):
    def fit(X, y, radius):
        coef = ERM["classification"](X[:, :4], y, radius=radius)
        return np.pad(coef, (0, X.shape[1] - len(coef)))

    narrow = rc.Subject(fit, task="classification", claims=[claim], success=1)
    result = run_check(narrow, claim.checks(narrow)[0].id, seed=seed)
    assert result.counterexample.sample.dim > 4


def test_data_too_wide_for_an_exact_optimum_is_reported():
    wide = rc.Domain(min_dim=4001, max_rows=4)
    subject = rc.Subject(plain, task="classification", claims=[rc.PlainERM()], domain=wide)
    result = run_check(subject, "plain-erm", profile="quick")
    assert result.verdict == "passed"
    assert "not tried: the exact optimum" in result.note
    zero = replace(subject, fit=lambda X, y: 0 * X[0], domain=replace(wide, min_dim=65), success=1)
    assert run_check(zero, "plain-erm", profile="quick").verdict == "failed"
