"""Matches tells a port from a near miss, and Missing holds a fit to its policy for NaN."""

import os
from dataclasses import replace

import numpy as np
import pytest

import robustcheck as rc
from benchmarks.zoo import nan_policies, ports
from benchmarks.zoo.locations import median
from tests.inline import run_check

SEEDS = range(int(os.environ.get("ROBUSTCHECK_TEST_SEEDS", 1)))
ZOO = {
    subject.name.partition("_")[2] if module is ports else subject.name: subject
    for module in (ports, nan_policies)
    for subject in (*module.CORRECT, *(fault.subject for fault in module.FAULTY))
}
SMALL = rc.Domain(max_rows=20, max_dim=2)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("median", "lower_median"),
        ("median_float32", "secret_float32"),
        ("furthest_cell", "from_lower_median"),
        ("quartiles", "other_quartiles"),
        ("nan_omitting_trim", "nan_counted_in_trim"),
        ("nan_omitting_moments", "nan_in_divisor"),
        ("nan_not_scored", "nan_in_centre"),
        ("nan_propagating_trim", "nan_trimmed_away"),
        ("nan_checked_median", "nan_first_column"),
        ("nan_checked_line", "nan_label"),
    ],
)
def test_the_right_one_passes_and_the_near_miss_fails_on_a_few_rows(right, wrong, seed):
    check = ZOO[right].claims[0].name
    assert run_check(ZOO[right], check, seed=seed, profile="quick").verdict == "passed"
    example = run_check(ZOO[wrong], check, seed=seed).counterexample
    assert example.sample.rows <= 10


@pytest.mark.parametrize("seed", [2, *SEEDS[3:]])
def test_a_far_outlier_leaves_the_lesser_axes_to_rounding(seed):
    def about_the_median(X, components):
        return np.linalg.svd(X - median(X), full_matrices=False)[2][:components].T

    assert run_check(ZOO["axes"], "matches", seed=seed).verdict == "passed"
    wrong = replace(ZOO["axes"], fit=about_the_median)
    assert run_check(wrong, "matches", seed=seed).counterexample.kind == "violation"


def matched(fit, reference):
    return rc.Subject(fit, task="mean", claims=[rc.Matches(reference)], domain=SMALL)


def test_a_case_does_not_apply_where_the_reference_has_no_answer():
    def odd_counts_only(X):
        if len(X) % 2 == 0:
            raise ValueError("no middle row")
        return median(X)

    subject = matched(lambda X: ports.middle(X, lower=True), odd_counts_only)
    result = run_check(subject, "matches", profile="quick")
    assert result.verdict == "passed"
    assert "no middle row" in result.note


def test_a_reference_that_never_answers_gives_no_pass():
    assert not run_check(matched(median, lambda X: np.nan * X[0]), "matches", profile="quick").ok


@pytest.mark.parametrize("name", ["lower_median", "nan_counted_in_trim"])
def test_a_saved_failure_replays(name, tmp_path):
    subject = ZOO[name]
    example = run_check(subject, subject.claims[0].name).counterexample
    again = rc.replay(example.save(tmp_path / "case.json"), subject).counterexample
    assert again.observed == pytest.approx(example.observed)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: rc.Matches("no_such_module:fit"), "The reference .*no_such_module"),
        (lambda: rc.Matches("numpy:no_such_fit"), "no_such_fit"),
        (lambda: rc.Matches(3), "reference=3 must be a function"),
        (lambda: matched(median, rc.Subject(np.std, task="scale")), "pass one for 'mean'"),
        (lambda: rc.Missing("drop"), "policy='drop' .*'omit'"),
    ],
)
def test_a_wrong_claim_is_refused(build, words):
    with pytest.raises(rc.InvalidArgument, match=words):
        build()
