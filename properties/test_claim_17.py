"""Claim 17: a factor on the training data carries over, whether declared or measured."""

from dataclasses import replace

import numpy as np
import pytest

import robustcheck as rc
from robustcheck import estimators
from robustcheck._losses import regression

from .near_misses import least_squares, near_miss, scale_the_reach, verdicts
from .references import REFERENCES

test_claim_17 = rc.gate(
    *REFERENCES, checks=["robust-erm-factor", "optimality-ratio", "factor-transfer"]
)


@near_miss
def test_least_squares_breaks_claim_17_at_the_factor_2():
    subject = replace(least_squares, claims=[rc.RobustERM(factor=2)], success=1)
    assert verdicts(subject, "robust-erm-factor") == {"failed"}


@near_miss
def test_a_regression_loss_that_reaches_twice_as_far_breaks_claim_17(monkeypatch):
    scale_the_reach(monkeypatch, regression, 2)
    assert verdicts(least_squares, "factor-transfer") == {"failed"}


def greedy_pruning(X, y, radius):
    """Drop both rows of each conflict in turn. Any cover holds one of the two: a factor of 2."""
    close = np.abs(X[:, None] - X).max(axis=2) <= 2 * radius
    kept = np.ones(len(X), dtype=bool)
    for pair in np.argwhere(close & (y[:, None] > y)):
        if kept[pair].all():
            kept[pair] = False
    kept[0] |= not kept.any()
    return estimators.adversarial_pruning(X[kept], y[kept], radius=0)


@near_miss
@pytest.mark.parametrize(("factor", "verdict"), [(2, "passed"), (1.9, "failed")])
def test_greedy_pruning_has_the_factor_2_and_no_less(factor, verdict):
    claim = rc.RobustERM(among="any", factor=factor)
    subject = rc.Subject(greedy_pruning, task="classification", claims=[claim], success=1)
    assert verdicts(subject, "robust-erm-optimal", "robust-erm-factor") == {verdict}
