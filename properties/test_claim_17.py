"""Claim 17: a factor on the training data carries over, whether declared or measured."""

from dataclasses import replace

import robustcheck as rc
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
