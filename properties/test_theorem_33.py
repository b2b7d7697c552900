"""Theorem 33: the weak oracle's loss lies between the strong one's, with and without slack."""

import numpy as np

import robustcheck as rc
from robustcheck._losses import regression

from .near_misses import least_squares, near_miss, scale_the_reach, scale_the_search, verdicts
from .references import REFERENCES, robust_stump

test_theorem_33 = rc.gate(*REFERENCES, checks=["weak-implies-strong", "oracle-order"])


@near_miss
def test_an_estimator_that_is_right_only_on_unmoved_rows_breaks_theorem_33():
    def mode(X):
        """Correct for skew. Rows that are pushed apart leave a gap, with the median at its edge."""
        return 4 * np.median(X, axis=0) - 3 * X.mean(axis=0)

    laws = [rc.populations.GaussianMean([0.0])]
    claim = rc.TrainTestRobust(factor=1, slack=0.2, samples=2001, oracle="weak", populations=laws)
    subject = rc.Subject(mode, task="mean", claims=[claim])
    assert verdicts(subject, "train-test-robust") == {"passed"}
    assert verdicts(subject, "weak-implies-strong") == {"failed"}


@near_miss
def test_a_regression_loss_that_reaches_twice_as_far_breaks_theorem_33(monkeypatch):
    scale_the_reach(monkeypatch, regression, 2)
    assert verdicts(least_squares, "oracle-order") == {"failed"}


@near_miss
def test_a_loss_of_trees_that_reaches_twice_as_far_breaks_theorem_33(monkeypatch):
    scale_the_search(monkeypatch, 2)
    assert verdicts(robust_stump, "oracle-order") == {"failed"}
